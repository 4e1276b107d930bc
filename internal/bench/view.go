package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/viewer/index"
)

// served is a viewer that is running.
type served struct {
	process *exec.Cmd
	url     string
}

func (b bench) serve(path string) served {
	process := exec.Command(b.rankscope, "view", path, "--no-open", "--cache", filepath.Join(b.dir, "cache"))
	process.Env = append(os.Environ(), "XDG_CONFIG_HOME="+b.dir)
	stdout, err := process.StdoutPipe()
	check(err)
	check(process.Start())
	url, err := bufio.NewReader(stdout).ReadString('\n')
	check(err)
	return served{process, strings.TrimSpace(url)}
}

func (s served) get(route, query string) []byte {
	response, err := http.Get(strings.Replace(s.url, "?", "api/"+route+"?"+query+"&", 1))
	check(err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if check(err); response.StatusCode != http.StatusOK {
		check(fmt.Errorf("%s?%s: %s", route, query, data))
	}
	return data
}

func (s served) await(stage string) {
	for ; ; time.Sleep(50 * time.Millisecond) {
		var run struct{ Stages map[string]index.Progress }
		if check(json.Unmarshal(s.get("run", ""), &run)); run.Stages[stage].State == index.Done {
			return
		} else if run.Stages[stage].State == index.Failed {
			check(fmt.Errorf("%s: %s", stage, run.Stages[stage].Error))
		}
	}
}

// usage gives the viewer's CPU time so far, and its peak memory.
func (s served) usage() (seconds, megabytes float64) {
	process := fmt.Sprint("/proc/", s.process.Process.Pid)
	stat, err := os.ReadFile(process + "/stat")
	check(err)
	_, fields, _ := strings.Cut(string(stat), ")")
	var user, system float64
	_, err = fmt.Sscan(strings.Join(strings.Fields(fields)[11:], " "), &user, &system)
	check(err)
	peak := peakOf(process)
	if peak == 0 {
		check(fmt.Errorf("%s/status gives no peak memory", process))
	}
	const ticksPerSecond = 100
	return (user + system) / ticksPerSecond, peak / 1e3
}

func (s served) stop() {
	check(s.process.Process.Signal(os.Interrupt))
	check(s.process.Wait())
}

// indexing gives the CPU time of the first stage alone, with nothing cached.
func (b bench) indexing(path string) map[string]float64 {
	cache := filepath.Join(b.dir, "first-stage")
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	start := cpuTime()
	location, err := format.Locate(path)
	check(err)
	x := index.Open(ctx, index.Source{Path: path, Stamp: location.Stamp, Open: location.Open}, cache, index.Calls)
	check(x.Await(index.Calls, func(float64) {}))
	seconds := (cpuTime() - start).Seconds()
	check(os.RemoveAll(cache))
	return map[string]float64{"cpu_seconds": seconds}
}

// view measures the index and the viewports of 2 million events on 16 ranks, and of 200 million on 1,024.
func (b bench) view() {
	const rounds, cpu = 2, "cpu_seconds"
	generator := b.compile("gcc", "bench/otf2_generate.c", "-lotf2")
	small, large := b.archive(generator, 16, 12_500), b.archive(generator, 1024, 19_532)
	var printing, indexing best
	for range rounds {
		printing.add(b.run("prlimit", "--nofile=4096", "otf2-print", "--silent", large))
		indexing.add(b.indexing(large))
	}
	ratio := indexing[cpu] / printing[cpu]
	fmt.Printf("view, on 200 million events. Best of %d.\n", rounds)
	fmt.Printf("index of calls %.1f s, otf2-print --silent %.1f s: %.2fx. Target: 1.  %s\n", indexing[cpu], printing[cpu], ratio, verdict(ratio <= 1))
	start, viewers := time.Now(), []served{{}, b.serve(large)}
	for _, stage := range []string{"calls", "messages", "waits"} {
		viewers[1].await(stage)
		seconds, megabytes := viewers[1].usage()
		fmt.Printf("%-8s are there after %3.0f s, %3.0f s of CPU time (%.2fx), %3.0f MB. Target: 1,000 MB.  %s\n", stage, time.Since(start).Seconds(),
			seconds, seconds/printing[cpu], megabytes, verdict(megabytes < 1000))
	}
	viewers[1].await("windows")
	fmt.Printf("the cache takes %.2f GB, and the trace %.2f GB\n", folderSize(filepath.Join(b.dir, "cache"))/1e9, folderSize(filepath.Dir(large))/1e9)
	viewers[0] = b.serve(small)
	viewers[0].await("windows")
	viewports(viewers, []int64{12_500 * 20_000, 19_532 * 20_000}, []int{16, 1024})
	for i, path := range []string{small, large} {
		viewers[i].stop()
		seconds := math.Inf(1)
		for range 9 {
			start, again := time.Now(), b.serve(path)
			again.get("layout", "")
			seconds = min(seconds, time.Since(start).Seconds())
			again.stop()
		}
		fmt.Printf("reopening the %s one takes %.0f ms\n", []string{"small", "large"}[i], 1e3*seconds)
	}
	check(os.RemoveAll(filepath.Join(b.dir, "cache")))
	check(os.RemoveAll(filepath.Dir(large)))
}

// viewports asks both viewers in turn for 16 rows of 1,600 pixels with every overlay, at each zoom.
func viewports(viewers []served, durations []int64, ranks []int) {
	const rows, zooms, rounds = 16, 16, 31
	random := rand.New(rand.NewPCG(1, 1))
	var all [2][]float64
	var worst float64
	var largest int
	for zoom := range zooms {
		var seconds [2][]float64
		for round := range rounds {
			for i, viewer := range viewers {
				width, first := durations[i]>>zoom, random.IntN(ranks[i]-rows+1)
				from := random.Int64N(durations[i] - width + 1)
				var lanes []string
				for rank := first; rank < first+rows; rank++ {
					lanes = append(lanes, fmt.Sprintf("c.%d.0,w.%[1]d.0,p.%[1]d.0", rank))
				}
				start := time.Now()
				answer := viewer.get("view", fmt.Sprintf("from=%d&until=%d&pixels=1600&lanes=%s&messages=1&collectives=1&colour=%s",
					from, from+width, strings.Join(lanes, ","), []string{"kind", "time"}[round%2]))
				seconds[i], largest = append(seconds[i], time.Since(start).Seconds()), max(largest, len(answer))
			}
		}
		for i := range seconds {
			slices.Sort(seconds[i])
			all[i] = slices.Sorted(slices.Values(append(all[i], seconds[i]...)))
		}
		worst = max(worst, median(seconds[1])/median(seconds[0]))
	}
	percentile := func(sorted []float64) float64 { return 1e3 * sorted[len(sorted)*95/100] }
	fmt.Printf("a viewport takes at most %.2f times as long on the large trace, by the median of a zoom. Target: 2.  %s\n", worst, verdict(worst <= 2))
	fmt.Printf("95th percentile: %.1f ms on the small, %.1f ms on the large; the largest answer has %d kB\n", percentile(all[0]), percentile(all[1]), largest/1000)
}
