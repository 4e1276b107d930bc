package native

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Manifest says what was run, and how it ended.
type Manifest struct {
	Format  int       `json:"format"`
	Command []string  `json:"command"`
	Started time.Time `json:"started"`
	// Ended is set when the whole job is known to be over.
	Ended    time.Time `json:"ended,omitzero"`
	ExitCode int       `json:"exit_code,omitempty"`
	Signal   string    `json:"signal,omitempty"`
	// Stopped is when the job was first told to end: by StopSignal from outside, or by rankscope itself if OnHang.
	// Under the launcher, the signal may be the launcher's answer to a rank's death, which is then noted as earlier.
	Stopped    time.Time `json:"stopped,omitzero"`
	StopSignal string    `json:"stop_signal,omitempty"`
	OnHang     bool      `json:"on_hang,omitempty"`
}

// WriteManifest stores a folder's manifest, in the current format.
func WriteManifest(dir string, m Manifest) error {
	m.Format = Version
	return writeJSON(filepath.Join(dir, manifestName), m)
}

// readManifest falls back on the folder above for a later launch, which has none of its own until the end.
func readManifest(dir string) (Manifest, error) {
	var m Manifest
	err := readJSON(filepath.Join(dir, manifestName), &m)
	if errors.Is(err, fs.ErrNotExist) && isLaterLaunch(dir) {
		err = readJSON(filepath.Join(dir, "..", manifestName), &m)
	}
	return m, err
}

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
