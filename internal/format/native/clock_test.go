package native

import (
	"fmt"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/trace"
)

const measuringError = 1

// madeUpHost has a clock that is ahead of rank 0's and gains on it, and a counter of its own rate.
type madeUpHost struct {
	name              string
	ahead             int64
	drift, ticksPerNs float64
}

func (h madeUpHost) monotonic(t int64) int64 {
	return 1e15 + h.ahead + t + int64(math.Round(float64(t)*h.drift))
}
func (h madeUpHost) tick(t int64) uint64 { return 1e12 + uint64(math.Round(float64(t)*h.ticksPerNs)) }

// file is a rank that starts at true time `begin`, makes a call at `call`, and has a last checkpoint at `end`.
// Its time of day is 3 ms off for each rank.
func (h madeUpHost) file(rank int32, begin, call, end int64, measuredAt ...int64) []byte {
	f := builtFile(rank, 0, counter(kindThread, idRecv, 0, int64(h.tick(call)), 1))
	f.process = fields("host=" + h.name + "\x00")
	f.Begin = checkpoint{Tick: h.tick(begin), Monotonic: h.monotonic(begin)}
	f.Checkpoints[1] = checkpoint{Tick: h.tick(end), Monotonic: h.monotonic(end)}
	f.BeginUnix = 1.7e18 + begin + 3e6*int64(rank)
	for _, t := range measuredAt {
		f.offsets = append(f.offsets, fmt.Appendf(nil, "at=%d\x00ahead=%d\x00error=%d\x00", h.monotonic(t), h.monotonic(t)-1e15-t, int64(rank)*measuringError))
	}
	return f.live()
}

func bothRanks(t *testing.T, files ...[]byte) (first, second *trace.Process) {
	run := mustOpen(t, builtRun(t, files...))
	first, errFirst := run.Process(0)
	second, errSecond := run.Process(1)
	if errFirst != nil || errSecond != nil {
		t.Fatal(errFirst, errSecond)
	}
	return first, second
}

func near(got trace.Time, want int64) bool { return got.Sub(trace.Time(want)).Abs() <= 5 }

var reference = madeUpHost{name: "alpha", ticksPerNs: 2.5}

func TestOffsetAndDriftAreCorrected(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		other := madeUpHost{"beta", rapid.Int64Range(-1e14, 1e14).Draw(rt, "ahead"), rapid.Float64Range(-4e-4, 4e-4).Draw(rt, "drift"),
			rapid.Float64Range(1, 4).Draw(rt, "rate")}
		end := rapid.Int64Range(1e9, 1e14).Draw(rt, "end")
		call := rapid.Int64Range(1e6, end).Draw(rt, "call")
		first, second := bothRanks(t, reference.file(0, 500, call, end, 1e6, end), other.file(1, 0, call, end, 1e6, end))
		c := second.Clock
		if !near(first.Threads[0].Last.Since, call) || !near(second.Threads[0].Last.Since, call) || !near(first.Begin, 500) || second.Begin != 0 ||
			c.Method != trace.MeasuredTwice || !near(trace.Time(c.Offset), other.ahead) || math.Abs(c.Drift-other.drift) > 3e-9 || c.Error > 2*measuringError || c.Error < measuringError ||
			first.Clock != (trace.Clock{}) {
			rt.Fatalf("calls at %d and %d, want %d; clock %+v", first.Threads[0].Last.Since, second.Threads[0].Last.Since, call, c)
		}
	})
}

func TestClocksThatWereNotMeasuredTwice(t *testing.T) {
	other := madeUpHost{"beta", 7e9, 1e-4, 3}
	for _, c := range []struct {
		measuredAt []int64
		method     trace.ClockMethod
		offBy      time.Duration // after a second, the drift has come to 100 µs
	}{
		{[]int64{0}, trace.MeasuredOnce, 100 * time.Microsecond},
		{nil, trace.TimeOfDay, 3100 * time.Microsecond},
	} {
		_, second := bothRanks(t, reference.file(0, 0, 1e9, 2e9, c.measuredAt...), other.file(1, 0, 1e9, 2e9, c.measuredAt...))
		if since := second.Threads[0].Last.Since; second.Clock.Method != c.method || !near(since, 1e9+int64(c.offBy)) {
			t.Errorf("the call is at %d, by %+v", since, second.Clock)
		}
	}
}

func TestNoiseIsNotTakenForDrift(t *testing.T) {
	c := clock{ID: "beta", Offsets: []offset{{At: 50e6, Ahead: 7000, Error: 9000}, {At: 51e6, Ahead: -2000, Error: 3000}}}
	if got, want := c.correction(clock{}), (trace.Clock{Method: trace.MeasuredTwice, Offset: -500, Error: 16500}); got != want {
		t.Errorf("have %+v, want %+v", got, want)
	}
}

// The kernel may slew CLOCK_MONOTONIC, so ranks that last looked at it at different times see different rates.
func TestRanksOfAHostKeepTheirOrder(t *testing.T) {
	slewed := reference
	slewed.drift = 2e-4
	first, second := bothRanks(t, reference.file(0, 0, 1e9, 1e8), slewed.file(1, 0, 1e9, 5e9))
	if a, b := first.Threads[0].Last.Since, second.Threads[0].Last.Since; a != b || second.Clock.Method != trace.SameClock {
		t.Errorf("calls at the same tick are at %d and %d", a, b)
	}
}

func TestOffsetsAreInterpolatedAndExtended(t *testing.T) {
	for _, c := range []struct {
		offsets []offset
		want    map[uint64]trace.Time
	}{
		{[]offset{{At: 1000, Ahead: -50}, {At: 11000, Ahead: -70}}, map[uint64]trace.Time{0: 48, 6000: 6060, 16000: 16080}},
		{[]offset{{At: 60, Ahead: -50, Error: 10}}, map[uint64]trace.Time{60: 110, 16000: 16050}},
	} {
		s := scaleOf(clock{ID: "beta", Rank: 1, To: reading{16000, 16000}, Offsets: c.offsets}, &frame{first: clock{ID: "alpha"}})
		for tick, want := range c.want {
			if got := s.time(tick); got != want {
				t.Errorf("with %v, %d becomes %d, want %d", c.offsets, tick, got, want)
			}
		}
	}
}
