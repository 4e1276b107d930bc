package cli

import (
	"compress/gzip"
	"io"
	"os"
	"testing"

	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

func writePEBSFile(t *testing.T, name string) {
	file, err := os.Open(tracetest.Shared(t, "perf", "pebs", "skylake-loadlat.perf.data.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(reader)
	if err == nil {
		err = os.WriteFile(name, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestCommandsOnPerfData(t *testing.T) {
	t.Chdir(t.TempDir())
	writePEBSFile(t, "perf.data")
	for _, name := range []string{"", ".", "perf.data"} {
		expectCommand(t, "memory --format json "+name, 0, `"method": "pebs"`)
	}
	expectCommand(t, "memory", 0, "14 with an address")
	expectCommand(t, "memory --until 1s", 0, " 2 with an address")
	expectCommand(t, "memory -o perf.data", 1, "is not overwritten")
	for _, command := range []string{"status", "waits", "rma", "dump", "view --no-open", "export --to pprof -o out", "export --to otf2 -o out"} {
		expectCommand(t, command+" perf.data", 1, "has only perf's samples")
	}
}

func TestAStrayPerfDataHidesNoTrace(t *testing.T) {
	inFolderWithTrace(t)
	writePEBSFile(t, "perf.data")
	writePEBSFile(t, "old/dumpi-0002.bin")
	expectCommand(t, "memory old/dumpi-0002.bin", 0, "14 with an address")
	if err := os.Rename("old/dumpi-0002.bin", "old/perf.data"); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"", ".", "old"} {
		expectCommand(t, "report --by pair "+name, 0, "9.00 kB")
	}
}
