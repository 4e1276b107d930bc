package index

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// Moment is a column of the overview. It covers the threads that the heat map does.
type Moment struct {
	// Shares is by kind, of the time recorded.
	Shares [lanes.Kinds]float32 `json:"shares"`
	// Region has the most time of the last kind.
	Region int32 `json:"region"`
}

// tally is the time in each column of the overview.
type tally struct {
	seen    columns
	kinds   [lanes.Kinds]columns
	regions []map[int32]float64 // of the last kind
}

func newTally(q *HeatQuery) *tally {
	t := &tally{seen: newColumns(q)}
	for kind := range t.kinds {
		t.kinds[kind] = newColumns(q)
	}
	for range q.Columns {
		t.regions = append(t.regions, map[int32]float64{})
	}
	return t
}

func (t *tally) add(kind uint8, id int32, start, end, time int64) {
	if id == untraced {
		t.seen.spread(start, end, -time)
	} else if t.kinds[kind].spread(start, end, time); kind == kindOther {
		for i, part := range t.seen.parts(start, end, time) {
			t.regions[i][id] += part
		}
	}
}

// addBucket books each kind's time to its dominant region, as a bucket keeps no more.
func (t *tally) addBucket(b *lanes.Bucket) {
	if long := &b.Long; b.HasLong {
		t.add(long.Kind, long.ID, long.Start, long.End, long.End-long.Start)
	}
	for kind := range b.Parts {
		if p := &b.Parts[kind]; p.Items > 0 {
			t.add(uint8(kind), p.DominantID, p.Start, p.End, p.Time)
		}
	}
}

func (t *tally) merge(more *tally) {
	for i, regions := range more.regions {
		t.seen.times[i] += more.seen.times[i]
		for kind := range t.kinds {
			t.kinds[kind].times[i] += more.kinds[kind].times[i]
		}
		for id, time := range regions {
			t.regions[i][id] += time
		}
	}
}

func (t *tally) moment(i int) (m Moment) {
	seen, regions := t.seen.times[i], t.regions[i]
	if seen <= t.seen.width/1e6 {
		return m
	}
	for kind := range t.kinds {
		m.Shares[kind] = float32(math.Round(1000*min(t.kinds[kind].times[i]/seen, 1)) / 1000)
	}
	if len(regions) > 0 {
		m.Region = slices.MaxFunc(slices.Sorted(maps.Keys(regions)), func(a, b int32) int { return cmp.Compare(regions[a], regions[b]) })
	}
	return m
}

// overview sums up the whole run.
func (s *snapshot) overview() (moments []Moment, err error) {
	const width, ranksInTask = 512, 32
	layout := &s.facts(Calls).Layout
	q := &HeatQuery{Until: layout.Duration, Columns: width}
	all, tasks := newTally(q), slices.Collect(slices.Chunk(layout.Processes, ranksInTask))
	var lock sync.Mutex
	err = s.each(len(tasks), func(r *readers, task int) {
		t := newTally(q)
		for _, p := range tasks[task] {
			for i, thread := range p.leadingThreads() {
				t.seen.spread(thread.Begin, thread.End, thread.End-thread.Begin)
				r.lane(laneOf(innermost, p.Rank, i)).Buckets(lanes.LevelFor(t.seen.width/2), q.From, q.Until, t.addBucket)
			}
		}
		lock.Lock()
		defer lock.Unlock()
		all.merge(t)
	})
	for i := range width {
		moments = append(moments, all.moment(i))
	}
	return moments, err
}
