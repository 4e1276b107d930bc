package dumpi

import (
	"math"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Ranks on one host share a clock, and the files do not relate those of different hosts. But in a barrier or a
// reduction to all, no rank leaves before all have entered. So each such call on the world, here a meeting, bounds the
// offset between two hosts from both sides. The tightest of the first few and of the last few give offset and drift.

const (
	meetingsKept = 16 // at each end
	mostDrift    = 1e-3
)

// landmarks are the moments of a rank by which its clock can be set.
type landmarks struct {
	initialised int64
	hasInit     bool
	hasFinalize bool // with its time
	meetings    int64
	early, late [meetingsKept]interval // `late` is a ring
}

type interval struct{ from, until int64 }

func (l *landmarks) noteMeeting(r *record) {
	during := interval{r.start, r.stop}
	if r.mask&hasWall == 0 {
		during = interval{math.MinInt64, math.MaxInt64}
	}
	if l.meetings < meetingsKept {
		l.early[l.meetings] = during
	}
	l.late[l.meetings%meetingsKept] = during
	l.meetings++
}

func (l *landmarks) meeting(n int64) (during interval, kept bool) {
	switch {
	case n < 0 || n >= l.meetings:
		return during, false
	case n < meetingsKept:
		return l.early[n], true
	}
	return l.late[n%meetingsKept], n >= l.meetings-meetingsKept
}

// clock turns a host's times into the run's.
type clock struct {
	zero  int64 // what it reads at time 0, drift aside
	pivot int64 // where drift has no effect
	drift float64
}

func (c *clock) time(reading int64) trace.Time {
	if c.drift != 0 {
		reading -= int64(float64(reading-c.pivot) * c.drift)
	}
	return trace.Time(reading - c.zero)
}

// host is the ranks that are known to share a clock. A rank with no header is alone.
type host []*rankFile

// meeting gives the time in which all its ranks were in one.
func (h host) meeting(n int64) (all interval, known bool) {
	all = interval{math.MinInt64, math.MaxInt64}
	for _, f := range h {
		if during, kept := f.meeting(n); kept && !f.hides(barrier, reducesAll) {
			all = interval{max(all.from, during.from), min(all.until, during.until)}
		}
	}
	return all, all.from != math.MinInt64
}

// start is when it was first seen to have started MPI, or failing that to do anything.
func (h host) start() (at int64, isInit bool) {
	at = math.MaxInt64
	for _, f := range h {
		if f.hasInit && (!isInit || f.initialised < at) {
			at, isInit = f.initialised, true
		} else if !isInit {
			at = min(at, f.first)
		}
	}
	return at, isInit
}

// readsTimeOfDay tells that clock from the time since booting.
func (f *rankFile) readsTimeOfDay() bool {
	const since2000 = 946_684_800
	return f.first/1e9 > since2000
}

// reference is the first rank's host, with what all others are compared to.
type reference struct {
	host
	start       int64
	count       int64
	early, late map[int64]interval
}

func newReference(h host) *reference {
	r := &reference{host: h, count: h[0].meetings, early: map[int64]interval{}, late: map[int64]interval{}}
	r.start, _ = h.start()
	for i := range int64(meetingsKept) {
		if during, known := h.meeting(i); known && 2*i < r.count {
			r.early[i] = during
		}
		if during, known := h.meeting(r.count - 1 - i); known && 2*(r.count-1-i) >= r.count {
			r.late[r.count-1-i] = during
		}
	}
	return r
}

// bound is how far a host's clock was ahead at one of its readings.
type bound struct{ at, least, most int64 }

func (b bound) middle() int64 { return b.least + (b.most-b.least)/2 }
func (b bound) error(offset int64) time.Duration {
	return time.Duration(max(offset-b.least, b.most-offset))
}

func (h host) tightest(meetings map[int64]interval) (best bound, found bool) {
	for n, theirs := range meetings {
		own, known := h.meeting(n)
		b := bound{own.until, own.from - theirs.until, own.until - theirs.from}
		if width, least := b.most-b.least, best.most-best.least; known && width >= 0 &&
			(!found || width < least || width == least && b.at < best.at) {
			best, found = b, true
		}
	}
	return best, found
}

// align says how a host's clock relates to the reference. `atStart` is set if only the start of MPI could tell.
func (h host) align(r *reference) (said trace.Clock, pivot int64, atStart bool) {
	const startSkew = 2e9 // ranks leave MPI_Init within this many nanoseconds
	bothReadTimeOfDay := h[0].readsTimeOfDay() && r.host[0].readsTimeOfDay()
	// A clock is left as it is, if that fits what is known and it may well be right.
	mayAgree := h[0].host == "" || r.host[0].host == "" || bothReadTimeOfDay
	choose := func(b bound) int64 {
		if mayAgree && b.least <= 0 && b.most >= 0 {
			return 0
		}
		return b.middle()
	}
	early, hasEarly := h.tightest(r.early)
	late, hasLate := h.tightest(r.late)
	if !hasEarly && !hasLate {
		start, _ := h.start()
		offset := start - r.start
		switch {
		case bothReadTimeOfDay:
			return trace.Clock{Method: trace.TimeOfDay}, 0, false
		case mayAgree && max(offset, -offset) < startSkew:
			return trace.Clock{Method: trace.Unmeasured}, 0, false
		}
		return trace.Clock{Method: trace.Unmeasured, Offset: time.Duration(offset)}, 0, true
	}
	if !hasEarly {
		early, hasLate = late, false
	}
	if both := (bound{0, max(early.least, late.least), min(early.most, late.most)}); hasLate && both.least <= both.most {
		offset := choose(both)
		return trace.Clock{Method: trace.MeasuredTwice, Offset: time.Duration(offset), Error: max(early.error(offset), late.error(offset))}, 0, false
	}
	if drift := float64(late.middle()-early.middle()) / float64(late.at-early.at); hasLate && math.Abs(drift) < mostDrift {
		return trace.Clock{Method: trace.MeasuredTwice, Offset: time.Duration(early.middle()), Drift: drift,
			Error: max(early.error(early.middle()), late.error(late.middle()))}, early.at, false
	}
	offset := choose(early)
	return trace.Clock{Method: trace.MeasuredOnce, Offset: time.Duration(offset), Error: early.error(offset)}, 0, false
}

// mayShareClock tells apart hosts that have one name, as containers may, by their first meeting or their start.
func (f *rankFile) mayShareClock(other *rankFile) bool {
	const longestStart = 600e9
	if both, _ := (host{f, other}).meeting(0); both.from > both.until || f.missesInTime(other) {
		return false
	}
	return !f.hasInit || !other.hasInit || max(f.initialised-other.initialised, other.initialised-f.initialised) < longestStart
}

func hostsOf(ranks []*rankFile) (hosts []host) {
	byName := map[string]int{}
	for _, f := range ranks {
		if !f.isTimed() {
			continue
		}
		i, seen := byName[f.host]
		if !seen {
			byName[f.host] = len(hosts)
		}
		if !seen || f.host == "" || !f.mayShareClock(hosts[i][0]) {
			i, hosts = len(hosts), append(hosts, nil)
		}
		hosts[i] = append(hosts[i], f)
	}
	return hosts
}

// setClocks puts all ranks on the first one's clock, from the run's first event on.
func setClocks(ranks []*rankFile, d *trace.Definitions) {
	hosts := hostsOf(ranks)
	d.Origin = d.Started
	if d.Untimed = hosts == nil; d.Untimed {
		return
	}
	first := newReference(hosts[0])
	var atStart []trace.Rank
	byStart, zero := map[*rankFile]bool{}, int64(math.MaxInt64)
	for i, h := range hosts {
		var said trace.Clock
		var pivot int64
		var isAtStart bool
		if i > 0 {
			said, pivot, isAtStart = h.align(first)
		}
		for _, f := range h {
			f.process.Clock, f.clock, byStart[f] = said, clock{int64(said.Offset), pivot, said.Drift}, isAtStart
			zero = min(zero, int64(f.clock.time(f.first)))
		}
	}
	if d.ClockOrigin = zero; hosts[0][0].readsTimeOfDay() {
		d.Origin = time.Unix(0, zero)
	}
	for _, f := range ranks {
		p := f.process
		if f.isTimed() {
			f.clock.zero += zero
			p.Begin, p.End = f.clock.time(f.first), f.clock.time(f.last)
		}
		if !d.Origin.IsZero() {
			p.Origin = d.Origin.Add(p.Begin.Sub(0))
		}
		if byStart[f] {
			atStart = append(atStart, p.Rank)
		}
	}
	if atStart != nil {
		d.Warnings = append(d.Warnings, units.Numbered("rank", atStart)+": the clock is not the first rank's, and no barrier or "+
			"MPI_Allreduce on the world relates the two, so it was set by the return of MPI_Init, with an unknown error")
	}
}
