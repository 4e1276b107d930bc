package profile

import (
	"fmt"
	"slices"
	"strings"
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

// LeftOut gives a bounded number of warnings for ranks that could not be read.
func LeftOut(failures []error) []string {
	lines := make([]string, len(failures))
	for i, err := range failures {
		lines[i] = fmt.Sprintf("a rank is left out: %v", err)
	}
	return atMost(lines, "rank", "left out for errors")
}

// Absent gives the warning, if any, for ranks that are not in Definitions.Recorded. It tries to read the first few,
// since the errors name their files.
func Absent(run trace.Run, ranks []trace.Rank) []string {
	const mostTried = 3
	if len(ranks) == 0 {
		return nil
	}
	var causes []string
	for _, rank := range ranks[:min(len(ranks), mostTried)] {
		if _, err := run.Process(rank); err != nil { // a rank that has just started gives none
			causes = append(causes, err.Error())
		}
	}
	text := fmt.Sprintf("there is no recording of %s, whose calls and messages are all left out", units.Numbered("rank", ranks))
	if len(causes) > 0 {
		text += ": " + strings.Join(causes, "; ")
		if len(ranks) > mostTried {
			text += "; …"
		}
	}
	return []string{text}
}

// EmptyRange is the warning for a range in which nothing was recorded, of ranks whose last event is at `end`.
func EmptyRange(within trace.Range, end trace.Time) string {
	if within.From >= end {
		return fmt.Sprintf("the range begins after the last event, which is %s into the run", units.Duration(end.Sub(0)))
	}
	return "the trace has nothing in this range"
}

// warnings says what was not seen, and what that does to the figures.
func warnings(p *Profile, absent []string) []string {
	all := slices.Concat(p.Definitions.Warnings, absent, LeftOut(p.failures), p.Trace.Lines(), p.Trace.ClockLines())
	if p.Empty() {
		return append(all, EmptyRange(*p.Range, p.End))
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

	if p.SharedPolls > 0 {
		all = append(all, fmt.Sprintf("the count and time of %s are an estimate: a polling loop that crosses a bound of the range "+
			"is shared out by time", units.Plural(p.SharedPolls, "empty poll")))
	}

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
	var scope string
	if p.Subject() == "range" {
		scope = ", in the whole run"
	}
	counted("receives that failed or were freed before they completed, whose bytes are not counted"+scope,
		func(g trace.Gaps) int64 { return g.UnsizedReceives })
	counted("MPI_Isendrecv receives counted at the size of their buffer, as this MPI library does not tell what arrived"+scope,
		func(g trace.Gaps) int64 { return g.AssumedReceives })
	counted("messages sent to another job, which are not in the rank-to-rank matrix",
		func(g trace.Gaps) int64 { return g.ForeignMessages })
	counted("messages to a rank that the trace does not identify, which are not in the rank-to-rank matrix",
		func(g trace.Gaps) int64 { return g.StrayMessages })
	onRanks("regions were left out of order, without having been entered, or never. One that was not left counts until "+
		"the one around it was, or the thread ended, so its time may be too high",
		func(r Rank) bool { return r.Gaps.Unbalanced > 0 })
	return append(all, unsized(p)...)
}

// unsized names the functions whose bytes are unknown.
func unsized(p *Profile) []string {
	const mostNames = 4
	var names []string
	var transfers int64
	for _, row := range p.Functions {
		if n := row.UnsizedSent + row.UnsizedReceived; n > 0 {
			names, transfers = append(names, p.Regions[row.Region].Name), transfers+n
		}
	}
	if len(names) == 0 {
		return nil
	}
	if len(names) > mostNames {
		names = append(names[:mostNames], "…")
	}
	return []string{fmt.Sprintf("the trace does not show the size of %s, so the bytes of %s are unknown",
		units.Plural(transfers, "transfer"), strings.Join(names, ", "))}
}
