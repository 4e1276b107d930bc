package findings

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/rma"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// OneSided lists the findings about one-sided communication. docs/rma.md has the thresholds.
func OneSided(r *rma.Result) []Finding {
	var length, rankTime time.Duration
	for _, rank := range r.AllRanks {
		length, rankTime = max(length, rank.Span), rankTime+rank.Span
	}
	if r.Untimed {
		return slices.Concat(emptyEpochs(r), hotTarget(r))
	}
	return slices.Concat(stragglers(r, length, rankTime), emptyEpochs(r), hotTarget(r), longEpochs(r, length))
}

// lateness is the time that a rank cost each of those who waited for it.
func lateness(r *rma.Rank) (sum time.Duration) {
	for _, delay := range r.Delays {
		sum += delay.PerWaiter
	}
	return sum
}

func stragglers(r *rma.Result, length, rankTime time.Duration) (found []Finding) {
	const (
		most       = 3
		least      = 50 * time.Millisecond // a scheduler alone makes a rank late by tens
		leastShare = 0.05                  // of the run
		leastRatio = 2                     // to the mean of the other ranks; some rank has to be last
	)
	var all time.Duration
	for _, rank := range r.AllRanks {
		all += lateness(rank)
	}
	ranks := slices.SortedStableFunc(slices.Values(r.AllRanks), func(a, b *rma.Rank) int { return cmp.Compare(lateness(b), lateness(a)) })
	for _, rank := range ranks[:min(len(ranks), most)] {
		own := lateness(rank)
		if own < least || profile.Share(own, length) < leastShare || own < leastRatio*(all-own)/time.Duration(max(len(ranks)-1, 1)) {
			break
		} else if r.Choice.Ranks.Contains(rank.Rank) {
			found = append(found, straggler(r, rank, rankTime)...)
		}
	}
	return found
}

func straggler(r *rma.Result, rank *rma.Rank, rankTime time.Duration) []Finding {
	kind := rma.FenceEpoch
	for k := range rma.EpochKinds {
		if rank.Delays[k].PerWaiter > rank.Delays[kind].PerWaiter {
			kind = k
		}
	}
	d, times := rank.Delays[kind], units.Plural(rank.Delays[kind].Times, "time")
	var habit, call, advice string
	switch kind {
	case rma.FenceEpoch:
		habit, call = fmt.Sprintf("it came last at %s of %s", units.Count(d.Times), units.Plural(rank.Fences, "closing fence")), "MPI_Win_fence"
		if !r.Complete {
			habit += ", of the ranks that were seen there"
		}
		advice = fmt.Sprintf("Had it come with the rank before it, those epochs would have closed up to %s sooner (an estimate). "+
			"Move work off it, or synchronise only with the ranks that need the data.", units.Duration(d.Lead))
	case rma.AccessEpoch:
		habit, call, advice = "it exposed its window late "+times, "MPI_Win_post", "Post as soon as the window may be accessed, before other work."
	case rma.ExposureEpoch:
		habit, call, advice = "it closed its access epoch late "+times, "MPI_Win_complete", "Start early, and complete right after the last operation."
	default:
		habit, call = "it held a lock that another rank needed "+times, "its unlock"
		advice = "Move work out from under the lock, or use a shared lock with atomic operations. The wait for a lock is an estimate."
	}
	if d.Times == 0 { // it was late outside what is chosen
		habit, advice = "it held up ranks that were then late in turn", ""
	}
	cost := fmt.Sprintf("others waited %s for it in all", units.Duration(d.Waited))
	if len(r.AllRanks) == r.Definitions.Ranks {
		cost += fmt.Sprintf(", %s of all ranks' time", units.Percent(profile.Share(d.Waited, rankTime)))
	}
	clocks := ""
	if r.HasUncorrectedClocks() {
		clocks = "The hosts' clocks could not be corrected, so this may be wrong."
	}
	return finding("straggler", rank.Rank,
		fmt.Sprintf("Rank %d is the straggler: %s, and %s.", rank.Rank, habit, cost),
		fmt.Sprintf("The largest part, %s, was for %s in epoch %d of window %d.", units.Duration(d.Worst.Waited),
			callAt(r.Definitions, call, d.Worst.Site), d.Worst.Epoch, d.Worst.Window),
		advice, clocks)
}

// suspects sums the epochs of one kind over the windows that pass a test.
func suspects(r *rma.Result, kind rma.EpochKind, test func(*rma.Window, rma.Use) bool) (windows []int, sum rma.Use, idlePerRank time.Duration) {
	for _, w := range r.Windows {
		if use := w.Use[kind]; use.Epochs > 0 && test(w, use) {
			windows = append(windows, w.ID)
			sum = rma.Use{Epochs: sum.Epochs + use.Epochs, Empty: sum.Empty + use.Empty, EmptyCost: sum.EmptyCost + use.EmptyCost,
				Measured: sum.Measured + use.Measured, Idle: sum.Idle + use.Idle, Moving: sum.Moving + use.Moving}
			idlePerRank += use.Idle / time.Duration(len(w.Parts))
		}
	}
	return windows, sum, idlePerRank
}

