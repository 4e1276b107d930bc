package cli

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/demo"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

const second = trace.Time(time.Second)

func call(region trace.RegionID, from, until trace.Time, inside ...trace.Event) []trace.Event {
	events := []trace.Event{{Time: from, Kind: trace.Enter, Region: region}}
	for _, e := range inside {
		e.Time, e.Region = from, region
		if e.Kind == trace.Receive {
			e.Time = until
		}
		events = append(events, e)
	}
	return append(events, trace.Event{Time: until, Kind: trace.Leave, Region: region})
}

// lateSender lasts 10 s. After 1 s in MPI_Init, rank 0 works for 4 s and sends, while rank 1 waits for that.
func lateSender() *tt.Run {
	run := tt.New(tt.Process(10*time.Second, tt.Spent(tt.Init, time.Second), tt.Spent(tt.Send, 0)),
		tt.Process(10*time.Second, tt.Spent(tt.Init, time.Second), tt.Spent(tt.Recv, 4*time.Second)))
	for rank, p := range run.Processes {
		p.Usage = &trace.Usage{Span: 9 * time.Second, CPU: 9 * time.Second}
		run.Add(trace.Rank(rank), 0, call(tt.Init, 0, second)...)
	}
	run.Add(0, 0, call(tt.Send, 5*second, 5*second, trace.Event{Kind: trace.Send, Object: trace.World, Peer: 1, Tag: 7, Bytes: 8})...)
	run.Add(1, 0, call(tt.Recv, second, 5*second, trace.Event{Kind: trace.Receive, Object: trace.World, Tag: 7, Bytes: 8})...)
	return run
}

func between(from, until trace.Time) reportOptions {
	return reportOptions{viewFlags: viewFlags{analysisFlags: analysisFlags{within: &trace.Range{From: from, Until: until}}}}
}

// expectReport looks for phrases in the text, the JSON and the warnings. One that starts with "!" must be absent.
func expectReport(t *testing.T, run trace.Run, o reportOptions, phrases ...string) {
	t.Helper()
	var text, document strings.Builder
	for format, out := range map[string]io.Writer{"text": &text, "json": &document} {
		o.format = format
		if err := reportOn(out, &text, run, o); err != nil {
			t.Fatal(err)
		}
	}
	if !json.Valid([]byte(document.String())) {
		t.Fatal(document.String())
	}
	expectPhrases(t, text.String()+document.String(), phrases...)
}

func TestRanges(t *testing.T) {
	run := lateSender().Open()
	expectReport(t, run, reportOptions{}, "Trace intact", `"range": null`, `"complete": true`, `"matched_messages": null`, "!warning:")
	expectReport(t, run, between(0, trace.EndOfTime), "Run time 10.0 s", "come from its events", `"until_ns": null`,
		`"cpu_time_ns": 9000000000`, "parallel 77.8%", "run --from 0s --by site", "!warning:")
	expectReport(t, run, between(second/2, 3*second), "Range 500ms to 3s of a run of 10.0 s: 2.50 s recorded",
		"In MPI 60.0% of the time (20.0% starting", "parallel 50.0% = load balance 50.0% x communication 100.0%", "40.0% of the range",
		`"duration_ns": 2500000000`, `"cpu_time_ns": null`, `"messages": []`, "run --from 500ms --until 3s --by site")
	expectReport(t, run, between(0, second/2), "Efficiency unknown", "No findings")
	expectReport(t, run, between(6*second, 7*second), "no call in this range", "In MPI 0.0%", "!warning:")
	expectReport(t, run, between(11*second, trace.EndOfTime), "warning: the range begins after the last event, which is 10.0 s into the run",
		"nothing recorded", "!In MPI", `"mpi_share": null`, `"efficiency": null`, `"functions": []`)
}

func TestRangeThroughAPollingLoop(t *testing.T) {
	run := lateSender()
	run.Add(0, 0, trace.Event{Time: 6 * second, Kind: trace.Polls, Region: tt.Test, Number: 400, Received: int64(10 * second)})
	expectReport(t, run.Open(), between(0, 7*second), "100 empty polls are an estimate", `"estimated_polls": 100`)
	expectReport(t, run.Open(), between(0, 11*second), "!are an estimate", `"empty_polls": 400`)
}

