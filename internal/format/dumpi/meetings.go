package dumpi

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// meeting is a call of a constructor whose result depends on the arguments of several ranks.
type meeting struct {
	parent  *party
	id      trace.ObjectID
	arrived []*object
	closed  bool
	result  *party // of MPI_Intercomm_create
}

type leaderKey struct {
	bridge   trace.ObjectID
	from, to trace.Rank
	tag      int32
}

func (b *rebuilder) meetingOf(parent *party, call trace.ObjectID) *meeting {
	m := b.meetings[call]
	if m == nil {
		m = &meeting{parent: parent, id: call}
		b.meetings[call], b.inOrder = m, append(b.inOrder, m)
	}
	return m
}

func (b *rebuilder) meet(o *object, parent *party, call trace.ObjectID) {
	m := b.meetingOf(parent, call)
	if m.closed {
		b.settle(o, m.result)
	} else if m.arrived = append(m.arrived, o); o.how != links && m.isFull() {
		b.close(m)
	}
}

func (m *meeting) isFull() bool {
	second := m.parent.second
	return (second == nil || !second.foreign) && len(m.arrived) == int(m.parent.first.size()+second.size())
}

func (b *rebuilder) close(m *meeting) {
	if m.closed {
		return
	}
	m.closed = true
	if len(m.arrived) > 0 && !slices.ContainsFunc(m.arrived, func(o *object) bool { return o.how != m.arrived[0].how }) {
		switch m.arrived[0].how {
		case splits, selects:
			b.split(m)
		case merges:
			m.result = b.merged(m)
		case laysGrid:
			m.result = b.reorderedGrid(m)
		}
	}
	for _, o := range m.arrived {
		if !o.settled {
			b.settle(o, m.result)
		}
	}
	m.arrived = nil
}

// split orders each colour by key, and then by rank in the parent. If some members did not come, a colour is known
// only where the program was told a size that leaves no room for them.
func (b *rebuilder) split(m *meeting) {
	isFull := m.isFull()
	members := slices.DeleteFunc(slices.Clone(m.arrived), func(o *object) bool { return isNull(comms, o.handle) })
	slices.SortFunc(members, func(x, y *object) int {
		return cmp.Or(cmp.Compare(x.colour, y.colour), cmp.Compare(x.key, y.key), cmp.Compare(x.parent.member, y.parent.member))
	})
	for len(members) > 0 {
		first, second, n, isSure := &team{}, &team{}, 0, isFull
		for ; n < len(members) && members[n].colour == members[0].colour; n++ {
			side := first
			if members[n].parent.local != m.parent.first {
				side = second
			}
			side.ranks = append(side.ranks, members[n].rank)
		}
		p := &party{id: derive(m.id, uint64(members[0].colour)), first: first}
		if m.parent.second == nil {
			isSure = isSure || slices.ContainsFunc(members[:n], func(o *object) bool { return int(o.seenSize) == n })
		} else if isSure = isSure && first.size() > 0 && second.size() > 0; isSure {
			p.first, p.second = inOrder(first, second)
		}
		for _, o := range members[:n] {
			if isSure {
				b.settle(o, p)
			}
		}
		members = members[n:]
	}
}

// inOrder gives the groups of an intercommunicator as the recorder orders them.
func inOrder(a, b *team) (first, second *team) {
	if a.ranks[0] > b.ranks[0] {
		return b, a
	}
	return a, b
}

// merged puts the group that asked to be high last. If both or neither did, Open MPI and MPICH put the one with the
// lower leader first; but what the program was told comes before that.
func (b *rebuilder) merged(m *meeting) *party {
	first, second := m.parent.first, m.parent.second
	var came, high [2]bool
	swapped, told := false, false
	for _, o := range m.arrived {
		side := 0
		if o.parent.local != first {
			side = 1
		}
		came[side], high[side] = true, o.key != 0
		if o.seenMember >= 0 {
			swapped, told = o.seenMember == o.parent.member == (side == 1), true
		}
	}
	if second.foreign || !told && came != [2]bool{true, true} || !b.afford(len(first.ranks)+len(second.ranks)) {
		return nil
	}
	if swapped || !told && high[0] && !high[1] {
		first, second = second, first
	}
	return &party{id: m.id, first: &team{ranks: slices.Concat(first.ranks, second.ranks)}}
}

// reorderedGrid is one whose members the library was free to renumber. It is taken not to have done so, unless the
// program was told otherwise.
func (b *rebuilder) reorderedGrid(m *meeting) *party {
	example := m.arrived[0]
	if !slices.ContainsFunc(m.arrived, func(o *object) bool { return o.seenMember >= 0 && o.seenMember != o.parent.member }) {
		return b.grid(example, m.parent, m.id)
	}
	members := slices.DeleteFunc(slices.Clone(m.arrived), func(o *object) bool { return o.seenMember < 0 })
	slices.SortFunc(members, func(x, y *object) int { return cmp.Compare(x.seenMember, y.seenMember) })
	told := &team{}
	for i, o := range members {
		if int(o.seenMember) == i {
			told.ranks = append(told.ranks, o.rank)
		}
	}
	return &party{id: m.id, first: wholeOrNone(told, example.nodes), dims: example.dims}
}

// link pairs the two sides of MPI_Intercomm_create, through what their leaders said of each other.
func (b *rebuilder) link(o *object, parent *party, call trace.ObjectID) {
	over := o.link.bridge
	for _, earlier := range []*object{o.link.previous, over} { // calls with like arguments pair up in their order
		if earlier != nil && !earlier.settled {
			earlier.waiting = append(earlier.waiting, o)
			return
		}
	}
	if b.meet(o, parent, call); o.parent.member != o.link.leader || over == nil {
		return
	}
	m, others := b.meetings[call], cmp.Or(over.remote, over.local)
	if m.closed || others == nil || o.link.remoteLeader < 0 {
		return
	} else if others.foreign {
		m.result = &party{id: call, first: parent.first, second: &team{foreign: true}}
		b.close(m)
		return
	} else if o.link.remoteLeader >= others.size() {
		return
	}
	own := leaderKey{over.party.id, o.rank, others.ranks[o.link.remoteLeader], o.link.tag}
	theirs := leaderKey{own.bridge, own.to, own.from, own.tag}
	other := b.leaders[theirs]
	if other == nil || other.closed {
		b.leaders[own] = m
		return
	}
	p := &party{id: derive(min(call, other.id), uint64(max(call, other.id)))}
	p.first, p.second = inOrder(parent.first, other.parent.first)
	m.result, other.result = p, p
	b.close(m)
	b.close(other)
}
