package launch

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/portable"
)

// placeLibrary returns a path from which all ranks can load one. Round the launcher the run folder
// is best, since every host has to see that anyway; under it, each rank has found the cache for itself.
func placeLibrary(library, folder string, j job) (string, error) {
	if j.underLauncher && loadable(library) {
		return library, nil
	}
	if copied := filepath.Join(folder, native.WorkName, filepath.Base(library)); plainPath.MatchString(copied) {
		if err := copyFile(library, copied); err != nil {
			return "", unwritable(folder, err)
		}
		if loadable(copied) {
			return copied, nil
		}
	}
	if loadable(library) {
		return library, nil
	}
	if dir, err := portable.TempDir(); err == nil {
		if copied := filepath.Join(dir, filepath.Base(library)); copyFile(library, copied) == nil && loadable(copied) {
			return copied, nil
		}
	}
	return "", errors.New("the probe cannot be loaded from the run folder, the cache or the temporary folder: " +
		"each has a space or colon in its path, or forbids running programs. Give -o another folder")
}

// placeProgram returns a path from which all hosts can start a sampler, for the same reasons.
func placeProgram(folder string, j job) string {
	self, _ := os.Executable()
	placed := filepath.Join(folder, native.WorkName, "rankscope")
	if !j.underLauncher && (os.Link(self, placed) == nil || copyFile(self, placed) == nil && os.Chmod(placed, 0o755) == nil) && executable(placed) {
		return placed
	}
	return self
}

func loadable(path string) bool { return executable(path) && plainPath.MatchString(path) }

func executable(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	mapping, err := syscall.Mmap(int(file.Fd()), 0, 1, syscall.PROT_READ|syscall.PROT_EXEC, syscall.MAP_PRIVATE)
	return err == nil && syscall.Munmap(mapping) == nil
}

// copyFile never changes a file in place, since a running job may have it loaded.
func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if present, err := os.ReadFile(to); err == nil && bytes.Equal(present, data) {
		return nil
	}
	return portable.ReplaceFile(to, data, 0o666)
}
