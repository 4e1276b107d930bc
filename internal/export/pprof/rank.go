package pprof

import (
	"maps"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/calls"
	"github.com/rankscope/rankscope/internal/analysis/totals"
	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/trace"
)

// values are those of a sample.
type values struct {
	calls, sent, received int64
	self                  time.Duration
}

func (v *values) add(other values) {
	v.calls += other.calls
	v.sent += other.sent
	v.received += other.received
	v.self += other.self
}

// rankSums is what one rank did on each of its stacks.
type rankSums struct {
	*tree
	values  []values       // by stack
	process *trace.Process // with its totals in the range
}

func (r *rankSums) add(stack int32, v values) {
	if missing := len(r.stacks) - len(r.values); missing > 0 {
		r.values = append(r.values, make([]values, missing)...)
	}
	r.values[stack].add(v)
}

type reader struct {
	export.Source
	ownRegions bool // the run has regions other than MPI calls
}

// read uses a rank's own totals where events would add nothing, since those go on where a trace has stopped.
// It gives nil for a rank that has no events where it would need them.
func (r reader) read(streams trace.Streams) (*rankSums, error) {
	d, p := r.Run.Definitions(), streams.Process()
	sums := &rankSums{tree: newTree(), process: p}
	var err error
	switch needsEvents := d.EventsOnly || r.Within != trace.Whole; {
	case p.Trace == nil && needsEvents:
		return nil, nil
	case p.Trace == nil || !needsEvents && (!r.ownRegions || hasUntracedCalls(p)):
		r.addTotals(sums)
	default:
		if sums.process, err = (totals.Run{Run: r.Run, Range: r.Within}).Process(p.Rank); err == nil {
			err = r.addEvents(sums, streams)
		}
	}
	if err != nil {
		return nil, err
	}
	sums.add(sums.extend(step{root, trace.NoRegion, trace.NoSite}), values{self: r.timeOutside(sums.process)})
	return sums, nil
}

func hasUntracedCalls(p *trace.Process) bool {
	return p.Trace.Stopped != "" || len(p.Throttled) > 0 || p.Gaps.Pathless
}

// step leaves out the site of a region that is no MPI call, since the region around it says as much.
func (r reader) step(parent int32, region trace.RegionID, site trace.SiteID) step {
	if r.Run.Definitions().Regions[region].Paradigm != trace.MPI {
		site = trace.NoSite
	}
	return step{parent, region, site}
}

func (r reader) addTotals(sums *rankSums) {
	for _, thread := range sums.process.Threads {
		r.addThread(sums, thread)
	}
	for _, t := range sums.process.Transfers {
		v := values{sent: t.Bytes}
		if t.Direction == trace.Received {
			v = values{received: t.Bytes}
		}
		sums.add(sums.extend(r.step(root, t.Region, t.Site)), v)
	}
}

// addThread has to choose, as totals know a call's path or its site. A region that is part of any nesting goes by path.
func (r reader) addThread(sums *rankSums, thread trace.Thread) {
	pathless := map[trace.RegionID]int64{} // the calls of those regions that are on no path
	for _, path := range thread.Paths {
		if path.Parent != trace.NoPath {
			pathless[path.Region], pathless[thread.Paths[path.Parent].Region] = 0, 0
		}
	}
	stacks := make([]int32, len(thread.Paths))
	for i, path := range thread.Paths {
		if _, nests := pathless[path.Region]; !nests {
			continue
		}
		var outer int32 = root
		if path.Parent != trace.NoPath {
			outer = stacks[path.Parent]
		}
		stacks[i] = sums.enter(step{outer, path.Region, trace.NoSite})
		sums.add(stacks[i], values{calls: path.Count, self: path.Self})
		pathless[path.Region] -= path.Count
	}
	for _, c := range thread.Calls {
		if _, nests := pathless[c.Region]; nests {
			pathless[c.Region] += c.Count
		} else {
			sums.add(sums.extend(r.step(root, c.Region, c.Site)), values{calls: c.Count, self: c.Time - c.Inner})
		}
	}
	for _, region := range slices.Sorted(maps.Keys(pathless)) {
		if pathless[region] > 0 {
			sums.add(sums.extend(step{root, region, trace.NoSite}), values{calls: pathless[region]})
		}
	}
}

func (r reader) addEvents(sums *rankSums, streams trace.Streams) error {
	return calls.Walk(r.Run.Definitions(), streams, r.Within, calls.Visitor{
		Begin: func(call, parent *calls.Call) {
			var outer int32 = root
			if parent != nil {
				outer = parent.Mark
			}
			call.Mark = sums.enter(r.step(outer, call.Region, call.Site))
		},
		Done: func(c *calls.Call) error {
			if sums.full() {
				return errManyStacks
			}
			sums.add(c.Mark, values{c.Count, c.Sent.Known, c.Received.Known, c.Self})
			return nil
		},
	})
}

// timeOutside makes a rank's samples add up to its time, of which the report gives shares. Threads that take turns
// in MPI share that time. Where threads work side by side, the regions of the further ones come on top.
func (r reader) timeOutside(p *trace.Process) time.Duration {
	var inside time.Duration
	for i, thread := range p.Threads {
		var busy time.Duration
		for _, c := range thread.Calls {
			busy += c.Time - c.Inner
		}
		switch {
		case r.ownRegions && i > 0:
		case p.Concurrent:
			inside = max(inside, busy)
		default:
			inside += busy
		}
	}
	return max(0, p.End.Sub(p.Begin)-p.Paused-inside)
}
