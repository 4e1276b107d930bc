// Package portable has the few operations on files and terminals that differ between Windows and the other systems.
package portable

import (
	"os"
	"path/filepath"
)

// CreateNameless makes a temporary file that goes with the process, however that ends.
func CreateNameless(dir string) (*os.File, error) {
	file, err := CreateMovable(dir, "rankscope-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Holds reports whether a path is a folder or lies in it. Both have to be absolute and free of links. It asks the file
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
