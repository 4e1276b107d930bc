package calls

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/totals"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

type sum struct {
	count, sent, received int64
	time, self            time.Duration
}

type sums map[trace.RegionID]sum

func (all sums) add(region trace.RegionID, s sum) {
	old := all[region]
	all[region] = sum{old.count + s.count, old.sent + s.sent, old.received + s.received, old.time + s.time, old.self + s.self}
	if all[region] == (sum{}) {
		delete(all, region)
	}
}

func walk(t *testing.T, run *tt.Run, within trace.Range) (all []Call) {
	t.Helper()
	streams, _ := run.Open().Streams(0)
	if err := Walk(&run.Definitions, streams, within, Visitor{Done: func(c *Call) error { all = append(all, *c); return nil }}); err != nil {
		t.Fatal(err)
	}
	return all
}

// randomRun has recursion, regions that are left out of order or never, gaps, and requests that change threads.
func randomRun(random *rand.Rand) *tt.Run {
	run := tt.New(tt.Process(time.Second))
	first := trace.RegionID(len(run.Regions))
	run.Regions = append(run.Regions, trace.Region{Name: "a"}, trace.Region{Name: "b"}, trace.Region{Name: "c"})
	var now trace.Time
	var open []trace.Event
	for request := range trace.RequestID(100) {
		thread := random.IntN(2)
		add := func(e trace.Event) {
			e.Time = now
			run.Add(0, thread, e)
			now += trace.Time(random.IntN(5))
		}
		call := func(region trace.RegionID, inside trace.Event) {
			add(trace.Event{Kind: trace.Enter, Region: region})
			add(inside)
			add(trace.Event{Kind: trace.Leave, Region: region})
		}
		own, bytes := first+trace.RegionID(random.IntN(3)), random.Int64N(100)
		switch random.IntN(12) {
		case 0, 1, 2:
			add(trace.Event{Kind: trace.Enter, Region: own})
		case 3, 4:
			add(trace.Event{Kind: trace.Leave, Region: own})
		case 5:
			loop := trace.Event{Kind: trace.Polls, Region: tt.Test, Number: 7, Bytes: 9, Received: int64(now + 20)}
			add(loop)
			now = loop.Until()
		case 6:
			call(tt.Send, trace.Event{Kind: trace.Send, Region: tt.Send, Request: request + 1, Bytes: bytes})
			open = append(open, trace.Event{Kind: trace.Cancel, Region: tt.Send, Request: request + 1, Bytes: bytes})
		case 7:
			call(tt.Recv, trace.Event{Kind: trace.Post, Region: tt.Recv, Request: request + 1})
			open = append(open, trace.Event{Kind: trace.Receive, Region: tt.Recv, Request: request + 1, Bytes: bytes})
		case 8, 9:
			if len(open) > 0 {
				i := random.IntN(len(open))
				call(tt.Test, open[i])
				open = slices.Delete(open, i, i+1)
			}
		case 10:
			call(tt.Allreduce, trace.Event{Kind: trace.Collective, Region: tt.Allreduce, Bytes: bytes, Received: 2 * bytes})
		case 11:
			if random.IntN(4) == 0 {
				add(trace.Event{Kind: trace.Lost, Received: int64(now)})
			}
		}
	}
	if random.IntN(2) == 0 {
		run.Add(0, 0, trace.Event{Time: now, Kind: trace.Enter, Region: tt.Send}, trace.Event{Time: now, Kind: trace.Send, Region: tt.Send, Bytes: 5})
	}
	return run
}

func TestCallsAddUpToTheTotals(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		run, within := randomRun(random), trace.Whole
		if seed%2 == 1 {
			within.From = trace.Time(random.IntN(300))
			within.Until = within.From + 1 + trace.Time(random.IntN(300))
		}
		p, err := totals.Run{Run: run.Open(), Range: within}.Process(0)
		if err != nil {
			t.Fatal(err)
		}
		got, want := sums{}, sums{}
		for _, thread := range p.Threads {
			for _, c := range thread.Calls {
				want.add(c.Region, sum{count: c.Count, time: c.Time, self: c.Time - c.Inner})
			}
		}
		for _, transfers := range p.Transfers {
			if transfers.Direction == trace.Sent {
				want.add(transfers.Region, sum{sent: transfers.Bytes})
			} else {
				want.add(transfers.Region, sum{received: transfers.Bytes})
			}
		}
		for _, c := range walk(t, run, within) {
			got.add(c.Region, sum{c.Count, c.Sent.Known, c.Received.Known, c.Time, c.Self})
		}
		if !maps.Equal(got, want) {
			t.Fatalf("seed %d, range %v:\n got %v\nwant %v", seed, within, got, want)
		}
	}
}

func post(run *tt.Run, thread int, request trace.RequestID) {
	run.Add(0, thread, trace.Event{Kind: trace.Enter, Region: tt.Recv}, trace.Event{Kind: trace.Post, Region: tt.Recv, Request: request},
		trace.Event{Kind: trace.Leave, Region: tt.Recv})
}

func TestBytesGoToACallOfALaterThread(t *testing.T) {
	run := tt.New(tt.Process(time.Second))
	run.Add(0, 0, trace.Event{Time: 5, Kind: trace.Receive, Region: tt.Recv, Request: 1, Bytes: 8})
	post(run, 1, 1)
	if all := walk(t, run, trace.Whole); len(all) != 1 || all[0].Thread != 1 || all[0].Received.Known != 8 || all[0].Unended {
		t.Errorf("got %+v, want one call on thread 1 that received 8 bytes", all)
	}
}

func TestTooManyOpenRequestsLoseNoBytes(t *testing.T) {
	const count = mostOpen + 10
	run := tt.New(tt.Process(time.Second))
	for request := range trace.RequestID(count) {
		post(run, 0, request+1)
	}
	for request := range trace.RequestID(count) {
		run.Add(0, 0, trace.Event{Kind: trace.Receive, Region: tt.Recv, Request: request + 1, Bytes: 3})
	}
	got := sums{}
	for _, c := range walk(t, run, trace.Whole) {
		got.add(c.Region, sum{count: c.Count, received: c.Received.Known})
	}
	if want := (sum{count: count, received: 3 * count}); got[tt.Recv] != want {
		t.Errorf("got %+v, want %+v", got[tt.Recv], want)
	}
}
