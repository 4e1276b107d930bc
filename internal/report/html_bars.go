package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

const mostBars = 64

type barChart struct {
	Bars                []bar
	Grouped, WithoutMPI bool
	Notes               []string
}

// bar shows a rank, or the mean of a group.
type bar struct {
	Name                 string
	Work, MPI, Lifecycle percent
	MostWork             percent // of any rank in the group
	WorkText, ShareText  string
	Title, Remark        string
	Unknown              bool
}

// barsOf gives nil where there are no times to show.
func barsOf(p *profile.Profile) *barChart {
	if p.Untimed || p.RankTime <= 0 {
		return nil
	}
	g := groupsOf(chosenRanks(p), mostBars)
	members := make([][]profile.Rank, len(g))
	var longest time.Duration
	for _, r := range p.Ranks {
		members[g.of(r.Rank)] = append(members[g.of(r.Rank)], r)
		longest = max(longest, r.Work()+r.InMPI+r.Lifecycle)
	}
	c := &barChart{Grouped: len(g[0]) > 1, WithoutMPI: p.WithoutMPI(),
		Notes: g.note("Each bar is the mean of %s, and its mark is the most work of any one of them.")}
	for i, ranks := range members {
		b := bar{Unknown: true, WorkText: unknown.text, ShareText: unknown.text}
		if slices.ContainsFunc(ranks, func(r profile.Rank) bool { return r.Span > r.Paused }) {
			b = meanBar(ranks, longest)
		}
		b.Name, b.Remark = g.name(i), faultsOf(ranks, len(g[i]))
		c.Bars = append(c.Bars, b)
	}
	return c
}

func meanBar(ranks []profile.Rank, longest time.Duration) bar {
	var work, inMPI, lifecycle, recorded, most time.Duration
	for _, r := range ranks {
		work, inMPI, lifecycle, recorded = work+r.Work(), inMPI+r.InMPI, lifecycle+r.Lifecycle, recorded+r.Span-r.Paused
		most = max(most, r.Work())
	}
	n := time.Duration(len(ranks))
	length := func(d time.Duration) percent { return percent(profile.Share(d, longest)) }
	return bar{Work: length(work / n), MPI: length(inMPI / n), Lifecycle: length(lifecycle / n), MostWork: length(most),
		WorkText: units.Duration(work / n), ShareText: units.Percent(profile.Share(inMPI+lifecycle, recorded)),
		Title: fmt.Sprintf("work %s, MPI calls %s, starting and ending MPI %s", units.Duration(work/n), units.Duration(inMPI/n), units.Duration(lifecycle/n))}
}

// faultsOf says why a bar may be short, given the ranks that were read of a group of some size.
func faultsOf(ranks []profile.Rank, size int) string {
	var unfinished, partial int
	for _, r := range ranks {
		if r.State != trace.Finished && size == 1 {
			return string(r.State)
		} else if r.State != trace.Finished {
			unfinished++
		} else if r.BreaksOff || r.Gaps.Lost {
			partial++
		}
	}
	var faults []string
	if len(ranks) == 0 {
		return "missing"
	} else if len(ranks) < size {
		faults = append(faults, units.Count(int64(size-len(ranks)))+" missing")
	}
	if unfinished > 0 {
		faults = append(faults, units.Count(int64(unfinished))+" unfinished")
	}
	if partial > 0 && size == 1 {
		return "incomplete"
	} else if partial > 0 {
		faults = append(faults, units.Count(int64(partial))+" incomplete")
	}
	return strings.Join(faults, ", ")
}
