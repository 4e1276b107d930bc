package parquet

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	et "github.com/rankscope/rankscope/internal/export/exporttest"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

func expectQuery(t *testing.T, tables, query, want string) {
	t.Helper()
	et.ExpectLines(t, query, et.DuckDB(t, tables, query), want)
}

func rowsOf(table string) string { return "FROM 'tables/" + table + "/*.parquet' ORDER BY ALL" }

// plainRun has no escape character in its names, which DuckDB's versions print in different ways.
func plainRun() *tt.Run {
	run := et.Run()
	run.Regions[et.Odd].Name = "odd\xff"
	return run
}

func TestEveryTable(t *testing.T) {
	tables, warnings := et.Write(t, Target, et.All(plainRun()))
	if !strings.Contains(strings.Join(warnings, ""), "rank 1 did not finish") {
		t.Errorf("the warnings are %q", warnings)
	}
	for table, want := range map[string]string{
		"calls": `
			0 0 0 - 0 call main user - 0 900 900 480 1 900 0 0 false false
			0 0 1 0 1 call solve user - 100 400 300 150 1 150 0 0 false false
			0 0 2 1 2 call solve user - 150 300 150 100 1 150 0 0 false false
			0 0 3 2 3 call MPI_Send mpi 0 200 250 50 50 1 50 800 0 false false
			0 0 4 0 1 call MPI_Send mpi 0 500 510 10 10 1 10 8 0 false false
			0 0 5 0 1 call MPI_Allreduce mpi 0 600 700 100 100 1 100 8 8 false false
			0 0 6 0 1 call MPI_Put mpi 0 760 770 10 10 1 10 24 0 false false
			0 1 7 - 0 call odd\xff user - 10 30 20 20 1 20 0 0 false false
			1 0 0 - 0 call MPI_Irecv mpi 0 50 60 10 10 1 10 0 800 false false
			1 0 1 - 0 polls MPI_Test mpi 0 70 120 20 20 5 20 0 0 false false
			1 0 2 - 0 polls MPI_Test mpi - 80 130 6 6 3 6 0 0 false false
			1 0 3 - 0 call MPI_Wait mpi 0 140 260 120 120 1 120 0 0 false false
			1 0 4 - 0 call MPI_Allreduce mpi 0 650 700 50 50 1 50 8 8 false false
			1 0 5 - 0 call MPI_Recv mpi 0 800 - - - 1 0 - - false true`,
		"messages": `
			0 1 world - 4 - - - - - - - - 0 MPI_Recv 0 800 800 - unmatched_receive no_partner false
			0 1 world - 7 800 800 0 MPI_Send 0 200 200 250 0 MPI_Irecv 0 50 140 260 matched - true
			0 1 world - 9 8 - 0 MPI_Send 0 500 500 510 - - - - - - unmatched_send not_recorded true`,
		"collectives": `
			0 0 MPI_Allreduce 0 world - 0 0 2 - 600 600 700 650 8 8 whole
			1 0 MPI_Allreduce 0 world - 0 0 2 - 650 650 700 650 8 8 whole`,
		"one_sided": "0 0 6 MPI_Put 0 0xab grid put 760 1 24 0",
		"io":        "",
		"metrics":   "0 0 750 cycles - true 9007199254740992.0 9007199254740993\n0 0 750 power W false 1.5 -",
		"ranks":     "0 node1 finished 2 0 1000 0 true\n1 node1 died 1 0 1000 20 false",
		"threads":   "0 0 cpu -\n0 1 cpu -\n1 0 cpu -",
		"sites":     "0 step /src/app.c 7 - -",
		"callers":   "0 1 - - - /lib/libsolver.so 26",
	} {
		expectQuery(t, tables, rowsOf(table), want)
	}
	if _, err := Target.To(context.Background(), tables, true, et.All(et.Ring(2))); err != nil {
		t.Errorf("replacing an export: %v", err)
	}
}

func TestOnlySitesInUseHaveRows(t *testing.T) {
	run := plainRun()
	run.Sites = append(run.Sites, trace.Site{Frames: []trace.Frame{{Function: "leaf"}, {Function: "main"}}})
	tables, _ := et.Write(t, Target, et.All(run))
	expectQuery(t, tables, rowsOf("sites"), "0 step /src/app.c 7 - -")
	expectQuery(t, tables, rowsOf("callers"), "0 1 - - - /lib/libsolver.so 26")
}

