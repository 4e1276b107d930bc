package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

func TestBothForms(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		ring := m.Compile(t, ringSource)
		script := writeFile(t, t.TempDir(), "wrapper", ring+"\n") // with no "#!" line
		for name, job := range map[string][]string{
			"round":            slices.Concat([]string{binary, "run", "--"}, m.Launcher(3, ring)),
			"round a script":   slices.Concat([]string{binary, "run"}, m.Launcher(3, "sh", script)),
			"under":            m.Launcher(3, binary, "run", ring),
			"under a script":   m.Launcher(3, binary, "run", "--sync", script),
			"round and under":  slices.Concat([]string{binary, "run", "--"}, m.Launcher(3, binary, "run", ring)),
			"under with an -o": m.Launcher(3, binary, "run", "-o", "rankscope-chosen", ring),
		} {
			t.Run(name, func(t *testing.T) {
				dir := t.TempDir()
				result := inJob(m, dir, job...).Run(t).MustSucceed(t)
				if result.Stdout != "sum 3\n" || strings.Count(result.Stderr, "3 on 1 host") != 1 {
					t.Errorf("want the program's output and one report:\n%v", result)
				}
				expectRing(t, readFullReport(t, onlyRun(t, dir)), 3)
			})
		}
	})
}

func TestOneKeeperStaysUnderTheLauncher(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		job := m.Launcher(4, binary, "run", "sh", "-c", "readlink /proc/$PPID/exe")
		result := inJob(m, t.TempDir(), job...).Run(t).MustSucceed(t)
		if strings.Count(result.Stdout, "\n") != 4 || strings.Count(result.Stdout, binary) != 1 {
			t.Errorf("want rankscope as the parent of one of four ranks:\n%v", result)
		}
	})
}

func TestOnlySomeRanksProbed(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		if m.Run(t, 1, "true", ":", "-n", "1", "true").Signal == syscall.SIGSEGV {
			t.Skip("this launcher crashes on two programs, as Debian 13's does")
		}
		ring := m.Compile(t, ringSource)
		for name, c := range map[string]struct {
			first, second []string
			missing       []int
		}{
			"the first":            {[]string{binary, "run", "--sync", ring}, []string{ring}, []int{1}},
			"the second":           {[]string{ring}, []string{binary, "run", ring}, []int{0}},
			"both, one has --sync": {[]string{binary, "run", ring}, []string{binary, "run", "--sync", ring}, nil},
		} {
			t.Run(name, func(t *testing.T) {
				dir := t.TempDir()
				job := slices.Concat(m.Launcher(1, c.first...), []string{":", "-n", "1"}, c.second)
				result := inJob(m, dir, job...).Run(t).MustSucceed(t)
				r := readFullReport(t, onlyRun(t, dir))
				if result.Stdout != "sum 1\n" || r.Ranks != 2 || !slices.Equal(r.Missing, c.missing) || r.Complete != (c.missing == nil) {
					t.Errorf("%d ranks, missing %v, complete=%t:\n%v", r.Ranks, r.Missing, r.Complete, result)
				}
				if c.missing != nil && !strings.Contains(result.Stderr, fmt.Sprint("no recording of rank ", c.missing[0])) {
					t.Errorf("the report does not name the missing rank:\n%v", result)
				}
				if asked := slices.Contains(job, "--sync"); asked != strings.Contains(result.Stderr, "--sync had no effect") {
					t.Errorf("the report is wrong about --sync:\n%v", result)
				}
				expectRingOn(t, r, int64(2-len(c.missing)))
			})
		}
	})
}

func TestEachLaunchHasItsOwnRecording(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		ring := m.Compile(t, ringSource)
		launch := func(n int) string { return strings.Join(m.Launcher(n, ring), " ") }
		script := fmt.Sprintf("set -e; %s; %s; %s & %s; wait", launch(2), launch(3), launch(2), launch(2))
		dir, _ := record(t, m, []string{"sh", "-c", script})
		for folder, ranks := range map[string]int{".": 2, "2": 3, "3": 2, "4": 2} {
			expectRing(t, readFullReport(t, filepath.Join(dir, folder)), ranks)
		}
		if warnings := readFullReport(t, dir).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "first of 4") {
			t.Errorf("the first launch does not point to the others: %q", warnings)
		}
	})
}

