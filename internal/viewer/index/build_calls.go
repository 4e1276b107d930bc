package index

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/rankscope/rankscope/internal/analysis/cores"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// reading is what has been learnt of a rank.
type reading struct {
	Process
	process *trace.Process // nil if it cannot be read
	damage  []string
	tooDeep bool
}

// calls builds the first stage.
func (j *job) calls() error {
	l := &j.facts.Layout
	var loops []int32
	l.Regions, loops = regionsOf(j.Definitions)
	j.trends = make([]trend, len(j.Metrics))
	readings := make([]reading, len(j.Recorded))
	var steps atomic.Int64
	err := cores.Share(j.ctx, runtime.GOMAXPROCS(0), len(j.Recorded), func(ctx context.Context, tasks iter.Seq[int]) error {
		b := newThreadBuilder(j, l.Regions, loops)
		defer b.Close()
		for i := range tasks {
			taken := 0
			readings[i] = b.rank(ctx, j.Recorded[i], func(share float64) {
				const stepsInRank = 64
				if now := int(min(share, 1) * stepsInRank); now > taken {
					j.done(float64(steps.Add(int64(now-taken))) / stepsInRank / float64(len(j.Recorded)))
					taken = now
				}
			})
			if err := j.file.Failure(); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if j.describe(readings); len(l.Processes) == 0 {
		return errors.New(strings.Join(append([]string{"no rank's trace can be read"}, l.Warnings...), "; "))
	}
	s := &snapshot{ctx: j.ctx}
	s.built[Calls] = &built{j.file.Stored(), *j.facts}
	l.Overview, err = s.overview()
	return cmp.Or(err, j.file.Failure())
}

func (b *threadBuilder) rank(ctx context.Context, rank trace.Rank, done func(share float64)) (r reading) {
	defer done(1)
	streams, err := b.run.Streams(rank)
	if err != nil {
		return reading{damage: []string{err.Error()}}
	}
	defer streams.Close()
	p := streams.Process()
	r.Process = Process{Rank: int(rank), Host: p.Host, State: string(p.State)}
	r.process = &trace.Process{Rank: rank, Clock: p.Clock, Trace: p.Trace, Damage: p.Damage} // the rest may be large
	for i := 0; i < len(p.Threads) && p.Trace != nil; i++ {
		b.begin(int(rank), i, p)
		for batch := range streams.Events(i, 0) {
			if !b.take(batch) || ctx.Err() != nil {
				break
			}
			if p.End > 0 {
				done((float64(i) + float64(b.since)/float64(p.End)) / float64(len(p.Threads)))
			}
		}
		r.Threads, r.tooDeep = append(r.Threads, b.finish()), r.tooDeep || b.tooDeep
	}
	r.damage = streams.Damage()
	return r
}

func (j *job) describe(readings []reading) {
	l := &j.facts.Layout
	j.facts.Sites, j.facts.Names = j.Sites, j.Names
	l.Format, l.Command, l.Ranks, l.Duration, l.Started = string(j.Format), strings.Join(j.Command, " "), j.Ranks, 1, j.Origin
	l.HasMemory = j.Sampling != nil && j.Sampling.Memory
	l.Metrics = j.describeMetrics()
	var w profile.TraceWarnings
	var tooDeep, missing []trace.Rank
	for _, r := range readings {
		if r.process == nil {
			w.Damage = append(w.Damage, r.damage...)
			continue
		}
		if w.Add(r.process, r.damage...); len(r.Threads) > 0 {
			l.Processes = append(l.Processes, r.Process)
		}
		for _, t := range r.Threads {
			l.Duration = max(l.Duration, t.End)
		}
		if r.tooDeep {
			tooDeep = append(tooDeep, r.process.Rank)
		}
		if r.State == string(trace.Running) {
			j.facts.Stamp = "" // its files grow with no sign, so the index is never taken again
		}
	}
	for rank := range trace.Rank(j.Ranks) {
		if _, recorded := slices.BinarySearch(j.Recorded, rank); !recorded {
			missing = append(missing, rank)
		}
	}
	l.Warnings = slices.Concat(j.Warnings, w.Lines(), w.ClockLines())
	if len(missing) > 0 {
		l.Warnings = append(l.Warnings, "there is nothing to read of "+units.Numbered("rank", missing))
	}
	if len(tooDeep) > 0 {
		l.Warnings = append(l.Warnings, "calls on "+units.Numbered("rank", tooDeep)+" nest more than "+units.Count(mostDepths)+
			" deep; those below have no row of their own")
	}
}
