package rma

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/stats"
	"github.com/rankscope/rankscope/internal/trace"
)

// counted is some like calls that go into the figures.
type counted struct {
	function Function
	kind     EpochKind
	target   trace.Rank // NullRank if they have none
	epoch    int64
	bytes    Bytes
	times    []int64 // the start and duration of each

	isBounded          bool       // they should have bounds
	atOrigin, atTarget trace.Time // where those end, or Unknown
	needsBoth          bool       // the bound at the target ends at the later of the two
	uncorrected        bool       // that end is by a clock that may not agree
}

// sums is what all goroutines of the third pass add to, along with the windows and their epochs.
type sums struct {
	sync.Mutex
	costs     [functions]Cost[stats.Series]
	pairs     []Pair
	omissions Omissions
}

// tally is one goroutine's figures for the rank in hand.
type tally struct {
	*sums
	ranks     int
	own       [functions]Cost[stats.Series]
	toTarget  map[trace.Rank]*Pair
	lastPairs [16]*Pair
	missed    Omissions

	durations, bounds, originBounds [longestRun]int64
}

// windowCosts is a rank's figures for one window, and for the epoch of it that is in hand if epochs are listed.
type windowCosts struct {
	whole, inEpoch Costs[stats.Totals]
	epoch          *Epoch
	aimed          map[trace.Rank]int64
	key            epochKey
	hasKey         bool
}

func costOf(costs *Costs[stats.Totals], f Function) *Cost[stats.Totals] {
	i := 0
	for i < len(*costs) && (*costs)[i].Function < f {
		i++
	}
	if i == len(*costs) || (*costs)[i].Function != f {
		*costs = slices.Insert(*costs, i, Cost[stats.Totals]{Function: f})
	}
	return &(*costs)[i]
}

func addCost(into *Costs[stats.Totals], c *Cost[stats.Totals]) {
	cost := costOf(into, c.Function)
	cost.Calls += c.Calls
	cost.Bytes.add(c.Bytes)
	if cost.Duration.Merge(c.Duration); c.Function.IsOperation() {
		cost.Bound.Merge(c.Bound)
		cost.OriginBound.Merge(c.OriginBound)
	}
}

func mergeCosts(into *Costs[stats.Totals], more Costs[stats.Totals]) {
	for i := range more {
		addCost(into, &more[i])
	}
}

func (t *tally) count(on *ends, origin trace.Rank, c *counted) {
	own := &t.own[c.function]
	var cost Cost[stats.Totals]
	cost.Function, cost.Calls, cost.Bytes = c.function, int64(len(c.times)/2), c.bytes
	own.Calls += cost.Calls
	own.Bytes.add(c.bytes)
	if c.times[1] == Unknown {
		t.missed.Unreturned++
	} else {
		durations := t.durations[:cost.Calls]
		for i := range durations {
			durations[i] = c.times[2*i+1]
		}
		cost.Duration = own.Duration.Add(durations...)
	}
	if c.isBounded {
		t.countBounds(c, own, &cost)
	}
	if c.target != trace.NullRank {
		t.countPair(origin, c)
	}
	if on == nil {
		t.missed.Windowless += cost.Calls
		return
	}
	addCost(&on.costs.whole, &cost)
	if w := on.part.window; w.epochs != nil && c.kind != noEpoch {
		t.countInEpoch(w, on.costs, origin, c, &cost)
	}
}

func (t *tally) countBounds(c *counted, own *Cost[stats.Series], cost *Cost[stats.Totals]) {
	bounds, originBounds, end := t.bounds[:0], t.originBounds[:0], c.atTarget
	if c.needsBoth {
		if end = max(end, c.atOrigin); c.atOrigin == Unknown {
			c.atTarget = Unknown
		}
	}
	for i := 0; i < len(c.times); i += 2 {
		start := trace.Time(c.times[i])
		if c.atOrigin >= start {
			originBounds = append(originBounds, int64(c.atOrigin-start))
		}
		if c.atTarget >= start {
			bounds = append(bounds, int64(end-start))
		}
	}
	cost.Bound, cost.OriginBound = own.Bound.Add(bounds...), own.OriginBound.Add(originBounds...)
	t.missed.Unclosed += cost.Calls - cost.OriginBound.N
	if c.atTarget == Unknown {
		t.missed.Unpaired += cost.OriginBound.N
	} else if t.missed.Negative += cost.Calls - cost.Bound.N; c.uncorrected {
		t.missed.Uncorrected += cost.Bound.N
	}
}

