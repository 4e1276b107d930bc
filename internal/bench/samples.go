package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/rankscope/rankscope/internal/format"
)

// perfData has perf sample two processes until it has at least so many samples, and gives the file and their number.
func (b bench) perfData(program string, samples int64) (string, int64) {
	const period = 25_000 // nanoseconds
	file := filepath.Join(b.dir, "perf.data")
	for seconds := 1.05 * float64(samples) * period / 1e9 / 2; ; {
		b.run("perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-c", strconv.Itoa(period), "-d", "--user-regs", "-o", file,
			"sh", "-c", `"$0" "$1" & "$0" "$1"; wait`, program, fmt.Sprint(seconds))
		run, err := format.Open(file)
		check(err)
		count := run.Definitions().Sampling.Count
		if count >= samples {
			return file, count
		}
		check(os.Remove(file))
		seconds *= 1.05 * float64(samples) / float64(count) // the kernel did not keep up
	}
}

// samples measures the analysis of a perf.data beside perf's own, which by default names only functions.
func (b bench) samples() {
	const rounds = 7
	program := b.compile("gcc", "bench/columns.c")
	fmt.Printf("Samples with registers, best of %d. Targets: no more time than perf report, and level memory.\n", rounds)
	for _, samples := range []int64{1e6, 3e6} {
		file, count := b.perfData(program, samples)
		var theirs, ours best
		for range rounds {
			theirs.add(b.measured("perf", "report", "--stdio", "-i", file))
			ours.add(b.measured(b.rankscope, "memory", file, "-o", os.DevNull))
		}
		cpu, wall := ours["cpu_seconds"]/theirs["cpu_seconds"], ours["wall_seconds"]/theirs["wall_seconds"]
		fmt.Printf("%.2f million  perf report %.3f s, %.0f MB  memory %.3f s, %.0f MB  %.2fx, wall %.2fx  %s\n", float64(count)/1e6,
			theirs["cpu_seconds"], theirs["peak_kb"]/1e3, ours["cpu_seconds"], ours["peak_kb"]/1e3, cpu, wall, verdict(max(cpu, wall) <= 1))
		check(os.Remove(file))
	}
}
