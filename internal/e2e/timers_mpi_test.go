package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

func buildParallel(t *testing.T, m mpitest.MPI) string {
	t.Helper()
	return m.Compile(t, timersSource("parallel.c"), sdkFlags(sharedSDK(t), "-pthread", "-lgptl", "-lrankscope")...)
}

// callRow is the row of one call, by GPTL's table of bytes.
func callRow(name string, bytes int) []string {
	if bytes == 0 {
		return []string{"MPI_" + name + " 1"}
	}
	return []string{fmt.Sprintf("MPI_%s 1 %.3e", name, float64(bytes))}
}

func syncedRows(name string, bytes int) []string {
	return append([]string{"sync_" + name + " 1"}, callRow(name, bytes)...)
}

// ifRoot picks the bytes of a collective's root, or those of the other ranks.
func ifRoot(isRoot bool, root, others int) int {
	if isRoot {
		return root
	}
	return others
}

func wrappedRows(rank, ranks int) []string {
	const n = 400000
	others, root := ranks-1, rank == 0
	first, receive := []string(nil), syncedRows("Recv", n)
	if rank == 1 {
		first, receive = []string{"sync_Recv 3", "MPI_Recv 3 4.000e+05"}, nil
	} else if ranks == 2 {
		first = slices.Concat(callRow("Send", n), callRow("Ssend", n))
	}
	rows := []string{"total 1"}
	for _, row := range slices.Concat(first, callRow("Sendrecv", 2*n), callRow("Irecv", n), callRow("Iprobe", 0), callRow("Isend", n),
		callRow("Waitall", 0), callRow("Issend", n), callRow("Probe", 0), receive, callRow("Wait", 0), callRow("Test", 0),
		callRow("Barrier", 0), syncedRows("Bcast", n), syncedRows("Allreduce", 2*n), syncedRows("Gather", ifRoot(root, n+n*others, n)),
		syncedRows("Gatherv", ifRoot(root, n*others, n)), syncedRows("Scatter", ifRoot(root, 2*n, n)),
		syncedRows("Scatterv", ifRoot(root, n+n*others, 2*n)), syncedRows("Alltoall", 8*others), syncedRows("Alltoallv", 8*others),
		syncedRows("Reduce", n), syncedRows("Allgather", 2*n*others), syncedRows("Allgatherv", 2*n*others)) {
		rows = append(rows, "  "+row)
	}
	return rows
}

func TestGPTLsWrappedFunctionsFromFortran(t *testing.T) {
	eachThat(t, func(m mpitest.MPI) bool { return m.FortranModules }, func(t *testing.T, m mpitest.MPI) {
		program := m.Compile(t, timersSource("wrapped.F90"), sdkFlags(sharedSDK(t), "-lgptlf", "-lgptl")...)
		check := func(t *testing.T, ranks int, flags ...string) scenario {
			s := play(t, m, m.Launcher(ranks, program), flags...)
			s.MustSucceed(t)
			for rank := range ranks {
				expectLines(t, readTiming(t, s.dir, fmt.Sprintf("timing.%06d", rank)).threads[0].sketch(), wrappedRows(rank, ranks)...)
			}
			return s
		}
		for _, ranks := range []int{1, 2} {
			t.Run(fmt.Sprint(ranks), func(t *testing.T) {
				s := check(t, ranks)
				if left, _ := os.ReadDir(s.dir); len(left) != ranks || s.Stderr != "" {
					t.Errorf("it left %v: %v", left, s.Result)
				}
			})
		}
		t.Run("linked and preloaded", func(t *testing.T) {
			r := readFullReport(t, check(t, 2, "--trace").run)
			expectTotals(t, r, "total", 2, 0)
			expectTotals(t, r, "MPI_Init", 2, 0)
			expectTotals(t, r, "MPI_Sendrecv", 2, 800000)
			expectTotals(t, r, "MPI_Barrier", 2, 0)
			expectTotals(t, r, "MPI_Probe", 2, 0)
			if r.Ranks != 2 || !r.Complete {
				t.Errorf("%d ranks, complete=%t", r.Ranks, r.Complete)
			}
		})
	})
}

func TestGPTLWithMPI(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		program := buildParallel(t, m)
		for _, c := range []struct {
			name  string
			ranks int
			check func(*testing.T, scenario)
			slow  bool
		}{
			{"bytes", 3, checkBytes, false}, {"summary", 3, checkSummary, false}, {"threads", 1, checkThreadsInMPI, false},
			{"straddles", 2, checkNoBarriers, false}, {"one_syncs", 2, checkNoBarriers, true},
		} {
			t.Run(c.name, func(t *testing.T) {
				if c.slow && !mpitest.HasConda() && m.Family != mpitest.MPICH {
					t.Skip("make test-all runs it")
				}
				c.check(t, play(t, m, m.Launcher(c.ranks, program, c.name)).done(t))
				if mpitest.HasConda() {
					c.check(t, play(t, m, m.Launcher(c.ranks, program, c.name), "--trace").done(t))
				}
			})
		}
	})
}

func checkBytes(t *testing.T, s scenario) {
	for rank, own := range []int{4, 8, 16} {
		root, rest := rank == 1, 28-own
		want := slices.Concat(callRow("Irecv", 4), callRow("Send", 4), callRow("Waitany", 0), callRow("Ssend", 0), syncedRows("Recv", 0),
			callRow("Sendrecv", 24), syncedRows("Gather", ifRoot(root, 120, 40)), syncedRows("Gatherv", ifRoot(root, rest, own)),
			syncedRows("Scatter", ifRoot(root, 80, 40)), syncedRows("Scatterv", ifRoot(root, own+rest, 2*own)), syncedRows("Allgather", 160),
			syncedRows("Allgatherv", 2*own+rest), syncedRows("Alltoall", 160), syncedRows("Alltoallv", rest+2*own), syncedRows("Scan", 40),
			[]string{"meeting 1", "  MPI_Barrier 1"})
		expectLines(t, readTiming(t, s.dir, fmt.Sprintf("timing.%06d", rank)).threads[0].sketch(), want...)
	}
}

func checkSummary(t *testing.T, s scenario) {
	file := timingFile{text: readFile(t, filepath.Join(s.dir, "timing.summary"))}
	file.expect(t, "\nTotal ranks in communicator=3\nnthreads on rank 0=1\n")
	file.expect(t, "\n\nname      ncalls nranks mean_time   std_dev   wallmax (rank  )   wallmin (rank  )\n"+
		"both           3      2     3.500     2.121     5.000 (     1)     2.000 (     0)\n"+
		"running NOT PRINTED: timer is currently ON for 1 threads\n"+
		"own 0          1      1     0.000     0.000     0.000 (     1)     0.000 (     1)\n")
	if file.expect(t, "\nown 63         1      1    63.000 "); strings.Count(file.text, "\nown ") != 64 {
		t.Error(file.text)
	}
	if empty := readFile(t, filepath.Join(s.dir, "empty")); !strings.HasSuffix(empty, "wallmin (rank  )\n") {
		t.Error(empty)
	}
}

func checkThreadsInMPI(t *testing.T, s scenario) {
	file := readTiming(t, s.dir, "timing.000000")
	for _, table := range file.threads[1:] {
		expectLines(t, table.sketch(), "sender 20000", "  MPI_Send 20000")
	}
	file.expect(t, "\nSUM MPI_Send   160000 ")
}

func checkNoBarriers(t *testing.T, s scenario) {
	if !strings.Contains(s.Stderr, "GPTLsync_mpi adds no barriers") {
		t.Error(s.Result)
	}
}
