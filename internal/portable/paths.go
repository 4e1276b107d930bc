package portable

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Abs is filepath.Abs, but takes ".." as the system does: after a link, such as a working directory that was entered by
// one, it is the folder above the link's target. Other links stay, since they may be what all hosts have in common.
func Abs(path string) (string, error) {
	// Windows itself shortens ".." by its letters.
	if runtime.GOOS == "windows" || !slices.Contains(strings.Split(path, "/"), "..") {
		return filepath.Abs(path)
	}
	if !filepath.IsAbs(path) {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = here + "/" + path
	}
	end := strings.LastIndex(path+"/", "/../") + len("/..")
	if above, err := filepath.EvalSymlinks(path[:end]); err == nil {
		path = above + path[end:]
	}
	return filepath.Clean(path), nil
}

// RealPath makes a path absolute, and follows its links. Its last part need not exist.
func RealPath(path string) string {
	if absolute, err := Abs(path); err == nil {
		path = absolute
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	} else if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(dir, filepath.Base(path))
	}
	return path
}

// Holds reports whether a path is a folder or lies in it. Both have to come from RealPath. It asks the file
// system, since on macOS and Windows two spellings may name one file.
func Holds(folder, path string) bool {
	outer, err := os.Stat(folder)
	for previous := ""; err == nil && path != previous; previous, path = path, filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(outer, info) {
			return true
		}
	}
	return false
}
