package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A version is fit for a file's name and for dpkg.
var versionForm = regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?(\+[0-9A-Za-z.]+)?$`)

func git(args ...string) (string, error) { return output(exec.Command("git", args...)) }

// chooseVersion gives 1.2.0 at the tag v1.2.0, and 1.2.0+3.g0a1b2c3 three commits later.
func chooseVersion(wish string) (string, error) {
	version := strings.TrimPrefix(wish, "v")
	if wish == "" {
		commit, err := git("rev-parse", "--short=7", "HEAD")
		if err != nil {
			return "", fmt.Errorf("git cannot tell the version, so give one, as in `make dist VERSION=1.2.0`: %w", err)
		}
		tag, _ := git("describe", "--tags", "--match", "v[0-9]*", "--abbrev=0")
		since := "HEAD"
		if version = "0.0.0"; tag != "" {
			version, since = strings.TrimPrefix(tag, "v"), tag+"..HEAD"
		}
		commits, _ := git("rev-list", "--count", since)
		if changes, _ := git("status", "--porcelain"); changes != "" {
			version += fmt.Sprintf("+%s.g%s.dirty", commits, commit)
		} else if commits != "0" {
			version += fmt.Sprintf("+%s.g%s", commits, commit)
		}
	}
	if !versionForm.MatchString(version) {
		return "", fmt.Errorf("%q is not a version such as 1.2.0 or 1.2.0-rc1", version)
	}
	return version, nil
}

// debianVersion keeps 1.2.0-rc1 before 1.2.0.
func debianVersion(version string) string { return strings.Replace(version, "-", "~", 1) }

// chooseDate gives SOURCE_DATE_EPOCH, or the time of the last commit, or now.
func chooseDate() (time.Time, error) {
	text := os.Getenv("SOURCE_DATE_EPOCH")
	if text == "" {
		text, _ = git("log", "-1", "--format=%ct")
	}
	if text == "" {
		return time.Now().UTC().Truncate(time.Second), nil
	}
	seconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH takes seconds since 1970, not %q", text)
	}
	return time.Unix(seconds, 0).UTC(), nil
}
