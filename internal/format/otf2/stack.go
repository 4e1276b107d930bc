package otf2

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/trace"
)

// stack is a thread's open regions, above a frame that stands for none.
//
// A Leave nearly always ends the top frame. For the others a map tells whether the region is open at all, so that
// no search is in vain. It covers the lowest `indexed` frames, and catches up only when it is asked.
type stack struct {
	frames  []frame
	indexed int
	open    map[trace.RegionID]int
}

type frame struct {
	region      trace.RegionID
	site        trace.SiteID
	inner       trace.SiteID // of an MPI call made in it
	synchronous trace.Flags
}

func newStack() stack {
	return stack{frames: append(make([]frame, 0, 16), frame{trace.NoRegion, trace.NoSite, trace.NoSite, 0}), indexed: 1}
}

func (s *stack) top() *frame { return &s.frames[len(s.frames)-1] }

// innermost gives the index of the frame that a Leave of a region ends, or 0.
func (s *stack) innermost(region trace.RegionID) int {
	i := len(s.frames) - 1
	if s.frames[i].region == region {
		return i
	}
	if s.open == nil {
		s.open = map[trace.RegionID]int{}
	}
	for ; s.indexed < len(s.frames); s.indexed++ {
		s.open[s.frames[s.indexed].region]++
	}
	if s.open[region] == 0 {
		return 0
	}
	for s.frames[i].region != region {
		i--
	}
	return i
}

// popTo ends a frame and all inside it. For 0 it ends nothing.
func (s *stack) popTo(i int) {
	if i == 0 {
		return
	}
	for ; s.indexed > i; s.indexed-- {
		s.open[s.frames[s.indexed-1].region]--
	}
	s.frames = s.frames[:i]
}

func (d *decoder) push(e *trace.Event) {
	if e.Region == trace.NoRegion {
		return
	}
	inner, about := d.top().inner, &d.run.regions[e.Region]
	if !about.isMPI {
		inner = about.inner
	}
	if about.flushes() {
		d.flushed = false
	}
	d.frames = append(d.frames, frame{e.Region, e.Site, inner, about.synchronous})
	if len(d.frames) > trace.MaxDepth+1 {
		d.damaged(fmt.Sprintf("regions nest more than %d deep", trace.MaxDepth))
	}
}

// call describes the region in which the thread is.
func (d *decoder) call() region {
	if id := d.top().region; id != trace.NoRegion {
		return d.run.regions[id]
	}
	return region{}
}

func (d *decoder) readCall(id byte) {
	local := d.c32()
	region := d.run.regionIDs.get(d.global(mapRegion, local))
	if region == nil || d.bad {
		d.skipped("a region that is not defined")
		return
	}
	if !d.plain {
		d.leaveContexts(0)
		d.plain = true
	}
	if d.noteRegion(local, *region); id == evtEnter {
		d.enter(*region, trace.NoSite)
	} else {
		d.leave(*region)
	}
}

// enter gives an MPI call whose site is unknown that of the user region around it.
func (d *decoder) enter(region trace.RegionID, site trace.SiteID) {
	e := d.add(trace.Enter)
	if e.Region, e.Site = region, site; site == trace.NoSite && d.run.regions[region].isMPI {
		e.Site = d.top().inner
	}
	d.keep(e)
}

func (d *decoder) leave(region trace.RegionID) {
	e := d.add(trace.Leave)
	e.Region, e.Site = region, d.frames[d.innermost(region)].site
	d.keep(e)
}
