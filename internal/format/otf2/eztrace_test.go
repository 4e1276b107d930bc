package otf2_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
)

func TestRealEZTraceRun(t *testing.T) {
	m, folder := mpitest.All(t)[0], t.TempDir()
	program := m.Compile(t, "testdata/pair.c")
	job := m.Launcher(2, "eztrace", "-t", string(m.Family), "-o", folder, program)
	mpitest.Command{Args: job, Env: m.Env(), Dir: folder, Timeout: time.Minute}.Run(t).MustSucceed(t)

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
	comparePrint(t, filepath.Join(folder, "pair_trace/eztrace_log.otf2"))
}
