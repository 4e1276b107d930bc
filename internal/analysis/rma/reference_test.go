package rma_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/rma"
	"github.com/rankscope/rankscope/internal/analysis/stats"
	"github.com/rankscope/rankscope/internal/trace"
)

// The reference follows docs/rma.md word by word, with everything in memory. It and the result are both put as facts.
type facts map[string]string

func (f facts) put(key string, values ...any) { f[key] = fmt.Sprintln(values...) }

type reference struct {
	*simulation
	rma.Choice
	within  trace.Range
	ids     map[*simulatedWindow]int
	byEpoch map[epochID][]*call
	facts
}

func (s *simulation) reference(choice rma.Choice) facts {
	r := reference{s, choice, *cmp.Or(choice.Range, &trace.Whole), map[*simulatedWindow]int{}, map[epochID][]*call{}, facts{}}
	for _, c := range slices.Concat(s.calls...) {
		if _, met := r.ids[c.window]; !met {
			r.ids[c.window] = len(r.ids)
		}
		if c.epoch != nil {
			r.byEpoch[*c.epoch] = append(r.byEpoch[*c.epoch], c)
		}
	}
	r.addWindows()
	r.addCalls(r.addEpochs())
	return r.facts
}

func (r reference) takesWindow(w *simulatedWindow) bool { return r.Windows.Contains(int64(r.ids[w])) }

func (r reference) addWindows() {
	for w, id := range r.ids {
		if !r.takesWindow(w) {
			continue
		}
		r.put(fmt.Sprint("window ", id), w.ranks)
		for _, rank := range w.ranks {
			calls := slices.DeleteFunc(slices.Clone(r.calls[rank]), func(c *call) bool { return c.window != w })
			made, size := calls[0], 1000+int64(rank)
			if made.function == rma.CreateDynamic {
				size = rma.Unknown
			}
			r.put(fmt.Sprint("window ", id, " on ", rank), made.function, size, made.leave.Sub(made.enter), calls[len(calls)-1].leave.Sub(made.enter))
		}
	}
}

func (r reference) callIn(e epochID, rank trace.Rank, f rma.Function) *call {
	calls := r.byEpoch[e]
	return calls[slices.IndexFunc(calls, func(c *call) bool { return c.rank == rank && c.function == f })]
}

func (r reference) name(e epochID) string {
	return fmt.Sprint("window ", r.ids[e.window], " ", e.kind.Word(), " epoch ", e.number, " of ", e.rank)
}

func (r reference) addEpochs() map[epochID]bool {
	listed, counts := map[epochID]bool{}, map[string]int64{}
	for e, calls := range r.byEpoch {
		closed, holder, waited := calls[len(calls)-1].leave, trace.NoRank, time.Duration(0)
		length, order := closed.Sub(calls[0].enter), []trace.Rank(nil)
		switch e.kind {
		case rma.FenceEpoch:
			var arrivals []*call
			length = 0
			for _, rank := range e.window.ranks {
				arrivals = append(arrivals, r.callIn(e, rank, rma.ClosingFence))
				length = max(length, arrivals[len(arrivals)-1].leave.Sub(r.fenceBefore(e, rank).leave))
			}
			slices.SortFunc(arrivals, func(a, b *call) int { return cmp.Or(cmp.Compare(a.enter, b.enter), cmp.Compare(a.rank, b.rank)) })
			closed = arrivals[len(arrivals)-1].enter
			for i, a := range arrivals {
				if order, waited = append(order, a.rank), waited+closed.Sub(a.enter); i > 0 {
					holder = a.rank
				}
			}
		case rma.AccessEpoch:
			longest := slices.MaxFunc(slices.SortedFunc(slices.Values(calls), func(a, b *call) int { return cmp.Compare(a.leave, b.leave) }),
				func(a, b *call) int { return cmp.Compare(a.leave-a.enter, b.leave-b.enter) })
			holder, waited = r.lastDuring(longest, calls[0].peers, rma.ExposureEpoch, rma.Post)
		case rma.ExposureEpoch:
			holder, waited = r.lastDuring(calls[1], calls[0].peers, rma.AccessEpoch, rma.Complete)
		}
		if !r.takesWindow(e.window) || !r.Numbers.Contains(e.number) || !r.within.Contains(closed) || e.rank >= 0 && !r.Ranks.Contains(e.rank) {
			continue
		}
		counts[fmt.Sprint("window ", r.ids[e.window], " ", e.kind.Word(), " epochs")]++
		if listed[e] = r.Epochs; r.Epochs {
			r.put(r.name(e), length, holder, waited, order)
		}
	}
	for key, count := range counts {
		r.put(key, count)
	}
	return listed
}

func (r reference) fenceBefore(e epochID, rank trace.Rank) *call {
	if e.number--; e.number >= 0 {
		return r.callIn(e, rank, rma.ClosingFence)
	}
	return r.calls[rank][slices.IndexFunc(r.calls[rank], func(c *call) bool { return c.window == e.window && c.function == rma.OpeningFence })]
}

