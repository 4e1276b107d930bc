package match_test

import (
	"flag"
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/trace"
)

// simulator matches as an MPI library does, with queues of posted receives and of unexpected messages, and records
// what the threads see. Each send and receive has its own label, so the true pairs are known.
type simulator struct {
	t       *rapid.T
	run     *builder
	ranks   []simulatedRank
	network []*operation // sends that have not arrived
	all     []*operation
	// faulty lets threads lose events, and wildcards be abandoned.
	faulty bool
}

type simulatedRank struct {
	posted, unexpected, requests []*operation
	blockedIn                    [3]*operation
	losing                       [3]bool
}

type operation struct {
	label                    label
	rank, peer               trace.Rank
	tag                      int32
	object                   trace.ObjectID
	flags                    trace.Flags
	send, claimed, cancelled bool
	partner                  *operation
}

func (r *operation) accepts(s *operation) bool {
	return r.object == s.object && r.flags == s.flags && (r.peer == trace.AnyRank || r.peer == s.rank) && (r.tag == trace.AnyTag || r.tag == s.tag)
}

func (o *operation) event(kind trace.Kind, requested bool) event {
	e := event{Kind: kind, Object: o.object, Peer: o.peer, Tag: o.tag, Flags: o.flags}
	if kind == trace.Receive || kind == trace.Probe {
		e.Peer, e.Tag = o.partner.rank, o.partner.tag
	}
	if requested {
		e.Request = trace.RequestID(o.label)
	}
	return e
}

// takeFirst removes and returns the first operation that fits, or nil.
func takeFirst(queue *[]*operation, fits func(*operation) bool) *operation {
	i := slices.IndexFunc(*queue, fits)
	if i < 0 {
		return nil
	}
	found := (*queue)[i]
	*queue = slices.Delete(*queue, i, i+1)
	return found
}

func remove(queue *[]*operation, o *operation) bool {
	return takeFirst(queue, func(other *operation) bool { return other == o }) != nil
}

func (s *simulator) below(n int) int { return rapid.IntRange(0, n-1).Draw(s.t, "") }

// actor records to nowhere while the thread is losing events.
func (s *simulator) actor(rank trace.Rank, thread int) actor {
	if s.ranks[rank].losing[thread] {
		s.run.now += 10
		return newBuilder(len(s.ranks)).on(rank, thread)
	}
	return s.run.on(rank, thread)
}

func (s *simulator) draw(rank trace.Rank, send bool) *operation {
	o := &operation{
		label: label(len(s.all) + 1), rank: rank, send: send,
		peer: trace.Rank(s.below(len(s.ranks))), tag: int32(s.below(2)), object: trace.ObjectID(1 + s.below(4)/3),
	}
	if !send && s.below(3) == 1 {
		o.peer = trace.AnyRank
	}
	if !send && s.below(3) == 1 {
		o.tag = trace.AnyTag
	}
	return o
}

// deliver lets one message arrive. Those between other ranks may overtake it.
func (s *simulator) deliver(like *operation) {
	m := takeFirst(&s.network, func(o *operation) bool { return o.rank == like.rank && o.peer == like.peer })
	to := &s.ranks[m.peer]
	if r := takeFirst(&to.posted, func(r *operation) bool { return r.accepts(m) }); r != nil {
		m.partner, r.partner = r, m
	} else {
		to.unexpected = append(to.unexpected, m)
	}
}

func (s *simulator) findUnexpected(r *operation) bool {
	if r.partner = takeFirst(&s.ranks[r.rank].unexpected, r.accepts); r.partner != nil {
		r.partner.partner = r
	}
	return r.partner != nil
}

func (s *simulator) post(o *operation) {
	s.all = append(s.all, o)
	if o.send {
		s.network = append(s.network, o)
	} else if !s.findUnexpected(o) {
		s.ranks[o.rank].posted = append(s.ranks[o.rank].posted, o)
	}
}

