package dumpi

import (
	"slices"
	"sync"
	"unique"

	"github.com/rankscope/rankscope/internal/trace"
)

// team is a list of world ranks, which objects and groups share. It never changes once the trace is open.
type team struct {
	ranks   []trace.Rank
	isWorld bool
	// foreign stands for processes of another job. They have no ranks, and their number is 0 if nobody asked for it.
	foreign     bool
	foreignSize int32

	once      sync.Once
	positions map[trace.Rank]int32
}

func (t *team) size() int32 {
	if t == nil {
		return 0
	}
	return int32(len(t.ranks)) + t.foreignSize
}

// position gives -1 for a rank that is no member.
func (t *team) position(rank trace.Rank) int32 {
	const searched = 16
	switch {
	case t == nil:
		return -1
	case t.isWorld:
		return int32(rank)
	case len(t.ranks) <= searched:
		return int32(slices.Index(t.ranks, rank))
	}
	t.once.Do(func() {
		t.positions = make(map[trace.Rank]int32, len(t.ranks))
		for i, member := range t.ranks {
			t.positions[member] = int32(i) + 1
		}
	})
	return t.positions[rank] - 1
}

// group says how an MPI group was made. Its members are worked out only if it is used: those of communicators are not
// known until all ranks have been surveyed. nil is a group of which nothing is known.
type group struct {
	function string  // the constructor, or "" for the empty group
	of       *object // for one that was taken from an object
	a, b     *group
	numbers  unique.Handle[string] // a list of int32; all ranks tend to have the same
	depth    int

	known   bool
	members *team
}

// groups follows a rank's handles. Freeing is ignored: a library may give out one handle many times.
type groups struct{ byHandle handles[*group] }

func (g *groups) get(handle uint16) *group {
	const empty = 2
	if handle == empty {
		return &group{known: true, members: &team{}}
	}
	return g.byHandle.get(handle)
}

// apply takes a record that makes a group, perhaps from an object.
func (g *groups) apply(r *record, of *object) {
	made := &group{function: r.name, of: of}
	var numbers raw
	switch {
	case r.action == takesGroup:
	case r.has("group2"):
		made.a, made.b = g.get(r.handle("group1")), g.get(r.handle("group2"))
	case r.has("ranks"):
		made.a, numbers = g.get(r.handle("group")), r.elements("ranks")
	default:
		made.a, numbers = g.get(r.handle("group")), r.elements("ranges")
	}
	made.numbers = unique.Make(string(numbers))
	for _, operand := range []*group{made.a, made.b} {
		if operand != nil {
			made.depth = max(made.depth, operand.depth+1)
		}
	}
	if made.depth > deepestGroup {
		made = nil
	}
	g.byHandle.set(r.args.handle(len(r.args)-2), made)
}

// algebra works out the members of groups.
type algebra struct {
	work int // how many more members it may handle
	// done, unless nil, has earlier results, so that a step that all ranks take is worked out once.
	done map[groupStep]*team
}

type groupStep struct {
	function string
	a, b     *team
	numbers  unique.Handle[string]
}

// members gives nil if they cannot be known, or else if they depend on an object that is not settled yet.
func (x *algebra) members(g *group) (members *team, unsettled *object) {
	switch {
	case g == nil:
		return nil, nil
	case g.known:
	case g.of != nil && !g.of.settled:
		return nil, g.of
	case g.of != nil && g.function == "MPI_Comm_remote_group":
		g.members = g.of.remote
	case g.of != nil:
		g.members = g.of.local
	default:
		step := groupStep{function: g.function, numbers: g.numbers}
		if step.a, unsettled = x.members(g.a); unsettled == nil {
			step.b, unsettled = x.members(g.b)
		}
		if unsettled != nil {
			return nil, unsettled
		}
		if g.members = x.done[step]; g.members == nil {
			if g.members = x.take(step); x.done != nil {
				x.done[step] = g.members
			}
		}
	}
	if g.members != nil && g.members.foreign {
		g.members = nil
	}
	g.known, g.a, g.b = true, nil, nil
	return g.members, nil
}

// afford reports whether so many more members may be handled.
func (x *algebra) afford(members int) bool {
	x.work -= members
	return x.work >= 0
}

func (x *algebra) take(s groupStep) *team {
	if s.a == nil {
		return nil
	}
	switch s.function {
	case "MPI_Group_union":
		if more := x.sift(s.b, s.a, false); more != nil && x.afford(len(s.a.ranks)) {
			return &team{ranks: slices.Concat(s.a.ranks, more.ranks)}
		}
		return nil
	case "MPI_Group_intersection":
		return x.sift(s.a, s.b, true)
	case "MPI_Group_difference":
		return x.sift(s.a, s.b, false)
	case "MPI_Group_incl":
		return x.pick(s.a, raw(s.numbers.Value()))
	case "MPI_Group_excl":
		return x.sift(s.a, x.pick(s.a, raw(s.numbers.Value())), false)
	case "MPI_Group_range_incl":
		return x.pickRanges(s.a, raw(s.numbers.Value()))
	}
	return x.sift(s.a, x.pickRanges(s.a, raw(s.numbers.Value())), false)
}

// sift keeps the members of one team that are in another, or those that are not.
func (x *algebra) sift(from, by *team, inside bool) *team {
	if from == nil || by == nil || !x.afford(len(from.ranks)) {
		return nil
	}
	kept := &team{}
	for _, rank := range from.ranks {
		if by.position(rank) >= 0 == inside {
			kept.ranks = append(kept.ranks, rank)
		}
	}
	return kept
}

func (x *algebra) pick(from *team, positions raw) *team {
	if len(positions)/4 > len(from.ranks) {
		return nil
	}
	picked := &team{ranks: make([]trace.Rank, len(positions)/4)}
	for i := range picked.ranks {
		at := positions.int(4 * i)
		if at < 0 || at >= from.size() {
			return nil
		}
		picked.ranks[i] = from.ranks[at]
	}
	return picked
}

// pickRanges takes lists of a first position, a last and a stride.
func (x *algebra) pickRanges(from *team, ranges raw) *team {
	picked := &team{}
	for len(ranges) > 0 {
		var triple raw
		if triple, ranges = ranges.list(4); len(triple) != 12 || triple.int(8) == 0 {
			return nil
		}
		last, stride := int(triple.int(4)), int(triple.int(8))
		for at := int(triple.int(0)); stride > 0 && at <= last || stride < 0 && at >= last; at += stride {
			if at < 0 || at >= len(from.ranks) || len(picked.ranks) == len(from.ranks) || !x.afford(1) {
				return nil
			}
			picked.ranks = append(picked.ranks, from.ranks[at])
		}
	}
	return picked
}
