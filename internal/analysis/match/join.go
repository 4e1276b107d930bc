package match

import (
	"cmp"
	"context"

	"github.com/rankscope/rankscope/internal/trace"
)

// joiner is one goroutine of the second pass. It reuses the values that it hands to its visitor.
type joiner struct {
	*job
	visitor   Visitor
	summary   Summary
	err       error // the visitor's
	message   Message
	unmatched Unmatched
	instance  Collective
}

func (j *joiner) join(ctx context.Context, partition int) error {
	sends, receives := j.sends.drain(ctx, partition, j.limits.fanIn), j.receives.drain(ctx, partition, j.limits.fanIn)
	for j.err == nil && (sends.head != nil || receives.head != nil) {
		j.joinChannel(sends, receives)
	}
	if j.err == nil {
		for calls := j.collectives.drain(ctx, partition, j.limits.fanIn); j.err == nil && calls.head != nil; {
			j.joinInstance(calls)
		}
	}
	return cmp.Or(j.err, j.store.Interrupted(ctx))
}

// joinChannel takes the first channel that either side has.
func (j *joiner) joinChannel(sends, receives *merger) {
	var first *placed
	var from, to trace.Rank
	if receives.head == nil || sends.head != nil && sends.head.key.compareGroup(&receives.head.key) <= 0 {
		first, from, to = sends.head, sends.head.Rank, sends.head.peer
	} else {
		first, from, to = receives.head, receives.head.peer, receives.head.Rank
	}
	channel := first.key
	if cause, unmatchable := j.unmatchable(&first.record); unmatchable {
		j.leaveUnmatched(sends, &channel, trace.Sent, nil, cause)
		j.leaveUnmatched(receives, &channel, trace.Received, nil, cause)
		return
	}

	sender, receiver := &j.trust[from], &j.trust[to]
	hole := never
	if first.Flags&trace.Partitioned == 0 {
		hole = receiver.firstHole(envelope{first.object, from, first.tag})
	}
	shifted := false // once one pair may be wrong, so may all that follow
	for j.err == nil && sends.within(&channel) && receives.within(&channel) {
		s, r := &sends.head.record, &receives.head.record
		if !sender.covers(s) || !receiver.covers(r) {
			j.leaveUnmatched(sends, &channel, trace.Sent, nil, NotRecorded)
			j.leaveUnmatched(receives, &channel, trace.Received, nil, NotRecorded)
			return
		}
		shifted = shifted || !s.at.before(sender.paused) || !r.at.before(receiver.paused) || hole.before(r.at) ||
			sender.mayBeCancelled(s) || receiver.mayBeCancelled(r)
		m := &j.message
		m.Send, m.Receive, m.Object, m.Tag, m.Doubtful = s.End, r.End, s.object, s.tag, shifted || sizesDiffer(s, r)
		j.summary.countMessage(m)
		if j.visitor.Message != nil {
			j.err = j.visitor.Message(m)
		}
		sends.advance()
		receives.advance()
	}

	surplus := receiver.missingCause()
	if surplus == NoPartner && hole != never {
		surplus = Wildcard
	}
	j.leaveUnmatched(sends, &channel, trace.Sent, sender, surplus)
	j.leaveUnmatched(receives, &channel, trace.Received, receiver, sender.missingCause())
}

// unmatchable finds what is wrong with a record's channel, if anything.
func (j *joiner) unmatchable(r *record) (Cause, bool) {
	switch {
	case r.peer == trace.OtherJob:
		return OtherJob, true
	case r.kind != trace.Send && r.peer != trace.NoRank && r.unresolved():
		return Wildcard, true
	}
	return Unidentified, r.object == trace.NoObject || r.peer < 0 || int(r.peer) >= len(j.trust)
}

// sizesDiffer shows up a wrong pair, such as come from threads that race on one channel.
func sizesDiffer(s, r *record) bool {
	return s.Bytes != r.Bytes && r.Seen&Completed != 0 && (s.Flags|r.Flags)&(trace.Assumed|trace.Failed|trace.Unreturned|trace.Unsized) == 0
}

// leaveUnmatched takes the rest of one side of a channel. What lies past its own rank's horizon has that for its cause.
func (j *joiner) leaveUnmatched(side *merger, channel *key, direction trace.Direction, own *trust, cause Cause) {
	for ; j.err == nil && side.within(channel); side.advance() {
		r := &side.head.record
		if own != nil && !own.covers(r) {
			cause = NotRecorded
		}
		j.unmatched = Unmatched{r.End, r.object, r.peer, r.tag, direction, cause}
		j.summary.countUnmatched(&j.unmatched)
		if j.visitor.Unmatched != nil {
			j.err = j.visitor.Unmatched(&j.unmatched)
		}
	}
}

// joinInstance takes the first collective instance.
func (j *joiner) joinInstance(calls *merger) {
	first, c := *calls.head, &j.instance
	*c = Collective{Participants: c.Participants[:0], Object: first.object, Number: first.number, Start: first.tag, Size: first.size}
	region, root := trace.NoRegion, trace.NoRank
	for calls.within(&first.key) {
		r := &calls.head.record
		if n := len(c.Participants); n > 0 && c.Participants[n-1].Rank == r.Rank {
			c.Mismatched = true // two communicators were taken for one
			calls.advance()
			continue
		}
		c.Participants = append(c.Participants, Participant{r.End, r.received, r.peer})
		// A start may be made by MPI_Start or MPI_Startall, and on an intercommunicator some members name no root.
		if c.Start == 0 && r.Post.Region != trace.NoRegion {
			c.Mismatched = c.Mismatched || region != trace.NoRegion && !j.sameCall(region, r.Post.Region)
			region = r.Post.Region
		}
		if r.peer != trace.NoRank {
			c.Mismatched = c.Mismatched || root != trace.NoRank && root != r.peer
			root = r.peer
		}
		c.Mismatched = c.Mismatched || r.size != c.Size
		calls.advance()
		if c.Object == trace.NoObject { // nothing says which calls belong together
			break
		}
	}
	c.Mismatched = c.Mismatched || c.Size > 0 && len(c.Participants) > int(c.Size)
	j.summary.countCollective(c)
	if j.visitor.Collective != nil {
		j.err = j.visitor.Collective(c)
	}
}

func (j *job) sameCall(a, b trace.RegionID) bool {
	return a == b || j.role(a) == initialiser && j.role(b) == initialiser
}
