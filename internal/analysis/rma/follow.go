package rma

import (
	"context"
	"time"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// reading is what the first pass learns of a rank.
type reading struct {
	Rank
	process               *trace.Process // nil if it cannot be read, which err explains
	err                   error
	damage                []string
	parts                 []*Part
	steps, times, signals spill.Log
	waits                 []fault // its latest, as far as the second pass has come
	awaiting              fault   // the longest wait so far of the epoch that it is closing there
	gapped                bool    // some calls were not traced
	hasOtherCalls         bool    // than operations
	clock                 int     // ranks whose clocks are known to agree have the same
}

// follower makes the first pass. It follows a rank's windows and epochs, and writes down its steps and signals.
type follower struct {
	*job
	runs         runs
	signalWriter *spill.Writer

	*reading
	sides    map[trace.ObjectID]*side // of the windows that have not been freed
	recent   *side
	requests map[trace.RequestID]struct{}
	began    trace.Time
	tested   time.Duration // so far, in calls of MPI_Win_test that found nothing
}

func newFollower(j *job) *follower {
	return &follower{job: j, runs: runs{steps: spill.NewWriter(j.store, len(step{}), 16<<10), times: spill.NewWriter(j.store, 2, 32<<10)},
		signalWriter: spill.NewWriter(j.store, signalWords, 4<<10)} // the second pass holds a block of each rank's
}

func (f *follower) read(ctx context.Context, rank trace.Rank) *reading {
	f.reading = &reading{Rank: Rank{Rank: rank, RunTime: Unknown, Initialised: Unknown}}
	streams, err := f.run.Streams(rank)
	if err != nil {
		f.err = err
		return f.reading
	}
	defer streams.Close()
	p := streams.Process()
	f.process = &trace.Process{Rank: rank, Clock: p.Clock, Trace: p.Trace, Damage: p.Damage} // the rest may be large
	f.Host, f.Clock, f.State = p.Host, p.Clock, p.State
	f.Span = max(min(p.End, f.within.Until).Sub(max(p.Begin, f.within.From)), 0)
	if p.Trace == nil {
		return f.reading
	}
	f.sides, f.recent, f.requests, f.began = map[trace.ObjectID]*side{}, nil, map[trace.RequestID]struct{}{}, Unknown
	for c := range f.rankCalls(ctx, streams) {
		f.take(c)
	}
	f.forgetEpochs(p.End)
	f.runs.flush()
	f.steps, f.times, f.signals, f.damage = f.runs.steps.Finish(), f.runs.times.Finish(), f.signalWriter.Finish(), streams.Damage()
	f.gapped = f.gapped || p.Trace.Cut || p.Trace.Stopped != "" || len(f.damage) > 0
	return f.reading
}

func (f *follower) take(c *call) {
	switch {
	case c.function.IsOperation():
		f.operation(c)
	case c.function == 0:
		f.loneEvent(&c.events[0])
	case c.function == finalise:
		if f.began != Unknown && c.leave != Unknown {
			f.RunTime = c.leave.Sub(f.began)
		}
	case c.function >= initialise:
		if f.began == Unknown {
			f.began, f.Initialised = c.enter, c.leave
		}
	default:
		f.hasOtherCalls = true
		f.otherCall(c)
	}
}

func (c *call) duration() time.Duration {
	if c.leave == Unknown {
		return Unknown
	}
	return c.leave.Sub(c.enter)
}

func (f *follower) operation(c *call) {
	w, part, target := what{code: uint8(c.function), kind: noEpoch}, Unknown, trace.NullRank
	var on *side
	var bytes, number int64
	var request trace.RequestID
	for i := range c.events {
		// A library may make several transfers of one call.
		if e := &c.events[i]; e.Kind == trace.Access {
			if bytes += e.Bytes + e.Received; e.Flags&(trace.Unsized|trace.Unreturned) != 0 {
				w.marks = unsized
			}
			if on, target = f.side(e.Object), e.Peer; c.function.isRequested() {
				request = e.Request
			}
		}
	}
	if len(c.events) == 0 {
		if on = f.onlySide(c.function); c.leave == Unknown || f.unrecorded[c.function] {
			w.marks, target = unsized, trace.NoRank
		}
	}
	if on != nil {
		part = on.index
		if e := on.epochAt(target); e != nil {
			w.kind, number = e.kind, e.number
			e.noteOperation(c)
		}
	}
	if !f.within.Contains(c.enter) {
		return
	}
	if request != 0 || c.leave == Unknown {
		f.requests[request] = struct{}{}
		f.runs.steps.Write((&step{int64(c.enter), int64(c.duration()), w.word(), int64(part), int64(target), bytes, number, int64(request), 1})[:])
		return
	}
	r := f.runs.join(w, part, target)
	if len(r.times) == 0 {
		r.step = step{stepWhat: w.word(), stepPart: int64(part), stepPeer: int64(target), stepEpoch: number}
	}
	r.step[stepBytes] += bytes
	r.times = append(r.times, int64(c.enter), int64(c.duration()))
}

// otherCall takes a call that synchronises, or manages a window.
func (f *follower) otherCall(c *call) {
	var on *side
	var in *epoch
	peer := trace.NoRank
	for i := range c.events {
		e := &c.events[i]
		switch {
		case e.Kind == trace.Create && e.Op == trace.NewWindow:
			on = f.create(e, c.function, c.enter, c.duration())
		case e.Kind == trace.Free:
			on = f.free(e, c.leave)
		case e.Kind == trace.Collective && c.function == ClosingFence && on == nil:
			if on = f.side(e.Object); on != nil {
				in = f.fence(on, c, e.Number)
			}
		case e.Kind == trace.Collective && (c.function == SetInfo || c.function == Free):
			if on = f.side(e.Object); on != nil {
				on.otherCollectives++
			}
		case e.Kind == trace.Synchronise:
			if on = f.side(e.Object); on != nil {
				in, peer = f.synchronise(on, c, e, i == 0), e.Peer
			}
		}
	}
	if len(c.events) == 0 && (c.function < Create || c.function > CreateDynamic) {
		on = f.onlySide(c.function)
	}
	if len(c.events) == 0 && c.function == Test {
		f.tested += max(c.duration(), 0)
	}
	s := step{stepEnter: int64(c.enter), stepDuration: int64(c.duration()), stepPart: Unknown, stepPeer: int64(peer)}
	w := what{code: uint8(c.function), kind: noEpoch}
	if on != nil {
		s[stepPart] = int64(on.index)
	}
	if in != nil {
		w.kind, s[stepEpoch] = in.kind, in.number
	}
	if s[stepWhat] = w.word(); f.within.Contains(c.enter) {
		s[stepCalls] = 1
	}
	f.runs.flush()
	f.runs.steps.Write(s[:])
}

func (f *follower) loneEvent(e *trace.Event) {
	switch e.Kind {
	case trace.Create:
		f.create(e, f.function(e.Region), Unknown, Unknown)
	case trace.Free:
		f.free(e, Unknown)
	case trace.Polls:
		f.tested += e.Spent()
		calls, spent := e.PollsIn(f.within)
		f.EmptyTests = Tests{f.EmptyTests.Calls + calls, f.EmptyTests.Time + spent}
	case trace.Lost, trace.Pause:
		f.gapped = true
		f.forgetEpochs(e.Time)
		f.runs.flush()
		f.runs.steps.Write((&step{stepEnter: int64(e.Time), stepWhat: what{code: gap}.word()})[:])
	default:
		_, known := f.requests[e.Request]
		if delete(f.requests, e.Request); known && e.Kind == trace.Complete {
			f.runs.steps.Write((&step{stepEnter: int64(e.Time), stepWhat: what{code: endOfRequest}.word(), stepRequest: int64(e.Request)})[:])
		}
	}
}

// side finds the rank's side of a window, which it may meet here for the first time.
func (f *follower) side(object trace.ObjectID) *side {
	if f.recent != nil && f.recent.object == object {
		return f.recent
	} else if object == trace.NoObject {
		return nil
	}
	if f.recent = f.sides[object]; f.recent == nil {
		part := &Part{Rank: f.Rank.Rank, Size: Unknown, Creation: Unknown, Lifetime: Unknown, object: object, born: Unknown}
		f.recent = &side{Part: part, index: len(f.parts)}
		f.sides[object], f.parts = f.recent, append(f.parts, part)
	}
	return f.recent
}

// onlySide gives the window of a call that has no event, if it can be no other. Score-P has none for a flush with
// nothing to do, or for MPI_PROC_NULL, and no source has one for MPI_Win_detach or a test that finds nothing.
func (f *follower) onlySide(called Function) (only *side) {
	const mostTried = 64
	if f.gapped || len(f.sides) > mostTried {
		return nil
	}
	for _, s := range f.sides {
		if len(f.sides) > 1 && !s.allows(called) {
			continue
		} else if only != nil {
			return nil
		}
		only = s
	}
	return only
}

func (s *side) allows(called Function) bool {
	switch called {
	case Attach, Detach:
		return s.madeBy == CreateDynamic || s.madeBy == 0
	case Wait, Test:
		return s.exposure != nil
	case Flush, FlushAll, FlushLocal, FlushLocalAll:
		return len(s.locks) > 0
	}
	return !called.IsOperation() || s.epochAt(trace.NullRank) != nil
}

func (f *follower) create(e *trace.Event, by Function, at trace.Time, took time.Duration) *side {
	s := f.side(e.Object)
	if s == nil {
		return nil
	}
	s.madeBy, s.place, s.among, s.born, s.Creation = by, e.Tag, e.Size, at, took
	if e.Flags&trace.Unsized == 0 && by != CreateDynamic {
		s.Size = e.Bytes
	}
	return s
}

func (f *follower) free(e *trace.Event, at trace.Time) *side {
	s := f.side(e.Object)
	if s == nil {
		return nil
	}
	if s.freed = true; s.born != Unknown && at != Unknown {
		s.Lifetime = at.Sub(s.born)
	}
	f.abandon(s, e.Time)
	delete(f.sides, e.Object)
	f.recent = nil
	return s
}
