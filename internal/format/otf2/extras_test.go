package otf2

import (
	"encoding/binary"
	"io"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/status"
	"github.com/rankscope/rankscope/internal/analysis/timeline"
	"github.com/rankscope/rankscope/internal/format/otf2/extra"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

// These are as exports store them, and have to stay readable.
const (
	storedRun = `{"Command":["mpirun","50%25%FF"],"Origin":"2026-03-04T05:06:07.000000008Z","Totals":true,` +
		`"Ending":{"At":"2026-03-04T05:07:00Z","ExitCode":3},"Regions":{"4":{"Name":"a\u0000b"}},` +
		`"Sites":[{"Frames":[{"File":"a.c","Line":7}]}],"Names":{"9":"x"},"Lists":[[1],[0]],"Groups":{"9":[1,0]}}`
	storedProcess = `{"State":"died","Host":"h","Begin":5,"End":90,"Clock":{"Method":2,"Offset":-4},"Gaps":{"UntimedPolls":6},` +
		`"Usage":{"CPU":7,"CPUs":[0,2],"Runqueue":0},"Trace":{"Stopped":"full","StoppedAt":80},"Pending":{"Arrivals":{"1":2}},` +
		`"Threads":[{"Calls":[{"Count":2,"Region":1,"Time":30}],"Last":{"Inside":true,"Region":2,"Awaits":[{"Kind":2,"Peer":-2}]}}],` +
		`"Transfers":[{"Bytes":8,"Count":1,"Region":1,"Size":4}],"Messages":[{"Bytes":8,"Count":1,"To":1}]}`
	waitingProcess = `{"State":"unfinished","Pending":{"Objects":[{"Object":1,"Kind":1,"Member":1,"Size":2,"Collectives":3}],"Locks":[{"Object":2,"Target":1}]},` +
		`"Threads":[{"Last":{"Inside":true,"Awaits":[{"Kind":3,"Object":1,"Instance":2,"Peer":-1,"Region":4},{"Kind":4,"Object":2,"Peer":1}]}}]}`
)

// restored gives a run of two ranks whose facts are these documents.
func restored(t testing.TB, run, process string) (*extras, *tracetest.Run) {
	names := map[uint32]string{}
	for id, a := range extra.Attributes {
		names[uint32(id)] = a.Name
	}
	text := func(id uint32) string { return map[uint32]string{1: run, 2: process, 3: `["app"]`}[id] }
	x, err := newExtras(map[string]string{"RANKSCOPE::VERSION": "1", "RANKSCOPE::RUN": "1+1"}, names, text, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	r := tracetest.New(tracetest.Process(100), tracetest.Process(100))
	r.EventsOnly = true
	r.Add(0, 0)
	r.Add(1, 0)
	r.Sites = nil
	x.restoreDefinitions(&r.Definitions)
	for _, p := range r.Processes {
		x.restoreProcess(p, map[string]string{"rankscope::process": "2+1", "rankscope::command": "3+1"})
	}
	return x, r
}

func TestStoredFactsAreRestored(t *testing.T) {
	_, r := restored(t, storedRun, storedProcess)
	want := &trace.Process{Rank: 1, State: trace.Died, Host: "h", Command: []string{"app"}, Begin: 5, End: 90,
		Clock: trace.Clock{Method: trace.MeasuredOnce, Offset: -4}, Gaps: trace.Gaps{UntimedPolls: 6},
		Usage: &trace.Usage{CPU: 7, CPUs: []int{0, 2}, Runqueue: new(time.Duration)}, Trace: &trace.Extent{Stopped: "full", StoppedAt: 80},
		Pending: &trace.Pending{Arrivals: map[trace.Rank]int64{1: 2}},
		Threads: []trace.Thread{{Calls: []trace.Calls{{Region: 1, Count: 2, Time: 30}},
			Last: &trace.Position{Region: 2, Inside: true, Awaits: []trace.Operation{{Kind: trace.Receiving, Peer: trace.AnyRank}}}}},
		Transfers: []trace.Transfers{{Region: 1, Size: 4, Count: 1, Bytes: 8}}, Messages: []trace.Messages{{To: 1, Count: 1, Bytes: 8}}}
	for _, pair := range [][2]any{
		{r.Processes[1], want}, {r.Command, []string{"mpirun", "50%\xff"}}, {r.Origin.UnixNano(), int64(1772600767000000008)},
		{r.Ending.ExitCode, 3}, {r.Regions[4], trace.Region{Name: "a\x00b"}}, {r.Frames(0)[0].Place(), "a.c:7"}, {r.Names[9], "x"},
		{r.Groups[9], trace.Group{Members: []trace.Rank{0}, Second: []trace.Rank{1}}}, {r.EventsOnly, false}, {len(r.Warnings), 0},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("got %+v, want %+v", pair[0], pair[1])
		}
	}
}

func TestBadFactsGiveAWarning(t *testing.T) {
	for _, run := range []string{"", "{", `{"Sites":[{}]}`, `{"Regions":{"5":{}}}`, `{"Regions":{"0":{"Name":"MPI_Send"}}}`,
		`{"Groups":{"2":[0]}}`, `{"Lists":[[2]]}`, `{"Metrics":[{}]}`, strings.Repeat("[", 20_000)} {
		if _, r := restored(t, run, storedProcess); len(r.Warnings) != 1 || !r.EventsOnly || r.Processes[0].Host != "node1" {
			t.Errorf("%.40s gives %+v", run, r.Definitions)
		}
	}
	for _, change := range [][2]string{{"died", "gone"}, {`"End":90`, `"End":4`}, {`"Region":1,"Time"`, `"Region":5,"Time"`},
		{`"Size":4`, `"Size":64`}, {`"To":1`, `"To":2`}, {`"Threads":[`, `"Threads":[{},`}, {`"Peer":-2`, `"Peer":-4`}} {
		if _, r := restored(t, storedRun, strings.Replace(storedProcess, change[0], change[1], 1)); len(r.Processes[0].Damage) != 1 || !r.Processes[0].Gaps.Lost {
			t.Errorf("%s gives %+v", change[1], r.Processes[0])
		}
	}
	endless := func(uint32) string { return strings.Repeat(" ", 1<<10) }
	if err := extra.Unmarshal("0+4000000000", endless, 1<<20, new(extra.Run)); err == nil || !strings.Contains(err.Error(), "more than 1 MiB") {
		t.Errorf("a document with no end gives %v", err)
	}
	if _, err := newExtras(map[string]string{"RANKSCOPE::VERSION": "2"}, nil, endless, 0); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("a later version gives %v", err)
	}
}

