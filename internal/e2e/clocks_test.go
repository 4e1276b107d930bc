package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
)

// An error is half a round trip, which between ranks that spin on one core takes slices of the scheduler's time.
const largestClockError = 100 * time.Millisecond

// newTracedCluster lets beta see the probe's cache, to save building the probe once more.
func newTracedCluster(t *testing.T) cluster {
	t.Helper()
	c := newCluster(t)
	mpitest.Command{Args: []string{c.agent, "beta", "umount " + cacheDir}}.Run(t).MustSucceed(t)
	return c
}

// expectClocks checks a run's clocks, given how far each rank's was put ahead, and that no message goes back in time.
func expectClocks(t *testing.T, dir, method string, planted ...time.Duration) traceReport {
	t.Helper()
	r := readTraceReport(t, filepath.Join(dir, "run"), "--match")
	if len(r.Processes) != len(planted) {
		t.Fatalf("the run has %d ranks, want %d", len(r.Processes), len(planted))
	}
	sharp := true
	for rank, p := range r.Processes {
		sharp = sharp && p.Clock.Error < 100*time.Microsecond
		ahead, want := planted[rank]-planted[0], method
		if ahead == 0 {
			want = "same_clock"
		} else {
			t.Logf("rank %d: %v ahead, measured %v off, with an error of %v", rank, ahead, p.Clock.Offset-ahead, p.Clock.Error)
		}
		if p.Clock.Method != want || (p.Clock.Offset-ahead).Abs() > p.Clock.Error || p.Clock.Error > largestClockError {
			t.Errorf("rank %d has the clock %+v, want %s and %v ahead", rank, p.Clock, want, ahead)
		}
	}
	// Between clocks that were not measured against each other, or only on a busy core, a message may be quicker than the error.
	direct := len(slices.Compact(slices.Sorted(slices.Values(planted)))) <= 2
	if direct && sharp && r.Backward != 0 || r.DurationNs > 1000e9 {
		t.Errorf("%d of %d messages arrive before they are sent, in a run of %d ns", r.Backward, r.Matched, r.DurationNs)
	}
	return r
}

// byRank runs the first shell command on rank 0, and so on. Each gets the program as "$@".
func byRank(t *testing.T, commands ...string) string {
	script := "#!/bin/sh\ncase ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} in\n"
	for rank, command := range commands {
		script += fmt.Sprintf("%d) exec %s \"$@\" ;;\n", rank, command)
	}
	return writeFile(t, t.TempDir(), "by-rank", script+"esac\n")
}

func TestClocksOfTwoHosts(t *testing.T) {
	c := newTracedCluster(t)
	const s = time.Second
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		ring := m.Compile(t, ringSource)
		for name, layout := range map[string]struct {
			hosts   []string
			planted []time.Duration
			ownTime bool // each rank is put in a time namespace
		}{
			"one rank each":            {[]string{"alpha", "beta"}, []time.Duration{0, betaAhead}, false},
			"two each, rank 0 ahead":   {[]string{"beta", "alpha"}, []time.Duration{betaAhead, betaAhead, 0, 0}, false},
			"five clocks on six ranks": {[]string{"alpha", "beta"}, []time.Duration{300 * s, 7 * s, 300 * s, 9000 * s, 2 * s, 41 * s}, true},
		} {
			t.Run(name, func(t *testing.T) {
				ranks, program := len(layout.planted), []string{ring}
				if layout.ownTime {
					var commands []string
					for _, ahead := range layout.planted {
						commands = append(commands, fmt.Sprint("unshare --time --fork --monotonic ", ahead.Seconds()))
					}
					program = []string{byRank(t, commands...), ring}
				}
				launcher := func(program ...string) []string { return c.launcherOn(m, layout.hosts, ranks/2, program...) }
				eachForm(t, launcher, func(t *testing.T, job form, _ bool) {
					dir := t.TempDir()
					result := c.run(t, dir, job(withTrace, program...)...).MustSucceed(t)
					r := expectClocks(t, dir, "measured_twice", layout.planted...)
					expectRing(t, r.fullReport, ranks)
					if r.Matched != int64(10*ranks) || r.UnmatchedSends+r.UnmatchedReceives > 0 || alarms(r.stderr) != nil {
						t.Errorf("%d messages are matched, and %d sends and %d receives are not. %s", r.Matched, r.UnmatchedSends, r.UnmatchedReceives, r.stderr)
					}
					if result.Stdout != fmt.Sprintf("sum %d\n", ranks*(ranks-1)/2) {
						t.Error(result)
					}
				})
			})
		}
	})
}

func TestKilledRunUsesTheFirstMeasurementOfClocks(t *testing.T) {
	c := newTracedCluster(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		steady := compileSteady(t, m)
		eachForm(t, func(program ...string) []string { return c.launcher(m, program...) }, func(t *testing.T, job form, _ bool) {
			j := newSteadyJob(t, 2, 1, 1<<30)
			j.allow(j.rounds)
			c.run(t, j.dir, job(withTrace, j.program(steady, "segv", "1", "100000")...)...)
			j.awaitEnd(t)
			j.expectEveryCall(t)
			r := expectClocks(t, j.dir, "measured_once", 0, betaAhead)
			if r.Matched < j.returnedInAll()[callWait] || !strings.Contains(r.stderr, "only at the start") {
				t.Errorf("%d messages are matched. %s", r.Matched, r.stderr)
			}
		})
	})
}

func TestClocksAreLeftAloneUnlessAllRanksAreTraced(t *testing.T) {
	c := newTracedCluster(t)
	run := "env XDG_CACHE_HOME=" + cacheDir + " " + binary + " run -o run"
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		ring := m.Compile(t, ringSource)
		for name, ranks := range map[string]struct {
			commands          []string
			missing, untraced []int
		}{
			"rank 0 runs alone":       {[]string{"", run + " --trace"}, []int{0}, nil},
			"rank 1 is only profiled": {[]string{run + " --trace", run}, nil, []int{1}},
		} {
			t.Run(name, func(t *testing.T) {
				dir := t.TempDir()
				result := c.run(t, dir, c.launcher(m, byRank(t, ranks.commands...), ring)...).MustSucceed(t)
				r := readTraceReport(t, filepath.Join(dir, "run"))
				expectRingOn(t, r.fullReport, int64(2-len(ranks.missing)))
				if result.Stdout != "sum 1\n" || !slices.Equal(r.Missing, ranks.missing) || !slices.Equal(r.Trace.Untraced, ranks.untraced) {
					t.Errorf("ranks %v are missing, and %v have no trace:\n%v", r.Missing, r.Trace.Untraced, result)
				}
				for _, p := range r.Processes {
					if strings.HasPrefix(p.Clock.Method, "measured") {
						t.Errorf("%s has the clock %+v", p.Host, p.Clock)
					}
				}
			})
		}
	})
}

func TestClocksAreMeasuredAfterTheProgramsLastWords(t *testing.T) {
	c := newTracedCluster(t)
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		farewell := m.Compile(t, "testdata/survival/farewell.c", "-Wall", "-Wextra", "-Werror")
		for _, sender := range []string{"0", "1"} {
			dir := t.TempDir()
			if result := c.run(t, dir, tracing(c.launcher(m, farewell, sender))...).MustSucceed(t); result.Stdout != "farewell from "+sender+"\n" {
				t.Error(result)
			}
			if clock := readTraceReport(t, filepath.Join(dir, "run")).Processes[1].Clock; clock.Method != "measured_twice" {
				t.Errorf("beta has the clock %+v", clock)
			}
		}
	})
}
