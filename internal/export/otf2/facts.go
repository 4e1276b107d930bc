package otf2

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unique"

	"github.com/rankscope/rankscope/internal/format/otf2/extra"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// mostTotals bounds the documents that hold the recorder's totals, which every tool that opens the archive has to load.
// Without them, totals are worked out from the events, and their times differ by the trace's rounding.
const mostTotals = 16 << 20

// facts has a rank's documents.
type facts struct {
	process, withTotals string
	command             unique.Handle[string]
	fallsShort          bool // its events lack some of the range
}

func (a *archive) keepsTotals() bool {
	return !a.EventsOnly && a.Within == trace.Whole && a.totalsSize.Load() <= mostTotals
}

func (a *archive) factsOf(whole *trace.Process, damage []string) (f facts, err error) {
	p := a.clip(whole)
	for _, line := range damage {
		if !slices.Contains(p.Damage, line) {
			p.Damage = append(slices.Clip(p.Damage), line)
		}
	}
	if p.Trace != nil && len(damage) > 0 {
		p.Trace.Cut = true
	}
	f.fallsShort = p.Trace == nil || p.Trace.Cut || p.Trace.Stopped != ""
	command, err := extra.Marshal(p.Command)
	if err != nil {
		return f, err
	}
	f.command, p.Command, p.Rank = unique.Make(command), nil, 0
	if a.keepsTotals() {
		if f.withTotals, err = extra.Marshal(p); err != nil {
			return f, err
		}
		a.totalsSize.Add(int64(len(f.withTotals)))
	}
	p.Transfers, p.Messages, p.Unsized = nil, nil, nil
	for i := range p.Threads {
		p.Threads[i].Calls, p.Threads[i].Paths = nil, nil
	}
	if f.process, err = extra.Marshal(p); max(len(f.process), len(command)) > extra.MaxProcess {
		err = fmt.Errorf("the description of rank %d takes more than the limit of %d MiB", whole.Rank, extra.MaxProcess>>20)
	}
	return f, err
}

// clip copies a process, as far as it lies in the range.
func (a *archive) clip(whole *trace.Process) *trace.Process {
	p := *whole
	p.Threads = slices.Clone(p.Threads)
	if p.State == trace.Running {
		p.State, p.Suspended = trace.Unfinished, false // whoever reads the export cannot tell any more
	}
	p.Begin = min(max(p.Begin, a.Within.From), a.Within.Until)
	p.End = max(min(p.End, a.Within.Until), p.Begin)
	if p.Trace != nil {
		p.Trace = new(*p.Trace)
		if p.Trace.Stopped == "" || p.Trace.StoppedAt >= a.Within.Until {
			p.Trace.Stopped, p.Trace.StoppedAt = "", 0
		}
	}
	if p.Begin != whole.Begin || p.End != whole.End {
		p.Usage, p.Gaps.UntimedPolls, p.Gaps.UnsureTime = nil, 0, 0
	}
	if !p.Origin.IsZero() {
		p.Origin = p.Origin.Add(p.Begin.Sub(whole.Begin))
	}
	if p.End < whole.End {
		p.Pending = nil
		for i := range p.Threads {
			p.Threads[i].Last = nil
		}
	}
	return &p
}

// runFacts takes the names under which the regions are defined.
func (a *archive) runFacts(regionNames []string) (string, error) {
	run := extra.Run{Command: a.Command, Started: a.Started, Origin: a.Origin, Ending: a.Ending, Stop: a.Stop,
		ClockOrigin: a.ClockOrigin, Untimed: a.Untimed, Totals: a.keepsTotals(), Warnings: a.Warnings, Sites: a.Sites, Metrics: a.Metrics,
		Absent:  a.ranksWhere(func(r *rankState) bool { return r.absent }),
		Regions: map[trace.RegionID]trace.Region{}, Names: map[trace.ObjectID]string{}, Groups: map[trace.ObjectID][]int{}}
	if a.Within != trace.Whole {
		run.Warnings = append(slices.Clip(run.Warnings), a.rangeWarning())
	}
	for id, region := range a.Regions {
		// A reader may take a function for MPI's by its name.
		looksLikeMPI := region.Paradigm != trace.MPI && strings.Contains(strings.ToUpper(region.Name), "MPI_")
		if region.Name != regionNames[id] || looksLikeMPI || region.Unrecorded != [2]bool{} {
			run.Regions[trace.RegionID(id)] = region
		}
	}
	lists := map[*trace.Rank]int{}
	for _, o := range slices.Concat(a.comms, a.windows, a.files) {
		if name := a.Names[o.identity]; name != "" {
			run.Names[o.identity] = name
		}
		if _, listed := a.Groups[o.identity]; !listed && !o.openBefore {
			continue // its Create events tell
		}
		for _, members := range [][]trace.Rank{o.members.Members, o.members.Second} {
			if len(members) > 0 {
				index, known := lists[&members[0]]
				if !known || len(run.Lists[index]) != len(members) {
					index = len(run.Lists)
					lists[&members[0]], run.Lists = index, append(run.Lists, members)
				}
				run.Groups[o.identity] = append(run.Groups[o.identity], index)
			}
		}
	}
	document, err := extra.Marshal(run)
	if len(document) > extra.MaxRun {
		err = cmp.Or(err, fmt.Errorf("the run's call sites and groups take more than the limit of %d MiB", extra.MaxRun>>20))
	}
	return document, err
}

func (a *archive) rangeWarning() string {
	until := "its end"
	if a.Within.Until != trace.EndOfTime {
		until = units.Duration(a.Within.Until.Sub(0))
	}
	return fmt.Sprintf("this trace was exported from a part of its run, from %s to %s", units.Duration(a.Within.From.Sub(0)), until)
}
