package e2e

import (
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/trace"
)

// This file drives steady.c, and holds a trace to what that program is known to have done.

func compileSteady(t *testing.T, m mpitest.MPI) string {
	return m.Compile(t, "testdata/survival/steady.c", "-O2", "-pthread", "-Wall", "-Wextra", "-Werror")
}

// The functions that the program counts, in its order.
const (
	callIrecv = iota
	callTest
	callIprobe
	callSend
	callWait
	callSendrecv
	callAllreduce
	callIsend
	callTestall
	callBcast
)

var steadyFunctions = [...]string{"MPI_Irecv", "MPI_Test", "MPI_Iprobe", "MPI_Send", "MPI_Wait", "MPI_Sendrecv",
	"MPI_Allreduce", "MPI_Isend", "MPI_Testall", "MPI_Bcast"}

type callCounts [len(steadyFunctions)]int64

// tally is the file that the program maps.
type tally struct {
	allowed atomic.Int64
	ranks   [2]struct {
		pid     atomic.Int64
		threads [2]struct {
			rounds   atomic.Int64
			returned callCounts
			ended    [65536]int64 // each round's end, on CLOCK_MONOTONIC
		}
	}
}

// steadyJob is one run of the program. It plays one round, and then only as many as it is allowed.
type steadyJob struct {
	ranks, threads, rounds int
	dir                    string // the working directory
	folder                 string // the run folder
	tally                  *tally
}

func newSteadyJob(t *testing.T, ranks, threads, rounds int) *steadyJob {
	t.Helper()
	j := &steadyJob{ranks: ranks, threads: threads, rounds: rounds, dir: t.TempDir()}
	j.folder = filepath.Join(j.dir, "run")
	file, err := os.Create(filepath.Join(j.dir, "tally"))
	mustWork(t, err)
	defer file.Close()
	const size = unsafe.Sizeof(tally{})
	mustWork(t, file.Truncate(int64(size)))
	pages, err := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	mustWork(t, err)
	t.Cleanup(func() { _ = syscall.Munmap(pages) })
	j.tally = (*tally)(unsafe.Pointer(&pages[0]))
	j.allow(1)
	return j
}

func mustWork(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (j *steadyJob) program(steady string, fault ...string) []string {
	return append([]string{steady, "tally", strconv.Itoa(j.threads), strconv.Itoa(j.rounds)}, fault...)
}

// start returns when every thread has played its first round.
func (j *steadyJob) start(t *testing.T, m mpitest.MPI, command []string) *mpitest.Process {
	t.Helper()
	job := inJob(m, j.dir, command...)
	// Open MPI would otherwise take seconds to end the other ranks of a failed job.
	job.Env = append(job.Env, "OMPI_MCA_odls_base_sigkill_timeout=0", "PRTE_MCA_odls_base_sigkill_timeout=0")
	process := job.Start(t)
	for rank, thread := range j.eachThread() {
		for j.tally.ranks[rank].threads[thread].rounds.Load() == 0 {
			if time.Sleep(time.Millisecond); !isRunning(process.PID()) {
				t.Fatal(process.Wait(t))
			}
		}
	}
	return process
}

func (j *steadyJob) allow(rounds int) { j.tally.allowed.Store(int64(rounds)) }

func (j *steadyJob) pid(rank int) int { return int(j.tally.ranks[rank].pid.Load()) }

// await returns when every thread has played so many rounds.
func (j *steadyJob) await(t *testing.T, rounds int) {
	t.Helper()
	for rank, thread := range j.eachThread() {
		j.awaitThread(t, rank, thread, rounds)
	}
}

func (j *steadyJob) awaitThread(t *testing.T, rank, thread, rounds int) {
	t.Helper()
	played := &j.tally.ranks[rank].threads[thread].rounds
	for deadline := time.Now().Add(time.Minute); played.Load() < int64(rounds); time.Sleep(100 * time.Microsecond) {
		if time.Now().After(deadline) {
			t.Fatalf("rank %d, thread %d has played %d rounds of %d", rank, thread, played.Load(), rounds)
		}
	}
}

// awaitEnd returns when no thread of any rank can write any more.
func (j *steadyJob) awaitEnd(t *testing.T) {
	t.Helper()
	for rank := range j.ranks {
		eventually(t, "the ranks have ended", func() bool {
			threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", j.pid(rank)))
			return len(threads) <= 1 && !isRunning(j.pid(rank))
		})
	}
}

func (j *steadyJob) eachThread() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for i := 0; i < j.ranks*j.threads && yield(i/j.threads, i%j.threads); i++ {
		}
	}
}

