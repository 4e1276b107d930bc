package format

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rankscope/rankscope/internal/portable"
)

const unpack = "Unpack it first, with `%s`, and name what that makes"

// strangers are the files that users take for a trace that we read, each known by the bytes at an offset.
var strangers = []struct {
	offset       int
	magic        string
	what, advice string
}{
	{0, "\x1f\x8b", "compressed with gzip", fmt.Sprintf(unpack, "tar -xf` or `gunzip")},
	{0, "BZh", "compressed with bzip2", fmt.Sprintf(unpack, "tar -xf` or `bunzip2")},
	{0, "\xfd7zXZ\x00", "compressed with xz", fmt.Sprintf(unpack, "tar -xf` or `unxz")},
	{0, "\x28\xb5\x2f\xfd", "compressed with zstd", fmt.Sprintf(unpack, "tar -xf` or `unzstd")},
	{0, "PK\x03\x04", "a zip archive", fmt.Sprintf(unpack, "unzip")},
	{257, "ustar", "a tar archive", fmt.Sprintf(unpack, "tar -xf")},
	{0, "OTTO", "an OpenType font, not a trace", ""},
	{0, "\x00\x01\x00\x00\x00", "an OpenType or TrueType font, not a trace", ""},
	{0, "ttcf", "a collection of fonts, not a trace", ""},
	{0, "sion", "a SION container, which rankscope does not read", "Record the job again with SCOREP_TRACING_USE_SION=false"},
	{0, "version https://git-lfs", "a Git LFS pointer, not the file itself", "Fetch that with `git lfs pull`"},
}

// otf1Master is the first line of an OTF 1 trace's main file: a stream and its processes, in hexadecimal.
var otf1Master = regexp.MustCompile(`^[0-9a-f]+:[0-9a-f,]+\r?(\n|$)`)

var otf1Part = regexp.MustCompile(`\.[0-9a-f]+\.(events|def)(\.z)?$`)

// whyNone explains a path at which there is no run.
func whyNone(path string, isFolder bool) error {
	if !isFolder {
		if err := recognise(path); err != nil {
			return err
		}
		if _, err := os.ReadDir(filepath.Dir(path)); err != nil {
			return fmt.Errorf("the files beside %s cannot be listed: %w", path, err)
		}
		return fmt.Errorf("%s is not a run folder, nor a part of one or of an OTF2 or DUMPI trace, nor from `perf record`; `rankscope run` makes a run folder", path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	none := fmt.Sprintf("%s is not a run folder, and holds no run or trace down to %d levels", path, mostLevels)
	for _, entry := range entries {
		if entry.IsDir() && !isHidden(entry.Name()) {
			if err := portable.CheckFolder(filepath.Join(path, entry.Name())); err != nil {
				return fmt.Errorf("%s, but %s cannot be read: %w", none, entry.Name(), err)
			}
		}
		switch filepath.Ext(entry.Name()) {
		case ".otf", ".otf2", ".sion", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".tar":
			if entry.Type().IsRegular() {
				if err := recognise(filepath.Join(path, entry.Name())); err != nil {
					return fmt.Errorf("%s: %w", none, err)
				}
			}
		}
	}
	return errors.New(none + "; `rankscope run` makes a run folder")
}

// recognise says what a file is, or gives nil if it cannot tell.
func recognise(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 512))
	switch {
	case err != nil:
		return err
	case len(start) == 0:
		return fmt.Errorf("%s is empty", path)
	case filepath.Ext(path) == ".cubex":
		return fmt.Errorf("%s is a Cube profile, not a trace. Score-P writes a trace with SCOREP_ENABLE_TRACING=true", path)
	case filepath.Ext(path) == ".otf" && otf1Master.Match(start) || otf1Part.MatchString(path):
		return fmt.Errorf("%s belongs to a trace in OTF 1, which rankscope does not read: it reads OTF2 and DUMPI", path)
	}
	for _, s := range strangers {
		if len(start) > s.offset && strings.HasPrefix(string(start[s.offset:]), s.magic) {
			return errors.New(strings.TrimSuffix(fmt.Sprintf("%s is %s. %s", path, s.what, s.advice), ". "))
		}
	}
	return nil
}

var packedName = regexp.MustCompile(`\.(bin|evt|def)\.(gz|bz2|xz|zst)$`)

// packedPart finds a trace's file that has been compressed on its own, in a folder or just below it.
func packedPart(folder string) string {
	var found string
	_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case packedName.MatchString(path):
			found = filepath.Join(folder, path)
			return fs.SkipAll
		case err != nil || entry.IsDir() && strings.Contains(path, "/"):
			return fs.SkipDir
		}
		return nil
	})
	return found
}
