package index

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/rma"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// The extras of an epoch.
const (
	epochNumber = iota
	epochLength // its box may be shorter
	epochTarget
	epochHolder
	epochWaited
	epochOperations
	epochBytes
	epochArrivals // a place in facts.Arrivals
	epochExtras
)

// The ids of the epochs that a rank opens.
const (
	accessEpoch = iota
	exposureEpoch
	sharedLock
	exclusiveLock
)

// Arrival is a rank's entry into a closing fence.
type Arrival struct {
	Rank int   `json:"rank"`
	Time int64 `json:"time"`
}

// windows builds the last stage. The analysis holds all epochs that it lists, so it is asked only for each window's first.
func (j *job) windows() error {
	const mostRankEpochs, fewest = 200_000, 100
	if !slices.ContainsFunc(j.Regions, func(r trace.Region) bool { return r.Paradigm == trace.MPI && strings.HasPrefix(r.Name, "MPI_Win_") }) {
		return nil
	}
	most := int64(max(mostRankEpochs/j.Ranks, fewest))
	first, _ := trace.ParseNumbers(fmt.Sprint("0-", most-1), "epoch")
	r, err := rma.Choice{Numbers: first, Epochs: true}.Compute(j.ctx, j.run)
	if err != nil {
		return err
	}
	b := j.file.Builder()
	defer b.Close()
	l := &j.facts.Layout
	j.facts.Arrivals = map[int][][]Arrival{}
	for _, w := range r.Windows {
		if window := j.writeWindow(b, w); window.HasFences || len(window.EpochRanks) > 0 {
			l.Windows = append(l.Windows, window)
		}
		if slices.ContainsFunc(w.Epochs, func(e *rma.Epoch) bool { return e.Number == most-1 }) {
			l.Warnings = []string{"only the first " + units.Count(most) + " epochs of each window and rank are drawn; `rankscope rma` has all"}
		}
	}
	return nil
}

func (j *job) writeWindow(b *lanes.Builder, w *rma.Window) Window {
	members := slices.DeleteFunc(slices.Sorted(slices.Values(w.Members)), func(rank trace.Rank) bool { return rank < 0 })
	window := Window{ID: w.ID, Members: units.Ranges(members)}
	all := slices.SortedStableFunc(slices.Values(w.Epochs), func(a, b *rma.Epoch) int { return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Closed, b.Closed)) })
	for len(all) > 0 {
		rank, id := all[0].Rank, laneOf(fences, w.ID)
		if rank == trace.NoRank {
			window.HasFences = true
		} else {
			id, window.EpochRanks = laneOf(epochs, int(rank), w.ID), append(window.EpochRanks, int(rank))
		}
		lane := b.Lane(id.String(), lanes.Shape{Extras: epochExtras})
		for ; len(all) > 0 && all[0].Rank == rank; all = all[1:] {
			j.writeEpoch(lane, w.ID, all[0])
		}
		lane.Close()
	}
	return window
}

func (j *job) writeEpoch(lane *lanes.Writer, window int, e *rma.Epoch) {
	const leastPart = 5 // of the epoch, that the others have to have waited on average for it to stand out
	isHeld := e.Holder != trace.NoRank && leastPart*e.Waited >= e.Length*time.Duration(max(len(e.Arrivals)-1, 1))
	id := [rma.EpochKinds]int64{rma.FenceEpoch: flag(isHeld), rma.AccessEpoch: accessEpoch, rma.ExposureEpoch: exposureEpoch,
		rma.LockEpoch: sharedLock + flag(e.Exclusive)}[e.Kind]
	var arrivals []Arrival
	for _, a := range e.Arrivals {
		arrivals = append(arrivals, Arrival{int(a.Rank), int64(a.Enter)})
	}
	operations, bytes := e.Costs.Operations()
	if bytes.Unsized > 0 {
		bytes.Known = unsized
	}
	place := none
	if len(arrivals) > 0 {
		place, j.facts.Arrivals[window] = len(j.facts.Arrivals[window]), append(j.facts.Arrivals[window], arrivals)
	}
	lane.Add(lanes.Item{Start: int64(e.Closed) - int64(max(e.Length, 0)), End: int64(e.Closed), ID: int32(id), Begins: true},
		e.Number, int64(e.Length), int64(e.Target), int64(e.Holder), int64(e.Waited), operations, bytes.Known, int64(place))
}
