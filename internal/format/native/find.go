package native

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Find gives the run folder that a path is, or is a part of, if there is one.
func Find(path string) []string {
	if dir, err := locateRun(path); err == nil {
		return []string{dir}
	}
	return nil
}

// locateRun finds the run folder from its own path or that of one of its parts.
func locateRun(path string) (string, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no run at %s: no such file or folder", path)
	} else if err != nil {
		return "", err
	}
	if info.IsDir() && isRun(path) {
		return filepath.Clean(path), nil
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	dir := filepath.Dir(path)
	if strings.HasSuffix(path, rankSuffix) || strings.HasSuffix(path, samplesSuffix) {
		dir = filepath.Join(dir, "..")
	} else if !IsPart(filepath.Base(path)) {
		dir = ""
	}
	if dir == "" || !isRun(dir) {
		return "", fmt.Errorf("%s is not a run folder; `rankscope run` makes one", path)
	}
	return dir, nil
}

// Newest returns the run in a folder that started last, or the folder itself if it is a run.
func Newest(parent string) (string, error) {
	if hasRanks(parent) {
		return parent, nil
	}
	entries, err := os.ReadDir(parent)
	if err != nil {
		return "", err
	}
	var newest string
	var started time.Time
	for _, entry := range entries {
		var m Manifest
		dir := filepath.Join(parent, entry.Name())
		if readJSON(filepath.Join(dir, manifestName), &m) == nil && m.Started.After(started) {
			newest, started = dir, m.Started
		}
	}
	if newest == "" {
		return "", errors.New("there is no run in this folder. Name one, or record one with `rankscope run -- mpirun -n 4 ./app`")
	}
	return newest, nil
}
