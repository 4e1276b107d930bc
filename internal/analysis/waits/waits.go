// Package waits finds where ranks waited for each other, which work on which rank began it, the critical path, and what a
// fix would gain. docs/waits.md has the rules.
//
// The trace is read once, and no pass holds more of it than what is in flight:
//
//  1. Each thread is read alone, on all cores, into a compact script of its work and its calls (read.go, script.go).
//  2. A sweep follows all scripts in order of time (sweep.go), or in an order that gives the same (ahead.go). It matches
//     (messages.go, collectives.go, onesided.go), repairs clocks (clock.go), replays (replay.go), and notes for each wait how the
//     two ranks had spent their time (delays.go).
//  3. Those notes are taken backwards, which gives each cause its cost, and the critical path (costs.go).
//  4. If there are causes worth it, another sweep replays the run without each (scenarios.go).
//  5. If the run was sampled, a few ranks are read again, to name the functions that made them late (running.go).
package waits

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/cores"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Choice says what to analyse. Its zero value is the whole run.
type Choice struct {
	Ranks  trace.RankSet // whose waits count; their causes may be anywhere
	Range  *trace.Range
	WhatIf []Scaling
	// Progress is told now and then, from any goroutine, what is being done and how much of that is done.
	Progress func(doing string, share float64)
	Watcher  Watcher // may be nil
}

// tuning has what tests change.
type tuning struct {
	memory      int64 // that scripts and the journal may take before they go to a temporary file
	fewestNotes int   // of the ledgers, before they are pruned
	manyLanes   int   // from which on lanes run ahead; fewer fit the cache as they are
	repair      repair
}

var usualTuning = tuning{memory: 128 << 20, fewestNotes: 1 << 14, manyLanes: 512, repair: usualRepair}

// job is what the passes share.
type job struct {
	*trace.Definitions
	tuning
	Choice    Choice
	run       trace.Run
	within    trace.Range
	store     *spill.Store
	functions []function // by region
	known     activities
	objects   objects
	census    *census

	readings           []*reading // of the recorded ranks
	traced, finalisers int        // ranks
	gapped             bool       // some calls of a rank that was traced may be missing
	initialised, end   trace.Time // the first return from MPI_Init, and the last event
}

// Compute analyses what is chosen of a traced run.
func (c Choice) Compute(ctx context.Context, run trace.Run) (*Result, error) {
	return c.compute(ctx, run, usualTuning)
}

func (c Choice) compute(ctx context.Context, run trace.Run, t tuning) (*Result, error) {
	d := run.Definitions()
	if d.Untimed {
		return nil, fmt.Errorf("waits needs times, and %s was recorded without wall times", d.Path)
	}
	j := newJob(c, run, t)
	defer j.store.Close()
	if err := j.read(ctx); err != nil {
		return nil, err
	}
	s, ramps, err := j.findWaits(ctx)
	if err != nil {
		return nil, err
	}
	costs, err := s.shareOut(ctx, j.doing("following waits back to their causes"))
	if err != nil {
		return nil, err
	}
	r := &Result{Definitions: d, Choice: c, Counts: s.counts, Efficiency: s.efficiency()}
	r.Duration, r.Working = s.extent().length(), s.working().length()
	if !s.missesWaits() {
		r.IdealNetwork = new(s.predicted(idealNetwork))
	}
	if len(c.WhatIf) > 0 {
		r.AsAsked = new(s.predicted(asAsked))
	}
	s.gatherWaits(r)
	costs.gatherCauses(r)
	costs.gatherPath(r)
	s.warn(r)
	if err := j.predictGains(ctx, r, s, ramps); err != nil {
		return nil, err
	}
	j.nameFunctions(ctx, r)
	return r, ctx.Err()
}

func newJob(c Choice, run trace.Run, t tuning) *job {
	d := run.Definitions()
	j := &job{Definitions: d, tuning: t, Choice: c, run: run, within: *cmp.Or(c.Range, &trace.Whole), functions: functionsOf(d.Regions),
		store: spill.NewStore(t.memory, "", "analysing this many calls"), census: new(census), initialised: trace.EndOfTime}
	j.known.Definitions, j.known.byKey, j.objects.byID = d, map[activityKey]*Activity{}, map[trace.ObjectID]*object{}
	return j
}

