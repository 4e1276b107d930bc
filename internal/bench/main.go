// Command bench measures what rankscope costs, side by side with bare runs. docs/performance.md has the
// method. Run it from the top of the repository, on an idle machine.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// bench is a scratch folder, and the rankscope to be measured.
type bench struct {
	dir, rankscope string
	pairs          int
	patience       time.Duration // with one command
}

func main() {
	log.SetFlags(0)
	pairs := flag.Int("pairs", 101, "how many pairs of runs to make of each application")
	only := flag.String("only", "calls,timers,tracing,reading,otf2,dumpi,rma,waits,gains,view,samples,applications,sampling,memory,start,ranks",
		"the parts to run; billion takes an hour, and has to be asked for")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: bench [flags] RANKSCOPE")
	}
	dir, err := os.MkdirTemp("", "rankscope-bench-")
	check(err)
	defer os.RemoveAll(dir)
	b := bench{dir, absolute(flag.Arg(0)), *pairs, 5 * time.Minute}
	parts := map[string]func(){"calls": b.calls, "timers": b.timers, "tracing": b.tracing, "reading": b.reading, "otf2": b.otf2, "dumpi": b.dumpi,
		"rma": b.rma, "waits": b.waits, "gains": b.gains, "view": b.view, "samples": b.samples, "applications": b.applications, "sampling": b.sampling,
		"memory": b.memory, "start": b.start, "ranks": b.ranks, "billion": b.billion}
	for name := range strings.SplitSeq(*only, ",") {
		if parts[name] == nil {
			log.Fatalf("there is no part %q", name)
		}
		parts[name]()
		fmt.Println()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func absolute(path string) string {
	path, err := filepath.Abs(path)
	check(err)
	return path
}

// run returns the "name number" lines of a command's output, and its own times as "wall_seconds" and "cpu_seconds".
func (b bench) run(args ...string) map[string]float64 {
	command := exec.Command("timeout", append([]string{fmt.Sprint(b.patience.Seconds())}, args...)...)
	command.Dir = b.dir
	command.Env = append(os.Environ(), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_oob_tcp_if_include=lo", "UCX_TLS=self,sm", "HYDRA_IFACE=lo")
	var stderr strings.Builder
	command.Stderr = &stderr
	start := time.Now()
	output, err := command.Output()
	if err != nil {
		log.Fatalf("%q: %v\n%s%s", args, err, output, &stderr)
	}
	values := map[string]float64{"wall_seconds": time.Since(start).Seconds(),
		"cpu_seconds": (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()}
	for line := range strings.Lines(string(output)) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		number, _, _ := strings.Cut(rest, " ")
		if value, err := strconv.ParseFloat(number, 64); err == nil {
			values[name] = value
		}
	}
	return values
}

// record runs a job under rankscope, and makes sure that it was recorded.
func (b bench) record(name string, job []string, flags ...string) (folder string, values map[string]float64) {
	folder = filepath.Join(b.dir, name)
	values = b.run(slices.Concat([]string{b.rankscope, "run", "-o", folder}, flags, []string{"--"}, job)...)
	_, err := os.Stat(filepath.Join(folder, "names.json"))
	check(err)
	return folder, values
}

// profile is record with no use for the folder.
func (b bench) profile(job []string, flags ...string) map[string]float64 {
	folder, values := b.record("run", job, flags...)
	check(os.RemoveAll(folder))
	return values
}

func (b bench) compile(compiler, source string, flags ...string) string {
	output := filepath.Join(b.dir, compiler+"-"+filepath.Base(source)+".out")
	b.run(append([]string{compiler, "-g", "-O2", absolute(source), "-o", output}, flags...)...)
	return output
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}
