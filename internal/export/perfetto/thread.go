package perfetto

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/calls"
	"github.com/rankscope/rankscope/internal/analysis/nest"
	"github.com/rankscope/rankscope/internal/trace"
)

const (
	// maxDepth leaves room for a message under Perfetto's limit of 512. Past that it would drop a slice's beginning
	// but not its end.
	maxDepth = 500
	// maxLanes loops of polls can be drawn side by side. Further ones become instants.
	maxLanes = 256
)

// threadWriter writes a thread's events.
type threadWriter struct {
	*writer
	process, track track
	suffix         string // tells its counters from those of the first thread
	end            trace.Time

	stack   []slice
	omitted int // open regions past maxDepth
	// unreturned has the slices that were never left. They get an end only if more follows on their track.
	unreturned []slice

	sent, received byteCounter
	metrics        map[int32]track
	polls, lost    []lane
}

// slice is an open region. Its beginning is held back, so that a call with no other in it has its annotations there,
// even if it never ends.
type slice struct {
	at      trace.Time // of its beginning, and once it is left of its end
	region  trace.RegionID
	site    trace.SiteID
	begun   bool
	clipped bool
	notes
}

// notes are what happened in a call.
type notes struct {
	sent, received calls.Bytes
	operations     int
	peer, root     trace.Rank // NoRank unless all operations agree
	tag            int32      // AnyTag unless they do
}

type byteCounter struct {
	track track
	total int64
}

// lane is a track for slices that may overlap with others.
type lane struct {
	track track
	free  trace.Time
}

func (t *threadWriter) write(streams trace.Streams, thread int) error {
	for e := range nest.Events(streams, thread, t.within) {
		switch e.Kind {
		case trace.Enter:
			t.enter(e)
		case trace.Leave:
			t.leave(e)
		case trace.Polls:
			t.writePolls(e)
		case trace.Lost:
			until := max(e.Time, min(e.Until(), t.end))
			on, _ := t.laneFor(&t.lost, words[wordLost], e.Time, until)
			t.openNamed(sliceBegin, on, e.Time, wordLost)
			t.send()
			t.openEvent(sliceEnd, on, until)
			t.send()
		case trace.Pause:
			t.openNamed(instant, t.process, e.Time, wordPause)
			t.send()
		case trace.Resume:
			t.openNamed(instant, t.process, e.Time, wordResume)
			t.send()
		case trace.Metric:
			t.writeMetric(e)
		default:
			t.note(e)
		}
		if t.err != nil {
			return t.err
		}
		if t.omitted > trace.MaxDepth {
			return fmt.Errorf("rank %d, thread %d: its regions nest more than %d deep", streams.Process().Rank, thread, trace.MaxDepth)
		}
	}
	return nil
}

func (t *threadWriter) enter(e *trace.Event) {
	if len(t.stack) == maxDepth {
		t.omitted++
		t.tooDeep++
		return
	}
	t.endUnreturned()
	if n := len(t.stack); n > 0 && !t.stack[n-1].begun {
		t.begin(&t.stack[n-1])
		t.send()
	}
	t.stack = append(t.stack, slice{at: e.Time, region: e.Region, site: e.Site, clipped: e.Flags&trace.Clipped != 0})
}

func (t *threadWriter) begin(s *slice) {
	t.openRegion(sliceBegin, t.track, s.at, s.region, s.site)
	s.begun = true
}

func (t *threadWriter) leave(e *trace.Event) {
	if t.omitted > 0 {
		t.omitted--
		return
	}
	s := &t.stack[len(t.stack)-1]
	t.stack = t.stack[:len(t.stack)-1]
	s.clipped = s.clipped || e.Flags&trace.Clipped != 0
	if !s.begun {
		t.begin(s)
		t.writeNotes(s)
		t.send()
	}
	if s.at = e.Time; e.Flags&trace.Unreturned != 0 {
		t.unreturned = append(t.unreturned, *s)
		return
	}
	t.endUnreturned()
	t.openEvent(sliceEnd, t.track, s.at)
	t.writeNotes(s)
	t.send()
}

func (t *threadWriter) endUnreturned() {
	for i := range t.unreturned {
		s := &t.unreturned[i]
		t.openEvent(sliceEnd, t.track, s.at)
		t.writeNotes(s)
		t.flag(wordUnreturned, true)
		t.send()
	}
	t.unreturned = t.unreturned[:0]
}

