package waits

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
	"github.com/rankscope/rankscope/internal/trace"
)

// simulation is a random program, run on a machine where a call ends a random time after all that it needs has come. Each step
// gives calls to all ranks that it concerns, so it cannot deadlock. The steps depend on the seed alone, and not on any time.
type simulation struct {
	settings
	random *rand.Rand
	calls  [][]*call // by rank
	open   [][]*part // by rank, its requests
	groups [][]trace.Rank
	ids    trace.RequestID
	narrow int // collectives so far at which not all ranks meet
}

type settings struct {
	seed  uint64
	steps int
	ranks int // or 0 for a few
	// coarse gives short times, so that many things happen at once, and calls that take none.
	coarse bool
	// plain leaves out what a trace cannot tell for sure: whether a send that lasts is waiting, and meetings long ago.
	plain  bool
	factor map[string]int64 // by region
}

// call is an MPI call or a region.
type call struct {
	rank         int
	name         string
	enter, leave int64
	ops          []waitstest.Op
	ends         []*part
}

// part is one rank's side of a message or a collective.
type part struct {
	name    string // "send", "ssend", "receive" or the collective's
	posted  *call
	all     []*part // the send and the receive, or the members in order
	root    *part
	ending  waitstest.Op
	request trace.RequestID
}

func simulate(with settings) *simulation {
	s := &simulation{settings: with, random: rand.New(rand.NewPCG(with.seed, 6))}
	ranks := cmp.Or(with.ranks, 2+s.random.IntN(5))
	s.calls, s.open, s.groups = make([][]*call, ranks), make([][]*part, ranks), make([][]trace.Rank, 3)
	for rank := range ranks {
		s.groups[0] = append(s.groups[0], trace.Rank(rank))
		s.begin(rank, "MPI_Init")
		s.work(rank, "a")
	}
	for i := 1; i < len(s.groups); i++ {
		for _, rank := range s.random.Perm(ranks)[:max(ranks-i, 1)] {
			s.groups[i] = append(s.groups[i], trace.Rank(rank))
		}
	}
	for range s.steps {
		switch pair, kind := s.random.Perm(ranks), s.random.IntN(10); {
		case kind < 3:
			s.work(pair[0], []string{"a", "b", "c"}[kind])
		case kind < 7:
			s.message(pair[0], pair[1])
		case kind < 8:
			if ranks < 10 || s.random.IntN(ranks) == 0 { // or many ranks would do little else
				s.collective()
			}
		default:
			s.await(pair[0], s.random.IntN(len(s.open[pair[0]])+1))
		}
	}
	for rank := range ranks {
		s.await(rank, len(s.open[rank]))
	}
	s.join("Finalize", 0, true)
	return s
}

func (s *simulation) length() int64 {
	if s.coarse {
		return s.random.Int64N(4)
	}
	return 1 + s.random.Int64N(1e8)
}

func (s *simulation) begin(rank int, name string, ops ...waitstest.Op) *call {
	c := &call{rank: rank, name: name, ops: ops}
	if n := len(s.calls[rank]); n > 0 {
		c.enter, c.leave = s.calls[rank][n-1].leave, s.calls[rank][n-1].leave
	}
	s.calls[rank] = append(s.calls[rank], c)
	return c
}

func (s *simulation) work(rank int, name string) {
	factor, isScaled := s.factor[name]
	if !isScaled {
		factor = 1
	}
	s.begin(rank, name).leave += 5 * s.length() * factor
}

// needs gives the calls without which a part cannot end.
func (p *part) needs() (calls []*call) {
	others := p.all
	switch p.name {
	case "send":
		others = nil
	case "Bcast":
		others = []*part{p.root}
	case "Reduce":
		if p != p.root {
			others = nil
		}
	case "Scan":
		others = p.all[:slices.Index(p.all, p)]
	}
	for _, other := range others {
		calls = append(calls, other.posted)
	}
	return calls
}

func (s *simulation) end(c *call, parts ...*part) {
	for _, p := range parts {
		for _, needed := range p.needs() {
			c.leave = max(c.leave, needed.enter)
		}
		if c.ends = append(c.ends, p); p.ending.Kind != 0 {
			c.ops = append(c.ops, p.ending.As(p.request))
		}
	}
	if length := s.length(); !s.plain || len(parts) != 1 || parts[0].name != "send" {
		c.leave += length
	} else {
		c.leave++
	}
}

// request makes a part nonblocking.
func (s *simulation) request(p *part, rank int, name string, o waitstest.Op) {
	s.ids++
	p.request, p.posted = s.ids, s.begin(rank, name, o.As(s.ids))
	if s.end(p.posted); p.ending.Kind == 0 {
		p.ending = complete(0)
	}
	s.open[rank] = append(s.open[rank], p)
}

