package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

// scenario is a part of serial.c or parallel.c, which has checked what it can itself and left its files in dir.
type scenario struct {
	mpitest.Result
	dir, run string
}

// play runs a job in a new folder, and under "rankscope run" if it is given flags for that.
func play(t *testing.T, m mpitest.MPI, job []string, flags ...string) scenario {
	t.Helper()
	s := scenario{dir: t.TempDir()}
	if len(flags) > 0 {
		s.run = filepath.Join(s.dir, "run")
		job = runCommand(m, s.run, job, flags...).Args
	}
	s.Result = inJob(m, s.dir, job...).Run(t)
	return s
}

func (s scenario) done(t *testing.T) scenario {
	t.Helper()
	if s.MustSucceed(t); !strings.Contains(s.Stdout, "done\n") {
		t.Fatal(s.Result)
	}
	return s
}

// aloneAndRecorded runs a test with no flags for play, and with those for a trace. GPTL must not tell the two apart.
func aloneAndRecorded(t *testing.T, test func(t *testing.T, flags ...string)) {
	t.Run("alone", func(t *testing.T) { test(t) })
	t.Run("recorded", func(t *testing.T) { test(t, "--trace") })
}

func buildSerial(t *testing.T) string {
	t.Helper()
	return buildAlone(t, "gcc", append([]string{"-fopenmp", timersSource("serial.c")}, sdkFlags(sharedSDK(t), "-lgptl")...)...)
}

func TestGPTLWithoutMPI(t *testing.T) {
	program := buildSerial(t)
	for name, check := range map[string]func(*testing.T, scenario){
		"queries": func(*testing.T, scenario) {}, "tree": checkPrintMethods, "loop": checkLoop, "misuse": checkMisuse,
		"pthreads": checkEightThreads, "openmp": checkEightThreads, "forks": checkForks,
	} {
		t.Run(name, func(t *testing.T) {
			aloneAndRecorded(t, func(t *testing.T, flags ...string) {
				check(t, play(t, mpitest.MPI{}, []string{program, name}, flags...).done(t))
			})
		})
	}
	t.Run("fatal", func(t *testing.T) {
		if s := play(t, mpitest.MPI{}, []string{program, "fatal"}); s.ExitCode != 255 || !strings.HasPrefix(s.Stderr, "GPTL error:") {
			t.Error(s.Result)
		}
	})
}

func checkPrintMethods(t *testing.T, s scenario) {
	shared := []string{"*     shared 5", "      self 4 recursing 3"}
	a, b, c := []string{"total 1", "  a 1"}, []string{"  b 3"}, []string{"  c 1"}
	for method, rows := range map[int][]string{
		1: slices.Concat(a, shared, b, c, []string{"  hot 1.2e+06"}),
		2: slices.Concat(a, b, c, shared),
		3: slices.Concat(a, b, shared, c),
		4: slices.Concat(a, shared, b, shared, c, shared),
	} {
		file := readTiming(t, s.dir, fmt.Sprintf("timing.%06d", method))
		expectLines(t, file.threads[0].sketch(), append(rows, "! running 0")...)
		if method > 1 {
			expectLines(t, file.headings, "Called", "Recurse", "usr", "sys", "usr+sys", "Wall", "max", "min", "%_of_tota", "selfOH", "parentOH", "AVG_MPI_BYTES")
		}
		file.expect(t, "\n       1 a\n       3 b\n       1 c\n       5   shared\n\n")
		if share := file.threads[0][0].figures["%_of_tota"]; share != "100.00" {
			t.Errorf("the first timer has %s%% of itself", share)
		}
	}
}

func checkLoop(t *testing.T, s scenario) {
	file := readTiming(t, s.dir, "timing.000000")
	expectLines(t, file.threads[0].sketch(), "* a 6", "*   b 6")
	file.expect(t, "\n            Called  Recurse     Wall      max      min   selfOH parentOH AVG_MPI_BYTES\n* a              6     -    ")
}

func checkMisuse(t *testing.T, s scenario) {
	file := readTiming(t, s.dir, "timing.000000")
	file.expect(t, "WARNING: IMPERFECT NESTING")
	expectLines(t, file.threads[0].sketch(), "bystander 2", strings.Repeat("x", 63)+" 1", "ping 10000 recursing 9999",
		"pong 10000 recursing 9999", "first 2", "second 2", "never stopped 0", "two?lines 1")
	// GPTLfinalize starts the count afresh.
	if errors, warnings := strings.Count(s.Stderr, "GPTL error:"), strings.Count(s.Stderr, "GPTL warning:"); errors != 11 || warnings != 1 {
		t.Error(s.Result)
	}
	if s.run != "" {
		r := readFullReport(t, s.run)
		for name, calls := range map[string]int64{"bystander": 2, "ping": 10000, "pong": 10000, "first": 2, "second": 2, "never stopped": 5000000} {
			expectTotals(t, r, name, calls, 0)
		}
		if ping, around := r.function("ping").TimeNs, r.function("bystander").TimeNs; ping <= 0 || ping > around {
			t.Errorf("the recursion took %d ns of the %d around it", ping, around)
		}
	}
}

func checkForks(t *testing.T, s scenario) {
	if s.run != "" {
		expectLines(t, readTree(t, s.run).sketch(), "before fork 1")
	}
}

func checkEightThreads(t *testing.T, s scenario) {
	file := readTiming(t, s.dir, "timing.000000")
	for _, table := range file.threads[len(file.threads)-8:] {
		expectLines(t, table.sketch()[:3], "worker 1", "  step 50000", "    inner 50000")
	}
	file.expect(t, "\nSUM step     400000 ")
	if s.run != "" {
		tree := expectSameTrees(t, s.run)
		expectLines(t, tree.sketch(), "worker 8", "worker/step 400000", "worker/step/inner 400000")
	}
}
