package waits

import "github.com/rankscope/rankscope/internal/trace"

// Two lanes *meet* at the end of a wait of one for the other, or of both for the same third in a collective. At that instant
// both were ready, so whatever makes one wait for the other later has happened since.

// meetings has a lane's latest meetings with others.
type meetings struct {
	start  mark
	pairs  map[*lane]*pair
	recent *pair
	// groups has the latest in collectives, and wide those in which all ranks took part. Each is newest first.
	groups [6]groupMeeting
	wide   [2]groupMeeting
}

type pair struct {
	time  trace.Time
	lanes [2]*lane
	marks [2]mark
}

type groupMeeting struct {
	key  instanceKey
	time trace.Time
	mark // its stamp is 0 if there is none
}

func (s *sweep) pairOf(a, b *lane) *pair {
	if p := a.meetings.recent; p != nil && (p.lanes[0] == b || p.lanes[1] == b) {
		return p
	}
	a.meetings.recent = a.meetings.pairs[b]
	return a.meetings.recent
}

func (p *pair) marksOf(a *lane) (own, other *mark) {
	if p.lanes[0] == a {
		return &p.marks[0], &p.marks[1]
	}
	return &p.marks[1], &p.marks[0]
}

// meeting has the marks of a waiting lane and of the late one.
type meeting struct{ own, late *mark }

// lastMeeting gives the latest before a signal.
func (s *sweep) lastMeeting(l *lane, late *signal) meeting {
	own, other := &l.meetings.start, &late.lane.meetings.start
	latest := trace.Time(-1)
	if p := s.pairOf(l, late.lane); p != nil && p.time <= l.enter {
		latest = p.time
		own, other = p.marksOf(l)
	}
	common := func(ours, theirs []groupMeeting) {
		for i := 0; i < len(ours) && ours[i].stamp != 0 && ours[i].time > latest; i++ {
			for j := range theirs {
				if theirs[j].key == ours[i].key && theirs[j].stamp != 0 {
					latest, own, other = ours[i].time, &ours[i].mark, &theirs[j].mark
					return
				}
			}
		}
	}
	common(l.meetings.wide[:], late.lane.meetings.wide[:])
	common(l.meetings.groups[:], late.lane.meetings.groups[:])
	if other.stamp > late.stamp { // as when a call waits for a rank that is still starting MPI
		other = &late.mark
	}
	return meeting{own, other}
}

// meet takes a wait that has ended, and the waiting lane's mark at its end.
func (s *sweep) meet(l *lane, w *wait, own *mark) {
	if in := w.group; in != nil {
		isWide := in.shape != fromRoot && in.expected >= s.traced
		l.meetings.addGroup(groupMeeting{in.key, w.time, *own}, isWide)
		if !in.hasMet {
			in.hasMet = true
			w.lane.meetings.addGroup(groupMeeting{in.key, w.time, w.mark}, isWide)
		}
		return
	}
	p := s.pairOf(l, w.lane)
	if p == nil {
		p = s.newPair(l, w.lane)
	} else if p.time > w.time {
		return
	}
	ours, theirs := p.marksOf(l)
	p.time, *ours, *theirs = w.time, *own, w.mark
}

func (s *sweep) newPair(a, b *lane) *pair {
	// Without a meeting, two lanes are compared from an earlier one. That is a small price for bounded memory.
	const mostPairs = 1 << 20
	if s.pairs++; s.pairs > mostPairs {
		for _, l := range s.lanes {
			l.meetings.pairs, l.meetings.recent = nil, nil
		}
		s.pairs = 0
	}
	p := &pair{lanes: [2]*lane{a, b}}
	for i, l := range p.lanes {
		if l.meetings.pairs == nil {
			l.meetings.pairs = map[*lane]*pair{}
		}
		l.meetings.pairs[p.lanes[1-i]] = p
	}
	return p
}

func (m *meetings) addGroup(g groupMeeting, isWide bool) {
	list := m.groups[:]
	if isWide {
		list = m.wide[:]
	}
	for i := range list {
		if list[i].stamp == 0 || list[i].time <= g.time {
			copy(list[i+1:], list[i:])
			list[i] = g
			return
		}
	}
}

// prune drops from the ledgers what no mark needs. So it has to know of every place where a mark is kept.
func (s *sweep) prune() {
	stamps, roots := make([][]int64, len(s.lanes)), 0
	keep := func(l *lane, more ...int64) { stamps[l.index], roots = append(stamps[l.index], more...), roots+1 }
	keepSignals := func(signals ...*signal) {
		for _, kept := range signals {
			if kept.lane != nil {
				keep(kept.lane, kept.stamp, kept.lastWait)
			}
		}
	}
	keepReleases := func(all ...*releases) {
		for _, r := range all {
			keepSignals(&r.entered.latest, &r.left.latest)
		}
	}
	keepSignals(&s.last)
	for _, l := range s.lanes {
		m := &l.meetings
		keep(l, l.lastWait, m.start.stamp)
		keepSignals(&l.wait.signal, &l.lesserWait.signal)
		for _, list := range [][]groupMeeting{m.groups[:], m.wide[:]} {
			for i := range list {
				keep(l, list[i].stamp)
			}
		}
		for _, p := range m.pairs {
			own, _ := p.marksOf(l)
			keep(l, own.stamp)
		}
	}
	for _, in := range s.instances {
		keepSignals(&in.latest)
		for i := range in.fronts {
			keepSignals(&in.fronts[i].latest)
		}
	}
	for _, w := range s.windows {
		keepReleases(&w.ofAll, &w.anyExclusive)
		for _, t := range w.targets {
			keepReleases(&t.latest, &t.exclusive)
			roots++
		}
	}
	s.notes = 0
	for _, l := range s.lanes {
		l.ledger.prune(stamps[l.index])
		s.notes, roots = s.notes+l.ledger.notes, roots+len(l.ledger.accounts)
	}
	s.noteLimit = 2*s.notes + s.fewestNotes + min(s.fewestNotes, 1)*(roots+len(s.instances)+len(s.windows))
}
