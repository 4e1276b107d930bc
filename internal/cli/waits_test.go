package cli

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/analysis/waits"
	wt "github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

// steps has two ranks that four times work in a region and then meet in an MPI_Allreduce of 1 ms. Rank 0 works for 100 ms.
func steps(region string, onRank1 time.Duration) *tt.Run {
	work := []trace.Time{trace.Time(100 * time.Millisecond), trace.Time(onRank1)}
	step := slices.Max(work) + trace.Time(time.Millisecond)
	run := tt.New(tt.Process(4*step.Sub(0)), tt.Process(4*step.Sub(0)))
	run.EventsOnly, run.Regions = true, append(run.Regions, trace.Region{Name: region})
	for rank := range trace.Rank(2) {
		for i := range trace.Time(4) {
			run.Add(rank, 0, call(trace.RegionID(len(run.Regions)-1), i*step, i*step+work[rank])...)
			run.Add(rank, 0, call(tt.Allreduce, i*step+work[rank], (i+1)*step,
				trace.Event{Kind: trace.Collective, Object: trace.World, Peer: trace.NoRank, Number: int64(i), Size: 2, Bytes: 8, Received: 8})...)
		}
	}
	return run
}

func waitsOf(t *testing.T, run *tt.Run, format, by string, scalings ...waits.Scaling) string {
	t.Helper()
	var out strings.Builder
	command := &cobra.Command{}
	command.SetErr(io.Discard)
	o := waitsOptions{viewFlags: viewFlags{format: format, Options: report.Options{By: by}}, scalings: scalings}
	if err := o.analyse(command, &out, run.Open()); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(out.String()) {
		if format == "text" && len([]rune(line)) > 101 && !strings.HasPrefix(line, "To try a fix") {
			t.Errorf("too wide: %s", line)
		}
	}
	return out.String()
}

func expectPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	all := strings.Join(strings.Fields(text), " ")
	for _, phrase := range phrases {
		if phrase, absent := strings.CutPrefix(phrase, "!"); strings.Contains(all, phrase) == absent {
			t.Errorf("%q should be there: %v\n%s", phrase, !absent, text)
		}
	}
}

func TestWaitsAnswersInEveryView(t *testing.T) {
	run := steps("solve", 300*time.Millisecond)
	expectPhrases(t, waitsOf(t, run, "text", ""), "Run time 1.20 s on 2 ranks", "Waiting 800 ms, 33.2% of the ranks' time",
		"load balance 66.7% x serialisation 100.0% x transfer 99.7%", "Matched 0 messages and 4 collectives",
		"1. Rank 1's work in solve caused 800 ms of waiting, 100.0% of all. It made MPI_Allreduce at app.c:7 late, and held up rank 0.",
		"would save 400 ms, 33.2% of the run (an estimate)", "--what-if solve=0.5", "!unexplained", "!Left out")
	for by, want := range map[string][2]string{
		"cause":   {"1 solve MPI_Allreduce at app.c:7 800 ms 100.0%", "1,solve,region,MPI_Allreduce,/src/app.c,7,,800000000,800000000,0"},
		"pattern": {"wait at n x n 800 ms 100.0% 4", "name,part_of,time_ns,count wait_at_n_x_n,,800000000,4 late_sender,,0,0 wrong_order,late_sender,0,0"},
		"site":    {"MPI_Allreduce at app.c:7 wait at n x n 800 ms 100.0% 0 800 ms (0)", "wait_at_n_x_n,,0,MPI_Allreduce,/src/app.c,7,,800000000,4"},
		"rank":    {"1 800 ms", "rank,caused_ns,critical_path_ns,waiting_ns 0,0,"},
		"path":    {"solve 1.20 s 99.7% 800 ms 400 ms 1", "solve,region,1200000000,800000000,400000000,1"},
	} {
		expectPhrases(t, waitsOf(t, run, "text", by), want[0])
		expectPhrases(t, waitsOf(t, run, "csv", by), want[1])
	}
	rank1, _ := trace.ParseRanks("1")
	document := waitsOf(t, run, "json", "", waits.Scaling{Name: "solve", Ranks: rank1, Factor: 0.5})
	if !json.Valid([]byte(document)) {
		t.Fatal(document)
	}
	expectPhrases(t, document, `"schema": 1`, `{"kind":"root_cause","rank":1,`, `"unmatched_sends": 0`, `"what_if_ns": 604000000`,
		`"ideal_network_ns": 1200000000`, `"balanced_ns": 804000000`, `{"name": "late_sender", "part_of": null, "time_ns": 0, "count": 0}`,
		`{"rank": 1, "name": "solve", "kind": "region", "call": "MPI_Allreduce", "file": "/src/app.c", "line": 7, "region": null, "time_ns": 800000000,`)
}

