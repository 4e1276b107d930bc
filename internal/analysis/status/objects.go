package status

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// object is a communicator, window or file, as its members show it. Most of it is filled in when first needed.
type object struct {
	members []member // by ascending number of collectives
	kind    trace.Op
	flags   trace.Flags
	size    int
	// absent are members that do not list it: they have finished, freed it, or have no recording.
	// They are known only if all ranks are members; otherwise unknown counts them.
	absent    []trace.Rank
	unknown   int
	hasUnread *bool  // some absent member may not have freed it
	still     period // of all members
	ready     bool

	senders    map[trace.Flags]*senders // by the receiver's group
	sides      map[trace.Rank]trace.Flags
	gatherings map[int64]*instance
	laggards   *laggards
	strangers  map[trace.RegionID][]member
	locks      map[trace.Rank][]holder // by target
	holders    map[trace.HeldLock]*group
}

type member struct {
	rank        trace.Rank
	collectives int64
}

func (j *job) indexObjects() {
	j.objects = map[trace.ObjectID]*object{}
	for id := range j.ranks {
		r := &j.ranks[id]
		if r.State == "" {
			continue
		}
		for _, m := range r.Pending.Objects {
			o := j.objects[m.Object]
			if o == nil {
				o = &object{kind: m.Kind}
				j.objects[m.Object] = o
			}
			o.members = append(o.members, member{r.Rank, m.Collectives})
			o.size, o.flags = max(o.size, int(m.Size)), o.flags|m.Flags
			if m.Flags&trace.Inter != 0 {
				put(&o.sides, r.Rank, m.Flags&trace.SecondGroup)
			}
		}
	}
	for id := range j.ranks {
		if r := &j.ranks[id]; r.State != "" {
			j.indexCollectives(r)
			j.indexLocks(r)
		}
	}
}

// put makes a map when it is first written to, since a job may have as many objects as ranks.
func put[K comparable, V any](m *map[K]V, key K, value V) V {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
	return value
}

// object returns nil if no rank lists it.
func (j *job) object(id trace.ObjectID) *object {
	o := j.objects[id]
	if o == nil || o.ready {
		return o
	}
	o.ready = true
	if o.unknown = max(0, o.size-len(o.members)); o.unknown > 0 && o.size == len(j.ranks) {
		listed := make([]bool, len(j.ranks))
		for _, m := range o.members {
			listed[m.rank] = true
		}
		for id := range j.ranks {
			if !listed[id] {
				o.absent = append(o.absent, trace.Rank(id))
			}
		}
		o.unknown = 0
	}
	if o.still = always; o.unknown > 0 {
		o.still = j.everybody().still
	}
	for _, m := range o.members {
		o.still = o.still.overlap(j.ranks[m.rank].still)
	}
	for _, id := range o.absent {
		o.still = o.still.overlap(j.ranks[id].still)
	}
	slices.SortStableFunc(o.members, func(a, b member) int { return cmp.Compare(a.collectives, b.collectives) })
	return o
}

// crowd stands for members that cannot be named: they are stuck if all ranks are.
type crowd struct {
	anyone nodeID
	still  period
}

func (j *job) everybody() *crowd {
	if j.crowd == nil {
		all := j.ranksWhere(func(*rank) bool { return true })
		j.crowd = &crowd{j.groupOf(NeedsSome, all).node, always}
		for _, id := range all {
			j.crowd.still = j.crowd.still.overlap(j.ranks[id].still)
		}
	}
	return j.crowd
}

// senders are the ranks from which a receive from any source can get a message.
type senders struct {
	group
	active, finished []trace.Rank
	counted          bool // the counters of all can be trusted
	hidden           bool // some may have a send under way that is not listed
}

func (j *job) sendersTo(o *object, r *rank) senders {
	side := o.sides[r.Rank]
	s := o.senders[side]
	if s == nil {
		s = put(&o.senders, side, &senders{counted: true})
		ranks := slices.Clone(o.absent)
		for _, m := range o.members {
			if o.flags&trace.Inter == 0 || o.sides[m.rank] != side {
				ranks = append(ranks, m.rank)
			}
		}
		for _, id := range ranks {
			peer := &j.ranks[id]
			s.counted, s.hidden = s.counted && peer.counted, s.hidden || peer.unlisted() || peer.detaches
			if peer.State == trace.Finished {
				s.finished = append(s.finished, id)
			} else {
				s.active = append(s.active, id)
			}
		}
		if s.group = j.groupOf(NeedsAny, s.active); o.unknown > 0 || len(ranks) == 0 {
			s.node = j.free
		}
	}
	result := *s
	switch others := len(s.active) > 1 || len(s.active) == 1 && s.active[0] != r.Rank; {
	case others:
		result.ranks = s.ranks.without(r.Rank)
	case o.unknown > 0:
		result.ranks = RankList{}
	case len(s.finished) > 0:
		result.group = j.groupOf(NeedsAny, s.finished)
	}
	return result
}
