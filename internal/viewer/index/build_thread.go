package index

import (
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// mostDepths is how many levels of calls get a lane.
const mostDepths = 256

const none = -1 // for an id

// threadBuilder turns a thread's events into its lanes.
type threadBuilder struct {
	*job
	*lanes.Builder
	kinds []uint8 // by id
	loops []int32
	open  []int32 // by id, how often it is on the stack

	id       LaneID
	thread   Thread
	last     trace.Time // after which events cannot be relied on
	base     int32      // the id outside any region
	begun    bool
	paused   bool
	tooDeep  bool
	stack    []frame
	loopEnds int64 // of the polling loop that is on top of the stack, or 0

	// The stretch in hand.
	since   int64
	current int32
	begins  bool

	flat     *lanes.Writer
	depths   []*lanes.Writer
	readings map[int32]*readings
}

type frame struct {
	start int64
	id    int32
	site  trace.SiteID
}

func newThreadBuilder(j *job, regions []Region, loops []int32) *threadBuilder {
	b := &threadBuilder{job: j, Builder: j.file.Builder(), loops: loops, open: make([]int32, len(regions)), readings: map[int32]*readings{}}
	for _, r := range regions {
		b.kinds = append(b.kinds, r.Kind)
	}
	return b
}

func (b *threadBuilder) begin(rank, thread int, p *trace.Process) {
	b.id, b.thread = laneOf(innermost, rank, thread), Thread{Name: p.Threads[thread].Name, StuckIn: none}
	b.flat, b.last, b.base = b.Lane(b.id.String(), lanes.Shape{}), trace.EndOfTime, none
	if p.Trace.Stopped != "" {
		b.last = p.Trace.StoppedAt
	}
	if thread == 0 && p.Threads[0].Kind == trace.CPUThread { // the others are idle outside regions, for all that is known
		b.base = outside
	}
	b.begun, b.paused, b.tooDeep, b.since, b.current, b.begins = false, false, false, 0, none, false
}

// take reports whether there may be more.
func (b *threadBuilder) take(events []trace.Event) bool {
	if !b.begun && len(events) > 0 {
		b.begun, b.since, b.current = true, int64(events[0].Time), b.base
		b.thread.Begin = b.since
	}
	for i := range events {
		e := &events[i]
		if e.Time > b.last {
			b.thread.End = int64(b.last)
			return false
		}
		switch at := int64(e.Time); e.Kind {
		case trace.Enter:
			if uint(e.Region) < uint(len(b.loops)) {
				b.push(at, idOf(e.Region), e.Site)
			}
		case trace.Leave:
			if id := idOf(e.Region); uint(e.Region) < uint(len(b.loops)) && b.open[id] > 0 {
				for b.endLoop(at); b.stack[len(b.stack)-1].id != id; {
					b.pop(at, true)
				}
				b.pop(at, false)
			}
		case trace.Polls, trace.Pause, trace.Resume, trace.Lost, trace.Metric:
			b.takeRare(e, at)
		}
	}
	if len(events) > 0 {
		b.thread.End = max(b.thread.End, int64(events[len(events)-1].Time))
	}
	return true
}

func (b *threadBuilder) takeRare(e *trace.Event, at int64) {
	switch e.Kind {
	case trace.Polls:
		// A loop that polls from several sites is shown as one.
		if until := max(int64(e.Until()), 1); at < b.loopEnds {
			b.loopEnds = max(b.loopEnds, until)
		} else if uint(e.Region) < uint(len(b.loops)) {
			b.push(at, b.loops[e.Region], e.Site)
			b.loopEnds = until
		}
		b.thread.End = max(b.thread.End, b.loopEnds)
	case trace.Pause, trace.Resume:
		b.endLoop(at)
		b.cut(at)
		b.paused = e.Kind == trace.Pause
		b.current = b.innermost()
	case trace.Lost:
		b.popAll(at)
		if b.cut(at); e.Until() == trace.EndOfTime {
			b.current = none
		} else {
			b.current, b.thread.End = untraced, max(b.thread.End, int64(e.Until()))
			b.cut(int64(e.Until()))
			b.current = b.innermost()
		}
	case trace.Metric:
		b.read(e, at)
	}
}

// cut ends the stretch in hand.
func (b *threadBuilder) cut(at int64) {
	at = max(at, b.since)
	if b.current != none && (at > b.since || b.begins) {
		calls := int64(0)
		if b.begins {
			calls = 1
		}
		b.flat.Totals().Add(b.current, calls, at-b.since)
		b.flat.Add(lanes.Item{Start: b.since, End: at, ID: b.current, Kind: b.kinds[b.current], Begins: b.begins})
	}
	b.since, b.begins = at, false
}

func (b *threadBuilder) innermost() int32 {
	id := b.base
	if n := len(b.stack); n > 0 {
		id = b.stack[n-1].id
	}
	if b.paused && (id == none || b.kinds[id] != kindMPI) {
		return untraced
	}
	return id
}

func (b *threadBuilder) push(at int64, id int32, site trace.SiteID) {
	b.endLoop(at)
	b.cut(at)
	b.stack, b.current, b.begins = append(b.stack, frame{b.since, id, site}), id, true
	b.open[id]++
	b.thread.CallsMPI = b.thread.CallsMPI || b.kinds[id] == kindMPI
}

// The extras of a call in a lane of one depth.
const (
	callSite = iota
	callUnreturned
	callExtras
)

func (b *threadBuilder) pop(at int64, unreturned bool) {
	b.cut(at)
	depth := len(b.stack) - 1
	f := b.stack[depth]
	b.stack = b.stack[:depth]
	b.open[f.id]--
	if b.current = b.innermost(); depth >= mostDepths {
		b.tooDeep = true
		return
	}
	for len(b.depths) <= depth {
		b.depths = append(b.depths, b.Lane(laneOf(atDepth, b.id.rank(), b.id.thread(), len(b.depths)).String(), lanes.Shape{Extras: callExtras}))
	}
	b.depths[depth].Add(lanes.Item{Start: f.start, End: b.since, ID: f.id, Kind: b.kinds[f.id], Begins: true}, int64(f.site), flag(unreturned))
}

func flag(is bool) int64 {
	if is {
		return 1
	}
	return 0
}

func (b *threadBuilder) endLoop(at int64) {
	if b.loopEnds != 0 {
		at, b.loopEnds = min(at, b.loopEnds), 0
		b.pop(at, false)
	}
}

func (b *threadBuilder) popAll(at int64) {
	for b.endLoop(at); len(b.stack) > 0; {
		b.pop(at, true)
	}
}

func (b *threadBuilder) finish() Thread {
	t := &b.thread
	if b.endLoop(t.End); len(b.stack) > 0 && b.last == trace.EndOfTime {
		t.StuckIn = b.stack[len(b.stack)-1].id
	}
	b.popAll(t.End)
	b.cut(t.End)
	b.flat.Close()
	for _, lane := range b.depths {
		lane.Close()
	}
	t.Depths, b.depths = len(b.depths), b.depths[:0]
	b.finishMetrics()
	return *t
}