func emptyEpochs(r *rma.Result) (found []Finding) {
	const leastPart = 10 // one in so many
	if o := r.Omissions; o.Windowless > 0 && o.Untargeted > 0 {
		return nil // those operations may be in any epoch
	}
	for kind := range rma.EpochKinds {
		windows, use, _ := suspects(r, kind, func(w *rma.Window, use rma.Use) bool {
			return leastPart*use.Empty >= use.Epochs && w.MadeBy != rma.AllocateShared // whose loads and stores leave no trace
		})
		if len(windows) == 0 {
			continue
		}
		text := fmt.Sprintf("Empty epochs: no operation was made in %s of the %s of %s.", units.Count(use.Empty),
			units.Plural(use.Epochs, kind.Word()+" epoch"), units.Numbered("window", windows))
		if !r.Untimed {
			text += fmt.Sprintf(" Synchronising them took %s over all ranks, besides any waiting.", units.Duration(use.EmptyCost))
		}
		if kind == rma.FenceEpoch {
			text += " Unless ranks use their own window memory in them, one fence can close an epoch and open the next; " +
				"if they do, assert MPI_MODE_NOPRECEDE on the second."
		} else {
			text += " Open an epoch only when there is something to transfer."
		}
		if r.Format == trace.DUMPI {
			text += " DUMPI does not record MPI-3 operations, nor those that were switched off."
		}
		found = append(found, Finding{Kind: "empty_epochs", Text: text})
	}
	return found
}

func hotTarget(r *rma.Result) []Finding {
	const (
		leastRatio      = 3 // to the mean of the other ranks
		leastOperations = 16
	)
	type load struct{ operations, bytes, origins, remote int64 }
	var all load
	loads, candidates := map[trace.Rank]load{}, map[trace.Rank]bool{}
	for _, w := range r.Windows {
		if operations, _ := w.Costs.Operations(); operations > 0 {
			for _, part := range w.Parts {
				candidates[part.Rank] = true
			}
		}
	}
	for _, p := range r.Pairs {
		l := loads[p.Target]
		if l.operations, l.bytes = l.operations+p.Calls, l.bytes+p.Bytes.Known; p.Origin != p.Target {
			l.origins, l.remote = l.origins+1, l.remote+p.Calls
		}
		loads[p.Target], candidates[p.Target] = l, true
		all.operations, all.bytes = all.operations+p.Calls, all.bytes+p.Bytes.Known
	}
	others := float64(len(candidates) - 1)
	_, bytes := r.Costs.Operations()
	hottest, most := trace.NoRank, 0.0
	for rank, l := range loads {
		share := float64(l.operations) / float64(all.operations)
		if all.bytes > 0 && bytes.Unsized == 0 {
			share = max(share, float64(l.bytes)/float64(all.bytes))
		}
		isShared := l.origins >= 2 && 2*l.remote >= l.operations
		if isShared && l.operations >= leastOperations && share*others >= leastRatio*(1-share) && (share > most || share == most && rank < hottest) {
			hottest, most = rank, share
		}
	}
	if hottest == trace.NoRank {
		return nil
	}
	l, volume := loads[hottest], ""
	if all.bytes > 0 && bytes.Unsized == 0 {
		volume = fmt.Sprintf(" and %s of the bytes", units.Percent(float64(l.bytes)/float64(all.bytes)))
	}
	return finding("hot_target", hottest,
		fmt.Sprintf("A hot target: %s of the operations%s go to rank %d, from %s; an even share would be %s.",
			units.Percent(float64(l.operations)/float64(all.operations)), volume, hottest, units.Plural(l.origins, "other rank"), units.Percent(1/(others+1))),
		"They queue there. Spread that data over the ranks, or combine updates locally or with a reduction.")
}

func longEpochs(r *rma.Result, length time.Duration) (found []Finding) {
	const (
		leastRatio = 10   // of the idle time to that of the transfers
		leastShare = 0.10 // of the run
	)
	for kind := range rma.EpochKinds {
		windows, use, idle := suspects(r, kind, func(_ *rma.Window, use rma.Use) bool { return use.Measured > 0 && use.Idle >= leastRatio*use.Moving })
		if idle < noticeable || profile.Share(idle, length) < leastShare {
			continue
		}
		advice := "If the work in between is meant to overlap the transfers, all is well; otherwise close each epoch after its last operation."
		if kind == rma.LockEpoch {
			advice = "Unlock or flush after the last operation, and do other work outside the lock."
		}
		found = append(found, Finding{Kind: "long_epochs", Text: fmt.Sprintf(
			"Epochs far longer than their transfers: on %s, %s epochs stay open for another %s on average, while a rank's operations "+
				"and the closing take %s. The data cannot be used until then, and the bounds measure the epochs, not the transfers. %s",
			units.Numbered("window", windows), kind.Word(), units.Duration(use.Idle/time.Duration(use.Measured)),
			units.Duration(use.Moving/time.Duration(use.Measured)), advice)})
	}
	return found
}
