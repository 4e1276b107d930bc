package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/export"
	et "github.com/rankscope/rankscope/internal/export/exporttest"
	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

func exportTo(t *testing.T, format, run string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tables")
	rankscope(append([]string{"export", run, "--to", format, "-o", path}, flags...)...).Run(t).MustSucceed(t)
	return path
}

// nullableReport keeps what is unknown apart from 0.
type nullableReport struct {
	Matched   int `json:"matched_messages"`
	Backward  int `json:"backward_messages"`
	Functions []struct {
		Name     string
		Calls    int64
		Time     *int64 `json:"time_ns"`
		Self     *int64 `json:"self_time_ns"`
		Sent     *int64 `json:"bytes_sent"`
		Received *int64 `json:"bytes_received"`
	}
	Messages []struct {
		From, To, Count int64
		Bytes           *int64
	}
}

func readNullableReport(t *testing.T, run string, flags ...string) (r nullableReport) {
	t.Helper()
	result := rankscope(append([]string{"report", run, "--format", "json"}, flags...)...).Run(t).MustSucceed(t)
	if err := json.Unmarshal([]byte(result.Stdout), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// expectFigures compares what the report knows. SQL's sum of nothing is null.
func expectFigures(t *testing.T, what string, got []string, want ...*int64) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("%s: got %q", what, got)
		return
	}
	for i, figure := range want {
		if figure != nil && got[i] != fmt.Sprint(*figure) && (got[i] != "-" || *figure != 0) {
			t.Errorf("%s: figure %d of %q is %d in the report", what, i, got, *figure)
		}
	}
}

// byKey splits each row into its last few values and the rest.
func byKey(rows []string, values int) map[string][]string {
	found := map[string][]string{}
	for _, row := range rows {
		words := strings.Split(row, " ")
		found[strings.Join(words[:len(words)-values], " ")] = words[len(words)-values:]
	}
	return found
}

func expectTablesAgree(t *testing.T, tables string, r nullableReport) {
	t.Helper()
	byFunction, byPair, _ := et.Queries(t)
	functions, pairs := byKey(et.DuckDB(t, tables, byFunction), 4), byKey(et.DuckDB(t, tables, byPair), 2)
	if len(functions) != len(r.Functions) || len(pairs) != len(r.Messages) {
		t.Errorf("the tables have %d functions and %d pairs, and the report %d and %d", len(functions), len(pairs), len(r.Functions), len(r.Messages))
	}
	for _, f := range r.Functions {
		expectFigures(t, f.Name, functions[f.Name], &f.Calls, f.Time, f.Sent, f.Received)
	}
	for _, m := range r.Messages {
		pair := fmt.Sprint(m.From, " ", m.To)
		expectFigures(t, pair, pairs[pair], &m.Count, m.Bytes)
	}
}

func expectProfileAgrees(t *testing.T, path string, r nullableReport) {
	t.Helper()
	calls, sent, received := et.Top(t, path, "calls"), et.Top(t, path, "bytes_sent"), et.Top(t, path, "bytes_received")
	var times map[string]et.Node
	if r.Functions[0].Time != nil {
		times = et.Top(t, path, "time")
	}
	for _, f := range r.Functions {
		name := export.ValidText(f.Name)
		got := fmt.Sprint(calls[name].Flat, times[name].Cum, times[name].Flat, sent[name].Flat, received[name].Flat)
		expectFigures(t, name, strings.Fields(got), &f.Calls, f.Time, f.Self, f.Sent, f.Received)
	}
}

func expectTimelineAgrees(t *testing.T, timeline *et.Timeline, r nullableReport) {
	t.Helper()
	calls := map[string]int64{}
	for _, s := range timeline.Slices {
		count := int64(1)
		_, _ = fmt.Sscanf(strings.Join(s.Notes, " "), "calls=%d", &count) // only a loop of polls has that
		if s.Category != "rankscope" && !slices.Contains(s.Notes, "clipped=true") {
			calls[s.Name] += count
		}
	}
	for _, f := range r.Functions {
		if calls[f.Name] != f.Calls {
			t.Errorf("%s has %d slices and %d calls", f.Name, calls[f.Name], f.Calls)
		}
	}
	if len(timeline.Flows) != r.Matched-r.Backward {
		t.Errorf("got %d flows for %d messages, of which %d go backwards", len(timeline.Flows), r.Matched, r.Backward)
	}
}

