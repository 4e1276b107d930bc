package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/format/native"
)

var errInUse = errors.New("is not an empty folder, and rankscope never overwrites anything. Give -o a new name")

// runFolder is a folder that this job may record in.
type runFolder struct {
	path    string
	created bool
}

func unwritable(path string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno // the rest differs from rank to rank
	}
	return fmt.Errorf("cannot write to %s: %w. Give -o a folder that you can write to and that has room", path, err)
}

// claimFolder makes the run folder ready. Under the launcher all ranks do so at once, and arrive at the same.
func (j job) claimFolder(path string) (runFolder, error) {
	if path == "" && !j.underLauncher {
		return newFolder()
	} else if path == "" {
		path = "rankscope-job-" + j.id
		for n, stem := 2, path; native.HasRank(path, j.rank); n++ {
			path = fmt.Sprintf("%s-%d", stem, n)
		}
	}
	info, err := os.Stat(path)
	folder := runFolder{path, errors.Is(err, fs.ErrNotExist)}
	if err == nil && !info.IsDir() {
		return runFolder{}, fmt.Errorf("%s %w", path, errInUse)
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return runFolder{}, unwritable(path, err)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return runFolder{}, unwritable(path, err)
	}
	work := filepath.Join(path, native.WorkName)
	if j.underLauncher {
		// The mark is the first thing that any rank of this job puts there. An earlier job may have had the
		// same id, as with a fixed range of ports, but then it has left a file for our rank.
		mark := filepath.Join(path, ".job-"+j.id)
		if _, err := os.Stat(mark); err != nil && len(entries) > 0 || native.HasRank(path, j.rank) {
			return runFolder{}, fmt.Errorf("%s %w", path, errInUse)
		}
		if err := createNew(mark); err != nil && !os.IsExist(err) {
			return runFolder{}, unwritable(path, err)
		}
		return folder, unwritable(path, os.MkdirAll(work, 0o777))
	}
	if len(entries) == 0 {
		if err = os.Mkdir(work, 0o777); !os.IsExist(err) {
			return folder, unwritable(path, err)
		}
	}
	return runFolder{}, fmt.Errorf("%s %w", path, errInUse)
}

// newFolder names a folder after the time.
func newFolder() (runFolder, error) {
	stem := time.Now().Format("rankscope-20060102-150405")
	for n, path := 2, stem; ; n, path = n+1, fmt.Sprintf("%s-%d", stem, n) {
		if err := os.Mkdir(path, 0o777); err == nil {
			return runFolder{path, true}, unwritable(path, os.Mkdir(filepath.Join(path, native.WorkName), 0o777))
		} else if !os.IsExist(err) {
			return runFolder{}, unwritable("the working directory", err)
		}
	}
}

// abandon leaves no folder that looks like a result. Under the launcher other ranks may still need it.
func (j job) abandon(folder runFolder) {
	if j.underLauncher || folder.path == "" {
		return
	}
	native.Discard(folder.path)
	if folder.created {
		os.Remove(folder.path)
	}
}
