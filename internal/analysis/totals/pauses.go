package totals

import (
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// pauses sums a rank's paused time with no list of its pauses, although threads are read one after another and
// one may resume what another paused. Each Pause adds the time from there to the end, and each Resume takes it
// away. A sum below zero shows that the range began in a pause.
type pauses struct {
	balance time.Duration
	marked  bool // the range has a Pause or Resume
	active  bool // a region was entered in it
}

func (c *counter) notePause(e *trace.Event) {
	rest := max(0, c.process.End.Sub(e.Time))
	if e.Kind == trace.Resume {
		rest = -rest
	}
	c.balance += rest
	c.marked = true
}

func (c *counter) pausedTime(streams trace.Streams) time.Duration {
	span := c.process.End.Sub(c.process.Begin)
	// Only a range that gives no sign either way needs the events before it.
	unsure := c.balance == 0 && (c.marked || !c.active && c.polls == 0) && span > 0 &&
		(streams.Process().Paused > 0 || c.EventsOnly && c.within.From > 0)
	if c.balance < 0 || unsure && pausedAt(streams, c.process.Begin) {
		c.balance += span
	}
	return min(max(c.balance, 0), span)
}

// pausedAt reports whether recording was paused just after a moment.
func pausedAt(streams trace.Streams, t trace.Time) bool {
	pauses := 0
	for thread := range streams.Process().Threads {
	events:
		for batch := range streams.Events(thread, 0) {
			for i := range batch {
				switch e := &batch[i]; {
				case e.Time > t:
					break events
				case e.Kind == trace.Pause:
					pauses++
				case e.Kind == trace.Resume:
					pauses--
				}
			}
		}
	}
	return pauses > 0
}