func TestUnrecordedPayloadIsNull(t *testing.T) {
	run := plainRun()
	run.Regions[tt.Send].Unrecorded = [2]bool{true, true}
	run.Regions[et.Irecv].Unrecorded = [2]bool{true, true}
	tables, _ := et.Write(t, Target, et.All(run))
	expectQuery(t, tables, "SELECT name, bytes_sent, bytes_received FROM 'tables/calls/*.parquet' WHERE name IN ('MPI_Send', 'MPI_Irecv') ORDER BY ALL",
		"MPI_Irecv - 800\nMPI_Send 8 -\nMPI_Send 800 -")
}

func TestDocumentedQueries(t *testing.T) {
	tables, _ := et.Write(t, Target, et.All(plainRun()))
	functions, pairs, late := et.Queries(t)
	expectQuery(t, tables, functions, `
		main 1 900 0 0
		solve 2 300 0 0
		MPI_Allreduce 2 150 16 16
		MPI_Wait 1 120 0 0
		MPI_Send 2 60 808 0
		MPI_Test 8 26 0 0
		odd\xff 1 20 0 0
		MPI_Irecv 1 10 0 800
		MPI_Put 1 10 24 0
		MPI_Recv 1 0 - -`)
	expectQuery(t, tables, pairs, "0 1 2 808")
	expectQuery(t, tables, late, "/src/app.c 7 0 1 60")
}

