package cli

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

// inFolderWithRings adds to old a trace of twice its length, and one of four ranks.
func inFolderWithRings(t *testing.T) {
	inFolderWithTrace(t)
	for name, ranks := range map[string]int{"long": 2, "wide": 4} {
		if err := os.Mkdir(name, 0o777); err != nil {
			t.Fatal(err)
		}
		if _, err := dumpitest.Write(name, ranks, dumpitest.Ring(120, true)); err != nil {
			t.Fatal(err)
		}
	}
}

func stdoutOf(t *testing.T, args ...string) string {
	t.Helper()
	var out, complaints strings.Builder
	if code := Main(args, &out, &complaints); code != 0 {
		t.Fatalf("%v exited %d: %s", args, code, &complaints)
	}
	return out.String()
}

func TestDiffExitCodes(t *testing.T) {
	inFolderWithRings(t)
	expectCommand(t, "export old --to otf2 -o copy", 0, "")
	for _, c := range []struct {
		line   string
		code   int
		phrase string
	}{
		{"old copy --fail-over 0%", 0, ": the same"},
		{"old long --fail-over 10%", 3, "over the limit of 10%"},
		{"old long --fail-over 10% --format json -o result.json", 3, "over the limit of 10%"},
		{"old long --fail-over 500% --fail-over MPI_Isend=10%", 3, "MPI_Isend went from"},
		{"long old --fail-over 10%", 0, "Passed"},
		{"old vs long copy --fail-over 10%", 0, "copy (best of 2)"},
		{"old/dumpi-0000.bin old/dumpi-0001.bin long/dumpi-0000.bin long/dumpi-0001.bin --fail-over 10%", 3, "FAILED"},
		{"old long --ranks 1", 0, "rankscope diff old long --ranks 1 --by"},
		{"old long --by site", 0, "no call site in common"},
		{"wide old long", 0, "from 2 to 4 ranks"},
		{"old wide --fail-over 10%", 1, "cannot judge these runs: old has 2 ranks and wide has 4"},
		{"old long --fail-over solve=10%", 1, `no function or timer "solve"`},
		{"old long copy", 1, "Put vs between"},
		{"old wide vs long", 1, "not repeats"},
		{"old long --weak", 1, "different rank counts"},
		{"old long --from 1h", 1, "after the last event"},
		{"old long --until 20us", 0, "not comparable, as --until cuts"},
		{"old long --until 20us --fail-over 10%", 1, "--until cuts old short"},
		{"old wide --until 20us", 1, "says nothing about scaling"},
		{"old long --until 1h --fail-over 10%", 3, "FAILED"},
		{"old long --format json", 0, `"scaling_efficiency": null`},
		{"old gone", 1, "no run at gone"},
		{"old", 2, "two runs or more"},
		{"old vs", 2, "./vs"},
		{"old long --fail-over 0.1", 2, "takes a percentage"},
		{"old long --fail-over -5%", 2, "takes a percentage"},
		{"old long --by pair", 2, "function, site, timer, run"},
	} {
		expectCommand(t, "diff "+c.line, c.code, c.phrase)
	}
	if data, _ := os.ReadFile("result.json"); !json.Valid(data) || !strings.Contains(string(data), `"failed": true`) {
		t.Errorf("a failed check wrote %s", data)
	}
	if err := os.Remove("long/dumpi-0001.bin"); err != nil {
		t.Fatal(err)
	}
	expectCommand(t, "diff old long", 0, "long (INCOMPLETE)")
	expectCommand(t, "diff old vs long copy old", 0, "(best of 2)")
	expectCommand(t, "diff old long --format csv", 0, "warning: long lacks rank 1")
	expectCommand(t, "diff old long --fail-over 900%", 1, "long lacks rank 1")
}

// Before is the run that is named first, even if it has more ranks.
func TestDiffHasTheSumsOfReport(t *testing.T) {
	inFolderWithRings(t)
	type document struct{ Functions []map[string]any }
	read := func(args ...string) (d document) {
		if err := json.Unmarshal([]byte(stdoutOf(t, append(args, "--format", "json")...)), &d); err != nil {
			t.Fatal(err)
		}
		return d
	}
	d := read("diff", "wide", "old")
	for prefix, run := range map[string]string{"before_": "wide", "after_": "old"} {
		for _, f := range read("report", run).Functions {
			row := d.Functions[slices.IndexFunc(d.Functions, func(row map[string]any) bool { return row["name"] == f["name"] })]
			if row[prefix+"ns"] != f["time_ns"] || row[prefix+"calls"] != f["calls"] || row[prefix+"bytes_sent"] != f["bytes_sent"] {
				t.Errorf("diff has %v, and the report of %s %v", row, run, f)
			}
		}
	}
	rows, err := csv.NewReader(strings.NewReader(stdoutOf(t, "diff", "wide", "old", "--format", "csv"))).ReadAll()
	if err != nil || len(rows) != len(d.Functions)+1 {
		t.Fatalf("got %v, %v", rows, err)
	}
	for _, key := range rows[0] {
		if _, found := d.Functions[0][key]; !found {
			t.Errorf("the JSON has no %s", key)
		}
	}
}

func TestDiffOfPublicTracesFitsAScreen(t *testing.T) {
	t.Chdir(tracetest.Shared(t))
	for line, phrase := range map[string]string{
		"otf2/partdiff-4x1 otf2/partdiff-16x1":        "The largest part is !$omp for @partdiff.c:496",
		"otf2/partdiff-4x1 otf2/partdiff-4x4":         "threads of the first rank (1 / 4)",
		"otf2/partdiff-4x1 dumpi/lammps":              "the recording (Score-P 7.0 / DUMPI",
		"otf2/omp-nested otf2/thousand-regions":       "Function",
		"dumpi/conf_no_time_no_status dumpi/lammps":   "only calls and bytes",
		"otf2/ping-pong dumpi/lock otf2/stencil4d-32": "from 2 to 32 ranks",
	} {
		args := append([]string{"diff"}, strings.Fields(line)...)
		text := stdoutOf(t, args...)
		lines := strings.Split(text, "\n")
		if len(lines) > 45 || slices.ContainsFunc(lines, func(l string) bool { return utf8.RuneCountInString(l) > 100 }) ||
			!strings.Contains(strings.Join(strings.Fields(text), " "), phrase) {
			t.Errorf("%s: want one screen with %q:\n%s", line, phrase, text)
		}
	}
}
