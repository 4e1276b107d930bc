package waits

import (
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/trace"
)

// object is a communicator, window or file.
type object struct {
	id     trace.ObjectID
	index  int32
	counts []int64              // of each member that has any, one more than the number of its last collective; ascending
	places map[trace.Rank]int32 // of the members, for scans
}

type objects struct {
	sync.Mutex
	byID map[trace.ObjectID]*object
	list []*object
}

func (all *objects) intern(id trace.ObjectID) *object {
	all.Lock()
	defer all.Unlock()
	o := all.byID[id]
	if o == nil {
		o = &object{id: id, index: int32(len(all.list))}
		all.byID[id], all.list = o, append(all.list, o)
	}
	return o
}

// use is what one rank did with an object.
type use struct {
	*object
	count int64
	place int32 // -1 if its creation was not seen
	scans bool
}

func (all *objects) add(rank trace.Rank, uses map[trace.ObjectID]*use) {
	all.Lock()
	defer all.Unlock()
	for _, u := range uses {
		if u.count > 0 {
			u.counts = append(u.counts, u.count)
		}
		if u.scans && u.place >= 0 {
			u.notePlace(rank, u.place)
		}
	}
}

func (o *object) notePlace(rank trace.Rank, place int32) {
	if o.places == nil {
		o.places = map[trace.Rank]int32{}
	}
	o.places[rank] = place
}

// expected counts the members that make a collective call, or a later one.
func (o *object) expected(number int64) int {
	fewer, _ := slices.BinarySearch(o.counts, number+1)
	return len(o.counts) - fewer
}

// placeOf gives a member's rank in a communicator, or -1.
func (o *object) placeOf(d *trace.Definitions, rank trace.Rank) int {
	if o.id == trace.World {
		return int(rank)
	}
	if members := d.Groups[o.id].Members; len(o.places) < len(members) {
		for place, member := range members {
			o.notePlace(member, int32(place))
		}
	}
	if place, known := o.places[rank]; known && int(place) < d.Ranks {
		return int(place)
	}
	return -1
}
