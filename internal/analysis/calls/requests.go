package calls

import (
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// The bytes of a request belong to the call that posted it, so that call is kept until the request ends. An end that
// finds no call is kept too, since a thread that is read later may have posted it. Both are given up on when the rank
// has been read, or when there are mostOpen of either: the bytes then come as LateBytes, and totals stay right.
const mostOpen = 1 << 17

type request struct {
	call     *openCall
	receives bool // its size is unknown until it ends
}

type stray struct {
	end    trace.Event
	thread int32
}

// book adds an event's bytes to the call to which they belong.
func (w *walker) book(e *trace.Event) {
	if e.Request != 0 && endsRequest(e.Kind) {
		if !w.endRequest(e) && (e.Kind != trace.Complete || e.Op == trace.Read) {
			w.strays = append(w.strays, stray{*e, w.thread})
		}
	} else if c := w.innermost(); c != nil && c.Region == e.Region && c.Site == e.Site {
		c.add(e)
		w.beginRequest(e, c)
	} else {
		w.late(e, w.thread)
	}
	if len(w.requests) >= mostOpen || len(w.strays) >= mostOpen {
		w.settle()
	}
}

func endsRequest(kind trace.Kind) bool {
	return kind == trace.Receive || kind == trace.Complete || kind == trace.Cancel || kind == trace.Abandon
}

func movesBytes(e *trace.Event) bool {
	sent, received := Payload(e)
	return sent != Bytes{} || received != Bytes{}
}

func (c *openCall) add(e *trace.Event) {
	sent, received := Payload(e)
	c.Sent.Add(sent)
	c.Received.Add(received)
}

func (w *walker) beginRequest(e *trace.Event, c *openCall) {
	receives := e.Kind == trace.Post && e.Flags&trace.Assumed == 0 || e.Kind == trace.IO && e.Op == trace.Read
	if e.Request == 0 || !receives && e.Kind != trace.Send {
		return
	}
	c.holds++
	w.giveUp(e.Request) // in case its number was used again
	w.requests[e.Request] = request{c, receives}
}

// endRequest reports whether the call that posted the request was at hand.
func (w *walker) endRequest(e *trace.Event) bool {
	r, found := w.requests[e.Request]
	if !found {
		return false
	}
	delete(w.requests, e.Request)
	if r.call.Region == e.Region && r.call.Site == e.Site {
		r.call.add(e)
	} else {
		w.late(e, r.call.Thread)
	}
	r.call.Unended = r.call.Unended || r.receives && e.Kind == trace.Abandon
	w.release(r.call)
	return true
}

func (w *walker) giveUp(id trace.RequestID) {
	if r, found := w.requests[id]; found {
		delete(w.requests, id)
		r.call.Unended = r.call.Unended || r.receives
		w.release(r.call)
	}
}

func (w *walker) settle() {
	for i := range w.strays {
		if s := &w.strays[i]; !w.endRequest(&s.end) {
			w.late(&s.end, s.thread)
		}
	}
	w.strays = w.strays[:0]
	for _, id := range slices.Sorted(maps.Keys(w.requests)) {
		w.giveUp(id)
	}
}

func (w *walker) late(e *trace.Event, thread int32) {
	if e.Region != trace.NoRegion && movesBytes(e) {
		c := w.begin(e, LateBytes, nil)
		c.Thread = thread
		c.add(e)
		w.release(c)
	}
}