func (t *tally) countPair(origin trace.Rank, c *counted) {
	if c.target < 0 || int(c.target) >= t.ranks {
		t.missed.Untargeted += int64(len(c.times) / 2)
		return
	}
	recent := &t.lastPairs[int(c.target)%len(t.lastPairs)]
	if *recent == nil || (*recent).Target != c.target {
		if *recent = t.toTarget[c.target]; *recent == nil {
			*recent = &Pair{Origin: origin, Target: c.target}
			t.toTarget[c.target] = *recent
		}
	}
	(*recent).Calls += int64(len(c.times) / 2)
	(*recent).Bytes.add(c.bytes)
}

func (t *tally) countInEpoch(w *Window, costs *windowCosts, origin trace.Rank, c *counted, cost *Cost[stats.Totals]) {
	key := epochKey{c.epoch, origin, c.kind}
	if c.kind == FenceEpoch {
		key.rank = trace.NoRank
	}
	if !costs.hasKey || costs.key != key {
		t.endEpoch(costs)
		costs.key, costs.hasKey, costs.epoch = key, true, w.epochs[key]
	}
	if costs.epoch == nil {
		return
	}
	if addCost(&costs.inEpoch, cost); c.kind == FenceEpoch && c.target >= 0 {
		if costs.aimed == nil {
			costs.aimed = map[trace.Rank]int64{}
		}
		costs.aimed[c.target] += cost.Calls
	}
}

func (t *tally) endEpoch(costs *windowCosts) {
	e := costs.epoch
	if e == nil {
		return
	}
	t.Lock()
	defer t.Unlock()
	mergeCosts(&e.Costs, costs.inEpoch)
	for target, calls := range costs.aimed {
		if e.Aimed == nil {
			e.Aimed = map[trace.Rank]int64{}
		}
		e.Aimed[target] += calls
	}
	costs.inEpoch, costs.epoch = costs.inEpoch[:0], nil
	clear(costs.aimed)
}

func (t *tally) endWindow(w *Window, costs *windowCosts) {
	t.endEpoch(costs)
	t.Lock()
	defer t.Unlock()
	mergeCosts(&w.Costs, costs.whole)
}

func (t *tally) endRank(r *reading) {
	r.Costs, r.InRMA = summarise(&t.own), r.EmptyTests.Time
	for _, cost := range r.Costs {
		if cost.Function.CountsAsRMA() {
			r.InRMA += time.Duration(cost.Duration.Sum().Int64())
		}
	}
	t.Lock()
	defer t.Unlock()
	for _, cost := range r.Costs {
		own, all := &t.own[cost.Function], &t.costs[cost.Function]
		all.Calls, own.Calls = all.Calls+own.Calls, 0
		all.Bytes.add(own.Bytes)
		own.Bytes = Bytes{}
		for i, series := range [...]*stats.Series{&own.Duration, &own.Bound, &own.OriginBound} {
			[...]*stats.Series{&all.Duration, &all.Bound, &all.OriginBound}[i].Merge(series)
			series.Reset()
		}
	}
	for _, pair := range t.toTarget {
		t.pairs = append(t.pairs, *pair)
	}
	t.omissions.add(t.missed)
	t.toTarget, t.lastPairs, t.missed = map[trace.Rank]*Pair{}, [len(t.lastPairs)]*Pair{}, Omissions{}
}

func summarise(all *[functions]Cost[stats.Series]) (costs Costs[stats.Summary]) {
	for f := range functions {
		if c := &all[f]; c.Calls > 0 {
			costs = append(costs, Cost[stats.Summary]{f, c.Calls, c.Bytes, c.Duration.Summary(), c.Bound.Summary(), c.OriginBound.Summary()})
		}
	}
	return costs
}

func byBytes(a, b Pair) int {
	return cmp.Or(cmp.Compare(b.Bytes.Known, a.Bytes.Known), cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Target, b.Target))
}
