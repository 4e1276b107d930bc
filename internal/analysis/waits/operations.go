package waits

import (
	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// This file has the part of the first pass that turns events into operations.

// posting is a send or receive whose request is open.
type posting struct {
	position int64
	state    uint32
	object   int32
	peer     trace.Rank
	tag      int32
}

// persistent names the call that made a persistent collective.
type persistent struct {
	object int32
	number int64
}

// finalNumber is that of MPI_Finalize, which not every source numbers.
const finalNumber = spill.MaxWord

func (r *reader) use(id trace.ObjectID) *use {
	if r.recent == nil || r.recent.id != id {
		if r.recent = r.uses[id]; r.recent == nil {
			r.recent = &use{object: r.objects.intern(id), place: -1}
			r.uses[id] = r.recent
		}
	}
	return r.recent
}

func (r *reader) add(kind opKind, e *trace.Event) *op {
	r.ops = append(r.ops, op{})
	o := &r.ops[len(r.ops)-1]
	o.kind, o.object, o.peer, o.tag, o.request = kind, unknownObject, e.Peer, e.Tag, e.Request&spill.MaxWord
	if e.Object != trace.NoObject {
		o.object = r.use(e.Object).index
	}
	if e.Flags&trace.Partitioned != 0 {
		o.state = partitioned
	}
	return o
}

func (r *reader) operation(e *trace.Event) {
	switch e.Kind {
	case trace.Send:
		o := r.add(opSend, e)
		if e.Flags&trace.Synchronous != 0 {
			o.state |= synchronous
		}
		r.census.addSend(o.channel(r.rank, o.peer))
	case trace.Post, trace.Receive:
		r.receive(e)
	case trace.Probe:
		kind := opProbe
		if e.Request != 0 { // it has taken the message, and only the copying is left
			kind = opReceive
			r.claimed.put(e.Request, struct{}{})
		}
		o := r.add(kind, e)
		o.request = 0
		r.census.addReceive(o.channel(o.peer, r.rank))
	case trace.Collective:
		r.collective(e)
	case trace.Create:
		if e.Object != trace.NoObject {
			r.use(e.Object).place = e.Tag
		}
	case trace.Access:
		if e.Peer >= 0 && e.Object != trace.NoObject {
			r.add(opAccess, e)
		}
	case trace.Synchronise:
		if e.Object != trace.NoObject && e.Op < trace.WinSync {
			r.add(opSynchronise, e).state = uint32(e.Op)
			r.usesLocks = r.usesLocks || e.Op >= trace.LockShared
		}
	case trace.Complete:
		r.add(opComplete, e)
	case trace.Abandon:
		r.claimed.take(e.Request)
		r.add(opAbandon, e)
	case trace.Cancel:
		r.add(opAbandon, e).state = cancelled
	}
}

func (r *reader) receive(e *trace.Event) {
	if _, isClaimed := r.claimed.take(e.Request); isClaimed {
		if e.Kind == trace.Post {
			r.claimed.put(e.Request, struct{}{})
		}
		return
	}
	kind := opReceive
	if e.Kind == trace.Post {
		kind = opPost
	}
	o := r.add(kind, e)
	if o.peer < 0 || o.tag == trace.AnyTag || o.object == unknownObject {
		o.state |= unresolved
	} else {
		r.census.addReceive(o.channel(o.peer, r.rank))
	}
}

func (r *reader) collective(e *trace.Event) {
	if e.Object == trace.NoObject {
		return
	}
	f, u := r.function(r.call.region), r.use(e.Object)
	if f.collective.shape == noShape { // its posting was not seen
		f = r.function(e.Region)
	}
	c := f.collective
	switch key := (persistent{u.index, e.Number}); {
	case f.finalises: // endCall adds the one that is waited at
		c = collective{}
	case e.Tag > 0:
		c = r.repeated[key]
	case f.persists:
		if r.repeated == nil {
			r.repeated = map[persistent]collective{}
		}
		r.repeated[key], c = c, collective{overlap, AtOtherCollective, true, false}
	}
	if e.Number < 0 || e.Number >= finalNumber {
		return
	}
	u.count, u.members, u.scans = max(u.count, e.Number+1), max(u.members, e.Size), u.scans || c.shape == prefix
	c.loose = c.loose || e.Flags&trace.Inter != 0 || c.shape == fromRoot && e.Peer < 0
	o := r.add(opJoin, e)
	o.collective, o.number, o.state = c, e.Number, source|sink
	switch isRoot := e.Peer == r.rank; {
	case c.shape == noShape, c.needsBytes && e.Bytes == 0 && e.Received == 0 && e.Flags&(trace.Unsized|trace.Unreturned) == 0:
		o.state = 0
	case c.shape == fromRoot && isRoot, c.shape == toRoot && !isRoot:
		o.state = source
	case c.shape == fromRoot, c.shape == toRoot:
		o.state = sink
	}
}

// writeOps also gives a request's posting what its end has told.
func (r *reader) writeOps() {
	for i := range r.ops {
		o := &r.ops[i]
		position := r.script.op(o)
		switch {
		case o.request == 0:
		case o.kind == opSend || o.kind == opPost:
			r.posted.put(o.request, posting{position, o.state, o.object, o.peer, o.tag})
		case o.kind == opReceive || o.kind >= opComplete:
			r.mend(o)
		}
	}
}

func (r *reader) mend(end *op) {
	p, found := r.posted.take(end.request)
	if end.kind != opReceive && end.state&cancelled == 0 || end.state&unresolved != 0 || end.kind == opReceive && found && p.state&unresolved == 0 {
		return
	}
	if found && end.kind == opAbandon {
		end.object, end.peer, end.tag, end.state = p.object, p.peer, p.tag, p.state|cancelled
	}
	if !found || !r.script.mend(p.position, end) {
		r.noteOutcome(end)
	}
}

// forgetReleased drops the postings that can no longer be mended, as those that never end would pile up.
func (r *reader) forgetReleased() {
	for _, request := range r.posted.ids() {
		if p, _ := r.posted.take(request); p.position >= r.script.base {
			r.posted.put(request, p)
		}
	}
}

func (r *reader) noteOutcome(o *op) {
	if r.outcomes == nil {
		r.outcomes = map[trace.RequestID]op{}
	}
	r.outcomes[o.request] = *o
}
