package launch

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Status is how a job ended.
type Status struct {
	Code   int            // as a shell would report it
	Signal syscall.Signal // 0 if it exited
}

func (s Status) signalName() string {
	if s.Signal == 0 {
		return ""
	}
	return unix.SignalName(s.Signal)
}

// Exit ends this process as the job ended, so that a shell or launcher sees what it would have without us.
func (s Status) Exit() {
	if s.Signal != 0 {
		_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}) // our core must not replace the job's
		// Go's runtime has its own idea of what each signal does, and no way to give that up.
		var defaultAction [4]uint64
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s.Signal), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
		_ = unix.Kill(os.Getpid(), s.Signal)
		time.Sleep(100 * time.Millisecond)
	}
	os.Exit(s.Code)
}

// relayed are the signals that people and schedulers send to a job.
var relayed = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM,
	syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGXCPU,
}

// supervise runs the job to its end, and sees to it that a signal meant for the job reaches it once.
func supervise(program string, command, env []string, signalled func(syscall.Signal), started func(pid int)) (Status, error) {
	signals := make(chan os.Signal, 16)
	// What nohup has ignored stays so, for the job too.
	signal.Notify(signals, slices.DeleteFunc(slices.Clone(relayed), signal.Ignored)...)
	defer signal.Stop(signals)
	w := startWitness()
	defer func() { w.dismiss() }()

	attributes := &os.ProcAttr{Env: env, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}}
	process, err := os.StartProcess(program, command, attributes)
	if errors.Is(err, syscall.ENOEXEC) {
		shell, command := throughShell(program, command)
		process, err = os.StartProcess(shell, command, attributes)
	}
	if err != nil {
		return Status{}, err
	}
	started(process.Pid)
	var state *os.ProcessState
	ended := make(chan error)
	go func() {
		var err error
		state, err = process.Wait()
		ended <- err
	}()
	for {
		select {
		case received := <-signals:
			signalled(received.(syscall.Signal))
			group, _ := syscall.Getpgid(process.Pid)
			toGroup := w.died()
			if toGroup {
				w.dismiss()
				w = startWitness()
			}
			if !toGroup || group != syscall.Getpgrp() {
				_ = process.Signal(received) // it may have ended meanwhile
			}
		case err := <-ended:
			signal.Stop(signals) // returns when those on their way have arrived
			for len(signals) > 0 {
				signalled((<-signals).(syscall.Signal))
			}
			if err != nil {
				return Status{}, err
			}
			if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
				return Status{128 + int(status.Signal()), status.Signal()}, nil
			}
			return Status{Code: state.ExitCode()}, nil
		}
	}
}

// A witness tells a signal to our whole process group (Ctrl-C, a scheduler) from one to us alone. The job
// has had the first kind already, and must not get it again: a second interrupt makes mpirun leave its ranks
// behind, and a second SIGUSR1 may write a second checkpoint. Go cannot see who sent a signal, so an idle
// process stands in the group, and dies if the group is hit.
type witness struct {
	input io.Closer
	gone  chan struct{}
}

func startWitness() witness {
	command := exec.Command("/bin/sh", "-c", "ulimit -c 0; exec cat")
	command.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	input, err := command.StdinPipe()
	if err != nil || command.Start() != nil {
		return witness{}
	}
	w := witness{input, make(chan struct{})}
	go func() {
		_ = command.Wait()
		if !command.ProcessState.Exited() {
			close(w.gone)
		}
	}()
	return w
}

func (w witness) died() bool {
	select {
	case <-w.gone:
		return true
	case <-time.After(200 * time.Millisecond):
		return false
	}
}

func (w witness) dismiss() {
	if w.input != nil {
		w.input.Close()
	}
}