func (j *steadyJob) returned(rank, thread int) callCounts {
	return j.tally.ranks[rank].threads[thread].returned
}

// returnedInAll sums the program's counts over ranks and threads.
func (j *steadyJob) returnedInAll() (sums callCounts) {
	for rank, thread := range j.eachThread() {
		for function, calls := range j.returned(rank, thread) {
			sums[function] += calls
		}
	}
	return sums
}

// scriptStep is a call, or a run of empty polls.
type scriptStep struct {
	function int
	polls    int64
}

// script follows one thread through the program.
type script struct {
	thread, round int
	rest          []scriptStep // of the round
}

func (s *script) peek() scriptStep {
	if len(s.rest) > 0 {
		return s.rest[0]
	}
	s.round++
	s.rest = append(make([]scriptStep, 0, 11), scriptStep{function: callIrecv})
	if s.round%128 == 0 {
		s.rest = append(s.rest, scriptStep{callTest, 300})
	} else if s.round%3 > 0 {
		s.rest = append(s.rest, scriptStep{callTest, int64(s.round % 3)})
	}
	if s.round%4 == 0 {
		s.rest = append(s.rest, scriptStep{callIprobe, 1})
	}
	calls := []int{callSend, callWait, callSendrecv, callAllreduce, callIrecv, callIsend, callTestall, callBcast}
	if s.thread > 0 {
		calls = calls[:3]
	} else if s.round%2048 != 1024 {
		calls = calls[:4]
	}
	for _, function := range calls {
		s.rest = append(s.rest, scriptStep{function: function})
	}
	return s.rest[0]
}

// tracedThread is what a trace has of one thread.
type tracedThread struct {
	returned callCounts
	rounds   int // that are whole
	messages int64
}

// followThread returns an error unless a thread's events are the start of its script, with nothing left out or added.
func followThread(regions []trace.Region, events iter.Seq[[]trace.Event], thread int) (seen tracedThread, err error) {
	functionOf := make([]int, len(regions))
	for i, region := range regions {
		functionOf[i] = slices.Index(steadyFunctions[:], region.Name)
	}
	s := script{thread: thread, round: -1}
	var latest trace.Time
	for batch := range events {
		for _, e := range batch {
			if e.Kind == trace.Lost || e.Time < latest {
				return seen, fmt.Errorf("after %d ns comes %+v", latest, e)
			}
			latest = e.Time
			function := functionOf[e.Region]
			if function < 0 {
				continue
			}
			want, fits := s.peek(), true
			switch e.Kind {
			case trace.Polls:
				seen.returned[function] += e.Number
				// Only MPI_Testall polls an unknown number of times.
				if fits = function == want.function && (function == callTestall || e.Number <= want.polls); fits && want.polls > 0 {
					if s.rest[0].polls -= e.Number; s.rest[0].polls == 0 {
						s.rest = s.rest[1:]
					}
				}
			case trace.Leave:
				seen.returned[function]++
				fits, s.rest = want == scriptStep{function: function}, s.rest[1:]
			case trace.Send, trace.Receive:
				seen.messages++
				fits = int(e.Tag) == s.round%10007*2+thread && (int(e.Bytes) == 4*(1+s.round%13) || e.Flags&trace.Unreturned != 0)
			}
			if !fits {
				return seen, fmt.Errorf("in round %d, want %s with %d polls, have %s: %+v",
					s.round, steadyFunctions[want.function], want.polls, steadyFunctions[function], e)
			}
			if len(s.rest) == 0 {
				seen.rounds = s.round + 1
			}
		}
	}
	return seen, nil
}

// tracedRank is what a trace has of one rank.
type tracedRank struct {
	threads []tracedThread
	end     int64 // where the trace says that it stopped, on CLOCK_MONOTONIC, or 0
}

