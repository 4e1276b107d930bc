package totals

import (
	"fmt"
	"math/bits"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// maxDepth is the most regions that may be open on a thread at once.
const maxDepth = 1 << 20

// counter sums the events of one rank, a thread at a time.
//
// A region is booked when it is left, with the part of its time that lies in the range, less what entries of the
// same region inside it have booked: so recursion counts once. What is never left is treated by its kind. An MPI
// call adds no time and no bytes, as with the recorder's counters. To know that, reading goes past the range's end
// until the calls that are open there have returned. Any other region lasts as long as it is known to be open,
// so there is no need to wait for it.
type counter struct {
	regions []trace.Region
	ranks   int
	process *trace.Process
	within  trace.Range // it ends early if the trace did
	ledger
	pauses

	polls, sharedPolls int64
	pollingTime        time.Duration // of the loops that hold those polls

	// The rest is about the thread being read.
	stack    []frame
	awaited  int // MPI calls on the stack that were entered before the range's end
	byRegion []regionState
	held     []transfer // of the MPI call in progress
}

type regionState struct {
	open   int
	booked time.Duration
}

// frame is a region that is open.
type frame struct {
	entered trace.Time
	booked  time.Duration // for its region, when it was entered
	wait    time.Duration
	place   int32
	region  trace.RegionID
	isMPI   bool
}

func newCounter(d *trace.Definitions, p *trace.Process, within trace.Range) *counter {
	if p.Trace.Stopped != "" && p.Trace.StoppedAt < within.Until {
		within.Until = p.Trace.StoppedAt + 1
	}
	return &counter{regions: d.Regions, ranks: d.Ranks, process: p, within: within, byRegion: make([]regionState, len(d.Regions))}
}

func (c *counter) countThread(streams trace.Streams, thread int) ([]trace.Calls, error) {
	if c.within.From >= c.within.Until {
		return nil, nil
	}
	extent := c.process.Trace
	last := c.within.From
	for batch := range streams.Events(thread, c.within.From) {
		for i := range batch {
			e := &batch[i]
			if e.Time >= c.within.Until && c.awaited == 0 {
				c.closeAll(c.within.Until)
				return c.takeCalls(), nil
			}
			last = e.Time
			c.count(e)
		}
		if len(c.stack) > maxDepth {
			return nil, fmt.Errorf("its regions nest more than %d deep", maxDepth)
		}
	}
	if extent.Cut && last < c.within.Until {
		c.process.Gaps.Lost = true
	}
	if extent.Stopped != "" {
		c.closeAll(extent.StoppedAt) // the events end here, but the calls went on
	}
	c.held = c.held[:0]
	for len(c.stack) > 0 {
		c.pop(last, false)
	}
	return c.takeCalls(), nil
}

func (c *counter) count(e *trace.Event) {
	switch e.Kind {
	case trace.Enter:
		c.enter(e)
	case trace.Leave:
		c.leave(e)
	case trace.Polls:
		c.countPolls(e)
	case trace.SyncWait:
		if n := len(c.stack); n > 0 && c.stack[n-1].region == e.Region {
			c.stack[n-1].wait += e.Spent()
		}
	case trace.Pause, trace.Resume:
		if c.within.Contains(e.Time) {
			c.notePause(e)
		}
	case trace.Lost:
		// Nothing is known of the open regions from here on, and their Leave, if it comes, matches no Enter.
		c.closeAll(e.Time)
		if e.Time < c.within.Until && e.Until() >= c.within.From {
			c.process.Gaps.Lost = true
		}
	default:
		if c.within.Contains(e.Time) && e.Region != trace.NoRegion {
			c.countTraffic(e)
		}
	}
}

func (c *counter) enter(e *trace.Event) {
	if e.Region == trace.NoRegion {
		return
	}
	c.release()
	state := &c.byRegion[e.Region]
	state.open++
	c.stack = append(c.stack, frame{})
	f := &c.stack[len(c.stack)-1] // filled in place: copying fields that were just stored one by one stalls the processor
	f.entered, f.booked, f.place, f.region = e.Time, state.booked, c.placeOf(e), e.Region
	f.isMPI = c.regions[e.Region].Paradigm == trace.MPI
	if f.isMPI && e.Time < c.within.Until {
		c.awaited++
	}
	if c.within.Contains(e.Time) {
		c.calls(f.place).Count++
		c.active = true
	}
}

// leave ends the innermost entry of a region, and whatever is still open inside it.
func (c *counter) leave(e *trace.Event) {
	if e.Region == trace.NoRegion || c.byRegion[e.Region].open == 0 {
		return
	}
	c.release()
	for c.stack[len(c.stack)-1].region != e.Region {
		c.pop(e.Time, false)
	}
	c.pop(e.Time, true)
}

// closeAll books the open regions up to a time at which they were still open.
func (c *counter) closeAll(at trace.Time) {
	c.release()
	for len(c.stack) > 0 {
		c.pop(at, true)
	}
}

func (c *counter) pop(at trace.Time, returned bool) {
	f := &c.stack[len(c.stack)-1]
	c.stack = c.stack[:len(c.stack)-1]
	state := &c.byRegion[f.region]
	state.open--
	if f.isMPI && f.entered < c.within.Until {
		c.awaited--
	}
	if f.isMPI && !returned {
		return
	}
	if spent := c.overlap(f.entered, at) - (state.booked - f.booked); spent > 0 {
		state.booked += spent
		calls := c.calls(f.place)
		calls.Time += spent
		if f.wait > 0 {
			calls.SyncWait += min(spent, c.overlap(f.entered, f.entered+trace.Time(f.wait)))
		}
	}
}

// overlap is how much of a stretch of time lies in the range.
func (c *counter) overlap(from, until trace.Time) time.Duration {
	if e := c.process.Trace; e.Stopped != "" {
		until = min(until, e.StoppedAt)
	}
	return max(0, min(until, c.within.Until).Sub(max(from, c.within.From)))
}

// countPolls takes the polls of a loop as evenly spread over it.
func (c *counter) countPolls(e *trace.Event) {
	if e.Region == trace.NoRegion {
		return
	}
	share := func(amount int64) int64 { return before(e, amount, c.within.Until) - before(e, amount, c.within.From) }
	count, spent := e.Number, e.Spent()
	if e.Time < c.within.From || e.Until() >= c.within.Until {
		count, spent = share(count), time.Duration(share(int64(spent)))
		if e.Number > 1 && c.overlap(e.Time, e.Until()) < e.Until().Sub(e.Time) {
			c.sharedPolls += count
		}
	}
	if count == 0 && spent == 0 {
		return
	}
	calls := c.calls(c.placeOf(e))
	calls.Count += count
	calls.EmptyPolls += count
	calls.Time += spent
	calls.EmptyPollTime += spent
	c.byRegion[e.Region].booked += spent
	c.polls += count
	c.pollingTime += c.overlap(e.Time, e.Until())
}

// before gives the part of a loop's amount that lies before a time. It rounds up, since the first poll is at the start.
func before(polls *trace.Event, amount int64, t trace.Time) int64 {
	switch {
	case t <= polls.Time || amount <= 0:
		return 0
	case t >= polls.Until():
		return amount
	}
	high, low := bits.Mul64(uint64(amount), uint64(t-polls.Time))
	part, rest := bits.Div64(high, low, uint64(polls.Until()-polls.Time))
	return int64(part + min(rest, 1))
}
