package dumpi_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/cli"
	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
	"github.com/rankscope/rankscope/internal/trace"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func command(args ...string) (stdout, stderr string, code int) {
	var out, errs strings.Builder
	code = cli.Main(args, &out, &errs)
	return out.String(), errs.String(), code
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, code := command(args...)
	if code != 0 {
		t.Fatalf("%q exits %d: %s", args, code, stderr)
	}
	return stdout
}

func wantRefusal(t *testing.T, path, cause string) {
	t.Helper()
	if _, stderr, code := command("report", path); code != 1 || !strings.Contains(stderr, cause) {
		t.Errorf("report exits %d with %q; want 1 with %q", code, stderr, cause)
	}
}

type summary struct {
	Ranks     int
	Complete  bool
	Command   []string
	Warnings  []string
	Missing   []int `json:"missing_ranks"`
	Functions []struct {
		Name     string
		Calls    int64
		Sent     int64 `json:"bytes_sent"`
		Received int64 `json:"bytes_received"`
	}
	Messages          []struct{ Count, Bytes int64 }
	Matched           int64 `json:"matched_messages"`
	UnmatchedSends    int64 `json:"unmatched_sends"`
	UnmatchedReceives int64 `json:"unmatched_receives"`
	Doubtful          int64 `json:"doubtful_messages"`
	Backward          int64 `json:"backward_messages"`
	Partial           int64 `json:"partial_collectives"`
	Mismatched        int64 `json:"mismatched_collectives"`
}

// moved has the calls of each function over all ranks, and the bytes that they sent and received.
type moved map[string][3]int64

func (s summary) moved() moved {
	all := moved{}
	for _, f := range s.Functions {
		all[f.Name] = [3]int64{f.Calls, f.Sent, f.Received}
	}
	return all
}

func reportOf(t *testing.T, path string) (s summary) {
	t.Helper()
	check(json.Unmarshal([]byte(succeed(t, "report", path, "--match", "--format", "json")), &s))
	return s
}

func wantWarning(t *testing.T, warnings []string, part string) {
	t.Helper()
	if !slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, part) }) {
		t.Errorf("no warning says %q: %q", part, warnings)
	}
}

// written gives the .meta of a new trace, whose ranks run a program between MPI_Init and MPI_Finalize.
func written(t *testing.T, ranks int, program func(*dumpitest.Writer)) string {
	return must(dumpitest.Write(t.TempDir(), ranks, func(w *dumpitest.Writer) {
		w.Call(dumpitest.Init, []string{"./a.out"})
		if program(w); !w.Killed {
			w.Call(dumpitest.Finalize)
		}
	}))
}

func opened(path string) trace.Run { return must(format.Open(path)) }

// eventsOf gives a rank's events of some kinds, a thread after another.
func eventsOf(run trace.Run, rank trace.Rank, kinds ...trace.Kind) (events []trace.Event) {
	streams := must(run.Streams(rank))
	defer streams.Close()
	for thread := range streams.Process().Threads {
		for batch := range streams.Events(thread, 0) {
			for _, e := range batch {
				if kinds == nil || slices.Contains(kinds, e.Kind) {
					events = append(events, e)
				}
			}
		}
	}
	return events
}

// wantLines compares a rank's dump, less its times, its Enter and Leave, and MPI_Finalize.
func wantLines(t *testing.T, path, rank string, want ...string) {
	t.Helper()
	var got []string
	for line := range strings.Lines(succeed(t, "dump", path, "--ranks", rank)) {
		words := strings.Fields(line)
		if words[0] != "#" && words[3] != "enter" && words[3] != "leave" && !strings.Contains(line, "MPI_Finalize") {
			words = slices.DeleteFunc(words[3:], func(w string) bool { return strings.Contains(w, "=0x") || w == "object=world" })
			got = append(got, strings.ReplaceAll(strings.Join(words, " "), "region=MPI_", ""))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("rank %s has\n%s\nwant\n%s", rank, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// copied gives a new folder with a case's files, as run.meta and run-000N.bin.
func copied(t *testing.T, name string) string {
	folder := t.TempDir()
	meta := must(filepath.Glob(filepath.Join("testdata", name, "*.meta")))[0]
	prefix := strings.TrimSuffix(meta, ".meta")
	for _, path := range must(filepath.Glob(prefix + "*")) {
		check(os.WriteFile(filepath.Join(folder, "run"+strings.TrimPrefix(path, prefix)), must(os.ReadFile(path)), 0o666))
	}
	return folder
}
