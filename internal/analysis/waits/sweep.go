package waits

import (
	"context"
	"slices"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// sweep takes the entries and returns of all lanes' calls in order of time. So when a lane does what another is waiting for,
// the other is still in its call, and all that has to be remembered is what is in flight. Many lanes are taken in another order
// with the same result; see ahead.go.
//
// A lane whose return would come before something that it depends on is blocked until that has come, and its clock then
// jumps. If every lane is blocked, what the earliest needs will never come, and it goes on without.
type sweep struct {
	*job
	lanes          []*lane
	ranks          []*rank // by world rank; nil for one with no trace
	next, stalled  spill.Queue
	woken          []*lane // by the step in hand
	timesAllCalls  bool    // even a call with no operation may be waited for
	ahead          ahead
	sendsLeft      []uint32
	channels       channels
	instances      map[instanceKey]*instance
	recentInstance *instance
	abandoned      []*instance // oldest first: those that all had left while others were still expected
	windows        map[int32]*window
	replay         replay
	delays         delays
	counts         Counts
	op             op

	notes, noteLimit, pairs, bends int
	notesRamps                     bool
	last                           signal // where the critical path ends
}

// rank is what the lanes of a rank share.
type rank struct {
	*reading
	lanes    []*lane
	talking  int // its lanes that are not silent
	chosen   bool
	requests requests[pending]
	inMPI    int
	starved  []waiter // the origins that wait for it to enter MPI
	sides    map[int32]*side
}

// pending is what a request stands for. A message or a collective is set.
type pending struct {
	sent, received *message
	awaiting
	peer trace.Rank // of a message
}

// waiter is a lane in one of its calls.
type waiter struct {
	*lane
	call int64
}

func (l *lane) waiter() waiter { return waiter{l, l.serial} }

func (w waiter) isWaiting() bool { return w.lane != nil && w.isIn(w.call) }

// newSweep takes the ramps that each lane is to follow, or nil if they are yet to be noted.
func (j *job) newSweep(ramps [][]bend) *sweep {
	s := &sweep{job: j, ranks: make([]*rank, j.Ranks), sendsLeft: slices.Clone(j.census.sends[:]), notesRamps: ramps == nil,
		instances: map[instanceKey]*instance{}, windows: map[int32]*window{}, noteLimit: j.fewestNotes}
	s.channels.byKey, s.delays = map[channelKey]*channel{}, delays{store: j.store, own: make([]ownTime, len(j.known.byKey))}
	for _, r := range j.readings {
		if len(r.threads) == 0 {
			continue
		}
		own := &rank{reading: r, talking: len(r.threads), chosen: j.Choice.Ranks.Contains(r.rank)}
		s.ranks[r.rank], s.timesAllCalls = own, s.timesAllCalls || r.usesLocks
		for _, t := range r.threads {
			l := &lane{thread: t, index: len(s.lanes), rank: own, script: scriptReader{blocks: t.blocks}, ledger: newLedger(t.activities),
				recorded: span{t.begin, t.begin}, sites: make([][]siteWait, len(t.activities))}
			if l.clock.last = t.begin; ramps != nil {
				l.clock.followed = ramps[l.index]
			}
			l.leave = l.clock.at(&j.repair, t.begin)
			l.replay.begin, l.replay.working = l.leave, l.leave
			s.lanes, own.lanes = append(s.lanes, l), append(own.lanes, l)
		}
	}
	return s
}

// At one time entries come first, then returns, and then those returns that would not block for an entry at that very time.
const turns = 4

func entryKey(t trace.Time) int64  { return turns * int64(t) }
func returnKey(t trace.Time) int64 { return turns*int64(t) + 1 }

func (s *sweep) run(ctx context.Context, done func(share float64)) error {
	// With locks any call may be waited for, and pooled work falls to all ranks at the time when it was done.
	s.ahead.allowed = len(s.lanes) >= s.manyLanes && !s.timesAllCalls && !s.replay.pools
	for _, l := range s.lanes {
		if s.advance(l); l.isGoing() {
			s.next.Push(l.turn, l.index)
		}
	}
	for steps := 0; len(s.next) > 0 || s.unstall(); {
		if len(s.ahead.followers) > 0 {
			steps += s.follow()
		} else {
			steps += s.takeTurn()
		}
		if steps > 1<<16 && len(s.next) > 0 {
			if err := s.store.Interrupted(ctx); err != nil {
				return err
			}
			done(float64(s.next[0].Key/turns) / float64(max(s.end, 1)))
			steps = 0
		}
		if s.notes > s.noteLimit {
			s.prune()
		}
	}
	s.finish()
	return s.store.Interrupted(ctx)
}

// takeTurn moves the first lane of the queue on, and gives the number of steps. One that has run ahead only gets its new place.
func (s *sweep) takeTurn() (steps int) {
	l := s.lanes[s.next[0].Index]
	if l.isGoing() && l.turn <= s.next[0].Key {
		s.step(l)
		if steps = 1; s.ahead.allowed && len(s.woken) == 0 {
			steps += s.lead(l)
		}
	}
	if l.isGoing() {
		s.next.Delay(l.turn)
	} else {
		s.next.Pop()
	}
	for _, l := range s.woken {
		s.next.Push(l.turn, l.index)
	}
	s.woken = s.woken[:0]
	return steps
}

// step takes a lane's next entry or return. A return for which nothing more can come is taken with its entry.
func (s *sweep) step(l *lane) {
	if l.passed = 0; l.state == entering {
		if s.enter(l); l.timed {
			l.turn = returnKey(l.leave) + int64(l.lateTurn)
			return
		}
	}
	if s.isHeld(l) {
		s.block(l)
	} else {
		s.leave(l)
		s.advance(l)
	}
}

func (s *sweep) isHeld(l *lane) bool {
	if !l.returns {
		return false
	}
	for i := range l.awaited {
		if l.awaited[i].holds() {
			return true
		}
	}
	return l.needs > 0
}

func (s *sweep) block(l *lane) {
	l.state = blocked
	for _, a := range l.awaited {
		if a.holds() {
			a.blocked = append(a.blocked, l.waiter())
		}
	}
	if len(s.stalled) > 2*len(s.lanes) {
		s.stalled = s.stalled[:0]
		for _, other := range s.lanes {
			if other.state == blocked && other != l {
				s.stalled.Push(int64(other.leave), other.index)
			}
		}
	}
	s.stalled.Push(int64(l.leave), l.index)
}

func (s *sweep) wake(l *lane) {
	if l.state == blocked && !s.isHeld(l) {
		l.state, l.turn, s.woken = leaving, returnKey(l.leave), append(s.woken, l)
	}
}

// unstall lets the earliest blocked lane go on, and reports whether there was one.
func (s *sweep) unstall() bool {
	for ; len(s.stalled) > 0; s.stalled.Pop() {
		if l := s.lanes[s.stalled[0].Index]; l.state == blocked && int64(l.leave) == s.stalled[0].Key {
			for i := range l.awaited {
				l.awaited[i].loose = true
			}
			l.state, l.turn, l.needs = leaving, returnKey(l.leave), 0
			s.next.Push(l.turn, l.index)
			return true
		}
	}
	return false
}

// advance takes a lane's work up to its next call that concerns others, or to its end.
func (s *sweep) advance(l *lane) {
	notes := l.ledger.notes
	for script := &l.script; script.more(s.store); {
		record, slot, d := script.timed()
		if record == workRecord {
			if l.ledger.add(l.accountOf[slot], d); l.replay.tracks {
				l.replay.work(slot, d)
			}
			continue
		}
		l.recorded.from = l.recorded.until + trace.Time(script.word())
		l.recorded.until = l.recorded.from + trace.Time(d)
		l.slot, l.returns, l.function = slot, record == callRecord, s.function(l.activities[slot].Region)
		l.enter = l.clock.at(&s.repair, l.recorded.from)
		l.leave = l.clock.at(&s.repair, l.recorded.until)
		if script.hasOp() || s.timesAllCalls {
			l.state, l.turn, s.notes = entering, entryKey(l.enter), s.notes+l.ledger.notes-notes
			l.mayRunAhead = s.ahead.allowed && s.findPartners(l)
			return
		}
		s.spendInCall(l, l.enter, l.enter)
	}
	s.endLane(l)
}

func (s *sweep) enter(l *lane) {
	l.serial++
	l.state, l.timed, l.lateTurn, l.needs, l.window = leaving, s.timesAllCalls, 0, 0, nil
	s.replayEntry(l)
	if s.timesAllCalls {
		s.makeProgress(l)
	}
	if l.function.finalises {
		s.noteEnd(l, l.enter)
	}
	for o := &s.op; l.script.hasOp(); {
		switch l.script.op(o); o.kind {
		case opSend:
			s.send(l, o)
		case opPost:
			s.post(l, o)
		case opReceive:
			s.receive(l, o)
		case opProbe:
			s.probe(l, o)
		case opJoin:
			s.join(l, o)
		case opAccess:
			s.access(l, o)
		case opSynchronise:
			s.synchronise(l, o)
		default:
			s.complete(l, o)
		}
	}
}

func (s *sweep) complete(l *lane, o *op) {
	p, _ := l.rank.requests.take(o.request)
	switch ends := o.kind == opComplete; {
	case p.sent != nil && ends:
		s.completeSend(l, p.sent)
	case p.received != nil && ends:
		s.completeReceive(l, p.received)
	case p.instance != nil && ends:
		l.await(p.awaiting)
	case p.instance != nil:
		s.leaveInstance(p.instance)
	case p.sent != nil:
		s.release(p.sent)
	case p.received != nil:
		s.release(p.received)
	}
}

func (s *sweep) leave(l *lane) {
	for i := range l.awaited {
		s.takeSignals(l, &l.awaited[i])
	}
	if l.window != nil {
		s.takeRelease(l)
	}
	if least := l.ready.time + s.repair.latency; l.leave < least && l.ready.time > l.enter && l.returns {
		const mostBends = 1 << 22
		s.counts.Repairs++
		s.counts.LargestRepair = max(s.counts.LargestRepair, least.Sub(l.leave))
		s.bends, l.leave = s.bends+l.clock.jump(&s.repair, least, s.notesRamps && s.bends < mostBends), least
	}
	notes, waited := l.ledger.notes, l.enter
	if l.wait.lane == nil && l.lesserWait.lane != nil {
		l.wait = l.lesserWait
	}
	if len(l.messages) > 0 {
		s.endReceives(l)
	}
	if l.wait.lane != nil {
		waited = l.wait.time
		s.commit(l, &l.wait)
	}
	for i := range l.awaited {
		s.endCollective(l, &l.awaited[i])
	}
	ready := min(l.ready.time, l.leave)
	s.replayWait(l, ready)
	s.spendInCall(l, waited, ready)
	if l.window != nil {
		s.endWindowCall(l)
	}
	if s.timesAllCalls {
		l.rank.inMPI--
	}
	l.wait.lane, l.lesserWait.lane, l.awaited, l.state = nil, nil, l.awaited[:0], entering
	s.notes += l.ledger.notes - notes
}

// spendInCall books the part of a call that follows its wait. It takes the end of that, and when all that it needed had come.
func (s *sweep) spendInCall(l *lane, waited, ready trace.Time) {
	if l.function.initialises {
		// Ranks are launched at different times, which is no delay of theirs. So they are compared from when the first is ready.
		started := min(max(s.job.initialised, waited), l.leave)
		l.ledger.add(l.slot, s.between(waited, started))
		l.mark(&l.meetings.start, 0)
		waited, l.replay.working = started, l.leave
	}
	if d := s.between(waited, l.leave); d > 0 {
		l.ledger.add(l.slot, d)
	}
	s.replayCall(l, s.between(ready, l.leave))
}

func (s *sweep) endLane(l *lane) {
	l.state, l.leave = ended, l.clock.at(&s.repair, max(l.end, l.recorded.until))
	l.slot = noSlot
	l.fallSilent()
	s.pay(l)
	if !l.rank.finalises {
		s.noteEnd(l, l.leave)
	}
}

// noteEnd takes the entry into MPI_Finalize, or the last event of a rank that has none.
func (s *sweep) noteEnd(l *lane, at trace.Time) {
	s.replay.noteEnd(l, span{s.clamp(l.replay.working), s.clamp(at)})
	l.replay.useful = 0
	for slot := range l.ledger.accounts {
		if a := &l.ledger.accounts[slot]; l.activities[slot].Kind != InCall {
			l.replay.useful += a.total - a.at(l.meetings.start.stamp)
		}
	}
	if s.last.lane == nil || at > s.last.time || at == s.last.time && l.index < s.last.lane.index {
		l.signal(&s.last, at)
	}
}

func (s *sweep) finish() {
	s.countUnmatched()
	for _, in := range s.instances {
		s.endInstance(in)
	}
	s.delays.end(&s.last)
}
