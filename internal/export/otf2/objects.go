package otf2

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/format/otf2/encode"
	"github.com/rankscope/rankscope/internal/trace"
)

type objectKind uint8

const (
	communicator objectKind = iota + 1
	window
	file
)

// objects has the groups, communicators, windows and files of an archive, each in the order of its numbers.
type objects struct {
	groups                []*group // after the group of all locations, which is 0
	comms, windows, files []*object

	byID      map[trace.ObjectID]*object
	byMembers map[groupIdentity]*group
	unknown   *object // stands for the communicator of a message that names none
}

type group struct {
	id      uint64
	members []trace.Rank
	byRank  []int32 // the indices of members, in the order of their world ranks
	form    groupForm
}

type groupForm uint8

const (
	listed     groupForm = iota
	alone                // whichever rank uses it
	worldRanks           // events give world ranks, since not all members are known, nor their order
)

type groupIdentity struct {
	key  string
	form groupForm
}

// object is a communicator, window or file.
type object struct {
	identity      trace.ObjectID
	kind          objectKind
	id            uint64 // among its kind
	group         *group
	members       trace.Group // none if they are not known
	parent        *object     // of a window or file, the communicator that has its members
	hasLifeEvents bool
	byMPI         bool
	allocated     bool // MPI provided its memory
	openBefore    bool // no event of the export creates it
}

// place gives a world rank's number in the group.
func (g *group) place(rank trace.Rank) (uint64, bool) {
	if g.form == worldRanks || rank >= 0 && int(rank) < len(g.members) && g.members[rank] == rank {
		return uint64(rank), rank >= 0
	}
	i, found := slices.BinarySearchFunc(g.byRank, rank, func(member int32, rank trace.Rank) int { return cmp.Compare(g.members[member], rank) })
	if !found {
		return 0, false
	}
	return uint64(g.byRank[i]), true
}

// rankOf gives the number by which a member's events name a peer.
func (o *object) rankOf(own, peer trace.Rank) (uint64, bool) {
	if o.group.form == alone {
		return 0, peer == own
	}
	return o.group.place(peer)
}

func (o *object) ref() uint64 {
	if o == nil {
		return encode.Undefined
	}
	return o.id
}

func groupKey(members []trace.Rank) string {
	key := make([]byte, 0, 4*len(members))
	for _, rank := range members {
		key = binary.BigEndian.AppendUint32(key, uint32(rank))
	}
	return string(key)
}

func membersOfKey(key string) []trace.Rank {
	members := make([]trace.Rank, len(key)/4)
	for i := range members {
		members[i] = trace.Rank(binary.BigEndian.Uint32([]byte(key[4*i : 4*i+4])))
	}
	return members
}

func (o *objects) groupOf(members []trace.Rank, form groupForm) *group {
	identity := groupIdentity{groupKey(members), form}
	g := o.byMembers[identity]
	if g == nil {
		g = &group{id: uint64(len(o.groups) + 1), members: members, form: form, byRank: make([]int32, len(members))}
		for i := range g.byRank {
			g.byRank[i] = int32(i)
		}
		slices.SortFunc(g.byRank, func(a, b int32) int { return cmp.Compare(members[a], members[b]) })
		o.groups, o.byMembers[identity] = append(o.groups, g), g
	}
	return g
}

func (o *objects) add(made *object) *object {
	list := map[objectKind]*[]*object{communicator: &o.comms, window: &o.windows, file: &o.files}[made.kind]
	made.id, *list = uint64(len(*list)), append(*list, made)
	if made.identity != trace.NoObject {
		o.byID[made.identity] = made
	}
	return made
}

func (a *archive) defineObjects(sightings map[trace.ObjectID]*sighting, epochs map[string]bool) {
	a.byID, a.byMembers = map[trace.ObjectID]*object{}, map[groupIdentity]*group{}
	everyone := make([]trace.Rank, len(a.ranks))
	for rank := range everyone {
		everyone[rank] = trace.Rank(rank)
	}
	world := a.add(&object{identity: trace.World, kind: communicator, group: a.groupOf(everyone, listed)})
	a.unknown = a.add(&object{kind: communicator, group: world.group})

	// In this order a parent comes before its children, since it has all their members.
	inOrder := func(x, y trace.ObjectID) int { return slices.Compare(sightings[x].first[:], sightings[y].first[:]) }
	for _, id := range slices.SortedFunc(maps.Keys(sightings), inOrder) {
		if s := sightings[id]; s.used && s.kind != 0 {
			a.defineObject(id, s)
		}
		delete(sightings, id)
	}
	for _, key := range slices.Sorted(maps.Keys(epochs)) {
		a.groupOf(membersOfKey(key), listed)
	}
}

func (a *archive) defineObject(id trace.ObjectID, s *sighting) {
	o := &object{identity: id, kind: s.kind, hasLifeEvents: s.created || s.destroyed, byMPI: s.byMPI, allocated: s.allocated,
		openBefore: !s.created}
	members, known := a.Groups[id]
	if !known {
		members, known = s.members()
	}
	if known {
		o.members = members
	}
	outside := func(rank trace.Rank) bool { return rank < 0 || int(rank) >= len(a.ranks) }
	users := s.users.sorted()
	switch {
	case len(o.members.Members) == 0 || slices.ContainsFunc(members.Members, outside) || slices.ContainsFunc(members.Second, outside):
		o.group = a.groupOf(users, worldRanks)
	case len(members.Second) > 0:
		// OTF2 3.0 has a record for an intercommunicator, but its Python reader fails on any archive that holds one.
		o.group = a.groupOf(slices.Concat(members.Members, members.Second), listed)
	case len(members.Members) == 1:
		o.group = a.groupOf(nil, alone)
	default:
		o.group = a.groupOf(members.Members, listed)
		o.members.Members = o.group.members // which objects share
	}
	if parent := a.byID[s.parent]; parent != nil && parent.kind == communicator {
		o.parent = parent
	}
	if o.kind != communicator && (o.parent == nil || o.parent.group != o.group) {
		o.parent = a.add(&object{kind: communicator, group: o.group})
	}
	a.add(o)
}
