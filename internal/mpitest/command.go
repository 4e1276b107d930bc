package mpitest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	defaultTimeout = 3 * time.Minute
	// pipeTimeout bounds the wait for output from children that outlive the command.
	pipeTimeout  = 5 * time.Second
	pollInterval = 10 * time.Millisecond
)

// Command is a program to run under a time limit.
type Command struct {
	Args    []string
	Env     []string // added to the test's own; the last value of a name wins
	Dir     string
	Stdin   string
	Timeout time.Duration // three minutes if zero
}

// Result is how a command ended.
type Result struct {
	Args           []string
	Stdout, Stderr string
	ExitCode       int            // -1 after a signal
	Signal         syscall.Signal // 0 after an exit
}

func (r Result) String() string {
	end := fmt.Sprintf("exit code %d", r.ExitCode)
	if r.Signal != 0 {
		end = fmt.Sprintf("signal %q", r.Signal)
	}
	return fmt.Sprintf("%s: %s\n--- stdout\n%s--- stderr\n%s", strings.Join(r.Args, " "), end, r.Stdout, r.Stderr)
}

// MustSucceed ends the test unless the command exited with 0.
func (r Result) MustSucceed(t testing.TB) Result {
	t.Helper()
	if r.ExitCode != 0 {
		t.Fatal(r)
	}
	return r
}

// Run runs the command to its end. Passing the time limit fails the test; an exit code or a signal does not.
func (c Command) Run(t testing.TB) Result {
	t.Helper()
	return c.Start(t).Wait(t)
}

// Process is a command running in the background, as the leader of a new process group.
type Process struct {
	cmd            *exec.Cmd
	stdout, stderr output
	limit          *time.Timer
	timedOut       chan struct{}
	done           chan struct{}
}

// Start starts the command. It is killed, with its descendants, at its time limit or at the end of the test.
func (c Command) Start(t testing.TB) *Process {
	t.Helper()
	p := &Process{cmd: exec.Command(c.Args[0], c.Args[1:]...), timedOut: make(chan struct{}), done: make(chan struct{})}
	p.cmd.Dir = c.Dir
	p.cmd.Env = append(p.cmd.Environ(), c.Env...)
	if c.Stdin != "" {
		p.cmd.Stdin = strings.NewReader(c.Stdin)
	}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.WaitDelay = pipeTimeout
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p.limit = time.AfterFunc(cmp.Or(c.Timeout, defaultTimeout), func() {
		close(p.timedOut)
		p.Kill()
	})
	go func() {
		_ = p.cmd.Wait() // The outcome is in ProcessState.
		p.limit.Stop()
		close(p.done)
	}()
	t.Cleanup(func() {
		p.Kill()
		<-p.done
	})
	return p
}

// PID returns the id of the process, which is also that of its group.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal to the process alone.
func (p *Process) Signal(t testing.TB, signal syscall.Signal) {
	t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		t.Fatalf("sending %q to %s: %v", signal, p.cmd.Path, err)
	}
}

// SignalGroup sends a signal to the whole process group, as a terminal does for Ctrl-C.
func (p *Process) SignalGroup(t testing.TB, signal syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(-p.PID(), signal); err != nil {
		t.Fatalf("sending %q to the group of %s: %v", signal, p.cmd.Path, err)
	}
}

// Kill sends SIGKILL to the process and its descendants. Launchers move ranks to groups and sessions of their own,
// so a signal to the group would miss them.
func (p *Process) Kill() {
	if p.cmd.Process.Signal(syscall.Signal(0)) == os.ErrProcessDone {
		return // Its id may be someone else's by now.
	}
	for _, pid := range append(descendants(p.PID()), p.PID()) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // It may have just ended.
	}
}

// AwaitOutput waits until stdout holds the text, and returns stdout so far.
func (p *Process) AwaitOutput(t testing.TB, text string) string {
	t.Helper()
	for !strings.Contains(p.stdout.String(), text) {
		select {
		case <-p.done:
			if result := p.Wait(t); !strings.Contains(result.Stdout, text) {
				t.Fatalf("ended without printing %q: %v", text, result)
			}
		case <-time.After(pollInterval):
		}
	}
	return p.stdout.String()
}

// Wait waits for the process to end. Passing the time limit fails the test.
func (p *Process) Wait(t testing.TB) Result {
	t.Helper()
	<-p.done
	state := p.cmd.ProcessState
	result := Result{Args: p.cmd.Args, Stdout: p.stdout.String(), Stderr: p.stderr.String(), ExitCode: state.ExitCode()}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		result.Signal = status.Signal()
	}
	select {
	case <-p.timedOut:
		t.Fatalf("timed out: %v", result)
	default:
	}
	return result
}
