package otf2

import (
	"cmp"

	"github.com/rankscope/rankscope/internal/trace"
)

// windowState is what a thread's later one-sided records rely on.
type windowState struct {
	locks   map[lockKey]bool // those asked for and not yet released
	targets requestTable     // of the transfers that a flush may yet complete
	flushed bool             // the latest flush has had its event
}

type lockKey struct {
	window *object
	target uint32
	lock   uint64
}

func (d *decoder) window() *object { return find(&d.run.windows, d.global(mapWindow, d.c32())) }

func (d *decoder) readOneSided(id byte) {
	switch id {
	case evtWinCreate:
		d.create(trace.NewWindow, d.window())
	case evtWinDestroy:
		d.free(d.window())
	case evtRmaCollectiveEnd:
		const create, createAndAllocate = 17, 21
		op, _ := d.u8(), d.c32()
		c := collective{comm: d.window(), root: d.c32(), sent: d.c64(), received: d.c64()}
		if (op == create || op == createAndAllocate) && c.comm.parent != nil {
			c.comm = c.comm.parent
		}
		d.keep(d.addCollective(c))
	case evtGroupSync:
		d.readGroupSync()
	case evtRequestLock, evtAcquireLock, evtReleaseLock:
		d.readLock(id)
	case evtRmaSync:
		window := d.window()
		d.synchronise(trace.WinSync, window, d.target(window, d.c32()))
	case evtPut, evtGet, evtAtomic:
		d.readAccess(id)
	case evtRmaCompleteBlocking, evtRmaComplete, evtRmaCompleteRemote:
		d.readCompletion(id == evtRmaCompleteRemote)
	}
}

// readCompletion also stands for a flush, of which Score-P records only the transfers that it completes.
func (d *decoder) readCompletion(remote bool) {
	window, call := d.window(), d.call()
	key := requestKey{d.c64(), window.id}
	transfer := d.targets.take(key)
	if transfer.kind == 0 {
		transfer.peer = trace.NoRank
	} else if !remote && (call.sync == trace.FlushLocal || transfer.id != 0) {
		d.targets.put(key, transfer)
	}
	if call.flushes() {
		d.synchronise(call.sync, window, transfer.peer)
	}
	if remote {
		return
	}
	if r := d.recall(key, collective{}); r.kind != 0 {
		d.keep(d.addEnd(trace.Complete, r, key.raw))
	}
}

// synchronise gives a flush one event, however many records it has.
func (d *decoder) synchronise(op trace.Op, window *object, target trace.Rank) {
	if call := d.call(); call.flushes() {
		if d.flushed {
			return
		}
		if op, d.flushed = call.sync, true; call.allTargets {
			target = trace.AnyRank
		}
	}
	e := d.add(trace.Synchronise)
	e.Op, e.Object, e.Peer = op, window.idOn(d.streams.rank), target
	d.keep(e)
}

// target gives the world rank of a rank in a window.
func (d *decoder) target(window *object, remote uint32) trace.Rank {
	e := trace.Event{Peer: trace.NoRank}
	if d.address(&e, window, remote); remote == undefined {
		return trace.AnyRank
	}
	return e.Peer
}

// readGroupSync learns from the call which of the four steps of an epoch this is.
func (d *decoder) readGroupSync() {
	level, window, group := d.c32(), d.window(), d.run.group(d.global(mapGroup, d.c32()))
	op, peers := cmp.Or(d.call().sync, trace.WinSync), group.members
	switch {
	case level == 0 && d.call().mayFail:
		return
	case op == trace.WinComplete || op == trace.WinWait:
		peers = []trace.Rank{trace.AnyRank}
	case group.self:
		peers = []trace.Rank{d.streams.rank}
	case len(peers) == 0:
		peers = []trace.Rank{trace.NoRank}
	case len(peers) > max(len(d.run.locations), d.run.definitions.Ranks):
		d.skipped("a group that is larger than the job")
		return
	}
	for _, peer := range peers {
		d.synchronise(op, window, peer)
	}
}

// readLock makes one event of a lock that is first asked for and then acquired.
func (d *decoder) readLock(id byte) {
	key := lockKey{d.window(), d.c32(), d.c64()}
	if id == evtReleaseLock {
		delete(d.locks, key)
		d.synchronise(trace.Unlock, key.window, d.target(key.window, key.target))
		return
	}
	const shared = 1
	op := trace.LockExclusive
	if d.u8() == shared {
		op = trace.LockShared
	}
	if id == evtAcquireLock && d.locks[key] {
		delete(d.locks, key)
		return
	}
	if id == evtRequestLock {
		if d.locks == nil || len(d.locks) >= maxOpenRequests {
			d.locks = map[lockKey]bool{}
		}
		d.locks[key] = true
	}
	d.synchronise(op, key.window, d.target(key.window, key.target))
}

func (d *decoder) readAccess(id byte) {
	e, window := d.add(trace.Access), d.window()
	d.address(e, window, d.c32())
	switch id {
	case evtPut:
		e.Op, e.Bytes = trace.Put, size(e, d.c64())
	case evtGet:
		e.Op, e.Received = trace.Get, size(e, d.c64())
	default:
		const accumulate, increment = 0, 1
		typ := d.u8()
		e.Op, e.Bytes, e.Received = trace.Atomic, size(e, d.c64()), size(e, d.c64())
		if (typ == accumulate || typ == increment) && e.Received == 0 {
			e.Op = trace.Accumulate
		}
	}
	key := requestKey{d.c64(), window.id}
	if d.call().requested {
		d.begin(e, key)
	} else if d.keep(e) && e.Request != 0 {
		d.remember(key, request{id: e.Request, region: e.Region, site: e.Site, kind: e.Kind})
	}
	if d.call().isMPI {
		d.targets.take(key) // Score-P gives a target's transfers one number
		d.targets.put(key, request{id: e.Request, peer: e.Peer, kind: trace.Access})
	}
}
