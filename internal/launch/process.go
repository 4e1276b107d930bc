package launch

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// process is what /proc says of one.
type process struct {
	pid, parent int
	name        string // its first 15 bytes
	state       string
	threads     string
	started     string // tells it from a later process with the same id
}

// findProcess fails for a process that has ended, even if its parent has not yet heard.
func findProcess(pid int) (p process, found bool) {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	stat := string(data)
	from, to := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')') // the name may hold anything
	fields := strings.Fields(stat[to+1:])
	if from < 0 || to < from || len(fields) < 20 {
		return p, false
	}
	p = process{pid: pid, name: stat[from+1 : to], state: fields[0], threads: fields[17], started: fields[19]}
	p.parent, _ = strconv.Atoi(fields[1])
	return p, p.state != "Z" && p.state != "X" || p.threads != "1" && p.threads != "0"
}

// parentOf returns 0 if it cannot tell.
func parentOf(pid int) int {
	p, _ := findProcess(pid)
	return p.parent
}

func (p process) lives() bool {
	now, found := findProcess(p.pid)
	return found && now.started == p.started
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
				children[p.parent] = append(children[p.parent], p)
			}
		}
	}
	return children
}
