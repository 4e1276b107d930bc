package format

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/portable"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runFolder makes the least that passes for a run folder.
func runFolder(t *testing.T, dir string) {
	must(t, os.MkdirAll(dir, 0o777))
	must(t, native.WriteManifest(dir, native.Manifest{Started: time.Now()}))
}

func TestAFolderAboveOneRunNamesIt(t *testing.T) {
	t.Chdir(t.TempDir())
	runFolder(t, "top/a/b/run")
	runFolder(t, "top/.trash/run")
	runFolder(t, "top/a/b/run/copy")
	must(t, os.Symlink("run", "top/a/b/latest"))
	must(t, os.Symlink("..", "top/a/loop"))
	must(t, os.Symlink("top/a/b/run/copy", "link"))
	for _, name := range []string{"top", "top/", "top/a", "top/a/b", "top/a/b/run", "top/a/b/run/run.json", "top/a/b/latest", "link/.."} {
		if l, err := Locate(name); err != nil || portable.RealPath(l.Path) != portable.RealPath("top/a/b/run") {
			t.Errorf("%s gave %q, %v", name, l.Path, err)
		}
	}
}

func TestSeveralRunsAreListed(t *testing.T) {
	t.Chdir(t.TempDir())
	runFolder(t, "top/b")
	runFolder(t, "top/old/a")
	_, err := Locate("top")
	if several, ok := errors.AsType[*SeveralError](err); !ok || !slices.Equal(several.Runs, []string{"top/b (rankscope)", "top/old/a (rankscope)"}) {
		t.Errorf("%#v", err)
	}
}

func TestStrangersAreNamed(t *testing.T) {
	var tarball, packed, zipped bytes.Buffer
	must(t, tar.NewWriter(&tarball).WriteHeader(&tar.Header{Name: "traces.otf2"}))
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(tarball.Bytes())
	must(t, errors.Join(err, packer.Close()))
	zipper := zip.NewWriter(&zipped)
	_, err = zipper.Create("traces.otf2")
	must(t, errors.Join(err, zipper.Close()))

	for name, c := range map[string]struct{ content, want string }{
		"trace.tar.gz": {packed.String(), "compressed with gzip. Unpack it first"},
		"trace.tar":    {tarball.String(), "a tar archive"},
		"trace.zip":    {zipped.String(), "a zip archive"},
		"serif.otf":    {"OTTO\x00\x0c\x00\x80", "font, not a trace"},
		"sans.otf":     {"\x00\x01\x00\x00\x00\x0f", "font, not a trace"},
		"old.otf":      {"1:1\n2:2,a\n", "OTF 1"},
		"traces.sion":  {"sion\x01\x00\x00\x00", "SION container"},
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(c.content), 0o666))
		for _, path := range []string{dir, filepath.Join(dir, name)} {
			if _, err := Open(path); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), name) {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestAPipeIsNotWaitedFor(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"traces.otf2", "run.meta", "run-0000.bin"} {
		must(t, syscall.Mkfifo(filepath.Join(dir, name), 0o666))
		if _, err := Open(filepath.Join(dir, name)); err == nil || !strings.Contains(err.Error(), "pipe") {
			t.Error(err)
		}
	}
	if _, err := Open(dir); err == nil {
		t.Error("a folder of pipes opened")
	}
}

func FuzzRecognise(f *testing.F) {
	f.Add([]byte("1:1\n"))
	f.Add([]byte("OTTO"))
	path := filepath.Join(f.TempDir(), "x.otf")
	f.Fuzz(func(t *testing.T, data []byte) {
		must(t, os.WriteFile(path, data, 0o666))
		if err := whyNone(path, false); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%q gave %v", data, err)
		}
	})
}
