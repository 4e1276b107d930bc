package otf2

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/format/otf2/extra"
	"github.com/rankscope/rankscope/internal/trace"
)

var errMisfit = errors.New("they do not fit the archive's definitions")

// restoreDefinitions is the last step in making the definitions.
func (x *extras) restoreDefinitions(d *trace.Definitions) {
	x.ranks, x.regions, x.metrics, x.origin = d.Ranks, len(d.Regions), len(d.Metrics), trace.Time(d.ClockOrigin)
	if x.fault == nil && !x.runFits(d) {
		x.fault = errMisfit
	}
	// The reader's are under numbers of its own for the objects, which no restored event has.
	d.Names, d.Groups = nil, nil
	if x.fault != nil {
		x.run = extra.Run{}
		d.Warnings = append(d.Warnings, fmt.Sprintf("%s: the call sites and other facts of the exported run cannot be read: %v", d.Path, x.fault))
		return
	}
	run := &x.run
	d.Command, d.Started, d.Ending, d.Stop, d.Untimed, d.EventsOnly = run.Command, run.Started, run.Ending, run.Stop, run.Untimed, !run.Totals
	if run.Totals {
		d.Format = trace.Native // it has all that the recorder left, and so gets the same advice
	}
	if d.Origin, d.ClockOrigin = run.Origin, run.ClockOrigin+int64(x.origin); !d.Origin.IsZero() {
		d.Origin = d.Origin.Add(x.origin.Sub(0))
	}
	d.Sites, d.Metrics, d.Names, x.sites = run.Sites, run.Metrics, run.Names, len(run.Sites)
	d.Warnings = slices.Concat(run.Warnings, d.Warnings)
	d.Recorded = slices.DeleteFunc(slices.Clone(d.Recorded), x.isAbsent)
	for id, region := range run.Regions {
		d.Regions[id] = region
	}
	d.Groups = make(map[trace.ObjectID]trace.Group, len(run.Groups))
	for id, lists := range run.Groups {
		group := trace.Group{Members: run.Lists[lists[0]]}
		if len(lists) > 1 {
			group.Second = run.Lists[lists[1]]
		}
		d.Groups[id] = group
	}
}

func (x *extras) isAbsent(rank trace.Rank) bool {
	_, absent := slices.BinarySearch(x.run.Absent, rank)
	return absent
}

