package dumpi

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// A file has only its own rank's handles, and the arguments that the rank gave to constructors. But all members of a
// communicator call its constructors in the same order, so the parent and the count of earlier calls identify a call
// on all of them. An object's identity is a hash of those two and, where a call makes several, of what tells them apart.
//
// Most constructors can be worked out from one rank's arguments. The others are meetings, which need those of all
// members. Objects are settled in whatever order their parents allow, since threads may create them in different
// orders on different ranks. When nothing more can be done, the oldest meeting is closed with those who came: the others
// were killed, or have no file. What cannot be known for sure is left unknown.

// party is an object as all its members see it.
type party struct {
	id            trace.ObjectID
	first, second *team
	dims          []int32
}

type rebuilder struct {
	algebra
	world    *party
	parties  map[trace.ObjectID]*party
	meetings map[trace.ObjectID]*meeting
	inOrder  []*meeting
	leaders  map[leaderKey]*meeting // that wait for the other side
	queue    []*object
}

// The roots of identities that have no parent.
const (
	selfRoot = iota + 2
	unknownRoot
	unseenWindowRoot
	parentJobRoot
)

func derive(from trace.ObjectID, by uint64) trace.ObjectID {
	h := uint64(from)*0x9e3779b97f4a7c15 + by
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return trace.ObjectID(h ^ h>>31 | 1<<63)
}

// rebuild settles all objects of all ranks, and lists their members and names in the definitions.
func rebuild(ranks []*rankFile, d *trace.Definitions) {
	everyone := &team{ranks: make([]trace.Rank, d.Ranks), isWorld: true}
	for i := range everyone.ranks {
		everyone.ranks[i] = trace.Rank(i)
	}
	b := rebuilder{
		algebra: algebra{work: mostGroupWork, done: map[groupStep]*team{}},
		world:   &party{id: trace.World, first: everyone},
		parties: map[trace.ObjectID]*party{}, meetings: map[trace.ObjectID]*meeting{}, leaders: map[leaderKey]*meeting{},
	}
	b.assumeWindows(ranks)
	for _, f := range ranks {
		b.work += len(f.objects)
		for _, o := range f.objects {
			b.queue = append(b.queue, o)
			b.drain()
		}
	}
	for i := 0; i < len(b.inOrder); i++ {
		b.close(b.inOrder[i])
		b.drain()
	}
	d.Groups, d.Names = map[trace.ObjectID]trace.Group{}, map[trace.ObjectID]string{}
	for _, f := range ranks {
		for i, o := range f.objects {
			o.finish(i, d)
		}
	}
}

func (b *rebuilder) drain() {
	for len(b.queue) > 0 {
		o := b.queue[len(b.queue)-1]
		if b.queue = b.queue[:len(b.queue)-1]; !o.settled {
			b.try(o)
		}
	}
}

// assumeWindows takes the nth window that a rank uses without having made it for the nth of all others, and for one on
// the world; unless some rank was recorded to its end and has too few. Ranks need not begin to use windows in one
// order, but they have to free them so; if none has lost records, that order comes first.
func (b *rebuilder) assumeWindows(ranks []*rankFile) {
	unseen, common := make([][]*object, len(ranks)), mostObjects
	for i, f := range ranks {
		for _, o := range f.objects {
			if o.space == windows && o.how == plain {
				unseen[i] = append(unseen[i], o)
			}
		}
		if f.process.State == trace.Finished {
			common = min(common, len(unseen[i]))
		}
	}
	isWhole := !slices.ContainsFunc(ranks, func(f *rankFile) bool { return !f.whole || f.process.State != trace.Finished })
	for _, own := range unseen {
		if isWhole {
			slices.SortStableFunc(own, func(x, y *object) int { return cmp.Compare(x.freedAt, y.freedAt) })
		}
		for n, o := range own[:min(common, len(own))] {
			o.flags = trace.Guessed
			b.settle(o, &party{id: derive(unseenWindowRoot, uint64(n)), first: b.world.first})
		}
	}
}

// settle makes an object a part of a party, or with nil leaves it unknown. So it does if the program was told
// another rank or size than the party implies.
func (b *rebuilder) settle(o *object, p *party) {
	if p != nil {
		local, remote := p.first, p.second
		member := local.position(o.rank)
		if member < 0 {
			local, remote, member = remote, local, remote.position(o.rank)
		}
		agrees := (o.seenMember < 0 || o.seenMember == member) && (o.seenSize < 0 || o.seenSize == local.size())
		if member >= 0 && (agrees || p == b.world) {
			o.party, o.local, o.remote, o.member = p, local, remote, member
			if remote != nil && remote.foreign {
				remote.foreignSize = max(remote.foreignSize, min(o.seenRemote, trace.MaxRanks))
			}
		}
	}
	o.settled = true
	b.queue, o.waiting = append(b.queue, o.waiting...), nil
}

// shared gives the party with an identity, and makes it if this member is the first to ask.
func (b *rebuilder) shared(id trace.ObjectID, build func() party) *party {
	if b.parties[id] == nil {
		p := build()
		p.id, b.parties[id] = id, &p
	}
	return b.parties[id]
}

