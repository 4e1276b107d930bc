package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
)

const hangMessage = "has made progress for"

var killOnHang = []string{"--hang-after", "500ms", "--kill-on-hang"}

// printedPIDs finds the lines "pid N".
func printedPIDs(t *testing.T, output string, want int) (pids []int) {
	t.Helper()
	for line := range strings.Lines(output) {
		if pid, err := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(line, "pid "))); err == nil {
			pids = append(pids, pid)
		}
	}
	if len(pids) != want {
		t.Fatalf("want %d processes, have %q", want, output)
	}
	return pids
}

func isRunning(pid int) bool {
	_, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)) // a zombie has none
	return err == nil
}

func expectKilledForHang(t *testing.T, dir string, result mpitest.Result, processes int) {
	t.Helper()
	if result.ExitCode == 0 || strings.Count(result.Stderr, hangMessage) != 1 {
		t.Error(result)
	}
	pids := printedPIDs(t, result.Stdout, processes)
	eventually(t, "no process is left", func() bool { return !slices.ContainsFunc(pids, isRunning) })
	if manifest := readManifestIn(t, dir); !manifest.OnHang || manifest.Stopped.IsZero() {
		t.Errorf("%+v", manifest)
	}
}

// withStderrAsStdout lets a test wait for our messages.
func withStderrAsStdout(job []string) []string {
	return append([]string{"sh", "-c", `exec "$@" 2>&1`, "sh"}, job...)
}

func TestEachStallIsDiagnosedAndTheJobGoesOn(t *testing.T) {
	m := mpitest.All(t)[0]
	phases := m.Compile(t, phasesSource, "-g")
	eachForm(t, onThisHost(m, 2), func(t *testing.T, job form, _ bool) {
		dir := t.TempDir()
		process := inJob(m, dir, withStderrAsStdout(job([]string{"--hang-after", "400ms"}, phases, "hold", "one", "hold", "two"))...).Start(t)
		for i, file := range []string{"one", "two"} {
			told := func() int { return strings.Count(process.AwaitOutput(t, "phases.c:"), hangMessage) }
			eventually(t, "the stall is diagnosed", func() bool { return told() > i })
			before := told()
			if time.Sleep(600 * time.Millisecond); told() != before {
				t.Errorf("one stall is diagnosed again:\n%s", process.AwaitOutput(t, ""))
			}
			writeFile(t, dir, file, "")
		}
		process.Wait(t).MustSucceed(t)
		if manifest := readManifestIn(t, dir); !readFullReport(t, filepath.Join(dir, "run")).Complete || !manifest.Stopped.IsZero() {
			t.Errorf("%+v", manifest)
		}
	})
}

func TestKillOnHang(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		phases := m.Compile(t, phasesSource)
		eachForm(t, onThisHost(m, 2), func(t *testing.T, job form, under bool) {
			dir := t.TempDir()
			result := inJob(m, dir, job(killOnHang, phases, "pids", "poll")...).Run(t)
			if expectKilledForHang(t, dir, result, 2); !under && result.ExitCode != 124 {
				t.Error(result)
			}
		})
	})
}

func TestKillOnHangEndsAllOfAScriptAndNothingElse(t *testing.T) {
	t.Parallel() // it sleeps through the grace period
	m := anyMPI(t)
	dir := t.TempDir()
	script := writeFile(t, dir, "script", "setsid sleep 300 & echo pid $!\n"+
		strings.Join(m.Launcher(2, m.Compile(t, phasesSource), "deaf", "pids", "poll"), " ")+"\necho went on\n")
	// The bystander is in our process group, and becomes our child.
	job := slices.Concat([]string{"sh", "-c", `sleep 300 >&- 2>&- & echo $! >bystander; exec "$@"`, "sh", binary, "run", "-o", "run"}, killOnHang, []string{script})
	result := inJob(m, dir, job...).Run(t)
	if bystander := printedPIDs(t, readFile(t, filepath.Join(dir, "bystander")), 1)[0]; isRunning(bystander) {
		_ = syscall.Kill(bystander, syscall.SIGKILL)
	} else {
		t.Error("a process that is not the job's was ended")
	}
	if expectKilledForHang(t, dir, result, 3); result.ExitCode != 124 || strings.Contains(result.Stdout, "went on") {
		t.Error(result)
	}
}

func TestWhatIsNoHang(t *testing.T) {
	t.Parallel()
	m := mpitest.All(t)[0]
	phases := m.Compile(t, phasesSource)
	start := func(t *testing.T, job ...string) *mpitest.Process {
		t.Parallel()
		return inJob(m, t.TempDir(), append([]string{binary, "run", "--hang-after", "1s", "--kill-on-hang"}, job...)...).Start(t)
	}
	expectNoHang := func(t *testing.T, process *mpitest.Process) {
		if result := process.Wait(t).MustSucceed(t); strings.Contains(result.Stderr, hangMessage) {
			t.Error(result)
		}
	}
	t.Run("before, during and after MPI", func(t *testing.T) {
		expectNoHang(t, start(t, m.Launcher(2, phases, "early", "busy", "late")...))
	})
	t.Run("a script that goes on after a crash", func(t *testing.T) {
		expectNoHang(t, start(t, "sh", "-c", strings.Join(anyMPI(t).Launcher(1, anyMPI(t).Compile(t, ringSource), "kill", "0"), " ")+"; sleep 2"))
	})
	for name, keeperToo := range map[string]bool{"the job is suspended": true, "its ranks are suspended": false} {
		t.Run(name, func(t *testing.T) {
			process := start(t, m.Launcher(1, phases, "pids", "busy")...)
			pids := printedPIDs(t, process.AwaitOutput(t, "ready"), 1)
			if keeperToo {
				pids = append(pids, process.PID())
			}
			for _, pid := range pids {
				_ = syscall.Kill(pid, syscall.SIGSTOP)
			}
			time.Sleep(2 * time.Second)
			for _, pid := range slices.Backward(pids) {
				_ = syscall.Kill(pid, syscall.SIGCONT)
			}
			expectNoHang(t, process)
		})
	}
}

func TestDiagnosisIntoAClosedPipeLeavesTheJobAlone(t *testing.T) {
	t.Parallel()
	m := mpitest.All(t)[0]
	dir := t.TempDir()
	job := slices.Concat([]string{"bash", "-c", `(sleep 2; touch go) & set -o pipefail; "$@" 2>&1 | true`, "bash",
		binary, "run", "--hang-after", "200ms"}, m.Launcher(1, m.Compile(t, phasesSource), "hold", "go"))
	inJob(m, dir, job...).Run(t).MustSucceed(t)
}
