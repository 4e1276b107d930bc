package report

import (
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

const (
	mainRegion = tt.Allreduce + 1 + iota
	solveRegion
)

// around puts events inside a region that lasts from one second to another.
func around(region trace.RegionID, from, until int, inside ...[]trace.Event) []trace.Event {
	mark := func(kind trace.Kind, second int) trace.Event {
		return trace.Event{Kind: kind, Time: trace.Time(second) * trace.Time(time.Second), Region: region, Site: trace.NoSite}
	}
	events := []trace.Event{mark(trace.Enter, from)}
	for _, more := range inside {
		events = append(events, more...)
	}
	return append(events, mark(trace.Leave, until))
}

// foreign is another tool's trace, with a thread on each rank.
func foreign(span time.Duration, threads ...[]trace.Event) *tt.Run {
	var processes []*trace.Process
	for range threads {
		processes = append(processes, tt.Process(span))
	}
	run := tt.New(processes...)
	run.Format, run.Producer, run.EventsOnly = trace.OTF2, "Tracer 2", true
	run.Regions = append(run.Regions, trace.Region{Name: "main"}, trace.Region{Name: "solve"})
	for rank, events := range threads {
		run.Add(trace.Rank(rank), 0, events...)
	}
	return run
}

func TestTree(t *testing.T) {
	run := foreign(10*time.Second,
		around(mainRegion, 0, 10, around(tt.Allreduce, 0, 1), around(solveRegion, 1, 9, around(tt.Send, 2, 4))),
		around(mainRegion, 0, 10, around(solveRegion, 1, 5)))
	text := render(t, run, "text", "tree")
	expectLines(t, text, "Call path Share Calls Mean self Min (rank) Mean Max (rank) | main 100.0% 2 3.50 s 10.0 s (0) 10.0 s 10.0 s (0) | "+
		"solve 60.0% 2 5.00 s 4.00 s (1) 6.00 s 8.00 s (0) | MPI_Send 10.0% 1 1.00 s 0 (1) 1.00 s 2.00 s (0) | MPI_Allreduce 5.0%")
	if !strings.Contains(text, "\n    MPI_Send") || !strings.Contains(text, "\n  MPI_Allreduce") {
		t.Error(text)
	}
	expectLines(t, render(t, run, "csv", "tree"), "id,parent,depth,name,calls,time_ns,self_time_ns,min_time_ns,min_rank,",
		"| 0,,0,main,2,20000000000,7000000000,", "| 2,1,2,MPI_Send,1,2000000000,2000000000,0,1,")
	expectLines(t, render(t, run, "json", "tree"), `"name": "MPI_Send", | "parent": 1, | "depth": 2, | "calls": 1,`)
	expectLines(t, render(t, run, "text", ""), "Trace OTF2, written by Tracer 2 |", "In MPI 15.0% of the time",
		"Max (rank) | solve 60.0% 50.0% 2", "--by tree")
}

func TestTreeOfAProfileIsFlat(t *testing.T) {
	expectLines(t, render(t, ring(2), "text", "tree"), "| MPI_Allreduce 30.0% 2 3.00 s 0 (0) 3.00 s 6.00 s (1) | MPI_Send 0.0% 2")
}

func TestDeepTreeKeepsItsHeaviestPaths(t *testing.T) {
	var events []trace.Event
	for depth := 99; depth >= 0; depth-- {
		events = around(solveRegion, depth, 300-depth, events, around(tt.Send, 299-depth, 299-depth))
	}
	text := render(t, foreign(300*time.Second, events), "text", "tree")
	if expectLines(t, text, "| [39] solve 74.0% 1 2.00 s 222 s (0) 222 s", "and 160 more"); strings.Contains(text, "MPI_Send") {
		t.Error(text)
	}
}

func TestUnknownTimesAndBytesAreNotZero(t *testing.T) {
	run := foreign(0, around(tt.Send, 0, 0, []trace.Event{
		{Kind: trace.Send, Region: tt.Send, Site: trace.NoSite, Flags: trace.Unsized},
		{Kind: trace.Send, Region: tt.Send, Site: trace.NoSite, Bytes: 100}}))
	run.Untimed = true
	expectLines(t, render(t, run, "json", ""), `"duration_ns": null, | "mpi_share": null`, `"efficiency": null`,
		`"calls": 1, | "time_ns": null, | "self_time_ns": null, | "min_time_ns": null, | "min_rank": null`,
		`"bytes_sent": null, | "bytes_received": 0`, `"count": 2, | "bytes": null`, `"work_ns": null`, "the size of 1 transfer, so the bytes of MPI_Send")
	expectLines(t, render(t, run, "csv", ""), "| MPI_Send,1,,,0,,,,,,0,,")
	expectLines(t, render(t, run, "text", ""), "Run time unknown", "Function Calls Sent Received | MPI_Send 1 >100 B 0")
}

func TestAnotherToolDoesNotTellEmptyPolls(t *testing.T) {
	expectLines(t, render(t, foreign(time.Second, around(tt.Test, 0, 1)), "json", ""), `"empty_polls": null`)
}

func TestTransfersThatAToolLeavesOutAreUnknown(t *testing.T) {
	run := foreign(time.Second, around(tt.Send, 0, 1))
	run.Regions[tt.Send].Unrecorded[trace.Sent] = true
	expectLines(t, render(t, run, "json", ""), `"bytes_sent": null, | "bytes_received": 0`)
}

func TestSharesAreOfAllThreads(t *testing.T) {
	run := foreign(10*time.Second, around(mainRegion, 0, 10))
	run.Add(0, 1, around(solveRegion, 2, 8)...)
	for _, by := range []string{"", "function", "tree"} {
		expectLines(t, render(t, run, "text", by), "main 62.5%", "solve 37.5%", "Shares are of the 16.0 s of all threads")
	}
}
