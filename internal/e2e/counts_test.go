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
}

// check profiles the job and demands that the report equal the job's own ledger.
func (job countedJob) check(t *testing.T, m mpitest.MPI) (report, mpitest.Result) {
	t.Helper()
	workDir := t.TempDir()
	runDir := filepath.Join(workDir, "run")
	command := runCommand(m, runDir, m.Launcher(job.ranks, job.program...), job.flags...)
	command.Dir, command.Env = workDir, append(command.Env, job.env...)
	result := command.Run(t).MustSucceed(t)

	got := readReport(t, runDir)
	if got.Ranks != job.ranks || !got.Complete {
		t.Errorf("ranks = %d, complete = %t; want %d, true\n%s", got.Ranks, got.Complete, job.ranks, result.Stderr)
	}
	readLedgers(t, workDir).compare(t, got)
	return got, result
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
	{source: "pcontrol.c", ranks: 2, sync: true},
	{source: "callbacks.c", ranks: 2},
	{source: "longjmp.c", ranks: 2},
}

func (p cProgram) check(t *testing.T, m mpitest.MPI, variant string, compilerFlags ...string) {
	job := countedJob{ranks: p.ranks, program: []string{compileStrictly(t, m, p.source, compilerFlags...)}}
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
		for name, flags := range map[string][]string{"plain": nil, "sync": {"--sync"}} {
			t.Run(name, func(t *testing.T) {
				_, profiled := countedJob{ranks: 2, program: []string{program}, flags: flags}.check(t, m)
				if profiled.Stdout != bare.Stdout {
					t.Errorf("the program saw\n%s\nbut without rankscope\n%s", profiled.Stdout, bare.Stdout)
				}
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
