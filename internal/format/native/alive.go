package native

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/rankscope/rankscope/internal/procfs"
	"github.com/rankscope/rankscope/internal/trace"
)

// liveness is what this host can tell about the process that writes a file.
type liveness int

const (
	unseen liveness = iota // it is on another host, or in another container
	alive
	suspended
	gone
)

func (l liveness) lives() bool { return l == alive || l == suspended }

func (f *rankFile) liveness() liveness {
	if f.sealed {
		return gone
	}
	host, _ := os.Hostname()
	space, _ := os.Readlink("/proc/self/ns/pid")
	pid, err := strconv.Atoi(f.process.get("pid"))
	if err != nil || space == "" || host != f.process.get("host") || space != f.process.get("pid_space") {
		return unseen
	}
	switch stat, err := procfs.Read(pid); {
	case errors.Is(err, fs.ErrNotExist):
		return gone
	case err != nil:
		return unseen
	case stat.Ended || stat.Started != f.process.get("pid_start"):
		return gone
	case stat.Suspended:
		return suspended
	}
	return alive
}

// IsRunningHere reports whether the process that writes a rank's file is known to be alive.
func IsRunningHere(path string) bool {
	f, err := readCounters(path)
	return err == nil && f.liveness().lives()
}

// settled reports whether the file will change no more. One on a scratch disk is moved by its process as that exits.
func (f *rankFile) settled(path string) bool {
	if f.liveness() == gone {
		return true
	}
	target, _ := scratchTarget(path)
	return f.Flags&flagFinished != 0 && f.Flags&flagExited != 0 && target == ""
}

func (f *rankFile) state(jobEnded bool) trace.State {
	if f.Flags&flagFinished != 0 {
		return trace.Finished
	}
	// Libraries end the process with exit in MPI_Abort and after a fatal error, which is not the program's own way out.
	exited := f.Flags&flagExited != 0
	if exited && !f.insideCall() {
		return trace.Exited
	}
	switch seen := f.liveness(); {
	case seen.lives():
		return trace.Running
	case seen == gone || jobEnded || exited || f.DiedUnix != 0:
		return trace.Died
	}
	return trace.Unfinished
}

// insideCall reports whether a thread has not come back from its last call.
func (f *rankFile) insideCall() bool {
	return slices.ContainsFunc(f.records, func(r record) bool { return r.kind() == kindThread && r.Count > r.Amount })
}
