package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

func TestDiffOfARebuiltProgram(t *testing.T) {
	const source = "testdata/jobs/edited.c"
	m := mpitest.All(t)[0]
	original := m.Compile(t, source, "-g")
	before, _ := record(t, m, m.Launcher(2, original))
	after, _ := record(t, m, m.Launcher(2, m.Compile(t, source, "-g", "-DEDITED")), "--trace")

	type row struct {
		Name       string
		BeforeLine int   `json:"before_line"`
		AfterLine  int   `json:"after_line"`
		AfterNs    int64 `json:"after_ns"`
	}
	var d struct {
		Functions, Sites []row
		Findings         []finding
	}
	result := rankscope("diff", before, after, "--format", "json", "--fail-over", "10%").Run(t)
	if err := json.Unmarshal([]byte(result.Stdout), &d); err != nil || result.ExitCode != 3 {
		t.Fatalf("%v\n%v", err, result)
	}
	barriers := slices.DeleteFunc(d.Sites, func(r row) bool { return r.Name != "MPI_Barrier" })
	if first := barriers[0]; len(barriers) != 3 || first.BeforeLine != 51 || first.AfterLine != 103 || first.AfterNs < 5e8 ||
		!slices.ContainsFunc(barriers, func(r row) bool { return r.BeforeLine == 50 && r.AfterLine == 101 }) {
		t.Errorf("the barriers are %+v", barriers)
	}
	if !slices.ContainsFunc(d.Findings, func(f finding) bool {
		return f.Kind == "load_imbalance" && *f.Rank == 1 && strings.Contains(f.Text, "MPI_Barrier at edited.c:103")
	}) {
		t.Errorf("the findings are %v", d.Findings)
	}

	killed := filepath.Join(t.TempDir(), "run")
	runCommand(m, killed, m.Launcher(2, original, "die")).Run(t)
	if result := rankscope("diff", after, killed, "--fail-over", "1000%").Run(t); result.ExitCode != 1 ||
		!strings.Contains(result.Stdout, "not comparable") || !strings.Contains(result.Stderr, "not recorded to its end") {
		t.Errorf("a killed run must not pass:\n%v", result)
	}
}
