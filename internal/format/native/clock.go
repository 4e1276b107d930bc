package native

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// Ticks become the run's time in two steps, each a straight line. The first gives the host's CLOCK_MONOTONIC. It runs
// through the earliest and latest checkpoints of all ranks that share the clock, so that their order of events is kept
// exactly. The second takes away how far that clock was ahead of rank 0's, and runs through the measurements of that.

// clock is what the ranks that share one know about it.
type clock struct {
	ID   string  `json:"id"`
	Rank int32   `json:"rank"` // the lowest that has it
	From reading `json:"from"`
	To   reading `json:"to"`
	// Unix is the time of day at From, in nanoseconds.
	Unix    int64    `json:"unix_ns"`
	Offsets []offset `json:"offsets,omitempty"`
}

type reading struct {
	Tick      uint64 `json:"tick"`
	Monotonic int64  `json:"monotonic_ns"`
}

// offset says that when a clock read At, it was so far ahead of rank 0's.
type offset struct {
	At    int64 `json:"at_ns"`
	Ahead int64 `json:"ahead_ns"`
	Error int64 `json:"error_ns"`
}

func (f *rankFile) clock() clock {
	c := clock{ID: cmp.Or(f.process.get("clock"), f.process.get("host")), Rank: f.Rank, Unix: f.BeginUnix,
		From: reading{f.Begin.Tick, f.Begin.Monotonic}, To: reading{f.latest().Tick, f.latest().Monotonic}}
	for _, measured := range f.offsets {
		number := func(key string) int64 { n, _ := strconv.ParseInt(measured.get(key), 10, 64); return n }
		c.Offsets = append(c.Offsets, offset{number("at"), number("ahead"), number("error")})
	}
	return c
}

func (c clock) nsPerTick() float64 {
	return float64(c.To.Monotonic-c.From.Monotonic) / float64(c.To.Tick-c.From.Tick)
}

func (c clock) plausible() bool { return c.nsPerTick() >= 0.01 && c.nsPerTick() <= 1000 }

func allPlausible(all []clock) bool {
	return len(all) > 0 && !slices.ContainsFunc(all, func(c clock) bool { return !c.plausible() })
}

// clocks merges what ranks know, by the clock's identity.
type clocks map[string]clock

func (all clocks) add(c clock) {
	known, seen := all[c.ID]
	if seen {
		c.Rank = min(c.Rank, known.Rank)
		if known.From.Tick < c.From.Tick {
			c.From, c.Unix = known.From, known.Unix
		}
		if known.To.Tick > c.To.Tick {
			c.To = known.To
		}
		if len(known.Offsets) > len(c.Offsets) {
			c.Offsets = known.Offsets
		}
	}
	if c.plausible() {
		all[c.ID] = c
	}
}

func (all clocks) sorted() []clock {
	return slices.SortedFunc(maps.Values(all), func(a, b clock) int { return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.ID, b.ID)) })
}

// frame is the run's time: the reference clock, counted from the first event.
type frame struct {
	first  clock // of the first rank that was recorded, which need not be rank 0
	origin int64 // on the reference clock
}

func frameOf(all []clock) *frame {
	f := &frame{first: all[0]}
	earliest := int64(math.MaxInt64)
	for _, c := range all {
		earliest = min(earliest, int64(scaleOf(c, f).start))
	}
	f.origin = earliest
	return f
}

func (f *frame) timeOfDay() time.Time {
	return time.Unix(0, f.first.Unix-int64(scaleOf(f.first, f).start))
}

// scale turns a clock's ticks into the run's time.
type scale struct {
	trace.Clock
	tick      uint64
	monotonic int64      // at that tick
	start     trace.Time // at that tick
	nsPerTick float64
}

// scaleOf starts at 0 if there is no frame.
func scaleOf(c clock, f *frame) scale {
	s := scale{tick: c.From.Tick, monotonic: c.From.Monotonic, nsPerTick: c.nsPerTick()}
	if f == nil {
		return s
	}
	s.Clock = c.correction(f.first)
	s.start = trace.Time(c.From.Monotonic - int64(s.Offset) - f.origin)
	s.nsPerTick /= 1 + s.Drift
	return s
}

// correction gives a clock's offset at From, and its drift.
func (c clock) correction(first clock) trace.Clock {
	switch {
	case c.ID == first.ID && (c.Rank == 0 || len(c.Offsets) == 0):
		return trace.Clock{Method: trace.SameClock}
	case len(c.Offsets) == 0:
		ahead := (c.From.Monotonic - c.Unix) - (first.From.Monotonic - first.Unix)
		return trace.Clock{Method: trace.TimeOfDay, Offset: time.Duration(ahead) + first.correction(first).Offset}
	}
	start, end := c.Offsets[0], c.Offsets[len(c.Offsets)-1]
	gain := float64(end.Ahead-start.Ahead) / float64(end.At-start.At) // in each second of its own
	switch {
	case end.At <= start.At || math.Abs(gain) > 0.5:
		return trace.Clock{Method: trace.MeasuredOnce, Offset: time.Duration(start.Ahead), Error: time.Duration(start.Error)}
	case max(end.Ahead-start.Ahead, start.Ahead-end.Ahead) <= start.Error+end.Error:
		// One offset fits both measurements. In a short run a line through them would take their noise for a fast drift.
		ahead := (max(start.Ahead-start.Error, end.Ahead-end.Error) + min(start.Ahead+start.Error, end.Ahead+end.Error)) / 2
		bound := func(o offset) time.Duration { return time.Duration(ahead-o.Ahead).Abs() + time.Duration(o.Error) }
		return trace.Clock{Method: trace.MeasuredTwice, Offset: time.Duration(ahead), Error: max(bound(start), bound(end))}
	}
	return trace.Clock{Method: trace.MeasuredTwice, Drift: gain / (1 - gain), Error: time.Duration(max(start.Error, end.Error)),
		Offset: time.Duration(start.Ahead + int64(math.Round(gain*float64(c.From.Monotonic-start.At))))}
}

func (s scale) duration(ticks int64) time.Duration {
	const limit = 2 * float64(trace.LongestRun)
	return time.Duration(math.Round(max(-limit, min(float64(ticks)*s.nsPerTick, limit))))
}

func (s scale) time(tick uint64) trace.Time {
	return s.start + trace.Time(s.duration(int64(tick-s.tick)))
}

func (s scale) timeOfMonotonic(ns int64) trace.Time {
	return s.start + trace.Time(float64(ns-s.monotonic)/(1+s.Drift))
}
