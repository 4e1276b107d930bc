package match

import (
	"cmp"
	"math"

	"github.com/rankscope/rankscope/internal/trace"
)

// maxHoles of a rank are told apart by envelope. The last of them then stands for any envelope.
const maxHoles = 32

// trust says how far the order of a rank's operations can be relied on. The zero value is that of a rank with no events.
type trust struct {
	read, finished bool
	horizon        moment // from here on operations may be missing, so none can be matched
	paused         moment // from here on matches are doubtful
	holes          []hole // the earliest of each envelope, in order
}

// envelope is the messages that a receive accepts. NoObject stands for any, as does a negative source.
type envelope struct {
	object trace.ObjectID
	source trace.Rank
	tag    int32
}

var anyEnvelope = envelope{trace.NoObject, trace.AnyRank, trace.AnyTag}

func (e envelope) accepts(message envelope) bool {
	return (e.object == trace.NoObject || e.object == message.object) &&
		(e.source == message.source || e.source == trace.AnyRank || e.source == trace.NoRank) &&
		(e.tag == trace.AnyTag || e.tag == message.tag)
}

// hole is a receive that may have taken a message, though the trace does not show which.
type hole struct {
	envelope
	at moment
}

func compareMoments(a, b moment) int {
	return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.serial, b.serial))
}

func (t *trust) begin(p *trace.Process) {
	*t = trust{read: true, finished: p.State == trace.Finished, horizon: never, paused: never}
	if p.Trace.Stopped != "" {
		t.noteGap(moment{p.Trace.StoppedAt, math.MaxInt64})
	}
}

// end allows for losses that the process knows of, and that no event has placed.
func (t *trust) end(p *trace.Process) {
	if t.horizon != never {
		return
	}
	if p.Gaps.Lost {
		t.paused = outset
	}
	if p.Trace.Cut {
		t.noteGap(moment{trace.EndOfTime, 0})
	}
}

func (t *trust) noteGap(at moment) { t.horizon = earlier(t.horizon, at) }

func (t *trust) noteHole(h hole) {
	t.holes = keepLeast(t.holes, h, maxHoles,
		func(a, b hole) int {
			return cmp.Or(compareMoments(a.at, b.at), cmp.Compare(a.object, b.object), cmp.Compare(a.source, b.source), cmp.Compare(a.tag, b.tag))
		},
		func(a, b hole) bool { return a.envelope == b.envelope })
}

// firstHole gives the moment of the first hole that could have taken such a message, or never.
func (t *trust) firstHole(message envelope) moment {
	for i, h := range t.holes {
		if i == maxHoles-1 || h.accepts(message) {
			return h.at
		}
	}
	return never
}

// covers reports whether all operations of the rank before this one are known.
func (t *trust) covers(r *record) bool { return r.at.before(t.horizon) }

// mayBeCancelled reports whether a request's end could lie in a gap.
func (t *trust) mayBeCancelled(r *record) bool {
	return r.Seen&(Requested|Claimed|Completed|Abandoned) == Requested && t.horizon != never
}

// missingCause says what it means that the rank lacks an operation.
func (t *trust) missingCause() Cause {
	switch {
	case !t.read || t.horizon != never || t.paused != never:
		return NotRecorded
	case !t.finished:
		return PeerUnfinished
	}
	return NoPartner
}
