package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/trace"
)

const phasesSource = "testdata/jobs/phases.c"

// form makes the command line of a job that records in the folder "run" of its working directory.
type form func(flags []string, program ...string) []string

// eachForm runs a test round the launcher and under it.
func eachForm(t *testing.T, launcher func(program ...string) []string, test func(t *testing.T, job form, under bool)) {
	run := []string{"env", "XDG_CACHE_HOME=" + cacheDir, binary, "run", "-o", "run"}
	t.Run("round", func(t *testing.T) {
		test(t, func(flags []string, program ...string) []string {
			return slices.Concat(run, flags, launcher(program...))
		}, false)
	})
	t.Run("under", func(t *testing.T) {
		test(t, func(flags []string, program ...string) []string {
			return launcher(slices.Concat(run, flags, program)...)
		}, true)
	})
}

func onThisHost(m mpitest.MPI, ranks int) func(...string) []string {
	return func(program ...string) []string { return m.Launcher(ranks, program...) }
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func readManifestIn(t *testing.T, dir string) (m native.Manifest) {
	t.Helper()
	if err := json.Unmarshal([]byte(readFile(t, filepath.Join(dir, "run", "run.json"))), &m); err != nil {
		t.Fatal(err)
	}
	return m
}

func readProcessesIn(t *testing.T, dir string) (processes []*trace.Process) {
	t.Helper()
	run, err := native.Open(filepath.Join(dir, "run"))
	if err != nil {
		t.Fatal(err)
	}
	for _, rank := range run.Definitions().Recorded {
		p, err := run.Process(rank)
		if err != nil {
			t.Fatal(err)
		}
		processes = append(processes, p)
	}
	return processes
}

func TestKeeperNotesWhoDiedFirst(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		ring := m.Compile(t, ringSource)
		eachForm(t, onThisHost(m, 2), func(t *testing.T, job form, under bool) {
			for victim, name := range []string{"0", "1"} {
				dir := t.TempDir()
				result := inJob(m, dir, job(nil, ring, "kill", name)...).Run(t)
				processes := readProcessesIn(t, dir)
				first, second := processes[victim].Died, processes[1-victim].Died
				// Under the launcher the keeper is killed with the other ranks, and Hydra may be the first to get a core.
				if first.IsZero() && (!under || m.Family == mpitest.OpenMPI) || second.IsZero() && !under ||
					!second.IsZero() && !second.After(first) {
					t.Errorf("rank %d died at %v, and the other at %v:\n%v", victim, first, second, result)
				}
				if stopped := readManifestIn(t, dir).Stopped; !stopped.IsZero() && (!under || !stopped.After(first)) {
					t.Errorf("a crash at %v is taken for a stop at %v", first, stopped)
				}
			}
		})
	})
}

func TestKeeperNotesLifeAndAStopBeforeItIsKilled(t *testing.T) {
	m := mpitest.All(t)[0]
	phases := m.Compile(t, phasesSource)
	dir := t.TempDir()
	// The script outlives SIGTERM.
	job := slices.Concat([]string{binary, "run", "-o", "run", "sh", "-c", `trap "" TERM; "$@"`, "sh"}, m.Launcher(2, phases, "pids", "poll"))
	process := inJob(m, dir, job...).Start(t)
	process.AwaitOutput(t, "ready")
	ready := time.Now()
	eventually(t, "both ranks are noted as alive", func() bool {
		return !slices.ContainsFunc(readProcessesIn(t, dir), func(p *trace.Process) bool { return !p.Alive.After(ready) })
	})
	process.Signal(t, syscall.SIGTERM)
	eventually(t, "the stop is recorded", func() bool { return readManifestIn(t, dir).StopSignal == "SIGTERM" })
	if manifest := readManifestIn(t, dir); !manifest.Stopped.After(ready) || !manifest.Ended.IsZero() || manifest.OnHang {
		t.Errorf("%+v", manifest)
	}
}

