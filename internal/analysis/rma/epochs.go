package rma

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// side is the state of a window on the rank that is being followed.
type side struct {
	*Part
	index            int
	otherCollectives int64 // so far; they share their numbers with the fences

	fence, access, exposure *epoch // those that are open
	locks                   map[trace.Rank]*epoch
	lastLock                *epoch // the latest of those, or nil if it has to be looked for
	flushedBefore           int64  // all lock epochs with a lower number have been flushed
	opened                  [EpochKinds]int64
	shared                  map[partner]int64 // the epochs so far that had this rank in their group
	ended                   epoch             // the fence epoch that the latest call closed
}

type partner struct {
	rank trace.Rank
	kind EpochKind
}

// epoch is an epoch that is open on one rank.
type epoch struct {
	kind           EpochKind
	marks          uint8
	flushed        bool // or it has requests: either way its data can be used while it is open
	target         trace.Rank
	number         int64
	opening        span
	operations     int64
	firstOperation trace.Time
	busy           time.Duration // in its operations and flushes
	longest        span          // of its calls
	group          []trace.Rank
	testedBefore   time.Duration // the rank's time in empty tests when it was opened
}

func (e *epoch) noteOperation(c *call) {
	if e.operations++; e.operations == 1 {
		e.firstOperation = c.enter
	}
	e.busy, e.flushed = e.busy+max(c.duration(), 0), e.flushed || c.function.isRequested()
	e.noteCall(c)
}

func (e *epoch) noteCall(c *call) {
	if c.duration() > e.longest.length() {
		e.longest = span{c.enter, c.leave}
	}
}

// idle is how long the epoch was kept open outside its own calls while that could hold someone up: from its first
// operation on, and all along under an exclusive lock. A shared lock with flushes can stay open at no cost.
func (e *epoch) idle(closing trace.Time) time.Duration {
	from := e.firstOperation
	if e.marks&exclusive != 0 {
		from = e.opening.until
	} else if e.flushed {
		return 0
	}
	return max(closing.Sub(from)-e.busy, 0)
}

// epochAt gives the open epoch to which a call on a target belongs, or nil. With no one target, that is the latest lock.
func (s *side) epochAt(target trace.Rank) *epoch {
	if len(s.locks) > 0 {
		if s.lastLock == nil && target < 0 {
			s.lastLock = slices.MaxFunc(slices.Collect(maps.Values(s.locks)), func(a, b *epoch) int { return cmp.Compare(a.number, b.number) })
		}
		if s.lastLock != nil && (s.lastLock.target == target || s.lastLock.target == trace.AnyRank || target < 0) {
			return s.lastLock
		} else if e := s.locks[target]; e != nil {
			return e
		}
	}
	if s.access != nil {
		return s.access
	}
	return s.fence
}

func (f *follower) signal(s signal) {
	words := s.words()
	f.signalWriter.Write(words[:])
}

// fence takes a fence that has this number among the window's collective calls, and gives the epoch that it closes.
func (f *follower) fence(s *side, c *call, collective int64) *epoch {
	number := max(collective-s.otherCollectives, s.fences)
	if c.leave != Unknown {
		s.fenceEnds.set(f.store, number, c.leave)
	}
	told := signal{what: what{code: arrived, marks: excused}, at: c.enter, part: s.index, site: c.site, epoch: number,
		span: span{c.enter, c.leave}, length: Unknown}
	if e := s.fence; e != nil && e.number == number-1 {
		told.marks, told.operations, told.busy, told.idle = e.marks, e.operations, e.busy, e.idle(c.enter)
		if c.leave != Unknown {
			told.length = max(c.leave.Sub(e.opening.until), 0)
		}
	} else {
		s.fence = new(epoch)
	}
	*s.fence = epoch{kind: FenceEpoch, number: number, opening: span{c.enter, c.leave}}
	if s.fences = number + 1; number == 0 {
		c.function = OpeningFence
		return nil
	}
	f.signal(told)
	s.ended = epoch{kind: FenceEpoch, number: number - 1}
	return &s.ended
}

// synchronise takes an event of any other call that synchronises, and gives the epoch that the call belongs to.
func (f *follower) synchronise(s *side, c *call, e *trace.Event, isFirst bool) *epoch {
	switch e.Op {
	case trace.WinPost:
		return f.addToGroup(s, &s.exposure, ExposureEpoch, c, e.Peer, isFirst)
	case trace.WinStart:
		return f.addToGroup(s, &s.access, AccessEpoch, c, e.Peer, isFirst)
	case trace.WinComplete:
		return f.closeGroup(s, &s.access, c)
	case trace.WinWait:
		return f.closeGroup(s, &s.exposure, c)
	case trace.LockShared, trace.LockExclusive:
		return f.lock(s, c, e)
	case trace.Unlock:
		return f.unlock(s, c, e.Peer)
	case trace.Flush, trace.FlushLocal:
		return s.flush(c, e.Peer)
	case trace.WinAttach:
		s.Attached += e.Bytes
	}
	return nil
}

func (s *side) open(kind EpochKind, c *call, target trace.Rank) *epoch {
	if s.fence != nil {
		s.fence.marks |= excused // the window has changed its kind of synchronisation
	}
	s.opened[kind]++
	e := &epoch{kind: kind, target: target, number: s.opened[kind] - 1, opening: span{c.enter, max(c.enter, c.leave)}}
	e.noteCall(c)
	return e
}

