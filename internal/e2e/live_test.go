package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
)

// callsInDump counts the calls that returned.
func callsInDump(t *testing.T, dump string) (calls callCounts) {
	t.Helper()
	for line := range strings.Lines(dump) {
		count := int64(1)
		_, rest, returned := strings.Cut(line, " leave region=")
		if !returned {
			if _, rest, returned = strings.Cut(line, " polls region="); !returned {
				continue
			}
			_, number, _ := strings.Cut(rest, " count=")
			_, err := fmt.Sscan(number, &count)
			mustWork(t, err)
		}
		name, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		if function := slices.Index(steadyFunctions[:], name); function >= 0 {
			calls[function] += count
		}
	}
	return calls
}

func TestTraceIsReadWhileItIsWrittenAndSealed(t *testing.T) {
	const stride, strides = 1500, 9
	for i, m := range mpitest.All(t)[:2] {
		t.Run(m.Name, func(t *testing.T) {
			j := newSteadyJob(t, 2, 2-i, stride*(strides+1))
			process := j.start(t, m, tracing(m.Launcher(2, j.program(compileSteady(t, m))...)))
			random := rand.New(rand.NewPCG(5, uint64(i)))
			var seen [3]callCounts // by each command
			// The job goes on at some moment of the reading.
			read := func(turn, rounds int) {
				least := j.returnedInAll()
				released := make(chan struct{})
				time.AfterFunc(time.Duration(random.IntN(8000))*time.Microsecond, func() { j.allow(rounds); close(released) })
				defer func() { <-released }()
				calls, warnings := readCalls(t, j.folder, turn)
				_, isWhole := surplus(calls, least)
				most := j.returnedInAll()
				for function := range most {
					most[function] += int64(j.ranks * j.threads)
				}
				_, isTrue := surplus(most, calls)
				if _, grew := surplus(calls, seen[turn%3]); !isWhole || !isTrue || !grew || alarms(warnings) != nil {
					t.Fatalf("reading %d has %v, after %v; the program went from %v to %v. Warnings: %s", turn, calls, seen[turn%3], least, most, warnings)
				}
				seen[turn%3] = calls
			}
			for turn := range strides {
				read(turn, (turn+1)*stride)
			}
			for turn, ended := 0, false; !ended; turn++ {
				ended = !isRunning(process.PID())
				read(turn, j.rounds)
			}
			if result := process.Wait(t).MustSucceed(t); alarms(result.Stderr) != nil {
				t.Error(result)
			}
			j.expectEveryCall(t)
		})
	}
}

// readCalls counts calls by one of three commands, in turn.
func readCalls(t *testing.T, folder string, turn int) (calls callCounts, warnings string) {
	t.Helper()
	if turn%3 == 2 {
		result := rankscope("dump", folder).Run(t).MustSucceed(t)
		return callsInDump(t, result.Stdout), result.Stderr
	}
	r := readTraceReport(t, folder, [][]string{{"--from", "0"}, nil}[turn%3]...)
	return r.calls(), r.stderr
}

// Reading in this process is quick enough to meet a rank at full speed many times.
func TestEventsOfARunningJobAreTrue(t *testing.T) {
	m := anyMPI(t)
	steady := compileSteady(t, m)
	for range 5 {
		j := newSteadyJob(t, 1, 1, 200000)
		process := j.start(t, m, tracing(m.Launcher(1, j.program(steady)...)))
		j.allow(j.rounds)
		for isRunning(process.PID()) {
			j.follow(t)
		}
		process.Wait(t).MustSucceed(t)
	}
}
