package index

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// HeatQuery asks for the share of time that ranks spent in MPI, or waiting.
type HeatQuery struct {
	From, Until   int64
	Columns, Rows int
	First, Last   int // ranks
	Waiting       bool
}

// Heat is a grid of shares.
type Heat struct {
	Rows    int    `json:"rows"`
	Columns int    `json:"columns"`
	Cells   []byte `json:"cells"`
	Stride  int    `json:"stride"`
}

const (
	fullHeat = 200
	noHeat   = 255
)

// Heat looks at a sample of the ranks where there are very many.
func (x *Index) Heat(ctx context.Context, q HeatQuery) (Heat, error) {
	return ask(ctx, x, func(s *snapshot) (Heat, error) { return s.heat(q) })
}

func (s *snapshot) heat(q HeatQuery) (Heat, error) {
	const mostRanks = 2048
	layout := &s.facts(Calls).Layout
	ranks := min(q.Last, layout.Ranks-1) - q.First + 1
	if ranks <= 0 {
		return Heat{}, ErrNotFound
	}
	h := Heat{Rows: min(q.Rows, ranks), Columns: q.Columns, Stride: (ranks + mostRanks - 1) / mostRanks}
	h.Cells = make([]byte, h.Rows*h.Columns)
	return h, s.each(h.Rows, func(r *readers, row int) {
		busy, seen := newColumns(&q), newColumns(&q)
		for rank := q.First + row*ranks/h.Rows; rank < q.First+(row+1)*ranks/h.Rows; rank += h.Stride {
			if p := layout.process(rank); p != nil && (!q.Waiting || s.has(Waits)) {
				q.addRank(r, p, busy, seen)
			}
		}
		for i, all := range seen.times {
			if h.Cells[row*h.Columns+i] = noHeat; all > seen.width/1e6 {
				h.Cells[row*h.Columns+i] = byte(math.Round(fullHeat * min(busy.times[i]/all, 1)))
			}
		}
	})
}

// leadingThreads gives those that call MPI, or else the first that has calls.
func (p *Process) leadingThreads() iter.Seq2[int, Thread] {
	return func(yield func(int, Thread) bool) {
		first := slices.IndexFunc(p.Threads, func(t Thread) bool { return t.CallsMPI })
		if first < 0 {
			first = max(slices.IndexFunc(p.Threads, func(t Thread) bool { return t.Depths > 0 }), 0)
		}
		for i, t := range p.Threads {
			if (i == first || t.CallsMPI) && !yield(i, t) {
				return
			}
		}
	}
}

func (q *HeatQuery) addRank(r *readers, p *Process, busy, seen columns) {
	for i, t := range p.leadingThreads() {
		id := laneOf(innermost, p.Rank, i)
		if q.Waiting {
			id.letter = waiting
		}
		seen.spread(t.Begin, t.End, t.End-t.Begin)
		// Waits are all of the first kind too. A bucket's time is spread evenly over it.
		r.lane(id).Buckets(lanes.LevelFor(busy.width/2), q.From, q.Until, func(b *lanes.Bucket) {
			if long := &b.Long; b.HasLong && long.Kind == kindMPI {
				busy.spread(long.Start, long.End, long.End-long.Start)
			} else if b.HasLong && long.ID == untraced {
				seen.spread(long.Start, long.End, long.Start-long.End)
			}
			busy.spread(b.Parts[kindMPI].Start, b.Parts[kindMPI].End, b.Parts[kindMPI].Time)
		})
	}
}

type columns struct {
	times []float64
	from  int64
	width float64
}

func newColumns(q *HeatQuery) columns {
	return columns{make([]float64, q.Columns), q.From, float64(q.Until-q.From) / float64(q.Columns)}
}

// parts shares a time out evenly over the columns of a stretch.
func (c columns) parts(start, end, time int64) iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		from, until := float64(start-c.from)/c.width, float64(end-c.from)/c.width
		for i := int(min(max(from, 0), float64(len(c.times)))); time != 0 && i < len(c.times) && float64(i) < until; i++ {
			if !yield(i, float64(time)*(min(until, float64(i+1))-max(from, float64(i)))/(until-from)) {
				return
			}
		}
	}
}

func (c columns) spread(start, end, time int64) {
	for i, part := range c.parts(start, end, time) {
		c.times[i] += part
	}
}
