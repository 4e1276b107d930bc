package dumpi

import "github.com/rankscope/rankscope/internal/trace"

func (d *decoder) readOrWrite(r *record, on *use) {
	op, bytes := trace.Write, d.types.bytes(r.int("count"), r.handle("datatype"))
	if r.reads {
		op = trace.Read
	}
	var p *pending
	if r.split {
		p = &pending{kind: trace.IO}
		on.pending = p
	} else if r.has("request") {
		p = d.enqueue(d.requests.renew(r.int("request")), trace.IO, trace.NoRank)
		*p = pending{kind: trace.IO}
	}
	if r.joint {
		d.collective(on)
	}
	e := d.add(trace.IO, d.entered)
	if e.Object, e.Op, e.Flags = on.id, op, on.flags; p != nil {
		p.op, p.bytes, e.Request = op, bytes, d.identify(p)
	}
	if !r.reads {
		e.Bytes = sized(e, bytes)
	} else if p == nil {
		e.Received = sized(e, bytesRead(r.status(r.args[r.fixed:], 0), bytes))
	}
}

// bytesRead is unknown without a status, since the file may have ended.
func bytesRead(s status, room int64) int64 {
	if bytes := arrived(s, unsized, room); bytes <= room || room == unsized {
		return bytes
	}
	return unsized
}
