//go:build unix

package portable

import (
	"errors"
	"os"
	"testing"
)

func TestPathsInAFolderThatWasEnteredByALink(t *testing.T) {
	top := t.TempDir()
	if err := errors.Join(os.MkdirAll(top+"/disk/me", 0o777), os.Symlink("disk/me", top+"/scratch")); err != nil {
		t.Fatal(err)
	}
	top = RealPath(top)
	t.Chdir(top + "/scratch")
	for path, want := range map[string][2]string{
		"new":                   {"/scratch/new", "/disk/me/new"},
		"new..":                 {"/scratch/new..", "/disk/me/new.."},
		"..":                    {"/disk", "/disk"},
		"../new":                {"/disk/new", "/disk/new"},
		"../../scratch/new/":    {"/scratch/new", "/disk/me/new"},
		top + "/scratch/../new": {"/disk/new", "/disk/new"},
	} {
		if absolute, err := Abs(path); err != nil || absolute != top+want[0] || RealPath(path) != top+want[1] {
			t.Errorf("%s: got %s and %s (%v), want %q", path, absolute, RealPath(path), err, want)
		}
	}
}
