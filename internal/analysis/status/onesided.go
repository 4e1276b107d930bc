package status

import (
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

type holder struct {
	rank      trace.Rank
	exclusive bool
}

func (j *job) indexLocks(r *rank) {
	for _, lock := range r.Pending.Locks {
		if o := j.objects[lock.Object]; o != nil {
			put(&o.locks, lock.Target, append(o.locks[lock.Target], holder{r.Rank, lock.Exclusive}))
		}
	}
}

// holdersAgainst gives the ranks whose locks keep one from being granted, or nil.
func (j *job) holdersAgainst(o *object, wanted trace.HeldLock) *group {
	if g, known := o.holders[wanted]; known {
		return g
	}
	rivals := slices.Concat(o.locks[wanted.Target])
	if wanted.Target == trace.AnyRank {
		for _, holders := range o.locks {
			rivals = append(rivals, holders...)
		}
	} else if wanted.Exclusive {
		rivals = append(rivals, o.locks[trace.AnyRank]...)
	}
	var ranks []trace.Rank
	for _, h := range rivals {
		if h.exclusive || wanted.Exclusive {
			ranks = append(ranks, h.rank)
		}
	}
	if slices.Sort(ranks); len(ranks) == 0 {
		return put(&o.holders, wanted, nil)
	}
	return put(&o.holders, wanted, new(j.groupOf(NeedsSome, slices.Compact(ranks))))
}

// locking is never certain, because a library may only have promised the locks that others seem to hold. Such a
// library waits for the lock in a later call, where we cannot tell who has it and who wants it.
func (j *job) locking(r *rank, op trace.Operation) need {
	n := need{grade: underWay}
	if j.exists(op.Peer) && op.Peer != r.Rank {
		n.group = one(op.Peer)
	}
	wanted := trace.HeldLock{Object: op.Object, Target: op.Peer, Exclusive: op.Exclusive}
	own := slices.IndexFunc(r.Pending.Locks, func(l trace.HeldLock) bool {
		return l.Object == op.Object && (l.Target == op.Peer || l.Target == trace.AnyRank)
	})
	o := j.object(op.Object)
	if o == nil || op.Kind == trace.Accessing && own < 0 {
		return n
	}
	if op.Kind == trace.Accessing {
		wanted, n.doubt = r.Pending.Locks[own], unrecorded
	}
	holders := j.holdersAgainst(o, wanted)
	if holders == nil || holders.node == nodeID(r.Rank) {
		return n
	}
	n.grade, n.group = perhaps, *holders
	n.ranks = n.ranks.without(r.Rank)
	if j.exists(op.Peer) && !j.ranks[op.Peer].inMPI() { // the target may have to answer first
		n.doubt = unrecorded
	}
	return n
}

// synchronising is a wait for a peer's MPI_Win_post or MPI_Win_complete, which it may have called already.
func (j *job) synchronising(r *rank, t *thread, op trace.Operation) need {
	n := need{grade: perhaps, group: one(op.Peer)}
	answers := func(other trace.Operation) bool { return other.Object == op.Object && other.Kind != op.Kind }
	if slices.ContainsFunc(j.ranks[op.Peer].openTo(r.Rank), answers) {
		n.grade = underWay
	} else if op.Kind == trace.Entering && j.name(t.Region) != "MPI_Win_start" { // it may be moving data
		n.doubt = unrecorded
	}
	return n
}
