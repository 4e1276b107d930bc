package perfdata

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/perf"
)

// isSameFile looks at the generation too, since a rebuilt file often gets the inode of the old one.
func isSameFile(m *perf.Mapping) bool {
	const getVersion = unix.FS_IOC_GETFLAGS&^0xff00 | 'v'<<8 // FS_IOC_GETVERSION
	opened, err := os.Open(m.Path)
	if err != nil {
		return false
	}
	defer opened.Close()
	var stat unix.Stat_t
	// An overlay file system may put the number of its layer in the upper bits.
	if unix.Fstat(int(opened.Fd()), &stat) != nil || m.Inode != 0 && uint32(m.Inode) != uint32(stat.Ino) {
		return false
	}
	generation, err := unix.IoctlGetInt(int(opened.Fd()), getVersion)
	return err != nil || m.Generation == 0 || m.Generation == uint32(generation)
}
