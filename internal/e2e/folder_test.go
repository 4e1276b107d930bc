package e2e

import (
	"encoding/csv"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

const layeredSource = "testdata/jobs/layered.c"

func TestDepthKeepsCallers(t *testing.T) {
	m := anyMPI(t)
	dir, _ := record(t, m, m.Launcher(2, m.Compile(t, layeredSource, "-g", "-O2")), "--depth", "5")
	callsByCaller := map[int]int64{}
	for _, site := range readFullReport(t, dir).Sites {
		if site.Name != "MPI_Allreduce" {
			continue
		}
		if site.Function != "layer_sum" || site.Line != markedLine(t, layeredSource, "layer") || len(site.Callers) != 1 { // main is the last
			t.Fatalf("%+v", site)
		}
		callsByCaller[site.Callers[0].Line] = site.Calls
	}
	if callsByCaller[markedLine(t, layeredSource, "five")] != 10 || callsByCaller[markedLine(t, layeredSource, "two")] != 4 {
		t.Errorf("calls by the caller's line: %v", callsByCaller)
	}
}

func TestStrippedCodeIsNamedByFunctionOrOffset(t *testing.T) {
	m := anyMPI(t)
	for flag, function := range map[string]string{"-g0": "layer_sum", "-s": ""} {
		program := m.Compile(t, layeredSource, flag)
		dir, _ := record(t, m, m.Launcher(2, program))
		r := readFullReport(t, dir)
		if len(r.Sites) != 3 {
			t.Errorf("the sites of two ranks are not merged: %+v", r.Sites)
		}
		for _, site := range r.Sites {
			if site.Name == "MPI_Allreduce" && (site.Function != function || site.Module != program || site.Offset == 0 || site.Calls != 14) {
				t.Errorf("%s: %+v", flag, site)
			}
		}
	}
}

func TestTotalsStayExactWhenDetailFolds(t *testing.T) {
	m := anyMPI(t)
	dir, _ := record(t, m, m.Launcher(1, m.Compile(t, "testdata/jobs/many_stacks.c")), "--depth", "16")
	r := readFullReport(t, dir)
	expectTotals(t, r, "MPI_Send", 1<<16, 0)
	expectTotals(t, r, "MPI_Bcast", 1<<16, 1<<16)
	if !r.Complete || len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], "too many call sites") {
		t.Errorf("complete=%t, warnings %q", r.Complete, r.Warnings)
	}
}

func TestFinishedFolderStandsAlone(t *testing.T) {
	m := anyMPI(t)
	ring := m.Compile(t, ringSource, "-g")
	dir, _ := record(t, m, m.Launcher(2, ring))
	parent := t.TempDir()
	copied := filepath.Join(parent, "on a laptop")
	if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	want := rankscope("report", dir, "--format", "json").Run(t).MustSucceed(t).Stdout
	if err := os.Remove(ring); err != nil {
		t.Fatal(err)
	}
	for _, name := range [][]string{{}, {copied + "/"}, {copied + "/run.json"}, {copied + "/ranks"}, {copied + "/ranks/1.rank"}} {
		command := rankscope(append([]string{"report", "--format", "json"}, name...)...)
		command.Dir = parent
		if result := command.Run(t).MustSucceed(t); result.Stdout != want || result.Stderr != "" || !strings.Contains(want, "ring.c") {
			t.Errorf("the copy, named by %q, reads differently:\n%v", name, result)
		}
	}
}

func TestViews(t *testing.T) {
	m := anyMPI(t)
	dir, _ := record(t, m, m.Launcher(3, m.Compile(t, ringSource, "-g")))
	for by, want := range map[string][]string{
		"function": {"MPI_Sendrecv", "30", "12000"},
		"site":     {"MPI_Allreduce", "main", "9", "36"},
		"rank":     {"2", "finished", "16", "4012"},
		"size":     {"MPI_Sendrecv", "received", "256", "511", "30", "12000"},
		"pair":     {"2", "0", "10", "4000"},
	} {
		output := filepath.Join(t.TempDir(), "out.csv")
		rankscope("report", dir, "--by", by, "--format", "csv", "-o", output).Run(t).MustSucceed(t)
		rows, err := csv.NewReader(strings.NewReader(readFile(t, output))).ReadAll()
		if err != nil || !slices.ContainsFunc(rows, func(row []string) bool {
			return !slices.ContainsFunc(want, func(field string) bool { return !slices.Contains(row, field) })
		}) {
			t.Errorf("--by %s has no row with %q: %q, %v", by, want, rows, err)
		}
		for line := range strings.Lines(rankscope("report", dir, "--by", by).Run(t).MustSucceed(t).Stdout) {
			if utf8.RuneCountInString(line) > 101 || strings.Contains(line, "\x1b") {
				t.Errorf("--by %s: %q", by, line)
			}
		}
	}
	r := readReport(t, dir, "--ranks", "0,2")
	if want := []messageRow{{0, 1, 10, 4000}, {2, 0, 10, 4000}}; !slices.Equal(r.Messages, want) {
		t.Errorf("messages of ranks 0 and 2: %v", r.Messages)
	}
}

func TestOutputAboveAFolderThatWasEnteredByALink(t *testing.T) {
	m, disk, link := anyMPI(t), t.TempDir(), filepath.Join(t.TempDir(), "scratch")
	if err := errors.Join(os.Mkdir(disk+"/me", 0o777), os.Symlink(disk+"/me", link)); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{
		append([]string{"run", "-o", "../run", "--"}, m.Launcher(2, m.Compile(t, ringSource, "-g"))...),
		{"export", "../run", "--to", "pprof", "-o", "../profile"},
	} {
		command := rankscope(args...)
		command.Dir, command.Env = link, slices.Concat(command.Env, m.Env(), []string{"PWD=" + link})
		command.Run(t).MustSucceed(t)
	}
	if _, err := os.Stat(disk + "/profile"); err != nil || !readFullReport(t, disk+"/run").Complete {
		t.Errorf("the run is incomplete, or its export is elsewhere: %v", err)
	}
}
