package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

// These jobs would write about 3 MB of events for each rank.
const cappedRounds = 60000

// endingWith42 gives a job an exit status that rankscope has no other reason to end with.
func endingWith42(job []string) []string {
	return append([]string{"sh", "-c", `"$@" && exit 42`, "sh"}, job...)
}

// expectUnharmed checks a job's result, and that its profile is exact.
func (j *steadyJob) expectUnharmed(t *testing.T, result mpitest.Result) traceReport {
	t.Helper()
	if result.ExitCode != 42 || result.Stdout != fmt.Sprintf("played %d rounds\n", j.rounds) {
		t.Fatal(result)
	}
	r := readTraceReport(t, j.folder)
	var bytes int64
	for round := range j.rounds {
		bytes += int64(j.ranks * j.threads * 4 * (1 + round%13))
	}
	if sent, received := r.function("MPI_Send").BytesSent, r.function("MPI_Sendrecv").BytesReceived; r.calls() != j.returnedInAll() ||
		sent != bytes || received != bytes || len(r.Unfinished) > 0 {
		t.Errorf("the program counted %v and %d bytes, and the profile has %v, %d and %d, with ranks %v unfinished",
			j.returnedInAll(), bytes, r.calls(), sent, received, r.Unfinished)
	}
	return r
}

// expectEarlyEnd checks a job of which every rank has stopped tracing, for a reason that has these words.
func (j *steadyJob) expectEarlyEnd(t *testing.T, result mpitest.Result, reason string) {
	t.Helper()
	r := j.expectUnharmed(t, result)
	if r.Complete || len(r.Trace.Stopped) != j.ranks || !strings.Contains(r.Trace.Stopped[0].Reason, reason) ||
		strings.Count(result.Stderr, "so its trace ends here") != 1 {
		t.Fatalf("complete=%t, trace %+v:\n%v", r.Complete, r.Trace, result)
	}
	const slack = 20000 // nanoseconds, for the conversion of ticks
	ranks := j.follow(t)
	for rank, thread := range j.eachThread() {
		end, traced := ranks[rank].end, ranks[rank].threads[thread].rounds
		ended := j.tally.ranks[rank].threads[thread].ended[:j.rounds]
		if before, _ := slices.BinarySearch(ended, end-slack); traced < before {
			t.Errorf("rank %d, thread %d had played %d rounds where the trace is said to end, which has %d", rank, thread, before, traced)
		}
		if j.threads == 1 && traced > 1 && end < ended[traced-2]-slack {
			t.Errorf("the trace of rank %d goes on for %d ns after its stated end", rank, ended[traced-2]-end)
		}
	}
	for _, command := range [][]string{{"report"}, {"report", "--from", "0"}, {"dump", "-o", os.DevNull}, {"status"}} {
		said := rankscope(append(command, j.folder)...).Run(t).MustSucceed(t)
		if !slices.ContainsFunc(alarms(said.Stderr), func(line string) bool {
			return strings.Contains(line, "ends early") && strings.Contains(line, "s into the run") && strings.Contains(line, reason)
		}) {
			t.Errorf("want to be told where the trace ends:\n%v", said)
		}
	}
}

func (j *steadyJob) sizeOnDisk(t *testing.T) (size int64) {
	t.Helper()
	for rank := range j.ranks {
		info, err := os.Stat(filepath.Join(j.folder, "ranks", fmt.Sprint(rank, ".rank")))
		mustWork(t, err)
		size += info.Size()
	}
	return size
}

func TestTraceEndsAtMaxSize(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		steady := compileSteady(t, m)
		for _, c := range []struct {
			threads int
			size    int64
		}{{1, 2000000}, {2, 3000000}, {1, 1}} {
			t.Run(fmt.Sprintf("%d bytes, %d threads", c.size, c.threads), func(t *testing.T) {
				j := newSteadyJob(t, 2, c.threads, cappedRounds)
				process := j.start(t, m, tracing(endingWith42(m.Launcher(2, j.program(steady)...)), "--max-size", fmt.Sprint(c.size)))
				// The files are measured before they are compressed. Each thread has room for one block from the start.
				before := j.sizeOnDisk(t)
				j.allow(j.rounds - 1)
				j.await(t, j.rounds-1)
				if grown := j.sizeOnDisk(t) - before; grown > c.size || grown < c.size-int64(j.ranks*j.threads)*140000 {
					t.Errorf("the files have grown by %d bytes", grown)
				}
				j.allow(j.rounds)
				j.expectEarlyEnd(t, process.Wait(t), "--max-size")
			})
		}
	})
}

