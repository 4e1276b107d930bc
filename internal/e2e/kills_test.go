package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
)

var withTrace = []string{"--trace"}

// keepers finds the rankscope processes from which a job's ranks descend.
func (j *steadyJob) keepers(t *testing.T) (found []int) {
	t.Helper()
	for rank := range j.ranks {
		for pid := j.pid(rank); pid != os.Getpid(); {
			if program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid)); program == binary && !slices.Contains(found, pid) {
				found = append(found, pid)
			}
			_, rest, _ := strings.Cut(readFile(t, fmt.Sprintf("/proc/%d/status", pid)), "\nPPid:")
			_, err := fmt.Sscan(rest, &pid)
			mustWork(t, err)
		}
	}
	if len(found) == 0 {
		t.Fatal("no rank descends from rankscope")
	}
	return found
}

// targets are running processes. Signals reach them or nobody, even if their ids have since been used again.
type targets []*os.Process

func targetsOf(t *testing.T, pids ...int) (all targets) {
	for _, pid := range pids {
		process, err := os.FindProcess(pid)
		mustWork(t, err)
		t.Cleanup(func() { _, _ = process.Kill(), process.Release() })
		all = append(all, process)
	}
	return all
}

func (all targets) signal(signal syscall.Signal) {
	for _, process := range all {
		_ = process.Signal(signal) // it may have ended with another
	}
}

// death is a way for a job to end early: by a fault of the program's own, or by a blow from outside.
type death struct {
	name, fault string
	strike      func(victim, ranks, keepers, command targets)
}

var deaths = []death{
	{name: "kill -9 of a rank", strike: func(victim, _, _, _ targets) { victim.signal(syscall.SIGKILL) }},
	{name: "segfault", fault: "segv"},
	{name: "kill -9 of rankscope", strike: func(_, ranks, keepers, _ targets) {
		keepers.signal(syscall.SIGKILL)
		time.Sleep(2 * time.Millisecond) // the job may go on without it
		ranks.signal(syscall.SIGKILL)
	}},
	{name: "MPI_Abort", fault: "abort"},
	{name: "time limit", strike: func(_, ranks, keepers, command targets) {
		slices.Concat(command, keepers, ranks).signal(syscall.SIGTERM)
	}},
	{name: "kill -9 of everything", strike: func(_, ranks, keepers, command targets) {
		slices.Concat(ranks, keepers, command).signal(syscall.SIGKILL)
	}},
	{name: "segfault anywhere", strike: func(victim, _, _, _ targets) { victim.signal(syscall.SIGSEGV) }},
}

func TestEveryCallSurvivesAKill(t *testing.T) {
	kills := 2 // for each library and form
	if mpitest.HasConda() {
		kills = 20
	}
	number := 0
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		steady := compileSteady(t, m)
		eachForm(t, onThisHost(m, 2), func(t *testing.T, job form, _ bool) {
			for range kills {
				how, random := deaths[number%len(deaths)], rand.New(rand.NewPCG(3, uint64(number)))
				t.Run(fmt.Sprint(number, " ", how.name), func(t *testing.T) { killSteady(t, m, steady, job, how, random) })
				number++
			}
		})
	})
}

func killSteady(t *testing.T, m mpitest.MPI, steady string, job form, how death, random *rand.Rand) {
	const latest = 12000 // rounds, which fill several blocks
	victim, round := random.IntN(2), 200+random.IntN(latest)
	j := newSteadyJob(t, 2, 1+random.IntN(3)/2, 1<<30)
	var fault []string
	if how.fault != "" {
		fault = []string{how.fault, strconv.Itoa(victim), strconv.Itoa(8 * round)}
	}
	process := j.start(t, m, job(withTrace, j.program(steady, fault...)...))
	ranks, keepers, command := targetsOf(t, j.pid(0), j.pid(1)), targetsOf(t, j.keepers(t)...), targetsOf(t, process.PID())
	if how.strike == nil {
		j.allow(1 << 30)
	} else {
		j.allow(round + latest)
		j.awaitThread(t, victim, 0, round)
		how.strike(ranks[victim:victim+1], ranks, keepers, command)
	}
	result := process.Wait(t)
	j.awaitEnd(t)
	j.expectSurvival(t)
	if t.Failed() {
		t.Log(result)
	}
}

