package dumpi

import "github.com/rankscope/rankscope/internal/trace"

// A request's number stands for the value of its handle, which the library uses again and again. It may even give one
// handle to all sends that completed at once, and a thread may get a handle before the record of the wait that freed
// it is written. So each number has a queue, and waits end its operations in the order of their posting.

// pending is an operation that has not ended.
type pending struct {
	on      *object
	request trace.RequestID
	bytes   int64 // of its buffer
	sent    int64 // to a receive, by the sender's file
	place
	peer       trace.Rank
	tag        int32
	flags      trace.Flags
	kind       trace.Kind // Send, Post or IO; or 0 if it has no events
	op         trace.Op
	cancelling bool
}

// slot has the operations of one number.
type slot struct {
	queue      []pending
	head       int
	persistent *pending
}

type requests struct {
	dense  []slot
	sparse map[int32]*slot
	last   trace.RequestID
}

const (
	firstRequest  = 2 // after the null one
	denseRequests = 1 << 14
)

// find gives nil for a number that is not in use.
func (q *requests) find(number int32) *slot {
	if uint32(number) < uint32(len(q.dense)) {
		return &q.dense[number]
	}
	return q.sparse[number]
}

func (q *requests) slot(number int32) *slot {
	if s := q.find(number); s != nil {
		return s
	}
	if number >= 0 && number < denseRequests {
		q.dense = append(q.dense, make([]slot, int(number)+1-len(q.dense))...)
		return &q.dense[number]
	}
	if q.sparse == nil {
		q.sparse = map[int32]*slot{}
	}
	q.sparse[number] = new(slot)
	return q.sparse[number]
}

func (s *slot) isEmpty() bool { return s == nil || len(s.queue) == 0 }

func (s *slot) pop() {
	if s.head++; 2*s.head >= len(s.queue) {
		if s.head < len(s.queue) {
			copy(s.queue, s.queue[s.head:])
		}
		s.queue, s.head = s.queue[:len(s.queue)-s.head], 0
	}
}

// mayShare reports whether an operation's handle can be given to another before it has ended.
func mayShare(kind trace.Kind, peer trace.Rank) bool {
	return kind != trace.Post || peer == trace.AnyRank // which may be MPI_PROC_NULL
}

// enqueue adds an operation to a slot. Any that cannot still be pending there has ended in a call with no record.
func (d *decoder) enqueue(s *slot, kind trace.Kind, peer trace.Rank) *pending {
	for !s.isEmpty() {
		first, length := &s.queue[s.head], len(s.queue)-s.head
		isShared := s.persistent == nil && mayShare(kind, peer) && mayShare(first.kind, first.peer)
		if length < len(d.file.threads) || isShared && length < mostSharing {
			break
		}
		d.ending(first, trace.Abandon, d.entered)
		s.pop()
	}
	s.queue = append(s.queue, pending{})
	p := &s.queue[len(s.queue)-1]
	p.kind, p.peer = kind, peer
	return p
}

// request decodes a call that posts a send or receive, or makes a persistent one.
func (d *decoder) request(r *record, on *object) {
	half, s := r.args.envelope(), d.requests.slot(r.args.int(afterEnvelope))
	var kind trace.Kind
	peer := on.source(half.peer)
	if isSend := r.action == sendsLater || r.action == preparesSend; isSend && half.peer >= 0 {
		kind = trace.Send
	} else if !isSend && half.peer >= anySource {
		kind = trace.Post
	}
	bytes := d.types.bytes(half.count, half.datatype)
	if r.action == preparesSend || r.action == preparesReceive {
		s.persistent = &pending{on: on, bytes: bytes, peer: peer, tag: half.tag, flags: r.flags, kind: kind}
		return
	}
	s.persistent = nil
	p := d.enqueue(s, kind, peer)
	p.on, p.bytes, p.tag, p.flags = on, bytes, half.tag, r.flags
	d.post(p)
}

func (d *decoder) startRequests(r *record) {
	for numbers := r.started(); len(numbers) > 0; numbers = numbers[4:] {
		if s := d.requests.find(numbers.int(0)); s != nil && s.persistent != nil {
			p := d.enqueue(s, s.persistent.kind, s.persistent.peer)
			*p = *s.persistent
			d.post(p)
		}
	}
}

