package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/trace"
)

// tracing measures the cost of tracing one call, and the room that it takes, beside EZTrace.
func (b bench) tracing() {
	const rounds, eztraceRounds = 15, 3
	fmt.Println("Added ns per traced call, and its ratio to what baseline.c adds. Targets: 0.7, and 0.8 for varied_exchange.")
	fmt.Printf("%-8s %-16s %8s %12s %12s\n", "MPI", "case", "baseline", "rankscope", "EZTrace")
	for _, mpi := range []string{"openmpi", "mpich"} {
		job := func(program ...string) []string { return append([]string{"mpirun." + mpi, "-n", "1"}, program...) }
		program := b.compile("mpicc."+mpi, "bench/callcost.c")
		baseline := b.compile("mpicc."+mpi, "bench/baseline.c", "-shared", "-fPIC")
		var bare, underBaseline, ours, eztrace best
		var eztraceBytes float64
		for round := range rounds {
			bare.add(b.run(job(program)...))
			underBaseline.add(b.run(job("env", "LD_PRELOAD="+baseline, program)...))
			ours.add(b.profile(job(program), "--trace"))
			if folder := filepath.Join(b.dir, "eztrace"); round < eztraceRounds {
				eztrace.add(b.run(job("eztrace", "-t", mpi, "-o", folder, program)...))
				eztraceBytes = folderSize(folder)
				check(os.RemoveAll(folder))
			}
		}
		for _, name := range cases {
			target := 0.7
			if name == "varied_exchange" {
				target = 0.8
			}
			base, added, theirs := underBaseline[name]-bare[name], ours[name]-bare[name], eztrace[name]-bare[name]
			fmt.Printf("%-8s %-16s %8.1f %6.1f %4.2fx %6.0f %4.1fx  %s\n", mpi, name, base, added, added/base, theirs, theirs/base,
				verdict(added/base <= target))
		}
		folder, _ := b.record("calls", job(program), "--trace")
		calls := float64(readCalls(openStreams(folder)))
		fmt.Printf("%-8s %-16s %8s %12.2f %12.1f\n", mpi, "bytes a call", "", folderSize(folder)/calls, eztraceBytes/calls)
		check(os.RemoveAll(folder))
	}
}

// reading measures the size of a real program's trace, and the time that reading takes beside libotf2.
func (b bench) reading() {
	input, err := os.ReadFile(meltInput)
	check(err)
	check(os.WriteFile(filepath.Join(b.dir, "in.melt"), regexp.MustCompile(`(?m)^run\s.*`).ReplaceAll(input, []byte("run 5000")), 0o666))
	melt, _ := b.record("melt", []string{"mpirun.openmpi", "-n", "2", "lmp", "-in", "in.melt", "-log", "none"}, "--trace")
	calls := readCalls(openStreams(melt))
	size := folderSize(melt) / float64(calls)
	fmt.Printf("LAMMPS melt, 5,000 steps: %d calls, %.2f bytes a call in the whole folder. Target: 4.  %s\n", calls, size, verdict(size <= 4))

	many, _ := b.record("many", []string{"mpirun.openmpi", "-n", "1", b.compile("mpicc.openmpi", "bench/callcost.c")}, "--trace")
	archive := filepath.Join(b.dir, "otf2")
	b.run(b.compile("gcc", "bench/otf2_generate.c", "-lotf2"), archive, "16", "125000")
	counter := b.compile("gcc", "bench/otf2_count.c", "-lotf2")
	var costs best
	meltStreams, manyStreams := openStreams(melt), openStreams(many)
	for range 9 {
		counted := b.run(counter, filepath.Join(archive, "traces.otf2"))
		start := cpuTime()
		openStreams(melt)
		costs.add(map[string]float64{"opening": float64(cpuTime() - start), "libotf2": counted["cpu_seconds"] * 1e9 / counted["events"],
			"LAMMPS": readingCost(meltStreams, 100), "callcost": readingCost(manyStreams, 1)})
	}
	fmt.Printf("CPU time to read a call, best of 9. Target: the %.1f ns that libotf2 takes for an event.\n", costs["libotf2"])
	for _, name := range []string{"LAMMPS", "callcost"} {
		fmt.Printf("%-9s %5.1f ns %4.2fx  %s\n", name, costs[name], costs[name]/costs["libotf2"], verdict(costs[name] <= costs["libotf2"]))
	}
	fmt.Printf("Opening the run of LAMMPS takes %.1f ms besides.\n", costs["opening"]/1e6)
}

func readingCost(ranks []trace.Streams, times int) (nsPerCall float64) {
	start, calls := cpuTime(), 0
	for range times {
		calls += readCalls(ranks)
	}
	return float64(cpuTime()-start) / float64(calls)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func openStreams(folder string) (ranks []trace.Streams) {
	run, err := native.Open(folder)
	check(err)
	for _, rank := range run.Definitions().Recorded {
		streams, err := run.Streams(rank)
		check(err)
		if extent := streams.Process().Trace; extent == nil || *extent != (trace.Extent{}) {
			check(fmt.Errorf("the trace in %s is not whole", folder))
		}
		ranks = append(ranks, streams)
	}
	return ranks
}

// readCalls reads, checks, unpacks and looks at every event of a run, and counts the calls.
func readCalls(ranks []trace.Streams) (calls int) {
	for _, streams := range ranks {
		for thread := range streams.Process().Threads {
			for batch := range streams.Events(thread, 0) {
				for i := range batch {
					if batch[i].Kind == trace.Enter {
						calls++
					}
				}
			}
		}
	}
	return calls
}

func folderSize(folder string) (bytes float64) {
	check(filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += float64(info.Size())
		}
		return err
	}))
	return bytes
}
