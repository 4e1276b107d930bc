package waits

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
	"github.com/rankscope/rankscope/internal/trace"
)

// forSeeds stops at the first that fails.
func forSeeds(t *testing.T, seeds uint64, check func(t *testing.T, seed uint64)) {
	t.Parallel()
	for seed := uint64(0); seed < seeds && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { check(t, seed) })
	}
}

func checkCounts(t *testing.T, run trace.Run, r *Result) {
	t.Helper()
	m := checkMatching(t, run, r)
	equal(t, "whole, partial and mismatched collectives", [3]int64{r.Counts.Collectives, r.Counts.PartialCollectives, r.Counts.MismatchedCollectives},
		[3]int64{m.Collectives, m.PartialCollectives, m.MismatchedCollectives})
}

// withoutSources drops the two kinds of a wrong order, which the reference does not tell apart.
func withoutSources(all times) times {
	maps.DeleteFunc(all, func(name string, _ time.Duration) bool { return strings.Contains(name, "_source") })
	return all
}

func TestPatternsEqualTheReference(t *testing.T) {
	forSeeds(t, 50, func(t *testing.T, seed uint64) {
		s := simulate(settings{seed: seed, steps: 150})
		run := s.program().Open()
		r := analyseRun(t, run, Choice{})
		expect(t, "waits", withoutSources(waitsOf(r)), referenceOf(s).patterns())
		checkCounts(t, run, r)
	})
}

// When two things come at once, either may be what was waited for. So only the sums are sure.
func TestEventsAtTheSameTime(t *testing.T) {
	forSeeds(t, 50, func(t *testing.T, seed uint64) {
		s := simulate(settings{seed: seed, steps: 150, coarse: true})
		r, got, want := analyse(t, s.program(), Choice{}), times{}, times{}
		for _, rank := range r.Ranks {
			got.add(rank.Waiting, "rank %d", rank.Rank)
		}
		for _, w := range referenceOf(s).waits {
			want.add(time.Duration(w.length()), "rank %d", w.rank)
		}
		expect(t, "waiting", got, want)
		equal(t, "the path", r.CriticalPath.Length, r.Working)
		equal(t, "repairs and unexplained time", [2]int64{r.Counts.Repairs, int64(r.Unexplained)}, [2]int64{})
	})
}

func TestCausesAndPathEqualTheReference(t *testing.T) {
	forSeeds(t, 50, func(t *testing.T, seed uint64) {
		s := simulate(settings{seed: seed, steps: 100, plain: true})
		r, reference := analyse(t, s.program(), Choice{}), referenceOf(s)
		expect(t, "path", pathOf(r), reference.path())
		differences := reference.costs()
		for name, d := range causesOf(r) {
			differences[name] -= float64(d)
		}
		for name, d := range differences {
			if math.Abs(d) > float64(len(r.Causes)) { // each is rounded
				t.Errorf("%s is %v, and should be %.0f ns more", name, causesOf(r)[name], d)
			}
		}
		var heldUp time.Duration
		for _, share := range r.Top[0].HeldUp {
			heldUp += share.Time
		}
		if r.Top[0].Replayed && (heldUp-r.Top[0].Time).Abs() > time.Duration(len(r.Causes)) {
			t.Errorf("the top cause cost %v, but held ranks up for %v", r.Top[0].Time, heldUp)
		}
	})
}

func TestPredictionsEqualANewSimulation(t *testing.T) {
	forSeeds(t, 45, func(t *testing.T, seed uint64) {
		with := settings{seed: seed, steps: 150, plain: true, coarse: seed%3 == 0}
		p, factor := simulate(with).program(), int64(seed%4)
		with.factor = map[string]int64{"a": factor}
		r := analyse(t, p, Choice{WhatIf: []Scaling{{Name: "a", Factor: float64(factor)}}})
		equal(t, fmt.Sprint("the duration with a factor of ", factor), int64(*r.AsAsked), simulate(with).duration())
	})
}

func TestRangesAndRanksDivideTheWaiting(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, seed uint64) {
		p := simulate(settings{seed: seed, steps: 100}).program()
		whole := analyse(t, p, Choice{})
		middle := trace.Time(whole.Duration / 2)
		for _, halves := range [][2]Choice{
			{{Range: &trace.Range{Until: middle}}, {Range: &trace.Range{From: middle, Until: trace.EndOfTime}}},
			{{Ranks: ranksOf(t, "0")}, {Ranks: ranksOf(t, "1-9")}},
		} {
			got := waitsOf(analyse(t, p, halves[0]))
			for name, d := range waitsOf(analyse(t, p, halves[1])) {
				got[name] += d
			}
			expect(t, "waits", got, waitsOf(whole))
		}
	})
}

// checkFrugally computes a result again with all in a file, and with the ledgers pruned as often as can be.
func checkFrugally(t *testing.T, run trace.Run, r *Result) {
	t.Helper()
	frugal, err := r.Choice.compute(t.Context(), run, tuning{manyLanes: usualTuning.manyLanes, repair: usualRepair})
	if err != nil {
		t.Fatal(err)
	}
	figures := func(r *Result) []any {
		all := []any{waitsOf(r), causesOf(r), pathOf(r), r.Ranks, r.Counts, r.Efficiency, r.IdealNetwork}
		for _, top := range r.Top {
			all = append(all, top.Name, top.HeldUp, top.Balanced)
		}
		return all
	}
	if got, want := figures(frugal), figures(r); !reflect.DeepEqual(got, want) {
		t.Errorf("with no memory:\n got %v\nwant %v", got, want)
	}
}

