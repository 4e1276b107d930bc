package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/format/native/nativetest"
	"github.com/rankscope/rankscope/internal/mpitest"
)

func awaitInAttempt(t *testing.T, dir, pattern string, count int) []string {
	t.Helper()
	for since := time.Now(); time.Since(since) < time.Minute; time.Sleep(5 * time.Millisecond) {
		if found, _ := filepath.Glob(filepath.Join(dir, ".rankscope-parts-*", "*", pattern)); len(found) >= count {
			return found
		}
	}
	t.Fatalf("there never were %d of %s", count, pattern)
	return nil
}

func awaitParts(t *testing.T, dir string, count int) []string {
	t.Helper()
	return awaitInAttempt(t, dir, "*/manifest", count)
}

// holdingTask3 starts that task only once there is a file called go. The export's first step cannot end before.
const holdingTask3 = `while [ "$OMPI_COMM_WORLD_RANK$PMI_RANK" = 3 ] && [ ! -e go ]; do sleep 0.02; done
exec "$@"`

// expectKilledTaskNamed takes a run of 21 ranks, and so 11 parts in a step, and launchers of 4 tasks.
func expectKilledTaskNamed(t *testing.T, run string, victim int, host string, rerun starter, launch func(dir string, program ...string) *mpitest.Process) {
	dir, args := t.TempDir(), []string{"export", run, "--to", "parquet", "--parallel", "-o", "tables"}
	job := launch(dir, append([]string{"sh", writeFile(t, t.TempDir(), "hold", holdingTask3), binary}, args...)...)
	awaitParts(t, dir, 9)
	var status struct{ PID int }
	if err := json.Unmarshal([]byte(readFile(t, awaitInAttempt(t, dir, fmt.Sprint("task-", victim), 1)[0])), &status); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(status.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	writeFile(t, dir, "go", "")
	result := job.Wait(t)
	named := fmt.Sprintf("rankscope: task %d (process %d on %s) died", victim, status.PID, host)
	if _, err := os.Stat(filepath.Join(dir, "tables")); err == nil || result.ExitCode == 0 || !strings.Contains(result.Stderr, named) ||
		strings.Count(result.Stderr, ") died") != strings.Count(result.Stderr, named) {
		t.Errorf("want no tables, and only %q: %v", named, result)
	}
	if result = rerun(t, dir, args...).MustSucceed(t); !strings.Contains(result.Stderr, " of 11 parts (calls)") {
		t.Errorf("nothing was reused: %v", result)
	}
	expectOnly(t, dir, "go", "tables")
	expectSameTables(t, filepath.Join(dir, "tables"), exportTo(t, "parquet", run))
}

func TestParallelNamesAKilledTask(t *testing.T) {
	t.Parallel()
	run := haloRun(t, nativetest.Halo{Ranks: 21, Steps: 20, Traced: true})
	host, _ := os.Hostname()
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		t.Parallel()
		victims := []int{2}
		if mpitest.HasConda() {
			victims = append(victims, 0)
		}
		for _, victim := range victims {
			expectKilledTaskNamed(t, run, victim, host, launchedBy(m, 2), func(dir string, program ...string) *mpitest.Process {
				return inJob(m, dir, m.Launcher(4, program...)...).Start(t)
			})
		}
	})
}

