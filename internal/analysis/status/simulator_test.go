package status

import (
	"slices"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/trace"
)

// A small MPI, which knows what the recorder cannot: which messages have matched, and which were buffered.

type statement struct {
	function string
	ops      []trace.Operation
	eager    bool
}

type request struct {
	trace.Operation
	owner          trace.Rank
	eager, matched bool
	source         trace.Rank
	listed         bool
}

type simRank struct {
	program     []statement
	inside      bool
	last        string
	since       trace.Time
	requests    []*request
	awaited     []*request
	sent        map[trace.Rank]int64
	arrived     map[trace.Rank]int64
	collectives map[trace.ObjectID][]trace.Operation
	called      []string
	returns     int
}

type simulator struct {
	ranks     []*simRank
	comms     map[trace.ObjectID][]trace.Rank
	unmatched []*request
	now       trace.Time
}

const subComm trace.ObjectID = 2

// drawJob makes a correct job from a sequence of exchanges, and may then plant faults in it.
func drawJob(t *rapid.T, nonblocking bool) *simulator {
	size := rapid.IntRange(2, 6).Draw(t, "ranks")
	s := &simulator{comms: map[trace.ObjectID][]trace.Rank{}}
	for r := range trace.Rank(size) {
		s.ranks = append(s.ranks, &simRank{last: "MPI_Init", sent: map[trace.Rank]int64{}, arrived: map[trace.Rank]int64{},
			collectives: map[trace.ObjectID][]trace.Operation{}})
		s.comms[trace.World] = append(s.comms[trace.World], r)
		if r < 2 || r%2 == 1 {
			s.comms[subComm] = append(s.comms[subComm], r)
		}
	}
	add := func(r trace.Rank, st statement) { s.ranks[r].program = append(s.ranks[r].program, st) }
	pick := func(label string, names ...string) string { return rapid.SampledFrom(names).Draw(t, label) }
	for range rapid.IntRange(1, 14).Draw(t, "exchanges") {
		comm := rapid.SampledFrom([]trace.ObjectID{trace.World, subComm}).Draw(t, "comm")
		members := rapid.Permutation(s.comms[comm]).Draw(t, "members")
		from, to, tag, eager := members[0], members[1], rapid.Int32Range(0, 1).Draw(t, "tag"), rapid.Bool().Draw(t, "eager")
		send := trace.Operation{Kind: trace.Sending, Object: comm, Peer: to, Tag: tag}
		receive := trace.Operation{Kind: trace.Receiving, Object: comm, Peer: from, Tag: tag}
		switch kind := rapid.IntRange(0, 9).Draw(t, "kind"); {
		case kind < 2:
			function, root := pick("collective", "MPI_Barrier", "MPI_Allreduce", "MPI_Bcast", "MPI_Reduce"), trace.NoRank
			if function == "MPI_Bcast" || function == "MPI_Reduce" {
				root = from
			}
			for _, r := range members {
				add(r, statement{function, []trace.Operation{{Kind: trace.Joining, Object: comm, Peer: root, Region: region(function)}}, eager})
			}
		case kind == 2 && nonblocking:
			for i, r := range members {
				send.Peer, receive.Peer = members[(i+1)%len(members)], members[(i+len(members)-1)%len(members)]
				add(r, statement{"MPI_Sendrecv", []trace.Operation{send, receive}, eager})
			}
		case kind < 5 && nonblocking:
			for _, r := range members[:2] {
				add(r, statement{function: pick("wait", "MPI_Waitall", "MPI_Waitany")})
			}
		default:
			sender, receiver := pick("send", "MPI_Send", "MPI_Ssend"), "MPI_Recv"
			if nonblocking {
				sender, receiver = pick("isend", sender, "MPI_Isend", "MPI_Isend"), pick("irecv", receiver, "MPI_Irecv", "MPI_Irecv")
			}
			if sender == "MPI_Ssend" {
				send.Flags, eager = trace.Synchronous, false
			}
			if kind == 8 {
				receive.Peer = trace.AnyRank
			} else if kind == 9 {
				receive.Tag = trace.AnyTag
			}
			add(from, statement{sender, []trace.Operation{send}, eager})
			add(to, statement{receiver, []trace.Operation{receive}, false})
		}
	}
	for range rapid.IntRange(0, 2).Draw(t, "faults") {
		r := s.ranks[rapid.IntRange(0, size-1).Draw(t, "faulty")]
		if len(r.program) < 2 {
			continue
		}
		i := rapid.IntRange(0, len(r.program)-2).Draw(t, "at")
		switch st := r.program[i]; pick("fault", "swap", "drop", "tag") {
		case "swap":
			r.program[i], r.program[i+1] = r.program[i+1], st
		case "drop":
			r.program = slices.Delete(r.program, i, i+1)
		default:
			if len(st.ops) > 0 && st.ops[0].Kind != trace.Joining {
				st.ops[0].Tag = 7
			}
		}
	}
	for r := range trace.Rank(size) {
		add(r, statement{function: "MPI_Waitall"})
		add(r, statement{"MPI_Finalize", []trace.Operation{{Kind: trace.Joining, Object: trace.World, Peer: trace.NoRank, Region: region("MPI_Finalize")}}, false})
	}
	return s
}

