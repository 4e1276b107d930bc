package otf2

import (
	"cmp"
	"iter"

	"github.com/rankscope/rankscope/internal/analysis/nest"
	"github.com/rankscope/rankscope/internal/format/otf2/encode"
	"github.com/rankscope/rankscope/internal/format/otf2/extra"
	"github.com/rankscope/rankscope/internal/trace"
)

const carrierParameter = 0

// thread writes one location.
//
// Each event of the model is restored from exactly one record, which is written in one of three ways:
//
//   - amend, for common events: its attributes only say where the event differs from what a reader makes of it;
//   - replace, for rare ones: its attributes say all;
//   - carry, where no record fits or comes at the event's time: a parameter record does nothing but bear the attributes.
//
// Any further records that other tools expect are written with hide, which marks them as giving no event.
type thread struct {
	*rankWriter
	index int
	out   *encode.Events
	wait  func(trace.Time) bool // for the rank's other threads to get this far; nil if there are none

	stack   []call
	unsure  bool         // a reader's stack may differ, since a Leave was hidden
	source  *trace.Event // the one that nest was last given; nil at the end, and once a Leave is written
	waiting trace.Event  // the rest of a SyncWait in which the range begins
	metrics map[int32]bool
	polling
	collecting
	owed []func(at trace.Time) // records that belong at the end of the current call
}

// call is a region and the site from which it was entered.
type call struct {
	region trace.RegionID
	site   trace.SiteID
}

// unknownCall differs from that of any event.
var unknownCall = call{-2, -2}

// current is the call to which a reader books most events.
func (t *thread) current() call {
	switch {
	case t.unsure:
		return unknownCall
	case len(t.stack) == 0:
		return call{trace.NoRegion, trace.NoSite}
	}
	return t.stack[len(t.stack)-1]
}

func (c call) event(e *trace.Event) trace.Event { return extra.Blank(e.Kind, e.Time, c.region, c.site) }

func (t *thread) attribute(field extra.Field, value uint64) {
	t.out.Attribute(uint64(field), extra.Attributes[field].Type, value)
}

// amend writes a record of which a reader makes the event `read`.
func (t *thread) amend(e, read *trace.Event, record *encode.Record, fields ...uint64) {
	if *e != *read {
		extra.Differences(read, e, t.attribute)
	}
	t.out.Add(uint64(e.Time), record, fields...)
}

func (t *thread) replace(e *trace.Event, record *encode.Record, fields ...uint64) {
	t.replaceIn(unknownCall, e, record, fields...)
}

func (t *thread) replaceIn(c call, e *trace.Event, record *encode.Record, fields ...uint64) {
	t.attribute(extra.Kind, uint64(e.Kind))
	blank := c.event(e)
	extra.Differences(&blank, e, t.attribute)
	t.out.Add(uint64(e.Time), record, fields...)
}

func (t *thread) carry(e *trace.Event) {
	t.replaceIn(t.current(), e, &encode.ParameterUnsignedInt, carrierParameter, uint64(e.Kind))
}

func (t *thread) hide(at trace.Time, record *encode.Record, fields ...uint64) {
	t.attribute(extra.Kind, 0)
	t.out.Add(uint64(at), record, fields...)
}

// now is the time of the latest record.
func (t *thread) now() trace.Time { return trace.Time(t.out.Now()) }

// watched hands nest one event at a time, to see what it makes up and what it drops.
type watched struct {
	trace.Streams
	t *thread
}

// Process keeps nest from dropping the events that threads still have after tracing stopped, where the export is whole.
func (w watched) Process() *trace.Process {
	p := *w.Streams.Process()
	if p.Trace != nil && w.t.Within == trace.Whole {
		p.Trace = &trace.Extent{}
	}
	return &p
}

func (w watched) Events(index int, from trace.Time) iter.Seq[[]trace.Event] {
	return func(yield func([]trace.Event) bool) {
		t := w.t
		defer func() { t.source = nil }()
		for batch := range w.Streams.Events(index, from) {
			for i := range batch {
				if t.source = &batch[i]; !yield(batch[i : i+1]) {
					return
				}
				if t.source != nil {
					t.salvage(t.source)
				}
			}
			if t.ctx.Err() != nil || t.out.Err() != nil {
				return
			}
		}
	}
}

// salvage keeps what totals need of the events that nest drops.
func (t *thread) salvage(e *trace.Event) {
	switch from := t.Within.From; {
	case e.Kind == trace.Leave && e.Time >= from:
		t.prepare(e)
		t.carry(e) // it ends nothing, which other tools would not accept
	case e.Kind == trace.SyncWait && e.Time < from && e.Spent() > from.Sub(e.Time):
		t.waiting = *e
		t.waiting.Time, t.waiting.Bytes = from, int64(e.Spent()-from.Sub(e.Time))
	}
}