func every[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

func (x *extras) runFits(d *trace.Definitions) bool {
	run := &x.run
	regions := slices.Clone(d.Regions)
	for id, region := range run.Regions {
		if id < 0 || int(id) >= len(regions) || region.Paradigm > trace.MPI {
			return false
		}
		regions[id] = region
	}
	if len(run.Regions) > 0 {
		slices.SortFunc(regions, func(a, b trace.Region) int { return cmp.Compare(a.Name, b.Name) })
		if len(slices.CompactFunc(regions, func(a, b trace.Region) bool { return a.Name == b.Name })) < len(d.Regions) {
			return false
		}
	}
	for _, lists := range run.Groups {
		if len(lists) == 0 || !every(lists, func(i int) bool { return i >= 0 && i < len(run.Lists) }) {
			return false
		}
	}
	return len(run.Metrics) == len(d.Metrics) && slices.IsSorted(run.Absent) &&
		every(run.Sites, func(s trace.Site) bool { return len(s.Frames) > 0 }) &&
		every(run.Lists, func(members []trace.Rank) bool { return every(members, x.isPeer) })
}

// restoreProcess is the last step in making a process. It takes the string properties of its location group.
func (x *extras) restoreProcess(p *trace.Process, properties map[string]string) {
	if x.fault != nil {
		return
	}
	kept, err := x.readProcess(properties)
	if err == nil && (len(kept.Threads) > len(p.Threads) || !x.processFits(&kept)) {
		err = errMisfit
	}
	if err != nil {
		p.Damage = append(p.Damage, fmt.Sprintf("the exported facts of rank %d cannot be read: %v", p.Rank, err))
		p.Gaps.Lost = p.Gaps.Lost || x.run.Totals
		return
	}
	kept.Rank, kept.Damage = p.Rank, append(kept.Damage, p.Damage...)
	kept.Begin, kept.End = max(0, kept.Begin-x.origin), max(0, kept.End-x.origin)
	if kept.Trace != nil {
		kept.Trace.Cut = kept.Trace.Cut || p.Trace == nil || p.Trace.Cut
		kept.Trace.StoppedAt = max(0, kept.Trace.StoppedAt-x.origin)
	}
	for _, thread := range kept.Threads {
		if last := thread.Last; last != nil {
			last.Since, last.PollingSince = max(0, last.Since-x.origin), max(0, last.PollingSince-x.origin)
		}
	}
	*p = kept
}

func (x *extras) readProcess(properties map[string]string) (p trace.Process, err error) {
	if x.room < 0 {
		return p, errors.New("they are large, and too many ranks share them")
	}
	reference := properties[extra.CommandProperty]
	command, known := x.commands[reference]
	if !known {
		if err := extra.Unmarshal(reference, x.text, extra.MaxProcess, &command); err != nil {
			return p, err
		}
		x.commands[reference] = command
	}
	err = extra.Unmarshal(properties[extra.ProcessProperty], x.text, extra.MaxProcess, &p)
	p.Command = command
	return p, err
}

func plausible[T ~int64](durations ...T) bool {
	return every(durations, func(d T) bool { return d >= 0 && d <= T(trace.LongestRun) })
}

func (x *extras) processFits(p *trace.Process) bool {
	states := []trace.State{trace.Finished, trace.Exited, trace.Died, trace.Running, trace.Unfinished}
	return slices.Contains(states, p.State) && p.Begin >= 0 && plausible(p.End.Sub(p.Begin), p.Paused) &&
		p.Clock.Method <= trace.TimeOfDay && p.Sync <= trace.SyncRefused && every(p.Threads, x.threadFits) &&
		(p.Trace == nil || p.Trace.StoppedAt >= 0 && p.Trace.StoppedAt < trace.EndOfTime) &&
		(p.Usage == nil || slices.IsSorted(p.Usage.CPUs)) &&
		(p.Pending == nil || x.pendingFits(p.Pending)) &&
		every(p.Transfers, func(t trace.Transfers) bool {
			return t.Region >= 0 && x.isCall(t.Region, t.Site) && t.Direction <= trace.Received && t.Size < 64
		}) &&
		every(p.Unsized, func(t trace.UnsizedTransfers) bool {
			return t.Region >= 0 && x.isCall(t.Region, t.Site) && t.Direction <= trace.Received
		}) &&
		every(p.Messages, func(m trace.Messages) bool { return m.To >= 0 && x.isPeer(m.To) })
}

func (x *extras) threadFits(t trace.Thread) bool {
	for i, path := range t.Paths {
		if path.Parent < trace.NoPath || int(path.Parent) >= i || path.Region < 0 || !x.isCall(path.Region, trace.NoSite) ||
			path.Count < 0 || !plausible(path.Time, path.Self) {
			return false
		}
	}
	return t.Kind <= trace.MetricSource &&
		(t.Last == nil || t.Last.Region >= 0 && x.isCall(t.Last.Region, t.Last.Site) && every(t.Last.Awaits, x.operationFits)) &&
		every(t.Calls, func(c trace.Calls) bool {
			return c.Region >= 0 && x.isCall(c.Region, c.Site) && c.Count >= 0 &&
				plausible(c.Time, c.EmptyPollTime, c.SyncWait, c.Inner, c.NestedInMPI)
		})
}

func (x *extras) operationFits(op trace.Operation) bool {
	return op.Kind >= trace.Sending && op.Kind <= trace.Opaque && x.isPeer(op.Peer) && x.isCall(op.Region, trace.NoSite)
}

func (x *extras) pendingFits(p *trace.Pending) bool {
	for sender := range p.Arrivals {
		if !x.isPeer(sender) {
			return false
		}
	}
	return every(p.Requests, x.operationFits) && every(p.Locks, func(l trace.HeldLock) bool { return x.isPeer(l.Target) }) &&
		every(p.Objects, func(m trace.Membership) bool {
			return m.Kind >= trace.NewComm && m.Kind <= trace.NewFile && m.Size >= 0 && m.Size <= 2*trace.MaxRanks
		})
}
