package waits

import (
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// lane is a thread in a sweep.
type lane struct {
	*thread
	index  int
	rank   *rank
	script scriptReader
	clock  clock
	ledger ledger
	state  laneState
	turn   int64 // the key of its next step
	silent bool  // it has ended, or passed its rank's horizon

	// These are about the call that it is in, or about to enter.
	serial       int64
	slot         int32
	function     *function
	returns      bool
	recorded     span // as the trace has it
	enter, leave trace.Time
	needs        int        // messages without which it cannot return, and that have not been sent
	timed        bool       // its return has to be taken in its turn
	lateTurn     uint8      // added to the key of that turn
	messages     []*message // that it receives, or probes for
	awaited      []awaiting
	ready        moment // the latest of all that it depends on, and its own entry
	// wait is the longest that it had to wait, and lesserWait one that counts only if there is no other.
	wait, lesserWait wait
	window           *windowCall // nil, or ownWindow if it is on a window
	ownWindow        windowCall
	// mayRunAhead says that the call concerns only its partners, of which the first few are known to have passed the next step.
	mayRunAhead bool
	partners    []*lane
	passed      int
	follows     bool // it is among ahead.followers

	waits       int64 // so far, with their time and the part of it that each tracked cause is to blame for
	waited      time.Duration
	blamed      [scenarios]float64
	lastWait    int64 // the mark at its end
	meetings    meetings
	lateSenders []lateSender
	replay      laneReplay
	sites       [][]siteWait // by slot
}

type laneState uint8

const (
	entering laneState = iota
	leaving
	blocked // it cannot return before something that has yet to come
	ended
)

func (l *lane) isGoing() bool { return l.state == entering || l.state == leaving }

type span struct{ from, until trace.Time }

func (s span) length() time.Duration { return max(s.until.Sub(s.from), 0) }

// moment is when something happened: as recorded, as repaired, and in each scenario.
type moment struct {
	recorded, time trace.Time
	replayed       [scenarios]float64
}

func (m *moment) include(other *moment) {
	m.recorded, m.time = max(m.recorded, other.recorded), max(m.time, other.time)
	for k, t := range &other.replayed {
		if t > m.replayed[k] {
			m.replayed[k] = t
		}
	}
}

// mark is how far a lane had come.
type mark struct {
	stamp    int64
	recorded trace.Time // when, by its own clock; 0 at its start
	waits    int64
	waited   time.Duration
	blamed   [scenarios]float64
}

func (l *lane) mark(m *mark, recorded trace.Time) {
	m.stamp, m.recorded, m.waits, m.waited, m.blamed = l.ledger.mark(), recorded, l.waits, l.waited, l.blamed
}

// asRecorded undoes the repair of a time in the lane's call, or of its end.
func (l *lane) asRecorded(t trace.Time) trace.Time {
	if t < l.leave || t == l.enter {
		return min(l.recorded.from+t-l.enter, l.recorded.until)
	}
	return l.clock.last
}

// signal is a lane doing what others may be waiting for.
type signal struct {
	lane     *lane // nil if there is none
	time     trace.Time
	slot     int32 // of its call
	lastWait int64
	mark
}

func (l *lane) signal(s *signal, at trace.Time) {
	s.lane, s.time, s.slot, s.lastWait = l, at, l.slot, l.lastWait
	l.mark(&s.mark, l.asRecorded(at))
}

// wait is the time from a call's entry to a signal.
type wait struct {
	signal
	pattern Pattern
	group   *instance // if others may wait for the same signal
}

// canWait reports whether the lane is in a call that may wait until a time.
func (l *lane) canWait(until trace.Time) bool {
	return l.returns && !l.function.neverWaits && until > l.enter
}

// offer gives a lane the wait for what another is entering now, unless it has a longer one.
func (l *lane) offer(w *wait, from *lane, pattern Pattern) {
	if l.canWait(from.enter) && from != l && (w.lane == nil || from.enter > w.time) {
		from.signal(&w.signal, from.enter)
		w.pattern, w.group = pattern, nil
	}
}

// offerEarlier is offer for a signal that was kept.
func (l *lane) offerEarlier(s *signal, pattern Pattern, group *instance) {
	if s.lane != nil && s.lane != l && l.canWait(s.time) && (l.wait.lane == nil || s.time > l.wait.time) {
		l.wait = wait{*s, pattern, group}
	}
}

// isIn reports whether the lane has entered a call and not left it.
func (l *lane) isIn(serial int64) bool {
	return l.serial == serial && l.state != entering && l.state != ended
}

// siteWait is the time in one pattern at one call of a lane.
type siteWait struct {
	pattern Pattern
	count   int64
	time    time.Duration
}

func (l *lane) book(slot int32, pattern Pattern, d time.Duration) {
	if d <= 0 {
		return
	}
	for i := range l.sites[slot] {
		if w := &l.sites[slot][i]; w.pattern == pattern {
			w.count, w.time = w.count+1, w.time+d
			return
		}
	}
	l.sites[slot] = append(l.sites[slot], siteWait{pattern, 1, d})
}
