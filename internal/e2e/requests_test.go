package e2e

import (
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

func TestCancelledSendIsTakenBack(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		const source = "testdata/jobs/cancelled.c"
		program := m.Compile(t, source, "-Wl,--no-as-needed", m.Compile(t, source, "-DLIBRARY", "-shared", "-fPIC"))
		dir, _ := record(t, m, m.Launcher(1, program))
		r := readFullReport(t, dir)
		expectTotals(t, r, "MPI_Isend", 2, 4)
		if want := []messageRow{{0, 0, 1, 4}}; !slices.Equal(r.Messages, want) {
			t.Errorf("messages: %v", r.Messages)
		}
	})
}

func TestHandlesFreedByAnotherThreadDuringACall(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir, _ := record(t, m, m.Launcher(2, m.Compile(t, "testdata/jobs/freed_meanwhile.c", "-pthread")))
		if r := readReport(t, dir); !slices.Equal(r.Messages, []messageRow{{0, 1, 1, 400}}) {
			t.Errorf("messages: %v", r.Messages)
		}
	})
}

// Each of 2,000 tests that succeed is slow, and follows a streak of quick ones.
func TestSlowPollAfterAStreakKeepsItsTime(t *testing.T) {
	m := anyMPI(t)
	dir, _ := record(t, m, m.Launcher(1, m.Compile(t, faultsSource), "slow_hits"))
	if f := readFullReport(t, dir).function("MPI_Test"); f.Calls != 42000 || f.EmptyPolls != 40000 || f.TimeNs < 2000*49000 {
		t.Errorf("%+v", f)
	}
}
