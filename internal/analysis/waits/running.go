package waits

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/trace"
)

// Running is the function in which the rank that has most of a cause was late, going by the samples of the CPU clock.
type Running struct {
	Rank     trace.Rank
	Function trace.Frame
	Line     trace.Frame   // its hottest
	Time     time.Duration // of the CPU, in the function and the cause's activity
	// Other was not late, and spent OtherTime there. It is NoRank if all ranks were late in turn.
	Other     trace.Rank
	OtherTime time.Duration
}

// ticks are clock samples.
type ticks struct {
	count int64
	time  time.Duration
}

func (t ticks) plus(u ticks) ticks { return ticks{t.count + u.count, t.time + u.time} }

// usage is what a rank did in an activity.
type usage struct {
	elapsed time.Duration
	ticks   map[trace.InstructionID]ticks
}

func (u *usage) add(other *usage) {
	u.elapsed += other.elapsed
	for instruction, t := range other.ticks {
		u.tick(instruction, t)
	}
}

func (u *usage) tick(instruction trace.InstructionID, t ticks) {
	if u.ticks == nil {
		u.ticks = map[trace.InstructionID]ticks{}
	}
	u.ticks[instruction] = u.ticks[instruction].plus(t)
}

// nameFunctions reads again the two ranks that each top cause is most about, this time along with their samples. The hottest
// function is often one that all ranks run, so it takes the one in which the late rank spent most beyond a punctual one.
func (j *job) nameFunctions(ctx context.Context, r *Result) {
	if j.Sampling == nil {
		return
	}
	code, known := samples.NewCode(j.Sampling), map[trace.Rank]map[string]*usage{}
	usageOf := func(rank trace.Rank, name string) *usage {
		if _, read := known[rank]; !read {
			known[rank] = j.usages(ctx, rank)
		}
		if known[rank] == nil {
			return nil
		}
		return cmp.Or(known[rank][name], &usage{})
	}
	for _, top := range r.Top {
		if top.Kind != InRegion && top.Kind != Between {
			continue
		}
		running, other := &Running{Rank: top.Shares[0].Rank, Other: punctual(r, top)}, &usage{}
		if running.Other != trace.NoRank {
			other = usageOf(running.Other, top.Name)
		}
		if own := usageOf(running.Rank, top.Name); own != nil && other != nil && running.choose(code, own, other, j.unqueued(running.Rank)) {
			top.Running = running
		}
	}
}

// punctual gives the rank that was held up most of those that have next to no part in a cause, or NoRank.
func punctual(r *Result, cause *TopCause) trace.Rank {
	const slight = 10 // times less
	late, waited := map[trace.Rank]bool{}, cause.HeldUp
	for _, share := range cause.Shares {
		late[share.Rank] = share.Time >= cause.Shares[0].Time/slight
	}
	if !cause.Replayed {
		byRank := map[trace.Rank]time.Duration{}
		for _, rank := range r.Ranks {
			byRank[rank.Rank] = rank.Waiting
		}
		waited = sharesOf(byRank)
	}
	if i := slices.IndexFunc(waited, func(s Share) bool { return !late[s.Rank] }); i >= 0 {
		return waited[i].Rank
	}
	return trace.NoRank
}

// unqueued is the share of a rank's time in which it was not waiting for a core.
func (j *job) unqueued(rank trace.Rank) float64 {
	i, _ := slices.BinarySearch(j.Recorded, rank)
	if u := j.readings[i].process.Usage; u != nil && u.Runqueue != nil {
		return 1 - profile.Share(*u.Runqueue, u.Span)
	}
	return 1
}

