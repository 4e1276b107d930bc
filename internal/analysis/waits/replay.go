package waits

import (
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// A sweep also replays the run in a few scenarios. In each, a lane is some time ahead of where it really was. Work that a
// scenario changes adds to that lead. A call begins when its lane gets there, goes on when all that it depends on has come in
// the scenario, and then takes as long as it really did from that point.

// scenarios is how many one sweep can replay.
const scenarios = 3

// In the first sweep these two are used. A later one has a scenario for each top cause.
const (
	idealNetwork = iota
	asAsked
)

// replay is what the lanes share.
type replay struct {
	isFirst bool
	// pool is the work so far that each rank has to take over from others.
	pool    [scenarios]float64
	pools   bool
	working trace.Time // the latest entry into MPI_Finalize
	// window is the longest time of a lane between starting and ending MPI, as in a profile: really, and on an ideal network.
	window, idealWindow float64
}

type laneReplay struct {
	begin, working trace.Time    // of its first event, and of the return from MPI_Init
	useful         time.Duration // its time outside MPI from then to MPI_Finalize
	ahead          [scenarios]float64
	paid, owed     [scenarios]float64 // from the pool, and to it

	tracks  bool
	changes []*changes // by slot; nil if no scenario changes it
	causes  []int8     // by slot: the scenario that balances it, or -1
}

// changes says what becomes of a stretch of some length in each scenario.
type changes [scenarios]struct {
	cut    float64 // the share that is taken away
	add    float64 // the time that is put in its place
	pooled float64 // the share that each rank has to do
}

func (r *laneReplay) work(slot int32, d time.Duration) {
	c := r.changes[slot]
	if c == nil {
		return
	}
	for k := range c {
		r.ahead[k] += c[k].cut*float64(d) - c[k].add
		r.owed[k] += c[k].pooled * float64(d)
	}
}

func (s *sweep) momentOf(l *lane, at trace.Time, m *moment) {
	m.recorded, m.time = l.recorded.from, at
	t := float64(s.clamp(at))
	for k, ahead := range &l.replay.ahead {
		m.replayed[k] = t - ahead
	}
}

// now gives the entry into a lane's call.
func (s *sweep) now(l *lane, m *moment) { s.momentOf(l, l.enter, m) }

// pay makes a lane do its share of the pooled work.
func (s *sweep) pay(l *lane) {
	if !s.replay.pools {
		return
	}
	r := &l.replay
	for k := range scenarios {
		if s.replay.pool[k], r.owed[k] = s.replay.pool[k]+r.owed[k], 0; l == l.rank.lanes[0] {
			r.ahead[k], r.paid[k] = r.ahead[k]-(s.replay.pool[k]-r.paid[k]), s.replay.pool[k]
		}
	}
}

func (s *sweep) replayEntry(l *lane) {
	s.pay(l)
	s.now(l, &l.ready)
}

// replayWait takes a lane to where its call has all that it needs. It has done its share of what others pooled in the meantime.
func (s *sweep) replayWait(l *lane, ready trace.Time) {
	s.pay(l)
	entered, now := float64(s.clamp(l.enter)), float64(s.clamp(ready))
	for k, needed := range &l.ready.replayed {
		if own := entered - l.replay.ahead[k]; own > needed {
			needed = own
		}
		l.replay.ahead[k] = now - needed
	}
}

// replayCall takes the time of a call after that.
func (s *sweep) replayCall(l *lane, d time.Duration) {
	if s.replay.isFirst && l.function.isNetwork {
		l.replay.ahead[idealNetwork] += float64(d)
	}
	if l.replay.tracks && d > 0 {
		l.replay.work(l.slot, d)
	}
}

func (r *replay) noteEnd(l *lane, working span) {
	window := float64(working.length())
	r.working, r.window, r.idealWindow = max(r.working, working.until), max(r.window, window), max(r.idealWindow, window-l.replay.ahead[idealNetwork])
}

// extent runs from the first event to the last.
func (s *sweep) extent() span {
	all := span{from: trace.EndOfTime}
	for _, l := range s.lanes {
		all = span{min(all.from, s.clamp(l.replay.begin)), max(all.until, s.clamp(l.leave))}
	}
	return all
}

// predicted gives the length of the run in a scenario.
func (s *sweep) predicted(k int) time.Duration {
	var end float64
	for _, l := range s.lanes {
		end = max(end, float64(s.clamp(l.leave))-l.replay.ahead[k])
	}
	return max(rounded(end-float64(s.extent().from)), 0)
}
