package rma

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// fenceState is what the second pass knows of a window's fences.
type fenceState struct {
	fewest, most int64 // that a member has
	// disputed says that a member has too few, though it was traced to the window's end. Any of its fences may then be
	// the one that is missing, so they are paired only as long as they overlap in time.
	disputed bool
	unpaired int64 // the number of the first that cannot be paired
	meetings map[int64]*meeting
}

// meeting is a closing fence at which some members have arrived.
type meeting struct {
	expected int
	arrivals []Arrival
	length   time.Duration
	excused  bool
	// These sum up the members that made operations.
	origins    int64
	busy, idle time.Duration
}

func (j *job) prepareFences(w *Window) {
	s := &w.fences
	s.fewest, s.unpaired = math.MaxInt64, math.MaxInt64
	for _, part := range w.Parts {
		s.fewest, s.most = min(s.fewest, part.fences), max(s.most, part.fences)
	}
	s.disputed = slices.ContainsFunc(w.Parts, func(part *Part) bool {
		r := j.byRank[part.Rank]
		return part.fences < s.most && (part.freed || r.State == trace.Finished && !r.gapped)
	})
}

func (s *sweeper) arrive(part *Part, told *signal) {
	w := part.window
	m := w.fences.meetings[told.epoch]
	if m == nil {
		m = s.newMeeting(w, told.epoch)
	}
	m.arrivals = append(m.arrivals, Arrival{part.Rank, told.site, told.from, told.until})
	m.excused = m.excused || told.marks&excused != 0
	if told.length == Unknown || m.length == Unknown {
		m.length = Unknown
	} else {
		m.length = max(m.length, told.length)
	}
	if told.operations > 0 {
		m.origins, m.busy, m.idle = m.origins+1, m.busy+told.busy, m.idle+told.idle
	}
	for number := told.epoch; w.fences.canEnd(number); number++ {
		s.endMeeting(w, number)
	}
}

// canEnd says whether all have come to a meeting. Disputed ones end in order, as one that does not pair up spoils the rest.
func (s *fenceState) canEnd(number int64) bool {
	m := s.meetings[number]
	return m != nil && len(m.arrivals) == m.expected && (!s.disputed || s.meetings[number-1] == nil)
}

func (s *sweeper) newMeeting(w *Window, number int64) *meeting {
	m := cmp.Or(s.spare, new(meeting))
	*m, s.spare = meeting{expected: len(w.Parts), arrivals: m.arrivals[:0]}, nil
	if number >= w.fences.fewest {
		for _, part := range w.Parts {
			if part.fences <= number {
				m.expected--
			}
		}
	}
	if w.fences.meetings == nil {
		w.fences.meetings = map[int64]*meeting{}
	}
	w.fences.meetings[number] = m
	return m
}

// endMeetings takes the fences that some rank lost in a gap.
func (s *sweeper) endMeetings(w *Window) {
	for _, number := range slices.Sorted(maps.Keys(w.fences.meetings)) {
		s.endMeeting(w, number)
	}
}

func (s *sweeper) endMeeting(w *Window, number int64) {
	m := w.fences.meetings[number]
	if delete(w.fences.meetings, number); number+1 >= w.fences.most && len(w.fences.meetings) == 0 {
		w.fences.meetings = nil
	}
	s.spare = m
	slices.SortFunc(m.arrivals, func(a, b Arrival) int { return cmp.Or(cmp.Compare(a.Enter, b.Enter), cmp.Compare(a.Rank, b.Rank)) })
	last := m.arrivals[len(m.arrivals)-1]
	if w.fences.disputed && slices.ContainsFunc(m.arrivals, func(a Arrival) bool { return a.Leave != Unknown && a.Leave < last.Enter }) {
		w.fences.unpaired = min(w.fences.unpaired, number)
	}
	e := Epoch{Kind: FenceEpoch, Number: number - 1, Rank: trace.NoRank, Target: trace.NoRank, Holder: trace.NoRank, Length: Unknown,
		Waited: Unknown, Partial: len(m.arrivals) < len(w.Members) || number >= w.fences.unpaired}
	for _, a := range m.arrivals {
		e.Closed = max(e.Closed, a.Enter, a.Leave)
	}
	paired := number < w.fences.unpaired
	if s.charging = s.takesEpoch(w, e.Number, last.Enter); paired && len(m.arrivals) > 1 && !s.Untimed {
		s.chargeLast(w, &e, m.arrivals)
	}
	if !s.charging {
		return
	}
	if w.Use[FenceEpoch].Epochs++; !e.Partial {
		e.Length, e.Waited = m.length, max(e.Waited, 0)
	}
	if paired {
		w.Use[FenceEpoch].addFence(m, e.Partial)
	}
	if paired && s.Choice.Epochs {
		e.Arrivals = slices.Clone(m.arrivals)
	}
	s.list(w, &e)
}

// chargeLast charges the waiting at a fence to the last to come.
func (s *sweeper) chargeLast(w *Window, e *Epoch, arrivals []Arrival) {
	others, last := arrivals[:len(arrivals)-1], arrivals[len(arrivals)-1]
	s.waiters, s.waits = s.waiters[:0], s.waits[:0]
	var waited time.Duration
	for _, a := range others {
		wait := span{a.Enter, last.Enter}
		if a.Leave != Unknown {
			wait.until = min(wait.until, a.Leave)
		}
		s.waiters, s.waits, waited = append(s.waiters, a.Rank), append(s.waits, wait), waited+wait.length()
	}
	own := s.charge(culprit{last.Rank, FenceEpoch, Occasion{Window: w.ID, Epoch: e.Number, Site: last.Site}}, s.waiters, s.waits)
	if !e.Partial {
		e.Holder, e.Waited = last.Rank, waited
	}
	if s.charging {
		s.byRank[last.Rank].Delays[FenceEpoch].Lead += min(last.Enter.Sub(others[len(others)-1].Enter), own)
		for _, a := range arrivals {
			s.byRank[a.Rank].Fences++
		}
	}
}

func (u *Use) addFence(m *meeting, partial bool) {
	var rest time.Duration // in the fence, once all had come
	for _, a := range m.arrivals {
		rest += max(a.Leave.Sub(m.arrivals[len(m.arrivals)-1].Enter), 0)
	}
	if m.origins > 0 {
		u.Measured, u.Idle, u.Moving = u.Measured+m.origins, u.Idle+m.idle, u.Moving+m.busy+rest
	} else if !m.excused && !partial {
		u.Empty, u.EmptyCost = u.Empty+1, u.EmptyCost+rest
	}
}
