// Package nest cuts a range out of a thread's events, and makes its regions nest whatever the source did.
package nest

import (
	"iter"

	"github.com/rankscope/rankscope/internal/trace"
)

// Events gives the events of a thread that lie in a range, each valid until the next. Every Enter has its Leave:
//
//   - A region that is open at a bound of the range, where events are lost or where tracing stopped is entered or
//     left there, with the flag Clipped.
//   - A region that is never left, or not before the one around it, gets a Leave with the flag Unreturned.
//   - A Leave that ends nothing is dropped.
//
// Polls and Lost that cross a bound are cut to the range. So these events have the range's calls, times and bytes.
func Events(streams trace.Streams, thread int, within trace.Range) iter.Seq[*trace.Event] {
	return func(yield func(*trace.Event) bool) {
		extent := streams.Process().Trace
		if extent == nil {
			return
		}
		n := nester{within: within, end: within.Until, yield: yield, open: map[trace.RegionID]int{}}
		stopped := extent.Stopped != ""
		if stopped && extent.StoppedAt < within.Until {
			n.within.Until, n.end = extent.StoppedAt+1, extent.StoppedAt
		}
		if n.within.From >= n.within.Until {
			return
		}
		var last trace.Time
		for batch := range streams.Events(thread, within.From) {
			for i := range batch {
				e := &batch[i]
				if e.Time >= n.within.Until {
					_ = n.begin() && n.closeAll(n.end, trace.Clipped)
					return
				}
				if last = e.Time; !n.take(e) {
					return
				}
			}
		}
		if stopped {
			_ = n.begin() && n.closeAll(n.end, trace.Clipped)
		} else if n.begun || len(n.early) > 0 {
			_ = n.begin() && n.closeAll(max(last, within.From), trace.Unreturned)
		}
	}
}

// nester's methods return false once the consumer has had enough.
type nester struct {
	within trace.Range
	end    trace.Time
	yield  func(*trace.Event) bool
	begun  bool
	stack  []trace.Event // the Enter of each open region
	open   map[trace.RegionID]int
	early  []trace.Event // Polls and Lost that reach into the range
	made   trace.Event
}

// begin gives what was under way at the start of the range, unless that has been done.
func (n *nester) begin() bool {
	if n.begun {
		return true
	}
	n.begun = true
	for _, n.made = range n.stack {
		n.made.Time, n.made.Flags = n.within.From, n.made.Flags|trace.Clipped
		if !n.yield(&n.made) {
			return false
		}
	}
	for i := range n.early {
		if !n.stretch(&n.early[i]) {
			return false
		}
	}
	return true
}

func (n *nester) take(e *trace.Event) bool {
	if e.Time >= n.within.From && !n.begin() {
		return false
	}
	switch e.Kind {
	case trace.Enter:
		if e.Region == trace.NoRegion {
			return true
		}
		n.stack = append(n.stack, *e)
		n.open[e.Region]++
	case trace.Leave:
		if n.open[e.Region] == 0 {
			return true
		}
		for n.stack[len(n.stack)-1].Region != e.Region {
			if !n.pop(e.Time, trace.Unreturned) {
				return false
			}
		}
		return n.pop(e.Time, e.Flags)
	case trace.Lost, trace.Polls:
		if e.Kind == trace.Lost && !n.closeAll(e.Time, trace.Clipped) {
			return false
		}
		if n.begun {
			return n.stretch(e)
		}
		if e.Until() >= n.within.From {
			n.early = append(n.early, *e)
		}
	}
	return !n.begun || n.yield(e)
}

// stretch gives the part of Polls or Lost that lies in the range.
func (n *nester) stretch(e *trace.Event) bool {
	n.made = *e
	n.made.Time, n.made.Received = max(e.Time, n.within.From), int64(min(e.Until(), n.end))
	if e.Kind == trace.Polls {
		count, spent := e.PollsIn(n.within)
		if n.made.Number, n.made.Bytes = count, int64(spent); count == 0 && spent == 0 {
			return true
		}
	}
	return n.yield(&n.made)
}

func (n *nester) closeAll(at trace.Time, flags trace.Flags) bool {
	for len(n.stack) > 0 {
		if !n.pop(at, flags) {
			return false
		}
	}
	return true
}

func (n *nester) pop(at trace.Time, flags trace.Flags) bool {
	entered := &n.stack[len(n.stack)-1]
	n.stack = n.stack[:len(n.stack)-1]
	n.open[entered.Region]--
	n.made = trace.Event{Time: at, Kind: trace.Leave, Region: entered.Region, Site: entered.Site, Peer: trace.NoRank, Flags: flags}
	return !n.begun || n.yield(&n.made)
}
