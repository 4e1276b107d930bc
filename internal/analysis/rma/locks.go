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

// releases has the locks that may yet be blamed, each list in order of time.
type releases struct{ all, exclusive []release }

type release struct {
	span
	rank trace.Rank
	site trace.SiteID
}

func (s *sweeper) releasesOf(w *Window, target trace.Rank) *releases {
	key := lockKey{w, target}
	if s.releases[key] == nil {
		s.releases[key] = &releases{}
	}
	return s.releases[key]
}

func (s *sweeper) release(part *Part, told *signal) {
	r, on := release{told.span, part.Rank, told.site}, s.releasesOf(part.window, told.peer)
	if on.all = withRelease(on.all, r); told.marks&exclusive != 0 {
		on.exclusive = withRelease(on.exclusive, r)
		every := s.releasesOf(part.window, everyTarget)
		every.exclusive = withRelease(every.exclusive, r)
	}
}

// withRelease drops earlier locks that were held no longer than this one, since it overlaps any later wait as much as they.
// That leaves few, unless each is shorter than the one before.
func withRelease(list []release, r release) []release {
	const most = 64
	for len(list) > 0 && (list[len(list)-1].length() <= r.length() || len(list) == most) {
		list = list[:len(list)-1]
	}
	return append(list, r)
}

func (s *sweeper) contention(part *Part, told *signal) (worst blame) {
	consider := func(list []release) {
		for i := len(list) - 1; i >= 0 && list[i].until > told.from; i-- {
			r := &list[i]
			if overlap := r.until.Sub(max(r.from, told.from)); r.until <= told.until && r.rank != part.Rank && overlap > worst.waited {
				worst = blame{r.rank, r.site, overlap}
			}
		}
	}
	switch {
	case told.peer == trace.NoRank:
	case told.peer == trace.AnyRank:
		consider(s.releasesOf(part.window, everyTarget).exclusive)
	case told.marks&exclusive == 0:
		consider(s.releasesOf(part.window, told.peer).exclusive)
	default:
		consider(s.releasesOf(part.window, told.peer).all)
		consider(s.releasesOf(part.window, trace.AnyRank).all)
	}
	return worst
}
