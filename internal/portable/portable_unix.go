//go:build unix

package portable

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// CreateMovable is os.CreateTemp for a file that is renamed or removed while it is open.
func CreateMovable(dir, pattern string) (*os.File, error) { return os.CreateTemp(dir, pattern) }

// OpenMovable is os.Open for a file that another process may remove while it is open.
func OpenMovable(path string) (*os.File, error) { return os.Open(path) }

// Rename replaces a file or an empty folder in one step. It reports whether it failed because something else is in the way.
func Rename(from, to string) (taken bool, err error) {
	err = unix.Rename(from, to)
	return err == unix.ENOTEMPTY || err == unix.EEXIST || err == unix.ENOTDIR, os.NewSyscallError("rename to "+to, err)
}

// CheckFile says why a file cannot be read, if it cannot.
func CheckFile(path string) error { return unix.Access(path, unix.R_OK) }

// CheckFolder says why the files in a folder cannot be reached, if they cannot.
func CheckFolder(path string) error { return unix.Access(path, unix.R_OK|unix.X_OK) }

// ReadAt fills a buffer from a file. It does without os.File, which takes several more system calls to open.
func ReadAt(path string, into []byte, offset int64) error {
	file, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err == unix.EINTR {
		return ReadAt(path, into, offset)
	} else if err != nil {
		return err
	}
	defer unix.Close(file)
	for len(into) > 0 {
		switch n, err := unix.Pread(file, into, offset); {
		case err == unix.EINTR:
		case err != nil:
			return err
		case n == 0:
			return io.ErrUnexpectedEOF
		default:
			into, offset = into[n:], offset+int64(n)
		}
	}
	return nil
}

// NamesHost reports whether merely looking at a path would contact a host that it names. Paths that were recorded in
// a run are not followed there.
func NamesHost(string) bool { return false }

// IsBrokenPipe reports whether a write failed because its reader has gone.
func IsBrokenPipe(err error) bool { return errors.Is(err, unix.EPIPE) }

// TakesEscapes reports whether a file is a terminal that understands colours and cursor movements.
func TakesEscapes(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// TempDir returns a folder on this host that only this user can write to.
func TempDir() (string, error) {
	dir, _ := Abs(filepath.Join(os.TempDir(), fmt.Sprintf("rankscope-%d", os.Geteuid())))
	return dir, MakePrivate(dir)
}

// MakePrivate makes a folder, or checks that no other user can write to the one that is there.
func MakePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for _, stat := range []func(string) (os.FileInfo, error){os.Lstat, os.Stat} {
		info, err := stat(dir)
		if err != nil {
			return err
		}
		if int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.IsDir() && info.Mode()&0o022 != 0 {
			return fmt.Errorf("other users can write to %s", dir)
		}
	}
	return nil
}
