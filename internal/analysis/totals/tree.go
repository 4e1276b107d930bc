package totals

import (
	"fmt"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// MaxPaths is the most call paths that a tree may have.
const MaxPaths = 1 << 20

// ErrManyPaths is the error for a tree with more.
var ErrManyPaths = fmt.Errorf("the call tree has more than %d paths; choose a part of the run with --ranks, --from or --until", MaxPaths)

func addTo(p *trace.Path, count int64, whole, self time.Duration) {
	p.Count += count
	p.Time += whole
	p.Self += self
}

// tree has the call paths of all threads of a rank.
type tree struct {
	paths []trace.Path
	index index
}

// pathTo gives the path of a region that is entered now, or 0 if no tree is wanted.
func (c *counter) pathTo(region trace.RegionID) int32 {
	if c.tree == nil {
		return 0
	}
	if len(c.stack) == 0 {
		return c.tree.child(trace.NoPath, region)
	}
	return c.tree.child(c.stack[len(c.stack)-1].path, region)
}

func (t *tree) child(parent int32, region trace.RegionID) int32 {
	i := t.index.of(uint64(uint32(parent))<<32 | uint64(region))
	if int(i) == len(t.paths) {
		t.paths = append(t.paths, trace.Path{Parent: parent, Region: region})
	}
	return i
}

// TreeOf gives the tree of a process from its totals. The regions of a thread that has no paths do not nest.
func TreeOf(p *trace.Process) []trace.Path {
	var t tree
	for _, thread := range p.Threads {
		joined := make([]int32, len(thread.Paths))
		for i, path := range thread.Paths {
			if path.Parent != trace.NoPath {
				path.Parent = joined[path.Parent]
			}
			joined[i] = t.child(path.Parent, path.Region)
			addTo(&t.paths[joined[i]], path.Count, path.Time, path.Self)
		}
		if len(thread.Paths) > 0 {
			continue
		}
		for _, c := range thread.Calls {
			path := t.child(trace.NoPath, c.Region)
			addTo(&t.paths[path], c.Count, c.Time, c.Time)
		}
	}
	return t.paths
}
