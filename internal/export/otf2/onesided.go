package otf2

import (
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/format/otf2/encode"
	"github.com/rankscope/rankscope/internal/trace"
)

const (
	syncProcesses = 1
	syncMemory    = 2

	accumulate         = 0
	compareAndSwap     = 3
	fetchAndAccumulate = 7
)

// mostPending bounds the numbers of a target's transfers that await a synchronisation. A program that waits for their
// requests, or flushes locally, need never make one.
const mostPending = 1024

// epoch is the state of a window on one rank.
type epoch struct {
	pending          map[trace.Rank]*pending
	exposure, access []trace.Rank
	listing          trace.Op // WinPost or WinStart, while the events of one call list its group
	hasGroup         [2]bool
}

// pending has the transfers to one target. As in Score-P's traces, the gets that have no request share a number, and so
// do the others.
type pending struct {
	gets, others *transfer
	all          []*transfer
	done         int // so many of those have been flushed locally
}

// transfer is one or more accesses that have one number.
type transfer struct {
	match         uint64
	isGet         bool
	local, remote bool // where it has completed
}

// reach is how far a synchronisation completes transfers. A get is complete at both ends at once.
type reach uint8

const (
	atOrigin    reach = iota // a later one will complete them at the target
	originAlone              // no record will: it is the end of a fence's or a start's epoch
	atBothEnds
)

func (t *thread) epoch(w *object) *epoch {
	if t.epochs[w] == nil {
		t.epochs[w] = &epoch{pending: map[trace.Rank]*pending{}}
	}
	return t.epochs[w]
}

func (t *thread) newMatch() uint64 {
	t.matches++
	return t.matches
}

func (t *thread) access(e *trace.Event) {
	w := t.object(e, window)
	if w == nil || e.Flags&trace.Unreturned != 0 || e.Peer == trace.NullRank {
		t.carry(e)
		return
	}
	target, named := w.rankOf(t.rank, e.Peer)
	if !named {
		t.unseen.Add(1)
		t.carry(e)
		return
	}
	moving := t.transferOf(e, w)
	match := moving.match
	if e.Request != 0 {
		remember(t.requests, e.Request, request{Event: *e, thread: t.index, transfer: moving})
	}
	switch read := t.read(e, w, t.current(), 0); e.Op {
	case trace.Put:
		t.amend(e, read, &encode.RmaPut, w.id, target, uint64(e.Bytes), match)
	case trace.Get:
		t.amend(e, read, &encode.RmaGet, w.id, target, uint64(e.Received), match)
	case trace.Accumulate:
		t.amend(e, read, &encode.RmaAtomic, w.id, target, accumulate, uint64(e.Bytes), 0, match)
	default:
		t.amend(e, read, &encode.RmaAtomic, w.id, target, uint64(t.function(e.Region).atomic), uint64(e.Bytes), uint64(e.Received), match)
	}
}

func (t *thread) transferOf(e *trace.Event, w *object) *transfer {
	targets := t.epoch(w).pending
	if targets[e.Peer] == nil {
		targets[e.Peer] = &pending{}
	}
	p := targets[e.Peer]
	shared := &p.others
	if e.Request != 0 {
		shared = new(*transfer)
	} else if e.Op == trace.Get {
		shared = &p.gets
	}
	if *shared == nil || (*shared).local {
		if len(p.all) >= mostPending {
			p.all, p.done = slices.DeleteFunc(p.all, func(x *transfer) bool { return x != p.gets && x != p.others }), 0
		}
		*shared = &transfer{match: t.newMatch(), isGet: e.Op == trace.Get}
		p.all = append(p.all, *shared)
	}
	return *shared
}

// completeAll completes the transfers to a target, or to all for AnyRank.
func (t *thread) completeAll(at trace.Time, w *object, target trace.Rank, how reach) {
	pending, targets := t.epoch(w).pending, []trace.Rank{target}
	if target < 0 {
		targets = slices.Sorted(maps.Keys(pending))
	}
	for _, target := range targets {
		p := pending[target]
		if p == nil {
			continue
		}
		if how == atOrigin {
			for _, x := range p.all[p.done:] {
				t.complete(at, w, x, false)
			}
			p.done = len(p.all)
			continue
		}
		for _, x := range p.all {
			t.complete(at, w, x, how == atBothEnds)
		}
		delete(pending, target)
	}
}

func (t *thread) complete(at trace.Time, w *object, x *transfer, remote bool) {
	if !x.local {
		x.local = true
		t.hide(at, &encode.RmaOpCompleteNonBlocking, w.id, x.match)
	}
	if !x.remote && (remote || x.isGet) {
		x.remote = true
		t.hide(at, &encode.RmaOpCompleteRemote, w.id, x.match)
	}
}

// synchronise carries most of these events, since they have the time at which their call is entered, and its records
// belong where it is left.
func (t *thread) synchronise(e *trace.Event) {
	const lock = 0
	w, peer := t.object(e, window), e.Peer
	if w == nil {
		t.carry(e)
		return
	}
	target, named := w.rankOf(t.rank, peer)
	if peer == trace.AnyRank {
		target, named = encode.Undefined, true
	}
	switch {
	case (e.Op == trace.LockShared || e.Op == trace.LockExclusive) && named:
		t.replace(e, &encode.RmaRequestLock, w.id, target, lock, flag(e.Op == trace.LockShared))
		return
	case e.Op == trace.Unlock && named:
		t.owed = append(t.owed, func(at trace.Time) {
			t.completeAll(at, w, peer, atBothEnds)
			t.hide(at, &encode.RmaReleaseLock, w.id, target, lock)
		})
	case e.Op == trace.Flush && named:
		t.owed = append(t.owed, func(at trace.Time) { t.completeAll(at, w, peer, atBothEnds) })
	case e.Op == trace.FlushLocal && named:
		t.owed = append(t.owed, func(at trace.Time) { t.completeAll(at, w, peer, atOrigin) })
	case e.Op >= trace.WinPost && e.Op <= trace.WinWait:
		t.groupSync(e.Op, w, peer)
	}
	t.carry(e)
}

// groupSync owes one record for a call that has an event for each member of its group.
func (t *thread) groupSync(op trace.Op, w *object, peer trace.Rank) {
	state, opens := t.epoch(w), op == trace.WinPost || op == trace.WinStart
	members, side := &state.exposure, 0
	if op == trace.WinStart || op == trace.WinComplete {
		members, side = &state.access, 1
	}
	if state.listing != op {
		if state.listing = op; opens {
			*members, state.hasGroup[side] = (*members)[:0], true
		}
		t.owed = append(t.owed, func(at trace.Time) {
			if state.listing = 0; op == trace.WinComplete {
				t.completeAll(at, w, trace.AnyRank, originAlone)
			}
			if g := t.byMembers[groupIdentity{groupKey(*members), listed}]; g != nil && state.hasGroup[side] {
				t.hide(at, &encode.RmaGroupSync, syncProcesses|syncMemory*flag(!opens), w.id, g.id)
			}
		})
	}
	if opens {
		*members = t.withPeer(*members, peer)
	}
}
