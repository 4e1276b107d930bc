package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

const awkwardSource = "testdata/jobs/awkward.c"

func TestAwkwardPrograms(t *testing.T) {
	m := anyMPI(t)
	program := m.Compile(t, awkwardSource, "-pthread", "-rdynamic")
	t.Run("exit in a signal handler while a block is appended", func(t *testing.T) {
		dir, _ := record(t, m, []string{program, "exit"}, "--trace")
		if fromTrace, all := readReport(t, dir, "--from", "0"), readReport(t, dir); functionIn(all, "MPI_Send").Calls < 10000 ||
			functionIn(fromTrace, "MPI_Send").Calls != functionIn(all, "MPI_Send").Calls-1 {
			t.Errorf("the trace has %+v, and the profile %+v", fromTrace.Functions, all.Functions)
		}
	})
	for name, way := range map[string]string{"a thread is cancelled while it appends a block": "cancel",
		"threads pass request handles round": "threads", "two matched probes of MPI_PROC_NULL": "nobody"} {
		t.Run(name, func(t *testing.T) {
			dir, _ := record(t, m, []string{program, way}, "--trace")
			checkTrace(t, dir, leftovers{})
		})
	}
	t.Run("testing a null request is no progress", func(t *testing.T) {
		result := inJob(m, t.TempDir(), slices.Concat([]string{binary, "run"}, killOnHang, []string{program, "null"})...).Run(t)
		if result.ExitCode != 124 || !strings.Contains(result.Stderr, "Possible deadlock") {
			t.Error(result)
		}
	})
	t.Run("ranks with no recording may be making progress", func(t *testing.T) {
		job := m.Launcher(1, slices.Concat([]string{binary, "run"}, killOnHang, []string{program, "others", ":", "-n", "2", program, "others"})...)
		if result := inJob(m, t.TempDir(), job...).Run(t).MustSucceed(t); !strings.Contains(result.Stderr, "left running despite --kill-on-hang") {
			t.Error(result)
		}
	})
}

func TestTraceTellsWhatUnreturnedCallsWereDoing(t *testing.T) {
	m := anyMPI(t)
	program := m.Compile(t, hangsSource, "-pthread")
	for way, want := range map[string][]string{
		"tag":      {"post region=MPI_Recv", "object=world peer=1 tag=6", "flags=unreturned"},
		"sends":    {"send region=MPI_Send", "object=world peer=1 tag=0 flags=unreturned"},
		"mismatch": {"collective region=MPI_Barrier", "object=world number=1 size=2 flags=unreturned"},
	} {
		dir := filepath.Join(t.TempDir(), "run")
		runCommand(m, dir, m.Launcher(2, program, way), append([]string{"--trace"}, killOnHang...)...).Run(t)
		lines := slices.Collect(strings.Lines(rankscope("dump", dir, "--ranks", "0").Run(t).MustSucceed(t).Stdout))
		if last := lines[len(lines)-1]; slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(last, part) }) {
			t.Errorf("%s: the last event is %q, want %q", way, last, want)
		}
	}
}

func TestSessionsThatLeaveTheirCommunicators(t *testing.T) {
	canRestart := func(m mpitest.MPI) bool { return m.Sessions && m.Name != "mpich4" }
	eachThat(t, canRestart, func(t *testing.T, m mpitest.MPI) {
		dir, _ := record(t, m, m.Launcher(1, m.Compile(t, awkwardSource, "-pthread", "-DSESSIONS"), "sessions"), "--trace")
		if r := readReport(t, dir); len(r.Messages) != 1 || r.Messages[0] != (messageRow{Count: 3}) {
			t.Errorf("%+v", r.Messages)
		}
	})
}
