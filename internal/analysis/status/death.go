package status

import (
	"slices"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// together is how close deaths may be and still be seen in the wrong order. A dying process closes its sockets
// before the kernel reports its end, and Hydra kills the others as soon as it sees that.
const together = 50 * time.Millisecond

// shellSignal is what a shell, or Open MPI's launcher, adds to a signal to make an exit status.
const shellSignal = 128

// timedOut looks for the exit status of `timeout mpirun …`, which stops a job without the keeper seeing a signal.
func (j *job) timedOut() bool { return j.Ending != nil && j.Ending.ExitCode == 124 }

// firstDeath names the rank whose end brought the job down, or returns nil.
func (j *job) firstDeath(deadlocked bool) *Death {
	own, ownAt := j.firstOwnEnd()
	watched, tied := j.firstWatched()
	switch {
	case own != nil && (watched == nil || watched.Rank == own.Rank || !watched.Died.Before(ownAt)):
		if j.Stop != nil && !ownAt.Before(j.Stop.At) {
			return nil
		}
		return own
	case j.Stop != nil:
		// A signal to the whole job may reach a rank before the keeper notes it.
		const margin = 250 * time.Millisecond
		if watched == nil || j.Stop.At.Sub(watched.Died) < margin {
			return nil
		}
		return j.seenFirst(watched)
	case j.timedOut():
		return nil
	case watched != nil && j.killedTogether(watched):
		return j.inferFailure()
	case watched != nil && !tied && j.allOutlived(watched):
		return j.seenFirst(watched)
	}
	dead := j.ranksWhere((*rank).dead)
	if len(dead) == 1 && !slices.ContainsFunc(j.ranks, func(r rank) bool { return r.State == "" || r.State == trace.Unfinished }) {
		return &Death{dead[0], ByWatching}
	}
	if deadlocked {
		return nil
	}
	return j.inferDeath(dead, watched)
}

// firstOwnEnd finds the first rank to call MPI_Abort, or to exit without finalising.
func (j *job) firstOwnEnd() (first *Death, at time.Time) {
	for id := range j.ranks {
		r := &j.ranks[id]
		var basis Basis
		when := r.End
		if i := slices.IndexFunc(r.threads, func(t *thread) bool { return t.InMPI && j.name(t.Region) == "MPI_Abort" }); i >= 0 {
			basis, when = ByAbort, r.threads[i].still.from
		} else if r.State == trace.Exited {
			basis = ByExit
		}
		if basis != "" && (first == nil || r.timeOfDay(when).Before(at)) {
			first, at = &Death{r.Rank, basis}, r.timeOfDay(when)
		}
	}
	return first, at
}

func (j *job) firstWatched() (first *rank, tied bool) {
	for id := range j.ranks {
		switch r := &j.ranks[id]; {
		case !r.dead() || r.Died.IsZero():
		case first == nil || r.Died.Before(first.Died):
			first, tied = r, false
		case r.Died.Equal(first.Died):
			tied = true
		}
	}
	return first, tied
}

// allOutlived reports whether no rank can have died before this one unseen.
func (j *job) allOutlived(first *rank) bool {
	return !slices.ContainsFunc(j.ranks, func(r rank) bool {
		return r.State != trace.Finished && r.State != trace.Running && r.Died.IsZero() && !r.Alive.After(first.Died)
	})
}

// killedTogether reports whether the order of deaths means nothing. After an error in a call, MPICH asks the launcher
// to kill all ranks, and that exits with the error's class. Had a signal killed the first, it would exit with that.
func (j *job) killedTogether(first *rank) bool {
	signals := []int{int(syscall.SIGKILL), int(syscall.SIGSEGV), int(syscall.SIGTERM)}
	e := j.Ending
	if e == nil || e.ExitCode <= 0 || e.ExitCode >= shellSignal || slices.Contains(signals, e.ExitCode) || !first.inMPI() {
		return false
	}
	return j.closelyFollowed(first)
}

func (r *rank) diedWith(first *rank) bool {
	return !r.Died.IsZero() && r.Died.Sub(first.Died) < together
}

func (j *job) closelyFollowed(first *rank) bool {
	return slices.ContainsFunc(j.ranks, func(r rank) bool { return r.Rank != first.Rank && r.diedWith(first) })
}

// seenFirst says how far the first death that a keeper saw can be believed.
func (j *job) seenFirst(first *rank) *Death {
	if !j.closelyFollowed(first) {
		return &Death{first.Rank, ByWatching}
	}
	if r := j.failingInCall(); r != nil && r != first && r.diedWith(first) {
		return &Death{r.Rank, ByInference}
	}
	return &Death{first.Rank, ByCloseCall}
}

// failingInCall looks for a rank that took the job's last step, well after all others, into a call in which it had
// no reason to wait, and was not seen alive for long after. That is how a bad argument or a fatal error looks.
func (j *job) failingInCall() *rank {
	const lead, soon, killed = 50 * time.Millisecond, 100 * time.Millisecond, int(syscall.SIGKILL)
	if e := j.Ending; e != nil && (e.ExitCode == killed || e.ExitCode == shellSignal+killed) { // no call does that
		return nil
	}
	var last *rank
	for id := range j.ranks {
		if r := &j.ranks[id]; len(r.threads) > 0 && (last == nil || r.still.from > last.still.from) {
			last = r
		}
	}
	if last == nil || !last.dead() || !last.inMPI() {
		return nil
	}
	t := last.threads[0]
	// A receive that does not surely wait has been sent its message. Any other call may wait for a rank that computes.
	mayWait := slices.ContainsFunc(t.awaits, func(op trace.Operation) bool { return op.Kind != trace.Receiving }) &&
		slices.ContainsFunc(t.Waiting.Ranks(), func(id trace.Rank) bool { return !j.ranks[id].inMPI() })
	if t.surelyWaits || mayWait || t.Polling || t.For > soon || slices.ContainsFunc(j.ranks, func(r rank) bool {
		return r.Rank != last.Rank && t.still.from.Sub(r.still.from) < lead
	}) {
		return nil
	}
	return last
}

// inferFailure looks for the one rank that was in a call with no sure reason to wait there.
func (j *job) inferFailure() *Death {
	suspects := j.ranksWhere(func(r *rank) bool { return r.dead() && r.inMPI() && !r.threads[0].surelyWaits })
	if len(suspects) != 1 {
		return nil
	}
	return &Death{suspects[0], ByInference}
}

// inferDeath looks for a rank that failed in a call, or else for the one at which the others' waits end. Of the ranks
// that a keeper saw die, only the first can be it.
func (j *job) inferDeath(dead []trace.Rank, watched *rank) *Death {
	if r := j.failingInCall(); r != nil && (r.Died.IsZero() || r.diedWith(watched)) {
		return &Death{r.Rank, ByInference}
	}
	var waitedFor RankList
	for id := range j.ranks {
		for _, t := range j.ranks[id].threads {
			waitedFor.Add(t.Waiting)
		}
	}
	awaited := waitedFor.Ranks()
	isAwaited := func(r *rank) bool { _, is := slices.BinarySearch(awaited, r.Rank); return is }
	for _, suspect := range []func(*rank) bool{
		func(r *rank) bool { return !r.inMPI() && isAwaited(r) },
		func(r *rank) bool { return !r.inMPI() },
		func(r *rank) bool { return len(awaited) > 0 && (!r.inMPI() || r.threads[0].Waiting.Empty()) },
	} {
		suspects := slices.DeleteFunc(slices.Clone(dead), func(id trace.Rank) bool {
			r := &j.ranks[id]
			return !suspect(r) || !r.Died.IsZero() && r.Died.After(watched.Died)
		})
		if len(suspects) == 1 {
			return &Death{suspects[0], ByInference}
		}
	}
	return nil
}
