package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

// countedJob is a program of testdata/counts, which writes down what the report must say of it.
type countedJob struct {
	ranks   int
	program []string
	flags   []string // of "rankscope run"
	env     []string
	// unmatched is what the program leaves over on purpose.
	unmatched leftovers
	also      func(*testing.T, report, mpitest.Result) // further checks; may be nil
}

// check records the job and demands that the report equal the job's own ledger. A traced run has a profile too, so the
// short suite only traces with MPICH, which has more functions, and only profiles with Open MPI.
func (job countedJob) check(t *testing.T, m mpitest.MPI) {
	if mpitest.HasConda() || isOpenMPI(m) {
		t.Run("profiled", func(t *testing.T) { job.checkProfile(t, m) })
	}
	if mpitest.HasConda() || !isOpenMPI(m) {
		t.Run("traced", func(t *testing.T) {
			runDir, want := job.checkProfile(t, m, "--trace")
			want.compare(t, readReport(t, runDir, "--from", "0"))
			checkTrace(t, runDir, job.unmatched)
		})
	}
}

func (job countedJob) checkProfile(t *testing.T, m mpitest.MPI, flags ...string) (runDir string, want ledger) {
	t.Helper()
	workDir := t.TempDir()
	runDir = filepath.Join(workDir, "run")
	command := runCommand(m, runDir, m.Launcher(job.ranks, job.program...), slices.Concat(job.flags, flags)...)
	command.Dir, command.Env = workDir, append(command.Env, job.env...)
	result := command.Run(t).MustSucceed(t)

	got := readReport(t, runDir)
	if got.Ranks != job.ranks || !got.Complete {
		t.Errorf("ranks = %d, complete = %t; want %d, true\n%s", got.Ranks, got.Complete, job.ranks, result.Stderr)
	}
	want = readLedgers(t, workDir)
	want.compare(t, got)
	if job.also != nil {
		job.also(t, got, result)
	}
	return runDir, want
}

