package waits

import "github.com/rankscope/rankscope/internal/trace"

// A slot numbers an activity within one thread, so that what is kept for each can be in a short array.

const (
	// Past these limits a region is taken without its callers, and the time between calls without the one before.
	deepestPath = 256
	mostSlots   = 1 << 16
)

// slotKey has, for a Between, the slots of the two calls as parent and region.
type slotKey struct {
	kind   int32
	parent int32
	region trace.RegionID
	site   trace.SiteID
}

type slots struct {
	byKey  map[slotKey]int32
	recent [512]struct {
		key   slotKey
		slot  int32
		valid bool
	}
}

func (s *slots) reset() {
	s.byKey = map[slotKey]int32{}
	clear(s.recent[:])
}

func (r *reader) slot(kind ActivityKind, parent int32, region trace.RegionID, site trace.SiteID) int32 {
	recent := &r.slots.recent[(uint32(parent)*61+uint32(region)+uint32(site)*23)%uint32(len(r.slots.recent))]
	if k := &recent.key; k.region != region || k.parent != parent || k.site != site || k.kind != int32(kind) || !recent.valid {
		recent.key, recent.valid = slotKey{int32(kind), parent, region, site}, true
		recent.slot = r.findSlot(recent.key)
	}
	return recent.slot
}

func (r *reader) findSlot(key slotKey) int32 {
	slot, known := r.slots.byKey[key]
	if known {
		return slot
	} else if len(r.thread.activities) >= mostSlots && key.parent != noSlot {
		key.parent = noSlot
		return r.findSlot(key)
	}
	activity := func(slot int32) *Activity {
		if slot == noSlot {
			return nil
		}
		return r.thread.activities[slot]
	}
	shared := activityKey{ActivityKind(key.kind), key.region, key.site, activity(key.parent), nil}
	if shared.kind == Between {
		shared.region, shared.second = trace.NoRegion, activity(int32(key.region))
	}
	slot = int32(len(r.thread.activities))
	r.slots.byKey[key], r.spent = slot, append(r.spent, 0)
	r.thread.activities, r.stretches = append(r.thread.activities, r.known.intern(shared)), append(r.stretches, stretches{})
	return slot
}
