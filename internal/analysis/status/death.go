package status

import (
	"slices"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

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
		return &Death{watched.Rank, ByWatching}
	case j.timedOut():
		return nil
	case watched != nil && j.killedTogether(watched):
		return j.inferFailure()
	case watched != nil && !tied && j.allOutlived(watched):
		return &Death{watched.Rank, ByWatching}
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
	const together, shellSignal = 50 * time.Millisecond, 128
	signals := []int{int(syscall.SIGKILL), int(syscall.SIGSEGV), int(syscall.SIGTERM)}
	e := j.Ending
	if e == nil || e.ExitCode <= 0 || e.ExitCode >= shellSignal || slices.Contains(signals, e.ExitCode) || !first.inMPI() {
		return false
	}
	return slices.ContainsFunc(j.ranks, func(r rank) bool {
		return r.Rank != first.Rank && !r.Died.IsZero() && r.Died.Sub(first.Died) < together
	})
}

// inferFailure looks for the one rank that was in a call with no sure reason to wait there.
func (j *job) inferFailure() *Death {
	suspects := j.ranksWhere(func(r *rank) bool { return r.dead() && r.inMPI() && !r.threads[0].surelyWaits })
	if len(suspects) != 1 {
		return nil
	}
	return &Death{suspects[0], ByInference}
}

// inferDeath looks for the one rank at which the others' waits end. Of the ranks that a keeper saw die, only the
// first can be it.
func (j *job) inferDeath(dead []trace.Rank, watched *rank) *Death {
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
