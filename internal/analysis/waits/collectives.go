package waits

import "github.com/rankscope/rankscope/internal/trace"

type instanceKey struct {
	number        int64
	object, start int32
}

// instance is one collective operation, from its first member's entry to its last one's return.
type instance struct {
	key instanceKey
	collective
	expected, arrived, open int  // members; those that are open have not completed it
	size                    int  // its members, with those that the trace lacks
	mismatched              bool // its members made different calls
	broken                  bool // it is mismatched, or its members did not overlap as they had to
	hasRoot, hasMet         bool // a source has come; the late one has noted its meeting

	front
	firstLeave trace.Time // EndOfTime until one has left
	blocked    []waiter
	inFence    []waiter

	// For a scan, each member has the front of those up to it, as far as all of them have come.
	fronts  []front
	present []bool
	reached int
}

// front is the latest of some members.
type front struct {
	latest signal
	ready  moment
}

func (f *front) include(other *front) {
	if f.ready.include(&other.ready); other.latest.lane != nil && (f.latest.lane == nil || other.latest.time > f.latest.time) {
		f.latest = other.latest
	}
}

// awaiting is a member's part in an instance.
type awaiting struct {
	*instance
	isSink, loose, blocking bool
	place                   int // in a scan
}

// holds reports whether the member cannot return yet.
func (a *awaiting) holds() bool {
	switch {
	case !a.isSink || a.loose || a.broken || a.arrived >= a.expected:
		return false
	case a.shape == fromRoot:
		return !a.hasRoot
	case a.shape == prefix:
		return a.reached <= a.place
	}
	return true
}

func (s *sweep) instanceOf(o *op) *instance {
	key := instanceKey{o.number, o.object, o.tag}
	if in := s.recentInstance; in != nil && in.key == key {
		return in
	}
	in := s.instances[key]
	if in == nil {
		in = &instance{key: key, collective: o.collective, expected: s.finalisers, firstLeave: trace.EndOfTime}
		if o.number != finalNumber {
			in.expected, in.size = s.objects.list[o.object].expected(o.number), int(s.objects.list[o.object].size)
		}
		s.instances[key] = in
	}
	s.recentInstance = in
	return in
}

func (s *sweep) join(l *lane, o *op) {
	in := s.instanceOf(o)
	if in.shape != o.collective.shape || in.pattern != o.collective.pattern {
		in.mismatched, in.broken = true, true
	}
	// A rank may have made calls in a gap that the trace does not show.
	a := awaiting{instance: in, isSink: o.state&sink != 0, loose: o.collective.loose || s.gapped, blocking: o.request == 0}
	if in.expected < in.size && (in.shape == fromRoot || in.shape == prefix) {
		a.loose = true // the one that it needs may be missing
	}
	in.arrived, in.open = in.arrived+1, in.open+1
	var own front
	if o.state&source != 0 {
		l.signal(&own.latest, l.enter)
		s.now(l, &own.ready)
		in.include(&own)
		in.hasRoot = true
	}
	reached := in.reached
	if in.shape == prefix {
		if a.place = s.objects.list[o.object].placeOf(l.rank.rank); a.place < 0 {
			a.isSink = false
		} else {
			in.addToScan(a.place, &own)
		}
	}
	if in.pattern == AtFence {
		s.enterFence(l, in)
	} else if in.pattern == AtFree {
		delete(l.rank.sides, o.object)
	}
	if in.arrived >= in.expected || in.broken || in.shape == fromRoot && o.state&source != 0 || in.reached > reached {
		s.wakeMembers(in)
	}
	if a.blocking {
		l.await(a)
	} else {
		l.rank.requests.put(o.request, pending{awaiting: a})
	}
}

func (l *lane) await(a awaiting) {
	if l.awaited, l.timed = append(l.awaited, a), true; a.loose {
		l.lateTurn = 1 + uint8(bit(a.key.number == finalNumber))
	}
}

func (s *sweep) wakeMembers(in *instance) {
	kept := in.blocked[:0]
	for _, w := range in.blocked {
		if !w.isWaiting() {
			continue
		}
		if s.wake(w.lane); w.state == blocked {
			kept = append(kept, w)
		}
	}
	in.blocked = kept
}

func (in *instance) addToScan(place int, own *front) {
	for len(in.fronts) <= place {
		in.fronts, in.present = append(in.fronts, front{}), append(in.present, false)
	}
	in.fronts[place], in.present[place] = *own, true
	for ; in.reached < len(in.fronts) && in.present[in.reached]; in.reached++ {
		if in.reached > 0 {
			in.fronts[in.reached].include(&in.fronts[in.reached-1])
		}
	}
}

// takeSignals gives a returning member what it had to wait for.
func (s *sweep) takeSignals(l *lane, a *awaiting) {
	if !l.returns {
		return
	}
	if a.shape == overlap && a.firstLeave == trace.EndOfTime && (a.arrived < a.expected || a.latest.time >= l.leave) {
		a.broken = true
	}
	f := &a.front
	if a.shape == prefix && a.reached > 0 && a.isSink {
		f = &a.fronts[min(a.place, a.reached-1)]
	} else if a.shape == prefix {
		return
	}
	if !a.isSink || a.broken || f.latest.lane == nil || a.loose && f.ready.time > l.leave {
		return
	}
	if f.ready.recorded > l.recorded.until {
		s.counts.BackwardsCollectives++
	}
	l.ready.include(&f.ready)
	group := a.instance
	if a.shape == prefix || a.shape == toRoot || a.arrived < a.expected && a.shape != fromRoot {
		group = nil // its members may wait for different ones
	}
	l.offerEarlier(&f.latest, a.pattern, group)
	if f.latest.time == l.enter && a.blocking && l.wait.lane == nil && f.latest.lane != l {
		l.wait = wait{f.latest, a.pattern, group} // it has no length, but they have met
	}
}

func (s *sweep) endCollective(l *lane, a *awaiting) {
	if a.blocking && l.returns {
		a.firstLeave = min(a.firstLeave, l.leave)
		if a.shape == everyone && a.isSink && !a.broken && a.key.number != finalNumber {
			l.book(l.slot, Completion, s.between(max(a.firstLeave, min(a.latest.time, l.leave)), l.leave))
		}
	}
	s.leaveInstance(a.instance)
}

// mostAbandoned instances are kept for members that may have passed them in a gap of the trace.
const mostAbandoned = 1 << 14

func (s *sweep) leaveInstance(in *instance) {
	if in.open--; in.open > 0 {
		return
	} else if in.arrived >= in.expected {
		s.endInstance(in)
	} else if s.gapped {
		if s.abandoned = append(s.abandoned, in); len(s.abandoned) > mostAbandoned {
			if oldest := s.abandoned[0]; oldest.open == 0 && s.instances[oldest.key] == oldest {
				s.endInstance(oldest)
			}
			s.abandoned = s.abandoned[1:]
		}
	}
}

// endInstance counts it as package match does.
func (s *sweep) endInstance(in *instance) {
	if delete(s.instances, in.key); in.pattern == AtFree {
		delete(s.windows, in.key.object)
	}
	switch s.recentInstance = nil; {
	case in.key.number == finalNumber: // which has another, if the source numbers it
	case in.mismatched:
		s.counts.MismatchedCollectives++
	case in.arrived < max(in.size, in.expected):
		s.counts.PartialCollectives++
	default:
		s.counts.Collectives++
	}
}
