package waits

import (
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// window is what all origins know of one.
type window struct {
	targets map[trace.Rank]*target
	// These are the latest releases of MPI_Win_lock_all, and of an exclusive lock on any target.
	ofAll, anyExclusive releases
}

// target is a rank's part of a window.
type target struct {
	accessed          trace.Time // the latest return of an operation on it
	latest, exclusive releases
}

// releases has the latest return from an unlock, and the latest entry into one that has not returned.
type releases struct{ entered, left front }

// side is an origin's or target's epochs on a window.
type side struct {
	*window
	index            int32
	locks            map[trace.Rank]bool       // whether each is exclusive
	access, exposure []trace.Rank              // the groups
	issued           map[trace.Rank]trace.Time // the latest return of an operation of an access epoch, by target
	posts            []*message                // of the access epoch
	unposted         int
	inCall           waiter // the latest call of the access epoch
	opened           int64  // the call that began the group in hand
}

// windowCall is what a call's return has to know.
type windowCall struct {
	*side
	target          trace.Rank
	passive, closes bool
	exclusive       bool
	accessed        trace.Time // for a fence or MPI_Win_wait: the latest return of an operation on this rank
}

// These tags keep the signals of post and complete apart from each other.
const (
	postTag     = -2
	completeTag = -3
)

func (s *sweep) sideOf(l *lane, object int32) *side {
	own := l.rank.sides[object]
	if own == nil {
		if l.rank.sides == nil {
			l.rank.sides = map[int32]*side{}
		}
		own = &side{window: s.windowOf(object), index: object}
		l.rank.sides[object] = own
	}
	if l.window == nil {
		l.ownWindow = windowCall{side: own, target: trace.NoRank}
		l.window, l.timed = &l.ownWindow, true
	}
	return own
}

func (s *sweep) windowOf(object int32) *window {
	if s.windows[object] == nil {
		s.windows[object] = &window{targets: map[trace.Rank]*target{}}
	}
	return s.windows[object]
}

func (w *window) target(rank trace.Rank) *target {
	if w.targets[rank] == nil {
		w.targets[rank] = &target{}
	}
	return w.targets[rank]
}

func (s *sweep) access(l *lane, o *op) {
	own := s.sideOf(l, o.object)
	t := own.target(o.peer)
	t.accessed, own.inCall = max(t.accessed, l.leave), l.waiter()
	if len(own.locks) > 0 {
		s.underLock(l, own, o.peer)
	} else if len(own.access) > 0 {
		own.issued[o.peer] = max(own.issued[o.peer], l.leave)
	}
}

func (s *sweep) synchronise(l *lane, o *op) {
	own := s.sideOf(l, o.object)
	switch what := trace.Op(o.state); what {
	case trace.WinPost:
		s.addToGroup(l, own, &own.exposure, o.peer)
		if c := s.epochChannel(l, own, l.rank.rank, o.peer, postTag); c != nil {
			s.release(s.sendOn(l, c, windowPost))
		}
	case trace.WinStart:
		if s.addToGroup(l, own, &own.access, o.peer); own.issued == nil {
			own.issued = map[trace.Rank]trace.Time{}
		}
		if c := s.epochChannel(l, own, o.peer, l.rank.rank, postTag); c != nil {
			m := s.postOn(l, c, windowPost)
			if own.posts, own.inCall = append(own.posts, m), l.waiter(); m.sender == nil {
				m.epoch = own
				own.unposted++
			}
		}
	case trace.WinComplete:
		own.inCall, l.window.closes = l.waiter(), true
		for _, member := range own.access {
			if c := s.epochChannel(l, own, l.rank.rank, member, completeTag); c != nil {
				m := s.sendOn(l, c, windowComplete)
				m.accessed = own.issued[member]
				s.release(m)
			}
		}
		own.access = own.access[:0]
	case trace.WinWait:
		for _, member := range own.exposure {
			if c := s.epochChannel(l, own, member, l.rank.rank, completeTag); c != nil {
				m := s.postOn(l, c, windowComplete)
				m.strict, m.sureUntil = true, trace.EndOfTime
				s.completeReceive(l, m)
			}
		}
		own.exposure = own.exposure[:0]
	case trace.LockShared, trace.LockExclusive:
		if own.locks == nil {
			own.locks = map[trace.Rank]bool{}
		}
		own.locks[o.peer] = what == trace.LockExclusive
		s.underLock(l, own, o.peer)
	default:
		if s.underLock(l, own, o.peer); what == trace.Unlock && l.window.passive {
			l.window.closes = true
			delete(own.locks, o.peer)
			s.noteRelease(l, l.enter, false)
		}
	}
}

func (s *sweep) addToGroup(l *lane, own *side, group *[]trace.Rank, member trace.Rank) {
	if own.opened != l.serial {
		own.opened, *group = l.serial, (*group)[:0]
	}
	*group = append(*group, member)
}

// epochChannel gives nil if the two ranks' epochs cannot be paired by their order.
func (s *sweep) epochChannel(l *lane, own *side, from, to trace.Rank, tag int32) *channel {
	for _, rank := range [...]trace.Rank{from, to} {
		if uint(rank) >= uint(len(s.ranks)) || s.ranks[rank] == nil || l.recorded.until >= min(s.ranks[rank].paused, s.ranks[rank].horizon) {
			return nil
		}
	}
	return s.channels.find((&op{object: own.index, tag: tag}).channel(from, to))
}

// notePost takes a post for which an origin has started. The last of its targets ends the wait of whichever call it is in.
func (s *sweep) notePost(from *lane, m *message) {
	own := m.epoch
	if own == nil {
		return
	}
	if own.unposted--; own.unposted == 0 && own.inCall.isWaiting() && from.enter < own.inCall.leave {
		own.inCall.offer(&own.inCall.wait, from, LatePost)
		own.inCall.ready.include(&m.sent)
	}
}

// underLock takes a call on a target, or on all.
func (s *sweep) underLock(l *lane, own *side, rank trace.Rank) {
	exclusive, held := own.locks[rank]
	if _, all := own.locks[trace.AnyRank]; !held && !all {
		return
	}
	l.window.target, l.window.passive, l.window.exclusive = rank, true, exclusive
	if uint(rank) < uint(len(s.ranks)) && s.ranks[rank] != nil && s.ranks[rank].inMPI == 0 {
		t := s.ranks[rank]
		if len(t.starved) == cap(t.starved) { // a target may stay outside MPI for millions of calls
			kept := t.starved[:0]
			for _, w := range t.starved {
				if w.isWaiting() {
					kept = append(kept, w)
				}
			}
			t.starved = append(make([]waiter, 0, 2*len(kept)+8), kept...)
		}
		t.starved = append(t.starved, l.waiter())
	}
}

// makeProgress takes the entry into any MPI call.
func (s *sweep) makeProgress(l *lane) {
	l.rank.inMPI++
	for _, w := range l.rank.starved {
		if w.isWaiting() && l.enter < w.leave {
			var now moment
			s.now(l, &now)
			w.offer(&w.wait, l, ForProgress)
			w.ready.include(&now)
		}
	}
	l.rank.starved = l.rank.starved[:0]
}

// noteRelease takes the entry into an unlock, and later its return.
func (s *sweep) noteRelease(l *lane, at trace.Time, returned bool) {
	call := l.window
	var r front
	l.signal(&r.latest, at)
	s.momentOf(l, at, &r.ready)
	note := func(into *releases) {
		if into.entered = r; returned {
			into.entered, into.left = front{}, r
		}
	}
	if call.target == trace.AnyRank {
		note(&call.ofAll)
	} else if t := call.window.target(call.target); call.exclusive {
		note(&t.latest)
		note(&t.exclusive)
		note(&call.anyExclusive)
	} else {
		note(&t.latest)
	}
}

// takeRelease gives a returning call the wait for a lock that was given up during it.
func (s *sweep) takeRelease(l *lane) {
	call := l.window
	if len(call.posts) > 0 && call.closes && !call.passive {
		s.endAccess(l, call.side)
	}
	if !call.passive {
		return
	}
	if call.target == trace.AnyRank {
		s.takeFrom(l, &call.anyExclusive)
	} else if t := call.window.target(call.target); call.exclusive {
		s.takeFrom(l, &t.latest)
		s.takeFrom(l, &call.ofAll)
	} else {
		s.takeFrom(l, &t.exclusive)
	}
}

func (s *sweep) takeFrom(l *lane, r *releases) {
	take := func(f *front) {
		if f.latest.lane != nil && f.latest.lane.rank != l.rank && l.enter < f.latest.time && f.latest.time < l.leave {
			l.offerEarlier(&f.latest, LockContention, nil)
			l.ready.include(&f.ready)
		}
	}
	// A holder may return from its unlock only after the waiter has. Then the entry stands in, if the call ended soon after it.
	if at := r.entered.latest.time; l.leave-at < (at-l.enter)/4 && r.left.latest.time <= l.enter {
		take(&r.entered)
	}
	take(&r.left)
}

func (s *sweep) endAccess(l *lane, own *side) {
	for _, m := range own.posts {
		if m.epoch = nil; m.sender != nil && m.sent.time <= l.leave {
			l.ready.include(&m.sent)
		}
		s.release(m)
	}
	own.posts, own.unposted = own.posts[:0], 0
}

func (s *sweep) endWindowCall(l *lane) {
	if l.window.passive && l.window.closes {
		s.noteRelease(l, l.leave, true)
	}
}

func (s *sweep) enterFence(l *lane, in *instance) {
	s.sideOf(l, in.key.object)
	if in.inFence = append(in.inFence, l.waiter()); in.arrived < in.expected {
		return
	}
	// The first to leave may go on to the next epoch before the others have.
	for _, w := range in.inFence {
		if w.isWaiting() && w.window != nil {
			w.window.accessed = w.window.window.target(w.rank.rank).accessed
		}
	}
}

// bookWindowParts divides a wait at a fence, or in MPI_Win_wait, by when the last operation on this rank returned.
func (s *sweep) bookWindowParts(l *lane, w *wait, d time.Duration) {
	if l.window == nil {
		return
	}
	if at := l.window.accessed; w.pattern == AtFence && at < l.leave {
		l.book(l.slot, EarlyFence, min(s.between(l.enter, at), d))
	} else if w.pattern == EarlyWait {
		l.book(l.slot, LateComplete, s.between(max(l.enter, at), w.time))
	}
}
