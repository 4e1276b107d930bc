package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

const meltInput = "/usr/share/lammps/examples/melt/in.melt"

// paired runs a job bare and profiled, taking turns to go first, and compares one value in each pair.
// It returns the median of the bare values, and the comparisons in order.
func (b bench) paired(pairs int, job []string, name string, compare func(bare, ours float64) float64, flags ...string) (float64, []float64) {
	var bares, results []float64
	b.profile(job, flags...) // builds the probe and warms the caches
	for i := range pairs {
		var bare, ours float64
		if i%2 == 0 {
			bare, ours = b.run(job...)[name], b.profile(job, flags...)[name]
		} else {
			ours, bare = b.profile(job, flags...)[name], b.run(job...)[name]
		}
		bares, results = append(bares, bare), append(results, compare(bare, ours))
	}
	slices.Sort(bares)
	slices.Sort(results)
	return median(bares), results
}

func median(sorted []float64) float64 { return sorted[len(sorted)/2] }

// interval holds the true median with 95% confidence, whatever the distribution.
func interval(sorted []float64) (low, high float64) {
	reach := min(int(math.Ceil(0.98*math.Sqrt(float64(len(sorted))))), (len(sorted)-1)/2)
	return sorted[len(sorted)/2-reach], sorted[len(sorted)/2+reach]
}

func ratio(bare, ours float64) float64      { return ours / bare }
func difference(bare, ours float64) float64 { return ours - bare }

// watched is a job under Open MPI, for which Debian builds its applications, with inside.c in it.
func (b bench) watched(ranks string, program ...string) []string {
	inside := b.compile("mpicc.openmpi", "bench/inside.c", "-shared", "-fPIC")
	return append([]string{"mpirun.openmpi", "-n", ranks, "-x", "LD_PRELOAD=" + inside}, program...)
}

func (b bench) applications() {
	input, err := os.ReadFile("/usr/share/doc/hpcc/examples/_hpccinf.txt")
	check(err)
	input = regexp.MustCompile(`(?m)^2(\s+Ps)`).ReplaceAll(input, []byte("1$1")) // a grid for two ranks
	check(os.WriteFile(filepath.Join(b.dir, "hpccinf.txt"), input, 0o666))

	fmt.Printf("Time inside the program, profiled over bare: median of %d pairs, with its 95%% interval. Target: 1.02.\n", b.pairs)
	for _, program := range [][]string{{"lmp", "-in", meltInput, "-log", "none"}, {"hpcc"}} {
		bare, ratios := b.paired(b.pairs, b.watched("2", program...), "inside_seconds", ratio)
		low, high := interval(ratios)
		fmt.Printf("%-5s bare %.3f s  %.3fx (%.3f to %.3f)  %s\n", program[0], bare, median(ratios), low, high, verdict(median(ratios) <= 1.02))
	}
}

func (b bench) memory() {
	fmt.Println("Added peak memory of a rank with one thread, median of 5 pairs. Targets: 4 MB, and 8 MB traced.")
	measure := func(what string, target float64, program string, flags ...string) {
		_, added := b.paired(5, b.watched("1", program), "peak_kib", difference, flags...)
		megabytes := median(added) * 1024 / 1e6
		fmt.Printf("%-32s %.2f MB  %s\n", what, megabytes, verdict(megabytes <= target))
	}
	calls, stacks := b.compile("mpicc.openmpi", "bench/callcost.c"), b.compile("mpicc.openmpi", "internal/e2e/testdata/jobs/many_stacks.c", "-O0")
	measure("14 million calls", 4, calls)
	measure("the counters' table full", 4, stacks, "--depth", "16")
	measure("14 million calls, traced", 8, calls, "--trace")
	measure("the counters' table full, traced", 8, stacks, "--depth", "16", "--trace")
}

func (b bench) start() {
	fmt.Println("Added wall time of a short job, report included, median of 21 pairs. Target: 0.3 s.")
	for _, mpi := range []string{"openmpi", "mpich"} {
		job := []string{"mpirun." + mpi, "-n", "2", b.compile("mpicc."+mpi, "internal/demo/solver/halo.c"), "10"}
		bare, added := b.paired(21, job, "wall_seconds", difference)
		fmt.Printf("%-8s bare %.3f s  %+.3f s  %s\n", mpi, bare, median(added), verdict(median(added) <= 0.3))
	}
}
