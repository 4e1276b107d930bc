package otf2

import "github.com/rankscope/rankscope/internal/trace"

// collective is what the record at a collective's end says.
type collective struct {
	known          bool
	comm           *object // if it is nil, the thread that reads this has the communicator as `local`
	local, root    uint32
	sent, received uint64
}

func readCollective(f *fields) collective {
	f.u8() // the operation, which the region tells
	return collective{known: true, local: f.c32(), root: f.c32(), sent: f.c64(), received: f.c64()}
}

func (d *decoder) addCollective(c collective) *trace.Event {
	const ownRoot = undefined - 1 // MPI_ROOT
	if c.comm == nil {
		c.comm = d.comm(c.local)
	}
	e := d.add(trace.Collective)
	if d.address(e, c.comm, c.root); c.root == ownRoot {
		e.Peer = d.streams.rank
	}
	e.Size, e.Bytes, e.Received = c.comm.size(), size(e, c.sent), size(e, c.received)
	if e.Flags&trace.Unsized != 0 {
		e.Bytes, e.Received = 0, 0
	}
	if d.lost || d.shared().unsureFrom == d.offset() {
		d.lost = true
		e.Object = trace.NoObject // its number is unknown, and a wrong one would match it with other calls
	} else {
		e.Number = d.number(e.Object)
	}
	return e
}

// readCollectiveRequest has only an id to go by. The rest is in the record that ends the request, if any does.
func (d *decoder) readCollectiveRequest() {
	key := collectiveKey(d.c64())
	if d.ahead == nil {
		d.ahead = &lookahead{scanner: d.run.scan(d.location, bufferSize/2), posted: map[uint64]int64{}, found: map[int64]collective{}}
	}
	c, planned := d.shared().collectives[d.offset()]
	if !planned {
		c = d.ahead.find(key.raw, d.offset())
	}
	id := d.newID(key.raw)
	if !c.known {
		d.remember(key, request{region: d.top().region, site: d.top().site, kind: trace.Collective})
		return
	}
	e := d.addCollective(c)
	e.Request = id
	d.begin(e, key)
}

func (d *decoder) readCollectiveComplete() {
	c, raw := readCollective(&d.fields), d.c64()
	c.comm = d.comm(c.local)
	r := d.recall(collectiveKey(raw), c)
	if d.rehearsal {
		return // only the rehearsal as a whole knows whether another thread posted it
	}
	if r.id != 0 || d.run.extras != nil {
		d.keep(d.addEnd(trace.Complete, r, raw))
		return
	}
	// Its posting was not recorded, or lies too far back, so it counts here.
	e := d.addCollective(c)
	if r.kind != 0 {
		e.Region, e.Site = r.region, r.site
	}
	d.keep(e)
}

// lookahead runs before a decoder, and pairs the records of nonblocking collectives. It passes each record once.
type lookahead struct {
	*scanner
	posted map[uint64]int64     // the offset of each open request's posting
	found  map[int64]collective // by that offset
}

func (l *lookahead) find(raw uint64, offset int64) collective {
	for passed := l.offset(); ; passed = l.offset() {
		if c, found := l.found[offset]; found {
			delete(l.found, offset)
			return c
		}
		if passed >= offset && (l.posted[raw] != offset || len(l.found)+len(l.posted) >= maxOpenRequests) {
			break
		}
		id, ok := l.next()
		if !ok {
			if l.fault == nil || passed >= offset || !l.skipChunk() {
				break
			}
			clear(l.posted)
		}
		switch id {
		case evtCollectiveRequest:
			if l.offset() >= offset {
				l.posted[l.c64()] = l.offset()
			}
		case evtCollectiveComplete:
			if c, request := readCollective(&l.fields), l.c64(); l.posted[request] != 0 && !l.bad {
				l.found[l.posted[request]] = c
				delete(l.posted, request)
			}
		}
	}
	if l.posted[raw] == offset {
		delete(l.posted, raw)
	}
	return collective{}
}
