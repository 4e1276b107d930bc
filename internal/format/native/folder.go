package native

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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

func isLaterLaunch(dir string) bool {
	dir, _ = portable.Abs(dir)
	_, err := strconv.Atoi(filepath.Base(dir))
	return err == nil && isRun(filepath.Dir(dir))
}

// IsPart reports whether a name in a run folder is that of a part of the recording.
func IsPart(name string) bool {
	return name == manifestName || name == namesName || name == ranksName || name == samplesName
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
	return slices.DeleteFunc(launchFolders(dir), func(launch string) bool { return !hasRanks(launch) })
}

// launchFolders includes those that have no rank yet.
func launchFolders(dir string) []string {
	folders := []string{dir}
	numbers, _ := numbered(dir, "")
	for _, n := range numbers {
		folders = append(folders, filepath.Join(dir, strconv.Itoa(n)))
	}
	return folders
}

func isRun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, manifestName))
	return err == nil || hasRanks(dir)
}

// HasRank reports whether a folder holds a rank's file.
func HasRank(dir string, rank trace.Rank) bool {
	_, err := os.Lstat(rankPath(dir, rank))
	return err == nil
}

// Tidy removes what only a running job needs.
func Tidy(dir string) error { return os.RemoveAll(filepath.Join(dir, WorkName)) }

// Discard removes our files from a folder in which nothing was recorded. The job's own files stay.
func Discard(dir string) {
	_ = Tidy(dir)
	os.Remove(filepath.Join(dir, manifestName))
	os.Remove(filepath.Join(dir, ranksName))
}
