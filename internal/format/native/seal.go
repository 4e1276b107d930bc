package native

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// partSuffix ends the name of a rank's file while it is being sealed, or moved from a scratch disk.
const partSuffix = ".part"

// sealFile reads a live file that will change no more, and replaces it with its sealed form if it can. One that is
// damaged stays as it is, so that it goes on telling what it has lost.
func sealFile(path string) (*rankFile, error) {
	scratch, _ := scratchTarget(path)
	source, info, err := openRankFile(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	f, err := parseRankFile(source, info.Size(), withTails)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if f.sealed || f.isCut || len(f.damage) > 0 {
		return f, nil
	}
	out, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*"+partSuffix)
	if err != nil {
		return f, nil
	}
	defer os.Remove(out.Name())
	_ = out.Chmod(info.Mode().Perm()) // not all file systems have modes
	err = f.seal(out, source)
	source.Close() // Windows replaces no file that is open
	if closeErr := out.Close(); err == nil && closeErr == nil && os.Rename(out.Name(), path) == nil && scratch != "" {
		os.Remove(scratch)
	}
	return f, nil
}

// removeLeftovers removes what was being written when a process was killed. It is for a folder that is finished.
func removeLeftovers(dir string) {
	entries, _ := os.ReadDir(filepath.Join(dir, ranksName))
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), partSuffix) && strings.Contains(entry.Name(), rankSuffix) {
			os.Remove(filepath.Join(dir, ranksName, entry.Name()))
		}
	}
}
