package index

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// The cache has a folder for each run. Those of other runs go, the longest unused first, to keep within these limits.
const (
	mostCachedBytes = 10 << 30
	longestUnused   = 30 * 24 * time.Hour
)

// cache is one run's folder.
type cache struct{ dir string }

// ID names a run by its path.
func ID(path string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(path))) }

// The user may have named a folder that has other things in it.
var ownFolder = regexp.MustCompile(`^index-[0-9a-f]{16}$`)

func cacheFor(dir string, source Source) cache {
	c, now := cache{filepath.Join(dir, "index-"+ID(source.Path))}, time.Now()
	_ = os.Chtimes(c.dir, now, now) // there may be none yet
	return c
}

// stamp is never empty. It includes the program, as another one may write or mean something else.
func (s Source) stamp() string { return s.Stamp() + " " + programStamp() }

var programStamp = sync.OnceValue(func() string {
	program, _ := os.Executable() // the next step tells
	info, err := os.Stat(program)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
})

// load gives nil for a stage that is missing, stale or damaged.
func (c cache) load(stage Stage, stamp string) *built {
	file, err := portable.OpenMovable(filepath.Join(c.dir, stage.String()))
	if err != nil {
		return nil
	}
	b := &built{}
	if b.Stored, err = lanes.Open(file, &b.facts); err != nil || b.Stamp != stamp {
		_ = file.Close()
		return nil
	}
	return b
}

// store gives a stage's file its name only when it is whole. Where the cache cannot be written, the file is a temporary one.
func (c cache) store(stage Stage, f *facts, write func(*lanes.File) error) (*built, error) {
	_ = os.MkdirAll(c.dir, 0o700) // the next step tells
	name := filepath.Join(c.dir, stage.String())
	_ = os.Remove(name) // it is stale, and its room may be needed
	file, err := portable.CreateMovable(c.dir, "part-")
	if err != nil {
		if file, err = portable.CreateNameless(""); err != nil {
			return nil, err
		}
	}
	defer os.Remove(file.Name())
	w := lanes.Create(file)
	if err = write(w); err == nil {
		err = w.Finish(f)
	}
	if err != nil {
		if _ = file.Close(); w.Failure() != nil {
			err = fmt.Errorf("the index cannot be written (--cache chooses its folder): %w", w.Failure())
		}
		return nil, err
	}
	_ = os.Rename(file.Name(), name) // or it is only not kept
	c.tidy()
	return &built{w.Stored(), *f}, nil
}

func (c cache) tidy() {
	type folder struct {
		path string
		used time.Time
		size int64
	}
	var folders []folder
	entries, _ := os.ReadDir(filepath.Dir(c.dir))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.IsDir() && ownFolder.MatchString(entry.Name()) {
			path := filepath.Join(filepath.Dir(c.dir), entry.Name())
			folders = append(folders, folder{path, info.ModTime(), sweep(path)})
		}
	}
	slices.SortFunc(folders, func(a, b folder) int { return cmp.Compare(b.used.UnixNano(), a.used.UnixNano()) })
	var all int64
	for _, f := range folders {
		if all += f.size; f.path != c.dir && (all > mostCachedBytes || time.Since(f.used) > longestUnused) {
			_ = os.RemoveAll(f.path)
		}
	}
}

// sweep removes what killed builds have left in a folder, and gives the size of the rest.
func sweep(dir string) (size int64) {
	const abandoned = 6 * time.Hour
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if isPart, _ := filepath.Match("part-*", entry.Name()); err == nil && isPart && time.Since(info.ModTime()) > abandoned {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		} else if err == nil {
			size += info.Size()
		}
	}
	return size
}
