package otf2_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/trace"
)

func underEZTrace(t *testing.T, source string) (folder string) {
	m, folder := mpitest.All(t)[0], t.TempDir()
	program := m.Compile(t, source)
	job := m.Launcher(2, "eztrace", "-t", string(m.Family), "-o", folder, program)
	mpitest.Command{Args: job, Env: m.Env(), Dir: folder, Timeout: time.Minute}.Run(t).MustSucceed(t)
	return folder
}

func exported(t *testing.T, path string) string {
	out := filepath.Join(t.TempDir(), "export")
	succeed(t, "export", path, "--to", "otf2", "-o", out)
	return out
}

func TestPayloadThatEZTraceLeavesOutIsUnknown(t *testing.T) {
	folder := underEZTrace(t, "testdata/payloads.c")
	movesNothing := []string{"Working", "EZTrace finalize", "MPI_Wait", "MPI_Waitall", "MPI_Send_init", "MPI_Recv_init"}
	for _, path := range []string{folder, exported(t, folder)} {
		r := reportOf(t, path)
		for _, f := range r.Functions {
			moves := !slices.Contains(movesNothing, f.Name)
			sends, receives := moves && f.Name != "MPI_Get", moves && f.Name != "MPI_Put" && f.Name != "MPI_Accumulate"
			if (f.Sent == nil) != sends || (f.Received == nil) != receives {
				t.Errorf("%s in %s: unknown are sent %t, received %t", f.Name, path, f.Sent == nil, f.Received == nil)
			}
		}
		if calls := r.calls(); calls["MPI_Put"] != 2 || calls["MPI_Ireduce_scatter"] != 2 || !r.warns("no messages", "MPI_Sendrecv_replace") {
			t.Errorf("%+v", r)
		}
		if p, err := opened(t, path).Process(1); err != nil || p.Clock.Method != trace.Unmeasured {
			t.Errorf("rank 1 of %s: %+v, %v", path, p, err)
		}
	}
}

func TestRealEZTraceRun(t *testing.T) {
	folder := underEZTrace(t, "testdata/pair.c")
	r := reportOf(t, folder, "--match")
	calls := r.calls()
	if r.Ranks != 2 || calls["MPI_Send"] != 20 || calls["MPI_Sendrecv"] != 2 || calls["MPI_Allreduce"] != 2 || len(r.Messages) != 2 {
		t.Fatalf("%+v", r)
	}
	for _, pair := range r.Messages {
		if pair.To != 1-pair.From || pair.Count != 10 || pair.Bytes != 4000 {
			t.Errorf("%+v", pair)
		}
	}
	if r.Matched != 20 || r.leftOver() != 0 || !r.warns("EZTrace", "MPI_Sendrecv") {
		t.Errorf("%+v", r)
	}
	comparePrint(t, opened(t, folder).Definitions().Path)
}
