package rma

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// warn says what the trace lacks, and what that did to the figures.
func (j *job) warn(r *Result) {
	r.Warnings = slices.Clone(j.Warnings)
	say := func(when bool, format string, args ...any) {
		if when {
			r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
		}
	}
	var missing, unfinished, gapped []trace.Rank
	for rank, read := range j.byRank {
		if read == nil || read.process == nil {
			if missing = append(missing, trace.Rank(rank)); read != nil {
				r.Trace.Damage = append(r.Trace.Damage, read.err.Error())
			}
			continue
		}
		if r.Trace.Add(read.process, read.damage...); read.State != trace.Finished {
			unfinished = append(unfinished, read.Rank.Rank)
		}
		if read.gapped {
			gapped = append(gapped, read.Rank.Rank)
		}
	}
	r.Complete = len(missing)+len(unfinished)+len(gapped)+len(r.Trace.Untraced) == 0
	r.Warnings = append(r.Warnings, r.Trace.Lines()...)
	say(len(missing) > 0, "there is nothing to read of %s", units.Numbered("rank", missing))
	say(len(unfinished) > 0, "%s did not finish, so the figures end with the trace", units.Numbered("rank", unfinished))
	say(len(gapped) > 0, "some calls of %s were not traced, and are not counted", units.Numbered("rank", gapped))
	if slices.ContainsFunc(r.Windows, func(w *Window) bool { return len(w.Parts) > 1 }) && !j.Untimed {
		r.Warnings = append(r.Warnings, r.Trace.ClockLines()...)
	}
	j.warnOfWindows(r, say)

	o := r.Omissions
	operations := func(n int64) string { return units.Plural(n, "operation") }
	_, bytes := r.Costs.Operations()
	say(bytes.Unsized > 0, "the trace does not give the size of %s", operations(bytes.Unsized))
	say(o.Untargeted > 0, "the trace does not give the target of %s", operations(o.Untargeted))
	say(o.Windowless > 0, "the trace does not give the window of %s, which no window or epoch includes", units.Plural(o.Windowless, "call"))
	say(r.Unsynchronised, "the trace has operations but no call that synchronises them, as with EZTrace, so the time in RMA is that of the operations alone")
	if j.Untimed {
		say(len(r.Costs) > 0, "the trace has no wall times, so there are only counts and bytes: no durations, bounds, arrivals or stragglers")
		return
	}
	say(o.Unreturned > 0, "no duration for %s that never returned; the time in RMA leaves that out", units.Plural(o.Unreturned, "call"))
	say(o.Unclosed > 0, "no bound at the origin for %s that nothing in the trace completes", operations(o.Unclosed))
	say(o.Unpaired > 0, "no bound at the target for %s whose completion there is not in the trace", operations(o.Unpaired))
	say(o.Negative > 0, "no bound at the target for %s whose target seems to have closed the epoch beforehand: "+
		"the clocks disagree, or the fences do not pair up", operations(o.Negative))
}

func (j *job) warnOfWindows(r *Result, say func(when bool, format string, args ...any)) {
	const mostDisputes = 3
	var unmade, unfreed, uneven []int
	for _, w := range r.Windows {
		if w.MadeBy == 0 {
			unmade = append(unmade, w.ID)
		} else if slices.ContainsFunc(w.Parts, func(p *Part) bool { return !p.freed }) {
			unfreed = append(unfreed, w.ID)
		}
		if w.fences.fewest < w.fences.most {
			uneven = append(uneven, w.ID)
			say(len(uneven) <= mostDisputes, "%s", j.describeFences(w))
		}
	}
	say(len(uneven) > mostDisputes, "ranks also differ in their fences on %s", units.Numbered("window", uneven[min(len(uneven), mostDisputes):]))
	say(len(unmade) > 0, "the trace does not have the creation of %s, so sizes and lifetimes are unknown", units.Numbered("window", unmade))
	say(len(unfreed) > 0, "not every member was seen to free %s, so some lifetimes are unknown", units.Numbered("window", unfreed))
}

func (j *job) describeFences(w *Window) string {
	var behind, ahead []trace.Rank
	for _, part := range w.Parts {
		if part.fences == w.fences.fewest {
			behind = append(behind, part.Rank)
		} else if part.fences == w.fences.most {
			ahead = append(ahead, part.Rank)
		}
	}
	text := fmt.Sprintf("ranks differ in their number of fences on window %d: %s on %s, and %s on %s", w.ID,
		units.Count(w.fences.fewest), units.Numbered("rank", behind), units.Count(w.fences.most), units.Numbered("rank", ahead))
	switch {
	case !w.fences.disputed:
		return text + ". The rest were never reached, or are lost"
	case j.Untimed:
		return text + ". They are paired in their order, which may be wrong"
	case w.fences.unpaired < w.fences.most:
		return text + fmt.Sprintf(". From epoch %d on they do not pair up, so arrivals and bounds at the target are unknown", w.fences.unpaired-1)
	}
	return text + ". They are paired in their order, which their times allow"
}
