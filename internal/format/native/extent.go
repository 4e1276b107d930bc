package native

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// stopReasons are numbered as in internal/probe/c/layout.h.
var stopReasons = map[uint32]string{
	1: "the trace reached --max-size",
	2: "the disk was nearly full",
	3: "the trace could not be written",
	4: "the probe ran out of memory or counters",
}

func seconds(t trace.Time) string { return fmt.Sprintf("%.6f s", time.Duration(t).Seconds()) }

func between(from, until trace.Time) string { return "from " + seconds(from) + " to " + seconds(until) }

// addExtent says how much of the process the file covers.
func (f *rankFile) addExtent(p *trace.Process) {
	p.Damage = slices.Clone(f.damage)
	lost := f.mayLack
	if f.isCut {
		what, hadEvents := f.lostToCut(p)
		p.Damage, lost = append(p.Damage, fmt.Sprintf("it is cut short at byte %d: %s", f.size, what)), lost || hadEvents
	}
	if f.Flags&flagTraced == 0 {
		return
	}
	p.Trace = &trace.Extent{Cut: lost}
	if f.StopTick != 0 {
		p.Trace.Stopped, p.Trace.StoppedAt = cmp.Or(stopReasons[f.Stop], "it was stopped"), f.timeOf(f.StopTick>>f.TimeShift)
	}
}

func (f *rankFile) lostToCut(p *trace.Process) (what string, hadEvents bool) {
	if !f.sealed {
		return "its totals are whole, but the names of some call sites, and any later events, may be lost", true
	}
	from, until := p.End, p.Begin
	for _, s := range f.stretches {
		if s.end() > f.size {
			from, until, hadEvents = min(from, f.timeOf(s.First)), max(until, f.timeOf(s.Last)), true
		}
	}
	if !hadEvents {
		return "nothing is lost, as the missing part is a copy", false
	}
	return "its totals are whole, but events " + between(from, until) + " are lost", true
}
