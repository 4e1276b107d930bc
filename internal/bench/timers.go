package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// timers measures a start and a stop of a GPTL timer: in a program on its own, which the targets are for, and recorded.
func (b bench) timers() {
	const rounds = 5
	sdk := filepath.Join(b.dir, "sdk")
	b.run(b.rankscope, "sdk", sdk)
	job := []string{b.compile("cc", "bench/timers.c", "-pthread", "-I"+sdk+"/include", "-L"+sdk+"/lib", "-lgptl")}
	var alone, profiled, traced best
	for range rounds {
		alone.add(b.run(job...))
		profiled.add(b.profile(job))
		traced.add(b.profile(job, "--trace"))
	}
	timing, err := os.ReadFile(filepath.Join(b.dir, "timing.000000"))
	check(err)
	clock, miss := alone["monotonic"], alone["cache_miss"]
	if strings.Contains(string(timing), "routine was nanotime") {
		clock = alone["tsc"]
	}
	fmt.Printf("A timer's start and stop in ns, and the ratio to two readings of its clock (%.1f ns). A cache miss takes %.1f ns.\n", clock, miss)
	fmt.Printf("%-16s %12s %12s %12s  %s\n", "case", "alone", "run", "run --trace", "target, alone")
	for _, c := range []struct {
		name, target string
		limit        float64
	}{
		{"by_handle", "1.5x", 1.5 * clock},
		{"by_name", "2x", 2 * clock},
		{"many_by_handle", "by_handle and a miss", alone["by_handle"] + miss},
		{"many_by_name", "by_name and a miss", alone["by_name"] + miss},
		{"threads", fmt.Sprintf("within a tenth of two processes (%.1f)", alone["processes"]), 1.1 * alone["processes"]},
	} {
		fmt.Printf("%-16s", c.name)
		for _, values := range []best{alone, profiled, traced} {
			fmt.Printf(" %6.1f %4.2fx", values[c.name], values[c.name]/clock)
		}
		fmt.Printf("  %s: %s\n", c.target, verdict(alone[c.name] <= c.limit))
	}
}
