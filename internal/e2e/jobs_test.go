package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

const ringSource = "testdata/jobs/ring.c"

// fullReport has the keys that rankscope adds to those of the design.
type fullReport struct {
	report
	Hosts      []string
	Warnings   []string
	Missing    []int `json:"missing_ranks"`
	Unfinished []int `json:"unfinished_ranks"`
	Efficiency *struct {
		LoadBalance float64 `json:"load_balance"`
	}
	Functions []timedFunction `json:"functions"`
	Sites     []struct {
		siteRow
		Function, Module string
		Offset           uint64
		Callers          []struct {
			Function string
			Line     int
		}
	} `json:"sites"`
	Processes []struct {
		State        string
		Work         int64 `json:"work_ns"`
		Paused       int64 `json:"paused_ns"`
		UntimedPolls int64 `json:"untimed_polls"`
	}
}

type timedFunction struct {
	functionRow
	MinRank    int    `json:"min_rank"`
	MaxRank    int    `json:"max_rank"`
	EmptyPolls int64  `json:"empty_polls"`
	SyncWait   *int64 `json:"sync_wait_ns"`
}

func readFullReport(t *testing.T, dir string) fullReport {
	t.Helper()
	result := rankscope("report", dir, "--format", "json").Run(t).MustSucceed(t)
	var r fullReport
	if err := json.Unmarshal([]byte(result.Stdout), &r); err != nil {
		t.Fatalf("decoding the report: %v\n%v", err, result)
	}
	return r
}

func (r fullReport) function(name string) timedFunction {
	for _, f := range r.Functions {
		if f.Name == name {
			return f
		}
	}
	return timedFunction{}
}

func (r fullReport) finding(kind string) *finding {
	for _, f := range r.Findings {
		if f.Kind == kind {
			return &f
		}
	}
	return nil
}

func expectTotals(t *testing.T, r fullReport, name string, calls, sent int64) {
	t.Helper()
	if f := r.function(name); f.Calls != calls || f.BytesSent != sent {
		t.Errorf("%s has %d calls and %d bytes sent, want %d and %d", name, f.Calls, f.BytesSent, calls, sent)
	}
}

// expectRingOn checks what ring.c does on the ranks that were recorded.
func expectRingOn(t *testing.T, r fullReport, recorded int64) {
	t.Helper()
	expectTotals(t, r, "MPI_Sendrecv", 10*recorded, 4000*recorded)
	expectTotals(t, r, "MPI_Allreduce", 3*recorded, 12*recorded)
	expectTotals(t, r, "MPI_Finalize", recorded, 0)
	expectTotals(t, r, "MPI_Barrier", 0, 0)
}

func expectRing(t *testing.T, r fullReport, ranks int) {
	t.Helper()
	if r.Ranks != ranks || !r.Complete {
		t.Errorf("the report has %d ranks and complete=%t, want %d whole ones", r.Ranks, r.Complete, ranks)
	}
	expectRingOn(t, r, int64(ranks))
}

// expectCutShortRing checks a run of ring.c on two ranks, of which one ended badly.
func expectCutShortRing(t *testing.T, r fullReport) {
	t.Helper()
	if r.Complete || !slices.Equal(r.Unfinished, []int{0, 1}) || r.finding("unfinished_ranks") == nil {
		t.Errorf("complete=%t, unfinished ranks %v, findings %v", r.Complete, r.Unfinished, r.Findings)
	}
	expectTotals(t, r, "MPI_Sendrecv", 21, 8000) // the last never returned
	expectTotals(t, r, "MPI_Allreduce", 6, 24)
	expectTotals(t, r, "MPI_Recv", 1, 0)
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// onlyRun returns the one run folder that a job made in its working directory.
func onlyRun(t *testing.T, dir string) string {
	t.Helper()
	runs, _ := filepath.Glob(filepath.Join(dir, "rankscope-*"))
	if len(runs) != 1 {
		t.Fatalf("want one run folder, have %q", runs)
	}
	return runs[0]
}

// inJob returns a command, of rankscope or of a launcher, in the library's environment.
func inJob(m mpitest.MPI, dir string, args ...string) mpitest.Command {
	return mpitest.Command{Args: args, Dir: dir, Env: append(rankscope().Env, m.Env()...)}
}

// anyMPI is for what does not depend on the library.
func anyMPI(t *testing.T) mpitest.MPI { return mpitest.All(t)[1] }

func plainC(t *testing.T, output string, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), output)
	mpitest.Command{Args: slices.Concat([]string{"gcc", "-o", path}, args)}.Run(t).MustSucceed(t)
	return path
}

// expectMessage checks that rankscope said one thing, and that it has all the given parts.
func expectMessage(t *testing.T, result mpitest.Result, parts ...string) {
	t.Helper()
	var messages []string
	for line := range strings.Lines(result.Stderr) {
		if strings.HasPrefix(line, "rankscope: ") && !strings.Contains(line, "building the probe") {
			messages = append(messages, line)
		}
	}
	if len(messages) != 1 || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(messages[0], part) }) {
		t.Errorf("want one message with %q:\n%v", parts, result)
	}
}

// markedLine finds the line of a source that ends with the comment "site: name".
func markedLine(t *testing.T, source, name string) int {
	t.Helper()
	line := slices.IndexFunc(strings.Split(readFile(t, source), "\n"), func(s string) bool { return strings.HasSuffix(s, "site: "+name) })
	if line < 0 {
		t.Fatalf("%s has no site %q", source, name)
	}
	return line + 1
}
