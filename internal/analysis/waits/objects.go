package waits

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/trace"
)

// object is a communicator, window or file.
type object struct {
	id     trace.ObjectID
	index  int32
	counts []int64 // of each member that has any, one more than the number of its last collective; ascending
	size   int32
	// places has the members that make scans. Until settle it has their ranks in the communicator, or -1, and then their order.
	places map[trace.Rank]int32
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
	count   int64
	members int32
	place   int32 // -1 if its creation was not seen
	scans   bool
}

func (all *objects) add(rank trace.Rank, uses map[trace.ObjectID]*use) {
	all.Lock()
	defer all.Unlock()
	for _, u := range uses {
		if u.count > 0 {
			u.counts = append(u.counts, u.count)
		}
		if u.size = max(u.size, u.members); u.scans {
			if u.places == nil {
				u.places = map[trace.Rank]int32{}
			}
			u.places[rank] = u.place
		}
	}
}

// settle is called when all ranks have been added. It numbers the members of scans without gaps for those that are missing.
func (o *object) settle(d *trace.Definitions) {
	slices.Sort(o.counts)
	if len(o.places) == 0 {
		return
	}
	for place, member := range d.Groups[o.id].Members {
		if _, scans := o.places[member]; scans {
			o.places[member] = int32(place)
		}
	}
	order := slices.Sorted(maps.Keys(o.places))
	if o.id != trace.World {
		order = slices.DeleteFunc(order, func(rank trace.Rank) bool { return o.places[rank] < 0 })
		slices.SortStableFunc(order, func(a, b trace.Rank) int { return cmp.Compare(o.places[a], o.places[b]) })
	}
	clear(o.places)
	for place, rank := range order {
		o.places[rank] = int32(place)
	}
}

// expected counts the members that make a collective call, or a later one.
func (o *object) expected(number int64) int {
	fewer, _ := slices.BinarySearch(o.counts, number+1)
	return len(o.counts) - fewer
}

// placeOf gives a member's place in a scan, or -1.
func (o *object) placeOf(rank trace.Rank) int {
	if place, known := o.places[rank]; known {
		return int(place)
	}
	return -1
}
