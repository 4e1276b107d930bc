package export

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/portable"
)

// Target is a format that can be exported.
type Target struct {
	Name  string
	Write Writer
	// Folder lists the patterns of the files in the export's folder. It is nil if the export is one file.
	Folder []string
	// Made, if not nil, tells an earlier export from another tool's folder with the same names in it.
	Made func(folder string) bool
	// FromTotals says that it needs no trace.
	FromTotals bool
	// FromSamples says that it needs samples of memory accesses, and no trace.
	FromSamples bool
}

// To writes an export under a temporary name beside path, and renames it once it is whole. It replaces something
// only if force is set, and then only a file or an earlier export of its kind, and never the run itself.
func (t Target) To(ctx context.Context, path string, force bool, source Source) (warnings []string, err error) {
	if err := t.CheckPlace(path, force, source); err != nil {
		return nil, err
	}
	path = filepath.Clean(path)
	place := portable.RealPath(path)
	work, err := os.MkdirTemp(filepath.Dir(place), ".rankscope-export-")
	if err != nil {
		return nil, fmt.Errorf("cannot write into %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer os.RemoveAll(work)
	fresh := filepath.Join(work, "new")
	if warnings, err = t.Write(ctx, fresh, source); ctx.Err() != nil {
		return nil, errors.New("the export was interrupted, and nothing was written")
	} else if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), fresh, path)) // the temporary name would mean nothing
	}
	// A long export leaves time for something else to take the name.
	if err := t.checkPlace(path, place, force, source); err != nil {
		return nil, err
	}
	return warnings, replace(fresh, place, filepath.Join(work, "old"))
}

// CheckPlace tells beforehand whether To would refuse a path.
func (t Target) CheckPlace(path string, force bool, source Source) error {
	if strings.HasSuffix(filepath.ToSlash(path), "/") && t.Folder == nil {
		return fmt.Errorf("%s names a folder, and an export to %s is one file. Give -o the name of a file", path, t.Name)
	}
	path = filepath.Clean(path)
	return t.checkPlace(path, portable.RealPath(path), force, source)
}

func (t Target) checkPlace(path, place string, force bool, source Source) error {
	info, err := os.Lstat(place)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var entries []os.DirEntry
	if info.IsDir() {
		if entries, err = os.ReadDir(place); err != nil {
			return err
		}
	}
	switch {
	case portable.Holds(place, portable.RealPath(source.Run.Definitions().Path)):
		return fmt.Errorf("%s is or holds the run that is being read. Give -o another name", path)
	case info.IsDir() && t.Folder == nil:
		return fmt.Errorf("%s is a folder, and an export to %s is one file. Give -o the name of a file", path, t.Name)
	case !info.IsDir() && !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file. Give -o another name", path)
	case info.IsDir() && len(entries) == 0:
		return nil
	}
	if info.IsDir() {
		if stranger := t.stranger(place); stranger != "" {
			return fmt.Errorf("%s exists and holds %s, which is no part of an earlier export to %s, so even --force does not replace it. "+
				"Give -o a new folder", path, stranger, t.Name)
		}
	}
	if !force {
		return fmt.Errorf("%s exists. Give -o another name, or add --force to replace it", path)
	}
	return nil
}

// stranger names a file in a folder that this kind of export did not write, or gives "".
func (t Target) stranger(folder string) (name string) {
	ours := t.Made == nil || t.Made(folder)
	_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		matches := func(pattern string) bool {
			matched, _ := filepath.Match(filepath.FromSlash(pattern), filepath.FromSlash(path))
			return matched
		}
		if err != nil || !entry.IsDir() && !(ours && slices.ContainsFunc(t.Folder, matches)) {
			name = path
			return fs.SkipAll
		}
		return nil
	})
	return name
}

// replace is one step where the system can do that. Otherwise the old is first moved aside, and put back on failure.
func replace(fresh, place, aside string) error {
	if taken, err := portable.Rename(fresh, place); !taken {
		return err
	}
	if err := os.Rename(place, aside); err != nil {
		return err
	}
	if err := os.Rename(fresh, place); err != nil {
		return errors.Join(err, os.Rename(aside, place))
	}
	return nil
}
