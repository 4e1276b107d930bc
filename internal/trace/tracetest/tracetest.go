// Package tracetest builds runs by hand, for tests of analyses and reports.
package tracetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// The regions of a built run.
const (
	Init trace.RegionID = iota
	Send
	Recv
	Test
	Allreduce
)

// Run is a run held in memory.
type Run struct {
	trace.Definitions
	Processes []*trace.Process
	events    map[threadKey][]trace.Event
}

// New makes a run of these processes, numbered in order. Its one site is app.c:7.
func New(processes ...*trace.Process) *Run {
	r := &Run{Processes: processes}
	r.Path, r.Format, r.Ranks = "run", trace.Native, len(processes)
	r.Sites = []trace.Site{{Frames: []trace.Frame{{Function: "step", File: "/src/app.c", Line: 7}}}}
	for _, name := range []string{"MPI_Init", "MPI_Send", "MPI_Recv", "MPI_Test", "MPI_Allreduce"} {
		r.Regions = append(r.Regions, trace.Region{Name: name, Paradigm: trace.MPI})
	}
	for rank, p := range processes {
		p.Rank = trace.Rank(rank)
		r.Recorded = append(r.Recorded, p.Rank)
	}
	return r
}

// Process makes a finished process that ran for so long and made these calls on one thread.
func Process(span time.Duration, calls ...trace.Calls) *trace.Process {
	return &trace.Process{State: trace.Finished, Host: "node1", End: trace.Time(span), Threads: []trace.Thread{{Calls: calls}}}
}

// Spent is one call that took so long.
func Spent(region trace.RegionID, d time.Duration) trace.Calls {
	return trace.Calls{Region: region, Count: 1, Time: d}
}

// Open returns the run as analyses see it.
func (r *Run) Open() trace.Run { return opened{r} }

type opened struct{ run *Run }

func (o opened) Definitions() *trace.Definitions { return &o.run.Definitions }

func (o opened) Process(rank trace.Rank) (*trace.Process, error) {
	if _, recorded := slices.BinarySearch(o.run.Recorded, rank); !recorded {
		return nil, fmt.Errorf("rank %d was not built", rank)
	}
	return o.run.Processes[rank], nil
}
