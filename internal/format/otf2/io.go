package otf2

import "github.com/rankscope/rankscope/internal/trace"

func (d *decoder) handle() *object { return find(&d.run.handles, d.global(mapHandle, d.c32())) }

func (d *decoder) readIO(id byte) {
	file := d.handle()
	switch id {
	case evtIoCreate:
		d.create(trace.NewFile, file)
	case evtIoDuplicate:
		d.create(trace.NewFile, d.handle())
	case evtIoDestroy:
		d.free(file)
	case evtIoBegin:
		d.readIOBegin(file)
	case evtIoComplete:
		d.readIOComplete(file)
	case evtIoCancelled:
		key := requestKey{d.c64(), file.id}
		if r := d.recall(key, collective{}); r.id != 0 {
			d.keep(d.addEnd(trace.Cancel, r, key.raw))
		}
	}
}

// readIOBegin leaves a blocking transfer to its end, which tells how many bytes really moved.
func (d *decoder) readIOBegin(file *object) {
	const read, write = 0, 1
	const nonblocking, joint = 1, 2
	mode, flags, bytes, key := d.u8(), d.c32(), d.c64(), requestKey{d.c64(), file.id}
	if mode != read && mode != write {
		return
	}
	op, id := trace.Read, trace.RequestID(0)
	if mode == write {
		op = trace.Write
	}
	if flags&nonblocking != 0 {
		id = d.newID(key.raw)
	}
	if flags&joint != 0 && file.size() > 0 {
		e := d.addCollective(collective{comm: file, root: undefined})
		e.Request = id
		d.keep(e)
	}
	if flags&nonblocking == 0 {
		d.remember(key, request{region: d.top().region, site: d.top().site, kind: trace.IO, op: op})
		return
	}
	e := d.add(trace.IO)
	if e.Op, e.Object, e.Request = op, file.idOn(d.streams.rank), id; op == trace.Write {
		e.Bytes = size(e, bytes)
	}
	d.begin(e, key)
}

func (d *decoder) readIOComplete(file *object) {
	bytes, key := d.c64(), requestKey{d.c64(), file.id}
	r := d.recall(key, collective{})
	if r.kind == 0 {
		return
	}
	e := d.addEnd(trace.Complete, r, key.raw)
	if r.id == 0 {
		e.Kind, e.Op, e.Object, e.Request = trace.IO, r.op, file.idOn(d.streams.rank), 0
	}
	if r.op == trace.Read {
		e.Op, e.Received = trace.Read, size(e, bytes)
	} else if r.id == 0 {
		e.Bytes = size(e, bytes)
	}
	d.keep(e)
}
