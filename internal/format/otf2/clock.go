package otf2

import (
	"math"
	"math/bits"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// scale turns corrected ticks into the model's time. It multiplies by a tick's length in fixed point, with 64 bits
// of fraction. That is rounded up, so a whole number of nanoseconds comes out exactly.
type scale struct {
	origin          int64 // the tick at Time 0
	whole, fraction uint64
	mostTicks       uint64 // in maxSpan
}

func newScale(ticksPerSecond uint64) scale {
	fraction, rest := bits.Div64(1e9%ticksPerSecond, 0, ticksPerSecond)
	s := scale{whole: 1e9 / ticksPerSecond, fraction: fraction + min(rest, 1), mostTicks: math.MaxInt64}
	if high, low := bits.Mul64(ticksPerSecond, uint64(maxSpan/time.Second)); high == 0 {
		s.mostTicks = min(low, s.mostTicks)
	}
	return s
}

// nanoseconds takes up to mostTicks.
func (s *scale) nanoseconds(ticks uint64) int64 {
	part, _ := bits.Mul64(ticks, s.fraction)
	return int64(ticks*s.whole + part)
}

func (s *scale) time(tick int64) trace.Time {
	return trace.Time(s.nanoseconds(uint64(tick - s.origin)))
}

func (s *scale) duration(ticks int64) time.Duration {
	if ticks < 0 {
		return -time.Duration(s.nanoseconds(min(-uint64(ticks), s.mostTicks)))
	}
	return time.Duration(s.nanoseconds(min(uint64(ticks), s.mostTicks)))
}

// offset is what had to be added to a location's clock at one of its ticks.
type offset struct {
	at     uint64
	amount int64
}

// line corrects the ticks up to `until`, as libotf2 does: by the straight line through two offsets.
type line struct {
	offset
	slope float64
	until uint64
}

func (l *line) correct(tick uint64) int64 {
	if l.slope == 0 {
		return int64(tick) + l.amount
	}
	return int64(tick) + l.amount + int64(math.RoundToEven(l.slope*float64(int64(tick-l.at))))
}

// correction is a location's lines, in order. The first and last go on without end.
type correction []line

func newCorrection(offsets []offset) correction {
	if len(offsets) < 2 {
		return correction{{until: math.MaxUint64}}
	}
	lines := make(correction, len(offsets)-1)
	for i := range lines {
		from, to := offsets[i], offsets[i+1]
		lines[i] = line{from, float64(to.amount-from.amount) / float64(to.at-from.at), to.at}
	}
	lines[len(lines)-1].until = math.MaxUint64
	return lines
}

// from drops the lines that end before a tick.
func (c correction) from(tick uint64) correction {
	for tick > c[0].until {
		c = c[1:]
	}
	return c
}

// skew sums up a location's offsets.
type skew struct {
	measured bool
	ahead    int64 // ticks, at the first event
	drift    float64
}

func clockOf(own, first skew, sameHost bool, s scale) trace.Clock {
	switch {
	case own.measured && (own.ahead != first.ahead || own.drift != first.drift || !sameHost):
		return trace.Clock{Method: trace.MeasuredTwice, Offset: s.duration(own.ahead - first.ahead), Drift: own.drift - first.drift}
	case sameHost:
		return trace.Clock{Method: trace.SameClock}
	}
	return trace.Clock{Method: trace.Unmeasured}
}