// writeNotes annotates the open event with what has not been written yet.
func (t *threadWriter) writeNotes(s *slice) {
	if s.operations > 0 {
		if s.peer >= 0 {
			t.annotate(wordPeer, int64(s.peer))
		}
		if s.root >= 0 {
			t.annotate(wordRoot, int64(s.root))
		}
		if s.tag >= 0 {
			t.annotate(wordTag, int64(s.tag))
		}
	}
	t.annotateBytes(wordSent, s.sent)
	t.annotateBytes(wordReceived, s.received)
	t.flag(wordClipped, s.clipped)
	s.notes, s.clipped = notes{}, false
}

func (t *threadWriter) note(e *trace.Event) {
	sent, received := calls.Payload(e)
	if sent.Unsized || received.Unsized {
		t.unsized++
	}
	t.count(&t.sent, "bytes sent", e.Time, sent.Known)
	t.count(&t.received, "bytes received", e.Time, received.Known)
	if len(t.stack) == 0 || t.omitted > 0 {
		return
	}
	n := &t.stack[len(t.stack)-1].notes
	if e.Kind != trace.Cancel {
		n.sent.Add(sent)
		n.received.Add(received)
	}
	switch e.Kind {
	case trace.Send, trace.Receive, trace.Probe:
		n.addOperation(e.Peer, trace.NoRank, e.Tag)
	case trace.Post:
		if e.Peer != trace.NoRank {
			n.addOperation(e.Peer, trace.NoRank, e.Tag)
		}
	case trace.Access, trace.Synchronise:
		n.addOperation(e.Peer, trace.NoRank, trace.AnyTag)
	case trace.Collective:
		n.addOperation(trace.NoRank, e.Peer, trace.AnyTag)
	}
}

func (n *notes) addOperation(peer, root trace.Rank, tag int32) {
	if n.operations++; n.operations == 1 {
		n.peer, n.root, n.tag = peer, root, tag
	}
	if n.peer != peer {
		n.peer = trace.NoRank
	}
	if n.root != root {
		n.root = trace.NoRank
	}
	if n.tag != tag {
		n.tag = trace.AnyTag
	}
}

func (t *threadWriter) count(c *byteCounter, name string, at trace.Time, bytes int64) {
	if bytes == 0 {
		return
	}
	if c.track == 0 {
		c.track = t.openChildTrack(t.process, name+t.suffix)
		t.open(trackCounter)
		t.integer(counterUnit, unitBytes)
		t.send()
	}
	c.total += bytes
	t.openEvent(counter, c.track, at)
	t.integer(eventInteger, c.total)
	t.send()
}

func (t *threadWriter) writeMetric(e *trace.Event) {
	metric := &t.d.Metrics[e.Tag]
	if t.metrics[e.Tag] == 0 {
		if t.metrics == nil {
			t.metrics = map[int32]track{}
		}
		t.metrics[e.Tag] = t.openChildTrack(t.process, metric.Name+t.suffix)
		t.open(trackCounter)
		t.text(counterUnitAs, metric.Unit)
		t.send()
	}
	t.openEvent(counter, t.metrics[e.Tag], e.Time)
	if metric.Real {
		t.fixed(eventReal, uint64(e.Number))
	} else {
		t.integer(eventInteger, e.Number)
	}
	t.send()
}

func (t *threadWriter) writePolls(e *trace.Event) {
	if e.Region == trace.NoRegion {
		return
	}
	on, free := t.laneFor(&t.polls, "polling", e.Time, e.Until())
	kind := int64(instant)
	if free {
		kind = sliceBegin
	}
	t.openRegion(kind, on, e.Time, e.Region, e.Site)
	t.annotate(wordCalls, e.Number)
	t.annotate(wordSpent, int64(e.Spent()))
	t.send()
	if free {
		t.openEvent(sliceEnd, on, e.Until())
		t.send()
	}
}

// laneFor takes the first lane that is free for a stretch of time, or else gives one that is not. Perfetto shows tracks
// of one name as one.
func (t *threadWriter) laneFor(lanes *[]lane, name string, from, until trace.Time) (on track, free bool) {
	i := slices.IndexFunc(*lanes, func(l lane) bool { return l.free <= from })
	if i < 0 {
		if i = len(*lanes); i == maxLanes {
			return (*lanes)[0].track, false
		}
		*lanes = append(*lanes, lane{track: t.openChildTrack(t.process, name+t.suffix)})
		t.send()
	}
	(*lanes)[i].free = until
	return (*lanes)[i].track, true
}
