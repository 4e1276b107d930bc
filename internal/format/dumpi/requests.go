package dumpi

import "github.com/rankscope/rankscope/internal/trace"

// A request's number stands for the value of its handle, which the library uses again and again. It may even give one
// handle to all sends that completed at once, and a thread may get a handle before the record of the wait that freed
// it is written. So each number has a queue, and waits end its operations in the order of their posting,
// those of their own thread first.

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
	thread     uint16 // that began it
	cancelling bool
}

// slot has the operations of one number.
type slot struct {
	isBusy     bool
	oldest     pending
	later      []pending
	taken      int // of those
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

// renew gives the slot of a number that a call has just returned.
func (q *requests) renew(number int32) *slot {
	if s := q.find(number); s != nil {
		s.persistent = nil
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

func (s *slot) isEmpty() bool { return s == nil || !s.isBusy }

func (s *slot) pop() {
	if s.isBusy = len(s.later) > 0; s.isBusy {
		s.moveUp()
	}
}

func (s *slot) moveUp() {
	s.oldest = s.later[s.taken]
	if s.taken++; 2*s.taken >= len(s.later) {
		s.later, s.taken = s.later[:copy(s.later, s.later[s.taken:])], 0
	}
}

// preferOwn brings the current thread's operation to the front, if those of other threads wait before it.
func (d *decoder) preferOwn(s *slot) {
	queue := s.later[s.taken:]
	for i := range min(len(queue), len(d.file.laneEnds)-1) {
		if own := queue[i]; own.thread == d.thread && s.oldest.thread != d.thread {
			copy(queue[1:], queue[:i])
			queue[0], s.oldest = s.oldest, own
		}
	}
}

// mayShare reports whether an operation's handle can be given to another before it has ended.
func mayShare(kind trace.Kind, peer trace.Rank) bool {
	return kind != trace.Post || peer == trace.AnyRank // which may be MPI_PROC_NULL
}

// enqueue gives the place of a slot's next operation, which the caller has to fill.
func (d *decoder) enqueue(s *slot, kind trace.Kind, peer trace.Rank) *pending {
	// Those that cannot still be pending when their handle is given out again have ended in calls with no record. If
	// the footer counts such calls, any may have.
	for s.isBusy {
		length := 1 + len(s.later) - s.taken
		isShared := s.persistent == nil && mayShare(kind, peer) && mayShare(s.oldest.kind, s.oldest.peer)
		if (length < len(d.file.laneEnds) || isShared && length < mostSharing) && !d.file.mail.endingsHidden {
			s.later = append(s.later, pending{})
			return &s.later[len(s.later)-1]
		}
		d.ending(&s.oldest, trace.Abandon, d.entered)
		d.makeRoom()
		s.pop()
	}
	s.isBusy = true
	return &s.oldest
}

// kindOf gives the event that begins a request, or 0 for MPI_PROC_NULL.
func kindOf(isSend bool, peer int32) trace.Kind {
	if isSend && peer >= 0 {
		return trace.Send
	} else if !isSend && peer >= anySource {
		return trace.Post
	}
	return 0
}

// request decodes a call that posts a send or a receive.
func (d *decoder) request(r *record, on *object) {
	args := r.args[:afterEnvelope+4]
	s := d.requests.find(args.int(afterEnvelope))
	if s == nil || s.persistent != nil {
		s = d.requests.renew(args.int(afterEnvelope))
	}
	p, kind, peer := &s.oldest, kindOf(r.action == sendsLater, args.int(6)), on.source(args.int(6))
	if s.isBusy {
		p = d.enqueue(s, kind, peer)
	}
	s.isBusy = true
	p.on, p.kind, p.peer, p.tag, p.op, p.cancelling = on, kind, peer, args.int(10), 0, false
	p.bytes, p.flags = d.types.bytes(args.int(0), args.handle(4)), r.flags
	d.post(p)
}

// prepare decodes a call that makes a persistent request.
func (d *decoder) prepare(r *record, on *object) {
	half := r.args.envelope()
	d.requests.renew(r.args.int(afterEnvelope)).persistent = &pending{on: on, kind: kindOf(r.action == preparesSend, half.peer),
		peer: on.source(half.peer), tag: half.tag, bytes: d.types.bytes(half.count, half.datatype), flags: r.flags}
}

func (d *decoder) startRequests(r *record) {
	for numbers := r.started(); len(numbers) > 0; numbers = numbers[4:] {
		if s := d.requests.find(numbers.int(0)); s != nil && s.persistent != nil {
			d.makeRoom()
			p := d.enqueue(s, s.persistent.kind, s.persistent.peer)
			*p = *s.persistent
			d.post(p)
		}
	}
}

func (d *decoder) identify(p *pending) trace.RequestID {
	d.requests.last++
	p.request, p.region, p.site, p.sent, p.thread = d.requests.last, d.region, d.site, unsized, d.thread
	return p.request
}

// post begins a send or a receive.
func (d *decoder) post(p *pending) {
	if p.kind == 0 {
		return
	}
	e := d.add(p.kind, d.entered)
	e.Request = d.identify(p)
	e.Object, e.Peer, e.Tag, e.Flags = p.on.id, p.peer, p.tag, p.flags|p.on.flags&trace.Guessed
	if p.kind == trace.Send {
		e.Bytes = sized(e, p.bytes)
	} else if d.arrivals != nil {
		p.sent = d.arrivals.post(p.request, p.on, p.peer, p.tag)
	}
}

func (d *decoder) changeRequest(r *record) {
	number := r.args.int(0)
	s := d.requests.find(number)
	if !s.isEmpty() && r.action != startsOther {
		d.preferOwn(s)
	}
	switch {
	case r.action == startsOther:
		*d.enqueue(d.requests.renew(number), 0, trace.NoRank) = pending{}
	case r.action == cancels && !s.isEmpty():
		s.oldest.cancelling = true
	case r.action == freesRequest && s != nil:
		if s.persistent = nil; !s.isEmpty() {
			d.giveUp(&s.oldest)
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
