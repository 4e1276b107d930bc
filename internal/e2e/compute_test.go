package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestSamplesExplainTheCompute(t *testing.T) {
	needSampling(t)
	m := anyMPI(t)
	dir, _ := record(t, m, m.Launcher(2, compileOptimised(t, m, "late.c")), append([]string{"--trace"}, oftenSampled...)...)
	var answers struct {
		Samples int
		Compute struct {
			Functions []struct {
				Name string
				Time float64 `json:"cpu_time_ns"`
			}
		}
		Causes []struct {
			Running struct {
				Rank, Line     int
				Function, File string
			}
		} `json:"top_causes"`
	}
	for _, command := range []string{"report", "waits", "memory"} {
		mustWork(t, json.Unmarshal([]byte(rankscope(command, dir, "--format", "json").Run(t).MustSucceed(t).Stdout), &answers))
	}
	for i, want := range []struct {
		name string
		time float64
	}{{"walk_for", 360e6}, {"refine", 120e6}} {
		if f := answers.Compute.Functions[i]; f.Name != want.name || f.Time < 0.7*want.time || f.Time > 1.3*want.time {
			t.Errorf("function %d is %+v, want %+v", i, f, want)
		}
	}
	if causes, want := fmt.Sprint(answers.Causes), "refine "+memorySource("late.c"); !strings.Contains(causes, "{1 11 "+want) {
		t.Errorf("the causes are %s, want rank 1 in %s", causes, want)
	}
	folder := filepath.Join(t.TempDir(), "axes")
	rankscope("export", dir, "--to", "memaxes", "-o", folder).Run(t).MustSucceed(t)
	if rows := strings.Count(readFile(t, filepath.Join(folder, "data/samples.csv")), "\n") - 1; rows != answers.Samples || rows < 100 {
		t.Errorf("%d rows for %d samples", rows, answers.Samples)
	}
	if readFile(t, filepath.Join(folder, "src/walk.h")) != readFile(t, memorySource("walk.h")) {
		t.Error("src/walk.h is no copy")
	}
}
