package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
)

// inFolderWithTrace goes to a new folder that has a DUMPI trace of two ranks in old/.
func inFolderWithTrace(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("old", 0o777); err != nil {
		t.Fatal(err)
	}
	if _, err := dumpitest.Write("old", 2, dumpitest.Ring(60, true)); err != nil {
		t.Fatal(err)
	}
}

func expectCommand(t *testing.T, line string, code int, phrase string) {
	t.Helper()
	var out strings.Builder
	if have := Main(strings.Fields(line), &out, &out); have != code || !strings.Contains(out.String(), phrase) {
		t.Errorf("%s exited %d, want %d and %q:\n%s", line, have, code, phrase, &out)
	}
}

func TestWaysOfNamingOnTheCommandLine(t *testing.T) {
	inFolderWithTrace(t)
	for _, name := range []string{"", ".", "old/dumpi", "old/dumpi-0000.bin old/dumpi-0001.bin old/dumpi.meta"} {
		expectCommand(t, "report --by pair "+name, 0, "9.00 kB")
	}
	expectCommand(t, "export --to otf2 -o new", 0, "")
	expectCommand(t, "report new/traces --by pair", 0, "9.00 kB")
	expectCommand(t, "report old new", 2, "takes one run")
	expectCommand(t, "report", 1, "holds 2 runs. Name one of them:\n  new/traces.otf2 (OTF2)\n  old/dumpi.meta (DUMPI)\n")

	files, _ := filepath.Glob("old/*.bin")
	for _, file := range files {
		if err := os.Rename(file, file+".gz"); err != nil {
			t.Fatal(err)
		}
	}
	expectCommand(t, "report old", 1, "dumpi-0000.bin.gz is compressed")
}

func TestNoOutputReplacesATrace(t *testing.T) {
	inFolderWithTrace(t)
	expectCommand(t, "export old --to otf2 -o new", 0, "")
	expectCommand(t, "export old --to otf2 -o new", 1, "--force")
	expectCommand(t, "export old --to otf2 -o new --force", 0, "")
	for _, file := range []string{"old/dumpi.meta", "old/dumpi-0001.bin", "new/traces.otf2", "new/traces.def", "new/traces/1.evt"} {
		before, _ := os.ReadFile(file)
		for _, command := range []string{"report", "dump", "status", "export --to pprof --force"} {
			expectCommand(t, command+" old -o "+file, 1, "is not overwritten")
		}
		if after, _ := os.ReadFile(file); len(before) == 0 || !bytes.Equal(before, after) {
			t.Errorf("%s has changed", file)
		}
	}
	for range 2 {
		expectCommand(t, "report old -o old/report.txt", 0, "")
		expectCommand(t, "report new -o new/report.txt", 0, "")
		expectCommand(t, "export old --to parquet -o tables --force", 0, "")
	}

	anchor, _ := os.ReadFile("new/traces.otf2")
	if err := os.WriteFile("new/traces.otf2", bytes.ReplaceAll(anchor, []byte("RANKSCOPE"), []byte("ELSEWHERE")), 0o666); err != nil {
		t.Fatal(err)
	}
	if err := os.Remove("new/report.txt"); err != nil {
		t.Fatal(err)
	}
	expectCommand(t, "export old --to otf2 -o new --force", 1, "no part of an earlier export")
}
