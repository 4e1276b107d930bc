package totals

import (
	"math/bits"

	"github.com/rankscope/rankscope/internal/trace"
)

// transfer is payload that is to be booked.
type transfer struct {
	bytes     int64
	place     int32
	to        trace.Rank // NoRank unless it is a message
	times     int8       // -1 takes it back
	direction trace.Direction
}

// countTraffic knows which events move payload. An empty message or read counts, and any other empty transfer does not.
func (c *counter) countTraffic(e *trace.Event) {
	if e.Flags&(trace.Failed|trace.Unreturned) != 0 {
		return
	}
	move := func(direction trace.Direction, bytes int64, evenIfEmpty bool) {
		if bytes > 0 || evenIfEmpty {
			c.hold(bytes, c.placeOf(e), trace.NoRank, 1, direction)
		}
	}
	switch e.Kind {
	case trace.Send:
		c.hold(e.Bytes, c.placeOf(e), e.Peer, 1, trace.Sent)
	case trace.Cancel:
		if e.Peer != trace.NoRank {
			c.hold(e.Bytes, c.placeOf(e), e.Peer, -1, trace.Sent)
		}
	case trace.Receive:
		move(trace.Received, e.Bytes, true)
	case trace.Post:
		if e.Flags&trace.Assumed != 0 {
			move(trace.Received, e.Bytes, false)
		}
	case trace.Collective, trace.Access:
		move(trace.Sent, e.Bytes, false)
		move(trace.Received, e.Received, false)
	case trace.IO:
		move(trace.Sent, e.Bytes, false)
		if e.Op == trace.Read && e.Request == 0 {
			move(trace.Received, e.Received, true)
		}
	case trace.Complete:
		if e.Op == trace.Read {
			move(trace.Received, e.Received, true)
		}
	}
}

// hold keeps a transfer back while its MPI call may yet fail to return.
func (c *counter) hold(bytes int64, place int32, to trace.Rank, times int8, direction trace.Direction) {
	c.held = append(c.held, transfer{})
	t := &c.held[len(c.held)-1]
	t.bytes, t.place, t.to, t.times, t.direction = bytes, place, to, times, direction
	if n := len(c.stack); n == 0 || !c.stack[n-1].isMPI {
		c.release()
	}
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
		sum := c.transfers(t.place, t.direction, trace.SizeClass(bits.Len64(uint64(t.bytes))))
		sum.Count += times
		sum.Bytes += times * t.bytes
		if t.to == trace.OtherJob {
			c.process.Gaps.ForeignMessages += times
		} else if t.to >= 0 && int(t.to) < c.ranks {
			sum := c.messagesTo(t.to)
			sum.Count += times
			sum.Bytes += times * t.bytes
		}
	}
	c.held = c.held[:0]
}
