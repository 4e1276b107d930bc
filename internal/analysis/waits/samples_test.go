package waits

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

func forSamples(t *testing.T, pattern string, check func(t *testing.T, name string, run trace.Run)) {
	t.Parallel()
	paths, _ := filepath.Glob(pattern)
	if len(paths) < 20 {
		t.Fatalf("found only %q", paths)
	}
	for _, path := range paths {
		name := filepath.Base(filepath.Dir(path))
		if name == "v1.1-definitions-only" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			run, err := format.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			check(t, name, run)
		})
	}
}

func TestOTF2Archives(t *testing.T) {
	forSamples(t, tracetest.Shared(t, "otf2", "*", "*.otf2"), func(t *testing.T, name string, run trace.Run) {
		r := analyseRun(t, run, Choice{})
		if checkFrugally(t, run, r); name != "made-all-records" { // whose fields are arbitrary
			checkCounts(t, run, r)
		}
		if c := r.Counts; !strings.HasPrefix(name, "made-") && c.UnmatchedSends+c.UnmatchedReceives+c.Backwards > 0 {
			t.Errorf("the counts are %+v", c)
		}
	})
}

func TestDUMPITraces(t *testing.T) {
	forSamples(t, "../../format/dumpi/testdata/*/*.meta", func(t *testing.T, name string, run trace.Run) {
		if run.Definitions().Untimed {
			if _, err := (Choice{}).Compute(t.Context(), run); err == nil || !strings.Contains(err.Error(), "without wall times") {
				t.Errorf("the error is %v", err)
			}
			return
		}
		r := analyseRun(t, run, Choice{})
		if checkFrugally(t, run, r); !strings.HasPrefix(name, "synthetic") {
			checkCounts(t, run, r)
		}
	})
}
