package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

func twoRanks() *tt.Run { return tt.New(tt.Process(time.Second), tt.Process(time.Second)) }

// multiply has, on each of two ranks, 400 ms on column 7 of b, 75 ms on u(3,5) in a timer, 25 ms on the stack, 125 ms with no
// address, and 300 ms in MPI.
func multiply(t *testing.T) (*tt.Run, *tt.Samples) {
	run := twoRanks()
	run.Regions = append(run.Regions, trace.Region{Name: "set-up"})
	s, file := run.Sample(trace.Timer), filepath.Join(t.TempDir(), "app.c")
	if err := os.WriteFile(file, []byte(strings.Repeat("\r\n", 11)+"\t\tsum += a[i][k] *  b[k][j];\r\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	run.Sampling.Instructions[tt.Inner].Frame.File, run.Sampling.Instructions[tt.Outer].Frame.File = file, file
	timed, inMPI := tt.Tick(tt.Setup, tt.Field, 8*(3+4*10)), tt.Tick(tt.Stripped, trace.NoVariable, 0)
	timed.Timer, inMPI.Flags = trace.RegionID(len(run.Regions)-1), trace.Clocked|trace.InMPI
	for rank := range trace.Rank(2) {
		for row := range uint64(100) {
			s.Add(rank, 4, tt.Tick(tt.Inner, tt.Matrix, 8*(200*row+7)))
		}
		s.Add(rank, 75, timed)
		s.Add(rank, 25, tt.Tick(tt.Outer, tt.Stack, 64))
		s.Add(rank, 125, tt.Tick(tt.Outer, trace.NoVariable, 0))
		s.Add(rank, 300, inMPI)
	}
	return run, s
}

// memoryOf gives stdout and then stderr, or else the error.
func memoryOf(t *testing.T, run *tt.Run, args ...string) string {
	t.Helper()
	var o memoryOptions
	var out, stderr strings.Builder
	command := &cobra.Command{}
	o.addViews(command, report.MemoryViews)
	command.Flags().StringVar(&o.variable, "variable", "", "")
	command.SetErr(&stderr)
	if err := command.ParseFlags(args); err != nil {
		t.Fatal(err)
	} else if err := o.check(command); err != nil {
		return err.Error()
	} else if err := o.analyse(command, &out, run.Open()); err != nil {
		return err.Error()
	}
	for line := range strings.Lines(out.String()) {
		if o.format == "text" && len([]rune(line)) > 101 && !strings.Contains(line, "--variable") {
			t.Errorf("too wide: %s", line)
		}
	}
	if o.format == "json" && !json.Valid([]byte(out.String())) {
		t.Errorf("not JSON: %s", &out)
	}
	return out.String() + stderr.String()
}

func TestMemoryAnswersInEveryView(t *testing.T) {
	run, _ := multiply(t)
	expectPhrases(t, memoryOf(t, run), "1,000 with an address, for 80.0% of the 1.25 s of CPU time outside MPI",
		"b 80.0% 800 ms static 160 kB [*][7] app.c:12", "grid::u 15.0% 150 ms static 1.60 kB (3,5) setup.f90:5", "stack 5.0% 50.0 ms stack - - app.c:10",
		"app.c:12 in multiply 80.0% 800 ms b sum += a[i][k] * b[k][j];", "set-up 15.0%", "on b (app.c:3).", "innermost loop runs over its last index",
		"!Latency", "!Served by", "!INCOMPLETE", "!warning")
	for by, want := range map[string][2]string{
		"variable": {"b 80.0% 800 ms", "b,0.800000,800,800000000,,,,,,,,,0.000000,0.000000,static,160000,[100][200],[0..99][7],app.c:12,/src/app.c,3,,,"},
		"line":     {"setup.f90:5 in fill 15.0% 150 ms grid::u", ",b,sum += a[i][k] * b[k][j];"},
		"function": {"multiply 85.0% 850 ms b app.c:12", "fill,/src/init/setup.f90,/bin/app,0.150000,150,"},
		"rank":     {"1 50.0% 500 ms b app.c:12", "1,node1,,1001,0.500000,500,500000000,"},
		"timer":    {"(outside timers) 85.0% 850 ms b app.c:12 set-up 15.0% 150 ms grid::u", "set-up,0.150000,150,"},
		"level":    {"The timer measures no cache levels", "!0"},
	} {
		expectPhrases(t, memoryOf(t, run, "--by", by), want[0])
		expectPhrases(t, memoryOf(t, run, "--by", by, "--format", "csv"), want[1])
	}
	expectPhrases(t, memoryOf(t, run, "--format", "json"), `"schema": 1, "method": "timer"`, `"samples": 1000,`, `"samples_without_address": 250, "samples_in_mpi": 600`,
		`{"name": "b", "share": 0.8, "samples": 800, "cpu_time_ns": 800000000, "mean_latency_cycles": null`, `"levels": null`,
		`"shape": [[0,99],[0,199]], "elements": [[0,99],[7,7]], "top_element": null`, `"shape": [[0,9],[1,20]], "elements": [[3,3],[5,5]], "top_element": [3,5]`)
}

func TestMemoryTakesAChoice(t *testing.T) {
	run, _ := multiply(t)
	expectPhrases(t, memoryOf(t, run, "--ranks", "1", "--from", "350ms", "--until", "450ms"), "of which 1 shown", "100 with an address", "b 50.0% 50.0 ms static 160 kB [87..99][7]")
	expectPhrases(t, memoryOf(t, run, "--from", "1h"), "no sample in this range", "!NaN")
	expectPhrases(t, memoryOf(t, run, "--from", "1h", "--variable", "b", "--format", "json"), `"variables": []`, `"indices": []`)
	expectPhrases(t, memoryOf(t, run, "--variable", "U"), "grid::u: static, (0:9,20) of 8 B", "150, 15.0% of those", "setup.f90:5 in fill 100.0%", "!app.c:12")
	expectPhrases(t, memoryOf(t, run, "--variable", "b", "--by", "index"), "[0..7][*] 8.0% 64.0 ms", "[96..99][*] 4.0%", "[*][7] 100.0%")
	expectPhrases(t, memoryOf(t, run, "--variable", "b", "--by", "index", "--format", "csv"), "1,0,7,0.080000,64,", "2,7,7,1.000000,800,")
	expectPhrases(t, memoryOf(t, run, "--variable", "a"), `fits several variables: "malloc at app.c:20", "stack"`)
	expectPhrases(t, memoryOf(t, run, "--variable", "z"), "no variable")
	expectPhrases(t, memoryOf(t, run, "--by", "index"), "goes with --variable")
	expectPhrases(t, memoryOf(t, twoRanks()), "rankscope run --memory -- mpirun")
}

func TestMemoryShowsWhatTheHardwareMeasured(t *testing.T) {
	run := twoRanks()
	s := run.Sample(trace.PEBS)
	far, shared := tt.Measure(tt.Inner, tt.Matrix, trace.RemoteRAM, 400), tt.Measure(tt.Setup, tt.Block, trace.L3, 90)
	far.Access.TLB, shared.Access.TLB, shared.Access.Snoop = trace.TLBWalked, trace.TLBFirstLevel, trace.SnoopModified
	for rank := range trace.Rank(2) {
		s.Add(rank, 25, far)
		s.Add(rank, 50, tt.Measure(tt.Inner, tt.Matrix, trace.L1, 10))
		s.Add(rank, 25, shared)
		s.Add(rank, 500, tt.Tick(tt.Outer, trace.NoVariable, 0))
	}
	expectPhrases(t, memoryOf(t, run), "Intel PEBS", "200 with an address", "!without", "b 75.0% 150 140 82.4% 33.3% 33.3% 100.0% -", "L1 50.0% 100 10 3.9% b", "remote RAM 25.0% 50 400",
		"25.0% were served by another NUMA node's RAM, most of all on b", "50.0% missed the TLB", "modified in another core, most of all on malloc at app.c:20", "!CPU time")
	expectPhrases(t, memoryOf(t, run, "--format", "json"), `{"level": "remote_ram", "share": 0.25, "samples": 50, "cpu_time_ns": null, "mean_latency_cycles": 400,`)
}

func TestMemorySaysWhatPutsItInDoubt(t *testing.T) {
	for want, spoil := range map[string]func(*tt.Run, *tt.Samples){
		"80.0% of the samples are in unoptimised code": func(r *tt.Run, _ *tt.Samples) { r.Sampling.Instructions[tt.Inner].Unoptimised = true },
		"The kernel dropped 70 samples":                func(_ *tt.Run, s *tt.Samples) { s.Sampled[1].Lost = 70 },
		"no samples of rank 1: it is forbidden":        func(_ *tt.Run, s *tt.Samples) { s.Sampled[1].Failure = "it is forbidden" },
		"rank 0: the sampler did not see the end":      func(_ *tt.Run, s *tt.Samples) { s.Sampled[0].Cut = true },
		"samples of the timer do not add up": func(_ *tt.Run, s *tt.Samples) {
			s.Sampled[0].Method, s.Of[0] = trace.IBS, []trace.Sample{tt.Measure(0, 0, 0, 0)}
		},
		"Only 20 samples got an address":           func(_ *tt.Run, s *tt.Samples) { s.Of[0], s.Of[1] = s.Of[0][:10], s.Of[1][:10] },
		"Only 10.0% of the CPU time":               func(_ *tt.Run, s *tt.Samples) { s.Add(0, 8750, tt.Tick(tt.Outer, trace.NoVariable, 0)) },
		"50.0% of the samples have no source line": func(_ *tt.Run, s *tt.Samples) { s.Add(0, 1000, tt.Tick(tt.Stripped, tt.Block, 0)) },
		"app.c has changed since the run":          func(r *tt.Run, _ *tt.Samples) { r.Started = time.Now().Add(-time.Hour) },
		"no sample was taken":                      func(_ *tt.Run, s *tt.Samples) { clear(s.Of) },
	} {
		run, s := multiply(t)
		spoil(run, s)
		for _, args := range [][]string{nil, {"--by", "line"}, {"--format", "json"}, {"--format", "csv"}} {
			expectPhrases(t, memoryOf(t, run, args...), want)
		}
	}
}

func TestMemoryFindsARankThatDiffers(t *testing.T) {
	run, s := multiply(t)
	expectPhrases(t, memoryOf(t, run), "!Rank 1 has")
	s.Add(1, 500, tt.Tick(tt.Outer, tt.Block, 0))
	expectPhrases(t, memoryOf(t, run), "Rank 1 has 50.0% of its samples on malloc at app.c:20, where the other has under 1%")
}

func TestCodeWithNoLinesKeepsItsNamesWhole(t *testing.T) {
	run, s := multiply(t)
	const function, block = "LAMMPS_NS::NPairHalfBinAtomonlyNewton::build", "heap in AtomVec::grow at liblammps.so.0+0x290efb"
	run.Sampling.Instructions[tt.Stripped].Frame.Function, run.Sampling.Variables[tt.Block].Name = function, block
	s.Add(0, 2000, tt.Tick(tt.Stripped, tt.Block, 0))
	expectPhrases(t, memoryOf(t, run), block+" 66.7%", "libblas.so+0x1234 66.7% 2.00 s "+block+" in "+function)
	expectReport(t, run.Open(), reportOptions{}, function+" 61.5%")
}

func TestNamesInMemoryStayText(t *testing.T) {
	run, _ := multiply(t)
	name := "=cmd\x1b[2J\n" + strings.Repeat("x", 300)
	inner := &run.Sampling.Instructions[tt.Inner].Frame
	run.Sampling.Variables[tt.Matrix].Name, inner.Function, run.Regions[len(run.Regions)-1].Name = name, name, name
	if err := os.WriteFile(inner.File, []byte(strings.Repeat("=cmd\x1b[2J\xff\n", 20)), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, by := range report.MemoryViews {
		for _, variable := range []string{"--ranks=0-1", "--variable=cmd"} {
			expectPhrases(t, memoryOf(t, run, variable)+memoryOf(t, run, "--by", by, variable)+memoryOf(t, run, "--format", "json", variable), "!\x1b")
			expectPhrases(t, memoryOf(t, run, "--by", by, variable, "--format", "csv"), "!,=cmd", "! =cmd")
		}
	}
}
