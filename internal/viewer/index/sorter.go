package index

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/analysis/cores"
	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// sorter takes records for many lanes in any order, and gives them back lane by lane, in the order of their first words. It keeps
// them in sorted runs, which go to a temporary file when there are many.
type sorter struct {
	store *spill.Store
	width int
	lock  sync.Mutex
	runs  map[LaneID][]spill.Log
	all   []*sorting
}

func newSorter(width int) *sorter {
	const memory = 64 << 20
	return &sorter{store: spill.NewStore(memory, "", "indexing this much"), width: width, runs: map[LaneID][]spill.Log{}}
}

// sorting is one goroutine's way into a sorter.
type sorting struct {
	*sorter
	words  []int64
	places map[LaneID][]int32 // in words
}

func (s *sorter) entrance() *sorting {
	s.all = append(s.all, &sorting{sorter: s, places: map[LaneID][]int32{}})
	return s.all[len(s.all)-1]
}

// add takes no more words than the width.
func (s *sorting) add(lane LaneID, words ...int64) {
	const mostWords = 4 << 20
	s.places[lane] = append(s.places[lane], int32(len(s.words)))
	s.words = append(append(s.words, words...), make([]int64, s.width-len(words))...)
	if len(s.words) > mostWords {
		s.flush()
	}
}

func (s *sorting) flush() {
	const blockSize = 8 << 10
	w := spill.NewWriter(s.store, s.width, blockSize)
	for lane, places := range s.places {
		slices.SortFunc(places, func(a, b int32) int { return cmp.Or(cmp.Compare(s.words[a], s.words[b]), cmp.Compare(a, b)) })
		for _, at := range places {
			w.Write(s.words[at : int(at)+s.width])
		}
		run := w.Finish()
		s.lock.Lock()
		s.runs[lane] = append(s.runs[lane], run)
		s.lock.Unlock()
	}
	s.words = s.words[:0]
	clear(s.places)
}

// drain writes each lane with a function, on all cores.
func (s *sorter) drain(j *job, done func(share float64), shape func(LaneID) lanes.Shape, write func(LaneID, *lanes.Writer, []int64)) error {
	for _, entrance := range s.all {
		entrance.flush()
	}
	ids := slices.Collect(maps.Keys(s.runs))
	return cores.Share(j.ctx, runtime.GOMAXPROCS(0), len(ids), func(ctx context.Context, tasks iter.Seq[int]) error {
		b := j.file.Builder()
		defer b.Close()
		var taken uint16
		for i := range tasks {
			w := b.Lane(ids[i].String(), shape(ids[i]))
			for _, words := range spill.Merge(s.runs[ids[i]]) {
				if taken++; taken == 0 && ctx.Err() != nil {
					break
				}
				write(ids[i], w, words)
			}
			w.Close()
			done(float64(i) / float64(len(ids)))
		}
		return cmp.Or(s.store.Failure(), j.file.Failure())
	})
}