func (s *simulator) step() {
	rank, thread := trace.Rank(s.below(len(s.ranks))), s.below(3)
	own, a := &s.ranks[rank], s.actor(rank, thread)
	if s.faulty && s.below(40) == 17 {
		if own.losing[thread] = !own.losing[thread]; own.losing[thread] {
			a.mark(event{Kind: trace.Lost})
		}
		return
	}
	if len(s.network) > 0 && s.below(3) > 0 {
		s.deliver(s.network[s.below(len(s.network))])
	}
	if own.blockedIn[thread] != nil {
		s.unblock(rank, thread)
		return
	}
	switch choice := s.below(10); choice {
	case 0, 1:
		o := s.draw(rank, true)
		s.post(o)
		a.call("MPI_Send", o.label, o.event(trace.Send, false))
	case 2, 3, 4:
		o := s.draw(rank, choice == 2)
		if o.peer >= 0 && o.tag >= 0 && s.below(5) == 3 {
			o.flags = trace.Partitioned
		}
		s.post(o)
		own.requests = append(own.requests, o)
		a.call("MPI_Start", o.label, o.event(map[bool]trace.Kind{true: trace.Send, false: trace.Post}[o.send], true))
	case 5:
		own.blockedIn[thread] = s.draw(rank, false)
		s.post(own.blockedIn[thread])
		a.enter("MPI_Recv", own.blockedIn[thread].label)
	case 6:
		if o := s.draw(rank, false); s.findUnexpected(o) {
			o.claimed = true
			s.all, own.requests = append(s.all, o), append(own.requests, o)
			a.call("MPI_Improbe", o.label, o.event(trace.Probe, true))
		}
	default:
		if len(own.requests) > 0 {
			s.advance(a, own.requests[s.below(len(own.requests))])
		}
	}
}

func (s *simulator) unblock(rank trace.Rank, thread int) {
	if o := s.ranks[rank].blockedIn[thread]; o != nil && o.partner != nil {
		s.ranks[rank].blockedIn[thread] = nil
		s.run.now += 10
		s.actor(rank, thread).finish("MPI_Recv", o.label, o.event(trace.Receive, false))
	}
}

// advance does something with a request, if anything can be done.
func (s *simulator) advance(a actor, o *operation) {
	own, request := &s.ranks[o.rank], trace.RequestID(o.label)
	switch choice := s.below(4); {
	case o.claimed && choice < 2:
		o.claimed = false
		a.call("MPI_Imrecv", 0, message(trace.Post, o.partner.rank, o.partner.tag, request))
		return
	case choice == 2 && (remove(&s.network, o) || remove(&own.posted, o) || o.send && remove(&s.ranks[o.peer].unexpected, o)):
		o.cancelled = true
		a.call("MPI_Wait", 0, ends(trace.Cancel, request))
	case choice == 3 && !o.claimed && (s.faulty || o.peer >= 0 && o.tag >= 0):
		a.call("MPI_Request_free", 0, ends(trace.Abandon, request))
	case o.send:
		a.call("MPI_Wait", 0, ends(trace.Complete, request))
	case o.partner != nil:
		a.call("MPI_Wait", 0, o.event(trace.Receive, true))
	default:
		return
	}
	remove(&own.requests, o)
}

// settle delivers all messages, and ends what would otherwise leave matches in doubt. Other requests leak.
func (s *simulator) settle() {
	for len(s.network) > 0 {
		s.deliver(s.network[0])
	}
	for i := range s.ranks {
		rank, own := trace.Rank(i), &s.ranks[i]
		for thread := range own.blockedIn {
			s.unblock(rank, thread)
		}
		for _, o := range slices.Clone(own.requests) {
			switch {
			case s.faulty || o.peer >= 0 && o.tag >= 0:
				continue
			case o.partner != nil:
				s.run.on(rank, 3).call("MPI_Wait", 0, o.event(trace.Receive, true))
			default:
				o.cancelled = remove(&own.posted, o)
				s.run.on(rank, 3).call("MPI_Wait", 0, ends(trace.Cancel, trace.RequestID(o.label)))
			}
			remove(&own.requests, o)
		}
		for _, o := range own.blockedIn {
			if o != nil && !s.faulty { // answer it, so that it returns
				answer := &operation{label: label(len(s.all) + 1), send: true, rank: max(o.peer, 0), peer: rank, tag: max(o.tag, 0), object: o.object}
				s.post(answer)
				s.run.on(answer.rank, 3).call("MPI_Send", answer.label, answer.event(trace.Send, false))
			}
		}
	}
}

