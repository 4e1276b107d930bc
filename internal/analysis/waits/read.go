package waits

import (
	"context"
	"time"

	"github.com/rankscope/rankscope/internal/spill"
	"github.com/rankscope/rankscope/internal/trace"
)

// reading is what the first pass learns of a rank.
type reading struct {
	rank    trace.Rank
	process *trace.Process // nil if it cannot be read, which err explains
	err     error
	damage  []string
	threads []*thread // those that call MPI, or else the first
	// outcomes has the envelopes of requests that ended too late for their scripts to be mended, and an opProbe for those
	// that were claimed too late.
	outcomes map[trace.RequestID]op

	horizon, paused      trace.Time // from when on messages cannot be matched, and may be matched wrongly
	initialised          trace.Time // the return from MPI_Init, or EndOfTime
	finalises, usesLocks bool
	calls, unreturned    int64
}

// thread is a thread's script.
type thread struct {
	number     int // among its rank's
	blocks     []spill.Block
	activities []*Activity // by slot, like the next two
	stretches  []stretches
	accountOf  []int32
	begin, end trace.Time
}

// reader makes the first pass. It follows each thread's regions, and writes its script.
type reader struct {
	*job
	*reading
	script scriptWriter
	uses   map[trace.ObjectID]*use
	recent *use
	// witness is set only when a rank is read again, for its samples.
	witness *witness

	*thread
	slots   slots
	stack   []frame
	open    []int32 // by region, how often it is on the stack
	current int32   // the slot of the innermost region, or noSlot
	now     trace.Time
	blind   bool // in a pause

	// These are about the time since the last call.
	lastCall int32
	left     trace.Time
	spent    []time.Duration // by slot
	touched  []int32
	outside  time.Duration // of any region

	inCall   int // the depth of the stack in the outermost MPI call, or 0
	call     frame
	entered  trace.Time
	ops      []op
	posted   requests[posting]
	claimed  requests[struct{}]
	repeated map[persistent]collective
}

type frame struct {
	region trace.RegionID
	slot   int32 // of the innermost region that is no MPI call; for reader.call, the call's
}

const noSlot = -1

func newReader(j *job) *reader {
	return &reader{job: j, script: scriptWriter{store: j.store}, open: make([]int32, len(j.Regions))}
}

func (r *reader) read(ctx context.Context, rank trace.Rank) *reading {
	r.reading = &reading{rank: rank, horizon: trace.EndOfTime, paused: trace.EndOfTime, initialised: trace.EndOfTime}
	streams, err := r.run.Streams(rank)
	if err != nil {
		r.err = err
		return r.reading
	}
	defer streams.Close()
	p := streams.Process()
	r.process = &trace.Process{Rank: rank, State: p.State, Host: p.Host, Clock: p.Clock, Trace: p.Trace, Gaps: p.Gaps, Usage: p.Usage, Damage: p.Damage} // the rest may be large
	if p.Trace == nil {
		return r.reading
	}
	last := trace.EndOfTime
	if p.Trace.Stopped != "" {
		last, r.horizon = p.Trace.StoppedAt, p.Trace.StoppedAt+1
	}
	if p.Gaps.Lost {
		r.paused = 0
	}
	r.uses, r.recent, r.claimed, r.repeated = map[trace.ObjectID]*use{}, nil, requests[struct{}]{}, nil
	var idle *thread
	for i := range p.Threads {
		if p.Threads[i].Kind != trace.CPUThread {
			continue
		}
		calls := r.calls
		if r.readThread(ctx, streams, i, last); r.calls > calls {
			r.threads = append(r.threads, r.thread)
		} else if idle == nil {
			idle = r.thread
		}
	}
	if len(r.threads) == 0 && idle != nil {
		r.threads = append(r.threads, idle)
	}
	for _, request := range r.claimed.ids() { // a thread that was read earlier may have received it
		r.noteOutcome(&op{kind: opProbe, request: request})
	}
	r.objects.add(rank, r.uses)
	r.damage = streams.Damage()
	return r.reading
}

func (r *reader) readThread(ctx context.Context, streams trace.Streams, index int, last trace.Time) {
	r.thread, r.posted = &thread{number: index}, requests[posting]{}
	r.slots.reset()
	r.current, r.lastCall, r.blind, r.spent = noSlot, noSlot, false, r.spent[:0]
	begun := false
	for batch := range streams.Events(index, 0) {
		if !begun && len(batch) > 0 {
			begun, r.begin, r.now, r.left = true, batch[0].Time, batch[0].Time, batch[0].Time
		}
		whole := len(batch)
		for len(batch) > 0 && batch[len(batch)-1].Time > last {
			batch = batch[:len(batch)-1]
		}
		if r.readEvents(batch); len(batch) < whole || ctx.Err() != nil {
			break
		}
	}
	r.cutOff()
	r.writeWork(noSlot)
	if r.blocks = r.script.finish(); begun {
		r.thread.end = r.now
	}
}

