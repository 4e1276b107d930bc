package index

import (
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// A reading holds until the next. A running total is shown as its rate instead. But tools call gauges totals too, and that shows
// only once all has been read, so both lanes are written.

// readings are those of one metric on one thread.
type readings struct {
	levels, rates *lanes.Writer // the second may be nil
	time          int64
	value         float64
}

// trend is what a metric has done on any thread.
type trend struct{ rose, fell atomic.Bool }

func (b *threadBuilder) read(e *trace.Event, at int64) {
	if uint(e.Tag) >= uint(len(b.Metrics)) {
		return
	}
	m, r, value := &b.Metrics[e.Tag], b.readings[e.Tag], float64(e.Number)
	if m.Real {
		value = math.Float64frombits(uint64(e.Number))
	}
	const largest = 1e290 // so that a rate is finite too
	if !(math.Abs(value) < largest) {
		return
	} else if r == nil {
		lane := func(letter byte) *lanes.Writer {
			return b.Lane(laneOf(letter, b.id.rank(), b.id.thread(), int(e.Tag)).String(), lanes.Shape{Values: true})
		}
		if b.readings[e.Tag] = (&readings{levels: lane(metric), time: at, value: value}); m.Accumulated {
			b.readings[e.Tag].rates = lane(rate)
		}
		return
	}
	if t := &b.trends[e.Tag]; value < r.value {
		t.fell.Store(true)
	} else if value > r.value && !t.rose.Load() {
		t.rose.Store(true)
	}
	r.levels.Add(lanes.Item{Start: r.time, End: at, Value: r.value})
	if r.rates != nil && at > r.time {
		r.rates.Add(lanes.Item{Start: r.time, End: at, Value: (value - r.value) * 1e9 / float64(at-r.time)})
	}
	r.time, r.value = at, value
}

func (b *threadBuilder) finishMetrics() {
	for _, id := range slices.Sorted(maps.Keys(b.readings)) {
		r := b.readings[id]
		b.thread.Metrics = append(b.thread.Metrics, int(id))
		r.levels.Add(lanes.Item{Start: r.time, End: b.thread.End, Value: r.value})
		if r.levels.Close(); r.rates != nil {
			r.rates.Close()
		}
	}
	clear(b.readings)
}

func (j *job) describeMetrics() (all []Metric) {
	for i, m := range j.Metrics {
		isRate := m.Accumulated && j.trends[i].rose.Load() && !j.trends[i].fell.Load()
		if isRate {
			m.Unit += "/s"
		}
		all = append(all, Metric{m.Name, m.Unit, isRate})
	}
	return all
}

// shownFor gives the lane of rates in place of a running total's.
func (s *snapshot) shownFor(id LaneID) LaneID {
	if all := s.facts(Calls).Layout.Metrics; id.letter == metric && id.numbers[2] < len(all) && all[id.numbers[2]].IsRate {
		id.letter = rate
	}
	return id
}
