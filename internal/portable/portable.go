// Package portable has the few operations on files and terminals that the standard library lacks, or that differ between
// Windows and the other systems.
package portable

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"io"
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

// ReplaceFile leaves either the old content or the new, whenever it is interrupted.
func ReplaceFile(path string, data []byte, mode os.FileMode) error {
	return ReplaceFileWith(path, mode, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// ReplaceFileWith is ReplaceFile for content that is written piece by piece.
func ReplaceFileWith(path string, mode os.FileMode, fill func(io.Writer) error) error {
	temporary := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+rand.Text()[:12])
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 64<<10)
	if err = cmp.Or(fill(w), w.Flush(), file.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		os.Remove(temporary)
	}
	return err
}