// lastDuring finds the member of a group whose call came last during another. All ranks simulate these epochs in step.
func (r reference) lastDuring(waiting *call, group []trace.Rank, kind rma.EpochKind, f rma.Function) (holder trace.Rank, waited time.Duration) {
	holder = trace.NoRank
	for _, rank := range group {
		if rank == trace.NoRank {
			break
		}
		if at := r.callIn(epochID{waiting.window, kind, rank, waiting.epoch.number}, rank, f).enter; at <= waiting.leave && at.Sub(waiting.enter) > waited {
			holder, waited = rank, at.Sub(waiting.enter)
		}
	}
	return holder, waited
}

func (r reference) ends(op *call) (atOrigin, atTarget trace.Time) {
	switch target := op.peers[0]; op.epoch.kind {
	case rma.FenceEpoch:
		atOrigin, atTarget = r.callIn(*op.epoch, op.rank, rma.ClosingFence).leave, r.callIn(*op.epoch, target, rma.ClosingFence).leave
		if op.function != rma.Put && op.function != rma.Accumulate {
			atTarget = max(atTarget, atOrigin)
		}
	case rma.AccessEpoch:
		atOrigin = r.callIn(*op.epoch, op.rank, rma.Complete).leave
		atTarget = atOrigin
	default:
		atOrigin, atTarget = trace.EndOfTime, trace.EndOfTime
		for _, c := range r.calls[op.rank] {
			if c.window != op.window || c.enter < op.leave || c.peers != nil && c.peers[0] != target {
				continue
			}
			switch c.function {
			case rma.Flush, rma.FlushAll, rma.Unlock, rma.UnlockAll:
				atOrigin, atTarget = min(atOrigin, c.leave), min(atTarget, c.leave)
			case rma.FlushLocal, rma.FlushLocalAll:
				atOrigin = min(atOrigin, c.leave)
			}
		}
	}
	if op.done != 0 {
		atOrigin = min(atOrigin, op.done)
	}
	if op.function == rma.Get || op.function == rma.Rget {
		atTarget = atOrigin
	}
	return atOrigin, atTarget
}

func (r reference) addCalls(listed map[epochID]bool) {
	type scope struct {
		name        string
		function    rma.Function
		withMedians bool
	}
	type figures struct {
		bytes  int64
		values [3][]int64
	}
	sums, pairs, aimed := map[scope]figures{}, map[[2]trace.Rank][2]int64{}, map[string]int64{}
	for _, c := range slices.Concat(r.calls...) {
		if !r.Ranks.Contains(c.rank) || !r.takesWindow(c.window) || !r.within.Contains(c.enter) ||
			r.Numbers != nil && (c.epoch == nil || !r.Numbers.Contains(c.epoch.number)) {
			continue
		}
		values := []trace.Time{c.leave}
		if c.function.IsOperation() && c.peers[0] != trace.NullRank {
			atOrigin, atTarget := r.ends(c)
			pair := [2]trace.Rank{c.rank, c.peers[0]}
			values, pairs[pair] = append(values, atTarget, atOrigin), [2]int64{pairs[pair][0] + 1, pairs[pair][1] + c.bytes}
			if c.epoch.kind == rma.FenceEpoch && listed[*c.epoch] {
				aimed[fmt.Sprint(r.name(*c.epoch), " at ", c.peers[0])]++
			}
		}
		scopes := []scope{{"run", c.function, true}, {fmt.Sprint("rank ", c.rank), c.function, true}, {fmt.Sprint("window ", r.ids[c.window]), c.function, false}}
		if c.epoch != nil && listed[*c.epoch] {
			scopes = append(scopes, scope{r.name(*c.epoch), c.function, false})
		}
		for _, s := range scopes {
			sum := sums[s]
			for i, end := range values {
				sum.values[i] = append(sum.values[i], int64(end-c.enter))
			}
			sums[s] = figures{sum.bytes + c.bytes, sum.values}
		}
	}
	for s, sum := range sums {
		r.put(fmt.Sprint(s.name, " ", s.function, " ", s.function.Name()), len(sum.values[0]), sum.bytes,
			describe(sum.values[0], s.withMedians), describe(sum.values[1], s.withMedians), describe(sum.values[2], s.withMedians))
	}
	for pair, sum := range pairs {
		r.put(fmt.Sprint("pair ", pair[0], pair[1]), sum[0], sum[1])
	}
	for key, count := range aimed {
		r.put(key, count)
	}
}

func describe(values []int64, withMedian bool) string {
	n, sum := len(values), int64(0)
	if n == 0 {
		return "none"
	}
	for _, v := range values {
		sum += v
	}
	if slices.Sort(values); withMedian {
		return fmt.Sprint(n, sum, values[0], values[n-1], float64(values[(n-1)/2]+values[n/2])/2)
	}
	return fmt.Sprint(n, sum, values[0], values[n-1])
}

func putCosts[Stats any](f facts, scope string, costs rma.Costs[Stats], describe func(Stats) string) {
	for _, c := range costs {
		f.put(fmt.Sprint(scope, " ", c.Function, " ", c.Function.Name()), c.Calls, c.Bytes.Known, describe(c.Duration), describe(c.Bound), describe(c.OriginBound))
	}
}

