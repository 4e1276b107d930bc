package rma

import (
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// A rank may be late only because it was waiting too. So each rank's recent waits are kept with their culprits, and the part
// of a wait that the late rank spent in one of its own goes to that culprit.

// culprit is a rank that others waited for, and where.
type culprit struct {
	rank trace.Rank
	kind EpochKind
	Occasion
}

// fault is a stretch of time that is to be blamed on a culprit.
type fault struct {
	span
	culprit
}

// withFault adds to a list that is in order of the faults' ends. It drops earlier ones that are no longer than this one,
// which overlaps any later wait as much as they. That leaves few, unless each is shorter than the one before.
func withFault(list []fault, f fault) []fault {
	const most = 64
	for len(list) > 0 && (list[len(list)-1].length() <= f.length() || len(list) == most) {
		list = list[:len(list)-1]
	}
	return append(list, f)
}

// mostOverlap finds the fault that ends within a span and covers most of it, cut to the span. It passes over those of one rank.
func mostOverlap(list []fault, within span, except trace.Rank) (worst fault) {
	for i := len(list) - 1; i >= 0 && list[i].until > within.from; i-- {
		f := list[i]
		if f.from = max(f.from, within.from); f.until <= within.until && f.rank != except && f.length() > worst.length() {
			worst = f
		}
	}
	return worst
}

// charge books the waits of some ranks for one, all of which end by the same time. It gives the part that was that rank's own fault.
func (s *sweeper) charge(late culprit, waiters []trace.Rank, waits []span) (own time.Duration) {
	var all span
	for i, wait := range waits {
		if i == 0 {
			all = wait
		}
		all = span{min(all.from, wait.from), max(all.until, wait.until)}
	}
	inherited := mostOverlap(s.byRank[late.rank].waits, all, late.rank)
	var passedOn time.Duration
	for i, wait := range waits {
		part, waiter := max(span{max(wait.from, inherited.from), min(wait.until, inherited.until)}.length(), 0), s.byRank[waiters[i]]
		if inherited.rank == waiters[i] {
			part = 0 // they were waiting for each other
		}
		root := late
		if passedOn, own = passedOn+part, own+wait.length()-part; part > wait.length()/2 {
			root = inherited.culprit
		}
		waiter.waits = withFault(waiter.waits, fault{wait, root})
	}
	if !s.charging {
		return own
	}
	if passedOn > 0 {
		s.blame(inherited.culprit, passedOn, len(waits))
	}
	s.byRank[late.rank].Delays[late.kind].Times++
	s.blame(late, own, len(waits))
	return own
}

func (s *sweeper) blame(c culprit, waited time.Duration, waiters int) {
	d := &s.byRank[c.rank].Delays[c.kind]
	if d.Waited, d.PerWaiter = d.Waited+waited, d.PerWaiter+waited/time.Duration(waiters); waited > d.Worst.Waited {
		d.Worst, d.Worst.Waited = c.Occasion, waited
	}
}