func TestSpawnedJobHasItsOwnRecording(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		job := m.Launcher(2, m.Compile(t, "testdata/jobs/spawn.c"))
		if m.Family == mpitest.OpenMPI {
			job = slices.Insert(job, 1, "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo")
		} else if m.Name == "mpich4" {
			t.Skip("Debian's MPICH is built on UCX, and cannot spawn")
		} else {
			job = append([]string{"env", "MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo"}, job...)
		}
		dir, _ := record(t, m, job, "--sync")
		parents, children := readFullReport(t, dir), readFullReport(t, filepath.Join(dir, "2"))
		expectTotals(t, parents, "MPI_Comm_spawn", 2, 0)
		expectTotals(t, parents, "MPI_Send", 2, 8)
		expectTotals(t, children, "MPI_Recv", 2, 0)
		expectTotals(t, children, "MPI_Allreduce", 2, 8)
		if len(parents.Messages) > 0 || !parents.Complete || !children.Complete {
			t.Errorf("messages %v; complete: %t and %t", parents.Messages, parents.Complete, children.Complete)
		}
	})
}

func TestProgramFoundAsTheLauncherFindsIt(t *testing.T) {
	m := mpitest.All(t)[0] // Open MPI also looks in the working directory
	dir := t.TempDir()
	program := readFile(t, m.Compile(t, ringSource))
	for _, name := range []string{"bare-name", "Re=100/ring"} {
		writeFile(t, dir, name, program)
		folder := filepath.Join(t.TempDir(), "run")
		command := runCommand(m, folder, m.Launcher(2, name))
		command.Dir = dir
		command.Run(t).MustSucceed(t)
		expectRing(t, readFullReport(t, folder), 2)
	}
}

func TestAwkwardPaths(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		home := filepath.Join(t.TempDir(), `my runs: 100% "é" $HOME+`)
		ring := writeFile(t, home, "my ring", readFile(t, m.Compile(t, ringSource, "-g")))
		// The cache is the shared one, reached by a path that LD_PRELOAD cannot hold either.
		cache := filepath.Join(home, "my cache")
		record(t, m, m.Launcher(1, ring)) // so that it exists
		if err := os.Symlink(cacheDir, cache); err != nil {
			t.Fatal(err)
		}
		for i, job := range [][]string{
			slices.Concat([]string{binary, "run", "-o", "out 0", "--"}, m.Launcher(2, ring)),
			m.Launcher(2, binary, "run", "-o", "out 1", ring),
		} {
			command := inJob(m, home, job...)
			command.Env = append(command.Env, "XDG_CACHE_HOME="+cache, "TMPDIR="+t.TempDir())
			command.Run(t).MustSucceed(t)
			r := readFullReport(t, filepath.Join(home, fmt.Sprint("out ", i)))
			expectRing(t, r, 2)
			if r.Sites[0].Line == 0 {
				t.Errorf("a site has no line: %+v", r.Sites[0])
			}
		}
	})
}

func TestAnotherToolKeepsWorking(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		tool := m.Compile(t, "testdata/jobs/other_tool.c", "-shared", "-fPIC")
		ring := m.Compile(t, ringSource, "-g")
		option := []string{"-genv", "LD_PRELOAD", tool}
		if m.Family == mpitest.OpenMPI {
			option = []string{"-x", "LD_PRELOAD=" + tool}
		}
		for name, c := range map[string]struct{ env, job []string }{
			"preloaded":              {[]string{"LD_PRELOAD=" + tool}, m.Launcher(2, ring)},
			"preloaded by an option": {nil, m.Launcher(2, append(option, ring)...)},
			"linked":                 {nil, m.Launcher(2, m.Compile(t, ringSource, "-g", tool))},
		} {
			t.Run(name, func(t *testing.T) {
				dir := filepath.Join(t.TempDir(), "run")
				command := runCommand(m, dir, c.job)
				command.Env = append(command.Env, c.env...)
				if result := command.Run(t).MustSucceed(t); strings.Count(result.Stdout, "tool saw 3\n") != 2 {
					t.Errorf("the other tool missed calls:\n%v", result)
				}
				r := readFullReport(t, dir)
				expectRing(t, r, 2)
				for _, site := range r.Sites {
					if site.Name == "MPI_Allreduce" && site.Line != markedLine(t, ringSource, "allreduce") {
						t.Errorf("the site is not the program's: %+v", site)
					}
				}
			})
		}
	})
}

