package otf2

import (
	"slices"

	"github.com/rankscope/rankscope/internal/format/otf2/encode"
	"github.com/rankscope/rankscope/internal/trace"
)

// collecting holds a blocking collective from its begin record to its end record, which alone has fields.
type collecting struct {
	open         *enclosure // nil, or `held`
	held         enclosure
	inCollective bool // the current call has had a Collective
}

type enclosure struct {
	on             *object
	operation      operation
	root           uint64
	sent, received int64
	implied        bool // by a Create or Free, with no Collective
}

// instance names a persistent collective.
type instance struct {
	object trace.ObjectID
	number int64
}

const noRoot = encode.Undefined

func (t *thread) root(e *trace.Event, o *object) uint64 {
	if root, named := o.rankOf(t.rank, e.Peer); named {
		return root
	}
	return noRoot
}

func (t *thread) collective(e *trace.Event) {
	t.inCollective = true
	f, o := t.function(e.Region), t.byID[e.Object]
	op := f.operation
	switch known, started := t.persistent[instance{e.Object, e.Number}]; {
	case e.Tag > 0 && started:
		op = known
	case e.Tag == 0 && f.persistent:
		remember(t.persistent, instance{e.Object, e.Number}, op)
		op = noOperation
	}
	if o == nil || o.kind == file || op == noOperation || e.Flags&trace.Unreturned != 0 || o.kind == window && e.Request != 0 {
		t.carry(e)
		return
	}
	// Score-P's traces tell of a collective at its end, after what it has created or freed.
	continues := t.open != nil && t.open.implied && t.open.on.kind == o.kind && e.Request == 0
	if !continues {
		t.settle(t.now())
	}
	if e.Request != 0 {
		t.carry(e)
		t.hide(e.Time, &encode.NonBlockingCollectiveRequest, uint64(e.Request))
		t.begun(e, op, 0)
		return
	}
	since := t.callBegan(e)
	if since == e.Time && !continues {
		t.carry(e) // the end record comes too late for it
	}
	if !continues {
		t.beginCollective(since, o)
	}
	t.open, t.held = &t.held, enclosure{on: o, operation: op, root: t.root(e, o), sent: e.Bytes, received: e.Received}
	if since < e.Time || continues {
		t.endCollective(e.Time, e)
	}
}

// callBegan is the earliest time at which a record can still be put into an event's MPI call.
func (t *thread) callBegan(e *trace.Event) trace.Time {
	if n := len(t.stack); n > 0 && t.function(t.stack[n-1].region).isMPI {
		return t.now()
	}
	return e.Time
}

func (t *thread) beginCollective(at trace.Time, o *object) {
	if o.kind == window {
		t.out.Add(uint64(at), &encode.RmaCollectiveBegin)
	} else {
		t.out.Add(uint64(at), &encode.MpiCollectiveBegin)
	}
}

// endCollective writes the end record, and restores an event from it unless that is nil.
func (t *thread) endCollective(at trace.Time, e *trace.Event) {
	c := t.open
	if c == nil {
		return
	}
	t.open = nil
	if c.on.allocated && c.operation == opCreate {
		c.operation = opAllocate
	} else if c.on.allocated && c.operation == opDestroy {
		c.operation = opDeallocate
	}
	record, fields := &encode.MpiCollectiveEnd, []uint64{uint64(c.operation), c.on.id, c.root, uint64(c.sent), uint64(c.received)}
	if c.on.kind == window {
		level := uint64(syncProcesses)
		if c.operation == opBarrier {
			level |= syncMemory
			t.completeAll(at, c.on, trace.AnyRank, originAlone)
		}
		record, fields = &encode.RmaCollectiveEnd, slices.Insert(fields, 1, level)
	}
	if e == nil {
		t.hide(at, record, fields...)
	} else {
		t.replace(e, record, fields...)
	}
}

// lifeEvent writes a Create or Free. OTF2 wants that of a communicator or window to lie inside a collective.
func (t *thread) lifeEvent(e *trace.Event) {
	o, creates := t.byID[e.Object], e.Kind == trace.Create
	if o == nil {
		t.carry(e)
		return
	}
	if o.kind == window && t.open != nil && t.open.on != o {
		t.endCollective(t.now(), nil)
	}
	if t.open == nil && (o.kind == window || o.kind == communicator && !t.inCollective) {
		t.beginCollective(t.callBegan(e), o)
		t.open, t.held = &t.held, enclosure{on: o, operation: opDestroy, root: noRoot, implied: true}
		if creates {
			t.open.operation = opCreate
		}
	}
	switch {
	case !o.hasLifeEvents:
		t.carry(e)
	case o.kind == communicator && creates:
		t.replace(e, &encode.CommCreate, o.id)
	case o.kind == communicator:
		t.replace(e, &encode.CommDestroy, o.id)
	case o.kind == window && creates:
		t.replace(e, &encode.RmaWinCreate, o.id)
	case o.kind == window:
		t.replace(e, &encode.RmaWinDestroy, o.id)
		delete(t.epochs, o)
	case creates:
		t.replace(e, &encode.IoCreateHandle, o.id, readAndWrite, 0, 0)
	default:
		t.replace(e, &encode.IoDestroyHandle, o.id)
	}
}
