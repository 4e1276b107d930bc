// Package calls gives a rank's calls one by one, each with its share of the totals that analysis/totals works out.
package calls

import (
	"fmt"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/nest"
	"github.com/rankscope/rankscope/internal/trace"
)

// Kind says what a Call stands for.
type Kind uint8

const (
	Entry Kind = iota // one entry into a region
	Polls             // a loop's calls that found nothing
	// LateBytes is no call, but what the end of a request adds to one that is not at hand, as before the range.
	// It has no parent.
	LateBytes
)

// NoCall is the Parent of a call that is inside no other.
const NoCall = -1

// Call is the part of a call that lies in the range.
type Call struct {
	ID, Parent    int64 // a rank's calls are numbered from 0 as they are entered, thread after thread
	Thread, Depth int32
	Region        trace.RegionID
	Site          trace.SiteID
	Start, End    trace.Time

	Count int64         // 0 if it was entered before the range
	Whole time.Duration // inside it. An MPI call that never returned has only what the calls in it took.
	Self  time.Duration // Whole less the calls in it
	Time  time.Duration // Whole less the calls of the same region in it, so that recursion adds up to one

	Sent, Received Bytes
	// Unended says that it posted a receive or a read of which no size was seen to come.
	Unended bool

	Kind       Kind
	Clipped    bool  // it goes on beyond the range or the trace, at either end
	Unreturned bool  // it was never left, so End is only the last that is known of it
	Mark       int32 // for the visitor's own use
}

// Visitor takes calls, each valid until its function returns.
type Visitor struct {
	// Begin, if not nil, gets each call first, with its place and start. The parent may be nil.
	Begin func(call, parent *Call)
	// Done gets each call once all is known of it. That is in no fixed order, since a call waits for its requests.
	Done func(*Call) error
	// Event, if not nil, gets the events other than Enter, Leave and Polls, and the innermost call, which may be nil.
	Event func(e *trace.Event, thread int32, within *Call) error
}

// Walk visits the calls of all threads of a rank, in memory that does not follow their number.
func Walk(d *trace.Definitions, streams trace.Streams, within trace.Range, visitor Visitor) error {
	p := streams.Process()
	w := walker{Visitor: visitor, regions: d.Regions, booked: map[trace.RegionID]*time.Duration{},
		requests: map[trace.RequestID]request{}, allReturned: d.EventsOnly && p.State == trace.Finished}
	for thread := range p.Threads {
		w.thread = int32(thread)
		for e := range nest.Events(streams, thread, within) {
			if w.take(e); w.err != nil {
				return w.err
			}
			if len(w.stack) > trace.MaxDepth {
				return fmt.Errorf("rank %d, thread %d: its regions nest more than %d deep", p.Rank, thread, trace.MaxDepth)
			}
		}
	}
	w.settle()
	return w.err
}

type walker struct {
	Visitor
	regions     []trace.Region
	allReturned bool // a call with no Leave is a fault of the trace, and did move its bytes
	err         error

	thread int32
	nextID int64
	stack  []*openCall
	spare  []*openCall
	booked map[trace.RegionID]*time.Duration // the Time of each region so far

	requests map[trace.RequestID]request
	strays   []stray
}

// openCall is a call that has not been left, or has requests that have not ended.
type openCall struct {
	Call
	inner        time.Duration
	booked       *time.Duration
	bookedBefore time.Duration
	holds        int // its requests, and one until it is left
}

func (w *walker) take(e *trace.Event) {
	switch e.Kind {
	case trace.Enter:
		c := w.begin(e, Entry, w.innermost())
		if c.Clipped = e.Flags&trace.Clipped != 0; !c.Clipped {
			c.Count = 1
		}
		w.stack = append(w.stack, c)
	case trace.Leave:
		w.leave(e)
	case trace.Polls:
		if e.Region != trace.NoRegion {
			c := w.begin(e, Polls, w.innermost())
			c.End, c.Count = e.Until(), e.Number
			w.end(c, e.Spent())
		}
	default:
		w.book(e)
		if w.Event != nil && w.err == nil {
			w.err = w.Event(e, w.thread, w.innermost().call())
		}
	}
}

func (w *walker) innermost() *openCall {
	if len(w.stack) == 0 {
		return nil
	}
	return w.stack[len(w.stack)-1]
}

func (c *openCall) call() *Call {
	if c == nil {
		return nil
	}
	return &c.Call
}

func (w *walker) begin(e *trace.Event, kind Kind, parent *openCall) *openCall {
	var c *openCall
	if n := len(w.spare); n > 0 {
		c, w.spare = w.spare[n-1], w.spare[:n-1]
	} else {
		c = new(openCall)
	}
	booked := w.booked[e.Region]
	if booked == nil {
		booked = new(time.Duration)
		w.booked[e.Region] = booked
	}
	*c = openCall{booked: booked, bookedBefore: *booked, holds: 1,
		Call: Call{ID: w.nextID, Parent: NoCall, Thread: w.thread, Region: e.Region, Site: e.Site, Start: e.Time, End: e.Time, Kind: kind}}
	w.nextID++
	if parent != nil {
		c.Parent, c.Depth = parent.ID, parent.Depth+1
	}
	if w.Begin != nil {
		w.Begin(&c.Call, parent.call())
	}
	return c
}

func (w *walker) leave(e *trace.Event) {
	c := w.innermost()
	w.stack = w.stack[:len(w.stack)-1]
	c.End, c.Clipped, c.Unreturned = e.Time, c.Clipped || e.Flags&trace.Clipped != 0, e.Flags&trace.Unreturned != 0
	whole := max(0, c.End.Sub(c.Start))
	if c.Unreturned && w.regions[c.Region].Paradigm == trace.MPI {
		whole = min(whole, c.inner)
		if !w.allReturned {
			c.Sent, c.Received = Bytes{Unsized: true}, Bytes{Unsized: true}
		}
	}
	w.end(c, whole)
}

func (w *walker) end(c *openCall, whole time.Duration) {
	c.Whole, c.Self = whole, max(0, whole-c.inner)
	c.Time = max(c.Self, whole-(*c.booked-c.bookedBefore))
	*c.booked += c.Time
	if parent := w.innermost(); parent != nil {
		parent.inner += whole
	}
	w.release(c)
}

func (w *walker) release(c *openCall) {
	if c.holds--; c.holds > 0 {
		return
	}
	if w.err == nil {
		w.err = w.Done(&c.Call)
	}
	w.spare = append(w.spare, c)
}
