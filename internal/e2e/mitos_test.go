package e2e

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

// mitosRows gives the rows of a folder's table, by the names of their columns.
func mitosRows(t *testing.T, folder string) (rows []map[string]string) {
	t.Helper()
	table, err := csv.NewReader(strings.NewReader(readFile(t, filepath.Join(folder, "data", "samples.csv")))).ReadAll()
	mustWork(t, err)
	for _, values := range table[1:] {
		row := map[string]string{}
		for i, name := range table[0] {
			row[name] = values[i]
		}
		rows = append(rows, row)
	}
	return rows
}

// countRows counts those that have all of some columns' values, given as name and value in turn.
func countRows(rows []map[string]string, wanted ...any) (count int) {
	for _, row := range rows {
		fits := true
		for pair := range slices.Chunk(wanted, 2) {
			fits = fits && row[pair[0].(string)] == fmt.Sprint(pair[1])
		}
		if fits {
			count++
		}
	}
	return count
}

func expectEntries(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	mustWork(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	expectLines(t, names, want...)
}

func expectNoMitosSamples(t *testing.T, command mpitest.Command) {
	t.Helper()
	command.Dir = t.TempDir()
	if result := command.Run(t).MustSucceed(t); strings.Count(result.Stderr, "not started by `rankscope run --memory`") != 1 {
		t.Errorf("want the cause once: %v", result)
	}
	expectEntries(t, command.Dir)
}

func runForMitos(t *testing.T, m mpitest.MPI, job []string, flags ...string) (string, mpitest.Result) {
	t.Helper()
	command := runCommand(m, filepath.Join(t.TempDir(), "run"), job, flags...)
	command.Dir = t.TempDir()
	return command.Dir, command.Run(t).MustSucceed(t)
}

func TestMitosMergesAllRanks(t *testing.T) {
	needSampling(t)
	line := markedLine(t, memorySource("walk.h"), "walk")
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		job := m.Launcher(2, compileOptimised(t, m, "mitos_ranks.cc", sdkFlags(sharedSDK(t), "-lmitos")...))
		dir, result := runForMitos(t, m, job, oftenSampled...)
		expectEntries(t, dir, "mitos_7_out_result", "offset")
		folder := filepath.Join(dir, "mitos_7_out_result")
		rows := mitosRows(t, folder)
		for rank := range 2 {
			all, walked := countRows(rows, "rank", rank), countRows(rows, "rank", rank, "variable", "table", "source", "walk.h", "line", line)
			if !strings.Contains(result.Stdout, fmt.Sprintf("rank %d wrote %d\n", rank, all)) || walked < max(10, all/2) {
				t.Errorf("rank %d has %d rows, and %d of its walk: %v", rank, all, walked, result)
			}
		}
		if countRows(rows, "variable", "unsampled") > 0 {
			t.Error("there are rows from outside the region")
		}
		if readFile(t, filepath.Join(folder, "src", "walk.h")) != readFile(t, memorySource("walk.h")) {
			t.Error("src/walk.h is not the source")
		}
		mpitest.Command{Args: []string{"hwloc-info", "-i", filepath.Join(folder, "hardware.xml")}}.Run(t).MustSucceed(t)
		expectNoMitosSamples(t, mpitest.Command{Args: job, Env: m.Env()})
	})
}

func TestMitosWithoutMPI(t *testing.T) {
	needSampling(t)
	flags := mpitest.Command{Args: []string{"pkg-config", "--cflags", "--libs", "mitos"},
		Env: []string{"PKG_CONFIG_PATH=" + filepath.Join(sharedSDK(t), "lib", "pkgconfig")}}.Run(t).MustSucceed(t)
	program := buildAlone(t, "g++", append([]string{memorySource("mitos_alone.cc")},
		strings.Fields("-std=c++11 -pedantic -Wall -Wextra -Werror -O1 -g -fopenmp "+flags.Stdout)...)...)
	run := func(t *testing.T, way string) (string, mpitest.Result) {
		return runForMitos(t, mpitest.MPI{}, []string{program, way}, "--memory")
	}
	t.Run("serial", func(t *testing.T) {
		dir, result := run(t, "serial")
		var start, first, second int
		_, err := fmt.Sscanf(result.Stdout, "at %d first %d second %d\n", &start, &first, &second)
		mustWork(t, err)
		rows := mitosRows(t, filepath.Join(dir, "mitos_1_out_0_"))
		// At the default rate the first walk would have 40 samples.
		if first < 200 || second < 10 || len(rows) != second {
			t.Errorf("there are %d rows: %v", len(rows), result)
		}
		for i, row := range rows {
			address, _ := strconv.Atoi(row["addr"])
			element := (address - start) / 8
			if countRows(rows[i:i+1], "variable", "second", "buffer_size", 8, "dims", 2, "xidx", element%128, "yidx", element/128) != 1 {
				t.Fatalf("element %d has the row %v", element, row)
			}
		}
	})
	t.Run("threads", func(t *testing.T) {
		dir, result := run(t, "threads")
		expectEntries(t, dir, "mitos_1_out_result")
		folder := filepath.Join(dir, "mitos_1_out_result")
		rows, total := mitosRows(t, folder), 0
		for line := range strings.Lines(result.Stdout) {
			var name string
			var tid, count int
			_, err := fmt.Sscan(line, &name, &tid, &count)
			mustWork(t, err)
			if total += count; countRows(rows, "tid", tid) != count || countRows(rows, "tid", tid, "variable", name, "source", "mitos_alone.cc") < max(10, count/2) {
				t.Errorf("%d rows are of the thread that says %q", countRows(rows, "tid", tid), line)
			}
		}
		if total == 0 || total != len(rows) || readFile(t, filepath.Join(folder, "src", "mitos_alone.cc")) != readFile(t, memorySource("mitos_alone.cc")) {
			t.Errorf("there are %d rows: %v", len(rows), result)
		}
	})
	t.Run("misuse", func(t *testing.T) {
		dir, result := run(t, "misuse")
		for _, cause := range []string{"ignores a symbol", "has not been created", "nothing to merge", "mitos_2_out_0_ has no samples",
			"cannot make mitos_3_out_0_: No such file", "names another process"} {
			if strings.Count(result.Stderr, cause) != 1 {
				t.Errorf("want %q once: %v", cause, result)
			}
		}
		if rows := mitosRows(t, filepath.Join(dir, "mitos_2_out_0_")); len(rows) > 0 {
			t.Error(rows)
		}
	})
	t.Run("only profiled", func(t *testing.T) {
		expectNoMitosSamples(t, runCommand(mpitest.MPI{}, filepath.Join(t.TempDir(), "run"), []string{program, "threads"}))
	})
}
