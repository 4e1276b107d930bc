// Package totals works a process's totals out from its events, for a whole trace or a range of it. It streams:
// memory follows the number of call sites, peers and open regions, not of events.
//
// Over a whole trace the totals are those of the recorder's counters (docs/counting.md). In a range, a call counts
// where it is entered, bytes count where their event lies and time is clipped, so adjacent ranges add up.
package totals

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/trace"
)

// Run is a run whose totals come from its events in Range. Its Streams are those of the run that it wraps.
type Run struct {
	trace.Run
	Range trace.Range
	Tree  bool // Read also gives the call tree
}

// Reading is one rank's totals in a range, and what else its events showed.
type Reading struct {
	// Process has its Begin and End clipped to the range, and to where its trace stopped. Its state and last
	// positions, its unsized and assumed receives and its Damage remain those of the whole run.
	*trace.Process
	Whole *trace.Process // as the wrapped run gives it
	// Clipped says that some of the process's time is left out. Usage is then nil, and untimed polls and
	// unsure time are upper bounds.
	Clipped bool
	// SharedPolls counts the empty polls that are an estimate, being a share of a loop that crosses a bound.
	SharedPolls  int64
	StreamDamage []string
	Paths        []trace.Path // the call tree, if it was asked for
}

// Process gives a rank's totals in the range, with the damage that its events have there.
func (r Run) Process(rank trace.Rank) (*trace.Process, error) {
	reading, err := r.Read(rank)
	if err != nil {
		return nil, err
	}
	reading.Damage = append(reading.Damage[:len(reading.Damage):len(reading.Damage)], reading.StreamDamage...)
	return reading.Process, nil
}

// Read reads a rank's events in the range.
func (r Run) Read(rank trace.Rank) (*Reading, error) {
	streams, err := r.Streams(rank)
	if err != nil {
		return nil, err
	}
	defer streams.Close()
	whole := streams.Process()
	if whole.Trace == nil {
		return nil, fmt.Errorf("rank %d was not traced", rank)
	}
	p := clip(whole, r.Range)
	c := newCounter(r.Definitions(), p, r.Range)
	if r.Tree {
		c.tree = new(tree)
	}
	for i, thread := range whole.Threads {
		if thread.Calls, err = c.countThread(streams, i); err != nil {
			return nil, fmt.Errorf("rank %d, thread %d: %w", rank, i, err)
		}
		thread.Paths = nil
		p.Threads = append(p.Threads, thread)
	}
	p.Transfers, p.Messages = c.traffic()
	p.Unsized = c.unsized(c.EventsOnly && p.State == trace.Finished && r.Range.From <= whole.Begin && r.Range.Until > whole.End)
	p.Paused = c.pausedTime(streams)

	reading := &Reading{Process: p, Whole: whole, SharedPolls: c.sharedPolls, StreamDamage: streams.Damage(),
		Clipped: p.Begin != whole.Begin || p.End != whole.End}
	if r.Tree {
		reading.Paths = c.tree.paths
	}
	if reading.Clipped {
		p.Usage = nil
		p.Gaps.UntimedPolls = min(p.Gaps.UntimedPolls, c.polls)
		p.Gaps.UnsureTime = min(p.Gaps.UnsureTime, c.pollingTime)
	}
	return reading, nil
}

// clip copies a process without its totals, and narrows its span. One that lies outside the range has none left.
func clip(whole *trace.Process, within trace.Range) *trace.Process {
	p := *whole
	p.Threads, p.Gaps.ForeignMessages, p.Gaps.StrayMessages, p.Gaps.Unbalanced = nil, 0, 0, 0
	if p.Trace.Stopped != "" {
		p.End = min(p.End, p.Trace.StoppedAt)
	}
	p.Begin = min(max(p.Begin, within.From), within.Until)
	p.End = max(min(p.End, within.Until), p.Begin)
	if !p.Origin.IsZero() {
		p.Origin = p.Origin.Add(p.Begin.Sub(whole.Begin))
	}
	return &p
}
