package native

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/trace"
)

// The parts of a run folder.
const (
	manifestName = "run.json"
	namesName    = "names.json"
	ranksName    = "ranks"
	rankSuffix   = ".rank"
	// WorkName is the subfolder in which ranks agree on things while the job runs.
	WorkName = ".work"
	// WarnedName is in the work folder if the probe has printed a message.
	WarnedName = "warned"
)

const jsonLimit = 256 << 20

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

func isLaterLaunch(dir string) bool {
	dir, _ = filepath.Abs(dir)
	_, err := strconv.Atoi(filepath.Base(dir))
	return err == nil && isRun(filepath.Dir(dir))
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

// readJSON looks at the format version first, since a later format may give a key another type.
func readJSON(path string, value any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, jsonLimit+1))
	if err != nil {
		return err
	}
	var versioned struct{ Format int }
	switch err = json.Unmarshal(data, &versioned); {
	case len(data) > jsonLimit:
		err = fmt.Errorf("it is larger than the limit of %d bytes", jsonLimit)
	case err == nil && versioned.Format > Version:
		err = newerError{versioned.Format}
	case err == nil && versioned.Format < 1:
		err = errors.New("it has no format version")
	case err == nil:
		err = json.Unmarshal(data, value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return portable.ReplaceFile(path, append(data, '\n'), 0o666)
}

// RanksFolder is where a recording has its ranks' files.
func RanksFolder(dir string) string { return filepath.Join(dir, ranksName) }

func rankPath(dir string, rank trace.Rank) string {
	return filepath.Join(dir, ranksName, strconv.Itoa(int(rank))+rankSuffix)
}

// numbered lists the entries of a folder that are named by a number and a suffix, ascending.
func numbered(dir, suffix string) ([]int, error) {
	entries, err := os.ReadDir(dir)
	var numbers []int
	for _, entry := range entries {
		digits, has := strings.CutSuffix(entry.Name(), suffix)
		if n, err := strconv.Atoi(digits); has && err == nil && n >= 0 && n < trace.MaxRanks && strconv.Itoa(n) == digits {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func listRanks(dir string) ([]trace.Rank, error) {
	numbers, err := numbered(filepath.Join(dir, ranksName), rankSuffix)
	ranks := make([]trace.Rank, len(numbers))
	for i, n := range numbers {
		ranks[i] = trace.Rank(n)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return ranks, err
}

func hasRanks(dir string) bool {
	ranks, _ := listRanks(dir)
	return len(ranks) > 0
}

// Launches returns the folders of a run's recordings in the order of their start: dir itself, dir/2, and so on.
func Launches(dir string) []string {
	candidates := []string{dir}
	numbers, _ := numbered(dir, "")
	for _, n := range numbers {
		candidates = append(candidates, filepath.Join(dir, strconv.Itoa(n)))
	}
	return slices.DeleteFunc(candidates, func(launch string) bool { return !hasRanks(launch) })
}

func isRun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, manifestName))
	return err == nil || hasRanks(dir)
}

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
	} else if !slices.Contains([]string{manifestName, namesName, ranksName, samplesName}, filepath.Base(path)) {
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
