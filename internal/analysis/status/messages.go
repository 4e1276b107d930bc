package status

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// indexMessages tells each rank what is on its way to it, for the sake of receives from any source.
func (j *job) indexMessages() {
	for id := range j.ranks {
		from := &j.ranks[id]
		for i, op := range from.open {
			if op.Kind == trace.Sending && j.exists(op.Peer) {
				j.ranks[op.Peer].offers = append(j.ranks[op.Peer].offers, &from.open[i])
			}
		}
		for to := range from.sent {
			if j.exists(to) && j.ranks[to].State != "" {
				n, _ := unreceived(from, &j.ranks[to])
				j.ranks[to].unreceived += max(n, 0)
			}
		}
		if from.State == "" {
			continue
		}
		for sender, arrived := range from.Pending.Arrivals {
			from.miscounted = from.miscounted || j.exists(sender) && arrived > j.ranks[sender].sent[from.Rank]
		}
	}
}

// unreceived counts the messages from one rank that the other has not seen arrive, if the counters can tell.
func unreceived(from, to *rank) (n int64, known bool) {
	if !from.counted || !to.counted || to.State == trace.Finished {
		return 0, false
	}
	n = from.sent[to.Rank] - to.Pending.Arrivals[from.Rank]
	return n, n >= 0
}

// openTo gives a rank's open operations with one peer.
func (r *rank) openTo(peer trace.Rank) []trace.Operation {
	start := func(peer trace.Rank) int {
		i, _ := slices.BinarySearchFunc(r.open, peer, func(op trace.Operation, peer trace.Rank) int { return cmp.Compare(op.Peer, peer) })
		return i
	}
	return r.open[start(peer):start(peer+1)]
}

// matches leaves the peers to the caller. An unknown communicator may be any.
func matches(send, receive *trace.Operation) bool {
	return send.Kind == trace.Sending && receive.Kind == trace.Receiving &&
		(send.Object == receive.Object || send.Object == trace.NoObject || receive.Object == trace.NoObject) &&
		(send.Tag == receive.Tag || receive.Tag == trace.AnyTag) && (send.Flags^receive.Flags)&trace.Partitioned == 0
}

func (r *rank) unlisted() bool { return r.State == "" || r.Pending.Unlisted }

// mayReceiveUnseen reports whether an open operation may be a receive from an unknown source, as MPI_Imrecv is.
func (r *rank) mayReceiveUnseen() bool {
	return slices.ContainsFunc(r.openTo(trace.NoRank), func(op trace.Operation) bool {
		return op.Kind == trace.Opaque || op.Kind == trace.Receiving
	})
}

func (j *job) receiving(r *rank, t *thread, op trace.Operation, wanted int64) need {
	peer := &j.ranks[op.Peer]
	n := need{grade: perhaps, group: one(op.Peer)}
	waiting, known := unreceived(peer, r)
	if known && waiting < wanted && op.Flags&trace.Partitioned == 0 {
		n.grade = certain
		return n
	}
	var other *trace.Operation
	for _, send := range peer.openTo(r.Rank) {
		if matches(&send, &op) {
			n.grade = underWay
			return n
		} else if send.Kind == trace.Sending && (other == nil || !send.Requested) {
			other = &send
		}
	}
	if peer.unlisted() || peer.detaches && peer.State != trace.Finished {
		n.doubt = unrecorded
	}
	switch alone := wanted == 1 && !slices.ContainsFunc(t.awaits, func(o trace.Operation) bool { return o.Requested && o != op }); {
	case !alone:
	case other != nil:
		t.mismatch = fmt.Sprintf("Rank %d sends to rank %d %s.", op.Peer, r.Rank, difference(other, &op))
	case known && len(t.awaits) == 1:
		t.mismatch = fmt.Sprintf("Rank %d has %s from rank %d that its receive, which asks for %s, does not take: "+
			"the tag or the communicator differs.", r.Rank, units.Plural(waiting, "message"), op.Peer, tagOf(&op))
	}
	return n
}

func tagOf(op *trace.Operation) string {
	if op.Tag == trace.AnyTag {
		return "any tag"
	}
	return fmt.Sprintf("tag %d", op.Tag)
}

func difference(send, receive *trace.Operation) string {
	switch {
	case send.Object != receive.Object:
		return fmt.Sprintf("with %s on one communicator, but the receive asks for %s on another", tagOf(send), tagOf(receive))
	case (send.Flags^receive.Flags)&trace.Partitioned != 0:
		return "but only one of the send and the receive is partitioned"
	}
	return fmt.Sprintf("with %s, but the receive asks for %s", tagOf(send), tagOf(receive))
}

func (j *job) receivingFromAny(r *rank, t *thread, op trace.Operation, wanted int64) need {
	o := j.object(op.Object)
	if o == nil {
		return need{grade: underWay}
	}
	senders := j.sendersTo(o, r)
	n := need{grade: perhaps, group: senders.group}
	if senders.counted && r.counted && !r.miscounted && r.unreceived < wanted {
		n.grade = certain
		return n
	}
	if slices.ContainsFunc(r.offers, func(send *trace.Operation) bool { return matches(send, &op) }) {
		n.grade = underWay
	} else if len(r.offers) > 0 && len(t.awaits) == 1 {
		t.mismatch = fmt.Sprintf("A rank sends to rank %d %s.", r.Rank, difference(r.offers[0], &op))
	}
	if senders.hidden {
		n.doubt |= unrecorded
	}
	return n
}

// sending is never certain: the library may buffer the message, and counts do not tell which one was received.
func (j *job) sending(r *rank, op trace.Operation) need {
	peer := &j.ranks[op.Peer]
	n := need{grade: perhaps, group: one(op.Peer)}
	waiting, known := unreceived(r, peer)
	if known && waiting == 0 && op.Flags&trace.Partitioned == 0 {
		n.grade = met
		return n
	}
	var receives int64
	matched := false
	for _, source := range []trace.Rank{r.Rank, trace.AnyRank} {
		for _, receive := range peer.openTo(source) {
			if receive.Kind == trace.Receiving {
				receives++
				matched = matched || matches(&op, &receive)
			}
		}
	}
	switch {
	case matched && known && waiting > receives, !matched && (peer.unlisted() || peer.mayReceiveUnseen()):
		n.doubt = unrecorded // in the first case an earlier message may have taken the receive
	case matched:
		n.grade = underWay
	default:
		n.evident = known && op.Flags&trace.Synchronous != 0
	}
	return n
}
