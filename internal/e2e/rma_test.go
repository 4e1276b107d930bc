package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

type rmaOperations map[string]struct {
	Calls, Bytes int64
	Bound        struct{ N, Min, Sum int64 } `json:"bound_ns"`
	OriginBound  struct{ N, Min, Sum int64 } `json:"origin_bound_ns"`
}

type rmaEpoch struct {
	Kind        string
	Rank, Epoch int
	Holder      *int   `json:"kept_open_by"`
	Waited      int64  `json:"waited_ns"`
	Order       []int  `json:"arrival_order"`
	Range       *int64 `json:"range_ns"`
}

type rmaDocument struct {
	Complete bool
	Ops      rmaOperations
	Calls    map[string]struct{ Calls int64 }
	Matrix   [][]int64 `json:"bytes_by_origin_and_target"`
	Windows  []struct {
		CreatedBy     string `json:"created_by"`
		Members, Size []int64
		Attached      []int64 `json:"attached_bytes"`
		Bytes         int64
		Locks         int        `json:"lock_epochs"`
		Accesses      int        `json:"pscw_access_epochs"`
		Exposures     int        `json:"pscw_exposure_epochs"`
		Fences        []rmaEpoch `json:"fence_epochs"`
		Others        []rmaEpoch `json:"other_epochs"`
	}
	Findings []finding
	Warnings []string
}

func TestRMAOfEveryKindOfEpoch(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		dir := tracedJob{source: "epochs.c", ranks: 3}.record(t, m)
		var outputs []string
		for _, run := range []string{dir, exportTo(t, "otf2", dir)} {
			output := rankscope("rma", run, "--by", "epoch", "--format", "json").Run(t).MustSucceed(t).Stdout
			var d rmaDocument
			mustWork(t, json.Unmarshal([]byte(output), &d))
			d.expectTotals(t)
			d.expectWindows(t)
			d.expectCulprits(t)
			outputs = append(outputs, output)
		}
		if outputs[0] != outputs[1] {
			t.Errorf("the run gives\n%s\nand its export\n%s", outputs[0], outputs[1])
		}
	})
}

func TestRMAOfAKilledFortranJob(t *testing.T) {
	eachThat(t, func(m mpitest.MPI) bool { return m.FortranModules }, func(t *testing.T, m mpitest.MPI) {
		dir := filepath.Join(t.TempDir(), "run")
		runCommand(m, dir, m.Launcher(2, m.Compile(t, "testdata/traces/halo.f90")), "--trace").Run(t)
		result := rankscope("rma", dir, "--by", "epoch", "--format", "json").Run(t).MustSucceed(t)
		var d rmaDocument
		mustWork(t, json.Unmarshal([]byte(result.Stdout), &d))
		if put := d.Ops["MPI_Put"]; d.Complete || put.Calls != 8 || put.Bytes != 8*96 || put.Bound.N != 6 || put.OriginBound.N != 6 {
			t.Fatalf("complete: %t, puts: %+v", d.Complete, put)
		}
		w := d.Windows[0]
		if !slices.Equal(w.Size, []int64{1024, 1024}) || len(w.Fences) != 4 {
			t.Fatalf("%+v", w)
		}
		if last := w.Fences[3]; w.Fences[2].Range == nil || last.Range != nil || last.Holder != nil || !slices.Equal(last.Order, []int{0}) {
			t.Errorf("want only the last fence to lack rank 1, have %+v", w.Fences)
		}
		for _, warning := range []string{"did not finish", "4 on rank 1, and 5 on rank 0", "1 call that never returned", "no bound at the origin for 2 operations"} {
			if !strings.Contains(result.Stderr, warning) {
				t.Errorf("no %q in %s", warning, result.Stderr)
			}
		}
	})
}

