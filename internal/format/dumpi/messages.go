package dumpi

import "github.com/rankscope/rankscope/internal/trace"

func (d *decoder) send(r *record, on *object) {
	if to := r.args.envelope(); to.peer >= 0 {
		e := d.add(trace.Send, d.entered)
		e.Object, e.Peer, e.Tag, e.Flags = on.id, on.peer(to.peer), to.tag, r.flags|on.flags&trace.Guessed
		e.Bytes = sized(e, d.types.bytes(to.count, to.datatype))
	}
}

// source gives the world rank that a receive or probe asks for.
func (o *object) source(asked int32) trace.Rank {
	if asked == anySource {
		return trace.AnyRank
	}
	return o.peer(asked)
}

// resolve replaces wildcards by what a status tells. It gives false for MPICH's MPI_PROC_NULL, which looks like one.
func (o *object) resolve(source trace.Rank, tag int32, s status) (trace.Rank, int32, bool) {
	if s == nil {
		return source, tag, true
	}
	if source == trace.AnyRank {
		if s.source() < 0 {
			return source, tag, false
		}
		source = o.peer(s.source())
	}
	if tag == anyTag {
		tag = max(s.tag(), anyTag)
	}
	return source, tag, true
}

func (o *object) wildcardFlags(source trace.Rank, tag int32) trace.Flags {
	flags := o.flags & trace.Guessed
	if source == trace.AnyRank {
		flags |= trace.AnySourceAsked
	}
	if tag == anyTag {
		flags |= trace.AnyTagAsked
	}
	return flags
}

// arrived gives what a receive or read got: by its status, or else as the sender's file has it, if that fits.
func arrived(s status, sent, room int64) int64 {
	switch {
	case s != nil && s.bytes() >= 0:
		return s.bytes()
	case room == 0:
		return 0
	case sent > room && room != unsized:
		return unsized
	}
	return sent
}

func (d *decoder) receive(on *object, from envelope, s status) {
	if from.peer < anySource {
		return
	}
	asked := on.source(from.peer)
	source, tag, isReal := on.resolve(asked, from.tag, s)
	if !isReal || source == trace.AnyRank && d.arrivals.gotNothing(on, tag) {
		return
	}
	sent := int64(unsized)
	if d.arrivals != nil {
		sent = d.arrivals.take(on, source, tag)
	}
	e := d.add(trace.Receive, d.left)
	e.Object, e.Peer, e.Tag, e.Flags = on.id, source, tag, on.wildcardFlags(asked, from.tag)
	e.Bytes = sized(e, arrived(s, sent, d.types.bytes(from.count, from.datatype)))
}

func (d *decoder) probe(r *record, on *object) {
	const afterComm = 10
	member, askedTag := r.args.int(0), r.args.int(4)
	if member < anySource || r.fixed > afterComm && r.args.int(afterComm) == 0 {
		return
	}
	s, asked := r.status(r.args[r.fixed:], 0), on.source(member)
	if source, tag, isReal := on.resolve(asked, askedTag, s); isReal {
		e := d.add(trace.Probe, d.left)
		e.Object, e.Peer, e.Tag, e.Flags = on.id, source, tag, on.wildcardFlags(asked, askedTag)
		e.Bytes = sized(e, arrived(s, unsized, unsized))
	}
}