func TestParallelWhereOthersLiveOn(t *testing.T) {
	t.Parallel()
	run := haloRun(t, nativetest.Halo{Ranks: 21, Steps: 20, Traced: true})
	for _, c := range []struct {
		victim int
		signal syscall.Signal
		group  bool // its witness gets the signal too, as when the host goes down
		want   string
	}{
		{1, syscall.SIGKILL, false, "died"},
		{1, syscall.SIGKILL, true, "has given no sign of life for 2s"},
		{1, syscall.SIGTERM, true, "was stopped by a signal (terminated)"},
		{0, syscall.SIGKILL, false, "died"},
		{0, syscall.SIGKILL, true, "has given no sign of life for 2s"},
		{0, syscall.SIGINT, true, "was stopped by a signal (interrupt)"},
	} {
		if c.group && c.signal == syscall.SIGKILL && !mpitest.HasConda() {
			continue // the tests of package tasks have silence
		}
		t.Run(fmt.Sprint(c.victim, " ", c.want), func(t *testing.T) {
			dir, args := t.TempDir(), []string{"export", run, "--to", "parquet", "--parallel", "-o", "tables"}
			if strings.Contains(c.want, "2s") {
				args = append(args, "--task-timeout", "2s")
			}
			tasks := []*mpitest.Process{startTask(t, dir, "7", 0, 3, args...), startTask(t, dir, "7", 1, 3, args...)}
			awaitParts(t, dir, 8)
			victim, others := tasks[c.victim], []*mpitest.Process{tasks[1-c.victim]}
			if c.group {
				victim.SignalGroup(t, c.signal)
			} else {
				victim.Signal(t, c.signal)
			}
			said := victim.Wait(t).Stderr
			if c.victim != 0 {
				others = append(others, startTask(t, dir, "7", 2, 3, args...))
			}
			result := gather(t, others...)
			host, _ := os.Hostname()
			want := fmt.Sprintf("task %d (process %d on %s) %s", c.victim, victim.PID(), host, c.want)
			if _, err := os.Stat(filepath.Join(dir, "tables")); err == nil || result.ExitCode != 1 || !strings.Contains(said+result.Stderr, want) {
				t.Errorf("want no tables, and %q: %s%v", want, said, result)
			}
		})
	}
}

func TestParallelRefusesARunThatChanges(t *testing.T) {
	run, dir := haloRun(t, nativetest.Halo{Ranks: 9, Steps: 10}), t.TempDir()
	first := startTask(t, dir, "7", 0, 2, "report", run, "--parallel")
	awaitParts(t, dir, 5)
	writeFile(t, run, "ranks/0.rank", "overwritten")
	result := gather(t, first, startTask(t, dir, "7", 1, 2, "report", run, "--parallel"))
	if result.ExitCode != 1 || result.Stdout != "" || !strings.Contains(result.Stderr, "changed while") {
		t.Error(result)
	}
}

func TestParallelReusesOnlyWhatHolds(t *testing.T) {
	t.Parallel()
	other := filepath.Join(t.TempDir(), "rankscope")
	if err := os.WriteFile(other, []byte(readFile(t, binary)+"another build"), 0o777); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		change  func(t *testing.T, run, part string)
		flags   []string
		program string
		want    string
	}{
		"another view":  {flags: []string{"--by", "site"}, want: "reusing 5 of 9 parts"},
		"a range":       {flags: []string{"--from", "2ms"}},
		"other ranks":   {flags: []string{"--ranks", "1-8"}},
		"a tree":        {flags: []string{"--by", "tree"}},
		"another build": {program: other},
		"a changed run": {change: func(t *testing.T, run, _ string) { writeFile(t, run, "ranks/0.rank", "overwritten") }},
		"a damaged part": {want: "reusing 4 of 9 parts", change: func(t *testing.T, _, part string) {
			writeFile(t, part, "notes", strings.Repeat("x", len(readFile(t, filepath.Join(part, "notes")))))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			run, dir := haloRun(t, nativetest.Halo{Ranks: 9, Steps: 10, Traced: true}), t.TempDir()
			first := startTask(t, dir, "7", 0, 2, "report", run, "--parallel")
			part := filepath.Dir(awaitParts(t, dir, 5)[0])
			first.Signal(t, syscall.SIGTERM)
			if result := first.Wait(t); result.Stdout != "" || !strings.Contains(result.Stderr, "the same command reuses them") {
				t.Error(result)
			}
			if c.change != nil {
				c.change(t, run, part)
			}
			args := append([]string{"report", run}, c.flags...)
			rerun := rankscope(append(args, "--parallel")...)
			if rerun.Dir, rerun.Env = dir, []string{"PMI_RANK=0", "PMI_SIZE=1"}; c.program != "" {
				rerun.Args[0] = c.program
			}
			result := rerun.Run(t)
			if got := reuseNote.FindString(result.Stderr); !strings.Contains(got, c.want) || c.want == "" && got != "" {
				t.Errorf("got %q, want %q", got, c.want)
			}
			expectSameResult(t, result, alone(t, dir, args...).MustSucceed(t))
		})
	}
}
