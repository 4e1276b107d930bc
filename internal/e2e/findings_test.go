package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
)

const faultsSource = "testdata/jobs/faults.c"

// The bounds on times here are those that sleeping guarantees, or far from them. How the thresholds
// behave is tested on constructed profiles, in package findings.
func TestPlantedFaultsAreFound(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		faults := m.Compile(t, faultsSource, "-g")
		profile := func(t *testing.T, fault string, flags ...string) fullReport {
			dir, _ := record(t, m, m.Launcher(2, faults, fault), flags...)
			return readFullReport(t, dir)
		}
		expect := func(t *testing.T, r fullReport, kind string, rank int, site string) {
			t.Helper()
			place := fmt.Sprint("faults.c:", markedLine(t, faultsSource, site))
			if f := r.finding(kind); f == nil || *f.Rank != rank || !strings.Contains(f.Text, place) {
				t.Errorf("want %s on rank %d at %s, have %v", kind, rank, place, r.Findings)
			}
		}
		t.Run("healthy", func(t *testing.T) {
			if r := profile(t, "healthy"); len(r.Findings) > 0 || len(r.Warnings) > 0 || r.function("MPI_Allreduce").SyncWait != nil {
				t.Errorf("findings %v, warnings %q", r.Findings, r.Warnings)
			}
		})
		t.Run("imbalance", func(t *testing.T) {
			r := profile(t, "imbalance", "--sync")
			expect(t, r, "load_imbalance", 1, "step")
			// Rank 0 waits four times for 200 ms.
			if f := r.function("MPI_Allreduce"); f.MaxRank != 0 || f.MinRank != 1 || *f.SyncWait < 6e8 || *f.SyncWait > f.TimeNs {
				t.Errorf("%+v, of which %d ns waiting", f, *f.SyncWait)
			}
		})
		t.Run("flood", func(t *testing.T) { expect(t, profile(t, "flood"), "small_messages", 0, "flood") })
		t.Run("spin", func(t *testing.T) {
			// A library that yields in every test would take too long over so many.
			dir, _ := record(t, m, m.Launcher(2, "env", "OMPI_MCA_mpi_yield_when_idle=0", faults, "spin"))
			r := readFullReport(t, dir)
			expect(t, r, "busy_polling", 1, "spin")
			if f := r.function("MPI_Test"); f.Calls != 10000000 || f.EmptyPolls != 10000000 || f.TimeNs > r.DurationNs {
				t.Errorf("%+v in a run of %d ns", f, r.DurationNs)
			}
			if f := r.function("MPI_Irecv"); f.BytesReceived != 4 {
				t.Errorf("%+v", f)
			}
		})
		t.Run("bursts of polls", func(t *testing.T) {
			r := profile(t, "bursts")
			if f := r.function("MPI_Iprobe"); f.Calls != 10000 || f.EmptyPolls != 10000 || r.Processes[0].Work < 499e6 {
				t.Errorf("%+v, and %d ns of work", f, r.Processes[0].Work)
			}
		})
		t.Run("paused", func(t *testing.T) {
			r := profile(t, "paused", "--sync")
			expectTotals(t, r, "MPI_Allreduce", 8, 32)
			if r.finding("load_imbalance") != nil || r.Processes[1].Paused < 799e6 {
				t.Errorf("findings %v, and %d ns paused", r.Findings, r.Processes[1].Paused)
			}
		})
	})
}

func TestRanksOnOneCoreAreFound(t *testing.T) {
	m := anyMPI(t)
	_, allowed, _ := strings.Cut(readFile(t, "/proc/self/status"), "Cpus_allowed_list:\t")
	cpu := allowed[:strings.IndexAny(allowed, ",-\n")]
	dir, _ := record(t, m, m.Launcher(2, "taskset", "-c", cpu, m.Compile(t, faultsSource), "compute"))
	r := readFullReport(t, dir)
	if f := r.finding("shared_cores"); f == nil || !strings.Contains(f.Text, "ranks 0-1") || !strings.Contains(f.Text, "only on CPU "+cpu+".") {
		t.Error(r.Findings)
	}
}

// Times lie between what the program slept and what the whole command took, on either clock.
func TestTimesAreNanoseconds(t *testing.T) {
	m := anyMPI(t)
	faults := m.Compile(t, faultsSource)
	for _, clock := range []string{"", "monotonic"} {
		dir := filepath.Join(t.TempDir(), "run")
		command := runCommand(m, dir, m.Launcher(2, faults, "imbalance"))
		command.Env = append(command.Env, "RANKSCOPE_CLOCK="+clock)
		start := time.Now()
		command.Run(t).MustSucceed(t)
		took := time.Since(start)
		if r := readFullReport(t, dir); r.Processes[1].Work < 1199e6 || r.DurationNs < r.Processes[1].Work || r.DurationNs > int64(took) {
			t.Errorf("clock %q: %d ns of work in a run of %d ns, which took %v", clock, r.Processes[1].Work, r.DurationNs, took)
		}
	}
}

func TestDemo(t *testing.T) {
	for path, says := range map[string]string{"": "$ rankscope run", "PATH=/nowhere": "bundled recording"} {
		command := inJob(mpitest.All(t)[0], t.TempDir(), binary, "demo")
		command.Env = append(append(command.Env, "TMPDIR="+t.TempDir()), strings.Fields(path)...)
		result := command.Run(t).MustSucceed(t)
		// The solver really computes, so a busy machine can hide its fault. The report must then say that.
		words := strings.Join(strings.Fields(result.Stdout), " ")
		found := strings.Contains(words, "Load imbalance: rank 1") || path == "" && strings.Contains(words, "waiting for a core")
		if !strings.Contains(result.Stderr, says) || strings.Contains(result.Stderr, "warning") ||
			!found || !strings.Contains(result.Stdout, "in exchange_halo") {
			t.Error(result)
		}
	}
}
