package timeline

import (
	"container/heap"
	"iter"

	"github.com/rankscope/rankscope/internal/trace"
)

// cursor walks events whose times never fall.
type cursor struct {
	head  Event
	order int         // among the cursors of a merge; it breaks ties
	next  func() bool // moves to the next event, or the first
	stop  func()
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
		var waiting cursorHeap
		for i, c := range cursors {
			if c.order = i; c.next() {
				waiting = append(waiting, c)
			}
		}
		heap.Init(&waiting)
		for len(waiting) > 0 && yield(&waiting[0].head) {
			if waiting[0].next() {
				heap.Fix(&waiting, 0)
			} else {
				heap.Pop(&waiting)
			}
		}
	}
}

type cursorHeap []*cursor

func (h cursorHeap) Len() int      { return len(h) }
func (h cursorHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *cursorHeap) Push(c any)   { *h = append(*h, c.(*cursor)) }

func (h cursorHeap) Less(i, j int) bool {
	a, b := h[i], h[j]
	return a.head.Time < b.head.Time || a.head.Time == b.head.Time && a.order < b.order
}

func (h *cursorHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
