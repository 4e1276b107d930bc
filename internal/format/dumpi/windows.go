package dumpi

import "github.com/rankscope/rankscope/internal/trace"

func (d *decoder) access(r *record, on *use) {
	args := r.args[:10]
	target := args.int(6)
	e := d.add(trace.Access, d.entered)
	e.Object, e.Peer, e.Flags = on.id, trace.NullRank, on.flags
	var bytes int64
	if target >= 0 {
		e.Peer, bytes = on.peer(target), sized(e, d.types.bytes(args.int(0), args.handle(4)))
	}
	switch r.action {
	case puts:
		e.Op, e.Bytes = trace.Put, bytes
	case gets:
		e.Op, e.Received = trace.Get, bytes
	default:
		e.Op, e.Bytes = trace.Accumulate, bytes
	}
}

func (d *decoder) synchronise(r *record, on *use) {
	const exclusive = 2
	add := func(op trace.Op, peer trace.Rank) *trace.Event {
		e := d.add(trace.Synchronise, d.entered)
		e.Object, e.Op, e.Peer, e.Flags = on.id, op, peer, on.flags
		return e
	}
	addTarget := func(op trace.Op, target int32) {
		if target >= 0 {
			add(op, on.peer(target))
		}
	}
	addGroup := func(op trace.Op) {
		members := d.members(r.args.handle(0))
		if members.size() == 0 {
			if e := add(op, trace.NoRank); members == nil { // it opens an epoch all the same
				e.Flags |= trace.Guessed
			}
			return
		}
		for _, rank := range members.ranks {
			d.makeRoom()
			add(op, rank)
		}
	}
	switch r.name {
	case "MPI_Win_lock":
		if r.args[0] == exclusive {
			addTarget(trace.LockExclusive, r.args.int(1))
		} else {
			addTarget(trace.LockShared, r.args.int(1))
		}
	case "MPI_Win_unlock":
		addTarget(trace.Unlock, r.args.int(0))
	case "MPI_Win_post":
		addGroup(trace.WinPost)
	case "MPI_Win_start":
		addGroup(trace.WinStart)
	case "MPI_Win_complete":
		add(trace.WinComplete, trace.AnyRank)
	case "MPI_Win_wait":
		add(trace.WinWait, trace.AnyRank)
	case "MPI_Win_test":
		if r.int("flag") != 0 {
			add(trace.WinWait, trace.AnyRank)
		}
	}
}

// members gives nil for a group that is unknown.
func (d *decoder) members(handle uint16) *team {
	allowed := mostGroupWork + groupWorkPerByte*int(d.at) - d.groupWork
	x := algebra{work: allowed}
	members, _ := x.members(d.groups.get(handle))
	d.groupWork += allowed - max(x.work, 0)
	return members
}
