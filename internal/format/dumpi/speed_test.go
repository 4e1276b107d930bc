package dumpi_test

import (
	"testing"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/format/dumpi"
	. "github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
	"github.com/rankscope/rankscope/internal/trace"
)

// BenchmarkProfile is for profiling the reader. `make bench` has the figures that count.
func BenchmarkProfile(b *testing.B) {
	const ranks, calls = 4, 500_000
	for name, program := range map[string]func(*Writer){"fences": Fences(calls), "ring": Ring(calls, true), "ignored": Ring(calls, false)} {
		b.Run(name, func(b *testing.B) {
			path, err := Write(b.TempDir(), ranks, program)
			for err == nil && b.Loop() {
				var run trace.Run
				if run, err = dumpi.Open(path); err == nil {
					_, err = profile.Choice{}.Compute(run)
				}
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
