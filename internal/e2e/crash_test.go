package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
)

func TestCountersSurviveARankEndingBadly(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		ring := m.Compile(t, ringSource, "-g")
		for how, says := range map[string]string{
			"kill":  "Rank 1: died, outside MPI after MPI_Recv at ring.c:",
			"segv":  "Rank 1: died, outside MPI after MPI_Recv at ring.c:",
			"abort": "Rank 1: died in MPI_Abort at ring.c:",
			"exit":  "Rank 1: exited without MPI_Finalize",
		} {
			t.Run(how, func(t *testing.T) {
				dir := filepath.Join(t.TempDir(), "run")
				command := runCommand(m, dir, m.Launcher(2, ring, how))
				command.Dir = t.TempDir() // for a core file
				if result := command.Run(t); result.ExitCode == 0 || !strings.Contains(result.Stderr, "Ranks 0-1 did not finish") {
					t.Error(result)
				}
				r := readFullReport(t, dir)
				expectCutShortRing(t, r)
				if f := r.finding("unfinished_ranks"); f == nil || *f.Rank != 1 || !strings.Contains(f.Text, says) {
					t.Errorf("want a finding about rank 1 with %q, have %v", says, r.Findings)
				}
			})
		}
	})
}

func TestCountersSurviveACrashUnderTheLauncher(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		ring := m.Compile(t, ringSource)
		for _, victim := range []string{"0", "1"} { // one of them has the keeper
			dir := t.TempDir()
			if result := inJob(m, dir, m.Launcher(2, binary, "run", ring, "kill", victim)...).Run(t); result.ExitCode == 0 ||
				!strings.Contains(result.Stderr, "rankscope report "+filepath.Base(onlyRun(t, dir))) {
				t.Error(result)
			}
			expectCutShortRing(t, readFullReport(t, onlyRun(t, dir)))
		}
	})
}

func TestStoppedJobGivesAReport(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		ring := m.Compile(t, ringSource)
		for name, stop := range map[string]func(*testing.T, *mpitest.Process){
			"Ctrl-C":        func(t *testing.T, p *mpitest.Process) { p.SignalGroup(t, syscall.SIGINT) },
			"SIGTERM to us": func(t *testing.T, p *mpitest.Process) { p.Signal(t, syscall.SIGTERM) },
		} {
			t.Run(name, func(t *testing.T) {
				dir := filepath.Join(t.TempDir(), "run")
				process := runCommand(m, dir, m.Launcher(2, ring, "hang")).Start(t)
				process.AwaitOutput(t, "hanging")
				stop(t, process)
				if result := process.Wait(t); !strings.Contains(result.Stderr, "Ranks 0-1 did not finish") {
					t.Error(result)
				}
				expectCutShortRing(t, readFullReport(t, dir))
			})
		}
	})
}

func TestFirstReaderFinishesForAKilledKeeper(t *testing.T) {
	m := anyMPI(t)
	ring := m.Compile(t, ringSource, "-g")
	start := func() (string, *mpitest.Process) {
		dir := filepath.Join(t.TempDir(), "run")
		process := runCommand(m, dir, m.Launcher(2, ring, "hang")).Start(t)
		process.AwaitOutput(t, "hanging")
		return dir, process
	}
	readLater, first := start()
	first.Kill()
	readAtOnce, second := start()
	if r := readFullReport(t, readAtOnce); r.Processes[0].State != "running" || r.Processes[1].State != "running" {
		t.Errorf("a running job's ranks are %+v", r.Processes)
	}
	second.Kill()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if r := readFullReport(t, readAtOnce); r.Processes[0].State == "died" && r.Processes[1].State == "died" {
			break
		}
	}

	// Another program takes the place of the one that ran. Only the run that was read before has its names.
	if err := os.Rename(m.Compile(t, "testdata/jobs/layered.c", "-g"), ring); err != nil {
		t.Fatal(err)
	}
	named, unnamed := readFullReport(t, readAtOnce), readFullReport(t, readLater)
	expectCutShortRing(t, named)
	expectCutShortRing(t, unnamed)
	if filepath.Base(named.Sites[0].File) != "ring.c" || len(named.Warnings) > 0 {
		t.Errorf("the names were lost: %+v %q", named.Sites[0], named.Warnings)
	}
	if site := unnamed.Sites[0]; site.File != "" || site.Function != "" || site.Module != ring || len(unnamed.Warnings) != 1 {
		t.Errorf("want an offset and a warning, have %+v and %q", site, unnamed.Warnings)
	}
}
