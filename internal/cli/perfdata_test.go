package cli

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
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
	atADesk(t)
	t.Chdir(t.TempDir())
	writePEBSFile(t, "perf.data")
	viewing(t, "--no-open", func(page *url.URL) {
		expectPage(t, page, `data-page="memory"`)
		expectPage(t, page.JoinPath("api/memory"), "14 with an address")
	})
	// `perf mem report --sort=mem` gives 42.26% for these five samples.
	expectCommand(t, "memory --by level --format csv", 0, "fill_buffer,0.357143,5,,145.80,249,0.4226")
	for _, name := range []string{"", ".", "perf.data"} {
		expectCommand(t, "memory --format json "+name, 0, `"method": "pebs"`)
	}
	expectCommand(t, "memory", 0, "14 with an address")
	expectCommand(t, "memory --until 1s", 0, " 2 with an address")
	expectCommand(t, "export --to memaxes -o axes", 0, "")
	expectCommand(t, "report", 1, "`rankscope memory` shows its accesses")
	expectCommand(t, "memory -o perf.data", 1, "is not overwritten")
	for _, command := range []string{"status", "waits", "rma", "dump", "export --to pprof -o out", "export --to otf2 -o out",
		"report --by rank", "report --format html", "report --match", "diff perf.data"} {
		expectCommand(t, command+" perf.data", 1, "has only perf's samples")
	}
}

func TestReportOnPlainPerfRecord(t *testing.T) {
	t.Chdir(t.TempDir())
	record := exec.Command("timeout", "60", "perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-o", "perf.data",
		"sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done")
	if output, err := record.CombinedOutput(); err != nil {
		t.Skipf("skipped: perf cannot record here: %s", output)
	}
	script, err := exec.Command("perf", "script", "-i", "perf.data", "-F", "ip").Output()
	if err != nil {
		t.Fatal(err)
	}
	expectCommand(t, "report", 0, "Compute in")
	expectCommand(t, "report --format json", 0, fmt.Sprintf(`"samples": %d,`, bytes.Count(script, []byte("\n"))))
	expectCommand(t, "report --format json", 0, `"mpi_share": null`)
	expectCommand(t, "report --from 1h", 0, "No sample of the CPU clock")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	for _, command := range []string{"memory", "view --no-open --cache cache"} {
		expectCommand(t, command, 1, "only samples of time, which `rankscope report` shows")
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
