package native

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func mustOpen(t *testing.T, dir string) trace.Run {
	t.Helper()
	run, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestReadsABuiltRank(t *testing.T) {
	run := mustOpen(t, builtRun(t, typicalFile(0).live()))
	p, err := run.Process(0)
	if err != nil {
		t.Fatal(err)
	}
	region := func(name string) trace.RegionID {
		return trace.RegionID(slices.IndexFunc(run.Definitions().Regions, func(r trace.Region) bool { return r.Name == name }))
	}
	site := p.Threads[0].Calls[0].Site
	want := &trace.Process{
		State: trace.Unfinished, Host: "elsewhere", Library: "MPICH 4.0.2", Command: []string{"./app"},
		End: 2000, Origin: p.Origin, Alive: p.Origin.Add(2000), Pending: &trace.Pending{Arrivals: map[trace.Rank]int64{}},
		Threads: []trace.Thread{{
			Calls: []trace.Calls{
				{Region: region("MPI_Init"), Site: site, Count: 1, Time: 100},
				{Region: region("MPI_Send"), Site: site, Count: 3, Time: 300},
				{Region: region("MPI_Recv"), Site: site, Count: 1},
			},
			Last: &trace.Position{Region: region("MPI_Recv"), Site: site, Inside: true, Since: 2000},
		}, {
			Calls: []trace.Calls{{Region: region("MPI_Test"), Site: site, Count: 10, Time: 200, EmptyPolls: 9, EmptyPollTime: 150}},
		}},
		Transfers: []trace.Transfers{{Region: region("MPI_Send"), Site: site, Size: 4, Count: 2, Bytes: 16}},
		Messages:  []trace.Messages{{To: 1, Count: 2, Bytes: 16}},
		Usage:     &trace.Usage{Span: 900, CPU: 600, Preemptions: 3, CPUs: []int{0, 1, 4}},
	}
	if !reflect.DeepEqual(p, want) {
		t.Errorf("have %+v\nwant %+v", p, want)
	}
}

func TestSealingKeepsEverything(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var records []record
		for range rapid.IntRange(0, 40).Draw(t, "records") {
			kind, item := rapid.Uint32Range(kindThread, kindFrame).Draw(t, "kind"), rapid.Uint32Range(0, 1).Draw(t, "item")
			records = append(records, counter(kind, item, rapid.Uint16().Draw(t, "thread"),
				rapid.Int64Min(1).Draw(t, "count"), rapid.Int64Min(0).Draw(t, "amount")))
		}
		built := builtFile(1, flagFinished, records...).live()
		live, err := parse(built)
		if err != nil {
			t.Fatal(err)
		}
		for i := range records {
			if records[i].kind() == kindCall {
				records[i].Detail = uint16(i)
			}
		}
		sealed, err := parse(sealedForm(built))
		if err != nil || !sealed.sealed || sealed.header != live.header || !slices.Equal(sealed.records, records) ||
			!bytes.Contains(sealed.unknown, []byte("from a later release")) {
			t.Fatalf("sealed: %+v, %v", sealed, err)
		}
	})
}

func TestBadRankIsLeftOutAndNamed(t *testing.T) {
	foreign := typicalFile(1)
	foreign.process = append(foreign.process, "job=another"...)
	for name, data := range map[string][]byte{"another job's": foreign.live(),
		"cut": sealedForm(typicalFile(1).live())[:100], "empty": {}, "another rank's": sealedForm(typicalFile(0).live())} {
		p, err := profile.Choice{}.Compute(mustOpen(t, builtRun(t, sealedForm(typicalFile(0).live()), data)))
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(p.Missing, []trace.Rank{1}) || len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0], "1.rank") {
			t.Errorf("%s: missing %v, warnings %q", name, p.Missing, p.Warnings)
		}
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	newer := sealedForm(typicalFile(0).live())
	newer[8] = Version + 1
	dirs := []string{builtRun(t, newer)}
	for _, name := range []string{manifestName, namesName} {
		dir := builtRun(t, sealedForm(typicalFile(0).live()))
		if err := os.WriteFile(filepath.Join(dir, name), []byte(`{"format": 2, "command": 5, "sites": 5}`), 0o666); err != nil {
			t.Fatal(err)
		}
		dirs = append(dirs, dir)
	}
	for _, dir := range dirs {
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "use a newer rankscope") {
			t.Errorf("Open gave %v", err)
		}
	}
}

func TestOnlyFilesThatCannotChangeAreSealed(t *testing.T) {
	dir := builtRun(t, builtFile(0, flagFinished|flagExited).live(), builtFile(1, flagFinished).live())
	mustOpen(t, dir)
	for rank, want := range []bool{true, false} {
		if f, _, err := readRankFile(rankPath(dir, trace.Rank(rank)), withoutTails); err != nil || f.sealed != want {
			t.Errorf("rank %d: %+v, %v", rank, f, err)
		}
	}
}
