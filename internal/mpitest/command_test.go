package mpitest

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func shell(script string) Command { return Command{Args: []string{"sh", "-c", script}} }

func TestRunReturnsOutputAndExitCode(t *testing.T) {
	command := shell(`cat; echo "$GREETING" >&2; exit 3`)
	command.Stdin, command.Env = "in", []string{"GREETING=hello"}
	if got := command.Run(t); got.Stdout != "in" || got.Stderr != "hello\n" || got.ExitCode != 3 || got.Signal != 0 {
		t.Error(got)
	}
}

func TestWaitReturnsTheSignal(t *testing.T) {
	process := shell("echo ready; exec sleep 600").Start(t)
	process.AwaitOutput(t, "ready")
	process.Signal(t, syscall.SIGTERM)
	if got := process.Wait(t); got.Signal != syscall.SIGTERM || got.ExitCode != -1 {
		t.Error(got)
	}
}

func TestKillReachesOtherSessions(t *testing.T) {
	process := shell(`setsid sh -c 'echo $$; exec sleep 600' & wait`).Start(t)
	child, err := strconv.Atoi(strings.TrimSpace(process.AwaitOutput(t, "\n")))
	if err != nil {
		t.Fatal(err)
	}
	process.Kill()
	process.Wait(t)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(pollInterval) {
		if state, _, ok := processStatus(child); !ok || state == "Z" {
			return
		}
	}
	t.Errorf("process %d is still running", child)
}

// failureRecorder notes a fatal error in place of failing the test.
type failureRecorder struct {
	testing.TB
	message string
}

func (r *failureRecorder) Fatalf(format string, args ...any) {
	r.message = fmt.Sprintf(format, args...)
}

func TestTimeLimitFailsTheTest(t *testing.T) {
	recorder := &failureRecorder{TB: t}
	Command{Args: []string{"sleep", "600"}, Timeout: time.Millisecond}.Run(recorder)
	if !strings.HasPrefix(recorder.message, "timed out") {
		t.Errorf("failure = %q, want a timeout", recorder.message)
	}
}