func TestAddressSanitizer(t *testing.T) {
	m := anyMPI(t)
	// Some kernels randomise addresses more widely than this sanitizer's runtime can bear.
	// It also crashes on UCX's reading of another process.
	job := m.Launcher(2, "env", "ASAN_OPTIONS=detect_leaks=0", "UCX_TLS=self,posix", "setarch", "-R", m.Compile(t, ringSource, "-fsanitize=address"))
	for _, flags := range [][]string{nil, {"--memory"}} {
		dir, _ := record(t, m, job, flags...)
		expectRing(t, readFullReport(t, dir), 2)
	}
}

func TestJobKeepsItsInputOutputAndStatus(t *testing.T) {
	command := rankscope("run", "sh", "-c", "tr a-z A-Z; echo oops >&2; exit 42")
	command.Dir, command.Stdin = t.TempDir(), "hello\n"
	if result := command.Run(t); result.Stdout != "HELLO\n" || !strings.Contains(result.Stderr, "oops\n") || result.ExitCode != 42 {
		t.Error(result)
	}
	command = rankscope("run", "sh", "-c", "ulimit -c 0; kill -SEGV $$")
	command.Dir = t.TempDir()
	if result := command.Run(t); result.Signal != syscall.SIGSEGV || strings.Contains(result.Stderr, "goroutine") {
		t.Error(result)
	}
}

func TestSignalReachesTheJobOnce(t *testing.T) {
	command := rankscope("run", plainC(t, "signals", "testdata/jobs/signals.c"))
	command.Dir = t.TempDir()
	process := command.Start(t)
	process.AwaitOutput(t, "got 0")
	process.Signal(t, syscall.SIGUSR1)
	process.AwaitOutput(t, "got 1")
	process.SignalGroup(t, syscall.SIGUSR1)
	process.AwaitOutput(t, "got 2")
	process.Signal(t, syscall.SIGUSR2) // rankscope relays in order, so a repeat of the last would come first
	if result := process.Wait(t); !strings.HasSuffix(result.Stdout, "total 2\n") {
		t.Error(result)
	}
}

// With one port to listen on, all of Hydra's jobs look alike.
func TestJobsWithTheSameIdentityUnderHydra(t *testing.T) {
	m := anyMPI(t)
	ring, dir := m.Compile(t, ringSource), t.TempDir()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := listener.Addr().(*net.TCPAddr).Port
	listener.Close()
	run := func(flags ...string) mpitest.Result {
		job := m.Launcher(2, slices.Concat([]string{binary, "run"}, flags, []string{ring})...)
		return inJob(m, dir, append([]string{"env", fmt.Sprintf("MPIEXEC_PORT_RANGE=%d:%d", port, port+20)}, job...)...).Run(t)
	}
	for range 2 {
		if result := run().MustSucceed(t); !strings.Contains(result.Stderr, "2 on 1 host") {
			t.Error(result)
		}
	}
	if runs, _ := filepath.Glob(filepath.Join(dir, "rankscope-*")); len(runs) != 2 {
		t.Errorf("want two folders, have %q", runs)
	}
	run("-o", "chosen").MustSucceed(t)
	expectMessage(t, run("-o", "chosen"), "not an empty folder")
}

func TestHydraWithAPortForPMI(t *testing.T) {
	m := anyMPI(t)
	dir := t.TempDir()
	inJob(m, dir, slices.Insert(m.Launcher(2, binary, "run", m.Compile(t, ringSource)), 1, "-pmi-port")...).Run(t).MustSucceed(t)
	expectRing(t, readFullReport(t, onlyRun(t, dir)), 2)
}

// This is what comes of a launcher that the program's MPI does not understand.
func TestSeveralJobsOfOneRankArePointedOut(t *testing.T) {
	m := anyMPI(t)
	ring := m.Compile(t, ringSource)
	if _, result := record(t, m, []string{"sh", "-c", ring + " & " + ring + "; wait"}); !strings.Contains(result.Stderr, "launcher belongs to another MPI") {
		t.Error(result)
	}
}