func TestLittleMemoryChangesNothing(t *testing.T) {
	forSeeds(t, 5, func(t *testing.T, seed uint64) {
		run := simulate(settings{seed: seed, steps: 3000, coarse: seed%3 == 0}).program().Open()
		checkFrugally(t, run, analyseRun(t, run, Choice{}))
	})
}

func TestSkewedClocksAreRepairedAndCounted(t *testing.T) {
	forSeeds(t, 25, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 1))
		s := simulate(settings{seed: seed, steps: 200})
		run, shifts := s.skewed(random, 1e9)
		var backwards int64
		for _, c := range slices.Concat(s.calls...) {
			for _, p := range c.ends {
				if sent := p.all[0].posted; p.name == "receive" && c.leave+shifts[c.rank] < sent.enter+shifts[sent.rank] {
					backwards++
				}
			}
		}
		r := analyseRun(t, run, Choice{})
		equal(t, "backwards messages", r.Counts.Backwards, backwards)
		if backwards > 0 && r.Counts.Repairs == 0 || r.Counts.LargestRepair > time.Duration(slices.Max(shifts)-slices.Min(shifts)) {
			t.Errorf("shifts of %d give %+v", shifts, r.Counts)
		}
		// The path crosses from rank to rank, and fits into the run only if it never goes back in time.
		if float64(r.CriticalPath.Length)*usualRepair.keep > float64(r.Duration) {
			t.Errorf("the path takes %v, and the run %v", r.CriticalPath.Length, r.Duration)
		}
		checkCounts(t, run, r)
		checkFrugally(t, run, r)
	})
}

// What is left of a run has no wait that the whole has not, and needs no repair.
func TestRunsThatLackSomething(t *testing.T) {
	forSeeds(t, 100, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 2))
		s := simulate(settings{seed: seed, steps: 120, plain: true})
		whole, end, victim := s.program(), trace.Time(random.Int64N(s.duration())), trace.Rank(random.IntN(len(s.calls)))
		kind := []string{"killed", "cut short", "missing", "lost", "stopped"}[seed%5]
		p := altered(whole, func(rank trace.Rank, events []trace.Event) []trace.Event {
			kept := slices.IndexFunc(events, func(e trace.Event) bool { return e.Time > end })
			switch {
			case kept < 0 || rank != victim && kind != "killed" || kind == "missing":
				return events
			case kind == "lost":
				last := min(kept+20, len(events)-1)
				return slices.Replace(events, kept, last, trace.Event{Kind: trace.Lost, Time: end, Received: int64(events[last].Time)})
			}
			return events[:kept]
		})
		switch kind {
		case "missing":
			p.Recorded = slices.Delete(slices.Clone(p.Recorded), int(victim), int(victim)+1)
		case "stopped":
			p.Processes[victim].Trace = &trace.Extent{Stopped: "it was full", StoppedAt: end}
		}
		r := analyse(t, p, Choice{})
		if checkCounts(t, p.Open(), r); r.Counts.Repairs > 0 {
			t.Errorf("%s: %+v", kind, r.Counts)
		}
		if kind == "missing" { // a wait between two others is still seen
			var least time.Duration
			for _, w := range referenceOf(s).waits {
				if w.pattern == "late_sender" && w.rank != int(victim) && w.late.rank != int(victim) {
					least += time.Duration(w.length())
				}
			}
			if r.Patterns[LateSender].Time < least {
				t.Errorf("late senders are %v, and should be at least %v", r.Patterns[LateSender].Time, least)
			}
		}
	})
}

// Events of every kind with any fields, in any order but that of time.
func TestGarbage(t *testing.T) {
	forSeeds(t, 60, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 3))
		p := newProgram(3)
		p.Group(2, 0, 0)
		for _, name := range strings.Fields("Finalize Wait Bcast Ireduce Scan Barrier_init Start Win_fence Win_lock Win_create Alltoallv") {
			p.Place("MPI_" + name)
		}
		p.Place("solve")
		for _, thread := range []*waitstest.Thread{p.Rank(0), p.Rank(1), p.Rank(2), p.Rank(0).Fork()} {
			for range 400 {
				kinds := []trace.Kind{trace.Enter, trace.Leave, trace.Synchronise, trace.Collective, 1 + trace.Kind(random.IntN(int(trace.Abandon)))}
				if seed%4 == 0 && random.IntN(50) == 0 {
					kinds = []trace.Kind{trace.Pause, trace.Resume, trace.Lost}
				}
				at := thread.Now + random.Int64N(3)
				thread.Event(at, trace.Event{Kind: kinds[random.IntN(len(kinds))], Region: trace.RegionID(random.IntN(len(p.Regions))), Site: trace.NoSite,
					Object: trace.ObjectID(random.IntN(3)), Request: trace.RequestID(random.IntN(3)), Peer: trace.Rank(random.IntN(7) - 3),
					Tag: random.Int32N(5) - 3, Number: at/20 + random.Int64N(2), Bytes: random.Int64N(2), Received: at + random.Int64N(9), Size: random.Int32N(5),
					Op: trace.WinPost + trace.Op(random.IntN(9)), Flags: trace.Flags(random.Uint32() & random.Uint32() & random.Uint32())})
			}
		}
		checkFrugally(t, p.Open(), analyse(t, p, Choice{}))
	})
}
