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
var scratchName = regexp.MustCompile(`^rankscope-\d+-\d+-\d+@(.*)$`)

// scratchTarget returns where a rank's file is, and on which host, if that is a scratch disk.
func scratchTarget(path string) (target, host string) {
	target, _ = os.Readlink(path)
	if match := scratchName.FindStringSubmatch(filepath.Base(target)); match != nil {
		return target, match[1]
	}
	return "", ""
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