func (t *thread) writeEvents() error {
	for e := range nest.Events(watched{t.streams, t}, t.index, t.Within) {
		if e.Request != 0 && t.wait != nil && !t.wait(e.Time) {
			break
		}
		t.prepare(e)
		t.write(e)
	}
	t.showPolls(t.pollsUntil, true)
	t.settle(t.now())
	return cmp.Or(t.ctx.Err(), t.out.Err())
}

// prepare writes what has to come before an event.
func (t *thread) prepare(e *trace.Event) {
	if t.out.Count() == 0 {
		t.beginProgram(e.Time)
	}
	if len(t.polls) > 0 {
		t.showPolls(e.Time, e.Kind != trace.Polls)
	}
	switch {
	case t.open == nil && len(t.owed) == 0:
	case e.Kind == trace.Leave:
		t.settle(e.Time)
	case e.Kind == trace.Enter || e.Kind == trace.Polls || e.Kind == trace.Lost || len(t.stack) == 0 || len(t.owed) >= mostRemembered:
		t.settle(t.now())
	}
}

// settle ends what the current call has begun.
func (t *thread) settle(at trace.Time) {
	for _, write := range t.owed {
		write(at)
	}
	t.owed = t.owed[:0]
	t.endCollective(at, nil)
}

func (t *thread) write(e *trace.Event) {
	if e.Flags&trace.Unsized != 0 {
		t.unsized.Add(1)
	}
	switch e.Kind {
	case trace.Enter:
		t.enter(e)
	case trace.Leave:
		t.leave(e)
	case trace.Polls:
		t.poll(e)
	case trace.Send:
		t.send(e)
	case trace.Post:
		t.post(e)
	case trace.Receive:
		t.receive(e)
	case trace.Collective:
		t.collective(e)
	case trace.Create, trace.Free:
		t.lifeEvent(e)
	case trace.Access:
		t.access(e)
	case trace.Synchronise:
		t.synchronise(e)
	case trace.IO:
		t.beginIO(e)
	case trace.Complete, trace.Cancel, trace.Abandon:
		t.endRequest(e)
	case trace.Metric:
		t.metric(e)
	case trace.Pause, trace.Resume:
		t.measurement(e)
	default:
		t.carry(e)
	}
}

func (t *thread) place(site trace.SiteID) {
	if site != trace.NoSite {
		t.attribute(extra.Place, uint64(site))
	}
}

func (t *thread) enter(e *trace.Event) {
	entered := call{e.Region, e.Site}
	t.stack, t.inCollective = append(t.stack, entered), false
	t.place(e.Site)
	t.amend(e, new(entered.event(e)), &encode.Enter, uint64(e.Region))
	if t.waiting.Kind != 0 && t.waiting.Region == e.Region && e.Flags&trace.Clipped != 0 {
		t.carry(&t.waiting)
		t.waiting.Kind = 0
	}
}

// leave hides a Leave that nest has made up, unless it marks the end of the range.
func (t *thread) leave(e *trace.Event) {
	left := t.current()
	t.stack, t.inCollective = t.stack[:len(t.stack)-1], false
	switch s := t.source; {
	case s != nil && s.Kind == trace.Leave && s.Region == e.Region && s.Time == e.Time && s.Flags == e.Flags:
		t.amend(s, new(left.event(e)), &encode.Leave, uint64(e.Region))
		t.source = nil
	case e.Time == t.Within.Until:
		t.amend(e, new(left.event(e)), &encode.Leave, uint64(e.Region))
	case s == nil: // the events have ended, but the call went on until tracing stopped, if that is why
		t.hide(max(e.Time, t.process.Trace.StoppedAt), &encode.Leave, uint64(e.Region))
	default:
		t.hide(e.Time, &encode.Leave, uint64(e.Region))
		t.unsure = true
	}
}

func (t *thread) metric(e *trace.Event) {
	t.metrics[e.Tag] = true
	read := t.current().event(e)
	read.Tag, read.Number = e.Tag, e.Number
	t.amend(e, &read, &encode.Metric, uint64(e.Tag), 1, metricType(t.Metrics[e.Tag]), uint64(e.Number))
}

func (t *thread) measurement(e *trace.Event) {
	const on = 1 // and off is 2
	t.paused = true
	t.replace(e, &encode.MeasurementOnOff, on+flag(e.Kind == trace.Pause))
}
