package report

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

// ring has each rank send 1000 bytes to the next. All but rank 0 wait for 6 of the 10 seconds.
func ring(ranks int) *tt.Run {
	var processes []*trace.Process
	for rank := range ranks {
		p := tt.Process(10*time.Second, tt.Spent(tt.Send, time.Millisecond), tt.Spent(tt.Allreduce, time.Duration(min(rank, 1))*6*time.Second))
		p.Transfers = []trace.Transfers{{Region: tt.Send, Size: 10, Count: 1, Bytes: 1000}}
		p.Messages = []trace.Messages{{To: trace.Rank((rank + 1) % ranks), Count: 1, Bytes: 1000}}
		processes = append(processes, p)
	}
	return tt.New(processes...)
}

func render(t *testing.T, run *tt.Run, format, by string) string {
	t.Helper()
	p, err := profile.Choice{Tree: by == "tree"}.Compute(run.Open())
	if err == nil {
		err = p.AddCode(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	switch format {
	case "text":
		err = Text(&out, p, findings.Find(p), Options{By: by, Top: 40})
	case "csv":
		err = CSV(&out, p, Options{By: by})
	default:
		err = JSON(&out, p, findings.Find(p))
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func expectLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(strings.ReplaceAll(text, "\n", " | ")), " ")
	for _, line := range lines {
		if !strings.Contains(flat, line) {
			t.Errorf("no %q in\n%s", line, text)
		}
	}
}

func TestFirstScreen(t *testing.T) {
	expectLines(t, render(t, ring(2), "text", ""),
		"Ranks 2 on 1 host (node1) |", "Run time 10.0 s |", "In MPI 30.0% of the time",
		"parallel 70.0% = load balance 70.0% x communication 100.0%",
		"| MPI_Allreduce 30.0% 2 0 0 0 (0) 3.00 s 6.00 s (1) |", "| MPI_Send 0.0% 2 2.00 kB 0 1.00 ms (0) 1.00 ms 1.00 ms (0) |",
		"| app.c:7 in step MPI_Allreduce 30.0% 2 6.00 s (1) |", "1. Load imbalance: rank 0")
}

func TestMatrixSumsBlocksOfRanks(t *testing.T) {
	expectLines(t, render(t, ring(3), "text", "pair"), "| 0 . 1.00 kB . |", "| 2 1.00 kB . . |")
	expectLines(t, render(t, ring(16), "text", "pair"), "| 14-15 1.00 kB . . . . . . 1.00 kB |")
}

func TestTextFitsTheScreenAndStaysText(t *testing.T) {
	const hostile = "=1+1\x1b[2J\n\u202e"
	long := hostile + strings.Repeat("長い名前", 60)
	run := ring(20000)
	run.Command, run.Regions[tt.Send].Name, run.Processes[0].Host = []string{long}, long, long
	run.Sites[0].Frames = []trace.Frame{{Function: long, File: long, Line: 1}, {Function: long, Module: long}}
	run.Sample("").Add(0, 1, tt.Tick(tt.Inner, trace.NoVariable, 0))
	run.Sampling.Instructions[tt.Inner].Frame = trace.Frame{Function: long, File: long, Line: 1, Module: long}
	for _, by := range append([]string{""}, Views...) {
		text := render(t, run, "text", by)
		if strings.ContainsAny(text, "\x1b\u202e") || strings.Count(text, "\n") > 60 {
			t.Errorf("--by %s:\n%q", by, text)
		}
		for line := range strings.Lines(text) {
			if width(strings.TrimSuffix(line, "\n")) > screenWidth {
				t.Errorf("--by %s has a line too wide: %s", by, line)
			}
		}
		rows, err := csv.NewReader(strings.NewReader(render(t, run, "csv", by))).ReadAll()
		if err != nil || len(rows) < 2 {
			t.Fatalf("--by %s: %d rows, %v", by, len(rows), err)
		}
		for _, row := range rows {
			for _, field := range row {
				if strings.HasPrefix(field, "=") || strings.Contains(field, "\x1b") {
					t.Errorf("--by %s has the field %q", by, field)
				}
			}
		}
	}
}

func TestJSONHasNullForUnknownAndListsForNone(t *testing.T) {
	run := tt.New(tt.Process(time.Second, trace.Calls{Region: tt.Send, Site: trace.NoSite, Count: 1}))
	var document map[string]json.RawMessage
	text := render(t, run, "json", "")
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{"schema": "1", "ranks": "1", "complete": "true", "duration_ns": "1000000000", "findings": "[]", "messages": "[]"} {
		if string(document[key]) != want {
			t.Errorf("%s is %s, want %s", key, document[key], want)
		}
	}
	expectLines(t, text, `"file": null, | "line": null`, `"sync_wait_ns": null`, `"cpu_time_ns": null`)
}

func TestJSONEscapesWhatCouldActOnATerminal(t *testing.T) {
	const name = "é\u009b2J\u202e\x7f\U000e0001\x1b"
	run := ring(1)
	run.Regions[tt.Send].Name = name
	text := render(t, run, "json", "")
	var document struct{ Functions []struct{ Name string } }
	if err := json.Unmarshal([]byte(text), &document); err != nil || document.Functions[0].Name != name {
		t.Errorf("%v, %q", err, document)
	}
	expectLines(t, text, `"é\u009b2J\u202e\u007f\udb40\udc01\u001b"`)
}
