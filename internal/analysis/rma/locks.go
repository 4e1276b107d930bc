package rma

import "github.com/rankscope/rankscope/internal/trace"

// A trace does not show when a lock is granted, and a library may wait for it in any call of the epoch. So an epoch is taken
// to have waited in its longest call, for whichever conflicting lock was given up during that call and had been held for
// most of it. Going by the time held, and not by who came just before, names the one slow holder for a whole queue of ranks.

// lockState has a window's locks that may yet be blamed.
type lockState struct {
	byTarget            map[trace.Rank]*releases
	onAll, anyExclusive []fault // those of MPI_Win_lock_all, and the exclusive ones on any target
}

type releases struct{ all, exclusive []fault }

func (l *lockState) release(held fault, told *signal) {
	if told.peer == trace.AnyRank {
		l.onAll = withFault(l.onAll, held)
		return
	}
	on := l.byTarget[told.peer]
	if on == nil {
		if l.byTarget == nil {
			l.byTarget = map[trace.Rank]*releases{}
		}
		on = &releases{}
		l.byTarget[told.peer] = on
	}
	if on.all = withFault(on.all, held); told.marks&exclusive != 0 {
		on.exclusive, l.anyExclusive = withFault(on.exclusive, held), withFault(l.anyExclusive, held)
	}
}

// contention gives the wait of a rank's epoch that has just closed.
func (l *lockState) contention(rank trace.Rank, told *signal) fault {
	switch on := l.byTarget[told.peer]; {
	case told.peer == trace.AnyRank:
		return mostOverlap(l.anyExclusive, told.span, rank)
	case told.peer < 0 || on == nil:
		return fault{}
	case told.marks&exclusive == 0:
		return mostOverlap(on.exclusive, told.span, rank)
	default:
		return longer(mostOverlap(on.all, told.span, rank), mostOverlap(l.onAll, told.span, rank))
	}
}

func longer(a, b fault) fault {
	if b.length() > a.length() {
		return b
	}
	return a
}