func describeTotals(t stats.Totals) string {
	if t.N == 0 {
		return "none"
	}
	return fmt.Sprint(t.N, t.Sum(), t.Min, t.Max)
}

func describeSummary(s stats.Summary) string {
	if s.N == 0 {
		return "none"
	}
	return fmt.Sprint(describeTotals(s.Totals), " ", s.Median)
}

func factsOf(r *rma.Result) facts {
	f := facts{}
	putCosts(f, "run", r.Costs, describeSummary)
	for _, rank := range r.Ranks {
		putCosts(f, fmt.Sprint("rank ", rank.Rank), rank.Costs, describeSummary)
	}
	for _, p := range r.Pairs {
		f.put(fmt.Sprint("pair ", p.Origin, p.Target), p.Calls, p.Bytes.Known)
	}
	for _, w := range r.Windows {
		window := fmt.Sprint("window ", w.ID)
		f.put(window, w.Members)
		putCosts(f, window, w.Costs, describeTotals)
		for _, p := range w.Parts {
			f.put(fmt.Sprint(window, " on ", p.Rank), w.MadeBy, p.Size, p.Creation, p.Lifetime)
		}
		for kind := range rma.EpochKinds {
			if w.Use[kind].Epochs > 0 {
				f.put(fmt.Sprint(window, " ", kind.Word(), " epochs"), w.Use[kind].Epochs)
			}
		}
		for _, e := range w.Epochs {
			name, order := fmt.Sprint(window, " ", e.Kind.Word(), " epoch ", e.Number, " of ", e.Rank), []trace.Rank(nil)
			for _, a := range e.Arrivals {
				order = append(order, a.Rank)
			}
			if f.put(name, e.Length, e.Holder, e.Waited, order); e.Kind == rma.LockEpoch { // whose wait is an estimate
				f.put(name, e.Length, trace.NoRank, time.Duration(0), order)
			}
			putCosts(f, name, e.Costs, describeTotals)
			for target, count := range e.Aimed {
				f.put(fmt.Sprint(name, " at ", target), count)
			}
		}
	}
	return f
}

func (s *simulation) randomChoice() (c rma.Choice) {
	numbers := func(below int) trace.NumberSet {
		if first := s.IntN(below); s.IntN(2) == 0 {
			set, _ := trace.ParseNumbers(fmt.Sprint(first, "-", first+s.IntN(3), ",", s.IntN(below)), "number")
			return set
		}
		return nil
	}
	if end := s.program.Processes[0].End; s.IntN(2) == 0 {
		c.Range = &trace.Range{From: trace.Time(s.Int64N(int64(end)))}
		c.Range.Until = c.Range.From + trace.Time(s.Int64N(int64(end)))
	}
	c.Ranks, c.Windows, c.Numbers, c.Epochs = trace.RankSet(numbers(s.program.Ranks)), numbers(len(s.windows)), numbers(5), s.IntN(4) > 0
	return c
}

func (s *simulation) expectReference(t *testing.T, choice rma.Choice) *rma.Result {
	t.Helper()
	r, err := choice.Compute(t.Context(), s.program.Open())
	if err != nil {
		t.Fatal(err)
	}
	if !r.Complete || len(r.Warnings) > 0 || r.Omissions != (rma.Omissions{}) {
		t.Fatalf("complete: %t, warnings: %q, omissions: %+v", r.Complete, r.Warnings, r.Omissions)
	}
	got, want := factsOf(r), s.reference(choice)
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))) {
		if got[key] != want[key] {
			t.Fatalf("with %+v, %s:\n got %s\nwant %s", choice, key, got[key], want[key])
		}
	}
	return r
}

// expectBlameAddsUp demands that passing blame on neither lose nor add any.
func expectBlameAddsUp(t *testing.T, r *rma.Result) {
	var waited, blamed time.Duration
	for _, w := range r.Windows {
		for _, e := range w.Epochs {
			waited += e.Waited
		}
	}
	for _, rank := range r.Ranks {
		for _, d := range rank.Delays {
			blamed += d.Waited
		}
	}
	if waited != blamed {
		t.Errorf("ranks waited %v, and are blamed for %v", waited, blamed)
	}
}

func TestRandomProgramsAgreeWithTheReference(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if seed%4 == 0 {
				rma.SetMemory(t, 0)
			}
			s := simulate(seed, 1+int(seed%3), 5)
			expectBlameAddsUp(t, s.expectReference(t, rma.Choice{Epochs: true}))
			for range 3 {
				s.expectReference(t, s.randomChoice())
			}
		})
	}
}

// A page holds 512 fences.
func TestLongProgramsAgreeWithTheReferenceThroughTheFile(t *testing.T) {
	rma.SetMemory(t, 0)
	s := simulate(1, 1, 1300)
	if w := s.windows[0]; w.fences <= 1024 || len(w.ranks) < 2 {
		t.Fatalf("the program has %d fences on ranks %v", w.fences, w.ranks)
	}
	expectBlameAddsUp(t, s.expectReference(t, rma.Choice{Epochs: true}))
}
