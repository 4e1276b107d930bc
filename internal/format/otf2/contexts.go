package otf2

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// context is a place in the tree of calls: a line of a function, and the context that called the function.
type context struct {
	region trace.RegionID
	site   trace.SiteID // the line of its parent
	parent *context
	depth  int // from 1
}

// pathStep is an open region of a thread that has calling contexts.
type pathStep struct {
	*context
	implied bool // it was only seen on the stack, so no record need leave it
}

func (r *run) defineContexts(g *globals) error {
	children, lines := map[uint32][]contextDef{}, map[uint32]uint32{}
	for _, d := range g.contexts {
		children[d.parent], lines[d.id] = append(children[d.parent], d), d.line
	}
	// Going down from the roots never reaches a loop, nor what hangs from something that is not defined.
	for queue := children[undefined]; len(queue) > 0; queue = queue[1:] {
		d := queue[0]
		region := r.regionIDs.get(d.region)
		if region == nil || r.contexts[d.id] != nil || d.id == undefined {
			continue
		}
		c := &context{region: *region, site: trace.NoSite, parent: r.contexts[d.parent], depth: 1}
		if c.parent != nil {
			c.depth = c.parent.depth + 1
			if line, known := g.lines[lines[d.parent]]; known {
				c.site = r.site(trace.Frame{Function: r.definitions.Regions[c.parent.region].Name, File: g.text(line.file), Line: int(line.line % undefined)})
			}
		}
		if c.depth > maxContextDepth {
			return fmt.Errorf("%s has calling contexts that nest more than %d deep, which is more than rankscope reads", r.definitions.Path, maxContextDepth)
		}
		r.contexts[d.id], queue = c, append(queue, children[d.id]...)
	}
	return nil
}

// readContext leaves and enters regions until the open ones are those of the record's context.
func (d *decoder) readContext(id byte) {
	c := d.run.contexts[d.global(mapContext, d.c32())]
	fresh := 1 // how many of its innermost frames cannot have been open before
	if id != evtContextLeave {
		if fresh = max(int(d.c32()%undefined), 1) - 1; id == evtContextEnter {
			fresh = max(fresh, 1)
		}
	}
	if c == nil || d.bad {
		d.skipped("a calling context that is not defined")
		return
	}
	// The rest go on if they are of the same functions, though perhaps at other lines.
	kept := max(min(c.depth-fresh, len(d.path)), 0)
	var chain []*context
	for at := c; at != nil && (at.depth > kept || d.path[at.depth-1].context != at); at = at.parent {
		if chain = append(chain, at); at.depth <= kept && d.path[at.depth-1].region != at.region {
			kept = at.depth - 1
		}
	}
	d.leaveContexts(kept)
	for _, at := range slices.Backward(chain) {
		if at.depth <= kept {
			d.path[at.depth-1].context = at
		} else if id != evtContextLeave {
			d.path = append(d.path, pathStep{at, at != c || id == evtContextSample})
			d.enter(at.region, at.site)
		}
	}
}

func (d *decoder) leaveContexts(depth int) {
	for ; len(d.path) > depth; d.path = d.path[:len(d.path)-1] {
		d.leave(d.path[len(d.path)-1].region)
	}
}

// leaveImplied ends, with the thread's last record, the regions for which no Leave is due.
func (d *decoder) leaveImplied() {
	depth := len(d.path)
	for depth > 0 && d.path[depth-1].implied {
		depth--
	}
	d.leaveContexts(depth)
}
