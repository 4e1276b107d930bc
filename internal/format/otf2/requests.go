package otf2

import "github.com/rankscope/rankscope/internal/trace"

// Requests keep the archive's ids while those of the first thread rise. Others get ids from here on.
const firstMadeID = 1e15

// requestKey is what the archive calls a request. The ids of messages are apart from those of each window
// and file, and from those of collectives.
type requestKey struct {
	raw    uint64
	object trace.ObjectID
}

func collectiveKey(raw uint64) requestKey { return requestKey{raw, trace.World} }

// request is what the end of an operation has to know of its beginning.
type request struct {
	id     trace.RequestID // 0 if no event has begun it
	bytes  int64
	region trace.RegionID
	site   trace.SiteID
	peer   trace.Rank
	flags  trace.Flags
	kind   trace.Kind // 0 if there is no such request
	op     trace.Op
}

// requestTable holds the open requests. Most end before their slot is needed, and never see a map. Some producers
// never end theirs, so the older half is forgotten when there are too many.
type requestTable struct {
	slots        *[64]requestSlot
	newer, older map[requestKey]request
}

type requestSlot struct {
	key requestKey
	request
}

func (t *requestTable) slot(key requestKey) *requestSlot {
	if t.slots == nil {
		t.slots = new([64]requestSlot)
	}
	return &t.slots[key.raw*0x9e3779b97f4a7c15>>58]
}

// put takes a key that the table does not have.
func (t *requestTable) put(key requestKey, r request) {
	slot := t.slot(key)
	if slot.kind != 0 {
		if t.newer == nil || len(t.newer) >= maxOpenRequests {
			t.older, t.newer = t.newer, map[requestKey]request{}
		}
		t.newer[slot.key] = slot.request
	}
	slot.key, slot.request = key, r
}

func (t *requestTable) take(key requestKey) (r request) {
	if slot := t.slot(key); slot.key == key && slot.kind != 0 {
		r, slot.kind = slot.request, 0
	} else if r = t.newer[key]; r.kind != 0 {
		delete(t.newer, key)
	} else if r = t.older[key]; r.kind != 0 {
		delete(t.older, key)
	}
	return r
}

// ledger is a thread's view of what belongs to its whole rank.
type ledger struct {
	requests      requestTable
	highest, made uint64
	numbers       map[trace.ObjectID]*int64 // of the next collective
	paused        bool
	ahead         *lookahead

	plan      *plan // nil until it is needed
	rehearsal bool  // the plan is being made, from the notes
	notes     []note
}

func (d *decoder) newID(raw uint64) trace.RequestID {
	switch {
	case d.run.extras != nil:
		return trace.RequestID(raw)
	case d.thread == 0 && d.highest < raw && raw < firstMadeID:
		d.highest = raw
		return trace.RequestID(raw)
	}
	d.made++
	return trace.RequestID(firstMadeID + d.made*uint64(len(d.streams.threads)) + uint64(d.thread))
}

// begin keeps an event that starts a request.
func (d *decoder) begin(e *trace.Event, key requestKey) {
	if e.Request == 0 {
		e.Request = d.newID(key.raw)
	}
	if d.keep(e) {
		d.remember(key, request{e.Request, e.Bytes, e.Region, e.Site, e.Peer, e.Flags, e.Kind, e.Op})
	}
}

func (d *decoder) remember(key requestKey, r request) {
	if d.rehearsal {
		d.note(note{what: beginning, key: key, request: r})
	}
	d.requests.take(key) // one whose id is used again has ended unseen
	if !d.shared().handedOver[d.offset()] {
		d.requests.put(key, r)
	}
}

// recall ends a request. The collective is that of the record, if it has one.
func (d *decoder) recall(key requestKey, c collective) request {
	if d.rehearsal {
		d.note(note{what: ending, key: key, collective: c})
	}
	if r, found := d.shared().takenOver[d.offset()]; found {
		return r
	}
	return d.requests.take(key)
}

// addEnd starts the event that ends a request. One whose beginning was not seen has an id that nothing else has.
func (d *decoder) addEnd(kind trace.Kind, r request, raw uint64) *trace.Event {
	e := d.add(kind)
	if r.kind != 0 {
		e.Region, e.Site = r.region, r.site
	}
	if e.Request = r.id; r.id == 0 && d.run.extras != nil {
		e.Request = trace.RequestID(raw)
	} else if r.id == 0 {
		// These lie above all that newID makes, whose count must not depend on what other threads have begun.
		e.Request = trace.RequestID(2*firstMadeID + uint64(d.offset())*uint64(len(d.streams.threads)) + uint64(d.thread))
	}
	return e
}

// number counts a collective on an object.
func (d *decoder) number(object trace.ObjectID) int64 {
	if d.rehearsal {
		d.note(note{what: counting, key: requestKey{object: object}})
	}
	next := d.numbers[object]
	if next == nil {
		if d.numbers == nil {
			d.numbers = map[trace.ObjectID]*int64{}
		}
		next = new(int64)
		d.numbers[object] = next
	}
	*next += d.shared().skips[d.offset()] + 1
	return *next - 1
}

func (d *decoder) readSwitch() {
	const on, off = 1, 2
	mode := d.u8()
	if mode != on && mode != off {
		return
	}
	if d.rehearsal {
		d.note(note{what: switching, pauses: mode == off})
	}
	changes := d.paused != (mode == off)
	if p := d.shared(); p.switches != nil {
		changes = p.switches[d.offset()]
	}
	if d.paused = mode == off; !changes && d.run.extras == nil {
		return
	}
	if d.paused {
		d.keep(d.add(trace.Pause))
	} else {
		d.keep(d.add(trace.Resume))
	}
}