func countsSource(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", "counts", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// compileStrictly builds a C or C++ program of testdata/counts.
func compileStrictly(t *testing.T, m mpitest.MPI, name string, flags ...string) string {
	t.Helper()
	strict := []string{"-g", "-pthread", "-Wall", "-Wextra", "-Werror"}
	return m.Compile(t, countsSource(t, name), slices.Concat(strict, flags)...)
}

func hasMPI4Calls(m mpitest.MPI) bool { return m.MPI4 || m.Name == "openmpi5" }
func hasMPI41(m mpitest.MPI) bool     { return m.MPI4 && m.Name != "mpich4" }
func hasSessions(m mpitest.MPI) bool  { return m.Sessions }
func isOpenMPI(m mpitest.MPI) bool    { return m.Family == mpitest.OpenMPI }

// eachThat runs test as a subtest for the libraries that meet a condition, or for all if it is nil.
func eachThat(t *testing.T, meets func(mpitest.MPI) bool, test func(*testing.T, mpitest.MPI)) {
	t.Helper()
	all := mpitest.All(t)
	if meets != nil {
		all = slices.DeleteFunc(all, func(m mpitest.MPI) bool { return !meets(m) })
	}
	if len(all) == 0 {
		t.Skipf("needs a library that comes with %s", mpitest.CondaVariable)
	}
	for _, m := range all {
		t.Run(m.Name, func(t *testing.T) { test(t, m) })
	}
}

type cProgram struct {
	source string
	ranks  int
	needs  func(mpitest.MPI) bool
	large  bool // also built with the large-count forms
	sync   bool // also run with --sync, which must change no count

	unmatched leftovers
}

var cPrograms = []cProgram{
	{source: "point_to_point.c", ranks: 2, large: true},
	{source: "isendrecv.c", ranks: 2, large: true, needs: hasMPI4Calls},
	{source: "partitioned.c", ranks: 2, needs: hasMPI4Calls},
	{source: "buffer_flush.c", ranks: 2, large: true, needs: hasMPI41},
	{source: "completion.c", ranks: 2},
	{source: "many_requests.c", ranks: 2},
	{source: "cancel.c", ranks: 2},
	{source: "datatypes.c", ranks: 2},
	{source: "communicators.c", ranks: 4},
	{source: "ports.c", ranks: 2, needs: isOpenMPI}, // MPICH over UCX cannot open a port reliably.
	{source: "collectives.c", ranks: 4, large: true, sync: true},
	{source: "intercomm_collectives.c", ranks: 4, large: true, sync: true},
	{source: "neighbor_collectives.c", ranks: 4, large: true, sync: true},
	{source: "one_sided.c", ranks: 2, large: true},
	{source: "file_io.c", ranks: 2, large: true, sync: true},
	{source: "sessions.c", ranks: 3, sync: true, needs: hasSessions},
	{source: "threads.c", ranks: 2, sync: true},
	// Each rank pauses for one send and one receive, and then exchanges twice. One rank misses a collective.
	{source: "pcontrol.c", ranks: 2, sync: true, unmatched: leftovers{Sends: 2, Receives: 2, Doubtful: 4, Partial: 1}},
	{source: "callbacks.c", ranks: 2},
	{source: "longjmp.c", ranks: 2},
}

func (p cProgram) check(t *testing.T, m mpitest.MPI, variant string, compilerFlags ...string) {
	job := countedJob{ranks: p.ranks, program: []string{compileStrictly(t, m, p.source, compilerFlags...)}, unmatched: p.unmatched}
	t.Run(variant, func(t *testing.T) { job.check(t, m) })
	if p.sync {
		job.flags = []string{"--sync"}
		t.Run(variant+"_sync", func(t *testing.T) { job.check(t, m) })
	}
}

func TestCountsInC(t *testing.T) {
	for _, p := range cPrograms {
		t.Run(strings.TrimSuffix(p.source, ".c"), func(t *testing.T) {
			eachThat(t, p.needs, func(t *testing.T, m mpitest.MPI) {
				p.check(t, m, "int")
				if p.large && m.MPI4 {
					p.check(t, m, "large", "-DLARGE_COUNTS")
				}
			})
		})
	}
}

// Unlike Open MPI's default I/O layer, ROMIO calls MPI itself.
func TestCountsWithROMIOInOpenMPI(t *testing.T) {
	eachThat(t, isOpenMPI, func(t *testing.T, m mpitest.MPI) {
		program := compileStrictly(t, m, "file_io.c", "-DOPEN_MPI_ROMIO")
		countedJob{ranks: 2, program: []string{program}, env: []string{"OMPI_MCA_io=^ompio"}}.check(t, m)
	})
}

func TestCountsOfHugeMessage(t *testing.T) {
	if !mpitest.HasConda() {
		t.Skipf("needs over 2 GiB of memory, so runs only with %s", mpitest.CondaVariable)
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		countedJob{ranks: 2, program: []string{compileStrictly(t, m, "huge_message.c")}}.check(t, m)
	})
}

func TestCountsOfFailedCalls(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		program := compileStrictly(t, m, "errors.c")
		bare := mpitest.Command{Args: m.Launcher(2, program), Env: m.Env(), Dir: t.TempDir()}.Run(t).MustSucceed(t)
		if !strings.Contains(bare.Stdout, "handler: ") {
			t.Fatalf("the bare run shows no errors: %v", bare)
		}
		sameOutput := func(t *testing.T, _ report, recorded mpitest.Result) {
			if recorded.Stdout != bare.Stdout {
				t.Errorf("the program saw\n%s\nbut without rankscope\n%s", recorded.Stdout, bare.Stdout)
			}
		}
		for name, flags := range map[string][]string{"plain": nil, "sync": {"--sync"}} {
			t.Run(name, func(t *testing.T) {
				countedJob{ranks: 2, program: []string{program}, flags: flags, also: sameOutput}.check(t, m)
			})
		}
	})
}

func TestCountsFromPlugin(t *testing.T) {
	eachThat(t, hasMPI4Calls, func(t *testing.T, m mpitest.MPI) {
		host := compileStrictly(t, m, "plugin_host.c", "-ldl")
		for _, binding := range []string{"lazy", "now"} {
			t.Run(binding, func(t *testing.T) {
				plugin := compileStrictly(t, m, "plugin.c", "-shared", "-fPIC", "-Wl,-z,"+binding)
				countedJob{ranks: 2, program: []string{host, plugin}}.check(t, m)
			})
		}
	})
}
