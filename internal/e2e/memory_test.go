package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

type stalls struct {
	Samples              int
	SamplesWithNoAddress int `json:"samples_without_address"`
	Variables            []struct {
		Name  string
		Share float64
		Shape [][2]int64
	}
	Lines []struct {
		File  string
		Line  int
		Share float64
	}
}

// expectCulprit holds a run to nine tenths of its samples on one variable, and on the line that is marked "inner".
func expectCulprit(t *testing.T, dir, source, variable string) (s stalls) {
	t.Helper()
	result := rankscope("memory", dir, "--format", "json").Run(t).MustSucceed(t)
	mustWork(t, json.Unmarshal([]byte(result.Stdout), &s))
	if s.Samples < 500 {
		t.Fatal(result)
	}
	addressed := float64(s.Samples) / float64(s.Samples+s.SamplesWithNoAddress)
	v, line := s.Variables[0], s.Lines[0]
	place := fmt.Sprintf("%s:%d", filepath.Base(line.File), line.Line)
	t.Logf("%.1f%% on %s, %.1f%% on %s", 100*v.Share*addressed, v.Name, 100*line.Share*addressed, place)
	if v.Name != variable || v.Share*addressed < 0.9 || place != placeOf(t, source, "inner") || line.Share*addressed < 0.9 {
		t.Errorf("want 90%% on %s and on %s:\n%v", variable, placeOf(t, source, "inner"), result)
	}
	return s
}

func TestMemoryNamesTheCulprit(t *testing.T) {
	needSampling(t)
	sampled := func(t *testing.T, m mpitest.MPI, ranks int, source string, args ...string) string {
		dir, _ := record(t, m, m.Launcher(ranks, append([]string{compileOptimised(t, m, source)}, args...)...), oftenSampled...)
		return dir
	}
	t.Run("of a multiply", func(t *testing.T) {
		mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
			expectCulprit(t, sampled(t, m, 3, "multiply.c", "256"), "multiply.c", "b")
		})
	})
	t.Run("of a strided sum", func(t *testing.T) {
		s := expectCulprit(t, sampled(t, anyMPI(t), 1, "strided.f90"), "strided.f90", "fields::field")
		if shape := fmt.Sprint(s.Variables[0].Shape); shape != "[[1 1024] [0 1023]]" {
			t.Errorf("its shape is %s", shape)
		}
	})
	t.Run("of a gather", func(t *testing.T) {
		expectCulprit(t, sampled(t, anyMPI(t), 1, "gather.c"), "gather.c", heapAt(t, "gather.c", "values"))
	})
}
