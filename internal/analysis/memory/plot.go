package memory

import (
	"context"
	"math/bits"
	"sync/atomic"

	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/trace"
)

// Plot has the samples of one variable in a grid of offset by time.
type Plot struct {
	Time          trace.Range
	Offset, Bytes uint64 // what the rows cover
	Columns, Rows int
	Weights       []uint64 // row by row, from the lowest offsets
}

// Plot reads the samples again, for a result with a Focus. It has fewer rows than were asked for if elements would be cut.
func (r *Result) Plot(ctx context.Context, columns, rows int) (*Plot, error) {
	f := r.Focus
	element := uint64(max(f.Shape.ElementBytes, 1))
	first, last := uint64(f.Offsets.First)/element, uint64(f.Offsets.Last)/element
	p := &Plot{Time: r.Span, Offset: first * element, Bytes: max((last-first+1)*element, 1), Columns: columns, Rows: int(min(uint64(rows)-1, last-first) + 1)}
	p.Weights = make([]uint64, p.Columns*p.Rows)
	var ranks []trace.Rank
	for i := range f.Ranks {
		if f.Ranks[i].Samples > 0 {
			ranks = append(ranks, f.Ranks[i].Rank)
		}
	}
	_, err := samples.Read(ctx, r.Sampling, ranks, r.Choice.Range, func() samples.Visitor { return plotter{p, f.ID} })
	return p, err
}

type plotter struct {
	*Plot
	variable trace.VariableID
}

func (plotter) Begin(trace.Rank)  {}
func (plotter) End(*samples.Rank) {}

// Visit leaves out what a job that is still running has added since.
func (p plotter) Visit(batch []trace.Sample) {
	for i := range batch {
		if s := &batch[i]; s.Variable == p.variable && HasAddress(s) && p.Time.Contains(s.Time) && s.Offset-p.Offset < p.Bytes {
			column := scale(uint64(s.Time-p.Time.From), uint64(p.Time.Until-p.Time.From), p.Columns)
			atomic.AddUint64(&p.Weights[scale(s.Offset-p.Offset, p.Bytes, p.Rows)*p.Columns+column], s.Weight)
		}
	}
}

// scale gives which of so many equal parts of a whole a number is in.
func scale(n, whole uint64, parts int) int {
	high, low := bits.Mul64(n, uint64(parts))
	part, _ := bits.Div64(high, low, whole)
	return int(part)
}
