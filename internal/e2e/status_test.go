package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
)

const hangsSource = "testdata/hangs/hangs.c"

// diagnosis is the document of "rankscope status --format json".
type diagnosis struct {
	Verdict   string    `json:"verdict"`
	Cycle     []int     `json:"cycle"`
	DiedFirst *int      `json:"died_first"`
	Findings  []finding `json:"findings"`
	Positions []struct {
		State      string `json:"state"`
		Call       string `json:"call"`
		File       string `json:"file"`
		Line       int    `json:"line"`
		ForNs      int64  `json:"for_ns"`
		WaitingFor []int  `json:"waiting_for"`
	} `json:"positions"`
}

func readDiagnosis(t *testing.T, dir string) (d diagnosis) {
	t.Helper()
	result := rankscope("status", dir, "--format", "json").Run(t).MustSucceed(t)
	if err := json.Unmarshal([]byte(result.Stdout), &d); err != nil {
		t.Fatalf("decoding the status: %v\n%v", err, result)
	}
	return d
}

// sketch gives the cycle, and for each rank its call, the comment that marks its line, and for whom it waits.
func (d diagnosis) sketch() string {
	text := fmt.Sprint(d.Cycle)
	for _, p := range d.Positions {
		mark := ""
		if source, err := os.ReadFile(hangsSource); err == nil && filepath.Base(p.File) == filepath.Base(hangsSource) {
			_, mark, _ = strings.Cut(strings.Split(string(source), "\n")[p.Line-1], "// ")
		}
		text += fmt.Sprintf(" %s(%s)%v", p.Call, mark, p.WaitingFor)
	}
	return text
}

func (d diagnosis) says(text string) bool {
	return slices.ContainsFunc(d.Findings, func(f finding) bool { return strings.Contains(f.Text, text) })
}

func startJob(t *testing.T, m mpitest.MPI, job []string, flags ...string) (string, *mpitest.Process) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "run")
	process := runCommand(m, dir, job, flags...).Start(t)
	process.AwaitOutput(t, "started")
	return dir, process
}

func awaitDiagnosis(t *testing.T, dir string, good func(diagnosis) bool) diagnosis {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(200 * time.Millisecond) {
		if d := readDiagnosis(t, dir); good(d) {
			return d
		} else if time.Now().After(deadline) {
			t.Fatalf("the status stays at %s\n%+v", d.sketch(), d)
		}
	}
}

func TestStatusOfHungJobs(t *testing.T) {
	const recv = "MPI_Recv(receive)"
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		program := m.Compile(t, hangsSource, "-g", "-pthread")
		for _, c := range []struct {
			way                 string
			ranks               int
			always              bool // and not only in the long suite
			verdict, want, says string
		}{
			{"cycle", 4, true, "deadlock", "[1 3] " + recv + "[1] MPI_Wait(wait)[3] MPI_Finalize(finalize)[0 1 3] " + recv + "[1]", "waiting for rank 3"},
			{"sends", 2, true, "deadlock", "[0 1] MPI_Send(large send)[1] MPI_Send(large send)[0]", "post the receives first"},
			{"halo", 3, true, "running", "[] MPI_Waitall(waitall)[2] " + recv + "[0] ()[]", "Rank 2 is outside MPI"},
			{"mismatch", 3, true, "deadlock", "[0 1 2] MPI_Barrier(barrier)[1] MPI_Allreduce(allreduce)[0 2] MPI_Barrier(barrier)[1]", "rank 1 called MPI_Allreduce"},
			{"late", 3, true, "running", "[] ()[] ()[] MPI_Barrier(others)[0]", "which rank 0 has not entered"},
			{"tag", 2, false, "deadlock", "[0 1] " + recv + "[1] " + recv + "[0]", "asks for tag 6"},
			{"crossed", 2, false, "deadlock", "[0 1] MPI_Barrier(crossed)[1] MPI_Barrier(crossed)[0]", "on another communicator"},
			{"any", 3, false, "deadlock", "[0 1 2] " + recv + "[1 2] " + recv + "[0] " + recv + "[0]", "MPI_Recv"},
			{"skipped", 3, false, "deadlock", "[0 1] MPI_Barrier(others)[1] MPI_Finalize(finalize)[0] MPI_Finalize(finalize)[0]", "rank 1"},
			{"self", 1, false, "deadlock", "[0] MPI_Ssend(self)[0]", "itself"},
			{"polls", 2, false, "possible_deadlock", "[] MPI_Test(poll)[1] MPI_Test(poll)[0]", "gives up"},
			{"fence", 2, false, "deadlock", "[0 1] " + recv + "[1] MPI_Win_fence(fence)[0]", "which rank 0 has not entered"},
			{"threads", 3, false, "running", "[] " + recv + "[1 2] " + recv + "[0] ()[]", "Rank 2 is outside MPI"},
		} {
			if !c.always && !mpitest.HasConda() {
				continue
			}
			t.Run(c.way, func(t *testing.T) {
				dir, job := startJob(t, m, m.Launcher(c.ranks, program, c.way))
				awaitDiagnosis(t, dir, func(d diagnosis) bool { return d.Verdict == c.verdict && d.sketch() == c.want && d.says(c.says) })
				if c.way != "sends" && c.way != "halo" {
					return
				}
				job.Signal(t, syscall.SIGTERM)
				job.Wait(t)
				d := awaitDiagnosis(t, dir, func(d diagnosis) bool { return d.Positions[0].State == "died" })
				if d.sketch() != c.want || d.DiedFirst != nil || !d.says("stopped from outside by SIGTERM") {
					t.Errorf("after a time limit it is %s\n%+v", d.sketch(), d)
				}
			})
		}
	})
}

