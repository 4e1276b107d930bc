package dumpi

import (
	"encoding/binary"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// DUMPI knows what a receive got only from its status, which most programs ignore. The buffer's size will not do, but
// the sender's file has the answer: on a channel, which is a communicator, source, destination and tag, the nth
// receive to be posted gets the nth send. So where statuses are lacking, the survey lists the sizes sent on each
// channel, and decoding takes them in turn (arrivals.go).

// mail is what the survey finds out about a rank's messages.
type mail struct {
	posts          bool // it has nonblocking receives
	lacksStatuses  bool
	wildcards      bool
	mayGetBlanks   bool // a blank status would be ambiguous
	cancels, frees bool
	receives       int64 // that were begun, less the messages that deliver finds for them
	// These are set if the footer counts such calls that have no record.
	sendsHidden, receivesHidden, endingsHidden bool

	outbox *outbox // nil unless some rank lacks statuses
	inbox  *inbox  // nil unless this one does
}

// outbox has a rank's channels, by the handles and ranks that it used.
type outbox struct {
	channels   cached[channel]
	inOrder    []*channel
	persistent map[int32]sending // by request; a receive has no object
	memory     int               // what is left; once it is negative, nothing is added
}

type sending struct {
	on        *object
	peer, tag int32
	bytes     int64
}

// channel lists the sizes sent on one.
type channel struct {
	sending         // the latest
	repeats  int64  // how many in a row were of that size
	packed   []byte // those before them: a size, with a bit that says whether a count of repeats follows
	count    int64
	received int64 // by receives of which that is sure; only looking ahead counts them
	from     *rankFile
}

const channelMemory = 250 // with its places in the maps

func channelKey(object uint64, peer, tag int32) key {
	return key{object, uint64(uint32(peer))<<32 | uint64(uint32(tag))}
}

func (o *outbox) add(on *object, peer, tag int32, bytes int64) {
	if on == nil || peer < 0 || o.memory < 0 {
		return
	}
	k := channelKey(uint64(on.at), peer, tag)
	c := o.channels.get(k)
	switch {
	case c == nil:
		c = o.channels.put(k, &channel{sending: sending{on, peer, tag, bytes}})
		o.inOrder, o.memory = append(o.inOrder, c), o.memory-channelMemory
	case c.bytes != bytes:
		before := cap(c.packed)
		c.packed = binary.AppendUvarint(c.packed, uint64(c.bytes-unsized)<<1|uint64(min(c.repeats-1, 1)))
		if c.repeats > 1 {
			c.packed = binary.AppendUvarint(c.packed, uint64(c.repeats))
		}
		c.bytes, c.repeats, o.memory = bytes, 0, o.memory-(cap(c.packed)-before)
	}
	c.repeats++
	c.count++
}

// note takes a record that sends, receives or handles requests.
func (m *mail) note(r *record, on *object, types *datatypes) {
	switch r.action {
	case sends, sendsLater, exchanges:
		if m.outbox != nil {
			e := r.args.envelope()
			m.outbox.add(on, e.peer, e.tag, types.bytes(e.count, e.datatype))
		}
		if r.action == exchanges {
			m.noteReceive(r.receivingHalf())
			m.noteStatus(r.args[r.fixed:])
		}
	case receives:
		m.noteReceive(r.args.envelope())
		m.noteStatus(r.args[r.fixed:])
	case posts:
		m.posts = true
		m.noteReceive(r.args.envelope())
	case endsOne, endsAll, endsAny, endsSome:
		if m.posts && !m.lacksStatuses {
			if requests, _, statuses := r.ending(); len(requests) > 0 {
				m.noteStatus(statuses)
				for i := 0; m.mayGetBlanks && r.status(statuses, i) != nil; i++ {
					m.lacksStatuses = m.lacksStatuses || r.status(statuses, i).isBlank()
				}
			}
		}
	case cancels:
		m.cancels = true
	case preparesReceive:
		m.posts = true
		m.noteWildcards(r.args.envelope())
		fallthrough
	case preparesSend, starts, freesRequest:
		if m.frees = m.frees || r.action == freesRequest; m.outbox != nil {
			m.notePersistent(r, on, types)
		}
	}
}

func (m *mail) noteReceive(e envelope) {
	if e.peer >= anySource {
		m.receives++
	}
	m.noteWildcards(e)
}

func (m *mail) noteWildcards(e envelope) {
	if e.peer == anySource || e.tag == anyTag {
		m.wildcards, m.mayGetBlanks = true, m.mayGetBlanks || e.peer == anySource && e.tag <= 0
	}
}

func (m *mail) noteStatus(statuses raw) { m.lacksStatuses = m.lacksStatuses || len(statuses) <= 4 }

func (m *mail) notePersistent(r *record, on *object, types *datatypes) {
	switch o := m.outbox; r.action {
	case preparesSend, preparesReceive:
		if o.persistent == nil {
			o.persistent = map[int32]sending{}
		}
		if r.action == preparesReceive {
			on = nil
		}
		e := r.args.envelope()
		o.persistent[r.args.int(afterEnvelope)] = sending{on, e.peer, e.tag, types.bytes(e.count, e.datatype)}
	case starts:
		for requests := r.started(); len(requests) > 0; requests = requests[4:] {
			if s, isKnown := o.persistent[requests.int(0)]; s.on != nil {
				o.add(s.on, s.peer, s.tag, s.bytes)
			} else if isKnown && s.peer >= anySource {
				m.receives++
			}
		}
	default:
		delete(o.persistent, r.args.int(0))
	}
}

func (m *mail) finish(f *rankFile) {
	m.sendsHidden = f.hides(sends, sendsLater, preparesSend, exchanges, starts)
	m.receivesHidden = f.hides(receives, posts, preparesReceive, exchanges, starts)
	m.endingsHidden = f.hides(endsOne, endsAll, endsAny, endsSome, freesRequest)
	if m.outbox != nil {
		m.outbox.channels, m.outbox.persistent = cached[channel]{}, nil
	}
}

// hides reports whether the footer counts calls of some sorts that have no record.
func (f *rankFile) hides(sorts ...action) bool {
	return slices.ContainsFunc(sorts, func(sort action) bool { return f.hidden[sort] })
}

// listsAllSends reports whether its channels have all that it sent.
func (f *rankFile) listsAllSends() bool { return f.whole && f.mail.outbox.memory >= 0 }

// deliver hands each channel to its destination, once ranks and objects are known.
func deliver(ranks []*rankFile, byRank map[trace.Rank]*rankFile, size int) {
	isAll := len(ranks) == size
	for _, f := range ranks {
		isAll = isAll && f.listsAllSends() && !f.mail.sendsHidden
	}
	for _, f := range ranks {
		if f.mail.lacksStatuses {
			f.mail.inbox = &inbox{channels: map[key]*channel{}, hasAll: isAll, isShaky: f.mail.receivesHidden}
		}
	}
	for _, f := range ranks {
		for _, c := range f.mail.outbox.inOrder {
			if to := byRank[c.on.peer(c.peer)]; to != nil && to.mail.inbox != nil {
				c.from = f
				to.mail.inbox.channels[channelKey(uint64(c.on.id), int32(f.process.Rank), c.tag)] = c
				to.mail.inbox.hasShakySender = to.mail.inbox.hasShakySender || c.isShaky()
				// Messages are left over if calls that DUMPI does not know, such as MPI_Mrecv, took them.
				if to.mail.receives -= c.count; to.mail.receives < 0 && to.whole && to.process.State == trace.Finished {
					to.mail.inbox.isShaky = true
				}
			}
		}
		f.mail.outbox.inOrder = nil
	}
}

// isShaky reports whether its sender may have sent more than is listed, or taken some back.
func (c *channel) isShaky() bool { return c.from.mail.sendsHidden || c.from.mail.cancels }
