package perf

import (
	"strings"
)

// Mapping is a range of a process's addresses, without End.
type Mapping struct {
	Start, End uint64
	Offset     uint64 // of Start in the file
	// Path is "" for anonymous memory, a name such as "[heap]" or "[stack]", or a file's, which ends in Deleted
	// if that was gone by then.
	Path       string
	Executable bool
	Generation uint32 // tells apart the files that have had Inode; 0 if not given
	Inode      uint64 // 0 if not given
	BuildID    string // in hexadecimal; "" if not given
}

// Deleted is what the kernel adds to the path of a file that has been removed.
const Deleted = " (deleted)"

// IsAnonymous reports whether the memory is the process's own, and in no file. The kernel gives huge pages a made-up path.
func (m *Mapping) IsAnonymous() bool {
	return m.Path == "" || strings.HasPrefix(m.Path, "/anon_hugepage")
}

// IsFile tells files from the kernel's names for other memory.
func (m *Mapping) IsFile() bool {
	return strings.HasPrefix(m.Path, "/") && !m.IsAnonymous() &&
		!strings.HasPrefix(m.Path, "/memfd:") && !strings.HasPrefix(m.Path, "/dev/zero") && !strings.HasPrefix(m.Path, "/SYSV")
}
