package dumpi

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// A receive's place on its channel is fixed when it is posted, but a wildcard's channel shows only when it ends, as
// does a cancellation. So a rank that has either is read once in advance, to note these outcomes and count each
// channel's sure receives. A channel with as many of those as sends is balanced: no receive of unknown outcome can have
// taken from it. On any other, places are known only up to the first such receive.

// inbox has the channels that lead to a rank.
type inbox struct {
	channels       map[key]*channel
	hasAll         bool // every message of the run is in some channel
	isShaky        bool // some receives have no record
	hasShakySender bool

	outcomes   []outcome // by request
	overflowed bool      // there were too many to keep
	// unclaimed has the communicators and tags, and the communicators with anyTag, of messages that no sure receive
	// got. It is nil without looking ahead.
	unclaimed map[key]bool
}

// outcome is how a request ended, unless it was a receive that got just what it named.
type outcome struct {
	request trace.RequestID
	source  trace.Rank // AnyRank if unknown, and NoRank if it got nothing
	tag     int32
}

const outcomeMemory = 32 // with room to grow

func (f *rankFile) needsLookingAhead() bool {
	in := f.mail.inbox
	return in != nil && (f.mail.wildcards || f.mail.cancels || in.isShaky || in.hasShakySender)
}

// lookAhead takes the events of all threads, as they are without the inbox.
func (in *inbox) lookAhead(batches iter.Seq[[]trace.Event], memory int) {
	for batch := range batches {
		for i := range batch {
			e := &batch[i]
			result := outcome{e.Request, trace.AnyRank, anyTag}
			switch {
			case e.Kind == trace.Receive && e.Peer != trace.AnyRank && e.Tag != anyTag:
				if c := in.channels[channelKey(uint64(e.Object), int32(e.Peer), e.Tag)]; c != nil {
					c.received++
				}
				if e.Request == 0 || e.Flags&(trace.AnySourceAsked|trace.AnyTagAsked) == 0 {
					continue
				}
				result.source, result.tag = e.Peer, e.Tag
			case e.Kind == trace.Cancel:
				result.source = trace.NoRank
			case e.Kind != trace.Abandon:
				continue
			}
			if in.overflowed = in.overflowed || len(in.outcomes) >= memory/outcomeMemory; !in.overflowed {
				in.outcomes = append(in.outcomes, result)
			}
		}
	}
	slices.SortFunc(in.outcomes, func(a, b outcome) int { return cmp.Compare(a.request, b.request) })
	in.unclaimed = map[key]bool{}
	for k, c := range in.channels {
		if c.received != c.count {
			in.unclaimed[channelKey(k.high, 0, c.tag)], in.unclaimed[channelKey(k.high, 0, anyTag)] = true, true
		}
	}
}

// arrivals follows a rank's receives through its inbox.
type arrivals struct {
	*inbox
	cursors cached[cursor]
	ahead   []outcome
	inDoubt bool // a receive of unknown outcome has been posted
}

// follow gives nil for a rank that has no inbox.
func (in *inbox) follow() *arrivals {
	if in == nil {
		return nil
	}
	return &arrivals{inbox: in, ahead: in.outcomes}
}

// cursor is a place in a channel.
type cursor struct {
	*channel
	unread      []byte
	left, taken int64 // of the current size, and in all
	size        int64
	isFirm      bool // all its sends and receives have records, and all outcomes were kept
}

// gotNothing reports whether a receive of unknown outcome cannot have had a message, since all that it would accept
// went to others. So MPICH's MPI_PROC_NULL is told from a wildcard, and a cancellation is seen to have worked.
func (a *arrivals) gotNothing(on *object, tag int32) bool {
	return a != nil && a.hasAll && a.unclaimed != nil && on.flags&trace.Guessed == 0 && !on.foreign &&
		!a.unclaimed[channelKey(uint64(on.id), 0, tag)]
}

// post gives the size of the message that a request is to get.
func (a *arrivals) post(request trace.RequestID, on *object, source trace.Rank, tag int32) int64 {
	for len(a.ahead) > 0 && a.ahead[0].request <= request {
		if a.ahead[0].request == request {
			source, tag = a.ahead[0].source, a.ahead[0].tag
		}
		a.ahead = a.ahead[1:]
	}
	return a.take(on, source, tag)
}

// take gives the size of a channel's next message.
func (a *arrivals) take(on *object, source trace.Rank, tag int32) int64 {
	if source < 0 || tag == anyTag {
		a.inDoubt = a.inDoubt || source == trace.AnyRank || source >= 0
		return unsized
	}
	k := channelKey(uint64(on.id), int32(source), tag)
	c := a.cursors.get(k)
	if c == nil {
		found := a.channels[k]
		if found == nil {
			return unsized
		}
		c = a.cursors.put(k, &cursor{channel: found, unread: found.packed, isFirm: !a.isShaky && !found.isShaky() && !a.overflowed})
	}
	size := c.next()
	switch {
	case c.isFirm && !a.inDoubt:
	case !c.from.listsAllSends():
		return unsized
	case c.received == c.count && !a.overflowed:
	case c.packed == nil && !c.from.mail.sendsHidden: // they are all alike
	default:
		return unsized
	}
	return size
}

func (c *cursor) next() int64 {
	if c.taken++; c.taken > c.count {
		return unsized
	}
	if c.left == 0 && len(c.unread) == 0 {
		c.size, c.left = c.bytes, c.repeats
	} else if c.left == 0 {
		word := c.varint()
		if c.size, c.left = word>>1+unsized, 1; word&1 != 0 {
			c.left = c.varint()
		}
	}
	c.left--
	return c.size
}

func (c *cursor) varint() int64 {
	value, n := binary.Uvarint(c.unread)
	c.unread = c.unread[n:]
	return int64(value)
}
