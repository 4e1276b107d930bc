package waits

import (
	"math"

	"github.com/rankscope/rankscope/internal/trace"
)

// Steps in strict order of time hop from lane to lane, and with thousands of lanes each finds nothing in the processor's cache.
// But a call that only sends and receives concerns just its *partners*, the ranks at the other ends. Once those have all passed
// its time, nothing that is still to come can change it, and it may be taken out of turn with the same result.
//
// So after a step in turn, that lane runs ahead. If a partner is behind, the partner is pulled along until it has passed, and so
// are the partner's. Those that were pulled are in the cache now, so they follow to the same time, and pull others in their turn.
// The work thus spreads from neighbour to neighbour, and ends where lanes come to calls that have to wait their turn.
//
// The order shows in two places: which cause gets the odd nanosecond of a wait, and when newPair forgets meetings past its limit.

// These keep the work for one lane within the cache, and short if it leads nowhere.
const (
	mostStepsAhead = 2048
	mostPulled     = 32
)

// ahead has the lanes that are yet to follow one that ran ahead.
type ahead struct {
	allowed   bool
	followers []*lane // oldest first
	until     int64   // the turn up to which they go
}

// lead runs a lane ahead as far as it can. Like follow and runAhead, it gives the number of steps.
func (s *sweep) lead(l *lane) int {
	steps := s.runAhead(l, math.MaxInt64)
	s.ahead.until = l.turn
	return steps
}

func (s *sweep) follow() int {
	l := s.ahead.followers[0]
	s.ahead.followers, l.follows = s.ahead.followers[1:], false
	return s.runAhead(l, s.ahead.until)
}

func (s *sweep) runAhead(first *lane, until int64) (steps int) {
	chain := append(make([]*lane, 0, mostPulled), first) // each holds up the one before it
	for steps < mostStepsAhead && first.turn < until {
		last := len(chain) - 1
		l := chain[last]
		if last > 0 && l.hasPassed(chain[last-1]) {
			if chain = chain[:last]; !l.follows {
				s.ahead.followers, l.follows = append(s.ahead.followers, l), true
			}
		} else if !l.mayRunAhead || !l.isGoing() {
			break
		} else if partner := l.partnerBehind(); partner != nil && len(chain) < mostPulled {
			chain = append(chain, partner)
		} else if partner != nil || l.state == leaving && s.isHeld(l) {
			break
		} else {
			s.step(l)
			steps++
		}
	}
	return steps
}

// hasPassed reports whether all of a lane's steps that come before the next of another have been taken. A blocked lane has yet to
// return, and may be woken only in turn.
func (l *lane) hasPassed(other *lane) bool {
	return l.state == ended || l.state != blocked && (l.turn > other.turn || l.turn == other.turn && l.index >= other.index)
}

// partnerBehind gives nil if all have passed.
func (l *lane) partnerBehind() *lane {
	for ; l.passed < len(l.partners); l.passed++ {
		if partner := l.partners[l.passed]; !partner.hasPassed(l) {
			return partner
		}
	}
	return nil
}

// findPartners looks at the call that a lane is about to enter, and reports whether it concerns nobody else.
func (s *sweep) findPartners(l *lane) bool {
	if l.partners = l.partners[:0]; len(l.rank.lanes) > 1 {
		return false // its threads share requests and channels
	}
	for script, o := l.script, &s.op; script.hasOp(); {
		script.op(o)
		peer := o.peer
		switch o.kind {
		case opSend, opProbe:
		case opPost:
			if _, isMendedLate := l.rank.outcomes[o.request]; isMendedLate {
				return false
			}
		case opReceive, opComplete, opAbandon:
			if p, found := l.rank.requests.get(o.request); p.instance != nil {
				return false
			} else if found {
				peer = p.peer
			} else if o.kind != opReceive {
				peer = trace.NoRank
			}
		default:
			return false
		}
		if uint(peer) >= uint(len(s.ranks)) || s.ranks[peer] == nil {
			continue
		} else if len(s.ranks[peer].lanes) > 1 {
			return false
		}
		l.partners = append(l.partners, s.ranks[peer].lanes[0])
	}
	return true
}
