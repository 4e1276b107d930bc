package otf2_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/cli"
	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/trace"
)

// written has libotf2 write an archive from a script for testdata/write.py, and gives its folder. Each record comes
// a microsecond after the one before. The locations of a job of n ranks are 3(n-1), ... 3, 0, and the others follow.
func written(t testing.TB, script string) string {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "archive")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, "/usr/bin/python3", "testdata/write.py", folder)
	command.Stdin = strings.NewReader(script)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("python3-otf2: %v\n%s", err, output)
	}
	return folder
}

// ring has two ranks, with mappings and clock offsets, that send each other 3 messages of 100 bytes.
const ring = `
ranks = job(2, hosts=2)
creator("Score-P 8.1")
send = region("MPI_Send")
for rank, t in enumerate(ranks):
    t.map(3, {40: send})
    t.map(6, {7: 0})
    t.offset(0, 0)
    t.offset(10**6, rank * 10)
    t.ProgramBegin(string("ring"), [string("-n"), string("3")])
    t.enter("main")
for i in range(3):
    for rank, t in enumerate(ranks):
        t.Enter(40); t.MpiSend(1 - rank, 7, i, 100); t.Leave(40)
    for rank, t in enumerate(ranks):
        with t.call("MPI_Recv"): t.MpiRecv(1 - rank, 7, i, 100)
for t in ranks:
    t.leave("main")
`

type outcome struct {
	code           int
	stdout, stderr string
}

func rankscope(args ...string) outcome {
	var stdout, stderr bytes.Buffer
	code := cli.Main(args, &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

func succeed(t testing.TB, args ...string) outcome {
	t.Helper()
	o := rankscope(args...)
	if o.code != 0 {
		t.Fatalf("rankscope %v: exit %d: %s", args, o.code, o.stderr)
	}
	return o
}

func refused(t *testing.T, path string, causes ...string) {
	t.Helper()
	o := rankscope("report", path)
	if o.code != 1 || slices.ContainsFunc(causes, func(cause string) bool { return !strings.Contains(o.stderr, cause) }) {
		t.Errorf("report %s: exit %d and %q, want 1 and %q", path, o.code, o.stderr, causes)
	}
}

type jsonReport struct {
	Ranks     int
	Hosts     []string
	Command   []string
	Complete  bool
	Duration  int64 `json:"duration_ns"`
	Warnings  []string
	Damage    []string
	Functions []struct {
		Name     string
		Calls    int64
		Sent     *int64 `json:"bytes_sent"`
		Received *int64 `json:"bytes_received"`
	}
	Messages  []struct{ From, To, Count, Bytes int64 }
	Processes []struct {
		Paused int64 `json:"paused_ns"`
		InMPI  int64 `json:"mpi_time_ns"`
	}
	Matched               int64 `json:"matched_messages"`
	UnmatchedSends        int64 `json:"unmatched_sends"`
	UnmatchedReceives     int64 `json:"unmatched_receives"`
	Doubtful              int64 `json:"doubtful_messages"`
	MatchedCollectives    int64 `json:"matched_collectives"`
	PartialCollectives    int64 `json:"partial_collectives"`
	MismatchedCollectives int64 `json:"mismatched_collectives"`
}

func reportOf(t *testing.T, path string, flags ...string) (r jsonReport) {
	t.Helper()
	output := succeed(t, append([]string{"report", path, "--format", "json"}, flags...)...).stdout
	must(t, json.Unmarshal([]byte(output), &r))
	return r
}

func (r jsonReport) calls() map[string]int64 {
	calls := map[string]int64{}
	for _, f := range r.Functions {
		calls[f.Name] = f.Calls
	}
	return calls
}

func (r jsonReport) leftOver() int64 {
	return r.UnmatchedSends + r.UnmatchedReceives + r.PartialCollectives + r.MismatchedCollectives
}

func (r jsonReport) warns(parts ...string) bool {
	return slices.ContainsFunc(slices.Concat(r.Warnings, r.Damage), func(line string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	})
}

func opened(t *testing.T, path string) trace.Run {
	t.Helper()
	run, err := format.Open(path)
	must(t, err)
	return run
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func write(t testing.TB, path string, data []byte) {
	t.Helper()
	must(t, os.WriteFile(path, data, 0o666))
}

func copied(t *testing.T, folder string) string {
	t.Helper()
	to := filepath.Join(t.TempDir(), "copy")
	must(t, os.CopyFS(to, os.DirFS(folder)))
	return to
}

// sameLines stops at the first difference.
func sameLines(t *testing.T, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("line %d of %d, want %d:\n got %q\nwant %q", i+1, len(got), len(want), got[i:min(i+2, len(got))], want[i:min(i+2, len(want))])
		}
	}
}
