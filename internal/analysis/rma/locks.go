package rma

import "github.com/rankscope/rankscope/internal/trace"

// A trace does not show when a lock is granted, and a library may wait for it in any call of the epoch. So an epoch is taken
// to have waited in its longest call, for whichever conflicting lock was given up during that call and had been held for
// most of it. Going by the time held, and not by who came just before, names the one slow holder for a whole queue of ranks.

type lockKey struct {
	window *Window
	target trace.Rank // AnyRank for MPI_Win_lock_all, and everyTarget for all other locks together
}

const everyTarget = trace.NullRank

// releases has the locks that may yet be blamed.
type releases struct{ all, exclusive []fault }

func (s *sweeper) releasesOf(w *Window, target trace.Rank) *releases {
	key := lockKey{w, target}
	if s.releases[key] == nil {
		s.releases[key] = &releases{}
	}
	return s.releases[key]
}

func (s *sweeper) release(part *Part, told *signal) {
	held, on := fault{told.span, culpritOf(part, LockEpoch, told)}, s.releasesOf(part.window, told.peer)
	if on.all = withFault(on.all, held); told.marks&exclusive != 0 {
		on.exclusive = withFault(on.exclusive, held)
		every := s.releasesOf(part.window, everyTarget)
		every.exclusive = withFault(every.exclusive, held)
	}
}

func (s *sweeper) contention(part *Part, told *signal) fault {
	among := func(list []fault) fault { return mostOverlap(list, told.span, part.Rank) }
	switch {
	case told.peer == trace.NoRank:
		return fault{}
	case told.peer == trace.AnyRank:
		return among(s.releasesOf(part.window, everyTarget).exclusive)
	case told.marks&exclusive == 0:
		return among(s.releasesOf(part.window, told.peer).exclusive)
	}
	return longer(among(s.releasesOf(part.window, told.peer).all), among(s.releasesOf(part.window, trace.AnyRank).all))
}

func longer(a, b fault) fault {
	if b.length() > a.length() {
		return b
	}
	return a
}
