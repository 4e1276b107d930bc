package portable

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// portable_unix.go says what each function is for.

func CreateMovable(dir, pattern string) (*os.File, error) {
	file, err := os.CreateTemp(dir, pattern)
	if err != nil {
		return nil, err
	}
	file.Close()
	return openMovable(file.Name(), windows.GENERIC_READ|windows.GENERIC_WRITE)
}

func OpenMovable(path string) (*os.File, error) { return openMovable(path, windows.GENERIC_READ) }

// openMovable adds FILE_SHARE_DELETE, without which an open file can be neither removed nor renamed.
func openMovable(path string, access uint32) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, access, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// Rename can replace only a file here.
func Rename(from, to string) (taken bool, err error) {
	if err = os.Rename(from, to); err != nil {
		_, missing := os.Lstat(to)
		taken = missing == nil
	}
	return taken, err
}

func CheckFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	return file.Close()
}

func CheckFolder(path string) error { return CheckFile(path) }

func ReadAt(path string, into []byte, offset int64) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	if _, err = file.ReadAt(into, offset); err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return err
}

// NamesHost holds for //home/me/app.c too, which on Linux is an ordinary path.
func NamesHost(path string) bool { return len(filepath.VolumeName(path)) > len("C:") }

func IsBrokenPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA) || errors.Is(err, windows.ERROR_PIPE_NOT_CONNECTED)
}

// TakesEscapes also turns them on, since a console starts without.
func TakesEscapes(file *os.File) bool {
	var mode uint32
	console := windows.Handle(file.Fd())
	return windows.GetConsoleMode(console, &mode) == nil && windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

// TempDir relies on each user having a temporary folder of their own.
func TempDir() (string, error) {
	dir := filepath.Join(os.TempDir(), "rankscope")
	return dir, os.MkdirAll(dir, 0o700)
}
