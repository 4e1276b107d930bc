package dumpi

import "github.com/rankscope/rankscope/internal/trace"

func (d *decoder) collective(on *use) *trace.Event {
	e := d.add(trace.Collective, d.entered)
	e.Object, e.Number, e.Size, e.Flags = on.id, on.calls, on.size, on.flags
	on.calls++
	return e
}

// role is a rank's part in a collective that has a root.
type role uint8

const (
	unknownRole role = iota
	branch           // it is one of those that the root serves
	root             // and its own block is among the data
	remoteRoot       // of an intercommunicator: it serves only the other group
	bystander        // in the root's group of an intercommunicator
)

// roleIn also sets the event's root.
func (d *decoder) roleIn(e *trace.Event, on *use, member, given int32) role {
	const mpichRoot, openMPIRoot = -3, -4
	switch {
	case given == mpichRoot || given == openMPIRoot:
		e.Peer = d.file.process.Rank
		return remoteRoot
	case given < 0:
		return bystander
	}
	switch e.Peer = on.peer(given); {
	case on.flags&trace.Inter != 0:
		return branch
	case member < 0:
		return unknownRole
	case member == given:
		return root
	}
	return branch
}

// collectiveWithPayload counts bytes as docs/counting.md says. MPI_IN_PLACE cannot be seen, and leaves the arguments of
// one side meaningless; so where MPI demands that both sides agree, it goes by the other.
func (d *decoder) collectiveWithPayload(r *record, on *use) {
	e := d.collective(on)
	var sent, received int64
	switch r.action {
	case reducesAll, scans:
		sent = d.types.bytes(r.args.int(0), r.args.handle(4))
		received = sent
	case scansOthers:
		if sent = d.types.bytes(r.args.int(0), r.args.handle(4)); on.member != 0 {
			received = sent
		}
		if on.member < 0 {
			received = unsized
		}
	case broadcasts, reduces:
		n := d.types.bytes(r.args.int(0), r.args.handle(4))
		sent, received = fromRoot(d.roleIn(e, on, on.member, r.args.int(len(r.args)-6)), n, r.action == reduces)
	case gathers:
		sent, received = d.gathered(r, e, on, sendSide, receiveSide)
	case scatters:
		received, sent = d.gathered(r, e, on, receiveSide, sendSide)
	case reducesAndScatters:
		counts, datatype := r.elements("recvcounts"), r.argument("datatype")
		sent, received = d.types.sum(counts, datatype), d.block(counts, datatype, on.member)
	case gathersAll:
		if received, sent = d.blocks(r, on, receiveSide, on.member); on.flags&trace.Inter != 0 || sent == unsized {
			sent = d.types.bytes(r.int(sendSide.count), r.handle(sendSide.datatype))
		}
	case exchangesAll:
		var toSelf, fromSelf int64
		received, fromSelf = d.blocks(r, on, receiveSide, on.member)
		sent, toSelf = d.blocks(r, on, sendSide, on.member)
		isStale := toSelf != fromSelf && min(toSelf, fromSelf) != unsized
		if on.flags&trace.Inter == 0 && (r.has(sendSide.count) || isStale || seemsInPlace(r)) {
			sent = received
		}
	}
	e.Bytes, e.Received = sized(e, sent), sized(e, received)
}

// fromRoot gives what a broadcast of n bytes moves, or else a reduction.
func fromRoot(part role, n int64, isReduction bool) (sent, received int64) {
	switch {
	case part == unknownRole && isReduction:
		return n, unsized
	case part == unknownRole:
		return unsized, unsized
	case part == bystander:
		return 0, 0
	case part == root && isReduction:
		return n, n
	case part == branch == isReduction:
		return n, 0
	}
	return 0, n
}

// side names the arguments that describe what is sent, or received.
type side struct{ count, counts, datatype, datatypes string }

var (
	sendSide    = side{"sendcount", "sendcounts", "sendtype", "sendtypes"}
	receiveSide = side{"recvcount", "recvcounts", "recvtype", "recvtypes"}
)

// gathered gives a rank's own block of a gather or scatter, and all blocks if it is the root.
func (d *decoder) gathered(r *record, e *trace.Event, on *use, each, atRoot side) (own, all int64) {
	member := r.int("commrank")
	switch d.roleIn(e, on, member, r.int("root")) {
	case bystander:
		return 0, 0
	case remoteRoot:
		return 0, unsized // DUMPI does not take it for the root, and leaves its arguments out
	case root:
		all, own = d.blocks(r, on, atRoot, member)
		return own, all
	}
	return d.types.bytes(r.int(each.count), r.handle(each.datatype)), 0
}

// blocks gives the bytes of a side that has a block for each peer, and those of one member's.
func (d *decoder) blocks(r *record, on *use, s side, member int32) (all, own int64) {
	peers := int64(len(on.peers))
	if peers == 0 && on.flags&trace.Inter == 0 {
		peers = int64(on.size)
	}
	if r.has(s.count) {
		if own = d.types.bytes(r.int(s.count), r.handle(s.datatype)); peers == 0 {
			peers = unsized
		}
		return times(peers, own), own
	}
	counts := r.elements(s.counts)
	if len(counts) == 0 || on.flags&trace.Inter != 0 && int64(len(counts)) != 4*peers {
		return unsized, unsized // DUMPI keeps as many as the caller's own group has members
	}
	types := r.argument(s.datatype)
	if types == nil {
		types = r.elements(s.datatypes)
	}
	return d.types.sum(counts, types), d.block(counts, types, member)
}

// block is one member's part of a list of counts. They have one datatype, or one each.
func (d *decoder) block(counts, types raw, member int32) int64 {
	i := int(member)
	if i < 0 || 4*i >= len(counts) {
		return unsized
	} else if 2*len(types) == len(counts) {
		types = types[2*i:][:2]
	}
	return d.types.sum(counts[4*i:][:4], types)
}

// seemsInPlace reports whether MPI_Alltoallv or MPI_Alltoallw was given nothing to send.
func seemsInPlace(r *record) bool {
	const nullDatatype = 1
	return len(r.elements(sendSide.counts)) == 0 || r.has(sendSide.datatype) && r.handle(sendSide.datatype) <= nullDatatype
}
