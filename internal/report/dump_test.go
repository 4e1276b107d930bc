package report

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/timeline"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

func dumped(t *testing.T, run *tt.Run, events ...trace.Event) []string {
	t.Helper()
	var out strings.Builder
	err := Dump(&out, &run.Definitions, func(yield func(*timeline.Event) bool) {
		for _, e := range events {
			yield(&timeline.Event{Event: e, Rank: 3, Thread: 1})
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
}

func TestDumpHasEachKindsFields(t *testing.T) {
	run := tt.New()
	run.Names = map[trace.ObjectID]string{9: "/out/a.dat"}
	run.Metrics = []trace.MetricDefinition{{Name: "cycles"}, {Name: "power", Unit: "W", Real: true}}
	const none, world = trace.NoRank, trace.World
	for want, e := range map[string]trace.Event{
		"enter": {Kind: trace.Enter},
		"polls count=12 spent=0.000000500 until=2.000000000": {Kind: trace.Polls, Number: 12, Bytes: 500, Received: 2e9},
		"send object=world peer=0 tag=0 bytes=0":             {Kind: trace.Send, Object: world},
		"send object=0xabc peer=other_job tag=5 bytes=8 request=2 flags=synchronous,inter": {Kind: trace.Send, Object: 0xabc,
			Peer: trace.OtherJob, Tag: 5, Bytes: 8, Request: 2, Flags: trace.Synchronous | trace.Inter},
		"post object=world peer=any tag=any request=4":                      {Kind: trace.Post, Object: world, Peer: trace.AnyRank, Tag: trace.AnyTag, Request: 4},
		"post peer=1 tag=0 bytes=64 flags=assumed":                          {Kind: trace.Post, Peer: 1, Bytes: 64, Flags: trace.Assumed},
		"receive peer=2 tag=1 bytes=16 flags=any_source":                    {Kind: trace.Receive, Peer: 2, Tag: 1, Bytes: 16, Flags: trace.AnySourceAsked},
		"probe peer=2 tag=1 bytes=16":                                       {Kind: trace.Probe, Peer: 2, Tag: 1, Bytes: 16},
		"collective number=0 size=4 sent=0 received=0":                      {Kind: trace.Collective, Size: 4, Peer: none},
		"collective number=6 start=2 size=4 root=1 sent=8 received=32":      {Kind: trace.Collective, Number: 6, Tag: 2, Size: 4, Peer: 1, Bytes: 8, Received: 32},
		"create op=window object=0x5 parent=world member=1 size=2 bytes=80": {Kind: trace.Create, Op: trace.NewWindow, Object: 5, Number: 1, Tag: 1, Size: 2, Bytes: 80},
		"free object=0x5": {Kind: trace.Free, Object: 5},
		"access op=atomic peer=1 sent=8 received=4": {Kind: trace.Access, Op: trace.Atomic, Peer: 1, Bytes: 8, Received: 4},
		"synchronise op=lock_shared peer=all":       {Kind: trace.Synchronise, Op: trace.LockShared, Peer: trace.AnyRank},
		"synchronise op=attach bytes=7":             {Kind: trace.Synchronise, Op: trace.WinAttach, Peer: none, Bytes: 7},
		"io op=write object=/out/a.dat bytes=5":     {Kind: trace.IO, Op: trace.Write, Object: 9, Bytes: 5},
		"io op=read bytes=6":                        {Kind: trace.IO, Op: trace.Read, Received: 6},
		"io op=read request=3":                      {Kind: trace.IO, Op: trace.Read, Request: 3},
		"complete op=read bytes=6 request=3":        {Kind: trace.Complete, Op: trace.Read, Received: 6, Request: 3},
		"cancel peer=1 bytes=8 request=3":           {Kind: trace.Cancel, Peer: 1, Bytes: 8, Request: 3},
		"cancel request=3":                          {Kind: trace.Cancel, Peer: none, Request: 3},
		"sync_wait spent=0.001000000":               {Kind: trace.SyncWait, Bytes: 1e6},
		"metric name=cycles value=-4":               {Kind: trace.Metric, Number: -4},
		"metric name=power value=1.5 unit=W":        {Kind: trace.Metric, Tag: 1, Number: int64(math.Float64bits(1.5))},
		"lost until=3.000000000":                    {Kind: trace.Lost, Received: 3e9},
		"lost until=end":                            {Kind: trace.Lost, Received: int64(trace.EndOfTime)},
	} {
		e.Time, e.Region = 1_000_000_020, trace.NoRegion
		if have := dumped(t, run, e)[1]; have != "1.000000020 3 1 "+want {
			t.Errorf("have %s\nwant %s", have, want)
		}
	}
	for kind := trace.Enter; kind <= trace.Lost; kind++ {
		if kindWords[kind] == "" {
			t.Errorf("kind %d has no word", kind)
		}
	}
	for op := trace.NewComm; op <= trace.Write; op++ {
		if op.Word() == "" {
			t.Errorf("op %d has no word", op)
		}
	}
}

func TestDumpKeepsAUsersTextInOneField(t *testing.T) {
	run := tt.New()
	run.Origin = time.Date(2026, 3, 4, 6, 7, 8, 90, time.FixedZone("", 3600))
	run.Regions[tt.Send].Name, run.Names = "a b\n\x1b[2J", map[trace.ObjectID]string{2: "c\\x20\td"}
	run.Sites[0].Frames = []trace.Frame{{File: "/src/my app.c", Line: 7}, {File: "b.c", Line: 1}, {Module: "/lib/m.so", Offset: 16}}
	const want = `0.000000000 3 1 free region=a\x20b\n\x1b[2J site=my\x20app.c:7 callers=b.c:1,m.so+0x10 object=c\\x20\td`
	events := make([]trace.Event, 2000) // several writes
	for i := range events {
		events[i] = trace.Event{Kind: trace.Free, Region: tt.Send, Object: 2}
	}
	lines := dumped(t, run, events...)
	if !strings.HasPrefix(lines[0], "#") || !strings.HasSuffix(lines[0], " 2026-03-04T05:07:08.000000090Z") || len(lines) != 1+len(events) {
		t.Errorf("%d lines, from %s", len(lines), lines[0])
	}
	for _, line := range lines[1:] {
		if line != want {
			t.Fatal(line)
		}
	}
}
