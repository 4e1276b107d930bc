package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

const plantedSource = "testdata/jobs/planted.c"

type waitsDocument struct {
	Complete          bool
	Findings          []finding
	Waiting           int64 `json:"waiting_ns"`
	Unexplained       int64 `json:"unexplained_ns"`
	Matched           int64 `json:"matched_messages"`
	UnmatchedSends    int64 `json:"unmatched_sends"`
	UnmatchedReceives int64 `json:"unmatched_receives"`
	Unreturned        int64 `json:"unreturned_calls"`
	Patterns          []struct {
		Name string
		Time int64 `json:"time_ns"`
	}
	Causes []struct {
		Rank, Line int
		Name, File string
		Time       int64 `json:"time_ns"`
	}
	Warnings []string
}

func readWaits(t *testing.T, run string) (d waitsDocument) {
	t.Helper()
	mustWork(t, json.Unmarshal([]byte(rankscope("waits", run, "--format", "json").Run(t).MustSucceed(t).Stdout), &d))
	return d
}

func (d waitsDocument) pattern(name string) int64 {
	for _, p := range d.Patterns {
		if p.Name == name {
			return p.Time
		}
	}
	return -1
}

// A program of planted.c, on four ranks.
type planted struct {
	shape        string
	steps, delay int // ms
	culprits     []int
	pattern      string
	messages     int64
}

func (p planted) check(t *testing.T, run string) {
	d, line := readWaits(t, run), markedLine(t, plantedSource, p.shape)
	var charged, all int64
	for _, c := range d.Causes {
		if all += c.Time; slices.Contains(p.culprits, c.Rank) && filepath.Base(c.File) == "planted.c" && c.Line == line {
			charged += c.Time
		}
	}
	// Three ranks wait out each delay.
	sum := int64(3 * p.steps * p.delay * 1e6)
	if d.Waiting < sum*8/10 || charged < d.Waiting*9/10 || all+d.Unexplained != d.Waiting || d.pattern(p.pattern) < sum/4 {
		t.Errorf("%d ns were planted, and %d charged to line %d: %+v", sum, charged, line, d)
	}
	if !d.Complete || len(d.Warnings) > 0 || d.Matched != p.messages || d.UnmatchedSends+d.UnmatchedReceives > 0 {
		t.Errorf("want %d messages and nothing left out: %+v", p.messages, d)
	}
	place := fmt.Sprint("planted.c:", line)
	for _, found := range [][]finding{d.Findings, readReport(t, run).Findings} {
		if len(found) == 0 || found[0].Kind != "root_cause" || !slices.Contains(p.culprits, *found[0].Rank) || !strings.Contains(found[0].Text, place) {
			t.Errorf("the findings do not begin with ranks %v and %s: %v", p.culprits, place, found)
		}
	}
}

// Delays are long, as spinning ranks that share a core keep each other waiting for real.
func TestPlantedDelaysAreChargedToTheirCause(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		program := m.Compile(t, plantedSource, "-g", "-O0")
		run := func(t *testing.T, args ...string) string {
			dir, _ := record(t, m, m.Launcher(4, append([]string{program}, args...)...), "--trace")
			return dir
		}
		for _, p := range []planted{
			{"direct", 2, 250, []int{1}, "late_sender", 6},
			{"chain", 2, 300, []int{0}, "late_sender", 6},
			{"moving", 4, 250, []int{0, 1, 2, 3}, "wait_at_barrier", 0},
			{"collective", 2, 300, []int{2}, "wait_at_n_x_n", 0},
			{"reduction", 2, 400, []int{0}, "wait_at_barrier", 0},
			{"lock", 1, 1500, []int{1}, "lock_contention", 0},
		} {
			t.Run(p.shape, func(t *testing.T) {
				dir := run(t, p.shape, fmt.Sprint(p.steps), fmt.Sprint(p.delay))
				if p.check(t, dir); p.shape == "chain" {
					p.check(t, exportTo(t, "otf2", dir))
				}
			})
		}
		t.Run("balanced", func(t *testing.T) {
			if d := readWaits(t, run(t, "halo", "3", "1000", "fixed")); len(d.Findings) > 0 || d.Matched != 24 {
				t.Errorf("%+v", d)
			}
		})
	})
}

func TestWaitsOfARunThatLacksSomething(t *testing.T) {
	m := mpitest.All(t)[0]
	t.Run("deadlock", func(t *testing.T) {
		// Rank 0's message has the wrong tag, and both ranks stay in MPI_Recv.
		dir := filepath.Join(t.TempDir(), "run")
		runCommand(m, dir, m.Launcher(2, m.Compile(t, hangsSource, "-g", "-pthread"), "tag"), append(killOnHang, "--trace")...).Run(t)
		if d := readWaits(t, dir); d.Complete || d.Matched != 0 || d.UnmatchedSends != 1 || d.UnmatchedReceives != 2 || d.Unreturned != 2 {
			t.Errorf("%+v", d)
		}
	})
	program := m.Compile(t, plantedSource, "-g", "-O0")
	t.Run("missing rank", func(t *testing.T) {
		dir, _ := record(t, m, m.Launcher(3, program, "direct", "2", "200"), "--trace")
		files, _ := filepath.Glob(filepath.Join(dir, "ranks", "2.*"))
		for _, file := range files {
			mustWork(t, os.Remove(file))
		}
		d := readWaits(t, dir)
		if d.Complete || d.Matched != 2 || d.UnmatchedSends != 2 || d.Causes[0].Rank != 1 || !strings.Contains(fmt.Sprint(d.Warnings), "rank 2") {
			t.Errorf("%+v", d)
		}
	})
	t.Run("profile", func(t *testing.T) {
		dir, _ := record(t, m, m.Launcher(2, program, "direct", "1", "0"))
		if result := rankscope("waits", dir).Run(t); result.ExitCode != 1 || !strings.Contains(result.Stderr, "rankscope run --trace -- ") {
			t.Error(result)
		}
	})
}
