// Package source reads the source files that a run names. A run may come from a stranger, and name any file. So only plain
// files of a compiled language are read.
package source

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/portable"
)

var endings = strings.Fields(".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .tcc .inl .ipp .cu .cuh .hip " +
	".f .for .ftn .fpp .f77 .f90 .f95 .f03 .f08 .f18 .cuf")

const (
	mostBytes     = 64 << 20
	mostLineBytes = 400
)

// ErrNotAtHand is the one error for a file that is missing, unreadable or no source.
var ErrNotAtHand = errors.New("the source is not at hand")

// File gives up to 64 MiB.
type File struct {
	io.Reader
	io.Closer
	// Changed says that it is newer than the run, so its lines may have moved.
	Changed bool
}

// ChangedWarning is for a file that has Changed.
func ChangedWarning(name string) string {
	return name + " has changed since the run, so its lines may not be those that ran"
}

func isSource(path string) bool {
	return slices.Contains(endings, strings.ToLower(filepath.Ext(path)))
}

// Open takes when the run began, or zero if that is unknown.
func Open(name string, started time.Time) (*File, error) {
	if portable.NamesHost(name) {
		return nil, ErrNotAtHand
	}
	path, err := filepath.EvalSymlinks(name)
	if err != nil || !isSource(name) || !isSource(path) {
		return nil, ErrNotAtHand
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() { // opening a pipe would block
		return nil, ErrNotAtHand
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, ErrNotAtHand
	}
	return &File{io.LimitReader(file, mostBytes), file, !started.IsZero() && info.ModTime().After(started)}, nil
}

// Lines gives the lines up to the last, each with its number and cut to a length that can be shown.
func (f *File) Lines(last int) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		lines := bufio.NewScanner(f)
		lines.Buffer(nil, mostBytes)
		for number := 1; number <= last && lines.Scan(); number++ {
			line := lines.Bytes()
			if !yield(number, strings.TrimPrefix(string(line[:min(len(line), mostLineBytes)]), "\ufeff")) {
				return
			}
		}
	}
}
