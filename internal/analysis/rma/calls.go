package rma

import (
	"context"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// call is a one-sided call with its events. With no function it has one event from outside such calls: the end of a
// request, empty polls or a gap.
type call struct {
	function     Function
	site         trace.SiteID
	enter, leave trace.Time // leave is Unknown if it never returned
	events       []trace.Event
}

// order places a call among those of other threads. A synchronisation is only sure to cover operations that had returned
// when it began.
func (c *call) order() trace.Time {
	if c.function.IsOperation() {
		return max(c.enter, c.leave)
	}
	return c.enter
}

// mostEvents bounds what one call holds. A group can have no more members.
const mostEvents = trace.MaxRanks

// threadCalls gives a thread's calls, each valid until the next. One-sided calls do not nest: what a library calls
// from within one is a part of it.
func (j *job) threadCalls(ctx context.Context, streams trace.Streams, thread int) iter.Seq[*call] {
	return func(yield func(*call) bool) {
		var c, plain call
		var open trace.RegionID
		depth, last := 0, trace.EndOfTime
		if extent := streams.Process().Trace; extent.Stopped != "" {
			last = extent.StoppedAt
		}
		alone := func(e *trace.Event) bool {
			c = call{enter: e.Time, leave: e.Time, events: append(c.events[:0], *e)}
			return yield(&c)
		}
		for batch := range streams.Events(thread, 0) {
			for i := 0; i < len(batch); i++ {
				e := &batch[i]
				switch {
				case e.Time > last:
					return
				case e.Kind == trace.Enter:
					if f := j.function(e.Region); depth == 0 && f != 0 && isPlain(batch[i:], last) {
						plain.function, plain.site, plain.enter, plain.leave = f, e.Site, e.Time, batch[i+2].Time
						if plain.events, i = batch[i+1:i+2], i+2; !yield(&plain) {
							return
						}
					} else if depth == 0 && f != 0 {
						c.function, c.site, c.enter, c.events, open, depth = f, e.Site, e.Time, c.events[:0], e.Region, 1
					} else if depth > 0 && e.Region == open {
						depth++
					}
				case e.Kind == trace.Leave:
					if depth > 0 && e.Region == open {
						if depth--; depth == 0 {
							if c.leave = e.Time; !yield(&c) {
								return
							}
						}
					}
				case e.Kind == trace.Lost || e.Kind == trace.Pause:
					if depth > 0 && e.Kind == trace.Lost {
						if c.leave, depth = Unknown, 0; !yield(&c) {
							return
						}
					}
					if depth == 0 && !alone(e) {
						return
					}
				case depth > 0:
					if concernsWindow(e) && len(c.events) < mostEvents {
						c.events = append(c.events, *e)
					}
				case j.standsAlone(e) && !alone(e):
					return
				}
			}
			if ctx.Err() != nil {
				return
			}
		}
		if depth > 0 {
			c.leave = Unknown
			yield(&c)
		}
	}
}

// isPlain reports whether events begin with a whole call that has one event, as most do. Those need not be copied.
func isPlain(events []trace.Event, last trace.Time) bool {
	return len(events) >= 3 && concernsWindow(&events[1]) && events[2].Kind == trace.Leave && events[2].Region == events[0].Region &&
		events[2].Time <= last
}

func (j *job) function(region trace.RegionID) Function {
	if uint(region) >= uint(len(j.functions)) {
		return 0
	}
	return j.functions[region]
}

func concernsWindow(e *trace.Event) bool {
	const kinds = 1<<trace.Access | 1<<trace.Synchronise | 1<<trace.Collective | 1<<trace.Create | 1<<trace.Free
	return uint32(kinds)>>e.Kind&1 != 0
}

func (j *job) standsAlone(e *trace.Event) bool {
	switch e.Kind {
	case trace.Complete, trace.Abandon, trace.Cancel:
		return j.function(e.Region).isRequested()
	case trace.Polls:
		return j.function(e.Region) == Test
	case trace.Create, trace.Free: // these are traced during a pause, without their calls
		f := j.function(e.Region)
		return e.Op == trace.NewWindow && f >= Create && f <= CreateDynamic || f == Free
	}
	return false
}

// rankCalls gives the calls of all of a rank's threads in order.
func (j *job) rankCalls(ctx context.Context, streams trace.Streams) iter.Seq[*call] {
	threads := streams.Process().Threads
	if len(threads) == 1 {
		return j.threadCalls(ctx, streams, 0)
	}
	return func(yield func(*call) bool) {
		type lane struct {
			head *call
			next func() (*call, bool)
		}
		var lanes []lane // a thread with no such call is read to its end here, and takes no room
		for i, thread := range threads {
			if thread.Kind != trace.CPUThread {
				continue
			}
			next, stop := iter.Pull(j.threadCalls(ctx, streams, i))
			defer stop()
			if head, any := next(); any {
				lanes = append(lanes, lane{head, next})
			}
		}
		for len(lanes) > 0 {
			first := 0
			for i := range lanes {
				if lanes[i].head.order() < lanes[first].head.order() {
					first = i
				}
			}
			if !yield(lanes[first].head) {
				return
			}
			var more bool
			if lanes[first].head, more = lanes[first].next(); !more {
				lanes = slices.Delete(lanes, first, first+1)
			}
		}
	}
}
