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

// epoch is the state of a window on one rank.
type epoch struct {
	// The transfers to one target complete together, so they share a number, as they do in Score-P's traces.
	pending          map[trace.Rank]pending
	exposure, access []trace.Rank
	listing          trace.Op // WinPost or WinStart, while the events of one call list its group
	hasGroup         [2]bool
}

type pending struct {
	match uint64
	local bool // they have completed at the origin
}

func (t *thread) epoch(w *object) *epoch {
	if t.epochs[w] == nil {
		t.epochs[w] = &epoch{pending: map[trace.Rank]pending{}}
	}
	return t.epochs[w]
}

func (t *thread) newMatch() uint64 {
	t.matches++
	return t.matches
}

func (t *thread) access(e *trace.Event) {
	w := t.object(e, window)
	if w == nil || e.Flags&trace.Unreturned != 0 {
		t.carry(e)
		return
	}
	target, named := w.rankOf(t.rank, e.Peer)
	if !named {
		t.unseen.Add(1)
		t.carry(e)
		return
	}
	all := t.epoch(w).pending
	match := all[e.Peer].match
	if e.Request != 0 {
		match = t.newMatch()
		t.begun(e, noOperation, match)
	} else {
		if match == 0 {
			match = t.newMatch()
		}
		all[e.Peer] = pending{match: match}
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

// completeAll completes the transfers to a target, or to all for AnyRank: at the origin, and with remote at the target too.
func (t *thread) completeAll(at trace.Time, w *object, target trace.Rank, remote bool) {
	if target >= 0 {
		t.complete(at, w, target, remote)
		return
	}
	for _, target := range slices.Sorted(maps.Keys(t.epoch(w).pending)) {
		t.complete(at, w, target, remote)
	}
}

func (t *thread) complete(at trace.Time, w *object, target trace.Rank, remote bool) {
	all := t.epoch(w).pending
	p, has := all[target]
	if has && !p.local {
		t.hide(at, &encode.RmaOpCompleteNonBlocking, w.id, p.match)
		all[target] = pending{p.match, true}
	}
	if has && remote {
		t.hide(at, &encode.RmaOpCompleteRemote, w.id, p.match)
		delete(all, target)
	}
}

// synchronise carries most of these events, since they have the time at which their call is entered, and its records
// belong where it is left.
func (t *thread) synchronise(e *trace.Event) {
	const memorySync, lock = 0, 0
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
			t.completeAll(at, w, peer, true)
			t.hide(at, &encode.RmaReleaseLock, w.id, target, lock)
		})
	case (e.Op == trace.Flush || e.Op == trace.FlushLocal) && named:
		remote := e.Op == trace.Flush
		t.owed = append(t.owed, func(at trace.Time) { t.completeAll(at, w, peer, remote) })
	case e.Op == trace.WinSync:
		if own, named := w.rankOf(t.rank, t.rank); named {
			t.owed = append(t.owed, func(at trace.Time) { t.hide(at, &encode.RmaSync, w.id, own, memorySync) })
		}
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
				t.completeAll(at, w, trace.AnyRank, true)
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
