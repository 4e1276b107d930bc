package totals

import (
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// counter sums the events of one rank, a thread at a time.
//
// A region is booked when it is left, with the part of its time that lies in the range, less what entries of the
// same region inside it have booked: so recursion counts once. What is never left is treated by its kind. An MPI
// call adds no time and no bytes, as with the recorder's counters. To know that, reading goes past the range's end
// until the calls that are open there have returned. Any other region lasts as long as it is known to be open,
// so there is no need to wait for it.
type counter struct {
	*trace.Definitions
	process *trace.Process
	within  trace.Range // it ends early if the trace did
	end     trace.Time  // no time counts after it
	ledger
	pauses
	tree *tree // nil unless it is wanted

	polls, sharedPolls int64
	pollingTime        time.Duration // of the loops that hold those polls

	// The rest is about the thread being read.
	stack    []frame
	inMPI    int // MPI calls on the stack
	awaited  int // those that were entered before the range's end
	byRegion []regionState
	held     []transfer // of the MPI call in progress
	lost     bool       // a Leave may have lost its Enter
}

type regionState struct {
	booked time.Duration
	open   int32
	// The thread's latest entry was from this site, if it has made one. That spares most entries a lookup.
	site           trace.SiteID
	place          int32
	entered, isMPI bool
}

// frame is a region that is open.
type frame struct {
	entered trace.Time
	booked  time.Duration // for its region, when it was entered
	inner   time.Duration // in the regions that it has entered and left
	wait    time.Duration
	place   int32
	path    int32 // in the tree
	region  trace.RegionID
	site    trace.SiteID
	isMPI   bool
}

func newCounter(d *trace.Definitions, p *trace.Process, within trace.Range) *counter {
	end := within.Until
	if p.Trace.Stopped != "" && p.Trace.StoppedAt < within.Until {
		within.Until, end = p.Trace.StoppedAt+1, p.Trace.StoppedAt
	}
	return &counter{Definitions: d, process: p, within: within, end: end}
}

func (c *counter) countThread(streams trace.Streams, thread int) ([]trace.Calls, error) {
	if c.within.From >= c.within.Until {
		return nil, nil
	}
	extent := c.process.Trace
	last := c.within.From
	c.lost = false
	for batch := range streams.Events(thread, c.within.From) {
		if !c.countBatch(batch) {
			c.closeAll(c.within.Until)
			return c.takeCalls(), nil
		}
		if len(batch) > 0 {
			last = batch[len(batch)-1].Time
		}
		if len(c.stack) > trace.MaxDepth {
			return nil, fmt.Errorf("its regions nest more than %d deep", trace.MaxDepth)
		}
		if c.tree != nil && len(c.tree.paths) > MaxPaths {
			return nil, ErrManyPaths
		}
	}
	if extent.Cut && last < c.within.Until {
		c.process.Gaps.Lost = true
	}
	if extent.Stopped != "" {
		c.closeAll(extent.StoppedAt) // the events end here, but the calls went on
	}
	for len(c.stack) > 0 {
		c.neverLeft(last)
	}
	return c.takeCalls(), nil
}

// countBatch returns false once no later event can matter.
func (c *counter) countBatch(batch []trace.Event) bool {
	for i := range batch {
		e := &batch[i]
		if e.Time >= c.within.Until && c.awaited == 0 {
			return false
		}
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
			if c.lost = true; e.Time < c.within.Until && e.Until() >= c.within.From {
				c.process.Gaps.Lost = true
			}
		case trace.Metric:
		default:
			if c.within.Contains(e.Time) {
				c.countTraffic(e)
			}
		}
	}
	return true
}

// state grows its table as regions turn up, since a rank may use few of a run's million.
func (c *counter) state(region trace.RegionID) *regionState {
	if int(region) >= len(c.byRegion) {
		c.byRegion = append(c.byRegion, make([]regionState, int(region)+1-len(c.byRegion))...)
	}
	return &c.byRegion[region]
}

func (c *counter) enter(e *trace.Event) {
	if e.Region == trace.NoRegion {
		return
	}
	c.release()
	state := c.state(e.Region)
	if !state.entered || state.site != e.Site {
		state.site, state.place, state.entered = e.Site, c.placeOf(e), true
		state.isMPI = c.Regions[e.Region].Paradigm == trace.MPI
		c.calls(state.place)
	}
	state.open++
	path := c.pathTo(e.Region)
	depth := len(c.stack)
	c.stack = slices.Grow(c.stack, 1)[:depth+1]
	f := &c.stack[depth] // filled in place: copying fields that were just stored one by one stalls the processor
	f.entered, f.booked, f.inner, f.wait = e.Time, state.booked, 0, 0
	f.place, f.path, f.region, f.site, f.isMPI = state.place, path, e.Region, e.Site, state.isMPI
	if state.isMPI {
		c.inMPI++
		if e.Time < c.within.Until {
			c.awaited++
		}
	}
	if c.within.Contains(e.Time) && e.Flags&trace.Clipped == 0 {
		c.places[state.place].calls.Count++
		c.active = true
		if c.tree != nil {
			c.tree.paths[path].Count++
		}
	}
}

