package calls

import "github.com/rankscope/rankscope/internal/trace"

// Bytes is an amount of payload.
type Bytes struct {
	Known   int64
	Unsized bool // there was more, of a size that the source does not know
}

// Add adds another amount.
func (b *Bytes) Add(other Bytes) {
	b.Known += other.Known
	b.Unsized = b.Unsized || other.Unsized
}

// Payload gives what an event adds to the totals of its region. The Cancel of a send takes its bytes back.
func Payload(e *trace.Event) (sent, received Bytes) {
	if e.Flags&(trace.Failed|trace.Unreturned) != 0 {
		return
	}
	unsized := e.Flags&trace.Unsized != 0
	switch e.Kind {
	case trace.Send:
		sent = Bytes{e.Bytes, unsized}
	case trace.Cancel:
		if e.Peer != trace.NoRank {
			sent.Known = -e.Bytes
		}
	case trace.Receive:
		received = Bytes{e.Bytes, unsized}
	case trace.Post:
		if e.Flags&trace.Assumed != 0 {
			received.Known = e.Bytes
		}
	case trace.Collective, trace.Access:
		sent = Bytes{e.Bytes, unsized && e.Op != trace.Get}
		received = Bytes{e.Received, unsized && e.Op != trace.Put && e.Op != trace.Accumulate}
	case trace.IO:
		sent = Bytes{e.Bytes, unsized && e.Op == trace.Write}
		if e.Op == trace.Read && e.Request == 0 {
			received = Bytes{e.Received, unsized}
		}
	case trace.Complete:
		if e.Op == trace.Read {
			received = Bytes{e.Received, unsized}
		}
	}
	return sent, received
}
