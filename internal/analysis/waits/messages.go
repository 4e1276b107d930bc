package waits

import (
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// Messages are paired by the rules of package match, whose counts this has to give. But a sweep meets those of two ranks in
// order of time, so a queue for each channel does, and nothing has to be sorted.

// message is a send, a receive, or both once they are matched.
type message struct {
	next        *message // in its channel's queue, or among the free
	users       int8     // the queue and the two requests
	kind        messageKind
	sender      *lane // nil until it is sent
	posted      bool
	dead        bool       // it will never have a partner
	strict      bool       // its receive cannot end before it is sent
	sureUntil   trace.Time // nor is that so of a receive that ends later than this
	synchronous bool

	sent, offered moment // when it was sent, and when its receive was posted
	// These are in the calls that complete it.
	sending, receiving waiter
	epoch              *side      // of a post
	accessed           trace.Time // of a complete: the latest return of an operation of its epoch on the target
}

type messageKind uint8

const (
	plainMessage messageKind = iota
	peek                     // a probe, which leaves the message in its queue
	windowPost
	windowComplete
)

// channel has the sends that await their receives, or else the other way round.
type channel struct {
	first, last *message
	probes      []*message
	hash        uint32
}

type channels struct {
	byKey  map[channelKey]*channel
	recent [1024]struct {
		key channelKey
		*channel
	}
	limit int // on byKey, before the empty ones go
	free  *message
}

func (all *channels) find(key channelKey) *channel {
	hash := key.hash()
	recent := &all.recent[hash%uint32(len(all.recent))]
	if recent.channel != nil && recent.key == key {
		return recent.channel
	}
	c := all.byKey[key]
	if c == nil {
		if len(all.byKey) >= all.limit {
			all.dropEmpty()
		}
		c = &channel{hash: hash}
		all.byKey[key] = c
	}
	recent.key, recent.channel = key, c
	return c
}

func (all *channels) dropEmpty() {
	for key, c := range all.byKey {
		if c.first == nil && len(c.probes) == 0 {
			delete(all.byKey, key)
		}
	}
	all.limit = 2*len(all.byKey) + 1<<17
	clear(all.recent[:])
}

func (c *channel) push(m *message) {
	if m.users++; c.first == nil {
		c.first = m
	} else {
		c.last.next = m
	}
	c.last = m
}

// pop gives the first message if it is of the side that is wanted. The queue's use of it passes to the caller.
func (c *channel) pop(sent bool) *message {
	m := c.first
	if m == nil || (m.sender != nil) != sent {
		return nil
	}
	c.first, m.next = m.next, nil
	return m
}

func (s *sweep) newMessage(kind messageKind) *message {
	m := s.channels.free
	if m == nil {
		m = new(message)
	}
	s.channels.free = m.next
	m.next, m.users, m.kind, m.sender, m.epoch = nil, 1, kind, nil, nil
	m.posted, m.dead, m.strict, m.synchronous, m.sending.lane, m.receiving.lane = false, false, false, false, nil, nil
	return m
}

func (s *sweep) release(m *message) {
	if m.users--; m.users == 0 {
		m.next, s.channels.free = s.channels.free, m
	}
}

// partner gives the other rank of an operation, or nil if it cannot be matched.
func (s *sweep) partner(l *lane, o *op) *rank {
	if l.recorded.from >= l.rank.horizon {
		l.fallSilent()
		return nil
	} else if uint(o.peer) >= uint(len(s.ranks)) || o.object == unknownObject || o.state&unresolved != 0 {
		return nil
	}
	return s.ranks[o.peer]
}

// fallSilent notes that a lane will send and receive nothing more that can be matched.
func (l *lane) fallSilent() {
	if !l.silent {
		l.silent, l.rank.talking = true, l.rank.talking-1
	}
}

// mayMatch reports whether a rank has a send, or else a receive, in a channel, or may yet make one. If one rank's trace ends
// early, the operations of the others must not pile up.
func (r *rank) mayMatch(c *channel, sent bool) bool {
	return r.talking > 0 || c.first != nil && (c.first.sender != nil) == sent
}

func (s *sweep) send(l *lane, o *op) {
	if o.request != 0 && len(l.rank.outcomes) > 0 {
		o.state |= l.rank.outcomes[o.request].state & cancelled
	}
	key := o.channel(l.rank.rank, o.peer)
	c := s.channels.find(key)
	if s.sendsLeft[c.hash]--; o.state&cancelled != 0 {
		return
	} else if to := s.partner(l, o); to == nil || !s.census.hasReceives(c.hash) || !to.mayMatch(c, false) {
		s.counts.UnmatchedSends++
		return
	}
	m := s.sendOn(l, c, plainMessage)
	if m.synchronous = o.state&synchronous != 0; o.request != 0 {
		l.rank.requests.put(o.request, pending{sent: m, peer: o.peer})
	} else {
		s.completeSend(l, m)
	}
}

// sendOn gives a message of which the caller has a use.
func (s *sweep) sendOn(l *lane, c *channel, kind messageKind) *message {
	m := c.pop(false)
	if m == nil {
		m = s.newMessage(kind)
		c.push(m)
		for _, probe := range c.probes {
			s.arrive(l, probe)
			s.release(probe)
		}
		c.probes = c.probes[:0]
	} else if kind == plainMessage {
		s.counts.Matched++
	}
	s.arrive(l, m)
	return m
}

// arrive tells a message's receiver that it is being sent.
func (s *sweep) arrive(from *lane, m *message) {
	m.sender = from
	s.now(from, &m.sent)
	if m.kind == windowPost {
		s.notePost(from, m)
	} else if to := m.receiving; to.isWaiting() && (m.strict || from.enter <= to.leave) {
		pattern := LateSender
		if m.kind == windowComplete {
			pattern = EarlyWait
		}
		to.offer(&to.wait, from, pattern)
		if to.ready.include(&m.sent); m.strict && to.needs > 0 {
			to.needs--
			s.wake(to.lane)
		}
	}
}

func (s *sweep) completeSend(l *lane, m *message) {
	if !m.posted {
		m.sending, l.timed, l.lateTurn = l.waiter(), true, max(l.lateTurn, uint8(bit(m.synchronous)))
	} else if m.synchronous && m.offered.time <= l.leave {
		l.ready.include(&m.offered)
	}
	s.release(m)
}

func (s *sweep) post(l *lane, o *op) {
	if outcome, known := l.rank.outcomes[o.request]; known && outcome.kind == opReceive {
		o.state, o.object, o.peer, o.tag = outcome.state, outcome.object, outcome.peer, outcome.tag
	} else if known || o.state&cancelled != 0 {
		return
	}
	// One that is still unresolved was not seen to end, or not with a word of what it got. Some tools leave millions of those.
	if m := s.postReceive(l, o); o.request != 0 && o.state&unresolved == 0 {
		l.rank.requests.put(o.request, pending{received: m, peer: o.peer})
	} else {
		s.release(m)
	}
}

func (s *sweep) postReceive(l *lane, o *op) *message {
	if from := s.partner(l, o); from != nil {
		if c := s.channels.find(o.channel(o.peer, l.rank.rank)); from.mayMatch(c, true) {
			m := s.postOn(l, c, plainMessage)
			s.expect(m, l, from, c)
			return m
		}
	}
	s.counts.UnmatchedReceives++
	m := s.newMessage(plainMessage)
	m.dead = true
	return m
}

// expect notes whether a channel's next receive is worth blocking for. After a pause the next send may be another's.
func (s *sweep) expect(m *message, l *lane, from *rank, c *channel) {
	m.strict, m.sureUntil = s.sendsLeft[c.hash] > 0, min(from.paused, l.rank.paused, from.horizon)
}

// postOn gives a message of which the caller has a use.
func (s *sweep) postOn(l *lane, c *channel, kind messageKind) *message {
	m := c.pop(true)
	if m == nil {
		m = s.newMessage(kind)
		c.push(m)
	} else if kind == plainMessage {
		s.counts.Matched++
	}
	m.posted = true
	s.now(l, &m.offered)
	if from := m.sending; from.isWaiting() && from.lane != l {
		if l.enter < from.leave && from.canWait(l.enter) {
			from.offer(&from.lesserWait, l, LateReceiver)
			from.ready.include(&m.offered)
		} else if m.synchronous && l.enter <= from.leave {
			from.ready.include(&m.offered)
		}
	}
	return m
}

func (s *sweep) receive(l *lane, o *op) {
	p, _ := l.rank.requests.take(o.request)
	if p.received == nil {
		if o.request != 0 && (o.state&unresolved != 0 || l.rank.outcomes[o.request].kind == opProbe) {
			return // it has been counted
		}
		p.received = s.postReceive(l, o)
	}
	s.completeReceive(l, p.received)
}

func (s *sweep) completeReceive(l *lane, m *message) {
	l.messages = append(l.messages, m)
	if m.sender != nil {
		if m.sent.time <= l.leave || l.recorded.until < min(m.sender.rank.paused, l.rank.paused) {
			l.ready.include(&m.sent)
		}
	} else if !m.dead {
		m.receiving, l.timed = l.waiter(), true
		if m.strict = m.strict && l.recorded.until < m.sureUntil; m.strict {
			l.needs++
		}
	}
}

func (s *sweep) probe(l *lane, o *op) {
	from := s.partner(l, o)
	if from == nil {
		return
	}
	c, m := s.channels.find(o.channel(o.peer, l.rank.rank)), s.newMessage(peek)
	if c.first != nil && c.first.sender != nil {
		m.sender, m.sent = c.first.sender, c.first.sent
	} else if m.dead = from.talking == 0; !m.dead {
		m.users++
		c.probes = append(c.probes, m)
		s.expect(m, l, from, c)
	}
	s.completeReceive(l, m)
}

// lateSender is a wait that turns out to be in the wrong order if a message that was sent earlier is received later.
type lateSender struct {
	sent trace.Time
	from *rank
	slot int32
	time time.Duration
}

// endReceives takes the messages of a call that returns.
func (s *sweep) endReceives(l *lane) {
	for _, m := range l.messages {
		if m.sender != nil && m.kind == plainMessage && l.returns {
			if m.sent.recorded > l.recorded.until {
				s.counts.Backwards++
			}
			if s.notesRamps {
				m.sender.clock.noteSend(&s.repair, m.sent.recorded, l.leave)
			}
			s.noteOrder(l, m)
		} else if m.sender != nil && m.kind == windowComplete && l.window != nil {
			l.window.accessed = max(l.window.accessed, m.accessed)
		}
		m.receiving.lane = nil
		s.release(m)
	}
	l.messages = l.messages[:0]
}

func (s *sweep) noteOrder(l *lane, m *message) {
	for n := len(l.lateSenders) - 1; n >= 0 && l.lateSenders[n].sent > m.sent.time; n-- {
		late, part := l.lateSenders[n], WrongOrderDifferentSource
		if l.lateSenders = l.lateSenders[:n]; late.from == m.sender.rank {
			part = WrongOrderSameSource
		}
		l.book(late.slot, WrongOrder, late.time)
		l.book(late.slot, part, late.time)
	}
}

// lookBack is how many of a lane's latest late senders are sure to be kept.
const lookBack = 100

func (l *lane) noteLateSender(w *wait, d time.Duration) {
	if len(l.lateSenders) == 2*lookBack {
		l.lateSenders = append(l.lateSenders[:0], l.lateSenders[lookBack:]...)
	}
	l.lateSenders = append(l.lateSenders, lateSender{w.time, w.lane.rank, l.slot, d})
}

func (s *sweep) countUnmatched() {
	for _, c := range s.channels.byKey {
		for m := c.first; m != nil && m.kind == plainMessage; m = m.next {
			if m.sender != nil {
				s.counts.UnmatchedSends++
			} else {
				s.counts.UnmatchedReceives++
			}
		}
	}
}
