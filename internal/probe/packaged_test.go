package probe

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Real packages are tested in internal/dist.

func TestPackagedProbeIsCheckedBeforeUse(t *testing.T) {
	const lib = "top/" + PackageFolder + "/"
	name, err := nameFrom([]byte("probe"), []byte("allocators"))
	if err != nil {
		t.Fatal(err)
	}
	write := func(path, text string) error { return os.WriteFile(path, []byte(text), 0o644) }
	for what, c := range map[string]struct {
		change func() error
		want   string
	}{
		"whole":            {func() error { return nil }, ""},
		"read-only":        {func() error { return os.Chmod(lib+name, 0o444) }, ""},
		"a group's":        {func() error { return os.Chmod(lib, 0o775) }, ""},
		"linked":           {func() error { return errors.Join(os.Rename("top/lib", "away"), os.Symlink("../away", "top/lib")) }, ""},
		"left behind":      {func() error { return os.RemoveAll("top/lib") }, "it is not in"},
		"half there":       {func() error { return os.Remove(Allocators(lib + name)) }, "it is not in"},
		"cut short":        {func() error { return write(lib+name, "pro") }, "damaged"},
		"other allocators": {func() error { return write(Allocators(lib+name), "Allocators") }, "damaged"},
		"anybody's folder": {func() error { return os.Chmod("top/lib", 0o777) }, "other users can write"},
		"anybody's file":   {func() error { return os.Chmod(lib+name, 0o666) }, "other users can write"},
		"no modes at all":  {func() error { return errors.Join(os.Chmod(lib, 0o777), os.Chmod("top/bin/rankscope", 0o777)) }, ""},
	} {
		t.Run(what, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if err := errors.Join(os.MkdirAll(lib, 0o755), os.Mkdir("top/bin", 0o755), write("top/bin/rankscope", ""),
				write(lib+name, "probe"), write(Allocators(lib+name), "allocators"), c.change()); err != nil {
				t.Fatal(err)
			}
			path, err := findPackaged("top/bin/rankscope", name)
			if c.want == "" && path != lib+name || c.want != "" && (path != "" || !strings.Contains(fmt.Sprint(err), c.want)) {
				t.Errorf("got %q, %v; want %q", path, err, c.want)
			}
		})
	}
}

func TestProbeThatDoesNotLoadIsRefused(t *testing.T) {
	text := filepath.Join(t.TempDir(), "probe.so")
	if err := errors.Join(os.WriteFile(text, []byte("no library"), 0o644), checkLoading(loader, "/bin/sh")); err != nil {
		t.Fatal(err)
	}
	if checkLoading(loader, text) == nil || checkLoading(text+".missing", "/bin/sh") == nil {
		t.Error("a bad library or a missing loader passed")
	}
}