func TestExportsOfATracedRun(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		program := m.Compile(t, "testdata/jobs/mixed.c", "-g")
		run, _ := record(t, m, m.Launcher(2, program, filepath.Join(t.TempDir(), "data")), "--trace")
		whole := readNullableReport(t, run, "--match")
		expectProfileAgrees(t, exportTo(t, "pprof", run), whole)
		timeline := et.ReadTimeline(t, exportTo(t, "perfetto", run))
		if expectTimelineAgrees(t, timeline, whole); len(timeline.Flows) != 22 {
			t.Errorf("got %d flows, want 22", len(timeline.Flows))
		}

		tables := exportTo(t, "parquet", run)
		expectTablesAgree(t, tables, readNullableReport(t, run, "--from", "0"))
		_, byPair, lateSends := et.Queries(t)
		for query, want := range map[string]string{
			byPair: "0 1 11 4008\n1 0 11 4000",
			"SELECT DISTINCT bytes_received FROM 'tables/calls/*.parquet' WHERE name = 'MPI_Irecv'":                  "400",
			"SELECT rank, root, bytes_sent FROM 'tables/collectives/*.parquet' WHERE name = 'MPI_Bcast' ORDER BY 1":  "0 1 0\n1 1 4",
			"SELECT op, target, bytes_sent FROM 'tables/one_sided/*.parquet' WHERE rank = 0 ORDER BY call_id":        "lock_exclusive 1 0\nput 1 24\nunlock 1 0",
			"SELECT op, bytes FROM 'tables/io/*.parquet' WHERE rank = 1 ORDER BY call_id":                            "write 64\nread 16",
			"SELECT sender, messages, late_ns >= 50e6 FROM (" + strings.Trim(lateSends, ";\n") + ") WHERE line = 25": "0 1 true",
		} {
			et.ExpectLines(t, query, et.DuckDB(t, tables, query), want)
		}

		// This range begins in the middle of the exchanges, and ends while the late message is awaited.
		bounds := strings.Fields(et.DuckDB(t, tables, `SELECT median(start_ns) FILTER (name = 'MPI_Waitall')::BIGINT,
			min(start_ns) FILTER (name = 'MPI_Send') - 1000 FROM 'tables/calls/*.parquet'`)[0])
		part := []string{"--ranks", "1", "--from", bounds[0] + "ns", "--until", bounds[1] + "ns"}
		inPart := readNullableReport(t, run, part...)
		expectTablesAgree(t, exportTo(t, "parquet", run, part...), inPart)
		expectProfileAgrees(t, exportTo(t, "pprof", run, part...), inPart)
	})
}

func TestPprofOfAProfileOnlyRun(t *testing.T) {
	m := mpitest.All(t)[0]
	run, _ := record(t, m, m.Launcher(2, m.Compile(t, ringSource, "-g")))
	path := exportTo(t, "pprof", run)
	expectProfileAgrees(t, path, readNullableReport(t, run))
	if got := et.Top(t, path, "bytes_sent", "-tagfocus=rank=1")["MPI_Sendrecv"]; got.Flat != 4000 {
		t.Errorf("rank 1 sent %d bytes, want 4000", got.Flat)
	}
}

func TestExportsOfOtherToolsTraces(t *testing.T) {
	samples := []string{"otf2/subcomm-nonblocking", "dumpi/p2p_coll", "dumpi/conf_no_time_no_status"}
	if mpitest.HasConda() {
		samples = append(samples, "otf2/deep-recursion", "otf2/hip-metrics", "otf2/made-all-records", "otf2/made-eztrace-ring",
			"otf2/omp-nested", "otf2/thread-multiple", "dumpi/lammps", "dumpi/pscw", "dumpi/synthetic_all_functions")
	}
	for _, sample := range samples {
		t.Run(sample, func(t *testing.T) {
			run := tracetest.Shared(t, sample)
			r := readNullableReport(t, run, "--match")
			expectProfileAgrees(t, exportTo(t, "pprof", run), r)
			if r.Functions[0].Time != nil {
				expectTimelineAgrees(t, et.ReadTimeline(t, exportTo(t, "perfetto", run)), r)
			}
			expectTablesAgree(t, exportTo(t, "parquet", run), r)
		})
	}
}