func (d rmaDocument) expectTotals(t *testing.T) {
	if !d.Complete || len(d.Warnings) > 0 {
		t.Errorf("complete: %t, warnings: %q", d.Complete, d.Warnings)
	}
	// The calls, those of them with a target, and the integers that they move.
	want := map[string][3]int64{
		"MPI_Put": {18 + 6 + 2 + 3 + 2, 22, 9*16 + 6*5 + 2*1 + 3*11 + 2*13}, "MPI_Get": {9, 9, 9 * 8}, "MPI_Accumulate": {9, 9, 9 * 2},
		"MPI_Fetch_and_op": {3, 3, 3 * 2}, "MPI_Compare_and_swap": {3, 3, 3 * 3}, "MPI_Get_accumulate": {3, 3, 3 * 6},
		"MPI_Rput": {6, 3, 3 * 6}, "MPI_Rget": {3, 3, 3 * 7}, "MPI_Raccumulate": {3, 3, 3 * 8}, "MPI_Rget_accumulate": {3, 3, 3 * 18},
	}
	for name, w := range want {
		if op := d.Ops[name]; op.Calls != w[0] || op.Bound.N != w[1] || op.OriginBound.N != w[1] || op.Bytes != 4*w[2] || op.Bound.Min <= 0 {
			t.Errorf("%s has %+v, want %v", name, op, w)
		}
	}
	for _, name := range []string{"MPI_Rput", "MPI_Fetch_and_op"} { // a request and a local flush end these at the origin
		if op := d.Ops[name]; op.OriginBound.Sum >= op.Bound.Sum {
			t.Errorf("%s is over no sooner at the origin than at the target: %+v", name, op)
		}
	}
	calls := map[string]int64{}
	for name, c := range d.Calls {
		calls[strings.TrimPrefix(name, "MPI_Win_")] = c.Calls
	}
	if want := (map[string]int64{"allocate": 3, "create_dynamic": 3, "allocate_shared": 2, "free": 8, "attach": 3, "detach": 3, "fence": 16,
		"post": 6, "start": 6, "complete": 6, "wait": 3, "test": 3, "lock": 5, "unlock": 5, "lock_all": 3, "unlock_all": 3, "flush": 2,
		"flush_all": 3, "flush_local": 3, "flush_local_all": 3, "sync": 3}); !maps.Equal(calls, want) {
		t.Errorf("the other calls are %v, want %v", calls, want)
	}
	const toNext, toPrevious, toFirst, inPair = 4 * (3*16 + 2*5 + 11 + 2 + 3 + 6 + 6 + 7 + 8 + 18), 4 * 3 * 8, 4 * 3 * 2, 4 * 13
	matrix := [][]int64{{toFirst, toNext, toPrevious + 4 + inPair}, {toFirst + toPrevious, 0, toNext + 4}, {toFirst + toNext + inPair, toPrevious, 0}}
	if !slices.EqualFunc(d.Matrix, matrix, slices.Equal) {
		t.Errorf("the bytes by origin and target are %v, want %v", d.Matrix, matrix)
	}
}

func (d rmaDocument) expectWindows(t *testing.T) {
	var got []string
	for _, w := range d.Windows {
		got = append(got, fmt.Sprint(w.CreatedBy, w.Members, w.Size, w.Attached, w.Bytes, len(w.Fences), w.Accesses, w.Exposures, w.Locks))
	}
	if want := []string{
		"MPI_Win_allocate[0 1 2] [1024 1088 1152] [] 1664 3 6 6 5",
		"MPI_Win_create_dynamic[0 1 2] [] [1024 1024 1024] 132 0 0 0 3",
		"MPI_Win_allocate_shared[2 0] [512 512] [] 104 1 0 0 0",
	}; !slices.Equal(got, want) {
		t.Fatalf("the windows are %q, want %q", got, want)
	}
}

// Each planted delay is 200 ms, of which the scheduler may take some.
func (d rmaDocument) expectCulprits(t *testing.T) {
	expectHeld := func(e rmaEpoch, by int) {
		if e.Holder == nil || *e.Holder != by || e.Waited < 100e6 {
			t.Errorf("rank %d did not hold up %+v", by, e)
		}
	}
	other := func(kind string, rank, epoch int) rmaEpoch {
		all := d.Windows[0].Others
		return all[slices.IndexFunc(all, func(e rmaEpoch) bool { return e.Kind == kind && e.Rank == rank && e.Epoch == epoch })]
	}
	for _, e := range d.Windows[0].Fences {
		expectHeld(e, 1)
	}
	expectHeld(other("access", 1, 1), 2)
	if e := other("exposure", 0, 1); e.Holder == nil || *e.Holder != 2 { // only the time in its tests is a wait
		t.Errorf("rank 2 did not hold up %+v", e)
	}
	expectHeld(other("lock_exclusive", 1, 0), 0)
	place := fmt.Sprint("epochs.c:", markedLine(t, "testdata/traces/epochs.c", "fence"))
	if f := d.Findings; len(f) == 0 || f[0].Kind != "straggler" || *f[0].Rank != 1 || !strings.Contains(f[0].Text, place) {
		t.Errorf("want rank 1 as the straggler at %s, have %v", place, f)
	}
}
