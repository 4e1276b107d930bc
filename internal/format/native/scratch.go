package native

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"
)

// scratchName is how the probe names a file on a scratch disk. No other link's target is ever removed.
var scratchName = regexp.MustCompile(`^rankscope-(\d+)-\d+-\d+@(.*)$`)

// scratchTarget returns where a rank's file is, and on which host, if that is a scratch disk.
func scratchTarget(path string) (target, host string) {
	target, _ = os.Readlink(path)
	if match := scratchName.FindStringSubmatch(filepath.Base(target)); match != nil {
		return target, match[2]
	}
	return "", ""
}

// OnScratch lists the ranks' files of a run that are links to this host's files in a scratch folder.
func OnScratch(dir, scratch string) (paths []string) {
	host, _ := os.Hostname()
	entries, _ := os.ReadDir(scratch)
	launches := launchFolders(dir)
	for _, entry := range entries {
		match := scratchName.FindStringSubmatch(entry.Name())
		if match == nil || match[2] != host {
			continue
		}
		for _, launch := range launches {
			path := filepath.Join(launch, ranksName, match[1]+rankSuffix)
			if target, _ := os.Readlink(path); filepath.Base(target) == entry.Name() {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// awayError is about a file on a scratch disk that we cannot see.
type awayError struct{ path, target, host string }

func (e awayError) Error() string {
	if host, _ := os.Hostname(); host == e.host {
		return fmt.Sprintf("%s was recorded in %s, which is no longer there", e.path, e.target)
	}
	return fmt.Sprintf("%s is still on the scratch disk of %s, as %s; once the rank has ended, `rankscope report` on that host fetches it",
		e.path, e.host, e.target)
}

func isAway(err error) bool {
	_, away := errors.AsType[awayError](err)
	return away
}

// isArriving reports whether a rank is copying its file from a scratch disk.
func isArriving(path string) bool {
	info, err := os.Stat(path + partSuffix)
	return err == nil && time.Since(info.ModTime()).Abs() < 5*time.Second
}
