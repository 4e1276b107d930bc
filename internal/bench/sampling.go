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
	fmt.Printf("Time inside the program, with --memory over bare: median of %d pairs, with its 95%% interval. Target: 1.05.\n", b.pairs)
	multiply := b.compile("mpicc.openmpi", "internal/e2e/testdata/memory/multiply.c")
	for name, program := range map[string][]string{"LAMMPS": {"lmp", "-in", meltInput, "-log", "none"}, "multiply": {multiply, "128"}} {
		bare, ratios := b.paired(b.pairs, b.watched("2", program...), "inside_seconds", ratio, "--memory")
		low, high := interval(ratios)
		fmt.Printf("%-8s bare %.3f s  %.3fx (%.3f to %.3f)  %s\n", name, bare, median(ratios), low, high, verdict(median(ratios) <= 1.05))
	}

	fmt.Println("Peak memory while LAMMPS is sampled at 10 kHz. Target: level.")
	input, err := os.ReadFile(meltInput)
	check(err)
	for _, steps := range []string{"2000", "20000"} {
		check(os.WriteFile(filepath.Join(b.dir, "in.long"), regexp.MustCompile(`(?m)^run.*`).ReplaceAll(input, []byte("run "+steps)), 0o666))
		var rank float64
		sampler := samplerPeakDuring(func() {
			rank = b.profile(b.watched("2", "lmp", "-in", "in.long", "-log", "none"), "--memory", "--frequency", "10000")["peak_kib"]
		})
		fmt.Printf("%5s steps: a rank %.1f MB, the sampler %.1f MB\n", steps, rank*1024/1e6, sampler*1024/1e6)
	}
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// samplerPeakDuring has to look for the sampler, which is nobody's child. It gives KiB.
func samplerPeakDuring(job func()) (peak float64) {
	done := make(chan struct{})
	go func() { job(); close(done) }()
	for {
		processes, _ := filepath.Glob("/proc/[0-9]*")
		for _, process := range processes {
			if command, _ := os.ReadFile(process + "/cmdline"); bytes.HasSuffix(command, []byte("\x00--as-sampler\x00")) {
				status, _ := os.ReadFile(process + "/status")
				if found := peakLine.FindSubmatch(status); found != nil {
					kib, _ := strconv.ParseFloat(string(found[1]), 64)
					peak = max(peak, kib)
				}
			}
		}
		select {
		case <-done:
			return peak
		case <-time.After(100 * time.Millisecond):
		}
	}
}