// expectSurvival checks the trace, and both kinds of totals, of a job that was cut short.
func (j *steadyJob) expectSurvival(t *testing.T) {
	t.Helper()
	profile, events := readTraceReport(t, j.folder), readTraceReport(t, j.folder, "--from", "0")
	j.expectEveryCall(t)
	for name, r := range map[string]traceReport{"profile": profile, "events": events} {
		if extra, ok := surplus(r.calls(), j.returnedInAll()); !ok || extra > int64(j.ranks*j.threads) {
			t.Errorf("of %v the program counted %v, and the totals of the %s are %v", steadyFunctions, j.returnedInAll(), name, r.calls())
		}
		if r.Complete || len(r.Unfinished) != j.ranks || len(r.Trace.Stopped) > 0 || alarms(r.stderr) != nil {
			t.Errorf("%s: complete=%t, unfinished %v, trace %+v, warnings %q", name, r.Complete, r.Unfinished, r.Trace, r.stderr)
		}
	}
	longest := int64(4 * 13 * j.ranks * j.threads)
	for _, name := range steadyFunctions {
		p, e := profile.function(name), events.function(name)
		if max(p.BytesSent-e.BytesSent, e.BytesSent-p.BytesSent, p.BytesReceived-e.BytesReceived, e.BytesReceived-p.BytesReceived) > longest {
			t.Errorf("the profile has %+v, and the events have %+v", p, e)
		}
	}
}

func badDisk(t *testing.T, flag string) []string {
	// Or UCX takes mmap over.
	return []string{"env", "UCX_MEM_EVENTS=no", "LD_PRELOAD=" + plainC(t, "disk.so", "-shared", "-fPIC", flag, "testdata/jobs/bad_disk.c")}
}

// tracing is the command that traces a job into the folder "run".
func tracing(job []string, flags ...string) []string {
	return slices.Concat([]string{binary, "run", "-o", "run", "--trace"}, flags, []string{"--"}, job)
}

func TestEveryCallSurvivesAKillInsideAnAppend(t *testing.T) {
	m := anyMPI(t)
	steady := compileSteady(t, m)
	for halves, name := range []string{"before", "halfway", "after"} {
		t.Run(name, func(t *testing.T) {
			j := newSteadyJob(t, 1, 1, 100000)
			process := j.start(t, m, append(badDisk(t, fmt.Sprint("-DFATAL_HALVES=", halves)), tracing(m.Launcher(1, j.program(steady)...))...))
			j.allow(j.rounds)
			process.Wait(t)
			j.expectSurvival(t)
		})
	}
}

func TestNextReaderFinishesATraceAfterAKilledKeeper(t *testing.T) {
	m := anyMPI(t)
	steady := compileSteady(t, m)
	eachForm(t, onThisHost(m, 2), func(t *testing.T, job form, _ bool) {
		// The keeper may be done before it is hit, so we try until it is not.
		for range 20 {
			j := newSteadyJob(t, 2, 1, 60000)
			process := j.start(t, m, job(withTrace, j.program(steady)...))
			keepers := targetsOf(t, j.keepers(t)...)
			keepers.signal(syscall.SIGSTOP)
			j.allow(j.rounds)
			eventually(t, "the ranks have ended", func() bool { return !isRunning(j.pid(0)) && !isRunning(j.pid(1)) })
			undisturbed := filepath.Join(t.TempDir(), "run")
			mustWork(t, os.CopyFS(filepath.Join(undisturbed, "ranks"), os.DirFS(filepath.Join(j.folder, "ranks"))))
			writeFile(t, undisturbed, "run.json", readFile(t, filepath.Join(j.folder, "run.json")))
			keepers.signal(syscall.SIGCONT)
			for isRunning(keepers[0].Pid) && len(halfWritten(j.folder)) == 0 {
			}
			keepers.signal(syscall.SIGKILL)
			process.Wait(t)
			if len(halfWritten(j.folder)) == 0 {
				continue
			}
			for _, flags := range [][]string{nil, {"--from", "0"}} {
				have, want := readTraceReport(t, j.folder, flags...), readTraceReport(t, undisturbed, flags...)
				if !reflect.DeepEqual(have, want) || !have.Complete || have.calls() != j.returnedInAll() {
					t.Errorf("with %q the report is\n%+v, want\n%+v", flags, have, want)
				}
			}
			j.expectEveryCall(t)
			if left := halfWritten(j.folder); len(left) > 0 {
				t.Errorf("%q are left", left)
			}
			return
		}
		t.Error("the keeper was never caught writing")
	})
}

func halfWritten(folder string) []string {
	paths, _ := filepath.Glob(filepath.Join(folder, "ranks", "*.part"))
	return paths
}

// alarms lists rankscope's messages, but for those that a sound trace may get.
func alarms(stderr string) (lines []string) {
	harmless := []string{"building the probe", "in tight polling loops", "this run is incomplete"}
	for line := range strings.Lines(stderr) {
		if strings.HasPrefix(line, "rankscope: ") && !slices.ContainsFunc(harmless, func(part string) bool { return strings.Contains(line, part) }) {
			lines = append(lines, line)
		}
	}
	return lines
}
