package rma

import (
	"context"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// bounder makes the third pass. It takes a rank's steps from last to first, so that it knows how each operation was
// completed by the time it meets it, and no epoch is too long for memory.
type bounder struct {
	*job
	*tally
	columns columnReader

	times    *spill.Rewinder
	ends     map[int64]*ends // by part, of those that are in use at this point
	recent   *ends
	requests map[int64]trace.Time
}

// ends has the calls that will next complete operations on a window.
type ends struct {
	index  int64
	part   *Part
	chosen bool
	costs  *windowCosts

	fence       trace.Time // its return, or Unknown
	fenceNumber int64
	complete    trace.Time
	passive     bool // a flush or an unlock comes before either of those
	all         passiveEnds
	byTarget    map[trace.Rank]passiveEnds
	targets     [16]targetFence // those that were last looked up
}

// passiveEnds says when operations under a lock are next complete. The zero value says never.
type passiveEnds struct{ atOrigin, atTarget due }

// due is a time for which sooner is more, so that 0 is never.
type due int64

func dueAt(t trace.Time) due { return due(trace.EndOfTime - t) }

func (d due) time() trace.Time {
	if d == 0 {
		return Unknown
	}
	return trace.EndOfTime - trace.Time(d)
}

type targetFence struct {
	rank        trace.Rank
	uncorrected bool
	number      int64 // 0, which closes nothing, if this is empty
	end         trace.Time
}

func (b *bounder) bound(ctx context.Context, r *reading) {
	b.ends, b.recent, b.requests = map[int64]*ends{}, nil, map[int64]trace.Time{}
	b.times = r.times.Rewinder()
	for steps := r.steps.Rewinder(); ctx.Err() == nil; {
		words := steps.Take(1 << 10)
		if len(words) == 0 {
			break
		}
		for n := len(words); n > 0; n -= len(step{}) {
			b.take(r, (*step)(words[n-len(step{}):]))
		}
	}
	for _, e := range b.ends {
		b.endWindow(e.part.window, e.costs)
	}
	b.endRank(r)
}

func (b *bounder) take(r *reading, s *step) {
	w := whatOf(s[stepWhat])
	switch w.code {
	case gap:
		for _, e := range b.ends {
			e.forget()
		}
		return
	case endOfRequest:
		b.requests[s[stepRequest]] = trace.Time(s[stepEnter])
		return
	}
	f, on := Function(w.code), b.endsOf(r, s[stepPart])
	var c counted // filled in place, which is faster than building and copying it
	c.function, c.kind, c.epoch, c.target = f, w.kind, s[stepEpoch], trace.NullRank
	c.atOrigin, c.atTarget = Unknown, Unknown
	if f.IsOperation() {
		c.target, c.bytes = trace.Rank(s[stepPeer]), Bytes{s[stepBytes], int64(w.marks&unsized) * s[stepCalls]}
		if on != nil {
			b.operation(r, on, s, &c)
		} else {
			c.isBounded = c.target != trace.NullRank && s[stepDuration] != Unknown
		}
		if s[stepRequest] != 0 {
			delete(b.requests, s[stepRequest])
		}
	} else if on != nil {
		on.synchronise(f, s, w.kind)
	}
	chosen := (on != nil && on.chosen || b.Choice.Windows == nil) && (b.Choice.Numbers == nil || c.kind != noEpoch && b.Choice.Numbers.Contains(c.epoch))
	for left := int(s[stepCalls]); left > 0; left -= len(c.times) / 2 {
		if c.times = s[:2]; s[stepCalls] > 1 {
			c.times = b.times.Take(left)
		}
		if len(c.times) == 0 { // the store has failed
			break
		} else if chosen {
			b.count(on, r.Rank.Rank, &c)
		}
		c.bytes = Bytes{}
	}
	if on != nil && Create <= f && f <= CreateDynamic {
		b.endWindow(on.part.window, on.costs)
		delete(b.ends, on.index)
		b.recent = nil
	}
}

func (b *bounder) endsOf(r *reading, index int64) *ends {
	if b.recent != nil && b.recent.index == index {
		return b.recent
	} else if index == Unknown {
		return nil
	}
	if b.recent = b.ends[index]; b.recent == nil {
		part := r.parts[index]
		b.recent = &ends{index: index, part: part, chosen: b.Choice.Windows.Contains(int64(part.window.ID)), costs: new(windowCosts)}
		b.recent.forget()
		b.ends[index] = b.recent
	}
	return b.recent
}

func (e *ends) forget() {
	e.fence, e.fenceNumber, e.complete = Unknown, 0, Unknown
	e.forgetLocks()
}

func (e *ends) forgetLocks() {
	if e.passive {
		e.passive, e.all = false, passiveEnds{}
		clear(e.byTarget)
	}
}

func (e *ends) synchronise(f Function, s *step, kind EpochKind) {
	end, target := trace.Time(Unknown), trace.Rank(s[stepPeer])
	if s[stepDuration] != Unknown {
		end = trace.Time(s[stepEnter] + s[stepDuration])
	}
	switch f {
	case OpeningFence:
		e.forget()
	case ClosingFence:
		if e.forget(); kind == FenceEpoch {
			e.fence, e.fenceNumber = end, s[stepEpoch]+1
		}
	case Complete:
		e.complete = end
		e.forgetLocks()
	case Start:
		e.complete = Unknown
	case Lock:
		delete(e.byTarget, target)
	case LockAll:
		e.forgetLocks()
	case Unlock, UnlockAll, Flush, FlushAll, FlushLocal, FlushLocalAll:
		if end == Unknown || target == trace.NoRank {
			return
		}
		next := e.all
		if target != trace.AnyRank {
			next = e.byTarget[target]
		}
		// One that began later on another thread may have returned sooner.
		if next.atOrigin = max(next.atOrigin, dueAt(end)); f != FlushLocal && f != FlushLocalAll {
			next.atTarget = max(next.atTarget, dueAt(end))
		}
		if e.passive = true; target == trace.AnyRank {
			e.all = next
		} else if e.byTarget == nil {
			e.byTarget = map[trace.Rank]passiveEnds{target: next}
		} else {
			e.byTarget[target] = next
		}
	}
}

// operation finds where the bounds end. docs/rma.md has their definitions.
func (b *bounder) operation(r *reading, on *ends, s *step, c *counted) {
	var next passiveEnds
	if on.passive {
		own := on.byTarget[c.target]
		next = passiveEnds{max(own.atOrigin, on.all.atOrigin), max(own.atTarget, on.all.atTarget)}
	}
	atOrigin, atTarget, byFence := next.atOrigin.time(), next.atTarget.time(), false
	switch {
	case atOrigin != Unknown && c.kind == FenceEpoch:
		c.kind = noEpoch // its lock was not seen
	case atOrigin != Unknown || c.kind == LockEpoch:
	case on.complete != Unknown || c.kind == AccessEpoch:
		atOrigin, atTarget = on.complete, on.complete
	case on.fenceNumber > 0:
		atOrigin, byFence = on.fence, true
		c.kind, c.epoch = FenceEpoch, on.fenceNumber-1
	}
	if c.target == trace.NullRank || s[stepDuration] == Unknown {
		return
	}
	if s[stepRequest] != 0 {
		if done, seen := b.requests[s[stepRequest]]; seen && (atOrigin == Unknown || done < atOrigin) {
			atOrigin = done
		}
	}
	if c.function.OnlyReads() {
		atTarget = atOrigin
	} else if byFence {
		target := b.targetFence(r, on, c.target)
		atTarget, c.uncorrected, c.needsBoth = target.end, target.uncorrected, !c.function.onlyWrites()
	}
	c.isBounded, c.atOrigin, c.atTarget = true, atOrigin, atTarget
}

func (b *bounder) targetFence(r *reading, on *ends, rank trace.Rank) *targetFence {
	t := &on.targets[uint(rank)%uint(len(on.targets))]
	if t.rank == rank && t.number == on.fenceNumber {
		return t
	}
	*t = targetFence{rank: rank, number: on.fenceNumber, end: Unknown}
	w := on.part.window
	if part := w.Part(rank); part != nil && (t.number < w.fences.unpaired || part == on.part) {
		t.end, t.uncorrected = b.columns.get(&part.fenceEnds, t.number), b.byRank[rank].clock != r.clock
	}
	return t
}
