package overview

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

const solve = tt.Allreduce + 1

func build(ranks int, span time.Duration) *tt.Run {
	var processes []*trace.Process
	for range ranks {
		processes = append(processes, tt.Process(span))
	}
	run := tt.New(processes...)
	run.Regions = append(run.Regions, trace.Region{Name: "solve"}, trace.Region{Name: "kernel"}, trace.Region{Name: "main"})
	return run
}

func call(region trace.RegionID, from, until trace.Time, inside ...trace.Event) []trace.Event {
	return slices.Concat([]trace.Event{{Time: from, Kind: trace.Enter, Region: region}}, inside,
		[]trace.Event{{Time: until, Kind: trace.Leave, Region: region}})
}

// invent gives a rank random events, and returns what it did in each nanosecond.
func invent(random *rand.Rand, run *tt.Run, rank trace.Rank) []Cell {
	work, inMPI, starting := Cell{Recorded: 1}, Cell{Recorded: 1, InMPI: 1}, Cell{Recorded: 1, Lifecycle: 1}
	p := run.Processes[rank]
	moments := make([]Cell, random.IntN(20))
	p.Begin = trace.Time(len(moments))
	run.Add(rank, 1)
	for range random.IntN(30) {
		length := random.IntN(40)
		from, until, did := trace.Time(len(moments)), trace.Time(len(moments)+length), inMPI
		switch thread := random.IntN(2); random.IntN(8) {
		case 0:
			did = starting
			run.Add(rank, 0, call(tt.Init, from, until, call(tt.Allreduce, from, (from+until)/2)...)...)
		case 1:
			run.Add(rank, thread, call(solve, from, until, call(tt.Recv, from, until)...)...)
		case 2:
			run.Add(rank, thread, call(tt.Send, from, until, call(solve, from, until, call(tt.Send, from, until)...)...)...)
		case 3:
			run.Add(rank, thread, trace.Event{Time: from, Kind: trace.Polls, Region: tt.Test, Number: 5, Received: int64(until), Bytes: int64(length)})
		case 4:
			did = Cell{}
			run.Add(rank, thread, trace.Event{Time: from, Kind: trace.Lost, Received: int64(until)})
		case 5:
			did, p.Paused = Cell{}, p.Paused+time.Duration(length)
			run.Add(rank, thread, trace.Event{Time: from, Kind: trace.Pause})
			run.Add(rank, random.IntN(2), trace.Event{Time: until, Kind: trace.Resume})
		default:
			did = work
			run.Add(rank, thread, call(solve, from, until)...)
		}
		moments = append(moments, slices.Repeat([]Cell{did}, length)...)
	}
	if p.End = trace.Time(len(moments)); random.IntN(4) == 0 {
		moments = moments[:random.IntN(len(moments)+1)]
		p.Trace.Stopped, p.Trace.StoppedAt = "full", trace.Time(len(moments))
	}
	return moments
}

func TestAgreesWithEveryNanosecond(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 1))
		run := build(1+random.IntN(7), 0)
		var moments [][]Cell
		for _, rank := range run.Recorded {
			moments = append(moments, invent(random, run, rank))
		}
		from := trace.Time(random.IntN(2) * random.IntN(300))
		choice := Choice{Rows: slices.Collect(slices.Chunk(run.Recorded, 1+random.IntN(3))), Columns: 1 + random.IntN(60),
			Range: trace.Range{From: from, Until: from + 1 + trace.Time(random.IntN(700))}}
		g, err := choice.Compute(context.Background(), run.Open())
		if err != nil || g.Columns > choice.Columns || g.Column(g.Columns-1).Until != choice.Range.Until {
			t.Fatalf("seed %d: %d columns of %v, %v", seed, g.Columns, g.Step, err)
		}
		for row, ranks := range choice.Rows {
			want := make([]Cell, g.Columns)
			for _, rank := range ranks {
				for at, did := range moments[rank] {
					if choice.Range.Contains(trace.Time(at)) {
						cell := &want[trace.Time(at).Sub(from)/g.Step]
						cell.Recorded, cell.InMPI, cell.Lifecycle = cell.Recorded+did.Recorded, cell.InMPI+did.InMPI, cell.Lifecycle+did.Lifecycle
					}
				}
			}
			for i, got := range g.Cells[row] {
				if got != want[i] {
					t.Fatalf("seed %d, row %d, %v: got %+v, want %+v", seed, row, g.Column(i), got, want[i])
				}
			}
		}
	}
}

// expectHalves checks the two cells of a rank that lives for 200 ns.
func expectHalves(t *testing.T, run *tt.Run, regions []trace.RegionID, want ...Cell) {
	t.Helper()
	g, err := Choice{Rows: [][]trace.Rank{{0}}, Range: trace.Range{Until: 200}, Columns: 2, Regions: regions}.Compute(context.Background(), run.Open())
	if err != nil || !slices.Equal(g.Cells[0], want) {
		t.Errorf("got %+v, %v; want %+v", g.Cells[0], err, want)
	}
}

func TestTheBusiestThreadStandsForConcurrentOnes(t *testing.T) {
	run := build(1, 200)
	run.Processes[0].Concurrent = true
	run.Add(0, 0, call(tt.Recv, 0, 60)...)
	run.Add(0, 1, call(tt.Recv, 50, 170)...)
	run.Add(0, 2, call(tt.Recv, 190, 200)...)
	expectHalves(t, run, nil, Cell{Recorded: 100, InMPI: 50}, Cell{Recorded: 100, InMPI: 70})
}

func TestPollsAreSpreadOverTheirLoop(t *testing.T) {
	run := build(1, 200)
	run.Add(0, 0, trace.Event{Time: 80, Kind: trace.Polls, Region: tt.Test, Number: 10, Received: 180, Bytes: 50})
	expectHalves(t, run, nil, Cell{Recorded: 100, InMPI: 10}, Cell{Recorded: 100, InMPI: 40})
}

func TestUnknownTimeIsNotWork(t *testing.T) {
	run := build(1, 200)
	expectHalves(t, run, nil, Cell{}, Cell{}) // it was not traced
	run.Add(0, 0, call(solve, 0, 190, trace.Event{Time: 130, Kind: trace.Enter, Region: tt.Recv})...)
	expectHalves(t, run, nil, Cell{Recorded: 100}, Cell{Recorded: 40})
}

func TestSelfTimeOfRegions(t *testing.T) {
	const kernel, main = solve + 1, solve + 2
	type self = [MostRegions + 1]time.Duration
	run := build(1, 200)
	run.Add(0, 0, call(main, 0, 190, call(solve, 30, 120)...)...)
	run.Add(0, 1, call(kernel, 90, 160)...)
	run.Processes[0].Threads[1].Kind = trace.DeviceStream
	expectHalves(t, run, []trace.RegionID{kernel, solve},
		Cell{Recorded: 100, OnHost: self{1: 70, MostRegions: 30}, OnDevices: self{10}},
		Cell{Recorded: 100, OnHost: self{1: 20, MostRegions: 70}, OnDevices: self{60}})
}
