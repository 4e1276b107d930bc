// Package procfs reads what Linux says of a process.
package procfs

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Stat is a part of /proc/PID/stat.
type Stat struct {
	Name    string // its first 15 bytes
	Parent  int
	Started string // tells it from a later process with the same id
	// Ended is set even if its parent has not yet heard. A process whose first thread has exited lives on in the others.
	Ended     bool
	Suspended bool // by a signal or a debugger
}

// Read gives an error that is fs.ErrNotExist if there is no such process.
func Read(pid int) (Stat, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return Stat{}, err
	}
	return parse(string(data))
}

func parse(text string) (Stat, error) {
	from, to := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')') // the name may hold anything
	fields := strings.Fields(text[to+1:])
	if from < 0 || to < from || len(fields) < 20 {
		return Stat{}, fmt.Errorf("%q is not the state of a process", text)
	}
	state, threads := fields[0], fields[17]
	parent, _ := strconv.Atoi(fields[1])
	return Stat{Name: text[from+1 : to], Parent: parent, Started: fields[19],
		Ended:     (state == "Z" || state == "X") && (threads == "0" || threads == "1"),
		Suspended: state == "T" || state == "t"}, nil
}
