package portable

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// These tests also run under Wine, from internal/dist.

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// tempDir does not insist on tidying up, since Wine 8 lacks the call that os.RemoveAll makes.
func tempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "rankscope-test-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func TestNamelessFileWorksAndLeavesNothing(t *testing.T) {
	dir := tempDir(t)
	file, err := CreateNameless(dir)
	must(t, err)
	_, err = file.WriteAt([]byte("abc"), 2)
	read := make([]byte, 2)
	_, readErr := file.ReadAt(read, 3)
	must(t, err, readErr, file.Close())
	if left, _ := os.ReadDir(dir); string(read) != "bc" || len(left) > 0 {
		t.Errorf("read %q, and left %v", read, left)
	}
}

func TestOpenFileCanBeRenamedAndRemoved(t *testing.T) {
	dir := tempDir(t)
	name := filepath.Join(dir, "whole")
	written, err := CreateMovable(dir, "part-")
	must(t, err)
	defer written.Close()
	_, err = written.WriteString("abc")
	must(t, err, os.Rename(written.Name(), name))
	if err := ReadAt(filepath.Join(dir, "none"), make([]byte, 1), 0); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("reading no file: %v", err)
	}
	opened, err := OpenMovable(name)
	must(t, err)
	defer opened.Close()
	must(t, os.Remove(name))
	if text, err := io.ReadAll(opened); string(text) != "abc" {
		t.Errorf("read %q, %v", text, err)
	}
}

func TestReadAtFillsTheBufferOrFails(t *testing.T) {
	path, read := filepath.Join(tempDir(t), "file"), make([]byte, 2)
	must(t, os.WriteFile(path, []byte("abc"), 0o666), CheckFile(path), CheckFolder(filepath.Dir(path)), ReadAt(path, read, 1))
	if string(read) != "bc" {
		t.Errorf("read %q", read)
	}
	if err := ReadAt(path, read, 2); err != io.ErrUnexpectedEOF {
		t.Errorf("reading past the end: %v", err)
	}
}

func TestFolderInTheWayIsTaken(t *testing.T) {
	t.Chdir(tempDir(t))
	must(t, os.Mkdir("new", 0o777), os.MkdirAll("old/part", 0o777))
	if taken, err := Rename("new", "old"); !taken || err == nil {
		t.Errorf("over a full folder: %v, %v", taken, err)
	}
	if taken, err := Rename("new", "none/free"); taken || err == nil {
		t.Errorf("into no folder: %v, %v", taken, err)
	}
	if taken, err := Rename("new", "free"); taken || err != nil {
		t.Errorf("to a free name: %v, %v", taken, err)
	}
}

func TestHolds(t *testing.T) {
	dir := tempDir(t)
	in := func(path string) string { return filepath.Join(dir, path) }
	must(t, os.MkdirAll(in("run/ranks"), 0o777), os.Mkdir(in("run2"), 0o777))
	_, err := os.Stat(in("RUN"))
	for path, want := range map[string]bool{"run": true, "run/ranks": true, "run2": false, ".": false, "RUN/ranks": err == nil} {
		if Holds(in("run"), in(path)) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

func TestPathsThatNameHosts(t *testing.T) {
	for path, onWindows := range map[string]bool{"//home/me/a.c": true, `\\host\share\a.c`: true, "/home/me/a.c": false, `C:\a.c`: false, "a.c": false} {
		if want := onWindows && runtime.GOOS == "windows"; NamesHost(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

func TestBrokenPipe(t *testing.T) {
	reader, writer, err := os.Pipe()
	must(t, err, reader.Close())
	defer writer.Close()
	if _, err := writer.WriteString("a"); !IsBrokenPipe(err) {
		t.Errorf("writing to nobody: %v", err)
	}
}

func TestAFailedReplacementLeavesTheOldFileAndNoOther(t *testing.T) {
	dir := tempDir(t)
	path := filepath.Join(dir, "settings")
	if err := errors.Join(ReplaceFile(path, []byte("first"), 0o600), ReplaceFile(path, []byte("second"), 0o600)); err != nil {
		t.Fatal(err)
	}
	err := ReplaceFileWith(path, 0o600, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		return io.ErrShortWrite
	})
	data, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(dir); err != io.ErrShortWrite || string(data) != "second" || len(entries) != 1 {
		t.Errorf("got %v, with %.20q among %v", err, data, entries)
	}
}