func (d *decoder) identify(p *pending) trace.RequestID {
	d.requests.last++
	p.request, p.region, p.site, p.sent = d.requests.last, d.region, d.site, unsized
	return p.request
}

// post begins a send or a receive.
func (d *decoder) post(p *pending) {
	if p.kind == 0 {
		return
	}
	e := d.add(p.kind, d.entered)
	e.Object, e.Request, e.Peer, e.Tag, e.Flags = p.on.id, d.identify(p), p.peer, p.tag, p.flags|p.on.flags&trace.Guessed
	if p.kind == trace.Send {
		e.Bytes = sized(e, p.bytes)
	} else if d.arrivals != nil {
		p.sent = d.arrivals.post(p.request, p.on, p.peer, p.tag)
	}
}

func (d *decoder) changeRequest(r *record) {
	number := r.args.int(0)
	s := d.requests.find(number)
	switch {
	case r.action == startsOther:
		s = d.requests.slot(number)
		s.persistent = nil
		d.enqueue(s, 0, trace.NoRank)
	case r.action == cancels && !s.isEmpty():
		s.queue[s.head].cancelling = true
	case r.action == freesRequest && s != nil:
		if s.persistent = nil; !s.isEmpty() {
			d.giveUp(&s.queue[s.head])
			s.pop()
		}
		d.requests.forget(number, s)
	}
}

func (q *requests) forget(number int32, s *slot) {
	if q.sparse != nil && s.isEmpty() && s.persistent == nil {
		delete(q.sparse, number)
	}
}

// endRequests decodes a wait or a test.
func (d *decoder) endRequests(r *record) {
	numbers, which, statuses := r.ending()
	count := len(numbers) / 4
	if which != nil {
		count = len(which) / 4
	}
	for i := range count {
		at := i
		if which != nil {
			if at = int(which.int(4 * i)); at < 0 || 4*at >= len(numbers) {
				continue
			}
		}
		number := numbers.int(4 * at)
		if s := d.requests.find(number); number >= firstRequest && !s.isEmpty() {
			d.end(&s.queue[s.head], r.status(statuses, i))
			s.pop()
			d.requests.forget(number, s)
		}
	}
}

// ending adds the event that ends an operation, which is booked to the call that began it.
func (d *decoder) ending(p *pending, kind trace.Kind, at trace.Time) *trace.Event {
	if p.kind == 0 {
		return nil
	}
	e := d.add(kind, at)
	e.Region, e.Site, e.Request = p.region, p.site, p.request
	return e
}

// giveUp ends an operation whose outcome the program was not told.
func (d *decoder) giveUp(p *pending) {
	if p.kind == trace.Post && (p.cancelling || p.peer == trace.AnyRank) && d.arrivals.gotNothing(p.on, p.tag) {
		d.ending(p, trace.Cancel, d.left)
	} else {
		d.ending(p, trace.Abandon, d.left)
	}
}

// end completes an operation. Most of a status is stale unless it is a receive's.
func (d *decoder) end(p *pending, s status) {
	switch {
	case p.kind == 0:
	case p.cancelling && s == nil:
		d.giveUp(p)
	case (p.cancelling || p.kind == trace.Post && d.file.hidden[cancels]) && s != nil && s.cancelled():
		if e := d.ending(p, trace.Cancel, d.left); p.kind == trace.Send {
			e.Peer, e.Bytes = p.peer, sized(e, p.bytes)
		}
	case p.kind == trace.Post:
		source, tag, isReal := p.on.resolve(p.peer, p.tag, s)
		if !isReal || source == trace.AnyRank && d.arrivals.gotNothing(p.on, tag) {
			d.ending(p, trace.Cancel, d.left)
			return
		}
		e := d.ending(p, trace.Receive, d.left)
		e.Object, e.Peer, e.Tag, e.Flags = p.on.id, source, tag, p.on.wildcardFlags(p.peer, p.tag)
		e.Bytes = sized(e, arrived(s, p.sent, p.bytes))
	default:
		if e := d.ending(p, trace.Complete, d.left); p.op == trace.Read {
			e.Op, e.Received = trace.Read, sized(e, bytesRead(s, p.bytes))
		}
	}
}
