package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/rankscope/rankscope/internal/format"
)

const sampleHertz = 20_000

// sampled records a job of two ranks for long enough to have so many samples, and gives the recording and their number.
func (b bench) sampled(samples float64, record func(job []string) string) (path string, count float64) {
	program := b.compile("mpicc.openmpi", "bench/columns.c")
	for seconds := 1.05 * samples / sampleHertz / 2; ; seconds *= 1.05 * samples / count {
		path = record([]string{"mpirun.openmpi", "-n", "2", program, fmt.Sprint(seconds)})
		run, err := format.Open(path)
		check(err)
		if count = float64(run.Definitions().Sampling.Count); count >= samples {
			return path, count
		}
		check(os.RemoveAll(path)) // the kernel did not keep up
	}
}

func (b bench) byPerf(job []string) string {
	file := filepath.Join(b.dir, "perf.data")
	b.run(append([]string{"perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-c", strconv.Itoa(1e9 / sampleHertz), "-d", "--user-regs", "-o", file}, job...)...)
	return file
}

func (b bench) byRankscope(job []string) string {
	folder, _ := b.record("samples", job, "--memory", "--frequency", strconv.Itoa(sampleHertz))
	return folder
}

// samples measures `rankscope memory` beside `perf report`, which by default names only functions.
func (b bench) samples() {
	const rounds, cpu, wall = 7, "cpu_seconds", "wall_seconds"
	file, inFile := b.sampled(1e6, b.byPerf)
	folder, inFolder := b.sampled(1e6, b.byRankscope)
	analyse := func(path string) map[string]float64 { return b.measured(b.rankscope, "memory", path, "-o", os.DevNull) }
	var theirs, ofFile, ofFolder best
	for range rounds {
		theirs.add(b.measured("perf", "report", "--stdio", "-i", file))
		ofFile.add(analyse(file))
		ofFolder.add(analyse(folder))
	}
	fmt.Printf("Time for a million samples, best of %d. Target: no more than perf report.\n", rounds)
	fmt.Printf("perf report        %.3f s, wall %.3f s, %3.0f MB\n", theirs[cpu]*1e6/inFile, theirs[wall]*1e6/inFile, theirs["peak_kb"]/1e3)
	show := func(what string, ours best, count float64) {
		ratio := func(name string) float64 { return ours[name] / count / (theirs[name] / inFile) }
		fmt.Printf("memory, %-10s %.3f s, wall %.3f s, %3.0f MB  %.2fx, wall %.2fx  %s\n", what, ours[cpu]*1e6/count, ours[wall]*1e6/count,
			ours["peak_kb"]/1e3, ratio(cpu), ratio(wall), verdict(max(ratio(cpu), ratio(wall)) <= 1))
	}
	show("run folder", ofFolder, inFolder)
	show("perf.data", ofFile, inFile)
	check(os.RemoveAll(folder))
	check(os.Remove(file))

	file, inFile = b.sampled(3e6, b.byPerf)
	fmt.Printf("A perf.data of %.1f million: %.0f MB. Target: level.\n", inFile/1e6, analyse(file)["peak_kb"]/1e3)
	check(os.Remove(file))
}