func TestRangeOfARunThatHung(t *testing.T) {
	run := lateSender()
	run.Ending = &trace.Ending{At: time.Unix(60, 0)}
	for _, p := range run.Processes {
		p.State, p.Origin = trace.Died, time.Unix(0, 0)
	}
	expectReport(t, run.Open(), between(0, 5*second), "That was after this range", "!INCOMPLETE", "!Not shown", "parallel 50.0%", `"complete": false`)
	expectReport(t, run.Open(), between(8*second, 30*second), "INCOMPLETE", "up to 20.0 s more", "Efficiency unknown")
}

func TestTraceThatStopped(t *testing.T) {
	const warning = "warning: the trace of rank 1 ends early, at 3.00 s into the run: the disk was full. The profile's totals go on"
	run := lateSender()
	run.Processes[1].Trace = &trace.Extent{Stopped: "the disk was full", StoppedAt: 3 * second}
	expectReport(t, run.Open(), reportOptions{}, warning, "Trace ends at 3.00 s on rank 1 (the disk was full)", `"complete": false`,
		`"at_ns": 3000000000`, "parallel 77.8%", "!INCOMPLETE", "!incomplete", "!last call")
	expectReport(t, run.Open(), between(0, 2*second), warning, "!INCOMPLETE", "parallel 50.0%")
	expectReport(t, run.Open(), between(0, 9*second), warning, "INCOMPLETE", "Efficiency unknown", "!Load imbalance")
	expectReport(t, run.Open(), between(0, trace.EndOfTime), "0s to the end of a run of 10.0 s", "INCOMPLETE", "!Run time")
	beyond := between(4*second, 9*second)
	beyond.ranks, _ = trace.ParseRanks("1")
	expectReport(t, run.Open(), beyond, warning, "the trace has nothing in this range", "nothing recorded, INCOMPLETE")

	var out, stderr strings.Builder
	if err := writeDump(&out, &stderr, run.Open(), analysisFlags{}); err != nil || strings.Count(stderr.String(), warning) != 1 {
		t.Errorf("%v: %s", err, &stderr)
	}
}

// flawed has damage that only Verify finds.
type flawed struct{ trace.Run }

type flawedStreams struct {
	trace.Streams
	found []string
}

func (f flawed) Streams(rank trace.Rank) (trace.Streams, error) {
	streams, err := f.Run.Streams(rank)
	return &flawedStreams{Streams: streams}, err
}

func (s *flawedStreams) Verify()          { s.found = strings.Fields("one two three four\x1b five six") }
func (s *flawedStreams) Damage() []string { return s.found }

func TestDamage(t *testing.T) {
	expectReport(t, flawed{lateSender().Open()}, reportOptions{}, `warning: four\x1b`, "!warning: six", "and 7 more faults", `"six"`,
		"has lost events of ranks 0-1; the figures here do not depend on it", `"complete": false`, "!INCOMPLETE")
	run := lateSender()
	run.Processes[0].Damage = []string{"0.rank has bytes after its end"}
	expectReport(t, run.Open(), reportOptions{}, "warning: 0.rank has", `"complete": true`)
	expectReport(t, run.Open(), between(0, second), "warning: 0.rank has")
}

func TestClocks(t *testing.T) {
	run := lateSender()
	far := run.Processes[1]
	far.Host, far.Begin, far.End = "node2", second, 11*second
	far.Clock = trace.Clock{Method: trace.MeasuredTwice, Offset: -3 * time.Second, Drift: 0.5, Error: 12000}
	expectReport(t, run.Open(), reportOptions{}, "Run time 11.0 s", "up to 3.00 s between ranks are corrected, to within 12.0 µs", "!warning:",
		`"method": "measured_twice", "offset_ns": -3000000000, "drift": 0.5, "error_ns": 12000`)
	far.Clock.Method = trace.MeasuredOnce
	expectReport(t, run.Open(), reportOptions{}, "warning: rank 1: the clock was measured against the first rank's only", `"drift": null, "error_ns": 12000`)
	far.Clock.Method = trace.TimeOfDay
	expectReport(t, run.Open(), reportOptions{}, "Run time 10.0 s", "warning: rank 1: the clock was not measured", `"drift": null, "error_ns": null`)
	far.Clock.Method = trace.Unmeasured
	expectReport(t, run.Open(), reportOptions{}, "Run time 11.0 s", `"method": "unmeasured"`)
	far.Clock = trace.Clock{Method: trace.MeasuredTwice, Offset: time.Second}
	expectReport(t, run.Open(), reportOptions{}, "between ranks are corrected", "!to within", `"drift": 0, "error_ns": null`)
	far.Clock.Method = trace.TimeOfDay
	far.Trace, run.Processes[0].Trace, run.Traced = nil, nil, false
	expectReport(t, run.Open(), reportOptions{}, "!warning:", "!Clocks", "!Trace", `"trace": null`)
}