func TestJobInheritsNoDescriptorOfOurs(t *testing.T) {
	list := []string{"ls", "/proc/self/fd"}
	command := rankscope(append([]string{"run", "--scratch", t.TempDir(), "--hang-after", "1s"}, list...)...)
	command.Dir = t.TempDir()
	if with, without := command.Run(t), (mpitest.Command{Args: list}).Run(t); with.Stdout != without.Stdout {
		t.Errorf("%v\n%v", with, without)
	}
}

func TestRunFlagsReachTheProbe(t *testing.T) {
	for flags, want := range map[string]string{
		"": "0,,0", "--trace": "10000000000,,0", "--trace --max-size 1GiB": "1073741824,,0",
		"--scratch /a+b --hang-after 1m": "0,/a%2Bb,15000",
	} {
		show := []string{"sh", "-c", `printf %s "$RANKSCOPE_TRACE,${RANKSCOPE_SCRATCH-unset},$RANKSCOPE_HEARTBEAT_MS"`}
		command := rankscope(slices.Concat([]string{"run"}, strings.Fields(flags), show)...)
		command.Dir, command.Env = t.TempDir(), append(command.Env, "RANKSCOPE_TRACE=1", "RANKSCOPE_SCRATCH=/old")
		if result := command.Run(t); result.Stdout != want {
			t.Errorf("want %q:\n%v", want, result)
		}
	}
	for _, flags := range []string{"--max-size 1G", "--trace --max-size 0", "--trace --max-size much", "--kill-on-hang",
		"--hang-after 0s", "--hang-after -1s", "--hang-after 60", "--scratch="} {
		command := rankscope(strings.Fields("run " + flags + " echo started")...)
		command.Dir = t.TempDir()
		if result := command.Run(t); result.ExitCode != 2 || result.Stdout != "" {
			t.Error(result)
		}
	}
}

// isHome looks without reading the run, since a reader would bring files home itself.
func isHome(dir string, ranks ...string) bool {
	return !slices.ContainsFunc(ranks, func(rank string) bool {
		info, err := os.Lstat(filepath.Join(dir, "run", "ranks", rank+".rank"))
		return err != nil || !info.Mode().IsRegular()
	})
}

func TestFilesComeHomeThoughTheKeeperNeverHeardOfThem(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		eachForm(t, onThisHost(m, 2), func(t *testing.T, job form, _ bool) {
			dir := t.TempDir()
			inJob(m, dir, job([]string{"--scratch", "disk"}, "env", "-u", "RANKSCOPE_KEEPER", m.Compile(t, ringSource), "kill")...).Run(t)
			eventually(t, "the files have moved", func() bool { return isHome(dir, "0", "1") })
		})
	})
}

func TestFilesComeHomeFromScratch(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		ring := m.Compile(t, ringSource)
		eachForm(t, onThisHost(m, 2), func(t *testing.T, job form, under bool) {
			for _, how := range [][]string{nil, {"kill"}, {"hang"}} {
				dir, scratch := t.TempDir(), filepath.Join(t.TempDir(), "local disk")
				process := inJob(m, dir, job([]string{"--trace", "--scratch", scratch}, append([]string{ring}, how...)...)...).Start(t)
				if slices.Contains(how, "hang") {
					if process.AwaitOutput(t, "hanging"); isHome(dir, "0") {
						t.Error("the scratch folder is not used")
					}
					process.Signal(t, syscall.SIGTERM) // a time limit
				}
				result := process.Wait(t)
				if (how == nil || !under) && !isHome(dir, "0", "1") {
					t.Errorf("%q: the files are not home when the job ends:\n%v", how, result)
				}
				eventually(t, "the files have moved", func() bool {
					left, _ := filepath.Glob(filepath.Join(scratch, "*"))
					return isHome(dir, "0", "1") && len(left) == 0
				})
				if r := readFullReport(t, filepath.Join(dir, "run")); how != nil {
					expectCutShortRing(t, r)
				} else if expectRing(t, r, 2); strings.Count(result.Stderr, "2 on 1 host") != 1 {
					t.Error(result)
				}
			}
		})
	})
}
