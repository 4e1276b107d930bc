package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
)

// mismatchAmongMany says why a stuck call with several requests, as in a halo exchange, does not get its messages.
func (j *job) mismatchAmongMany(r *rank, t *thread) string {
	asked := map[trace.Rank]bool{}
	for _, op := range t.awaits {
		if op.Kind == trace.Receiving && j.exists(op.Peer) && !asked[op.Peer] {
			asked[op.Peer] = true
			if send, receive := strayPair(&j.ranks[op.Peer], r, t); send != nil {
				return fmt.Sprintf("Rank %d sends to rank %d %s.", op.Peer, r.Rank, difference(send, receive))
			}
		}
	}
	return j.sentButNotTaken(r, t)
}

// strayPair finds an open send, and a receive that the thread awaits from that sender, which both match nothing.
func strayPair(from, to *rank, t *thread) (send, receive *trace.Operation) {
	sends := slices.DeleteFunc(slices.Clone(from.openTo(to.Rank)), func(op trace.Operation) bool { return op.Kind != trace.Sending })
	// Otherwise a request that seems to match nothing may have been completed by one that is no longer open.
	if waiting, known := unreceived(from, to); !known || waiting != int64(len(sends)) {
		return nil, nil
	}
	receives := slices.Concat(to.openTo(from.Rank), to.openTo(trace.AnyRank))
	s := slices.IndexFunc(sends, func(send trace.Operation) bool {
		return !slices.ContainsFunc(receives, func(receive trace.Operation) bool { return matches(&send, &receive) })
	})
	r := slices.IndexFunc(t.awaits, func(receive trace.Operation) bool {
		return receive.Kind == trace.Receiving && receive.Peer == from.Rank &&
			!slices.ContainsFunc(sends, func(send trace.Operation) bool { return matches(&send, &receive) })
	})
	if s < 0 || r < 0 {
		return nil, nil
	}
	return &sends[s], &t.awaits[r]
}

// sentButNotTaken covers sends that are over, whose tags are not kept: by the counts the call has all that it needs.
func (j *job) sentButNotTaken(r *rank, t *thread) string {
	const mostShown = 6
	var receives []string
	for _, op := range t.awaits {
		if t.surelyWaits || !j.exists(op.Peer) {
			return ""
		}
		incoming, inKnown := unreceived(&j.ranks[op.Peer], r)
		outgoing, outKnown := unreceived(r, &j.ranks[op.Peer])
		switch {
		case op.Kind == trace.Receiving && inKnown && incoming > 0:
			receives = append(receives, fmt.Sprintf("%s from rank %d", tagOf(&op), op.Peer))
		case op.Kind != trace.Sending || !outKnown || outgoing > 0:
			return ""
		}
	}
	if len(receives) == 0 {
		return ""
	}
	if len(receives) > mostShown {
		receives = append(receives[:mostShown], "…")
	}
	return fmt.Sprintf("Rank %d has been sent a message for each receive in its %s (%s), but not all are taken: "+
		"a tag or a communicator differs.", r.Rank, j.name(t.Region), strings.Join(receives, ", "))
}
