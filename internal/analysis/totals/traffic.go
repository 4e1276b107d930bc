package totals

import (
	"math/bits"

	"github.com/rankscope/rankscope/internal/trace"
)

// transfer is payload that is to be booked.
type transfer struct {
	bytes     int64
	place     int32
	to        trace.Rank // of a message
	times     int8       // -1 takes it back
	direction trace.Direction
	isMessage bool
	unsized   bool
}

// countTraffic knows which events move payload. An empty message or read counts, and any other empty transfer does not.
func (c *counter) countTraffic(e *trace.Event) {
	if e.Flags&(trace.Failed|trace.Unreturned) != 0 {
		return
	}
	unsized := e.Flags&trace.Unsized != 0
	switch e.Kind {
	case trace.Send:
		c.hold(e, trace.Sent, e.Bytes).isMessage = true
	case trace.Cancel:
		if e.Peer == trace.NoRank {
			at := c.placeOf(e)
			c.places[at].ended++
		} else {
			t := c.hold(e, trace.Sent, e.Bytes)
			t.isMessage, t.times = true, -1
		}
	case trace.Receive:
		if t := c.hold(e, trace.Received, e.Bytes); e.Request != 0 {
			c.places[t.place].ended++
		}
	case trace.Post:
		if e.Flags&trace.Assumed != 0 && e.Bytes > 0 {
			c.hold(e, trace.Received, e.Bytes)
		} else if e.Peer == trace.NoRank && e.Object == trace.NoObject {
			at := c.placeOf(e)
			c.places[at].posted++
		}
	case trace.Collective, trace.Access:
		if e.Bytes > 0 || unsized && e.Op != trace.Get {
			c.hold(e, trace.Sent, e.Bytes)
		}
		if e.Received > 0 || unsized && e.Op != trace.Put && e.Op != trace.Accumulate {
			c.hold(e, trace.Received, e.Received)
		}
	case trace.IO:
		if e.Bytes > 0 || unsized && e.Op == trace.Write {
			c.hold(e, trace.Sent, e.Bytes)
		}
		if e.Op == trace.Read && e.Request == 0 {
			c.hold(e, trace.Received, e.Received)
		}
	case trace.Complete:
		if e.Op == trace.Read {
			c.hold(e, trace.Received, e.Received)
		}
	}
	if n := len(c.stack); n == 0 || !c.stack[n-1].isMPI || len(c.held) > mostHeld {
		c.release()
	}
}

// mostHeld bounds what one call holds back. A call with more transfers is taken to return.
const mostHeld = 1 << 20

// hold keeps a transfer back while its MPI call may yet fail to return.
func (c *counter) hold(e *trace.Event, direction trace.Direction, bytes int64) *transfer {
	c.held = append(c.held, transfer{})
	t := &c.held[len(c.held)-1]
	t.bytes, t.to, t.times, t.direction, t.unsized = bytes, e.Peer, 1, direction, e.Flags&trace.Unsized != 0
	if n := len(c.stack); n > 0 && c.stack[n-1].region == e.Region && c.stack[n-1].site == e.Site {
		t.place = c.stack[n-1].place
	} else {
		t.place = c.placeOf(e)
	}
	return t
}

func (c *counter) release() {
	if len(c.held) > 0 {
		c.bookHeld()
	}
}

func (c *counter) bookHeld() {
	for i := range c.held {
		t := &c.held[i]
		times := int64(t.times)
		var unsized int64
		if t.unsized {
			unsized, t.bytes = times, 0
			c.places[t.place].unsized[t.direction] += times
		} else {
			sum := c.transfers(t.place, t.direction, trace.SizeClass(bits.Len64(uint64(t.bytes))))
			sum.Count += times
			sum.Bytes += times * t.bytes
		}
		switch {
		case !t.isMessage:
		case t.to >= 0 && int(t.to) < c.Ranks:
			sum := c.messagesTo(t.to)
			sum.Count += times
			sum.Bytes += times * t.bytes
			sum.Unsized += unsized
		case t.to == trace.OtherJob:
			c.process.Gaps.ForeignMessages += times
		default:
			c.process.Gaps.StrayMessages += times
		}
	}
	c.held = c.held[:0]
}
