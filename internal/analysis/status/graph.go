package status

// The wait-for graph has a node for each rank, and others for "all of these" and "any of these". Ranks that wait for
// the same group share its node, so the graph grows with the ranks and not with their pairs.
//
// A node is free if it can go on. Freedom spreads from the ranks that wait for nobody, and what it never reaches
// is stuck. A node may carry a doubt, a reason why the wait might not be real. That makes it free unless the
// question is put so as to ignore the doubt, so one graph answers both "is it proven?" and "is it possible?".
type graph struct{ nodes []node }

type nodeID int32

type node struct {
	children []nodeID
	any      bool // one free child frees it; with no children it is never free
	doubt    doubt
}

// doubt is a set of reasons.
type doubt uint8

const (
	tooShort     doubt = 1 << iota // only time can prove the wait, and too little has passed
	polls                          // a polling loop may give up
	otherThreads                   // a thread outside MPI may yet act
	unrecorded                     // what it waits for may be under way, unseen

	proven   doubt = 0
	possible       = polls | otherThreads | unrecorded
	inTime         = possible | tooShort
)

func (g *graph) add(n node) nodeID {
	g.nodes = append(g.nodes, n)
	return nodeID(len(g.nodes) - 1)
}

func (g *graph) allOf(children ...nodeID) nodeID { return g.add(node{children: children}) }
func (g *graph) anyOf(children ...nodeID) nodeID { return g.add(node{children: children, any: true}) }

func (g *graph) doubted(d doubt, child nodeID) nodeID {
	if d == proven {
		return child
	}
	return g.add(node{children: []nodeID{child}, doubt: d})
}

// stuck marks the nodes that can never go on, if the given doubts are ignored.
func (g *graph) stuck(ignored doubt) []bool {
	stuck := make([]bool, len(g.nodes))
	for id, n := range g.nodes {
		stuck[id] = n.doubt&^ignored == 0
	}
	g.release(stuck, func(_, _ nodeID) bool { return true })
	return stuck
}

// release clears the marks of all nodes that can go on, where only the edges that hold can stop a node.
// It reports whether there were any.
func (g *graph) release(stuck []bool, holds func(parent, child nodeID) bool) bool {
	lacking := make([]int, len(g.nodes))
	parents := make([][]nodeID, len(g.nodes))
	var freed []nodeID
	for i, n := range g.nodes {
		id := nodeID(i)
		if !stuck[id] {
			continue
		}
		if lacking[id] = len(n.children); n.any {
			lacking[id] = 1
		}
		for _, child := range n.children {
			if stuck[child] && holds(id, child) {
				parents[child] = append(parents[child], id)
			} else {
				lacking[id]--
			}
		}
		if lacking[id] <= 0 {
			freed = append(freed, id)
		}
	}
	for i := 0; i < len(freed); i++ {
		stuck[freed[i]] = false
		for _, parent := range parents[freed[i]] {
			if lacking[parent]--; lacking[parent] == 0 {
				freed = append(freed, parent)
			}
		}
	}
	return len(freed) > 0
}

// knots numbers, from 1, the sets of stuck nodes that wait for each other and would stay stuck if all else went on.
// Lying on a cycle is not enough: two ranks that receive from any source, behind a deadlock of others, are on one.
// Freeing those can break other cycles, so it takes rounds; the limit keeps a contrived graph from taking one a rank.
func (g *graph) knots(stuck []bool) []int32 {
	const mostRounds = 8
	left := append([]bool{}, stuck...)
	for round := 1; ; round++ {
		component := g.components(left)
		holds := func(parent, child nodeID) bool {
			ended := len(g.nodes[child].children) == 0
			return ended || component[parent] != 0 && component[parent] == component[child]
		}
		if round == mostRounds || !g.release(left, holds) {
			return component
		}
	}
}

// components numbers, from 1, the strongly connected components of several nodes among the marked ones.
// It is Tarjan's algorithm with a stack of its own, as a chain may be as long as the job is large.
func (g *graph) components(marked []bool) []int32 {
	const placed = int32(1<<31 - 1)
	type visit struct {
		id        nodeID
		next      int
		order     int32
		openBelow int
	}
	component, low := make([]int32, len(g.nodes)), make([]int32, len(g.nodes))
	var path []visit
	var open []nodeID
	var visited, found int32
	enter := func(id nodeID) {
		visited++
		low[id] = visited
		path = append(path, visit{id: id, order: visited, openBelow: len(open)})
		open = append(open, id)
	}
	for root := range nodeID(len(g.nodes)) {
		if marked[root] && low[root] == 0 {
			enter(root)
		}
		for len(path) > 0 {
			v := &path[len(path)-1]
			if children := g.nodes[v.id].children; v.next < len(children) {
				child := children[v.next]
				if marked[child] && low[child] == 0 {
					enter(child)
					continue
				}
				if v.next++; marked[child] {
					low[v.id] = min(low[v.id], low[child])
				}
				continue
			}
			if members := open[v.openBelow:]; low[v.id] == v.order {
				found++
				for _, id := range members {
					if low[id] = placed; len(members) > 1 {
						component[id] = found
					}
				}
				open = open[:v.openBelow]
			}
			path = path[:len(path)-1]
		}
	}
	return component
}
