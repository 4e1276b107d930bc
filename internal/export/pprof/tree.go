package pprof

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// A sample spells out its whole stack, so a recursion n deep would take n² frames. Past foldDepth, a region that is
// entered again therefore moves to the end of the stack instead of being repeated. The stack still has the same regions
// and the same innermost one, so flat and cum stay exact. Only different regions can then reach maxDepth.
const (
	foldDepth = 64
	maxDepth  = 512
	maxStacks = 1 << 20
)

var errManyStacks = fmt.Errorf("the profile would have more than %d different stacks, or more frames than pprof can load; "+
	"choose a part of the run with --ranks, --from or --until", maxStacks)

// root is the empty stack.
const root = 0

// step is a frame on top of a stack. The region is NoRegion for the time outside any.
type step struct {
	parent int32
	region trace.RegionID
	site   trace.SiteID
}

type stack struct {
	step
	depth int32
}

// tree numbers stacks, each after its parent.
type tree struct {
	stacks []stack
	index  map[step]int32 // a step that is folded leads to a stack with another parent
	cut    bool           // maxDepth was reached
}

func newTree() *tree { return &tree{stacks: make([]stack, 1), index: map[step]int32{}} }

func (t *tree) full() bool { return len(t.index) > maxStacks }

// extend gives the stack that a step makes, unfolded.
func (t *tree) extend(s step) int32 {
	id, known := t.index[s]
	if !known {
		id = int32(len(t.stacks))
		t.stacks, t.index[s] = append(t.stacks, stack{s, t.stacks[s.parent].depth + 1}), id
	}
	return id
}

// enter gives the stack that stands for a step.
func (t *tree) enter(s step) int32 {
	if id, known := t.index[s]; known || t.full() {
		return id
	}
	base, above := s.parent, []step{s}
	for at := s.parent; t.stacks[at].depth > foldDepth; at = t.stacks[at].parent {
		if t.stacks[at].region == s.region {
			for ; base != at; base = t.stacks[base].parent {
				above = append(above, t.stacks[base].step)
			}
			base = t.stacks[at].parent
			break
		}
	}
	if t.stacks[base].depth == maxDepth {
		base, t.cut = t.stacks[base].parent, true
	}
	for _, next := range slices.Backward(above) {
		next.parent = base
		base = t.extend(next)
	}
	t.index[s] = base
	return base
}
