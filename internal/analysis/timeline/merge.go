package timeline

import (
	"iter"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// cursor walks events whose times never fall.
type cursor struct {
	head Event
	next func() bool // moves to the next event, or the first
	stop func()
}

func threadCursor(streams trace.Streams, thread int, within trace.Range) *cursor {
	c := &cursor{head: Event{Rank: streams.Process().Rank, Thread: int32(thread)}}
	var pull func() ([]trace.Event, bool)
	pull, c.stop = iter.Pull(streams.Events(thread, within.From))
	var batch []trace.Event
	c.next = func() bool {
		for {
			for more := true; len(batch) == 0; {
				if batch, more = pull(); !more {
					return false
				}
			}
			e := &batch[0]
			batch = batch[1:]
			if e.Time >= within.Until {
				return false
			}
			if e.Time >= within.From || (e.Kind == trace.Polls || e.Kind == trace.Lost) && e.Until() > within.From {
				c.head.Event = *e
				return true
			}
		}
	}
	return c
}

// merge gives the events of all cursors in order of time. At equal times, an earlier cursor goes first.
func merge(cursors []*cursor) iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		var waiting spill.Queue
		for i, c := range cursors {
			if c.next() {
				waiting.Push(int64(c.head.Time), i)
			}
		}
		for len(waiting) > 0 && yield(&cursors[waiting[0].Index].head) {
			if c := cursors[waiting[0].Index]; c.next() {
				waiting.Delay(int64(c.head.Time))
			} else {
				waiting.Pop()
			}
		}
	}
}
