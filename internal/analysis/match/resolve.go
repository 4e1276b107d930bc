package match

import (
	"cmp"
	"context"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// maxPauses of a rank are remembered, to place the receives that were posted in them.
const maxPauses = 1 << 14

// resolver turns ranks' events into records of whole operations.
//
// Most requests end soon, on the thread that began them, and are resolved in a table of fixed size. The parts of the
// others are set aside: a beginning whose slot is needed, and an end that finds no beginning. When the rank has been
// read they are sorted by request, which brings them together. So threads can be read one after another, and requests
// that never end take no memory.
type resolver struct {
	*job
	toSends, toReceives, toCollectives, aside *sorter

	open     []record // by a hash of the request, which is 0 in a free slot
	openUsed int

	rank   trace.Rank
	own    *trust
	serial int64
	pauses []moment

	thread int32
	depth  int
	frames []frame
	held   []heldEvent
}

func newResolver(j *job) *resolver {
	n := j.limits.batch
	return &resolver{
		job: j, open: make([]record, max(n/4, 1)),
		toSends: newSorter(j.sends, n), toReceives: newSorter(j.receives, n), toCollectives: newSorter(j.collectives, n),
		aside: newSorter(newTable(j.store, byRequest, 1), n),
	}
}

func (r *resolver) flush() {
	r.toSends.flush()
	r.toReceives.flush()
	r.toCollectives.flush()
}

// stage orders the events of a request.
type stage uint8

const (
	claiming stage = iota
	beginning
	ending
)

func stageOf(kind trace.Kind) stage {
	switch kind {
	case trace.Probe:
		return claiming
	case trace.Send, trace.Post, trace.Collective:
		return beginning
	}
	return ending
}

// take handles an event, given the call in which it happened.
func (r *resolver) take(e *trace.Event, serial int64, call *Call) {
	var part record
	part.Post, part.Done, part.Bytes, part.Rank, part.Flags, part.Seen = *call, *call, e.Bytes, r.rank, e.Flags, Posted
	part.at, part.object, part.request, part.peer, part.tag, part.kind = moment{e.Time, serial}, e.Object, e.Request, e.Peer, e.Tag, e.Kind
	switch e.Kind {
	case trace.Collective:
		part.size, part.number, part.received = e.Size, e.Number, e.Received
	case trace.Post:
		if e.Object == trace.NoObject && e.Peer == trace.NoRank { // the source keeps only the request
			part.tag = trace.AnyTag
		}
	case trace.Probe:
		part.Seen |= Claimed
	case trace.Receive:
		part.at.time, part.Post.Region, part.Post.Site = call.Enter, e.Region, e.Site
	}
	if e.Request == 0 {
		if call.Leave != trace.EndOfTime && e.Kind != trace.Post {
			part.Seen |= Completed
		}
		r.emit(&part)
		return
	}

	part.Seen |= Requested
	slot := &r.open[scale(mix(uint64(e.Request)), len(r.open))]
	switch {
	case slot.request == e.Request:
		if r.absorb(slot, &part) {
			slot.request = 0
			r.openUsed--
		}
	case stageOf(e.Kind) == ending:
		r.aside.add(&part)
	default:
		r.evict(slot)
		*slot = part
		r.openUsed++
	}
}

func (r *resolver) evict(slot *record) {
	if slot.request != 0 {
		r.aside.add(slot)
		slot.request = 0
		r.openUsed--
	}
}

// absorb adds a later part to an operation, and reports whether that was its end.
func (r *resolver) absorb(op, part *record) (ended bool) {
	switch part.kind {
	case trace.Cancel:
		return true
	case trace.Abandon:
		op.Seen |= Abandoned
	case trace.Receive:
		op.Bytes, op.object = part.Bytes, cmp.Or(op.object, part.object)
		if part.peer >= 0 || part.peer == trace.OtherJob {
			op.peer = part.peer
		}
		if part.tag != trace.AnyTag {
			op.tag = part.tag
		}
		fallthrough
	case trace.Complete:
		op.Done = part.Done
		op.Seen |= Completed
	default:
		if op.kind != trace.Probe { // the request's number was used again
			r.emit(op)
			*op = *part
		}
		return false
	}
	op.Flags |= part.Flags
	r.emit(op)
	return true
}

// resolveRest joins what was set aside, once all of the rank's threads have been read.
func (r *resolver) resolveRest(ctx context.Context) {
	for i := 0; r.openUsed > 0; i++ {
		r.evict(&r.open[i])
	}
	r.aside.flush()
	slices.SortFunc(r.pauses, compareMoments)
	for parts := r.aside.table.drain(ctx, 0, r.limits.fanIn/2+1); parts.head != nil; {
		op := *parts.head
		ended := stageOf(op.kind) == ending
		if op.kind == trace.Receive {
			r.emitUnposted(&op.record)
		}
		for parts.advance(); !ended && parts.within(&op.key); parts.advance() {
			ended = r.absorb(&op.record, &parts.head.record)
		}
		if !ended {
			r.emit(&op.record)
		}
	}
}

func (r *resolver) notePause(at moment) {
	r.own.paused = earlier(r.own.paused, at)
	if len(r.pauses) < maxPauses {
		r.pauses = append(r.pauses, at)
	}
}

// emitUnposted places a receive whose request began unseen.
func (r *resolver) emitUnposted(op *record) {
	op.Seen = Requested | Completed
	op.at.time = op.Done.Leave
	pausesBefore, _ := slices.BinarySearchFunc(r.pauses, op.at, compareMoments)
	switch {
	case r.own.horizon.before(op.at): // it began in the gap, and will not be matched
	case pausesBefore > 0:
		op.at.time = r.pauses[pausesBefore-1].time
		r.own.paused = earlier(r.own.paused, op.at)
	default: // it may have begun at any time
		r.own.noteHole(hole{envelope{op.object, op.peer, op.tag}, outset})
	}
	r.emit(op)
}

func (r *resolver) emit(op *record) {
	op.request = 0 // it has served, and would only take room
	switch op.kind {
	case trace.Send:
		if r.wants(op.Rank) || r.wants(op.peer) {
			r.toSends.add(op)
		}
	case trace.Collective:
		r.toCollectives.add(op)
	default:
		if op.unresolved() || op.peer == trace.NoRank {
			r.own.noteHole(hole{envelope{op.object, op.peer, op.tag}, op.at})
		}
		if r.wants(op.Rank) || r.wants(op.peer) {
			r.toReceives.add(op)
		}
	}
}

// unresolved reports whether a receive still has a wildcard.
func (r *record) unresolved() bool { return r.peer == trace.AnyRank || r.tag == trace.AnyTag }