func (s *simulation) message(from, to int) {
	tag := s.random.Int32N(2)
	sending, posting := send(trace.Rank(to)).Tagged(tag), post(trace.Rank(from)).Tagged(tag)
	sent, received := &part{name: "send"}, &part{name: "receive", ending: receive(trace.Rank(from)).Tagged(tag)}
	sent.all = []*part{sent, received}
	if received.all = sent.all; s.random.IntN(3) == 0 {
		sent.name, sending = "ssend", sending.With(trace.Synchronous)
	}
	if s.random.IntN(3) == 0 {
		posting = post(trace.AnyRank).Tagged(trace.AnyTag)
	}
	if s.random.IntN(8) == 0 {
		s.ids++
		s.begin(to, "MPI_Irecv", posting.As(s.ids))
		s.begin(to, "MPI_Wait", cancel(s.ids))
	}
	if s.random.IntN(2) == 0 && !(s.plain && sent.name == "send") {
		s.request(sent, from, "MPI_I"+sent.name, sending)
	} else {
		sent.posted = s.begin(from, "MPI_S"+sent.name[1:], sending)
	}
	if s.random.IntN(2) == 0 {
		s.request(received, to, "MPI_Irecv", posting)
	} else {
		received.posted = s.begin(to, "MPI_Recv")
	}
	s.endBlocking(sent.all)
}

func (s *simulation) endBlocking(parts []*part) {
	for _, p := range parts {
		if p.request == 0 {
			s.end(p.posted, p)
		}
	}
}

func (s *simulation) collective() {
	name, group := []string{"Barrier", "Allreduce", "Bcast", "Reduce", "Scan"}[s.random.IntN(5)], s.random.IntN(len(s.groups))
	blocks := s.random.IntN(3) > 0 || s.plain && group == 0
	if name == "Bcast" || group > 0 {
		if s.narrow++; s.plain && s.narrow > len(meetings{}.groups) {
			return
		}
	}
	s.join(name, group, blocks)
}

func (s *simulation) join(name string, group int, blocks bool) {
	members := s.groups[group]
	parts, root := make([]*part, len(members)), s.random.IntN(len(members))
	o := joint().On(trace.World + trace.ObjectID(group))
	if name == "Bcast" || name == "Reduce" {
		o.Peer = members[root]
	}
	for i, rank := range members {
		if parts[i] = (&part{name: name, all: parts}); blocks {
			parts[i].posted = s.begin(int(rank), "MPI_"+name, o)
		} else {
			s.request(parts[i], int(rank), "MPI_I"+string(name[0]|' ')+name[1:], o)
		}
	}
	for _, p := range parts {
		p.root = parts[root]
	}
	s.endBlocking(parts)
}

// await ends some of a rank's requests.
func (s *simulation) await(rank, count int) {
	open, name := s.open[rank], "MPI_Waitall"
	s.random.Shuffle(len(open), func(i, j int) { open[i], open[j] = open[j], open[i] })
	if s.random.IntN(6) == 0 {
		name = "MPI_Testall"
	}
	s.end(s.begin(rank, name), open[:count]...)
	s.open[rank] = open[count:]
}

func (s *simulation) duration() (end int64) {
	for _, calls := range s.calls {
		end = max(end, calls[len(calls)-1].leave)
	}
	return end
}

func (s *simulation) program() *program {
	p := newProgram(len(s.calls))
	for _, members := range s.groups[1:] {
		p.Group(members...)
	}
	for rank, calls := range s.calls {
		for _, c := range calls {
			p.Rank(rank).Call(c.name, c.enter, c.leave, c.ops...)
		}
	}
	return p
}

// altered gives a program of one thread a rank again, with other events.
func altered(p *program, change func(rank trace.Rank, events []trace.Event) []trace.Event) *program {
	other := newProgram(p.Ranks)
	other.Definitions = p.Definitions
	for _, rank := range p.Recorded {
		var events []trace.Event
		streams, _ := p.Open().Streams(rank)
		for batch := range streams.Events(0, 0) {
			events = append(events, batch...)
		}
		other.Add(rank, 0, change(rank, events)...)
	}
	return other
}

// skewed gives the run with each rank's clock ahead by a random time, and those times.
func (s *simulation) skewed(random *rand.Rand, limit int64) (trace.Run, []int64) {
	shifts := make([]int64, len(s.calls))
	return altered(s.program(), func(rank trace.Rank, events []trace.Event) []trace.Event {
		shifts[rank] = random.Int64N(limit)
		for i := range events {
			events[i].Time += trace.Time(shifts[rank])
		}
		return events
	}).Open(), shifts
}
