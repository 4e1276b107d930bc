package index

import (
	"context"
	"fmt"

	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// Step is one on the way from a wait to its origin.
type Step struct {
	Place
	Text string `json:"text"`
}

// Origin follows a wait to the rank that ended it. If that one had lost more by waiting than by any work of its own, it goes on
// from that rank's longest wait.
func (x *Index) Origin(ctx context.Context, id LaneID, at int64) ([]Step, error) {
	const mostSteps = 1000
	return ask(ctx, x, func(s *snapshot) (steps []Step, err error) {
		r, f := s.readers(), s.facts(Waits)
		wait, found := r.lane(id).At(at)
		if !found || id.letter != waiting {
			return nil, ErrNotFound
		}
		for len(steps) < mostSteps {
			late := laneOf(waiting, int(wait.Extra(lateRank)), int(wait.Extra(lateThread)))
			met, came := wait.End+wait.Extra(lateMet), wait.End+wait.Extra(lateCame)
			steps = append(steps, Step{id.place(wait.Start, wait.End), fmt.Sprintf("Rank %d waited %s for rank %d (%s).",
				id.rank(), duration(wait.End-wait.Start), late.rank(), f.Layout.Waits.Patterns[wait.ID])})
			if wait.Extra(lateInherited) > wait.Extra(lateDelays) {
				if earlier := longestIn(r.lane(late), met, came); earlier != nil && earlier.Start < wait.End {
					id, wait = late, earlier
					continue
				}
			}
			text := fmt.Sprintf("Rank %d had spent no more time on anything than rank %d, so the trace does not explain it.", late.rank(), id.rank())
			if number := wait.Extra(lateCause); number != none {
				text = fmt.Sprintf("Rank %d's %s took %s longer than on rank %d.", late.rank(), f.Causes[number].Kind.Phrase(f.Causes[number].Name),
					duration(wait.Extra(lateDelay)), id.rank())
			}
			// Two ranks may last have met long ago, and the delay is likeliest in the time before the wait.
			from := max(met, came-2*max(wait.Extra(lateDelays), wait.End-wait.Start))
			if p := s.facts(Calls).Layout.process(late.rank()); p != nil && late.thread() < len(p.Threads) {
				from = max(from, p.Threads[late.thread()].Begin)
			}
			from = narrowed(r.lane(late.ofThread(innermost)), from, came, wait.Extra(lateDelay))
			return append(steps, Step{late.ofThread(innermost).place(min(from, came), came), text}), nil
		}
		return steps, nil
	})
}

// narrowed moves the start of a range to that of its last stretch that could hold the whole delay, if one is near its end.
func narrowed(lane lanes.Lane, from, until, delay int64) int64 {
	const most = 256
	c := lane.Items()
	start := from
	for c.MoveTo(c.SkipTo(until+1) - most); c.Next() && c.End <= until; {
		if c.End > from && c.End-c.Start >= delay && delay > 0 {
			start = max(c.Start, from)
		}
	}
	return start
}

// longestIn looks no further back than is quick.
func longestIn(lane lanes.Lane, from, until int64) (longest *lanes.Cursor) {
	const most = 1 << 14
	c := lane.Items()
	last := c.SkipTo(until + 1)
	for c.MoveTo(max(c.SkipTo(from+1), last-most)); c.Next() && c.End <= until; {
		if longest == nil || c.End-c.Start >= longest.End-longest.Start {
			longest = c.Keep()
		}
	}
	return longest
}