func (j *job) doing(what string) func(share float64) {
	return func(share float64) {
		if j.Choice.Progress != nil {
			j.Choice.Progress(what, min(max(share, 0), 1))
		}
	}
}

func (j *job) clamp(t trace.Time) trace.Time { return min(max(t, j.within.From), j.within.Until) }

// between is the part of the range that lies between two times.
func (j *job) between(from, until trace.Time) time.Duration {
	return max(j.clamp(until).Sub(j.clamp(from)), 0)
}

var untracedCall = function{isMPI: true, neverWaits: true}

func (j *job) function(region trace.RegionID) *function {
	if uint(region) >= uint(len(j.functions)) {
		return &untracedCall
	}
	return &j.functions[region]
}

func (j *job) read(ctx context.Context) error {
	j.readings = make([]*reading, len(j.Recorded))
	var finished atomic.Int64
	done := j.doing("reading the trace")
	err := cores.Share(ctx, runtime.GOMAXPROCS(0), len(j.Recorded), func(ctx context.Context, tasks iter.Seq[int]) error {
		r := newReader(j)
		for i := range tasks {
			j.readings[i] = r.read(ctx, j.Recorded[i])
			done(float64(finished.Add(1)) / float64(len(j.Recorded)))
		}
		return j.store.Failure()
	})
	if err != nil {
		return err
	}
	anyChosen := false
	for _, r := range j.readings {
		for _, t := range r.threads {
			j.end = max(j.end, t.end)
		}
		if len(r.threads) > 0 {
			j.traced, j.finalisers = j.traced+1, j.finalisers+int(bit(r.finalises))
			anyChosen = anyChosen || j.Choice.Ranks.Contains(r.rank)
		}
		j.initialised = min(j.initialised, r.initialised)
		err, j.gapped = cmp.Or(err, r.err), j.gapped || min(r.paused, r.horizon) != trace.EndOfTime
	}
	j.joinFirstPasses()
	for _, o := range j.objects.list {
		o.settle(j.Definitions)
	}
	if !anyChosen {
		return cmp.Or(err, fmt.Errorf("none of the chosen ranks has a trace; the run has %s", units.Plural(j.Ranks, "rank")))
	}
	return nil
}

// findWaits sweeps once, or twice if clocks had to be repaired. It gives the ramps that any further sweep has to follow.
func (j *job) findWaits(ctx context.Context) (s *sweep, ramps [][]bend, err error) {
	run := func(doing string) error {
		s = j.newSweep(ramps)
		if s.replay.isFirst, s.delays.watcher = true, j.Choice.Watcher; ramps != nil && j.Choice.Watcher != nil {
			j.Choice.Watcher.Restart()
		}
		if err := s.scale(); err != nil {
			return err
		}
		return s.run(ctx, j.doing(doing))
	}
	if err := run("finding waits"); err != nil {
		return nil, nil, err
	}
	for _, l := range s.lanes {
		ramps = append(ramps, l.clock.noted)
	}
	if first := s.counts; first.Repairs > 0 {
		err = run("finding waits again, on repaired clocks")
		s.counts.Repairs, s.counts.LargestRepair = first.Repairs, first.LargestRepair
	}
	return s, ramps, err
}

// predictGains replays the run with each top cause balanced. The same sweep follows their delays forwards, to those who waited.
func (j *job) predictGains(ctx context.Context, r *Result, earlier *sweep, ramps [][]bend) error {
	const leastShare = 0.01 // of the ranks' time between starting and ending MPI
	if len(r.Top) == 0 || profile.Share(r.PerThread(r.Top[0].Time), r.Working) < leastShare {
		return nil
	}
	s := j.newSweep(ramps)
	s.delays.ignored = true
	for _, l := range s.lanes {
		l.replay.causes = slices.Repeat([]int8{-1}, len(l.activities))
	}
	for k, top := range r.Top {
		s.balance(k, top, earlier)
	}
	if err := s.run(ctx, j.doing("replaying the run without its top causes")); err != nil {
		return err
	}
	for k, top := range r.Top {
		byRank := map[trace.Rank]time.Duration{}
		for _, l := range s.lanes {
			if l.rank.chosen {
				byRank[l.rank.rank] += rounded(l.blamed[k])
			}
		}
		top.Replayed, top.HeldUp = true, sharesOf(byRank)
		top.Balanced = s.predicted(k)
	}
	return nil
}