// follow reads all events, and fails the test if any is out of place or said to be lost.
func (j *steadyJob) follow(t *testing.T) (ranks []tracedRank) {
	t.Helper()
	run, err := native.Open(j.folder)
	mustWork(t, err)
	for rank := range j.ranks {
		streams, err := run.Streams(trace.Rank(rank))
		mustWork(t, err)
		p := streams.Process()
		if p.Trace == nil || len(p.Threads) > j.threads {
			t.Fatalf("rank %d has %d threads and the trace %+v", rank, len(p.Threads), p.Trace)
		}
		r := tracedRank{threads: make([]tracedThread, j.threads)}
		if p.Trace.Stopped != "" {
			r.end = run.Definitions().ClockOrigin + int64(p.Trace.StoppedAt)
		}
		for thread := range p.Threads {
			if r.threads[thread], err = followThread(run.Definitions().Regions, streams.Events(thread, 0), thread); err != nil {
				t.Fatalf("rank %d, thread %d: %v %q", rank, thread, err, streams.Damage())
			}
		}
		if damage := slices.Concat(p.Damage, streams.Damage()); len(damage) > 0 || p.Trace.Cut {
			t.Fatalf("rank %d is said to be damaged: %q", rank, damage)
		}
		mustWork(t, streams.Close())
		ranks = append(ranks, r)
	}
	return ranks
}

// expectEveryCall checks the trace of a job that has ended. Each thread may have been in a call, which the probe
// saw return and the program did not.
func (j *steadyJob) expectEveryCall(t *testing.T) {
	t.Helper()
	ranks := j.follow(t)
	for rank, thread := range j.eachThread() {
		have, want := ranks[rank].threads[thread], j.returned(rank, thread)
		if extra, ok := surplus(have.returned, want); !ok || extra > 1 {
			t.Errorf("rank %d, thread %d: of %v the program counted %v, and the trace has %v", rank, thread, steadyFunctions, want, have.returned)
		}
		least := want[callSend] + want[callWait] + 2*want[callSendrecv] + want[callIsend] + want[callBcast]
		if have.messages < least || have.messages > least+2 {
			t.Errorf("rank %d, thread %d: the trace has %d sends and receives, want %d", rank, thread, have.messages, least)
		}
	}
}

// surplus sums what `have` has beyond `least`. It is false if it has less of anything.
func surplus(have, least callCounts) (extra int64, ok bool) {
	for function := range have {
		if have[function] < least[function] {
			return 0, false
		}
		extra += have[function] - least[function]
	}
	return extra, true
}

// traceReport has the keys of a report that concern a trace.
type traceReport struct {
	fullReport
	Damage []string
	Trace  struct {
		Untraced []int `json:"untraced_ranks"`
		Damaged  []int `json:"damaged_ranks"`
		Stopped  []struct {
			Rank   int
			At     int64 `json:"at_ns"`
			Reason string
		}
	}
	Matched           int64 `json:"matched_messages"`
	Backward          int64 `json:"backward_messages"`
	UnmatchedSends    int64 `json:"unmatched_sends"`
	UnmatchedReceives int64 `json:"unmatched_receives"`
	Processes         []struct {
		State, Host string
		Clock       struct {
			Method string
			Offset time.Duration `json:"offset_ns"`
			Error  time.Duration `json:"error_ns"`
		}
	}
	stderr string
}

// readTraceReport fails the test if the report speaks of damage.
func readTraceReport(t *testing.T, dir string, flags ...string) traceReport {
	t.Helper()
	result := rankscope(append([]string{"report", dir, "--format", "json"}, flags...)...).Run(t).MustSucceed(t)
	r := traceReport{stderr: result.Stderr}
	mustWork(t, json.Unmarshal([]byte(result.Stdout), &r))
	if len(r.Damage)+len(r.Trace.Damaged) > 0 {
		t.Errorf("the report with %q has ranks %v damaged: %q", flags, r.Trace.Damaged, r.Damage)
	}
	return r
}

func (r traceReport) calls() (calls callCounts) {
	for function, name := range steadyFunctions {
		calls[function] = r.function(name).Calls
	}
	return calls
}
