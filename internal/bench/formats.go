package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
)

// measured is run that also gives "peak_kb". The process's own figure would include the memory of ours.
func (b bench) measured(args ...string) map[string]float64 {
	return b.run(append([]string{"time", "-f", "peak_kb %M", "-a", "-o", "/dev/stdout"}, args...)...)
}

func (b bench) report(path string) map[string]float64 {
	return b.measured(b.rankscope, "report", path, "-o", os.DevNull)
}

// archive writes a ring exchange of ten events an iteration and location, and gives its anchor.
func (b bench) archive(generator string, locations, iterations int) string {
	folder := filepath.Join(b.dir, fmt.Sprint("otf2-", locations, "-", iterations))
	b.run(generator, folder, strconv.Itoa(locations), strconv.Itoa(iterations))
	return filepath.Join(folder, "traces.otf2")
}

// otf2 measures decoding beside libotf2, and a report beside otf2-print.
func (b bench) otf2() {
	const rounds, longRounds = 9, 3
	generator, counter := b.compile("gcc", "bench/otf2_generate.c", "-lotf2"), b.compile("gcc", "bench/otf2_count.c", "-lotf2")
	short, long := b.archive(generator, 16, 125_000), b.archive(generator, 16, 1_250_000)
	var library, printing, decoding, report, longReport, tenReports best
	var peaks, longPeaks []float64
	for range rounds {
		counted := b.run(counter, short)
		library.add(counted)
		start := cpuTime()
		if events := decode(short); events != int(counted["events"]) {
			check(fmt.Errorf("decoded %d events, and libotf2 %v", events, counted["events"]))
		}
		decoding.add(map[string]float64{"cpu_seconds": (cpuTime() - start).Seconds()})
		printing.add(b.run("otf2-print", "--silent", short))
		values := b.report(short)
		peaks = append(peaks, values["peak_kb"]/1e3)
		report.add(values)
	}
	// A short run can fall into a quiet moment of the machine, so a long one is set against ten in a row.
	for range longRounds {
		values := b.report(long)
		longPeaks = append(longPeaks, values["peak_kb"]/1e3)
		longReport.add(values)
		var sum float64
		for range 10 {
			sum += b.report(short)["cpu_seconds"]
		}
		tenReports.add(map[string]float64{"cpu_seconds": sum})
	}
	const cpu = "cpu_seconds"
	fmt.Printf("OTF2, 20 million events. CPU time, best of %d.\n", rounds)
	faster := library[cpu] / decoding[cpu]
	fmt.Printf("decoding  %.3f s, libotf2 %.3f s: %.2f times as fast. Target: 2.  %s\n", decoding[cpu], library[cpu], faster, verdict(faster >= 2))
	ratio := report[cpu] / printing[cpu]
	fmt.Printf("report    %.3f s, otf2-print --silent %.3f s: %.2fx. Target: 0.4.  %s\n", report[cpu], printing[cpu], ratio, verdict(ratio <= 0.4))
	peak, longPeak := slices.Max(peaks), slices.Max(longPeaks)
	fmt.Printf("          %.3f s of wall time; at most %.1f MB. Target: 150.  %s\n", report["wall_seconds"], peak, verdict(peak < 150))
	growth := 10 * longReport[cpu] / tenReports[cpu]
	fmt.Printf("ten times the events: %.2f times the time. Target: 11.  %s\n", growth, verdict(growth <= 11))
	fmt.Printf("          %.1f to %.1f MB, against %.1f to %.1f. Target: no more.\n", slices.Min(longPeaks), longPeak, slices.Min(peaks), peak)
	check(os.RemoveAll(filepath.Dir(long)))

	wide := b.archive(generator, 10_000, 10)
	values := b.measured("prlimit", "--nofile=1024", b.rankscope, "report", wide, "-o", os.DevNull)
	fmt.Printf("10,000 locations with 1,024 file descriptors: %.2f s, %.0f MB\n", values[cpu], values["peak_kb"]/1e3)
}

// decode opens a run and takes all its events, which it counts.
func decode(path string) (events int) {
	run, err := format.Open(path)
	check(err)
	for _, rank := range run.Definitions().Recorded {
		streams, err := run.Streams(rank)
		check(err)
		for thread := range streams.Process().Threads {
			for batch := range streams.Events(thread, 0) {
				events += len(batch)
			}
		}
		check(streams.Close())
	}
	return events
}

// rma measures the analysis of two million one-sided operations beside md5sum, and its memory at ten times as many.
func (b bench) rma() {
	const rounds, ranks, operations = 15, 4, 500_000
	fmt.Printf("rma, on four ranks of DUMPI. CPU time, best of %d. Targets: 2 x md5sum, in under 100 MB that stay level.\n", rounds)
	for _, c := range []struct {
		name      string
		program   func(operations int) func(*dumpitest.Writer)
		hasTarget bool
	}{{"100 to a fence", dumpitest.Fences, true}, {"1 to a lock", dumpitest.Locks, false}} {
		for _, times := range []int{1, 10} {
			md5, analysis, size := b.besideMD5("rma", ranks, c.program(times*operations), max(rounds/times, 2))
			ratio, outcome := analysis["cpu_seconds"]/md5["cpu_seconds"], "(no target)"
			if c.hasTarget {
				outcome = verdict(ratio <= 2 && analysis["peak_kb"] < 100e3)
			}
			fmt.Printf("%2d million operations, %-14s %4.0f MB  md5sum %.3f s  rma %.3f s, %2.0f MB  %.2fx  %s\n", 2*times, c.name, size/1e6,
				md5["cpu_seconds"], analysis["cpu_seconds"], analysis["peak_kb"]/1e3, ratio, outcome)
		}
	}
}

// besideMD5 runs a command on the DUMPI trace of a program, in turn with md5sum on its files, whose size it gives too.
func (b bench) besideMD5(command string, ranks int, program func(*dumpitest.Writer), rounds int) (md5, ours best, size float64) {
	folder := filepath.Join(b.dir, "dumpi")
	check(os.Mkdir(folder, 0o777))
	meta, err := dumpitest.Write(folder, ranks, program)
	check(err)
	files, err := filepath.Glob(filepath.Join(folder, "*.bin"))
	check(err)
	for range rounds {
		md5.add(b.measured(append([]string{"md5sum"}, files...)...))
		ours.add(b.measured(b.rankscope, command, meta, "-o", os.DevNull))
	}
	size = folderSize(folder)
	check(os.RemoveAll(folder))
	return md5, ours, size
}

// dumpi measures a report on two million calls beside md5sum.
func (b bench) dumpi() {
	const rounds, ranks, calls = 15, 4, 500_000
	fmt.Printf("DUMPI, two million calls on four ranks. CPU time of a report, best of %d. Target: 1.5 x md5sum.\n", rounds)
	for _, c := range []struct {
		name    string
		program func(*dumpitest.Writer)
	}{
		{"one-sided", dumpitest.Fences(calls)},
		{"messages", dumpitest.Ring(calls, true)},
		{"messages, no statuses", dumpitest.Ring(calls, false)},
	} {
		md5, report, size := b.besideMD5("report", ranks, c.program, rounds)
		ratio := report["cpu_seconds"] / md5["cpu_seconds"]
		fmt.Printf("%-22s %3.0f MB  md5sum %.3f s  report %.3f s, %2.0f MB  %.2fx  %s\n", c.name, size/1e6,
			md5["cpu_seconds"], report["cpu_seconds"], report["peak_kb"]/1e3, ratio, verdict(ratio <= 1.5))
	}
}
