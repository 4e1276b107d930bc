package perfetto

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/export"
	et "github.com/rankscope/rankscope/internal/export/exporttest"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

func timeline(t *testing.T, source export.Source) (*et.Timeline, string) {
	t.Helper()
	path, warnings := et.Write(t, Target, source)
	return et.ReadTimeline(t, path), strings.Join(warnings, "\n")
}

func lines(all []*et.Slice) (text []string) {
	for _, s := range all {
		text = append(text, strings.ReplaceAll(s.String(), "\x1b", "ESC"))
	}
	return text
}

func TestWholeRun(t *testing.T) {
	got, warnings := timeline(t, et.All(et.Run()))
	if !strings.Contains(warnings, "rank 1 did not finish") {
		t.Errorf("the warnings are %q", warnings)
	}
	et.ExpectLines(t, "processes", got.Processes, "rank 0 1 0\nrank 1 2 1")
	et.ExpectLines(t, "slices", lines(got.Slices), `
		rank 0/thread 0: main 0 900
		rank 0/thread 1: odd\xffESC 10 30
		rank 1/thread 0: MPI_Irecv 50 60 app.c:7 peer=0 tag=7
		rank 1/polling: MPI_Test 70 120 app.c:7 calls=5 time_ns=20
		rank 1/polling: MPI_Test 80 130 calls=3 time_ns=6
		rank 0/thread 0: solve 100 400
		rank 1/thread 0: MPI_Wait 140 260 app.c:7 peer=0 tag=7 bytes_received=800
		rank 0/thread 0: solve 150 300
		rank 0/thread 0: MPI_Send 200 250 app.c:7 peer=1 tag=7 bytes_sent=800
		rank 0/thread 0: send 200 200 peer=1 tag=7 bytes=800
		rank 1/thread 0: receive 259 259 peer=0 tag=7 bytes=800
		rank 0/thread 0: MPI_Send 500 510 app.c:7 peer=1 tag=9 bytes_sent=8
		rank 0/thread 0: MPI_Allreduce 600 700 app.c:7 bytes_sent=8 bytes_received=8
		rank 1/thread 0: MPI_Allreduce 650 700 app.c:7 bytes_sent=8 bytes_received=8
		rank 1: pause 710 710
		rank 1: resume 730 730
		rank 0/thread 0: MPI_Put 760 770 app.c:7 peer=1 bytes_sent=24
		rank 1/thread 0: MPI_Recv 800 -1 app.c:7 peer=0 tag=4`)
	et.ExpectLines(t, "counters", got.Counters, `
		rank 0/bytes sent: 200 800
		rank 1/bytes received: 260 800
		rank 0/bytes sent: 500 808
		rank 0/bytes sent: 600 816
		rank 0/bytes received: 600 8
		rank 1/bytes sent: 650 8
		rank 1/bytes received: 650 808
		rank 0/power: 750 1.5
		rank 0/cycles: 750 9007199254740993
		rank 0/bytes sent: 760 840`)
	if len(got.Flows) != 1 || got.Flows[0][0].Parent.Name != "MPI_Send" || got.Flows[0][1].Parent.Name != "MPI_Wait" {
		t.Errorf("flows are %v, want one from inside the send to inside the wait", got.Flows)
	}
}

func TestRangeCutsSlices(t *testing.T) {
	got, _ := timeline(t, et.Part(et.Run(), "", 220, 280))
	et.ExpectLines(t, "slices", lines(got.Slices), `
		rank 0/thread 0: main 220 280 clipped=true
		rank 0/thread 0: solve 220 280 clipped=true
		rank 0/thread 0: solve 220 280 clipped=true
		rank 0/thread 0: MPI_Send 220 250 app.c:7 clipped=true
		rank 1/thread 0: MPI_Wait 220 260 app.c:7 peer=0 tag=7 bytes_received=800 clipped=true`)
}

func TestFlowsNeedBothEnds(t *testing.T) {
	for _, c := range []struct {
		ranks       string
		from, until trace.Time
		flows       int
	}{{"", 0, 100, 4}, {"0", 0, 100, 0}, {"0-2", 0, 100, 2}, {"0,2", 0, 100, 0}, {"", 11, 100, 0}, {"", 0, 30, 0}, {"", 10, 31, 4}} {
		if got, _ := timeline(t, et.Part(et.Ring(4), c.ranks, c.from, c.until)); len(got.Flows) != c.flows {
			t.Errorf("%+v: got %d flows", c, len(got.Flows))
		}
	}
}

