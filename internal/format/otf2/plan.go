package otf2

import (
	"container/heap"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// Threads are read one at a time, but requests, the numbers of collectives and pauses belong to the rank. So where
// several threads have such records, they are first decoded side by side, in order of time, as a rehearsal. Its result
// is a plan for each thread, which lists only the records that the thread would get wrong alone, by their offsets.
type plan struct {
	handedOver  map[int64]bool       // beginnings of requests that another thread ends
	takenOver   map[int64]request    // and those ends
	collectives map[int64]collective // what the end of a nonblocking collective told another thread
	skips       map[int64]int64      // how many collectives other threads have made on the object meanwhile
	switches    map[int64]bool       // the records that do pause or resume the rank
	unsureFrom  int64                // the first collective after another thread has lost events, or 0
}

var noPlan = &plan{}

// note is what a thread did in a rehearsal.
type note struct {
	what       noteKind
	time       trace.Time
	offset     int64
	key        requestKey
	request    request
	collective collective
	pauses     bool
}

type noteKind uint8

const (
	beginning noteKind = iota
	ending
	counting
	switching
	losing
)

var isShared = [256]bool{
	evtOnOff: true, evtIsend: true, evtIsendComplete: true, evtIrecvRequest: true, evtIrecv: true, evtCancelled: true,
	evtCollectiveEnd: true, evtCollectiveRequest: true, evtCollectiveComplete: true, evtRmaCollectiveEnd: true,
	evtPut: true, evtGet: true, evtAtomic: true, evtRmaComplete: true, evtRmaCompleteBlocking: true,
	evtIoBegin: true, evtIoComplete: true, evtIoCancelled: true,
}

func (d *decoder) note(n note) {
	if !d.bad {
		n.time, n.offset = d.now, d.offset()
		d.notes = append(d.notes, n)
	}
}

func (d *decoder) shared() *plan {
	if d.plan == nil {
		d.plan = d.streams.planOf(d.thread)
	}
	return d.plan
}

// planOf is first called by a thread that has met a shared record.
func (s *streams) planOf(thread int) *plan {
	if s.threads[thread].thread.Kind != trace.CPUThread {
		return noPlan
	}
	if !s.planned {
		s.planned = true
		var sharing []int
		for i, l := range s.threads {
			if i == thread || l.hasEvents && l.thread.Kind == trace.CPUThread && s.run.shares(l) {
				sharing = append(sharing, i)
			}
		}
		if len(sharing) > 1 {
			s.plans = make([]plan, len(s.threads))
			// A nonblocking collective can be counted only once it is known on which object it is.
			if s.rehearse(sharing); slices.ContainsFunc(s.plans, func(p plan) bool { return len(p.collectives) > 0 }) {
				s.rehearse(sharing)
			}
		}
	}
	if s.plans == nil {
		return noPlan
	}
	return &s.plans[thread]
}

func (r *run) shares(l *location) bool {
	for s := r.scan(l, bufferSize); ; {
		if id, ok := s.next(); ok && isShared[id] {
			return true
		} else if !ok && (s.fault == nil || !s.skipChunk()) {
			return false
		}
	}
}

func (s *streams) rehearse(threads []int) {
	var cast troupe
	for _, thread := range threads {
		d := s.newDecoder(thread)
		d.rehearsal, d.plan = true, &plan{collectives: s.plans[thread].collectives}
		s.plans[thread] = plan{map[int64]bool{}, map[int64]request{}, map[int64]collective{}, map[int64]int64{}, map[int64]bool{}, 0}
		if d.hasNotes() {
			cast = append(cast, d)
		}
	}
	heap.Init(&cast)
	r := rehearsal{rank: s.rank, plans: s.plans, open: map[requestKey][]posting{}, counts: map[trace.ObjectID]int64{}, seen: map[threadObject]int64{}}
	for len(cast) > 0 {
		d := cast[0]
		r.take(d.thread, &d.notes[0])
		if d.notes = d.notes[1:]; d.hasNotes() {
			heap.Fix(&cast, 0)
		} else {
			heap.Pop(&cast)
		}
	}
}

func (d *decoder) hasNotes() bool {
	for len(d.notes) == 0 && d.fill() {
	}
	return len(d.notes) > 0
}

type rehearsal struct {
	rank         trace.Rank
	plans        []plan
	open         map[requestKey][]posting // at most one for each thread
	counts       map[trace.ObjectID]int64
	seen         map[threadObject]int64 // the count after the thread's latest
	paused, lost bool
}

type posting struct {
	request
	thread int
	offset int64
}

type threadObject struct {
	thread int
	object trace.ObjectID
}

func (r *rehearsal) take(thread int, n *note) {
	switch n.what {
	case beginning:
		if len(r.open) >= 2*maxOpenRequests {
			clear(r.open)
		}
		others := slices.DeleteFunc(r.open[n.key], func(p posting) bool { return p.thread == thread })
		r.open[n.key] = append(others, posting{n.request, thread, n.offset})
	case ending:
		if ended := r.end(thread, n); n.collective.known && ended.id == 0 {
			r.count(thread, n.offset, n.collective.comm.idOn(r.rank))
		}
	case counting:
		r.count(thread, n.offset, n.key.object)
	case losing:
		r.lost = true
	case switching:
		if n.pauses != r.paused {
			r.plans[thread].switches[n.offset], r.paused = true, n.pauses
		}
	}
}

// end takes the thread's own request if it has one of that id, and otherwise the latest.
func (r *rehearsal) end(thread int, n *note) request {
	postings := r.open[n.key]
	if len(postings) == 0 {
		return request{}
	}
	i := slices.IndexFunc(postings, func(p posting) bool { return p.thread == thread })
	if i < 0 {
		i = len(postings) - 1
	}
	p := postings[i]
	if r.open[n.key] = slices.Delete(postings, i, i+1); len(postings) == 1 {
		delete(r.open, n.key)
	}
	if p.thread != thread {
		r.plans[p.thread].handedOver[p.offset], r.plans[thread].takenOver[n.offset] = true, p.request
		if n.collective.known {
			r.plans[p.thread].collectives[p.offset] = n.collective
		}
	}
	return p.request
}

func (r *rehearsal) count(thread int, offset int64, object trace.ObjectID) {
	own, at := &r.plans[thread], threadObject{thread, object}
	if r.lost && own.unsureFrom == 0 {
		own.unsureFrom = offset
	}
	if skipped := r.counts[object] - r.seen[at]; skipped > 0 {
		own.skips[offset] = skipped
	}
	r.counts[object]++
	r.seen[at] = r.counts[object]
}

// troupe is a heap of decoders, by their next notes. At one time, requests begin before they end.
type troupe []*decoder

func (t troupe) Len() int      { return len(t) }
func (t troupe) Swap(i, j int) { t[i], t[j] = t[j], t[i] }
func (t *troupe) Push(d any)   { *t = append(*t, d.(*decoder)) }

func (t troupe) Less(i, j int) bool {
	a, b := &t[i].notes[0], &t[j].notes[0]
	if a.time != b.time {
		return a.time < b.time
	}
	if (a.what == ending) != (b.what == ending) {
		return b.what == ending
	}
	return t[i].thread < t[j].thread
}

func (t *troupe) Pop() any {
	last := (*t)[len(*t)-1]
	*t = (*t)[:len(*t)-1]
	return last
}
