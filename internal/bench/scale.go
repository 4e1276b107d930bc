package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rankscope/rankscope/internal/format/native/nativetest"
)

// ranks measures the profile of a hung job of 65,536 ranks, and of a tenth of them.
func (b bench) ranks() {
	b.tenfold(nativetest.Halo{Ranks: 6554, Steps: 100, Hung: true}, nativetest.Halo{Ranks: 65536, Steps: 100, Hung: true},
		b.command("the first report", "report"), b.command("report", "report"), b.command("status", "status"))
}

// billion measures a trace of a billion calls on 4,096 ranks, and of a tenth of them.
func (b bench) billion() {
	b.tenfold(nativetest.Halo{Ranks: 4096, Steps: 4788, Traced: true}, nativetest.Halo{Ranks: 4096, Steps: 47880, Traced: true},
		b.command("the first report", "report"), b.command("status", "status"), task{"the viewer's index", b.timeline}, b.command("waits", "waits"))
}

// A task gives its wall and CPU time in seconds, and its peak memory in megabytes.
type task struct {
	name    string
	measure func(run string) (wall, cpu, megabytes float64)
}

func (b bench) command(name, command string) task {
	return task{name, func(run string) (wall, cpu, megabytes float64) {
		b.patience = 4 * time.Hour
		values := b.measured(b.rankscope, command, run, "-o", os.DevNull)
		return values["wall_seconds"], values["cpu_seconds"], values["peak_kb"] / 1e3
	}}
}

// timeline stops the viewer as soon as it can show all calls.
func (b bench) timeline(run string) (wall, cpu, megabytes float64) {
	start, viewer, cache := time.Now(), b.serve(run), filepath.Join(b.dir, "cache")
	viewer.await("calls")
	cpu, megabytes = viewer.usage()
	wall = time.Since(start).Seconds()
	viewer.stop()
	fmt.Printf("(an index of %.2f GB)\n", folderSize(cache)/1e9)
	check(os.RemoveAll(cache))
	return wall, cpu, megabytes
}

func (b bench) tenfold(small, large nativetest.Halo, tasks ...task) {
	runs := []string{filepath.Join(b.dir, "tenth"), filepath.Join(b.dir, "whole")}
	for i, job := range []nativetest.Halo{small, large} {
		check(job.Write(runs[i]))
		defer os.RemoveAll(runs[i])
		fmt.Printf("%d ranks, %d calls: %.0f MB\n", job.Ranks, job.Calls(), folderSize(runs[i])/1e6)
	}
	for _, t := range tasks {
		wall, cpu, megabytes := t.measure(runs[0])
		fmt.Printf("%-18s a tenth   %7.1f s wall %7.1f s CPU %5.0f MB\n", t.name, wall, cpu, megabytes)
		wholeWall, wholeCPU, wholeMegabytes := t.measure(runs[1])
		fmt.Printf("%-18s the whole %7.1f s wall %7.1f s CPU %5.0f MB: %.1fx the CPU time, %.1fx the memory\n",
			t.name, wholeWall, wholeCPU, wholeMegabytes, wholeCPU/cpu, wholeMegabytes/megabytes)
	}
}