func (b *rebuilder) try(o *object) {
	alone := func() *team { return &team{ranks: []trace.Rank{o.rank}} }
	switch {
	case o.how == plain && o.space == comms && o.handle == worldHandle:
		b.settle(o, b.world)
	case o.how == plain && o.space == comms && o.handle == selfHandle:
		b.settle(o, &party{id: derive(selfRoot, uint64(o.rank)), first: alone()})
	case o.how == findsParent:
		b.settle(o, b.shared(derive(parentJobRoot, 0), func() party { return party{first: b.world.first, second: &team{foreign: true}} }))
	case o.how == joinsSocket:
		b.settle(o, &party{id: derive(derive(selfRoot, uint64(o.rank)), ^uint64(o.at)), first: alone(), second: &team{foreign: true}})
	case o.parent != nil && !o.parent.settled:
		o.parent.waiting = append(o.parent.waiting, o)
	case o.parent == nil || o.parent.party == nil:
		b.settle(o, nil)
	default:
		b.construct(o, o.parent.party, derive(o.parent.party.id, uint64(o.ordinal)))
	}
}

func (b *rebuilder) construct(o *object, parent *party, call trace.ObjectID) {
	isInter := parent.second != nil
	switch {
	case o.how == copies:
		b.settle(o, b.shared(call, func() party { return *parent }))
	case o.how == selects:
		b.selectGroup(o, parent, call)
	case o.how == splits || o.how == merges && isInter:
		b.meet(o, parent, call)
	case isInter || o.how == merges:
		b.settle(o, nil)
	case o.how == connects:
		b.settle(o, b.shared(call, func() party { return party{first: parent.first, second: &team{foreign: true}} }))
	case o.how == links:
		b.link(o, parent, call)
	case o.how == cutsGrid:
		b.settle(o, b.subgrid(o, parent, call))
	case o.reordered:
		b.meet(o, parent, call)
	default:
		b.settle(o, b.grid(o, parent, call))
	}
}

func (b *rebuilder) selectGroup(o *object, parent *party, call trace.ObjectID) {
	members, unsettled := b.members(o.group)
	switch {
	case unsettled != nil:
		unsettled.waiting = append(unsettled.waiting, o)
	case parent.second != nil && (members != nil || isNull(comms, o.handle)):
		o.key = members.position(o.rank)
		b.meet(o, parent, call) // as a split, since the other side's group is not among the arguments
	case members.size() == 0:
		b.settle(o, nil)
	default:
		b.settle(o, b.shared(derive(call, uint64(members.ranks[0])), func() party { return party{first: members} }))
	}
}

// grid has the first of the parent's members, in their order.
func (b *rebuilder) grid(o *object, parent *party, call trace.ObjectID) *party {
	if o.nodes <= 0 || o.nodes > int64(parent.first.size()) {
		return nil
	}
	return b.shared(call, func() party {
		if o.nodes == int64(parent.first.size()) || !b.afford(int(o.nodes)) {
			return party{first: wholeOrNone(parent.first, o.nodes), dims: o.dims}
		}
		return party{first: &team{ranks: parent.first.ranks[:o.nodes]}, dims: o.dims}
	})
}

func wholeOrNone(t *team, size int64) *team {
	if int64(t.size()) == size {
		return t
	}
	return nil
}

// subgrid has the members whose coordinates differ from this one's only in the dimensions that are kept. Grids are
// numbered in row-major order.
func (b *rebuilder) subgrid(o *object, parent *party, call trace.ObjectID) *party {
	if len(o.dims) != len(parent.dims) || parent.dims == nil {
		return nil
	}
	corner, stride, size := o.parent.member, int32(1), 1
	var dims, strides []int32 // of those that are kept, last first
	for i, length := range slices.Backward(parent.dims) {
		if o.dims[i] != 0 {
			corner -= o.parent.member / stride % length * stride
			dims, strides, size = append(dims, length), append(strides, stride), size*int(length)
		}
		stride *= length
	}
	return b.shared(derive(call, uint64(corner)), func() party {
		if !b.afford(size * (len(dims) + 1)) {
			return party{}
		}
		members := make([]trace.Rank, size)
		for i := range members {
			at, rest := corner, int32(i)
			for j, length := range dims {
				at, rest = at+rest%length*strides[j], rest/length
			}
			members[i] = parent.first.ranks[at]
		}
		slices.Reverse(dims)
		return party{first: &team{ranks: members}, dims: append([]int32{}, dims...)}
	})
}

// finish works out what events say of an object, which is the rank's nth. One whose members are unknown cannot be
// recognised on other ranks, so it has an identity of its own on each.
func (o *object) finish(n int, d *trace.Definitions) {
	if o.settled = true; o.party == nil {
		o.id, o.flags = derive(derive(unknownRoot, uint64(o.rank)), uint64(n)), trace.Guessed
		o.member, o.size = max(o.seenMember, -1), min(max(o.seenSize, 0), trace.MaxRanks)
		if o.how == copies && o.parent != nil {
			o.member, o.size = max(o.member, o.parent.member), max(o.size, o.parent.size)
		}
		if o.seenRemote >= 0 {
			o.flags, o.size = o.flags|trace.Inter, 0
		}
	} else {
		o.id, o.size, o.peers = o.party.id, o.local.size()+o.remote.size(), o.local.ranks
		members := trace.Group{Members: o.party.first.ranks}
		if o.remote != nil {
			o.flags, o.peers, o.foreign, members.Second = o.flags|trace.Inter, o.remote.ranks, o.remote.foreign, o.party.second.ranks
			if o.local != o.party.first {
				o.flags |= trace.SecondGroup
			}
		}
		if o.id != trace.World && !isNull(o.space, o.handle) {
			d.Groups[o.id] = members
		}
	}
	if o.name != "" && o.id != trace.World && d.Names[o.id] == "" {
		d.Names[o.id] = o.name
	}
}
