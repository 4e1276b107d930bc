package totals

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/analysis/nest"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

func TestTreeAndSelfTime(t *testing.T) {
	run := built(100, []trace.Event{
		enter(0, solve),
		enter(10, step), enter(12, tt.Send), leave(17, tt.Send), leave(20, step),
		enter(30, solve), enter(31, step), leave(41, step), leave(50, solve),
		enter(60, step), polls(61, 69, 40, 3), leave(70, step),
		leave(100, solve),
	})
	r, err := Run{Run: run.Open(), Range: trace.Whole, Tree: true}.Read(0)
	path := func(parent int32, region trace.RegionID, count int64, whole, self time.Duration) trace.Path {
		return trace.Path{Parent: parent, Region: region, Count: count, Time: whole, Self: self}
	}
	want := []trace.Path{
		path(trace.NoPath, solve, 1, 100, 60), path(0, step, 2, 20, 12), path(1, tt.Send, 1, 5, 5),
		path(0, solve, 1, 20, 10), path(3, step, 1, 10, 10), path(1, tt.Test, 40, 3, 3),
	}
	if err != nil || !slices.Equal(r.Paths, want) {
		t.Fatalf("%v\nhave %v\nwant %v", err, r.Paths, want)
	}
	wantTimes := map[trace.RegionID][2]time.Duration{solve: {100, 70}, step: {30, 22}, tt.Send: {5, 5}, tt.Test: {3, 3}}
	for _, c := range r.Threads[0].Calls {
		if have := [2]time.Duration{c.Time, c.Time - c.Inner}; have != wantTimes[c.Region] {
			t.Errorf("region %d has time and self time %v", c.Region, have)
		}
	}
}

func TestMPIInsideMPICountsOnce(t *testing.T) {
	run := built(50, []trace.Event{
		enter(0, tt.Allreduce), enter(5, tt.Send), leave(15, tt.Send), enter(20, tt.Allreduce), leave(24, tt.Allreduce), leave(30, tt.Allreduce),
		enter(40, tt.Send), leave(42, tt.Send),
	})
	outermost := map[trace.RegionID]time.Duration{}
	for _, c := range read(t, run.Open(), 0, trace.EndOfTime).Threads[0].Calls {
		outermost[c.Region] += c.Time - c.NestedInMPI
	}
	if !maps.Equal(outermost, map[trace.RegionID]time.Duration{tt.Allreduce: 30, tt.Send: 2}) {
		t.Error(outermost)
	}
}

func TestWhatOtherToolsLeaveUnknown(t *testing.T) {
	unsized, nowhere, outside := send(1, 2, 0), send(2, trace.NoRank, 5), send(3, 2, 7)
	unsized.Flags, outside.Region = trace.Unsized, trace.NoRegion
	post := func(request trace.RequestID) trace.Event {
		return trace.Event{Time: 4, Kind: trace.Post, Region: tt.Recv, Peer: trace.NoRank, Request: request}
	}
	run := built(9, []trace.Event{unsized, nowhere, outside, post(1), post(2), post(3),
		{Time: 5, Kind: trace.Receive, Region: tt.Recv, Peer: 1, Request: 2, Bytes: 9},
		enter(6, solve), enter(7, step), leave(8, solve), leave(9, step), enter(9, step)})
	run.EventsOnly = true
	r := read(t, run.Open(), 0, trace.EndOfTime)
	if want := []trace.Messages{{To: 2, Count: 2, Bytes: 7, Unsized: 1}}; !slices.Equal(r.Messages, want) {
		t.Errorf("messages %+v", r.Messages)
	}
	if want := []trace.UnsizedTransfers{{Region: tt.Send, Direction: trace.Sent, Count: 1},
		{Region: tt.Recv, Direction: trace.Received, Count: 2}}; !slices.Equal(r.Unsized, want) {
		t.Errorf("unsized %+v", r.Unsized)
	}
	if early := read(t, run.Open(), 2, 5); len(early.Unsized) > 0 {
		t.Errorf("receives that may end after the range are unsized: %+v", early.Unsized)
	}
	if r.Gaps.StrayMessages != 1 || r.Gaps.Unbalanced != 3 {
		t.Errorf("gaps %+v", r.Gaps)
	}
}

func TestNestedEventsHaveTheTotalsOfTheirRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run, _ := generate(t)
		p := run.Processes[0]
		if rapid.Bool().Draw(t, "stopped") {
			p.Trace = &trace.Extent{Stopped: "full", StoppedAt: trace.Time(rapid.Int64Range(0, int64(p.End)).Draw(t, "at"))}
		}
		from := trace.Time(rapid.Int64Range(0, int64(p.End)).Draw(t, "from"))
		within := trace.Range{From: from, Until: from + trace.Time(rapid.Int64Range(1, 200).Draw(t, "length"))}
		streams, _ := (&seeking{Run: run.Open()}).Streams(0)
		threads := make([][]trace.Event, len(p.Threads))
		for i := range threads {
			depth, last := 0, from
			for e := range nest.Events(streams, i, within) {
				depth += map[trace.Kind]int{trace.Enter: 1, trace.Leave: -1}[e.Kind]
				if depth < 0 || e.Time < last || e.Time > within.Until {
					t.Fatalf("%+v at depth %d, after %d", e, depth, last)
				}
				threads[i], last = append(threads[i], *e), e.Time
			}
			if depth != 0 {
				t.Fatalf("%d regions stay open", depth)
			}
		}
		have := figures{}.addProcess(read(t, built(p.End, threads...).Open(), 0, trace.EndOfTime).Process)
		want := figures{}.addProcess(read(t, run.Open(), within.From, within.Until).Process)
		for _, f := range []figures{have, want} {
			maps.DeleteFunc(f, func(key string, _ int64) bool {
				return key == "span" || key == "paused" || strings.HasPrefix(key, "wait")
			})
		}
		if !maps.Equal(have, want) {
			t.Fatalf("have %v\nwant %v", have, want)
		}
	})
}

func TestEndlessPathsAreRefused(t *testing.T) {
	var events []trace.Event
	var grow func(depth int)
	grow = func(depth int) {
		for region := solve; region <= step && depth < 20; region++ {
			events = append(events, enter(0, region))
			grow(depth + 1)
			events = append(events, leave(0, region))
		}
	}
	grow(0)
	if _, err := (Run{Run: built(1, events).Open(), Range: trace.Whole, Tree: true}).Read(0); err == nil || !strings.Contains(err.Error(), "paths") {
		t.Error(err)
	}
}