func TestMatch(t *testing.T) {
	run, o := lateSender(), reportOptions{match: true}
	expectReport(t, run.Open(), o, "Messages 1 matched; 0 sends and 0 receives unmatched", `"matched_messages": 1, "unmatched_sends": 0`, "!Unmatched")
	run.Add(0, 0, call(tt.Send, 6*second, 6*second, trace.Event{Kind: trace.Send, Object: trace.World, Peer: 1, Tag: 9})...)
	run.Add(0, 0, call(tt.Allreduce, 7*second, 7*second, trace.Event{Kind: trace.Collective, Object: trace.World, Size: 2, Peer: trace.NoRank})...)
	expectReport(t, run.Open(), o, `"unmatched_sends": 1, "unmatched_receives": 0`, `"cause": "no_partner"`, `"partial_collectives": 1`,
		"At 6.00 s, rank 0 sent to rank 1 with tag 9 in MPI_Send at app.c:7.", `"kind": "unmatched_collectives"`)
}

func TestBadUseOfTraceFlags(t *testing.T) {
	dir := t.TempDir()
	if err := demo.Unpack(dir); err != nil {
		t.Fatal(err)
	}
	kept := filepath.Join(dir, "kept")
	if err := os.WriteFile(kept, []byte("mine"), 0o666); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]struct {
		exit int
		says string
	}{
		"report --from 1.5":             {exitUsage, "with its unit"},
		"report --from -1s":             {exitUsage, "--from takes"},
		"dump --until soon":             {exitUsage, "--until takes"},
		"dump --from 2s --until 2000ms": {exitUsage, "the range is empty"},
		"report --until 0":              {exitUsage, "the range is empty"},
		"report --match --until 1s":     {exitUsage, "whole run"},
		"report --match --ranks 0":      {exitUsage, "whole run"},
		"report --match --format csv":   {exitUsage, "text or json"},
		"report --from 0":               {exitFailure, "`rankscope run --trace -- "},
		"report --match":                {exitFailure, "--match needs a trace"},
		"dump":                          {exitFailure, "dump needs a trace"},
	} {
		var out, stderr strings.Builder
		exit := Main(append(strings.Fields(line), filepath.Join(dir, "run"), "-o", kept), &out, &stderr)
		if data, _ := os.ReadFile(kept); exit != want.exit || !strings.Contains(stderr.String(), want.says) || string(data) != "mine" {
			t.Errorf("%s: exit %d, file %q, %s", line, exit, data, &stderr)
		}
	}
}

func TestAdviceKeepsTheLauncher(t *testing.T) {
	run := lateSender()
	run.Traced, run.Processes[0].Command = false, []string{"./app"}
	for command, want := range map[string]string{"./app": "-- ./app`, under the same launcher", "srun ./app": "-- srun ./app`"} {
		run.Command = strings.Fields(command)
		if err := needTrace(run.Open(), "dump"); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Error(err)
		}
	}
}

func TestOutputReplacesAFile(t *testing.T) {
	flags := analysisFlags{output: filepath.Join(t.TempDir(), "out")}
	for _, text := range []string{"a long text", "short"} {
		err := flags.write(&cobra.Command{}, func(out io.Writer) error {
			_, err := io.WriteString(out, text)
			return err
		})
		if data, failure := os.ReadFile(flags.output); errors.Join(err, failure) != nil || string(data) != text {
			t.Errorf("%q, %v, %v", data, err, failure)
		}
	}
}

func TestDumpEndsQuietlyOnAClosedPipe(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	var stderr strings.Builder
	if err := writeDump(writer, &stderr, lateSender().Open(), analysisFlags{}); err != nil || stderr.Len() > 0 {
		t.Errorf("%v: %s", err, &stderr)
	}
}