func (f *follower) addToGroup(s *side, open **epoch, kind EpochKind, c *call, member trace.Rank, isFirst bool) *epoch {
	if isFirst || *open == nil {
		f.close(s, *open, nil, c.enter)
		*open = s.open(kind, c, trace.NoRank)
		(*open).testedBefore = f.tested
	}
	if member < 0 {
		return *open
	}
	if s.shared == nil {
		s.shared = map[partner]int64{}
	}
	(*open).group = append((*open).group, member)
	if s.shared[partner{member, kind}]++; kind == ExposureEpoch {
		f.offer(s, c, *open, member, AccessEpoch)
	}
	return *open
}

// offer and await need the count of shared epochs, which a gap spoils.
func (f *follower) offer(s *side, c *call, e *epoch, to trace.Rank, theirs EpochKind) {
	if !f.gapped {
		f.signal(signal{what: what{code: offered, kind: theirs}, at: c.enter, part: s.index, peer: to, site: c.site,
			epoch: e.number, shared: s.shared[partner{to, e.kind}]})
	}
}

func (f *follower) closeGroup(s *side, open **epoch, c *call) *epoch {
	e := *open
	if e == nil {
		return nil
	}
	*open = nil
	waiting, most := span{c.enter, c.leave}, c.duration()
	if e.noteCall(c); e.kind == AccessEpoch {
		waiting, most = e.longest, e.longest.length() // the library chooses in which call to wait for the post
		for _, member := range e.group {
			f.offer(s, c, e, member, ExposureEpoch)
		}
	} else if c.function == Test && f.tested > e.testedBefore {
		waiting.from, most = e.opening.until, most+f.tested-e.testedBefore // between its tests it may have been working
	}
	if len(e.group) == 0 {
		e.marks |= excused
	}
	for _, member := range e.group {
		if !f.gapped && c.leave != Unknown {
			f.signal(signal{what: what{code: awaited, kind: e.kind}, at: c.leave, part: s.index, peer: member,
				shared: s.shared[partner{member, e.kind}], span: waiting, length: most})
		}
	}
	f.close(s, e, c, c.enter)
	return e
}

func (f *follower) lock(s *side, c *call, event *trace.Event) *epoch {
	if s.locks == nil {
		s.locks = map[trace.Rank]*epoch{}
	}
	f.close(s, s.locks[event.Peer], nil, c.enter)
	e := s.open(LockEpoch, c, event.Peer)
	if event.Op == trace.LockExclusive {
		e.marks |= exclusive
	}
	if event.Peer == s.Rank || event.Peer == trace.AnyRank {
		e.marks |= excused // it may guard loads and stores
	}
	s.locks[event.Peer], s.lastLock = e, e
	return e
}

func (f *follower) unlock(s *side, c *call, target trace.Rank) *epoch {
	e := s.locks[target]
	if e == nil {
		return nil
	}
	if delete(s.locks, target); s.lastLock == e {
		s.lastLock = nil
	}
	// A lock may be granted as late as in a flush. An epoch that was mostly one call has waited for it there.
	held := span{e.opening.until, c.enter}
	if e.longest.length() > c.enter.Sub(e.opening.from)/2 {
		held.from = e.longest.until
	}
	f.signal(signal{what: what{code: released, marks: e.marks}, at: c.enter, part: s.index, peer: target, site: c.site,
		epoch: e.number, span: held})
	e.noteCall(c)
	e.flushed = e.flushed || e.number < s.flushedBefore
	f.close(s, e, c, c.enter)
	return e
}

func (s *side) flush(c *call, target trace.Rank) *epoch {
	if target == trace.AnyRank {
		s.flushedBefore = s.opened[LockEpoch]
	}
	e := s.epochAt(target)
	if e == nil || e.kind != LockEpoch {
		return nil
	}
	e.busy, e.flushed = e.busy+max(c.duration(), 0), true
	e.noteCall(c)
	return e
}

// close tells of an epoch's end, if there is an epoch. With no call, its end was not seen.
func (f *follower) close(s *side, e *epoch, c *call, at trace.Time) {
	if e == nil {
		return
	}
	told := signal{what: what{closed, e.kind, e.marks | excused}, at: at, part: s.index, peer: e.target, epoch: e.number,
		span: e.longest, length: Unknown}
	if c != nil && c.leave != Unknown {
		told.marks, told.at, told.length = e.marks, c.leave, max(c.leave.Sub(e.opening.from), 0)
		told.operations, told.busy, told.idle = e.operations, e.opening.length()+e.busy+c.duration(), e.idle(c.enter)
	}
	f.signal(told)
}

// abandon gives up a window's open epochs.
func (f *follower) abandon(s *side, at trace.Time) {
	f.close(s, s.access, nil, at)
	f.close(s, s.exposure, nil, at)
	for _, target := range slices.Sorted(maps.Keys(s.locks)) {
		f.close(s, s.locks[target], nil, at)
	}
	s.fence, s.access, s.exposure, s.locks, s.lastLock = nil, nil, nil, nil, nil
}

func (f *follower) forgetEpochs(at trace.Time) {
	for _, object := range slices.Sorted(maps.Keys(f.sides)) {
		f.abandon(f.sides[object], at)
	}
}
