package profile

import (
	"time"

	"github.com/rankscope/rankscope/internal/analysis/totals"
	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/trace"
)

// reading is one rank's share of the profile, worked out apart from the others'.
type reading struct {
	Rank
	process *totals.Reading
	sites   map[Key]Totals
	err     error
}

// classesOf gives the class of each region, or 0 for one that is not an MPI function.
func classesOf(regions []trace.Region) []mpi.Class {
	classes := make([]mpi.Class, len(regions))
	for i, region := range regions {
		if region.Paradigm != trace.MPI {
			continue
		}
		classes[i] = mpi.Management // for a function that the table lacks
		if function, known := mpi.Lookup(region.Name); known {
			classes[i] = function.Class
		}
	}
	return classes
}

func readRank(d *trace.Definitions, read func(trace.Rank) (*totals.Reading, error), rank trace.Rank, classes []mpi.Class) reading {
	p, err := read(rank)
	if err != nil {
		return reading{Rank: Rank{Rank: rank}, err: err}
	}
	r := reading{process: p, sites: map[Key]Totals{}, Rank: Rank{
		Rank: rank, State: p.State, Host: p.Host, Library: p.Library, Command: p.Command, Usage: p.Usage,
		Sync: p.Sync, Gaps: p.Gaps, Threads: len(p.Threads), Span: p.End.Sub(p.Begin), Paused: p.Paused,
		Clock: p.Clock, Extent: p.Trace, Clipped: p.Clipped,
	}}
	polls, small := map[Key]int64{}, map[Key]int64{}
	var allInMPI, furtherThreads time.Duration
	ownRegions := false
	r.ThreadTime = r.Span - r.Paused
	for i, thread := range p.Threads {
		var inMPI, busy time.Duration
		for _, c := range thread.Calls {
			key := Key{c.Region, c.Site}
			r.count(key, Totals{Calls: c.Count, Time: c.Time, Self: c.Time - c.Inner,
				EmptyPolls: c.EmptyPolls, EmptyPollTime: c.EmptyPollTime, SyncWait: c.SyncWait})
			polls[key] += c.EmptyPolls
			busy += c.Time - c.Inner
			class, outermost := classes[c.Region], c.Time-c.NestedInMPI
			switch class {
			case 0:
				ownRegions = true
				continue
			case mpi.Lifecycle:
				r.Lifecycle += outermost
			default:
				inMPI += outermost
			}
			if allInMPI += outermost; isMessaging(class) {
				r.Messaging += outermost
			}
		}
		if i == 0 {
			r.ThreadTime = max(r.ThreadTime, busy) // a region may last through a pause
		} else {
			furtherThreads += busy
		}
		if p.Concurrent {
			r.InMPI = max(r.InMPI, inMPI)
			r.Overlapping = r.Overlapping || i > 0 && Share(inMPI, r.Span) > 0.01
		} else {
			r.InMPI += inMPI
		}
		r.notePosition(thread.Last)
	}
	if ownRegions {
		r.ThreadTime += furtherThreads
	} else {
		r.ThreadTime += allInMPI - r.InMPI - r.Lifecycle
	}
	for _, u := range p.Unsized {
		if u.Direction == trace.Sent {
			r.count(Key{u.Region, u.Site}, Totals{UnsizedSent: u.Count})
		} else {
			r.count(Key{u.Region, u.Site}, Totals{UnsizedReceived: u.Count})
		}
	}
	for _, t := range p.Transfers {
		key := Key{t.Region, t.Site}
		if t.Direction == trace.Received {
			r.count(key, Totals{Received: t.Bytes})
			continue
		}
		r.count(key, Totals{Sent: t.Bytes})
		if _, most := t.Size.Bounds(); most < SmallMessage && isMessaging(classes[t.Region]) {
			small[key] += t.Count
			r.Small.Bytes += t.Bytes
		}
	}
	r.noteUnrecorded(d)
	r.Small.Count, r.Small.Top = sumAndTop(d, small)
	r.Polling.Count, r.Polling.Top = sumAndTop(d, polls)
	return r
}

// noteUnrecorded takes calls for transfers of unknown size, where the source is known to leave those out and has none.
func (r *reading) noteUnrecorded(d *trace.Definitions) {
	for key, sum := range r.sites {
		unrecorded := d.Regions[key.Region].Unrecorded
		if unrecorded[trace.Sent] && sum.Sent+sum.UnsizedSent == 0 {
			r.count(key, Totals{UnsizedSent: sum.Calls})
		}
		if unrecorded[trace.Received] && sum.Received+sum.UnsizedReceived == 0 {
			r.count(key, Totals{UnsizedReceived: sum.Calls})
		}
	}
}

func isMessaging(class mpi.Class) bool {
	return class == mpi.PointToPoint || class == mpi.Completion || class == mpi.Collective
}

func (r *reading) count(key Key, totals Totals) {
	r.Totals.Add(totals)
	totals.Add(r.sites[key])
	r.sites[key] = totals
}

func (r *reading) notePosition(position *trace.Position) {
	if position == nil {
		return
	}
	if r.Last == nil || position.Inside && !r.Last.Inside || position.Inside == r.Last.Inside && position.Since > r.Last.Since {
		r.Last, r.LastAt = position, r.process.Origin.Add(position.Since.Sub(r.process.Begin))
	}
}

func sumAndTop(d *trace.Definitions, counts map[Key]int64) (sum int64, top Key) {
	most := int64(-1)
	for key, count := range counts {
		sum += count
		if count > most || count == most && compareKeys(d, key, top) < 0 {
			most, top = count, key
		}
	}
	return sum, top
}
