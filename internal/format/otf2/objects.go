package otf2

import (
	"cmp"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/trace"
)

// An object's id is its id in the archive plus one of these. One that each rank has for itself, as MPI_COMM_SELF,
// is one definition for all, and has the rank added too.
const (
	commBase trace.ObjectID = (iota + 1) << 32
	windowBase
	fileBase
	rankShift = 36
)

// group is a list of ranks.
type group struct {
	members []trace.Rank
	peers   []trace.Rank // what a rank in an event stands for, which is usually the same
	self    bool

	index     sync.Once
	positions map[trace.Rank]int32
}

// position gives -1 for a rank that is not a member.
func (g *group) position(rank trace.Rank) int32 {
	if g.self {
		return 0
	}
	if int(rank) < len(g.members) && g.members[rank] == rank {
		return int32(rank)
	}
	g.index.Do(func() {
		g.positions = make(map[trace.Rank]int32, len(g.members))
		for i, member := range slices.Backward(g.members) {
			g.positions[member] = int32(i) + 1
		}
	})
	return g.positions[rank] - 1
}

// object is a communicator, window or file.
type object struct {
	id            trace.ObjectID
	group, second *group // the second is nil but for an intercommunicator
	parent        *object
}

// unknownObject stands for one that has no definition.
var unknownObject = &object{group: &group{}}

func (o *object) idOn(rank trace.Rank) trace.ObjectID {
	if o.group.self && o.second == nil {
		return o.id + trace.ObjectID(rank+1)<<rankShift
	}
	return o.id
}

func (g *group) size() int32 {
	if g.self {
		return 1
	}
	return int32(len(g.members))
}

func (o *object) size() int32 {
	if o.second != nil {
		return o.group.size() + o.second.size()
	}
	return o.group.size()
}

// sides gives a rank's own group, the one in which its peers are, and the flags of its events.
func (o *object) sides(rank trace.Rank) (own, other *group, flags trace.Flags) {
	switch {
	case o.second == nil:
		return o.group, o.group, 0
	case !o.second.self && o.second.position(rank) >= 0 || o.group.position(rank) < 0:
		return o.second, o.group, trace.Inter | trace.SecondGroup
	}
	return o.group, o.second, trace.Inter
}

func (r *run) defineGroups(g *globals, ranks map[uint64]trace.Rank) {
	everyone := map[uint8][]trace.Rank{}
	for paradigm, d := range g.everyone {
		all := make([]trace.Rank, len(d.members))
		for i, id := range d.members {
			rank, known := ranks[id]
			switch {
			case paradigm == paradigmMPI:
				rank = trace.Rank(i)
			case !known:
				rank = trace.NoRank
			}
			all[i] = rank
		}
		everyone[paradigm], r.groups[d.id] = all, &group{members: all, peers: all}
	}
	if everyone[paradigmMPI] == nil {
		everyone[paradigmMPI] = r.definitions.Recorded
	}
	for id, d := range g.groups {
		all := everyone[d.paradigm]
		made := &group{self: d.kind == groupSelf}
		if !made.self {
			made.members = make([]trace.Rank, len(d.members))
			for i, member := range d.members {
				if made.members[i] = trace.NoRank; member < uint64(len(all)) {
					made.members[i] = all[member]
				}
			}
			if made.peers = made.members; d.worldRanks {
				made.peers = all
			}
		}
		r.groups[id] = made
	}
}

func (r *run) group(id uint32) *group { return cmp.Or(r.groups[id], unknownObject.group) }

func (r *run) defineObjects(g *globals) {
	d := &r.definitions
	d.Names, d.Groups = map[trace.ObjectID]string{}, map[trace.ObjectID]trace.Group{}
	const mostOwnNames = 4 // of objects that each rank has for itself, which take an entry for each
	ownNames := 0
	whole := map[*group]bool{nil: true}
	for _, group := range r.groups {
		whole[group] = !slices.Contains(group.members, trace.NoRank)
	}
	list := func(o *object, name string) {
		if o.idOn(0) != o.id {
			if name != "" && ownNames < mostOwnNames {
				ownNames++
				for _, rank := range d.Recorded {
					d.Names[o.idOn(rank)] = name
				}
			}
			return
		}
		if name != "" && o.id != trace.World {
			d.Names[o.id] = name
		}
		if listed := (trace.Group{Members: o.group.members}); len(listed.Members) > 0 && whole[o.group] && whole[o.second] {
			if o.second != nil {
				listed.Second = o.second.members
			}
			d.Groups[o.id] = listed
		}
	}

	world := r.findWorld(g)
	made := make([]*object, len(g.comms))
	for i, c := range g.comms {
		o := &object{id: commBase + trace.ObjectID(c.id), group: r.group(c.group)}
		if c.inter {
			o.second = r.group(c.second)
		}
		if i == world {
			o.id = trace.World
		}
		if members, listed := g.groups[c.group]; !listed || members.paradigm == paradigmMPI { // not a team of threads
			list(o, g.text(c.name))
		}
		made[i] = o
		r.comms.set(c.id, o)
	}
	for i, c := range g.comms {
		made[i].parent = find(&r.comms, c.parent)
	}
	define := func(into *table[*object], base trace.ObjectID, handles []handleDef) {
		for _, h := range handles {
			comm := find(&r.comms, h.comm)
			o := &object{id: base + trace.ObjectID(h.id), group: comm.group, parent: comm}
			name := g.text(h.name)
			if file, named := g.files[h.file]; named {
				name = cmp.Or(g.text(file), name)
			}
			list(o, name)
			into.set(h.id, o)
		}
	}
	define(&r.windows, windowBase, g.windows)
	define(&r.handles, fileBase, g.handles)
}

func find(objects *table[*object], id uint32) *object {
	if o := objects.get(id); o != nil {
		return *o
	}
	return unknownObject
}

// findWorld gives the index of MPI_COMM_WORLD, or -1. A program can rename it, and give a duplicate its name.
func (r *run) findWorld(g *globals) int {
	everyone, listed := g.everyone[paradigmMPI]
	size := len(everyone.members)
	if !listed {
		size = r.definitions.Ranks
	}
	isWhole := map[uint32]bool{everyone.id: listed}
	for id, d := range g.groups {
		isWhole[id] = d.paradigm == paradigmMPI && len(d.members) == size && slices.IsSorted(d.members) && size > 0
	}
	found, best := -1, 0
	for i, c := range g.comms {
		score := 0
		if c.parent == undefined {
			score += 2
		}
		if g.text(c.name) == "MPI_COMM_WORLD" {
			score++
		}
		if !c.inter && isWhole[c.group] && score > best {
			found, best = i, score
		}
	}
	return found
}
