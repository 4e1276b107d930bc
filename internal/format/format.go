// Package format finds the run that a user means by a path, and opens it with the reader of its format.
package format

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/format/dumpi"
	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/format/otf2"
	"github.com/rankscope/rankscope/internal/format/perfdata"
	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// How far a search goes below the folder that was named. It may be a home folder, or a whole file system.
const (
	mostLevels  = 3
	mostFolders = 2000
)

type reader struct {
	format trace.Format
	find   func(path string) []string
	open   func(path string) (trace.Run, error)
}

var readers = []reader{
	{trace.Perf, perfdata.Find, perfdata.Open},
	{trace.Native, native.Find, native.Open},
	{trace.OTF2, otf2.Find, otf2.Open},
	{trace.DUMPI, dumpi.Find, dumpi.Open},
}

// Location is where a run is stored.
type Location struct {
	Path   string
	reader *reader
}

// Open reads the run's definitions.
func (l Location) Open() (trace.Run, error) {
	run, err := l.reader.open(l.Path)
	if err != nil && (l.reader.format == trace.OTF2 || l.reader.format == trace.DUMPI) {
		if packed := packedPart(filepath.Dir(l.Path)); packed != "" {
			return nil, fmt.Errorf("%w. %s is compressed: unpack the trace's files first", err, packed)
		}
	}
	return run, err
}

// Format tells how the run is stored.
func (l Location) Format() trace.Format { return l.reader.format }

// Is reports whether two locations are of one run.
func (l Location) Is(other Location) bool {
	return portable.RealPath(l.Path) == portable.RealPath(other.Path)
}

// Open opens the run that a path names.
func Open(path string) (trace.Run, error) {
	location, err := Locate(path)
	if err != nil {
		return nil, err
	}
	return location.Open()
}

// Locate finds the one run that a path names: by any of its files, by its folder, or by a folder above that.
func Locate(path string) (Location, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		for _, ending := range []string{".meta", ".otf2"} { // other tools take a trace by its files' prefix
			if info, err := os.Stat(path + ending); err == nil && info.Mode().IsRegular() {
				return Locate(path + ending)
			}
		}
		return Location{}, fmt.Errorf("there is no run at %s: no such file or folder", path)
	} else if err != nil {
		return Location{}, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return Location{}, fmt.Errorf("%s is a pipe or a device, and a run is read from its files or folder", path)
	}
	// Cleaning "link/.." by its letters would give another folder than the one that the system means.
	if real, err := filepath.EvalSymlinks(path); err == nil && slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") {
		path = real
	}
	path = filepath.Clean(path)
	found := at(path)
	if len(found) == 0 && info.IsDir() {
		if found = below(path); len(found) == 0 {
			found = perfDataIn(path)
		}
	}
	switch len(found) {
	case 0:
		return Location{}, whyNone(path, info.IsDir())
	case 1:
		return found[0], nil
	}
	return Location{}, several(path, found)
}

// at lists the runs that a path is a part of or, for a folder, holds directly. A run folder is itself, whatever
// has been put into it, and so is a file of perf's, wherever it lies.
func at(path string) []Location {
	var found []Location
	for i := range readers {
		for _, name := range readers[i].find(path) {
			found = append(found, Location{name, &readers[i]})
		}
		if len(found) > 0 && (readers[i].format == trace.Perf || readers[i].format == trace.Native) {
			break
		}
	}
	return found
}

// perfDataIn finds what perf has left in a folder. That is often a stray, so any run or trace there comes first.
func perfDataIn(folder string) []Location {
	return slices.DeleteFunc(at(filepath.Join(folder, "perf.data")), func(l Location) bool { return l.reader.format != trace.Perf })
}

// below lists the runs in the subfolders of a folder. One that links lead to twice is listed once.
func below(top string) []Location {
	var found []Location
	seen := map[string]bool{portable.RealPath(top): true}
	level := []string{top}
	for range mostLevels {
		var next []string
		for _, folder := range level {
			entries, _ := os.ReadDir(folder)
			for _, entry := range entries {
				path := filepath.Join(folder, entry.Name())
				if entry.Type().IsRegular() || isHidden(entry.Name()) || len(seen) > mostFolders {
					continue
				}
				real := portable.RealPath(path)
				if info, err := os.Stat(path); err != nil || !info.IsDir() || seen[real] {
					continue
				}
				seen[real] = true
				if here := at(path); len(here) > 0 {
					found = append(found, here...)
				} else {
					next = append(next, path)
				}
			}
		}
		level = next
	}
	listed := map[string]bool{}
	return slices.DeleteFunc(found, func(l Location) bool {
		real := portable.RealPath(l.Path)
		again := listed[real]
		listed[real] = true
		return again
	})
}

// isHidden also holds for the folder that macOS adds to a zip file.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") || name == "__MACOSX" }

// SeveralError is the error for a folder that holds more than one run.
type SeveralError struct {
	Folder string
	Runs   []string // a line for each
}

func (e *SeveralError) Error() string {
	return fmt.Sprintf("%s holds %s. Name one of them:", e.Folder, units.Plural(len(e.Runs), "run"))
}

func several(folder string, found []Location) error {
	err := &SeveralError{Folder: folder}
	for _, l := range found {
		err.Runs = append(err.Runs, fmt.Sprintf("%s (%s)", l.Path, l.reader.format))
	}
	slices.Sort(err.Runs)
	return err
}

// RunOf names the run that a file is a part of, or gives "".
func RunOf(path string) string {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if found := at(path); len(found) > 0 {
			return found[0].Path
		}
	}
	return ""
}

// Newest names the run that is meant when none is named: the newest of rankscope's own in a folder, or else the folder
// itself if it holds another tool's trace.
func Newest(folder string) (string, error) {
	path, err := native.Newest(folder)
	if err != nil && (len(at(folder)) > 0 || len(below(folder)) > 0 || len(perfDataIn(folder)) > 0) {
		return folder, nil
	}
	return path, err
}
