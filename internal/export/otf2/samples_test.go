package otf2_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/export/otf2/otf2test"
	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

// quickSamples have something of each kind. The others are in the long suite.
var quickSamples = []string{"conf_no_time_no_status", "fence_subcomm", "lock", "p2p_coll", "pscw", "synthetic_all_functions",
	"custom-comm", "made-eztrace-ring", "ping-pong-papi", "thread-multiple"}

func TestSamplesComeBack(t *testing.T) {
	t.Parallel()
	const mostForPython = 400_000 // bytes, as it reads some 30,000 events a second
	dumpi := must(filepath.Glob(tracetest.Shared(t, "dumpi", "*", "*.meta")))
	archives := must(filepath.Glob(tracetest.Shared(t, "otf2", "*", "*.otf2")))
	if len(dumpi) < 20 || len(archives) < 20 {
		t.Fatalf("found only %q and %q", dumpi, archives)
	}
	var small []string
	for _, path := range append(dumpi, archives...) {
		name := filepath.Base(filepath.Dir(path))
		if name == "v1.1-definitions-only" || !mpitest.HasConda() && !slices.Contains(quickSamples, name) {
			continue
		}
		source := whole(must(format.Open(path)))
		folder, _ := write(t, source)
		t.Run(name, func(t *testing.T) {
			comesBack(t, folder, source)
			size := 0
			for _, content := range filesOf(folder) {
				size += len(content)
			}
			if size <= mostForPython {
				small = append(small, folder)
			} else {
				otf2test.Print(t, folder, "--silent")
			}
		})
	}
	otf2test.Accept(t, small...)
}