func TestOnlyACostlyCauseIsAFinding(t *testing.T) {
	// With 130 ms a rank loses 15 of 131 ms on average, and with 120 ms 10 of 121.
	expectPhrases(t, waitsOf(t, steps("solve", 130*time.Millisecond), "text", ""), "Findings 1. Rank 1's work in solve")
	expectPhrases(t, waitsOf(t, steps("solve", 120*time.Millisecond), "text", ""), "No findings", "Largest causes 1. Rank 1's work in solve")
	expectPhrases(t, waitsOf(t, steps("solve", 100*time.Millisecond), "text", ""), "Waiting none was seen", "!causes")
	expectPhrases(t, waitsOf(t, steps("solve", 100*time.Millisecond), "json", ""), `"findings": []`, `"causes": []`)
}

func TestTracedReportLeadsWithTheCause(t *testing.T) {
	expectReport(t, steps("solve", 300*time.Millisecond).Open(), reportOptions{}, "Waiting 33.2% of the time",
		"communication = serialisation 100.0% x transfer 99.7% (an estimate) Findings 1. Rank 1's work in solve",
		`"findings": [ { "kind": "root_cause", "rank": 1,`, `"waiting_ns": 800000000`, "rankscope waits run")
}

func TestNamesInWaitsStayText(t *testing.T) {
	run := steps("=cmd\x1b[2J'; rm "+strings.Repeat("x", 300), 300*time.Millisecond)
	for _, by := range append([]string{""}, report.WaitsViews...) {
		expectPhrases(t, waitsOf(t, run, "text", by)+waitsOf(t, run, "json", by), "!\x1b")
		expectPhrases(t, waitsOf(t, run, "csv", by), "!,=cmd", "! =cmd")
	}
}

func TestWhatIfIsParsed(t *testing.T) {
	for text, want := range map[string]string{
		"solve=0.5": "solve||0.5", " solve = 2 ": "solve||2", "operator==0": "operator=||0", "solve@0-3,7=0.5": "solve|0-3,7|0.5",
		"!$omp for @a.c:48=1": "!$omp for @a.c:48||1", "between a.c:1 and b.c:2=1e-1": "between a.c:1 and b.c:2||0.1",
		"solve": "", "=1": "", "solve=": "", "solve=-1": "", "solve=NaN": "", "solve=Inf": "", "solve=50%": "", "0.5": "",
	} {
		s, err := parseScaling(text)
		factor, _ := json.Marshal(s.Factor)
		if have := s.Name + "|" + s.Ranks.String() + "|" + string(factor); (err != nil) != (want == "") || err == nil && have != want {
			t.Errorf("%q gives %s and %v, want %q", text, have, err, want)
		}
	}
	o := waitsOptions{scalings: []waits.Scaling{{Name: "Solv", Factor: 1}}}
	if err := o.analyse(&cobra.Command{}, io.Discard, steps("solve", time.Second).Open()); err == nil || !strings.Contains(err.Error(), `like it: "solve"`) {
		t.Error(err)
	}
}

func FuzzWhatIf(f *testing.F) {
	f.Add("solve@0-3=0.5")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := parseScaling(text); err == nil && (s.Name == "" || !(s.Factor >= 0)) {
			t.Errorf("%q gives %+v", text, s)
		}
	})
}

func TestProgressKeepsToOneLineOfATerminal(t *testing.T) {
	var terminal, file strings.Builder
	for _, p := range []*progress{{terminal: &terminal}, newProgress(&file)} {
		p.show("reading", 0.25)
		p.end()
	}
	if want := eraseLine + "rankscope: reading, 25% " + eraseLine; terminal.String() != want || file.Len() > 0 {
		t.Errorf("%q and %q", &terminal, &file)
	}
}

func TestWhatMayBeTheWaitForACoreIsNoFinding(t *testing.T) {
	moving := func(delay int64, runqueue time.Duration) string {
		p := wt.New(2)
		p.Unit = time.Millisecond
		for step := range int64(20) {
			for rank := range 2 {
				start := 2 * delay * step
				end := start + delay*(1+(step+int64(rank))%2)
				p.Rank(rank).Work("solve", start, end).Call("MPI_Barrier", end, start+2*delay, wt.Collective())
			}
		}
		p.Processes[0].Usage = &trace.Usage{Span: time.Second, Runqueue: &runqueue}
		return waitsOf(t, p.Run, "text", "")
	}
	expectPhrases(t, moving(8, 100*time.Millisecond), "No findings", "only the wait for a core")
	expectPhrases(t, moving(8, time.Millisecond), "Findings 1. The work in solve, on ranks 0-1", "!for a core")
	expectPhrases(t, moving(30, 100*time.Millisecond), "Findings 1. The work in solve, on ranks 0-1", "!for a core")
}
