package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

func (b bench) sampling() {
	fmt.Println("Time inside the program, with --memory over bare: the median of pairs, with its 95% interval. Target: 1.05.")
	for _, c := range []struct {
		name    string
		pairs   int
		program []string
	}{
		{"LAMMPS, 250 steps", b.pairs, b.melt("250")},
		{"LAMMPS, 2,000 steps", b.pairs/2 | 1, b.melt("2000")},
		{"multiply", b.pairs/2 | 1, []string{b.compile("mpicc.openmpi", "internal/e2e/testdata/memory/multiply.c")}},
	} {
		bare, ratios := b.paired(c.pairs, b.watched("2", c.program...), "inside_seconds", ratio, "--memory")
		low, high := interval(ratios)
		fmt.Printf("%-19s %3d pairs, bare %.3f s  %.3fx (%.3f to %.3f)  %s\n", c.name, c.pairs, bare, median(ratios), low, high, verdict(median(ratios) <= 1.05))
	}

	fmt.Println("Peak memory while LAMMPS is sampled at 10 kHz. Target: level.")
	for _, steps := range []string{"1000", "10000"} {
		var rank float64
		sampler := samplerPeakDuring(func() {
			rank = b.profile(b.watched("2", b.melt(steps)...), "--memory", "--frequency", "10000")["peak_kib"]
		})
		fmt.Printf("%5s steps: a rank %.1f MB, the sampler %.1f MB\n", steps, rank*1024/1e6, sampler*1024/1e6)
	}
}

// melt is LAMMPS on its melt example, for a number of steps.
func (b bench) melt(steps string) []string {
	input, err := os.ReadFile(meltInput)
	check(err)
	path := filepath.Join(b.dir, "in.melt-"+steps)
	check(os.WriteFile(path, regexp.MustCompile(`(?m)^run.*`).ReplaceAll(input, []byte("run "+steps)), 0o666))
	return []string{"lmp", "-in", path, "-log", "none"}
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// peakOf takes a process's folder in /proc. It gives KiB, or 0 if the process has ended.
func peakOf(process string) (kib float64) {
	status, _ := os.ReadFile(process + "/status")
	if found := peakLine.FindSubmatch(status); found != nil {
		kib, _ = strconv.ParseFloat(string(found[1]), 64)
	}
	return kib
}

// samplerPeakDuring has to look for the sampler, which is nobody's child. It gives KiB.
func samplerPeakDuring(job func()) (peak float64) {
	done := make(chan struct{})
	go func() { job(); close(done) }()
	for {
		processes, _ := filepath.Glob("/proc/[0-9]*")
		for _, process := range processes {
			if command, _ := os.ReadFile(process + "/cmdline"); bytes.HasSuffix(command, []byte("\x00--as-sampler\x00")) {
				peak = max(peak, peakOf(process))
			}
		}
		select {
		case <-done:
			return peak
		case <-time.After(100 * time.Millisecond):
		}
	}
}
