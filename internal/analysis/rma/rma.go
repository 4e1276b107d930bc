// Package rma analyses one-sided communication: what operations cost, how long their transfers can have taken, and who
// kept each epoch open. docs/rma.md defines the quantities.
//
// A bound needs a call that comes after its operation, perhaps on another rank. So that memory follows neither the length
// of the trace nor that of an epoch, the trace is read once into compact logs for each rank, and there are three passes:
//
//  1. Each rank is followed alone (calls.go, follow.go, epochs.go). Its calls become steps (runs.go), its synchronisations
//     signals (records.go), and the ends of its fences a column (column.go).
//  2. The signals of all ranks are swept in order of time, to find who waited for whom (sweep.go, fences.go, locks.go, blame.go).
//  3. Each rank's steps are taken backwards, which gives the bounds (bounds.go) and the figures (tally.go).
package rma

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/cores"
	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Choice says what to analyse. Its zero value is the whole run. Whatever is chosen, bounds and waits take the calls that
// end them from the whole trace.
type Choice struct {
	Ranks   trace.RankSet   // the calls of these origins
	Range   *trace.Range    // the calls that begin in it, and the epochs that close in it
	Windows trace.NumberSet // by ID
	Numbers trace.NumberSet // of epochs
	Epochs  bool            // list each epoch
}

// memory is what the logs may take before they go to a temporary file.
var memory int64 = 8 << 20

// job is what the passes share.
type job struct {
	*trace.Definitions
	Choice     Choice
	run        trace.Run
	within     trace.Range
	store      *spill.Store
	functions  []Function      // by region
	unrecorded [functions]bool // the source may have no event for its transfers

	readings []*reading // of the recorded ranks
	byRank   []*reading // nil for the others
	windows  []*Window
}

// Compute analyses what is chosen of a traced run.
func (c Choice) Compute(ctx context.Context, run trace.Run) (*Result, error) {
	d := run.Definitions()
	j := &job{Definitions: d, Choice: c, run: run, within: *cmp.Or(c.Range, &trace.Whole), functions: functionsOf(d.Regions),
		store: spill.NewStore(memory, "", "analysing this many operations")}
	defer j.store.Close()
	for i, region := range d.Regions {
		if region.Unrecorded != [2]bool{} {
			j.unrecorded[j.functions[i]] = true
		}
	}
	if err := j.follow(ctx); err != nil {
		return nil, err
	}
	j.tellClocksApart()
	j.joinWindows()
	chosen, err := j.chosenRanks()
	if err != nil {
		return nil, err
	}
	if err := j.sweep(ctx); err != nil {
		return nil, err
	}
	all := new(sums)
	err = cores.Share(ctx, runtime.GOMAXPROCS(0), len(chosen), func(ctx context.Context, tasks iter.Seq[int]) error {
		b := bounder{job: j, tally: &tally{sums: all, ranks: d.Ranks, toTarget: map[trace.Rank]*Pair{}}, columns: columnReader{store: j.store}}
		for i := range tasks {
			b.bound(ctx, chosen[i])
		}
		return j.store.Failure()
	})
	if err != nil {
		return nil, err
	}
	return j.result(chosen, all), nil
}

func (j *job) follow(ctx context.Context) error {
	j.readings, j.byRank = make([]*reading, len(j.Recorded)), make([]*reading, j.Ranks)
	return cores.Share(ctx, runtime.GOMAXPROCS(0), len(j.Recorded), func(ctx context.Context, tasks iter.Seq[int]) error {
		f := newFollower(j)
		for i := range tasks {
			r := f.read(ctx, j.Recorded[i])
			if j.Choice.Windows != nil || j.Choice.Numbers != nil {
				r.EmptyTests = Tests{} // their windows are unknown
			}
			j.readings[i], j.byRank[r.Rank.Rank] = r, r
		}
		return j.store.Failure()
	})
}

// chosenRanks also refuses a choice that leaves nothing.
func (j *job) chosenRanks() (chosen []*reading, err error) {
	for _, r := range j.readings {
		if !j.Choice.Ranks.Contains(r.Rank.Rank) {
			continue
		} else if r.process != nil && r.process.Trace != nil {
			chosen = append(chosen, r)
		}
		err = cmp.Or(err, r.err)
	}
	switch {
	case len(chosen) == 0:
		return nil, cmp.Or(err, fmt.Errorf("none of the chosen ranks has a trace; the run has %s", units.Plural(j.Ranks, "rank")))
	case j.Choice.Windows == nil || slices.ContainsFunc(j.windows, j.takesWindow):
		return chosen, nil
	case len(j.windows) == 0:
		return nil, errors.New("there is no such window: the trace has none")
	}
	return nil, fmt.Errorf("there is no such window: the trace has %s, numbered from 0", units.Plural(len(j.windows), "window"))
}

func (j *job) takesWindow(w *Window) bool { return j.Choice.Windows.Contains(int64(w.ID)) }

func (j *job) result(chosen []*reading, all *sums) *Result {
	r := &Result{Definitions: j.Definitions, Choice: j.Choice, Costs: summarise(&all.costs), Pairs: all.pairs,
		AllWindows: len(j.windows), Omissions: all.omissions}
	r.Unsynchronised = len(r.Costs) > 0 && !slices.ContainsFunc(j.readings, func(read *reading) bool { return read.hasOtherCalls })
	slices.SortFunc(r.Pairs, byBytes)
	for _, read := range chosen {
		r.Ranks = append(r.Ranks, &read.Rank)
	}
	for _, read := range j.readings {
		if read.process != nil && read.process.Trace != nil {
			r.AllRanks = append(r.AllRanks, &read.Rank)
		}
	}
	for _, w := range j.windows {
		if j.takesWindow(w) {
			slices.SortFunc(w.Epochs, func(a, b *Epoch) int {
				return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Number, b.Number))
			})
			r.Windows = append(r.Windows, w)
		}
	}
	j.warn(r)
	return r
}