func TestTraceEndsWhereItCannotBeWritten(t *testing.T) {
	m := anyMPI(t)
	steady := compileSteady(t, m)
	for name, c := range map[string]struct {
		before []string
		ranks  int
		reason string
	}{
		"a quota": {badDisk(t, "-DROOM=1000000"), 2, "disk was nearly full"},
		// One rank needs no shared memory, which the limit would also deny it.
		"ulimit -f": {[]string{"env", "UCX_TLS=self", "prlimit", "--fsize=3000000"}, 1, "could not be written"},
	} {
		t.Run(name, func(t *testing.T) {
			j := newSteadyJob(t, c.ranks, 1, cappedRounds)
			process := j.start(t, m, append(c.before, tracing(endingWith42(m.Launcher(j.ranks, j.program(steady)...)))...))
			j.allow(j.rounds)
			j.expectEarlyEnd(t, process.Wait(t), c.reason)
		})
	}
}

// smallDisk returns a folder on a file system of 2 MB, and what to put before a command so that it sees that.
func smallDisk(t *testing.T) (outside, inside string, enter []string) {
	t.Helper()
	if (mpitest.Command{Args: []string{"unshare", "--mount", "true"}}).Run(t).ExitCode != 0 {
		t.Skip("making a small disk needs a mount namespace")
	}
	inside = t.TempDir()
	holder := mpitest.Command{Args: []string{"unshare", "--mount", "sh", "-c",
		`mount -t tmpfs -o size=2M none "$1" && echo ready && exec sleep 600`, "sh", inside}}.Start(t)
	holder.AwaitOutput(t, "ready")
	return fmt.Sprintf("/proc/%d/root%s", holder.PID(), inside), inside, []string{"nsenter", "--mount", "--target", fmt.Sprint(holder.PID())}
}

func TestTraceEndsOnAFullDisk(t *testing.T) {
	m := anyMPI(t)
	steady := compileSteady(t, m)
	for name, filledByOthers := range map[string]bool{"filled by the trace": false, "filled by others": true} {
		t.Run(name, func(t *testing.T) {
			outside, inside, enter := smallDisk(t)
			j := newSteadyJob(t, 2, 1, cappedRounds)
			process := j.start(t, m, slices.Concat(enter, []string{"env", "--chdir", j.dir, binary, "run", "--trace", "-o", filepath.Join(inside, "run")},
				endingWith42(m.Launcher(2, j.program(steady)...))))
			if filledByOthers {
				if err := os.WriteFile(filepath.Join(outside, "other"), make([]byte, 2<<20), 0o666); !errors.Is(err, syscall.ENOSPC) {
					t.Fatalf("filling the disk: %v", err)
				}
			}
			j.allow(j.rounds)
			result := process.Wait(t)
			if !strings.Contains(result.Stderr, "MPI_Sendrecv") {
				t.Errorf("want a summary:\n%v", result)
			}
			mustWork(t, os.CopyFS(j.folder, os.DirFS(filepath.Join(outside, "run"))))
			j.expectEarlyEnd(t, result, "disk was nearly full")
		})
	}
}

func TestTraceOnADiskThatCannotMapFiles(t *testing.T) {
	m := anyMPI(t)
	steady, disk := compileSteady(t, m), badDisk(t, "-DNO_MAPPING")
	start := func(t *testing.T) (*steadyJob, *mpitest.Process) {
		j := newSteadyJob(t, 2, 2, 20000)
		return j, j.start(t, m, slices.Concat(disk, tracing(endingWith42(m.Launcher(2, j.program(steady)...)))))
	}
	t.Run("is whole at the end", func(t *testing.T) {
		j, process := start(t)
		j.allow(j.rounds)
		result := process.Wait(t)
		r, events := j.expectUnharmed(t, result), readTraceReport(t, j.folder, "--from", "0")
		if !r.Complete || events.calls() != r.calls() || !strings.Contains(result.Stderr, "cannot map files") {
			t.Errorf("complete=%t, and the events have %v:\n%v", r.Complete, events.calls(), result)
		}
		j.expectEveryCall(t)
	})
	t.Run("keeps its full blocks after a kill", func(t *testing.T) {
		const roundsInABlock = 5000 // at most
		j, process := start(t)
		j.allow(j.rounds - 1)
		j.await(t, j.rounds-1)
		targetsOf(t, j.pid(0), j.pid(1)).signal(syscall.SIGKILL)
		process.Wait(t)
		j.awaitEnd(t)
		ranks := j.follow(t)
		for rank, thread := range j.eachThread() {
			if traced := ranks[rank].threads[thread].rounds; traced < j.rounds-roundsInABlock {
				t.Errorf("rank %d, thread %d has %d rounds of %d", rank, thread, traced, j.rounds)
			}
		}
	})
}
