package launch

import (
	"os"
	"strconv"
	"syscall"

	"github.com/rankscope/rankscope/internal/procfs"
)

type process struct {
	pid int
	procfs.Stat
}

// findProcess fails for a process that has ended.
func findProcess(pid int) (p process, found bool) {
	stat, err := procfs.Read(pid)
	return process{pid, stat}, err == nil && !stat.Ended
}

func (p process) lives() bool {
	now, found := findProcess(p.pid)
	return found && now.Started == p.Started
}

// signal takes hold of the process before it checks the id, so that it cannot hit a successor.
func (p process) signal(signals ...syscall.Signal) {
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return
	}
	defer handle.Release()
	for _, signal := range signals {
		if p.lives() {
			_ = handle.Signal(signal)
		}
	}
}

// childrenByParent lists this host's processes.
func childrenByParent() map[int][]process {
	children := map[int][]process{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, found := findProcess(pid); found {
				children[p.Parent] = append(children[p.Parent], p)
			}
		}
	}
	return children
}
