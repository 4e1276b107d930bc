package dumpi

import (
	"cmp"
	"slices"
)

// DUMPI never uses a thread's number again, so a program that starts threads for each step has thousands. Each stream
// of events costs a reading of the whole file. So where threads are many, those that follow each other share one.

// thread is where and when its records begin and end.
type thread struct {
	number      uint16
	at, end     int64
	first, last int64 // the last may be too late
}

// lanes says which of a rank's streams each thread belongs to.
type lanes struct {
	laneOf   handles[uint16] // by thread
	laneEnds []int64         // of their last records
}

// assignLanes takes threads in the order of their first records. The one that started MPI is alone in the first lane.
// If a thread finds no room, it gives where that one begins.
func assignLanes(threads []thread, initThread int) (l lanes, crowdedAt int64) {
	isInit := func(t thread) bool { return int(t.number) == initThread }
	shares := len(threads) > mostApart
	if !shares {
		slices.SortFunc(threads, func(a, b thread) int { return cmp.Compare(a.number, b.number) })
	}
	var latest []thread // of each lane
	if i := slices.IndexFunc(threads, isInit); i >= 0 {
		latest = append(latest, threads[i])
	}
	for _, t := range threads {
		if isInit(t) {
			continue
		}
		lane := slices.IndexFunc(latest, func(u thread) bool { return shares && u.end <= t.at && u.last <= t.first && !isInit(u) })
		switch {
		case lane >= 0:
			latest[lane] = t
		case len(latest) == mostThreads:
			return l, t.at
		default:
			lane, latest = len(latest), append(latest, t)
		}
		l.laneOf.set(t.number, uint16(lane))
	}
	l.laneEnds = make([]int64, max(len(latest), 1))
	for lane, t := range latest {
		l.laneEnds[lane] = t.end
	}
	return l, 0
}