// leave ends the innermost entry of a region, and whatever is still open inside it.
func (c *counter) leave(e *trace.Event) {
	if n := len(c.stack); n == 0 || c.stack[n-1].region != e.Region {
		if e.Region == trace.NoRegion {
			return
		}
		if !c.lost && c.within.Contains(e.Time) {
			c.process.Gaps.Unbalanced++
		}
		if c.state(e.Region).open == 0 {
			return
		}
		c.release()
		for c.stack[len(c.stack)-1].region != e.Region {
			c.pop(e.Time, false)
		}
	}
	if e.Flags&trace.Unreturned != 0 {
		c.neverLeft(e.Time)
		return
	}
	c.release()
	c.pop(e.Time, true)
}

// neverLeft ends the innermost region, of which nothing is known after a time. In another tool's trace of a finished
// process that is a fault of the trace, and otherwise it is where the thread was when its process ended.
func (c *counter) neverLeft(at trace.Time) {
	if c.EventsOnly && c.process.State == trace.Finished {
		if c.release(); !c.stack[len(c.stack)-1].isMPI && !c.process.Trace.Cut {
			c.process.Gaps.Unbalanced++
		}
	}
	c.held = c.held[:0]
	c.pop(at, false)
}

// closeAll books the open regions up to a time at which they were still open.
func (c *counter) closeAll(at trace.Time) {
	c.release()
	for len(c.stack) > 0 {
		c.pop(at, true)
	}
}

func (c *counter) pop(at trace.Time, returned bool) {
	depth := len(c.stack) - 1
	f := &c.stack[depth]
	c.stack = c.stack[:depth]
	state := &c.byRegion[f.region]
	state.open--
	whole := c.overlap(f.entered, at)
	if f.isMPI {
		c.inMPI--
		if f.entered < c.within.Until {
			c.awaited--
		}
		if !returned {
			whole = min(whole, f.inner)
		}
	}
	if whole == 0 {
		return
	}
	if depth > 0 {
		c.stack[depth-1].inner += whole
	}
	self := max(0, whole-f.inner)
	spent := max(self, whole-(state.booked-f.booked))
	state.booked += spent
	calls := &c.places[f.place].calls
	calls.Time += spent
	calls.Inner += spent - self
	if f.isMPI {
		// What is left of Time then adds up to that of the outermost calls, even if one is nested in itself.
		if calls.NestedInMPI += spent; c.inMPI == 0 {
			calls.NestedInMPI -= whole
		}
	}
	if f.wait > 0 {
		calls.SyncWait += min(spent, c.overlap(f.entered, f.entered+trace.Time(f.wait)))
	}
	if c.tree != nil {
		addTo(&c.tree.paths[f.path], 0, whole, self)
	}
}

// overlap is how much of a stretch of time lies in the range.
func (c *counter) overlap(from, until trace.Time) time.Duration {
	return max(0, min(until, c.end).Sub(max(from, c.within.From)))
}

func (c *counter) countPolls(e *trace.Event) {
	if e.Region == trace.NoRegion {
		return
	}
	count, spent := e.PollsIn(c.within)
	if e.Number > 1 && c.overlap(e.Time, e.Until()) < e.Until().Sub(e.Time) {
		c.sharedPolls += count
	}
	if count == 0 && spent == 0 {
		return
	}
	calls := c.calls(c.placeOf(e))
	calls.Count += count
	calls.EmptyPolls += count
	calls.Time += spent
	calls.EmptyPollTime += spent
	c.state(e.Region).booked += spent
	c.polls += count
	c.pollingTime += c.overlap(e.Time, e.Until())
	if n := len(c.stack); n > 0 {
		c.stack[n-1].inner += spent
	}
	if c.tree != nil {
		path := c.pathTo(e.Region)
		addTo(&c.tree.paths[path], count, spent, spent)
	}
}

// takeCalls gives the calls of one thread, and makes room for the next.
func (c *counter) takeCalls() []trace.Calls {
	var all []trace.Calls
	for _, at := range c.used {
		p := &c.places[at]
		if p.calls.Count != 0 || p.calls.Time != 0 || p.calls.NestedInMPI != 0 {
			all = append(all, p.calls)
		}
		p.calls, p.used = trace.Calls{Region: p.calls.Region, Site: p.calls.Site}, false
		c.state(p.calls.Region).entered = false
	}
	c.used = c.used[:0]
	return all
}
