package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
)

// waits measures the analysis beside otf2-print, at ten times the events, and at sixteen times the ranks.
func (b bench) waits() {
	const rounds, longRounds, cpu, wall = 7, 2, "cpu_seconds", "wall_seconds"
	generator := b.compile("gcc", "bench/otf2_generate.c", "-lotf2")
	short, long := b.archive(generator, 16, 125_000), b.archive(generator, 16, 1_250_000)
	analyse := func(path string) map[string]float64 { return b.measured(b.rankscope, "waits", path, "-o", os.DevNull) }
	var printing, analysis, longAnalysis, tenAnalyses best
	for range rounds {
		printing.add(b.run("otf2-print", "--silent", short))
		analysis.add(analyse(short))
	}
	ratio := analysis[cpu] / printing[cpu]
	fmt.Printf("waits, on 20 million events of OTF2. Best of %d.\n", rounds)
	fmt.Printf("CPU %.2f s, wall %.2f s, %.0f MB; otf2-print --silent %.2f s: %.2fx in CPU time, %.2fx in wall time. Target: 1.5.  %s\n",
		analysis[cpu], analysis[wall], analysis["peak_kb"]/1e3, printing[cpu], ratio, analysis[wall]/printing[cpu], verdict(ratio <= 1.5))
	for range longRounds {
		longAnalysis.add(analyse(long))
		var sum float64
		for range 10 {
			sum += analyse(short)[cpu]
		}
		tenAnalyses.add(map[string]float64{cpu: sum})
	}
	growth, peak := 10*longAnalysis[cpu]/tenAnalyses[cpu], longAnalysis["peak_kb"]/1e3
	fmt.Printf("ten times the events: %.2f times the CPU time, %.0f MB. Targets: 11, and 1,000.  %s\n", growth, peak, verdict(growth <= 11 && peak < 1000))
	check(os.RemoveAll(filepath.Dir(long)))
	check(os.RemoveAll(filepath.Dir(short)))

	const calls = 4096 * 1024
	var seconds []float64
	for _, ranks := range []int{256, 4096} {
		_, wide, _ := b.besideMD5("waits", ranks, dumpitest.Reductions(calls/ranks), 3)
		seconds = append(seconds, wide[cpu])
		fmt.Printf("4 million calls of MPI_Allreduce on %4d ranks: %.2f s, %.0f MB\n", ranks, wide[cpu], wide["peak_kb"]/1e3)
	}
	fmt.Printf("a call costs %.2f times as much on sixteen times the ranks; with the square of the ranks it would be 16.\n", seconds[1]/seconds[0])
}

// prediction is a part of the JSON of waits.
type prediction struct {
	Duration  time.Duration `json:"duration_ns"`
	Estimates struct {
		WhatIf time.Duration `json:"what_if_ns"`
	}
	Top []struct {
		Name     string
		Balanced time.Duration `json:"balanced_ns"`
	} `json:"top_causes"`
}

func (b bench) predict(folder string, flags ...string) (p prediction) {
	file := filepath.Join(b.dir, "waits.json")
	b.run(append([]string{b.rankscope, "waits", folder, "--format", "json", "-o", file}, flags...)...)
	data, err := os.ReadFile(file)
	check(err)
	check(json.Unmarshal(data, &p))
	return p
}

// gains sets the predicted time of programs with a planted delay against that of the mended programs.
func (b bench) gains() {
	const rounds = 3
	program := b.compile("mpicc.openmpi", "internal/e2e/testdata/jobs/planted.c", "-O0")
	traced := func(look func(folder string) time.Duration, args ...string) float64 {
		var seconds []float64
		for range rounds {
			folder, _ := b.record("planted", append([]string{"mpirun.openmpi", "--oversubscribe", "-n", "4", program}, args...), "--trace")
			seconds = append(seconds, look(folder).Seconds())
			check(os.RemoveAll(folder))
		}
		slices.Sort(seconds)
		return median(seconds)
	}
	length := func(folder string) time.Duration { return b.predict(folder).Duration }
	balanced := func(folder string) time.Duration { return b.predict(folder).Top[0].Balanced }
	halved := func(folder string) time.Duration {
		return b.predict(folder, "--what-if", b.predict(folder).Top[0].Name+"=0.5").Estimates.WhatIf
	}
	compare := func(shape, fix string, predicted, measured float64) {
		off := predicted/measured - 1
		fmt.Printf("%-11s %-9s predicted %.3f s  measured %.3f s  %+.1f%%  %s\n", shape, fix, predicted, measured, 100*off, verdict(math.Abs(off) <= 0.05))
	}
	fmt.Printf("Run time after a fix, on four ranks, median of %d runs. Target: within 5%%.\n", rounds)
	for _, shape := range []string{"direct", "chain", "moving", "halo", "collective"} {
		compare(shape, "balanced", traced(balanced, shape, "20", "160"), traced(length, shape, "20", "160", "fixed"))
	}
	// The holder works for the delay and 20 ms more.
	compare("lock", "halved", traced(halved, "lock", "20", "160"), traced(length, "lock", "20", "70"))
}
