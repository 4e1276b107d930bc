package perf

import (
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"
)

func now() uint64 {
	var time unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &time)
	return uint64(time.Nano())
}

// withoutHardware makes live tests the same on all hosts.
type withoutHardware struct{ fs.FS }

func (w withoutHardware) Open(name string) (fs.File, error) {
	if strings.HasPrefix(name, "sys/bus/event_source") {
		return nil, fs.ErrNotExist
	}
	return w.FS.Open(name)
}
