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

// NoPath is the parent of a region that was entered outside any other.
const NoPath = -1

// Path totals the entries into a region from one path of regions. Each level of a recursion is a path of its own.
type Path struct {
	Parent     int32 // the index of an earlier path, or NoPath
	Region     trace.RegionID
	Count      int64
	Time, Self time.Duration
}

func (p *Path) add(count int64, whole, self time.Duration) {
	p.Count += count
	p.Time += whole
	p.Self += self
}

// tree has the call paths of all threads of a rank.
type tree struct {
	paths []Path
	index index
}

// pathTo gives the path of a region that is entered now, or 0 if no tree is wanted.
func (c *counter) pathTo(region trace.RegionID) int32 {
	if c.tree == nil {
		return 0
	}
	return c.tree.child(c.stack, region)
}

func (t *tree) child(stack []frame, region trace.RegionID) int32 {
	parent := int32(NoPath)
	if len(stack) > 0 {
		parent = stack[len(stack)-1].path
	}
	i := t.index.of(uint64(uint32(parent))<<32 | uint64(region))
	if int(i) == len(t.paths) {
		t.paths = append(t.paths, Path{Parent: parent, Region: region})
	}
	return i
}

// FlatTree gives the tree of a process whose regions do not nest, from its totals.
func FlatTree(p *trace.Process) []Path {
	var t tree
	for _, thread := range p.Threads {
		for _, c := range thread.Calls {
			path := t.child(nil, c.Region)
			t.paths[path].add(c.Count, c.Time, c.Time)
		}
	}
	return t.paths
}
