package profile

import (
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// RanksWhere lists the ranks for which something is true.
func (p *Profile) RanksWhere(test func(Rank) bool) []trace.Rank {
	var ranks []trace.Rank
	for _, rank := range p.Ranks {
		if test(rank) {
			ranks = append(ranks, rank.Rank)
		}
	}
	return ranks
}

// warnings says what was not seen, and what that does to the figures.
func warnings(p *Profile, failures []error) []string {
	const mostFailures = 5
	all := slices.Clone(p.Definitions.Warnings)
	for _, err := range failures[:min(len(failures), mostFailures)] {
		all = append(all, fmt.Sprintf("a rank is left out: %v", err))
	}
	if len(failures) > mostFailures {
		all = append(all, fmt.Sprintf("%s more are left out for errors in their files", units.Plural(len(failures)-mostFailures, "rank")))
	}

	onRanks := func(text string, test func(Rank) bool) {
		if ranks := p.RanksWhere(test); len(ranks) > 0 {
			all = append(all, units.Numbered("rank", ranks)+": "+text)
		}
	}
	onRanks("some calls could not be counted, so the figures are too low",
		func(r Rank) bool { return r.Gaps.Lost })
	onRanks("there were too many call sites and peers to keep apart, so the site and pair tables have gaps; totals are exact",
		func(r Rank) bool { return r.Gaps.Folded })
	onRanks("the file system could not map files, so calls after the last periodic write are not shown",
		func(r Rank) bool { return r.Gaps.Stale })
	onRanks("--sync had no effect, because not every rank of the job ran with it",
		func(r Rank) bool { return r.Sync == trace.SyncRefused })

	var unsure time.Duration
	doubtful := p.RanksWhere(func(r Rank) bool {
		unsure = max(unsure, r.Gaps.UnsureTime)
		return Share(r.Gaps.UnsureTime, r.Window()) > 0.05
	})
	if len(doubtful) > 0 {
		all = append(all, fmt.Sprintf("%s: up to %s passed in tight polling loops where not every call is timed, "+
			"and may be shown on the wrong side of the line between MPI and work", units.Numbered("rank", doubtful), units.Duration(unsure)))
	}

	counted := func(text string, count func(trace.Gaps) int64) {
		var sum int64
		for _, rank := range p.Ranks {
			sum += count(rank.Gaps)
		}
		if sum > 0 {
			all = append(all, text+": "+units.Count(sum))
		}
	}
	counted("receives that failed or were freed before they completed, whose bytes are not counted",
		func(g trace.Gaps) int64 { return g.UnsizedReceives })
	counted("MPI_Isendrecv receives counted at the size of their buffer, as this MPI library does not tell what arrived",
		func(g trace.Gaps) int64 { return g.AssumedReceives })
	counted("messages sent to another job, which are not in the rank-to-rank matrix",
		func(g trace.Gaps) int64 { return g.ForeignMessages })
	return all
}
