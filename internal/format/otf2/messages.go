package otf2

import "github.com/rankscope/rankscope/internal/trace"

// size takes a number of bytes. One too large to be true, as the undefined one is, flags the event.
func size(e *trace.Event, bytes uint64) int64 {
	if bytes >= 1<<56 {
		e.Flags |= trace.Unsized
		return 0
	}
	return int64(bytes)
}

func (d *decoder) comm(local uint32) *object { return find(&d.run.comms, d.global(mapComm, local)) }

// address gives an event its object, and the world rank of a rank in that.
func (d *decoder) address(e *trace.Event, o *object, peer uint32) {
	rank, other := d.streams.rank, o.group
	if e.Object = o.idOn(rank); o.second != nil {
		var flags trace.Flags
		_, other, flags = o.sides(rank)
		e.Flags |= flags
	}
	if int(peer) < len(other.peers) {
		e.Peer = other.peers[peer]
	} else if other.self && peer == 0 && o.second == nil {
		e.Peer = rank
	}
}

func (d *decoder) addressMessage(e *trace.Event, comm, peer uint32) {
	o := d.comm(comm)
	if d.address(e, o, peer); o.second == nil && d.recentComm.key != uint64(comm)+1 {
		d.recentComm = recentComm{uint64(comm) + 1, e.Object, o.group.peers}
	}
}

func (d *decoder) readSend(id byte) {
	e := d.add(trace.Send)
	peer, comm, tag, bytes := d.c32(), d.c32(), d.c32(), d.c64()
	d.addressMessage(e, comm, peer)
	e.Tag, e.Bytes = int32(tag), size(e, bytes)
	e.Flags |= d.top().synchronous
	if id == evtIsend {
		d.begin(e, requestKey{raw: d.c64()})
	} else {
		d.keep(e)
	}
}

func (d *decoder) readReceive(id byte) {
	peer, comm, tag, bytes := d.c32(), d.c32(), d.c32(), d.c64()
	var e *trace.Event
	if id == evtIrecv {
		raw := d.c64()
		e = d.addEnd(trace.Receive, d.recall(requestKey{raw: raw}, collective{}), raw)
	} else {
		e = d.add(trace.Receive)
	}
	d.addressMessage(e, comm, peer)
	if e.Tag = int32(tag); d.run.unsizedReceives {
		e.Flags |= trace.Unsized
	} else {
		e.Bytes = size(e, bytes)
	}
	d.keep(e)
}

func (d *decoder) readEnd(kind trace.Kind) {
	raw := d.c64()
	r := d.recall(requestKey{raw: raw}, collective{})
	e := d.addEnd(kind, r, raw)
	if kind == trace.Cancel && r.kind == trace.Send {
		e.Peer, e.Bytes, e.Flags = r.peer, r.bytes, r.flags&trace.Unsized
	}
	d.keep(e)
}

func (d *decoder) create(op trace.Op, o *object) {
	e, rank := d.add(trace.Create), d.streams.rank
	own, _, flags := o.sides(rank)
	e.Op, e.Object, e.Flags, e.Tag, e.Size = op, o.idOn(rank), flags, max(own.position(rank), 0), max(o.size(), 1)
	if o.parent != nil {
		e.Number = int64(o.parent.idOn(rank))
	}
	if op == trace.NewWindow {
		e.Flags |= trace.Unsized
	}
	d.keep(e)
}

func (d *decoder) free(o *object) {
	e := d.add(trace.Free)
	e.Object = o.idOn(d.streams.rank)
	d.keep(e)
}
