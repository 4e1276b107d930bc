package profile

import (
	"cmp"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// Node totals one call path over the ranks. Its Row has calls and times only.
type Node struct {
	Row
	Parent int // the index of its parent in the tree, or -1
	Depth  int
}

type pathKey struct {
	parent int32
	region trace.RegionID
}

// growingTree joins the ranks' trees. A parent comes before its children.
type growingTree struct {
	index   map[pathKey]int32
	rows    []growingRow
	parents []int32
}

func (t *growingTree) add(paths []trace.Path, position int, rank trace.Rank) {
	if t.index == nil {
		t.index = map[pathKey]int32{}
	}
	joined := make([]int32, len(paths))
	for i, path := range paths {
		key := pathKey{path.Parent, path.Region}
		if path.Parent != trace.NoPath {
			key.parent = joined[path.Parent]
		}
		at, known := t.index[key]
		if !known {
			at = int32(len(t.rows))
			t.index[key], t.parents = at, append(t.parents, key.parent)
			t.rows = append(t.rows, newRow(Key{path.Region, trace.NoSite}, path.Time, rank))
		}
		joined[i] = at
		t.rows[at].addRank(Totals{Calls: path.Count, Time: path.Time, Self: path.Self}, position, rank)
	}
}

// nodes lists the tree depth first, the longest child first. It leaves out paths with nothing in the range.
func (t *growingTree) nodes(p *Profile) []Node {
	children := make([][]int32, len(t.rows)+1) // by parent + 1
	for i := len(t.rows) - 1; i >= 0; i-- {
		if row := &t.rows[i]; row.Calls > 0 || row.Time > 0 || children[i+1] != nil {
			children[t.parents[i]+1] = append(children[t.parents[i]+1], int32(i))
		}
	}
	type visit struct {
		row           int32
		parent, depth int
	}
	var stack []visit
	push := func(rows []int32, parent, depth int) {
		slices.SortFunc(rows, func(a, b int32) int { return p.compareRows(t.rows[b].Row, t.rows[a].Row) })
		for _, row := range rows {
			stack = append(stack, visit{row, parent, depth})
		}
	}
	nodes := []Node{}
	for push(children[0], -1, 0); len(stack) > 0; {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		nodes = append(nodes, Node{t.rows[v.row].finished(p.Ranks), v.parent, v.depth})
		push(children[v.row+1], len(nodes)-1, v.depth+1)
	}
	return nodes
}

// Heaviest gives so many nodes of a tree, in its order: those with the most time, and so with all their ancestors.
func Heaviest(tree []Node, count int) []Node {
	order := make([]int, len(tree))
	for i := range order {
		order[i] = i
	}
	// A child's time is at most its parent's, but for estimated polls.
	weight := make([]time.Duration, len(tree))
	for i, node := range tree {
		if weight[i] = node.Time; node.Parent >= 0 {
			weight[i] = min(node.Time, weight[node.Parent])
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(weight[b], weight[a]) })
	order = order[:min(count, len(order))]
	slices.Sort(order)
	chosen := make([]Node, len(order))
	for i, at := range order {
		chosen[i] = tree[at]
	}
	return chosen
}