func simulate(t *rapid.T, faulty bool) *simulator {
	ranks := rapid.IntRange(1, 3).Draw(t, "ranks")
	s := &simulator{t: t, run: newBuilder(ranks), ranks: make([]simulatedRank, ranks), faulty: faulty}
	for range 20 * rapid.IntRange(1, 20).Draw(t, "length") {
		s.step()
	}
	blocked := func(r simulatedRank) bool { return r.blockedIn != [3]*operation{} }
	for s.settle(); !faulty && slices.ContainsFunc(s.ranks, blocked); s.settle() {
	}
	return s
}

// joinTwice also checks that the result does not depend on the options.
func (s *simulator) joinTwice(t *testing.T, dir string) joined {
	roomy, err := join(t, s.run.Open(), match.Options{})
	if err != nil {
		s.t.Fatal(err)
	}
	options := match.Options{Memory: rapid.Int64Range(1, 30_000).Draw(s.t, "memory"), Workers: 1 + s.below(4), TempDir: dir}
	tight, err := join(t, s.run.Open(), options)
	if err != nil {
		s.t.Fatal(err)
	}
	if tight.Spilled = 0; !reflect.DeepEqual(roomy, tight) {
		s.t.Fatalf("by default: %s\nwith %+v: %s", roomy.describe(), options, tight.describe())
	}
	return tight
}

func init() { _ = flag.Set("rapid.seed", "1") }

func TestPairsAreThoseOfMPI(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(rt *rapid.T) {
		s := simulate(rt, false)
		want, got := map[label]label{}, map[label]label{} // each operation's partner, or 0
		for _, o := range s.all {
			if o.partner != nil {
				want[o.label] = o.partner.label
			} else if !o.cancelled {
				want[o.label] = 0
			}
		}
		j := s.joinTwice(t, dir)
		for _, m := range j.messages {
			got[m.Send.Post.Site], got[m.Receive.Post.Site] = m.Receive.Post.Site, m.Send.Post.Site
		}
		for _, u := range j.unmatched {
			got[u.Post.Site] = 0
		}
		unmatched := j.SendsByCause[match.NoPartner] + j.ReceivesByCause[match.NoPartner]
		if !maps.Equal(got, want) || 2*j.Matched+unmatched != int64(len(want)) || j.Doubtful+j.Backwards != 0 {
			rt.Fatalf("got %s, %+v\nwant %v", j.describe(), j.Summary, want)
		}
	})
}

func TestGapsGiveNoWrongPairAndBlameNoProgram(t *testing.T) {
	dir, sure := t.TempDir(), 0
	rapid.Check(t, func(rt *rapid.T) {
		s := simulate(rt, true)
		j := s.joinTwice(t, dir)
		for _, m := range j.messages {
			if m.Doubtful {
				continue
			}
			sure++
			if partner := s.all[m.Send.Post.Site-1].partner; partner == nil || partner.label != m.Receive.Post.Site {
				rt.Fatalf("send %d was received by %+v: %s", m.Send.Post.Site, partner, j.describe())
			}
		}
		for _, u := range j.unmatched {
			if u.Cause == match.NoPartner && u.Direction == trace.Sent && s.all[u.Post.Site-1].partner != nil {
				rt.Fatalf("send %d was received: %s", u.Post.Site, j.describe())
			}
		}
	})
	if sure == 0 {
		t.Error("no pair was sure")
	}
}
