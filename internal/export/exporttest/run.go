// Package exporttest has a run whose figures are known, and reads exports back with the tools that they are for.
package exporttest

import (
	"context"
	"math"
	"path/filepath"
	"testing"

	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

// The further regions of Run.
const (
	Irecv = tt.Allreduce + 1 + iota
	Wait
	Put
	Main
	Solve
	Odd // its name has an escape character and a byte that is not UTF-8
)

// Run has two ranks of 1,000 ns, and no totals. Rank 1 dies in its last call.
//
//	rank 0    main 0-900 { solve 100-400 { solve 150-300 { Send 200-250 } }  Send 500-510  Allreduce 600-700  Put 760-770 }
//	  thread 1  odd 10-30
//	rank 1    Irecv 50-60  polls 70-120 and 80-130  Wait 140-260  Allreduce 650-700  pause 710-730  Recv 800-
//
// The first send has 800 bytes, for the Irecv. Nobody receives the second, of 8 bytes. Only solve, main, odd and the
// second loop of polls have no site.
func Run() *tt.Run {
	run := tt.New(tt.Process(1000), tt.Process(1000))
	run.EventsOnly, run.Processes[1].State = true, trace.Died
	for _, name := range []string{"MPI_Irecv", "MPI_Wait", "MPI_Put"} {
		run.Regions = append(run.Regions, trace.Region{Name: name, Paradigm: trace.MPI})
	}
	run.Regions = append(run.Regions, trace.Region{Name: "main"}, trace.Region{Name: "solve"}, trace.Region{Name: "odd\xff\x1b"})
	run.Sites[0].Frames = append(run.Sites[0].Frames, trace.Frame{Module: "/lib/libsolver.so", Offset: 0x1a})
	run.Metrics = []trace.MetricDefinition{{Name: "power", Unit: "W", Real: true}, {Name: "cycles", Accumulated: true}}
	run.Names = map[trace.ObjectID]string{0xab: "grid"}
	reduce := trace.Event{Kind: trace.Collective, Object: trace.World, Size: 2, Bytes: 8, Received: 8, Peer: trace.NoRank}

	run.Add(0, 0, Enter(Main, 0), Enter(Solve, 100), Enter(Solve, 150))
	run.Add(0, 0, Call(tt.Send, 200, 250, trace.Event{Kind: trace.Send, Object: trace.World, Peer: 1, Tag: 7, Bytes: 800})...)
	run.Add(0, 0, Leave(Solve, 300), Leave(Solve, 400))
	run.Add(0, 0, Call(tt.Send, 500, 510, trace.Event{Kind: trace.Send, Object: trace.World, Peer: 1, Tag: 9, Bytes: 8})...)
	run.Add(0, 0, Call(tt.Allreduce, 600, 700, reduce)...)
	run.Add(0, 0, trace.Event{Time: 750, Kind: trace.Metric, Number: int64(math.Float64bits(1.5))},
		trace.Event{Time: 750, Kind: trace.Metric, Tag: 1, Number: 1<<53 + 1})
	run.Add(0, 0, Call(Put, 760, 770, trace.Event{Kind: trace.Access, Op: trace.Put, Object: 0xab, Peer: 1, Bytes: 24})...)
	run.Add(0, 0, Leave(Main, 900))
	run.Add(0, 1, Enter(Odd, 10), Leave(Odd, 30))

	run.Add(1, 0, Call(Irecv, 50, 60, trace.Event{Kind: trace.Post, Object: trace.World, Tag: 7, Request: 1})...)
	run.Add(1, 0, trace.Event{Time: 70, Kind: trace.Polls, Region: tt.Test, Number: 5, Bytes: 20, Received: 120},
		trace.Event{Time: 80, Kind: trace.Polls, Region: tt.Test, Site: trace.NoSite, Number: 3, Bytes: 6, Received: 130})
	wait := Call(Wait, 140, 260, trace.Event{Kind: trace.Receive, Object: trace.World, Tag: 7, Request: 1, Bytes: 800})
	wait[1].Region = Irecv
	run.Add(1, 0, wait...)
	run.Add(1, 0, Call(tt.Allreduce, 650, 700, reduce)...)
	run.Add(1, 0, trace.Event{Time: 710, Kind: trace.Pause}, trace.Event{Time: 730, Kind: trace.Resume})
	run.Add(1, 0, Call(tt.Recv, 800, 0, trace.Event{Kind: trace.Post, Object: trace.World, Tag: 4, Flags: trace.Unreturned})[:2]...)
	return run
}

// Ring has ranks that each send 8 bytes to the next, from 10 to 20 ns, and receive until 30 ns.
func Ring(ranks int) *tt.Run {
	processes := make([]*trace.Process, ranks)
	for i := range processes {
		processes[i] = tt.Process(100)
	}
	run, n := tt.New(processes...), trace.Rank(ranks)
	run.EventsOnly = true
	for rank := range n {
		run.Add(rank, 0, Call(tt.Send, 10, 20, trace.Event{Kind: trace.Send, Object: trace.World, Peer: (rank + 1) % n, Bytes: 8})...)
		run.Add(rank, 0, Call(tt.Recv, 20, 30, trace.Event{Kind: trace.Receive, Object: trace.World, Peer: (rank + n - 1) % n, Bytes: 8})...)
	}
	return run
}

// Unknowing has one message, of which neither times nor sizes nor sites are known.
func Unknowing() *tt.Run {
	run := tt.New(tt.Process(0), tt.Process(0))
	run.EventsOnly, run.Untimed = true, true
	for rank, region := range []trace.RegionID{tt.Send, tt.Recv} {
		kind := []trace.Kind{trace.Send, trace.Receive}[rank]
		for _, e := range Call(region, 0, 0, trace.Event{Kind: kind, Object: trace.World, Peer: trace.Rank(1 - rank), Flags: trace.Unsized}) {
			e.Site = trace.NoSite
			run.Add(trace.Rank(rank), 0, e)
		}
	}
	return run
}

// Enter enters a region from no known site.
func Enter(region trace.RegionID, at trace.Time) trace.Event {
	return trace.Event{Time: at, Kind: trace.Enter, Region: region, Site: trace.NoSite}
}

// Leave leaves it.
func Leave(region trace.RegionID, at trace.Time) trace.Event {
	return trace.Event{Time: at, Kind: trace.Leave, Region: region, Site: trace.NoSite}
}

// Call is a call from site 0 with one event in it.
func Call(region trace.RegionID, from, until trace.Time, inside trace.Event) []trace.Event {
	if inside.Time, inside.Region = from, region; inside.Kind == trace.Receive {
		inside.Time = until
	}
	return []trace.Event{{Time: from, Kind: trace.Enter, Region: region}, inside, {Time: until, Kind: trace.Leave, Region: region}}
}

// All is the whole of a run.
func All(run *tt.Run) export.Source { return export.Source{Run: run.Open(), Within: trace.Whole} }

// Part is some ranks of a run, or with "" all, in a range.
func Part(run *tt.Run, ranks string, from, until trace.Time) export.Source {
	set, _ := trace.ParseRanks(ranks)
	return export.Source{Run: run.Open(), Ranks: set, Within: trace.Range{From: from, Until: until}}
}

// Write exports to a new place called "tables".
func Write(t testing.TB, target export.Target, source export.Source) (path string, warnings []string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "tables")
	warnings, err := target.To(context.Background(), path, false, source)
	if err != nil {
		t.Fatal(err)
	}
	return path, warnings
}