func TestStatusFindsADeadlockInPython(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		if m.Python == "" {
			t.Skip("no mpi4py uses this library")
		}
		dir, _ := startJob(t, m, m.Launcher(2, m.Python, "testdata/hangs/hang.py"))
		awaitDiagnosis(t, dir, func(d diagnosis) bool { return slices.Equal(d.Cycle, []int{0, 1}) })
	})
}

func TestStatusNamesTheRankThatDiedFirst(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir, job := startJob(t, m, m.Launcher(3, m.Compile(t, hangsSource, "-g", "-pthread"), "crash"))
		job.Wait(t)
		if d := readDiagnosis(t, dir); d.Verdict != "crashed" || d.DiedFirst == nil || *d.DiedFirst != 1 || len(d.Cycle) > 0 {
			t.Errorf("%+v", d)
		}
	})
}

func TestHealthyJobIsNeverCalledDeadlocked(t *testing.T) {
	rounds := 2
	if mpitest.HasConda() {
		rounds = 20
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		program := m.Compile(t, hangsSource, "-g", "-pthread")
		for range rounds {
			dir, job := startJob(t, m, m.Launcher(2, program, "healthy"))
			if d := readDiagnosis(t, dir); d.Verdict != "running" {
				t.Errorf("running: %+v", d)
			}
			job.Kill()
			d := awaitDiagnosis(t, dir, func(d diagnosis) bool { return d.Positions[0].State == "died" && d.Positions[1].State == "died" })
			if d.Verdict != "crashed" {
				t.Errorf("killed: %+v", d)
			}
		}
	})
}

func TestWatchFollowsAJobFromBeforeItsStartToItsEnd(t *testing.T) {
	m := anyMPI(t)
	program := m.Compile(t, hangsSource, "-g", "-pthread")
	dir := filepath.Join(t.TempDir(), "run")
	toTheEnd, interrupted := rankscope("status", "--watch", dir).Start(t), rankscope("status", "--watch", dir).Start(t)
	job := runCommand(m, dir, m.Launcher(2, program, "sends")).Start(t)
	interrupted.AwaitOutput(t, "Deadlock: ranks 0-1 are waiting")
	interrupted.Signal(t, syscall.SIGINT)
	interrupted.Wait(t).MustSucceed(t)

	toTheEnd.AwaitOutput(t, "Deadlock: ranks 0-1 are waiting")
	job.Signal(t, syscall.SIGTERM)
	if result := toTheEnd.Wait(t).MustSucceed(t); !strings.Contains(result.Stdout, "ranks 0-1 were waiting") || strings.Contains(result.Stdout, "\x1b") {
		t.Error(result)
	}
}

func TestStatusOfAFinishedJob(t *testing.T) {
	m := anyMPI(t)
	dir, _ := record(t, m, m.Launcher(2, m.Compile(t, hangsSource, "-pthread")))
	if d := readDiagnosis(t, dir); d.Verdict != "finished" || d.sketch() != "[] ()[] ()[]" {
		t.Errorf("%+v", d)
	}
	file := filepath.Join(t.TempDir(), "status.csv")
	rankscope("status", dir, "--format", "csv", "--ranks", "1", "-o", file).Run(t).MustSucceed(t)
	if rows, _ := os.ReadFile(file); strings.Count(string(rows), "\n") != 2 || !strings.Contains(string(rows), "\n1,finished,") {
		t.Errorf("the CSV is %q", rows)
	}
	for code, args := range map[int][]string{1: {dir, "--ranks", "2"}, 2: {dir, "--watch", "-o", file}} {
		if result := rankscope(append([]string{"status"}, args...)...).Run(t); result.ExitCode != code {
			t.Error(result)
		}
	}
}