func (s *simulator) post(q *request) {
	for i, other := range s.unmatched {
		send, receive := q, other
		if q.Kind == trace.Receiving {
			send, receive = other, q
		}
		if other.Kind != q.Kind && send.Object == receive.Object && send.Peer == receive.owner &&
			(receive.Peer == trace.AnyRank || receive.Peer == send.owner) && (receive.Tag == trace.AnyTag || receive.Tag == send.Tag) {
			send.matched, receive.matched, receive.source = true, true, send.owner
			s.unmatched = slices.Delete(s.unmatched, i, i+1)
			return
		}
	}
	s.unmatched = append(s.unmatched, q)
}

func (s *simulator) complete(q *request) bool {
	if q.Kind != trace.Joining {
		return q.matched || q.Kind == trace.Sending && q.eager
	}
	absent := func(r trace.Rank) bool {
		made := s.ranks[r].collectives[q.Object]
		if q.Region == region("MPI_Finalize") {
			return s.ranks[r].last != "MPI_Finalize"
		}
		return int64(len(made)) <= q.Instance || made[q.Instance].Region != q.Region || made[q.Instance].Peer != q.Peer
	}
	switch {
	case q.eager && q.Region == region("MPI_Bcast"):
		return !absent(q.Peer)
	case q.eager && q.Region == region("MPI_Reduce") && q.owner != q.Peer:
		return true
	}
	return !slices.ContainsFunc(s.comms[q.Object], absent)
}

// step lets a rank enter its next call or return from this one, and reports whether it could.
func (s *simulator) step(id trace.Rank) bool {
	r := s.ranks[id]
	switch {
	case len(r.program) == 0:
		return false
	case !r.inside:
		s.enter(id, r)
	case !s.leave(r):
		return false
	}
	s.now++
	r.inside, r.since = !r.inside, s.now
	return true
}

func (s *simulator) enter(id trace.Rank, r *simRank) {
	st := r.program[0]
	r.last, r.called, r.awaited = st.function, append(r.called, st.function), nil
	if st.ops == nil {
		r.awaited = slices.Clone(r.requests)
	}
	for _, op := range st.ops {
		q := &request{Operation: op, owner: id, eager: st.eager}
		if op.Kind == trace.Joining {
			q.Instance = int64(len(r.collectives[op.Object]))
			r.collectives[op.Object] = append(r.collectives[op.Object], op)
		} else {
			s.post(q)
		}
		if q.Requested = st.function == "MPI_Isend" || st.function == "MPI_Irecv"; q.Requested {
			r.requests = append(r.requests, q)
		} else {
			r.awaited = append(r.awaited, q)
		}
	}
}

func (s *simulator) leave(r *simRank) bool {
	done := slices.DeleteFunc(slices.Clone(r.awaited), func(q *request) bool { return !s.complete(q) })
	if r.last == "MPI_Waitany" && len(done) > 0 {
		done = done[:1]
	} else if len(done) < len(r.awaited) {
		return false
	}
	for _, q := range done {
		if q.Kind == trace.Receiving {
			r.arrived[q.source]++
		}
	}
	for _, op := range r.program[0].ops {
		if op.Kind == trace.Sending {
			r.sent[op.Peer]++
		}
	}
	r.requests = slices.DeleteFunc(r.requests, func(q *request) bool { return slices.Contains(done, q) })
	for _, q := range r.requests {
		q.listed = true
	}
	r.program, r.awaited = r.program[1:], nil
	r.returns++
	return true
}

// settle runs until no rank can move, but for the slow ones, which enter no call.
func (s *simulator) settle(slow func(trace.Rank) bool) {
	for moved := true; moved; {
		moved = false
		for id, r := range s.ranks {
			moved = (r.inside || !slow(trace.Rank(id))) && s.step(trace.Rank(id)) || moved
		}
	}
}

// record gives what the recorder would hold of a rank that is killed now.
func (s *simulator) record(id trace.Rank) *trace.Process {
	r := s.ranks[id]
	p := &trace.Process{State: trace.Died, Origin: origin, End: r.since, Alive: at(s.now), Pending: &trace.Pending{Arrivals: map[trace.Rank]int64{}}}
	t := trace.Thread{Last: &trace.Position{Region: region(r.last), Inside: r.inside, Since: r.since}}
	for _, function := range r.called {
		t.Calls = append(t.Calls, trace.Calls{Region: region(function), Count: 1})
	}
	for _, q := range r.awaited {
		t.Last.Awaits = append(t.Last.Awaits, q.Operation)
	}
	p.Threads = []trace.Thread{t}
	for _, q := range r.requests {
		if q.listed {
			p.Pending.Requests = append(p.Pending.Requests, q.Operation)
		}
	}
	for peer := range trace.Rank(len(s.ranks)) {
		p.Messages, p.Pending.Arrivals[peer] = append(p.Messages, trace.Messages{To: peer, Count: r.sent[peer]}), r.arrived[peer]
	}
	for _, comm := range []trace.ObjectID{trace.World, subComm} {
		if slices.Contains(s.comms[comm], id) {
			p.Pending.Objects = append(p.Pending.Objects,
				trace.Membership{Object: comm, Size: int32(len(s.comms[comm])), Collectives: int64(len(r.collectives[comm]))})
		}
	}
	if len(r.program) == 0 {
		p.State, p.Pending = trace.Finished, nil
	}
	return p
}
