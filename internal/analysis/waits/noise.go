package waits

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
)

// Ranks that share cores make each other late by a few of the scheduler's time slices, in whatever they are doing.

func (r *reading) waitedForACore() bool {
	const leastShare = 0.05
	return r.process != nil && r.process.Usage != nil && r.process.Usage.Runqueue != nil &&
		profile.Share(*r.process.Usage.Runqueue, r.process.Usage.Span) >= leastShare
}

// mayBeNoise holds for a cause that no one rank dominates, and that is small each time.
func (s *sweep) mayBeNoise(r *Result, cause *TopCause) bool {
	const fewSlices = 10 * time.Millisecond
	if !slices.ContainsFunc(s.readings, (*reading).waitedForACore) || 4*cause.Shares[0].Time > 3*cause.Time {
		return false
	}
	var visits int64 // of the thread that has most
	for _, l := range s.lanes {
		var own int64
		for slot, a := range l.activities {
			if a.Name == cause.Name {
				own += l.ledger.accounts[slot].visits
			}
		}
		visits = max(visits, own)
	}
	return r.PerThread(cause.Time) < time.Duration(visits)*fewSlices
}