func TestCoarseAndWrongClocks(t *testing.T) {
	run := tt.New(tt.Process(100), tt.Process(100))
	for _, times := range [][2]trace.Time{{10, 10}, {50, 40}} {
		run.Add(1, 0, et.Call(tt.Send, times[0], times[0], trace.Event{Kind: trace.Send, Object: trace.World, Flags: trace.Unsized})...)
		run.Add(0, 0, et.Call(tt.Recv, times[1]-5, times[1], trace.Event{Kind: trace.Receive, Object: trace.World, Peer: 1, Flags: trace.Unsized})...)
	}
	got, warnings := timeline(t, et.All(run))
	if len(got.Flows) != 1 || !strings.Contains(warnings, "no arrow for 1 message") || !strings.Contains(warnings, "4 transfers of unknown size") {
		t.Errorf("got the flows %v and the warnings %q", got.Flows, warnings)
	}
	if text := fmt.Sprint(lines(got.Slices), got.Counters); strings.Contains(text, "bytes") {
		t.Errorf("unknown sizes are shown: %s", text)
	}
}

func TestBrokenNesting(t *testing.T) {
	run := et.Run()
	run.Processes[0].Trace.Stopped, run.Processes[0].Trace.StoppedAt = "the disk is full", 990
	run.Add(0, 1, et.Enter(et.Main, 40), et.Enter(et.Solve, 50), et.Leave(et.Main, 60), et.Leave(et.Solve, 70),
		et.Enter(et.Main, 910), trace.Event{Time: 920, Kind: trace.Lost, Received: 930}, et.Enter(et.Solve, 940))
	got, _ := timeline(t, et.All(run))
	et.ExpectLines(t, "slices", lines(slices.DeleteFunc(got.Slices, func(s *et.Slice) bool {
		return s.Start < 900 && s.Track != "rank 0/thread 1"
	})), `
		rank 0/thread 1: odd\xffESC 10 30
		rank 0/thread 1: main 40 60
		rank 0/thread 1: solve 50 60 unreturned=true
		rank 0/thread 1: main 910 920 clipped=true
		rank 0/lost events (thread 1): lost events 920 930
		rank 0/thread 1: solve 940 990 clipped=true
		rank 0: tracing stopped 990 990`)
}

func TestDeepRecursionAndLongNames(t *testing.T) {
	run := tt.New(tt.Process(10000))
	run.Regions[0].Name = strings.Repeat("long", 5000)
	for i := range trace.Time(2 * (maxDepth + 7)) {
		if i < maxDepth+7 {
			run.Add(0, 0, et.Enter(0, i))
		} else {
			run.Add(0, 0, et.Leave(0, i))
		}
	}
	got, warnings := timeline(t, et.All(run))
	if len(got.Slices) != maxDepth || !strings.Contains(warnings, "7 deeper calls") {
		t.Fatalf("got %d slices and the warnings %q", len(got.Slices), warnings)
	}
	for _, s := range got.Slices {
		if s.Start+s.End != 2*(maxDepth+7)-1 || s.Name != run.Regions[0].Name {
			t.Fatalf("the slice from %d ends at %d, and its name has %d bytes", s.Start, s.End, len(s.Name))
		}
	}
}

func TestManyRanksGiveTheSameBytes(t *testing.T) {
	const ranks = 3000
	first, _ := et.Write(t, Target, et.All(et.Ring(ranks)))
	second, _ := et.Write(t, Target, et.All(et.Ring(ranks)))
	a, _ := os.ReadFile(first)
	if b, _ := os.ReadFile(second); !bytes.Equal(a, b) {
		t.Error("two exports differ")
	}
	got := et.ReadTimeline(t, first)
	if len(got.Processes) != ranks || len(got.Flows) != ranks {
		t.Errorf("got %d processes and %d flows", len(got.Processes), len(got.Flows))
	}
	for _, flow := range got.Flows {
		var from int
		if _, err := fmt.Sscanf(flow[0].Track, "rank %d/", &from); err != nil || flow[1].Track != fmt.Sprintf("rank %d/thread 0", (from+1)%ranks) {
			t.Fatalf("a flow goes from %v to %v", flow[0], flow[1])
		}
	}
}

func TestUntimedIsRefused(t *testing.T) {
	_, err := Target.To(context.Background(), filepath.Join(t.TempDir(), "out"), false, et.All(et.Unknowing()))
	if err == nil || !strings.Contains(err.Error(), "without wall times") {
		t.Errorf("got %v", err)
	}
}

func TestLargeFileWarns(t *testing.T) {
	for size, want := range map[int64]bool{browserLimit: false, browserLimit + 1: true} {
		w := writer{packets: &packets{encoder: encoder{written: size}}}
		if got := strings.Contains(strings.Join(w.warnings(), ""), "--from, --until or --ranks"); got != want {
			t.Errorf("%d bytes: the warnings are %q", size, w.warnings())
		}
	}
}
