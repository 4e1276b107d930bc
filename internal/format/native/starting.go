package native

import (
	"os"
	"path/filepath"
)

// Starting reports whether a folder is that of a job which has not ended, and of which no rank has a file yet.
func Starting(dir string) bool {
	if len(Launches(dir)) > 0 {
		return false
	}
	if m, err := readManifest(dir); err == nil {
		return m.Ended.IsZero()
	}
	_, err := os.Stat(filepath.Join(dir, WorkName)) // there is no manifest while the probe is being built
	return err == nil
}