func (r *reader) readEvents(events []trace.Event) {
	for i := range events {
		switch e := &events[i]; e.Kind {
		case trace.Enter:
			r.enter(e)
		case trace.Leave:
			r.leave(e)
		case trace.Metric, trace.SyncWait, trace.IO, trace.Free:
		case trace.Polls:
			r.polls(e)
		case trace.Pause, trace.Resume:
			r.pass(e.Time)
			r.blind, r.paused = e.Kind == trace.Pause, min(r.paused, e.Time)
		case trace.Lost:
			r.pass(e.Time)
			r.cutOff()
			if r.horizon = min(r.horizon, e.Time); e.Until() != trace.EndOfTime {
				r.spend(r.slot(Untraced, noSlot, trace.NoRegion, trace.NoSite), e.Until())
			}
		default:
			if r.inCall > 0 {
				r.operation(e)
			} else {
				r.loneOperation(e)
			}
		}
	}
}

// pass books the time up to an event outside MPI.
func (r *reader) pass(until trace.Time) {
	switch {
	case r.inCall > 0:
	case r.blind:
		r.spend(r.slot(Untraced, noSlot, trace.NoRegion, trace.NoSite), until)
	default:
		r.spend(r.current, until)
	}
}

func (r *reader) spend(slot int32, until trace.Time) {
	d := r.clamp(until).Sub(r.clamp(r.now))
	if r.now = max(r.now, until); d <= 0 {
		return
	} else if r.witness != nil {
		r.witness.spend(slot, r.clamp(until)-trace.Time(d), r.clamp(until))
	}
	if slot == noSlot {
		r.outside += d
		return
	}
	if r.spent[slot] == 0 {
		r.touched = append(r.touched, slot)
	}
	r.spent[slot] += d
}

// polls takes a loop's calls as if they came first, and the work between them after.
func (r *reader) polls(e *trace.Event) {
	if r.pass(e.Time); r.inCall == 0 && e.Region != trace.NoRegion {
		r.spend(r.slot(InCall, r.current, e.Region, e.Site), min(r.now+trace.Time(e.Spent()), e.Until()))
	}
}

func (r *reader) enter(e *trace.Event) {
	if uint(e.Region) >= uint(len(r.open)) {
		return
	}
	r.pass(e.Time)
	r.open[e.Region]++
	if r.inCall == 0 && r.functions[e.Region].isMPI {
		r.beginCall(e)
		r.inCall = len(r.stack) + 1
	} else if r.inCall == 0 {
		parent := r.current
		if len(r.stack) >= deepestPath {
			parent = noSlot
		}
		r.current = r.slot(InRegion, parent, e.Region, trace.NoSite)
	}
	r.stack = append(r.stack, frame{e.Region, r.current})
}

// leave ends the region's innermost entry and all inside that, or nothing if there is none.
func (r *reader) leave(e *trace.Event) {
	if uint(e.Region) >= uint(len(r.open)) || r.open[e.Region] == 0 {
		return
	}
	r.pass(e.Time)
	for r.pop() != e.Region {
	}
	if len(r.stack) < r.inCall {
		r.endCall(callRecord, e.Time)
	}
}

func (r *reader) pop() trace.RegionID {
	n := len(r.stack) - 1
	region := r.stack[n].region
	if r.stack, r.current = r.stack[:n], noSlot; n > 0 {
		r.current = r.stack[n-1].slot
	}
	r.open[region]--
	return region
}

// cutOff gives up on the regions that are open where a thread's events break off.
func (r *reader) cutOff() {
	for len(r.stack) > 0 {
		r.pop()
	}
	if r.inCall > 0 {
		r.unreturned++
		r.endCall(openCallRecord, r.entered)
	}
}

func (r *reader) beginCall(e *trace.Event) {
	r.call, r.entered, r.ops = frame{e.Region, r.slot(InCall, r.current, e.Region, e.Site)}, r.now, r.ops[:0]
}

// loneOperation takes an event outside any MPI call for a call that took no time.
func (r *reader) loneOperation(e *trace.Event) {
	if e.Kind == trace.Access || e.Kind == trace.Synchronise { // an accelerator's, or another library's
		return
	}
	r.pass(e.Time)
	r.beginCall(&trace.Event{Region: trace.NoRegion, Site: trace.NoSite})
	if r.operation(e); len(r.ops) > 0 {
		r.endCall(callRecord, r.now)
	}
}

func (r *reader) endCall(record uint64, at trace.Time) {
	r.writeWork(r.call.slot)
	r.now = max(r.now, at)
	r.script.call(r.call.slot, record, r.entered.Sub(r.left), r.now.Sub(r.entered))
	r.left, r.lastCall, r.inCall = r.now, r.call.slot, 0
	r.calls++
	if f := r.function(r.call.region); f.initialises {
		r.reading.initialised = min(r.reading.initialised, r.now)
	} else if f.finalises && !r.finalises {
		r.finalises = true
		r.ops = append(r.ops, op{kind: opJoin, state: source | sink, object: r.use(trace.World).index,
			collective: collectives["finalize"], number: finalNumber})
	}
	r.writeOps()
	if r.script.endCall(r.posted.open > 0) {
		r.forgetReleased()
	}
}

// writeWork takes the call that comes next, if any.
func (r *reader) writeWork(next int32) {
	for _, slot := range r.touched {
		r.script.timed(workRecord, slot, r.spent[slot])
		r.spent[slot] = 0
	}
	if r.outside > 0 {
		slot := r.slot(Between, r.lastCall, trace.RegionID(next), trace.NoSite)
		r.script.timed(workRecord, slot, r.outside)
		if r.stretches[slot].add(stretches{1, r.outside, r.outside}); r.witness != nil {
			r.witness.settle(slot)
		}
	}
	r.touched, r.outside = r.touched[:0], 0
}