// The columns are a promise. This holds their names and types, in tables with no rows too, and that the page has them all.
func TestColumns(t *testing.T) {
	const operation = "rank:I thread:I call_id:B name:V site:I object:V object_name:V op:V at_ns:B "
	const frame = "function:V file:V line:I module:V module_offset:B"
	promised := map[string]string{
		"calls": "rank:I thread:I call_id:B parent_id:B depth:I kind:V name:V paradigm:V site:I start_ns:B end_ns:B duration_ns:B self_time_ns:B " +
			"calls:B time_ns:B bytes_sent:B bytes_received:B clipped:? unreturned:?",
		"messages": "sender:I receiver:I object:V object_name:V tag:I bytes_sent:B bytes_received:B " +
			"send_thread:I send_name:V send_site:I send_start_ns:B send_wait_start_ns:B send_end_ns:B " +
			"receive_thread:I receive_name:V receive_site:I receive_start_ns:B receive_wait_start_ns:B receive_end_ns:B status:V cause:V counted:?",
		"collectives": "rank:I thread:I name:V site:I object:V object_name:V number:B repetition:I size:I root:I " +
			"start_ns:B wait_start_ns:B end_ns:B last_start_ns:B bytes_sent:B bytes_received:B status:V",
		"one_sided": operation + "target:I bytes_sent:B bytes_received:B",
		"io":        operation + "bytes:B",
		"metrics":   "rank:I thread:I at_ns:B name:V unit:V accumulated:? value:D integer_value:B",
		"ranks":     "rank:I host:V state:V threads:I start_ns:B end_ns:B paused_ns:B complete:?",
		"threads":   "rank:I thread:I kind:V name:V",
		"sites":     "site:I " + frame,
		"callers":   "site:I level:I " + frame,
	}
	types := strings.NewReplacer(" INTEGER", ":I", " BIGINT", ":B", " VARCHAR", ":V", " BOOLEAN", ":?", " DOUBLE", ":D")
	empty := tt.New(tt.Process(10))
	empty.Add(0, 0)
	tables, _ := et.Write(t, Target, et.All(empty))
	folders, _ := os.ReadDir(tables)
	if len(folders) != len(promised) {
		t.Errorf("the export has %v", folders)
	}
	for table, want := range promised {
		columns := et.DuckDB(t, tables, "SELECT column_name, column_type FROM (DESCRIBE "+rowsOf(table)+")")
		if got := types.Replace(strings.Join(columns, " ")); got != want {
			t.Errorf("%s has\n%s\nwant\n%s", table, got, want)
		}
		_, section, _ := strings.Cut(et.ParquetPage(t), "\n## "+table+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		documented := strings.Join(regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(section, -1), "")
		for _, column := range columns {
			if name, _, _ := strings.Cut(column, " "); !strings.Contains(documented, "`"+name+"`") {
				t.Errorf("docs/parquet.md lacks %s.%s", table, name)
			}
		}
	}
}

func TestRanksAndRange(t *testing.T) {
	tables, _ := et.Write(t, Target, et.Part(plainRun(), "1", 220, 680))
	expectQuery(t, tables, rowsOf("calls"), `
		1 0 0 - 0 call MPI_Wait mpi 0 220 260 40 40 0 40 0 0 true false
		1 0 1 - 0 call MPI_Allreduce mpi 0 650 680 30 30 1 30 8 8 true false
		1 0 2 - - bytes MPI_Irecv mpi 0 260 260 0 0 0 0 0 800 false false`)
	expectQuery(t, tables, rowsOf("messages"), "0 1 world - 7 800 800 0 MPI_Send 0 200 200 250 0 MPI_Irecv 0 50 140 260 matched - false")
	expectQuery(t, tables, rowsOf("collectives"), "1 0 MPI_Allreduce 0 world - 0 0 2 - 650 650 700 650 8 8 whole")
	expectQuery(t, tables, rowsOf("ranks"), "1 node1 died 1 220 680 0 false")

	tables, _ = et.Write(t, Target, et.Part(plainRun(), "1", 0, 65))
	expectQuery(t, tables, rowsOf("calls"), "1 0 0 - 0 call MPI_Irecv mpi 0 50 60 10 10 1 10 0 - false false")
}

func TestUnknownIsNull(t *testing.T) {
	tables, _ := et.Write(t, Target, et.All(et.Unknowing()))
	expectQuery(t, tables, rowsOf("calls"), `
		0 0 0 - 0 call MPI_Send mpi - - - - - 1 - - 0 false false
		1 0 0 - 0 call MPI_Recv mpi - - - - - 1 - 0 - false false`)
	expectQuery(t, tables, rowsOf("messages"), "0 1 world - 0 - - 0 MPI_Send - - - - 0 MPI_Recv - - - - matched - true")
	expectQuery(t, tables, rowsOf("ranks"), "0 node1 finished 1 - - - true\n1 node1 finished 1 - - - true")
}

func TestManyRanksAndRows(t *testing.T) {
	run := et.Ring(10000)
	for range groupRows {
		run.Add(0, 0, et.Enter(tt.Test, 40), et.Leave(tt.Test, 40))
	}
	tables, _ := et.Write(t, Target, et.All(run))
	files, _ := filepath.Glob(filepath.Join(tables, "messages", "*"))
	if len(files) != mostFiles || !slices.Contains(files, filepath.Join(tables, "messages", "ranks-0625-1249.parquet")) {
		t.Errorf("messages has the files %v", files)
	}
	expectQuery(t, tables, `SELECT count(DISTINCT sender), count(*) FROM read_parquet('tables/messages/*.parquet', filename = true)
		WHERE receiver = (sender + 1) % 10000 AND sender BETWEEN filename[-17:-14]::INT AND filename[-12:-9]::INT`, "10000 10000")
	expectQuery(t, tables, "SELECT max(row_group_num_rows), min(compression), max(compression) FROM parquet_metadata('tables/calls/*.parquet')",
		"131072 ZSTD ZSTD")
	expectQuery(t, tables, "SELECT count(*) FROM 'tables/calls/*.parquet'", "151072")
}

func TestEventsOutsideAnyRegion(t *testing.T) {
	run := tt.New(tt.Process(100))
	outside := func(e trace.Event) trace.Event { e.Region, e.Site = trace.NoRegion, trace.NoSite; return e }
	run.Add(0, 0, outside(trace.Event{Time: 1, Kind: trace.Send, Peer: trace.NoRank, Tag: 3, Bytes: 5}),
		outside(trace.Event{Time: 2, Kind: trace.IO, Op: trace.Read, Request: 1}),
		outside(trace.Event{Time: 3, Kind: trace.IO, Op: trace.Read, Request: 2}),
		outside(trace.Event{Time: 4, Kind: trace.Complete, Op: trace.Read, Request: 1, Received: 9}))
	tables, _ := et.Write(t, Target, et.All(run))
	expectQuery(t, tables, rowsOf("messages"), "0 - - - 3 5 - 0 - - 1 1 1 - - - - - - unmatched_send unidentified false")
	expectQuery(t, tables, rowsOf("io"), "0 0 - - - - - read 2 9\n0 0 - - - - - read 3 -")
}
