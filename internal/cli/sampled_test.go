package cli

import (
	"io"
	"strings"
	"testing"
	"time"

	wt "github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

func TestReportListsTheHottestFunctions(t *testing.T) {
	by := func(view, format string) reportOptions {
		return reportOptions{viewFlags: viewFlags{format: format, Options: report.Options{By: view}}}
	}
	run, s := multiply(t)
	s.Add(1, 250, tt.Tick(tt.Stripped, trace.NoVariable, 0))
	s.Add(1, 900, tt.Measure(tt.Setup, tt.Block, trace.L1, 4)) // the hardware's samples say nothing of time
	rows := "multiply 73.3% 550 ms (0) 550 ms 550 ms (0) app.c:12 unnamed code in libblas.so 16.7% 0 (0) 125 ms 250 ms (1) libblas.so+0x1234 fill 10.0%"
	expectReport(t, run.Open(), reportOptions{}, rows, "1.50 s of CPU time outside MPI, estimated from 1,500 samples", "tree, code:", "rankscope memory run",
		`"compute": { "samples": 1500, "lost_samples": 0, "cpu_time_ns": 1500000000, "functions": [ { "name": "multiply"`)
	expectReport(t, run.Open(), by("code", ""), rows)
	for o, want := range map[*reportOptions]string{
		new(by("code", "csv")): "fill,/bin/app,0.100000,150,150000000,75000000,0,75000000,75000000,0,/src/init/setup.f90,5",
		new(by("", "html")):    `<td class="words">multiply</td><td>73.3%</td>`,
	} {
		var out strings.Builder
		if err := reportOn(&out, io.Discard, run.Open(), *o); err != nil {
			t.Fatal(err)
		}
		expectPhrases(t, out.String(), want)
	}
	s.Sampled[0].Failure, s.Sampled[1].Failure = "it is forbidden", "it is forbidden"
	expectReport(t, run.Open(), reportOptions{}, "warning: there are no samples of ranks 0-1: it is forbidden", "Run time 1.00 s", `"compute": null`, "!Compute in")
	expectReport(t, twoRanks().Open(), reportOptions{}, `"compute": null`, "!code", "!rankscope memory")
	if err := reportOn(io.Discard, io.Discard, twoRanks().Open(), by("code", "text")); err == nil || !strings.Contains(err.Error(), "run --sample") {
		t.Error(err)
	}
}

// lateSteps has four steps, in each of which both ranks multiply for 100 ms, and the late one then takes 60 ms more.
func lateSteps(region string, late func(step int64) int, extra trace.Sample) (*tt.Run, *tt.Samples) {
	p := wt.New(2)
	p.Unit = time.Millisecond
	s, inMPI := p.Sample(""), tt.Tick(tt.Stripped, trace.NoVariable, 0)
	inMPI.Flags |= trace.InMPI
	for rank := range 2 {
		p.Rank(rank).Call("MPI_Barrier at app.c:7", 0, 0, wt.Collective())
		for step := range int64(4) {
			start, end, rest := 160*step, 160*step+100, inMPI
			if rank == late(step) {
				end, rest = end+60, extra
			}
			if region != "" {
				p.Rank(rank).Work(region, start, end)
			}
			p.Rank(rank).Call("MPI_Barrier at app.c:7", end, start+160, wt.Collective())
			s.Add(trace.Rank(rank), 100, tt.Tick(tt.Inner, trace.NoVariable, 0))
			s.Add(trace.Rank(rank), 60, rest)
		}
	}
	return p.Run, s
}

func TestWaitsNamesTheFunctionOfALateRank(t *testing.T) {
	rank1, fill := func(int64) int { return 1 }, tt.Tick(tt.Setup, trace.NoVariable, 0)
	for _, region := range []string{"", "solve"} {
		run, s := lateSteps(region, rank1, fill)
		expectPhrases(t, waitsOf(t, run, "text", ""), "Rank 1 was running fill (setup.f90:5): 240 ms of CPU time there, against none on rank 0.", "!multiply")
		expectPhrases(t, waitsOf(t, run, "json", ""), `"running": {"rank": 1, "function": "fill", "file": "/src/init/setup.f90", "line": 5, "module": "/bin/app", `+
			`"cpu_time_ns": 240000000, "other_rank": 0, "other_cpu_time_ns": 0}`)
		s.Sampled[0].Failure, s.Of[0] = "it is forbidden", nil
		expectPhrases(t, waitsOf(t, run, "json", ""), "!was running", `"running": null`)
	}
	run, _ := lateSteps("", rank1, tt.Tick(tt.Inner, trace.NoVariable, 0))
	expectPhrases(t, waitsOf(t, run, "text", ""), "multiply (app.c:12): 640 ms of CPU time there, against 400 ms on rank 0.")
	run, _ = lateSteps("", func(step int64) int { return int(step % 2) }, fill)
	expectPhrases(t, waitsOf(t, run, "text", ""), "spent most CPU time there in multiply (app.c:12): 400 ms.")

	fill.Thread = trace.OtherThread // so the thread that calls MPI slept
	run, _ = lateSteps("", rank1, fill)
	expectPhrases(t, waitsOf(t, run, "text", ""), "Rank 1's work", "!CPU time")
}
