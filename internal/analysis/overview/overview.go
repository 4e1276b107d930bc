// Package overview sums a trace into a small grid of ranks by time, from which a picture of the whole is drawn.
// It reads each event once, on all cores, in memory that follows the grid and not the trace.
package overview

import (
	"context"
	"iter"
	"runtime"
	"sync"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/cores"
	"github.com/rankscope/rankscope/internal/trace"
)

// MostRegions is how many regions a grid can tell apart.
const MostRegions = 5

// Choice lays out a grid.
type Choice struct {
	Rows    [][]trace.Rank // the ranks that each row sums, all of them recorded
	Range   trace.Range    // neither empty nor endless
	Columns int            // at most
	// Regions, if there are any, are followed in place of MPI.
	Regions []trace.RegionID
}

// Cell is what the ranks of a row did in a column's time.
type Cell struct {
	// Recorded leaves out pauses, lost events, calls that never returned, and what lies outside a rank's trace.
	Recorded time.Duration
	// Lifecycle and InMPI are parts of Recorded. They treat threads as profile.Rank does.
	Lifecycle, InMPI time.Duration
	// OnHost and OnDevices have the self time, over all threads, of each of Choice.Regions and last of all others.
	OnHost, OnDevices [MostRegions + 1]time.Duration
}

// Grid has a cell for each row and Step of time. The last column ends with the range, and so may be shorter.
type Grid struct {
	Choice
	Step  time.Duration
	Cells [][]Cell
}

// Compute fills a grid. It fails if a rank cannot be opened.
func (c Choice) Compute(ctx context.Context, run trace.Run) (*Grid, error) {
	span := c.Range.Until.Sub(c.Range.From)
	g := &Grid{Choice: c, Step: (span-1)/time.Duration(c.Columns) + 1}
	g.Columns = int((span-1)/g.Step) + 1
	type task struct {
		row  int
		rank trace.Rank
	}
	var tasks []task
	for row, ranks := range c.Rows {
		g.Cells = append(g.Cells, make([]Cell, g.Columns))
		for _, rank := range ranks {
			tasks = append(tasks, task{row, rank})
		}
	}
	kinds := kindsOf(run.Definitions(), c.Regions)
	var adding sync.Mutex
	return g, cores.Share(ctx, runtime.GOMAXPROCS(0), len(tasks), func(_ context.Context, next iter.Seq[int]) error {
		r := newReader(g, run.Definitions(), kinds)
		for i := range next {
			streams, err := run.Streams(tasks[i].rank)
			if err != nil {
				return err
			}
			if streams.Process().Trace != nil {
				r.read(streams)
				adding.Lock()
				r.addTo(g.Cells[tasks[i].row])
				adding.Unlock()
			}
			_ = streams.Close() // it was only read
		}
		return nil
	})
}

// Column gives the time that a column covers.
func (g *Grid) Column(i int) trace.Range {
	from := g.Range.From + trace.Time(i)*trace.Time(g.Step)
	return trace.Range{From: from, Until: from + min(trace.Time(g.Step), g.Range.Until-from)}
}

// A strip has a time for each column.
type strip []time.Duration

// overlaps gives the columns that a stretch of time touches, each with the part that lies in it.
func (g *Grid) overlaps(from, until trace.Time) iter.Seq2[int, trace.Range] {
	return func(yield func(int, trace.Range) bool) {
		from, until := max(from, g.Range.From), min(until, g.Range.Until)
		for i := int(from.Sub(g.Range.From) / g.Step); from < until; i++ {
			end := min(until, g.Column(i).Until)
			if !yield(i, trace.Range{From: from, Until: end}) {
				return
			}
			from = end
		}
	}
}

func (g *Grid) cover(s strip, from, until trace.Time) {
	for i, part := range g.overlaps(from, until) {
		s[i] += part.Until.Sub(part.From)
	}
}
