package dumpi_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/rma"
	"github.com/rankscope/rankscope/internal/analysis/timeline"
	"github.com/rankscope/rankscope/internal/analysis/waits"
	"github.com/rankscope/rankscope/internal/format/dumpi"
	. "github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
)

func tour(w *Writer) {
	other := 1 - w.Rank
	w.Call(CommSplit, World, w.Rank, 0, Handle(4))
	w.Call(IntercommCreate, Handle(4), 0, World, other, 7, Handle(5))
	w.Call(IntercommMerge, Handle(5), w.Rank, Handle(6))
	w.Call(CartCreate, Handle(6), 2, []int{1, 2}, []int{0, 0}, 1, Handle(7))
	w.Call(CartSub, 2, Handle(7), []int{0, 1}, Handle(8))
	w.Call(CommGroup, Handle(8), Handle(3))
	w.Call(GroupRangeIncl, Handle(3), 1, [][]int{{1, 0, -1}}, Handle(4))
	w.Call(CommCreate, World, Handle(4), Handle(9))
	w.Call(FunctionEnter, int64(1))
	w.Call(Irecv, 9, Int, Any, Any, Handle(9), 2)
	w.Call(Sendrecv, 2, Int, other, 0, 9, Int, other, 0, World, Ignored)
	w.Call(Cancel, 2)
	w.Call(Waitsome, 1, []int{2}, 1, []int{0}, Ignored)
	w.Call(Barrier, World)
}

// FuzzDUMPI takes two ranks and their .meta through to the report, rma, waits and the dump. Errors are fine; a panic, a hang or
// an event that breaks the model's rules is not.
func FuzzDUMPI(f *testing.F) {
	for _, program := range []func(*Writer){tour, Ring(6, true), Ring(6, false), barriers, Locks(3)} {
		for _, mask := range []uint8{Statuses, Statuses | Wall | Threads} { // short files change where it matters
			killed := func(w *Writer) { w.Mask, w.Killed = mask, true; program(w) }
			f.Add(fileOf(0, 2, killed), fileOf(1, 2, killed), Meta(2))
		}
		f.Add(fileOf(0, 2, program), fileOf(1, 2, func(w *Writer) { w.Host = "other"; program(w) }), Meta(2))
	}
	for _, name := range []string{"synthetic_all_functions", "synthetic_v0_6_1", "many_calls", "p2p_coll", "pscw", "fence_then_lock"} {
		paths := must(filepath.Glob("testdata/" + name + "/*.*"))
		f.Add(must(os.ReadFile(paths[0])), must(os.ReadFile(paths[1])), must(os.ReadFile(paths[len(paths)-1])))
	}
	var files []*os.File // kept open, since truncating and closing a file makes some file systems write it out
	folder := f.TempDir()
	for _, name := range []string{"run-0000.bin", "run-0001.bin", "run.meta"} {
		files = append(files, must(os.Create(filepath.Join(folder, name))))
		defer files[len(files)-1].Close()
	}
	f.Fuzz(func(t *testing.T, first, second, meta []byte) {
		for i, content := range [][]byte{first, second, meta} {
			must(files[i].WriteAt(content, 0))
			check(files[i].Truncate(int64(len(content))))
		}
		run, err := dumpi.Open(files[2].Name())
		if err != nil || run.Definitions().Ranks > 1000 { // which would only be slow
			return
		}
		showAll(t, run)
	})
}

// Changing bytes seldom gives ranks that agree on a constructor, so these programs are random only in their calls.
func TestRandomCallsKeepTheModelsRules(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			showAll(t, opened(written(t, 3, func(w *Writer) {
				random, own := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, uint64(1+w.Rank)))
				w.Host, w.Killed = fmt.Sprint(own.IntN(2)), own.IntN(5) == 0
				for range 400 {
					id, bytes := dumpi.RandomRecord(random)
					if own.IntN(50) == 0 {
						id, bytes = dumpi.RandomRecord(own)
						w.Thread, w.Now = uint16(own.IntN(2)), w.Now+time.Duration(own.IntN(3e9)-1e9)
					}
					var arguments []any
					for _, b := range bytes {
						arguments = append(arguments, b)
					}
					w.Call(Function(id), arguments...)
				}
			})))
		})
	}
}

func showAll(t *testing.T, run trace.Run) {
	for _, rank := range run.Definitions().Recorded {
		checkModel(t, run, rank)
	}
	if p, err := (profile.Choice{}).Compute(run); err == nil {
		if summary, err := match.Join(context.Background(), run, match.Options{Memory: 1 << 18}, func() match.Visitor { return match.Visitor{} }); err == nil {
			p.AddMatching(summary)
		}
		found := findings.Find(p)
		check(report.JSON(io.Discard, p, found))
		check(report.Text(io.Discard, p, found, report.Options{}))
	}
	showOneSided(t, run)
	showWaits(t, run)
	events := must(timeline.Open(run, nil, trace.Whole))
	defer events.Close()
	check(report.Dump(io.Discard, run.Definitions(), events.Events()))
}

func showWaits(t *testing.T, run trace.Run) {
	r, err := waits.Choice{}.Compute(t.Context(), run)
	if err != nil {
		return
	}
	for _, by := range append([]string{""}, report.WaitsViews...) {
		check(report.WaitsText(io.Discard, r, report.Options{By: by, Top: 5}))
	}
	check(report.WaitsJSON(io.Discard, r))
	check(report.WaitsCSV(io.Discard, r, report.Options{By: "cause"}))
}

func showOneSided(t *testing.T, run trace.Run) {
	r, err := rma.Choice{Epochs: true}.Compute(t.Context(), run)
	if err != nil {
		return
	}
	found := findings.OneSided(r)
	for _, by := range append([]string{""}, report.RMAViews...) {
		check(report.RMAText(io.Discard, r, found, report.Options{By: by, Top: 5}))
	}
	check(report.RMAJSON(io.Discard, r, found, report.Options{By: "epoch"}))
	check(report.RMACSV(io.Discard, r, report.Options{By: "fence"}))
}

func checkModel(t *testing.T, run trace.Run, rank trace.Rank) {
	streams := must(run.Streams(rank))
	defer streams.Close()
	d, p, begun := run.Definitions(), streams.Process(), map[trace.RequestID]bool{}
	for thread := range p.Threads {
		latest := max(p.Begin, 0)
		for batch := range streams.Events(thread, 0) {
			for _, e := range batch {
				begins := e.Request != 0 && (e.Kind == trace.Send || e.Kind == trace.Post || e.Kind == trace.IO)
				toNobody := e.Kind == trace.Access && e.Peer == trace.NullRank
				if e.Time < latest || e.Time > p.End || e.Bytes < 0 || e.Received < 0 || e.Size < 0 || e.Peer < trace.OtherJob && !toNobody ||
					int(e.Peer) >= d.Ranks || begins && begun[e.Request] || e.Region == trace.NoRegion && e.Kind != trace.Lost {
					t.Fatalf("rank %d, from %d to %d, has after %d: %+v", rank, p.Begin, p.End, latest, e)
				}
				if latest = e.Time; begins {
					begun[e.Request] = true
				}
			}
		}
	}
	if streams.Damage() != nil {
		t.Fatalf("decoding and the survey disagree: %q", streams.Damage())
	}
}