func TestAnEventWithBadAttributesIsLost(t *testing.T) {
	x, _ := restored(t, storedRun, storedProcess)
	for field, values := range map[extra.Field][2]int64{ // the last good one, and the first bad one
		extra.Place: {0, 1}, extra.Site: {-1, -2}, extra.Region: {4, 5}, extra.Peer: {1, 2}, extra.Bytes: {0, -1},
		extra.Op: {int64(trace.Write), int64(trace.Write) + 1}, extra.Kind: {int64(trace.Probe), int64(trace.Metric)},
	} {
		for i, value := range values {
			e := extra.Blank(trace.Send, 7, 0, 0)
			x.restoreEvent(&e, []attribute{{uint32(field), uint64(value)}, {1 << 30, 1}})
			if lost := e.Kind == trace.Lost && e.Until() == 7; lost != (i == 1) {
				t.Errorf("%s = %d gives %+v", extra.Attributes[field].Name, value, e)
			}
		}
	}
}

// FuzzExtras takes the attributes of events as pairs of an id and a signed varint; the id 255 ends an event.
func FuzzExtras(f *testing.F) {
	f.Add(storedRun, storedProcess, []byte{1, 2, 0, 0, 255, 0, 1, 8, 6, 2, 11, 16, 4, 2, 255, 0, 1, 4, 255, 0, 1, 6, 13, 4, 14, 2, 15, 8, 255, 0})
	f.Add(`{"Untimed":true,"Absent":[1]}`, `{"State":"finished","Threads":[{}],"Trace":{}}`, []byte{1, 16, 4, 2, 8, 4, 255, 0})
	for _, process := range []string{storedProcess, waitingProcess} { // each with one extreme number, which mutation seldom finds
		for _, at := range regexp.MustCompile(`-?\d+`).FindAllStringIndex(process, -1) {
			for _, value := range []string{"-3", "5", "8388608", "9223372036854775807"} {
				f.Add(storedRun, process[:at[0]]+value+process[at[1]:], []byte{})
			}
		}
	}
	f.Fuzz(func(t *testing.T, run, process string, attributes []byte) {
		x, r := restored(t, run, process)
		var list []attribute
		for at := trace.Time(0); len(attributes) > 1; at++ {
			value, size := binary.Varint(attributes[1:])
			if id := attributes[0]; id != 255 {
				list = append(list, attribute{uint32(id), uint64(value)})
			} else {
				e := extra.Blank(0, at, 0, trace.NoSite)
				if x.restoreEvent(&e, list); e.Kind != 0 {
					r.Add(trace.Rank(value&1), 0, e)
				}
				list = nil
			}
			attributes = attributes[1+max(1, size):]
		}
		for _, choice := range []profile.Choice{{}, {Range: &trace.Whole, Tree: true}} {
			if p, err := choice.Compute(r.Open()); err == nil {
				if summary, err := match.Count(t.Context(), r.Open()); err == nil {
					p.AddMatching(summary)
				}
				found := findings.Find(p)
				_, _ = report.JSON(io.Discard, p, found), report.Text(io.Discard, p, found, report.Options{})
			}
		}
		open := func() (trace.Run, error) { return r.Open(), nil }
		if s, err := status.Diagnose(open, nil, status.Clock{Now: time.Now, Sleep: func(time.Duration) {}}); err == nil {
			_ = report.StatusText(io.Discard, s, false)
		}
		if line, err := timeline.Open(r.Open(), nil, trace.Whole); err == nil {
			_ = report.Dump(io.Discard, &r.Definitions, line.Events())
		}
	})
}
