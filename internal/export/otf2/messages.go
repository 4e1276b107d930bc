package otf2

import (
	"github.com/rankscope/rankscope/internal/format/otf2/encode"
	"github.com/rankscope/rankscope/internal/trace"
)

// object gives an event's object if it is of this kind, and otherwise nil.
func (t *thread) object(e *trace.Event, kind objectKind) *object {
	if o := t.byID[e.Object]; o != nil && o.kind == kind {
		return o
	}
	return nil
}

// begun notes an operation that has a record and a request.
func (t *thread) begun(e *trace.Event, op operation, match uint64) {
	remember(t.requests, e.Request, request{Event: *e, thread: t.index, operation: op, match: match})
}

// ended forgets a request, and gives the call to which a reader books its end.
func (t *thread) ended(id trace.RequestID) (request, call) {
	begun, known := t.requests[id]
	delete(t.requests, id)
	if !known || begun.thread != t.index || t.unsure {
		return begun, unknownCall
	}
	return begun, call{begun.Region, begun.Site}
}

// envelope is a message as OTF2 has it.
type envelope struct {
	comm             *object
	peer, tag, bytes uint64
}

// envelopeOf fails for a peer that OTF2 cannot name.
func (t *thread) envelopeOf(e *trace.Event) (envelope, bool) {
	comm := t.object(e, communicator)
	if comm == nil {
		comm = t.unknown
	}
	peer, named := comm.rankOf(t.rank, e.Peer)
	if !named {
		t.unseen.Add(1)
	}
	return envelope{comm, peer, uint64(e.Tag), uint64(e.Bytes)}, named
}

// read gives what a reader makes of a transfer's record. Where that is in doubt a field is unlike the event's, so that
// it gets an attribute: a reader has its own numbers for all objects but the world, and may distrust a huge size.
func (t *thread) read(e *trace.Event, o *object, in call, request trace.RequestID) *trace.Event {
	const huge = 1 << 50
	read := in.event(e)
	read.Object, read.Peer, read.Request = ^e.Object, e.Peer, request
	if o.identity == trace.World {
		read.Object = trace.World
	}
	if e.Kind == trace.Access {
		read.Op, read.Bytes, read.Received = e.Op, e.Bytes*int64(flag(e.Op != trace.Get)), e.Received*int64(flag(e.Op == trace.Get || e.Op == trace.Atomic))
	} else {
		read.Tag, read.Bytes = max(0, e.Tag), e.Bytes
	}
	if c := t.current(); c == unknownCall || t.function(c.region).telling {
		read.Flags, read.Request = ^e.Flags, ^e.Request
	}
	if max(e.Bytes, e.Received) >= huge {
		read.Flags, read.Bytes, read.Received = ^e.Flags, -1, -1
	}
	return &read
}

func (t *thread) send(e *trace.Event) {
	if e.Flags&trace.Unreturned != 0 {
		t.carry(e) // it may not have passed
		return
	}
	m, named := t.envelopeOf(e)
	switch read := t.read(e, m.comm, t.current(), e.Request); {
	case !named:
		t.carry(e)
	case e.Request == 0:
		t.amend(e, read, &encode.MpiSend, m.peer, m.comm.id, m.tag, m.bytes)
	default:
		t.amend(e, read, &encode.MpiIsend, m.peer, m.comm.id, m.tag, m.bytes, uint64(e.Request))
		t.begun(e, noOperation, 0)
	}
}

func (t *thread) post(e *trace.Event) {
	if e.Request == 0 {
		t.carry(e)
		return
	}
	read := t.current().event(e)
	read.Request = e.Request
	t.amend(e, &read, &encode.MpiIrecvRequest, uint64(e.Request))
	t.begun(e, noOperation, 0)
}

// receive writes one whose request has no record, such as that of MPI_Mrecv, as a blocking receive.
func (t *thread) receive(e *trace.Event) {
	m, named := t.envelopeOf(e)
	switch begun, posted := t.ended(e.Request); {
	case !named:
		t.carry(e)
	case begun.Kind != trace.Post:
		t.amend(e, t.read(e, m.comm, t.current(), 0), &encode.MpiRecv, m.peer, m.comm.id, m.tag, m.bytes)
	default:
		t.amend(e, t.read(e, m.comm, posted, e.Request), &encode.MpiIrecv, m.peer, m.comm.id, m.tag, m.bytes, uint64(e.Request))
	}
}

// endRequest writes a Complete, Cancel or Abandon, with the record that suits what began the request.
func (t *thread) endRequest(e *trace.Event) {
	begun, posted := t.ended(e.Request)
	id, succeeded := uint64(e.Request), e.Kind == trace.Complete
	switch {
	case e.Kind == trace.Cancel && (begun.Kind == trace.Send || begun.Kind == trace.Post):
		t.replace(e, &encode.MpiRequestCancelled, id)
	case begun.Kind == trace.Send && succeeded:
		read := posted.event(e)
		read.Request = e.Request
		t.amend(e, &read, &encode.MpiIsendComplete, id)
	case begun.Kind == trace.Send:
		t.replace(e, &encode.MpiIsendComplete, id) // which OTF2 also has for a request that is freed
	case begun.Kind == trace.Post && succeeded:
		if m, named := t.envelopeOf(&begun.Event); named {
			t.replace(e, &encode.MpiIrecv, m.peer, m.comm.id, m.tag, m.bytes, id)
		} else {
			t.carry(e)
		}
	case begun.Kind == trace.Collective && succeeded:
		comm := t.byID[begun.Object]
		t.replace(e, &encode.NonBlockingCollectiveComplete, uint64(begun.operation), comm.id, t.root(&begun.Event, comm),
			uint64(begun.Bytes), uint64(begun.Received), id)
	case begun.Kind == trace.Access && succeeded:
		t.carry(e)
		t.complete(e.Time, t.byID[begun.Object], begun.transfer, false)
	case begun.Kind == trace.IO && e.Kind != trace.Abandon:
		t.completeIO(e, &begun)
	default:
		t.carry(e)
	}
}
