package procfs

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// CloseInherited lets go of the launcher's pipes and sockets, by whose closing it learns that a rank has ended.
func CloseInherited() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}