// choose names no function if the difference may be chance, or explains little of the delay, as when the rank slept.
func (running *Running) choose(code *samples.Code, own, other *usage, unqueued float64) bool {
	const leastTicks, deviations, oneIn = 10, 2, 10
	byFunction := func(u *usage) []ticks {
		sums := make([]ticks, len(code.Functions))
		for instruction, t := range u.ticks {
			sums[code.FunctionOf[instruction]] = sums[code.FunctionOf[instruction]].plus(t)
		}
		return sums
	}
	owns, others, best, excess := byFunction(own), byFunction(other), 0, time.Duration(0)
	for f := range owns {
		if more := owns[f].time - others[f].time; more > excess {
			best, excess = f, more
		}
	}
	if excess == 0 {
		return false
	}
	a, b := owns[best], others[best]
	chance := deviations * math.Sqrt(float64(a.count+b.count)) * float64(a.time) / float64(a.count)
	if a.count < leastTicks || float64(excess) < chance || float64(excess) < unqueued*float64(own.elapsed-other.elapsed)/oneIn {
		return false
	}
	lines := make([]time.Duration, len(code.Lines))
	for instruction, t := range own.ticks {
		if int(code.FunctionOf[instruction]) == best {
			lines[code.LineOf[instruction]] += t.time
		}
	}
	running.Function, running.Line = code.Functions[best], code.Lines[slices.Index(lines, slices.Max(lines))]
	running.Time, running.OtherTime = a.time, b.time
	return true
}

// usages gives those of a rank's activities by name, or nil if it was not sampled.
func (j *job) usages(ctx context.Context, rank trace.Rank) map[string]*usage {
	streams, err := j.run.Streams(rank)
	if err != nil {
		return nil
	}
	defer streams.Close()
	i, _ := slices.BinarySearch(j.Recorded, rank)
	byName := map[string]*usage{}
	for _, first := range j.readings[i].threads {
		w := &witness{bySlot: map[int32]*usage{}}
		next, stop := iter.Pull(w.clockSamples(j.Sampling.Source, rank, first.number))
		r := newReader(j)
		w.next, r.witness, r.script.store = next, w, nil
		r.reading, r.uses = &reading{rank: rank}, map[trace.ObjectID]*use{}
		r.readThread(ctx, streams, first.number, first.end)
		if stop(); w.failed {
			return nil
		}
		// Slots are numbered as in the first pass, whose activities may have been renamed since.
		for slot, a := range first.activities {
			if u := w.bySlot[int32(slot)]; u != nil {
				byName[a.Name] = cmp.Or(byName[a.Name], &usage{})
				byName[a.Name].add(u)
			}
		}
	}
	return byName
}

// witness follows a thread's clock samples while a reader follows its events.
type witness struct {
	next   func() ([]trace.Sample, bool)
	batch  []trace.Sample
	bySlot map[int32]*usage // noSlot has the time outside regions since the last call
	failed bool
	thread int32
}

func (w *witness) clockSamples(source trace.SampleSource, rank trace.Rank, thread int) iter.Seq[[]trace.Sample] {
	enough := errors.New("the events have ended")
	w.thread = int32(thread)
	return func(yield func([]trace.Sample) bool) {
		sampled, err := source.Samples(rank, func(batch []trace.Sample) error {
			if !yield(batch) {
				return enough
			}
			return nil
		})
		w.failed = !errors.Is(err, enough) && (err != nil || sampled.Failure != "")
	}
}

func (w *witness) of(slot int32) *usage {
	u := w.bySlot[slot]
	if u == nil {
		u = &usage{}
		w.bySlot[slot] = u
	}
	return u
}

func (w *witness) spend(slot int32, from, until trace.Time) {
	u := w.of(slot)
	for u.elapsed += until.Sub(from); ; w.batch = w.batch[1:] {
		for more := true; len(w.batch) == 0; {
			if w.batch, more = w.next(); !more {
				return
			}
		}
		if s := &w.batch[0]; s.Time >= until {
			return
		} else if s.Time >= from && s.Thread == w.thread && s.Flags&(trace.Clocked|trace.InMPI) == trace.Clocked {
			u.tick(s.Instruction, ticks{1, time.Duration(s.Weight)})
		}
	}
}

// settle takes the slot of the time outside regions, which is known once the next call is.
func (w *witness) settle(slot int32) {
	outside := w.of(noSlot)
	w.of(slot).add(outside)
	outside.elapsed = 0
	clear(outside.ticks)
}
