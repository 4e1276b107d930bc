package waits

import (
	"math"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/trace"
)

func TestLateSender(t *testing.T) {
	checkExamples(t, []example{
		{"a blocking receive", 2, func(p *program) {
			p.Rank(0).Call("MPI_Recv", 2, 8, receive(1))
			p.Rank(1).Call("MPI_Send", 6, 7, send(0))
		}, times{"late_sender on 0": 4}},
		{"several receives are charged the largest wait", 3, func(p *program) {
			p.Rank(0).Call("MPI_Irecv", 0, 1, post(1).As(1)).Call("MPI_Irecv", 1, 2, post(2).As(2)).
				Call("MPI_Waitall", 2, 10, receive(1).As(1), receive(2).As(2))
			p.Rank(1).Call("MPI_Send", 5, 6, send(0))
			p.Rank(2).Call("MPI_Send", 9, 10, send(0))
		}, times{"late_sender on 0": 7}},
		{"a test never waits", 2, func(p *program) {
			p.Rank(0).Call("MPI_Irecv", 0, 1, post(1).As(1)).Call("MPI_Test", 2, 8, receive(1).As(1))
			p.Rank(1).Call("MPI_Send", 6, 7, send(0))
		}, times{}},
		{"messages that take no time", 3, func(p *program) {
			p.Rank(2).Call("MPI_Send", 6, 6, send(1))
			p.Rank(1).Call("MPI_Recv", 1, 6, receive(2)).Call("MPI_Send", 6, 6, send(0))
			p.Rank(0).Call("MPI_Recv", 2, 6, receive(1))
		}, times{"late_sender on 0": 4, "late_sender on 1": 5}},
		{"receives match in the order of their posting", 2, func(p *program) {
			p.Rank(0).Call("MPI_Irecv", 0, 1, post(1).As(1)).Call("MPI_Irecv", 1, 2, post(1).As(2)).
				Call("MPI_Wait", 4, 10, receive(1).As(2))
			p.Rank(1).Call("MPI_Send", 3, 4, send(0)).Call("MPI_Send", 9, 10, send(0))
		}, times{"late_sender on 0": 5}},
		{"a wildcard takes its place on the channel of what it got", 2, func(p *program) {
			p.Rank(0).Call("MPI_Irecv", 0, 1, post(trace.AnyRank).Tagged(trace.AnyTag).As(1)).
				Call("MPI_Recv", 4, 10, receive(1).Tagged(math.MaxInt32)).Call("MPI_Wait", 10, 11, receive(1).Tagged(math.MaxInt32).As(1))
			p.Rank(1).Call("MPI_Send", 3, 4, send(0).Tagged(math.MaxInt32)).Call("MPI_Send", 9, 10, send(0).Tagged(math.MaxInt32))
		}, times{"late_sender on 0": 5, "wrong_order on 0": 5, "wrong_order_same_source on 0": 5}},
		{"communicators and partitions keep messages apart", 2, func(p *program) {
			other := p.Group(1, 0)
			p.Rank(0).Call("MPI_Recv", 4, 10, receive(1))
			p.Rank(1).Call("MPI_Send", 1, 2, send(0).On(other)).Call("MPI_Start", 2, 3, send(0).With(trace.Partitioned).As(1)).
				Call("MPI_Send", 9, 10, send(0))
		}, times{"late_sender on 0": 5}},
		{"cancelled requests match nothing", 2, func(p *program) {
			p.Rank(0).Call("MPI_Irecv", 0, 1, post(1).As(1)).Call("MPI_Wait", 1, 2, cancel(1)).Call("MPI_Recv", 4, 10, receive(1))
			p.Rank(1).Call("MPI_Isend", 1, 2, send(0).As(1)).Call("MPI_Wait", 2, 3, cancel(1)).Call("MPI_Send", 9, 10, send(0))
		}, times{"late_sender on 0": 5}},
		{"persistent requests", 2, func(p *program) {
			p.Rank(0).Call("MPI_Start", 0, 1, post(1).As(1)).Call("MPI_Wait", 1, 5, receive(1).As(1)).
				Call("MPI_Start", 5, 6, post(1).As(2)).Call("MPI_Wait", 6, 12, receive(1).As(2))
			p.Rank(1).Call("MPI_Start", 3, 4, send(0).As(1)).Call("MPI_Wait", 4, 5, complete(1)).
				Call("MPI_Start", 10, 11, send(0).As(2)).Call("MPI_Wait", 11, 12, complete(2))
		}, times{"late_sender on 0": 2 + 4}},
		{"a probe waits in place of its receive", 2, func(p *program) {
			p.Rank(0).Call("MPI_Probe", 2, 7, probe(1)).Call("MPI_Recv", 7, 8, receive(1))
			p.Rank(1).Call("MPI_Bsend", 6, 8, send(0))
		}, times{"late_sender on 0": 4}},
		{"a probe does not find what an earlier receive takes", 2, func(p *program) {
			p.Rank(0).Call("MPI_Irecv", 0, 1, post(1).As(1)).Call("MPI_Probe", 2, 9, probe(1))
			p.Rank(1).Call("MPI_Send", 4, 5, send(0)).Call("MPI_Send", 8, 9, send(0))
		}, times{"late_sender on 0": 6}},
		{"a probe that claims its message", 2, func(p *program) {
			p.Rank(0).Call("MPI_Mprobe", 2, 7, probe(1).As(1)).Call("MPI_Imrecv", 7, 8, post(1).As(1)).Call("MPI_Wait", 8, 9, receive(1).As(1)).
				Call("MPI_Mprobe", 9, 13, probe(1).As(2)).Call("MPI_Mrecv", 13, 14, receive(1).As(2))
			p.Rank(1).Call("MPI_Send", 6, 7, send(0)).Call("MPI_Send", 12, 13, send(0))
		}, times{"late_sender on 0": 4 + 3}},
		{"a message that one thread claims and another receives", 2, func(p *program) {
			p.Rank(0).Fork().Call("MPI_Mprobe", 2, 7, probe(1).As(1)).Call("MPI_Mprobe", 7, 9, probe(1).As(2))
			p.Rank(0).Call("MPI_Mrecv", 9, 10, receive(1).As(1)).Call("MPI_Imrecv", 10, 11, post(1).As(2)).Call("MPI_Wait", 11, 12, receive(1).As(2))
			p.Rank(1).Call("MPI_Send", 6, 7, send(0)).Call("MPI_Send", 8, 9, send(0))
		}, times{"late_sender on 0": 4 + 1}},
		{"threads wait side by side", 2, func(p *program) {
			p.Rank(0).Fork().Call("MPI_Recv", 1, 7, receive(1))
			p.Rank(0).Call("MPI_Recv", 2, 10, receive(1))
			p.Rank(1).Call("MPI_Send", 6, 7, send(0)).Call("MPI_Send", 9, 10, send(0))
		}, times{"late_sender on 0": 5 + 7}},
		{"wildcards that another thread ends", 2, func(p *program) {
			p.Rank(0).Fork().Call("MPI_Irecv", 0, 1, post(trace.AnyRank).As(1)).Call("MPI_Wait", 8, 13, receive(1).As(2))
			p.Rank(0).Call("MPI_Irecv", 1, 2, post(trace.AnyRank).As(2)).Call("MPI_Wait", 2, 7, receive(1).As(1))
			p.Rank(1).Call("MPI_Send", 6, 7, send(0)).Call("MPI_Send", 12, 13, send(0))
		}, times{"late_sender on 0": 4 + 4}},
		{"a message to oneself", 1, func(p *program) {
			p.Rank(0).Call("MPI_Sendrecv", 1, 5, send(0), receive(0))
		}, times{}},
	})
}

func TestLateReceiver(t *testing.T) {
	checkExamples(t, []example{
		{"a synchronous send", 2, func(p *program) {
			p.Rank(0).Call("MPI_Ssend", 1, 7, send(1).With(trace.Synchronous))
			p.Rank(1).Call("MPI_Recv", 5, 7, receive(0))
		}, times{"late_receiver on 0": 4}},
		{"a send that was buffered", 2, func(p *program) {
			p.Rank(0).Call("MPI_Send", 1, 2, send(1))
			p.Rank(1).Call("MPI_Recv", 5, 7, receive(0))
		}, times{}},
		{"several sends are charged the largest wait, until the posting", 3, func(p *program) {
			p.Rank(0).Call("MPI_Isend", 0, 1, send(1).As(1)).Call("MPI_Isend", 1, 2, send(2).As(2)).Call("MPI_Waitall", 2, 10, complete(1), complete(2))
			p.Rank(1).Call("MPI_Recv", 5, 6, receive(0))
			p.Rank(2).Call("MPI_Irecv", 7, 8, post(0).As(1)).Call("MPI_Wait", 9, 10, receive(0).As(1))
		}, times{"late_receiver on 0": 5}},
		{"a call with a late sender has no late receiver", 3, func(p *program) {
			p.Rank(0).Call("MPI_Sendrecv", 1, 9, send(1), receive(2))
			p.Rank(1).Call("MPI_Recv", 7, 9, receive(0))
			p.Rank(2).Call("MPI_Send", 3, 4, send(0))
		}, times{"late_sender on 0": 2}},
	})
}

func TestWrongOrder(t *testing.T) {
	checkExamples(t, []example{
		{"from one source", 2, func(p *program) {
			p.Rank(0).Call("MPI_Recv", 2, 6, receive(1).Tagged(2)).Call("MPI_Recv", 6, 7, receive(1).Tagged(1))
			p.Rank(1).Call("MPI_Send", 1, 2, send(0).Tagged(1)).Call("MPI_Send", 5, 6, send(0).Tagged(2))
		}, times{"late_sender on 0": 3, "wrong_order on 0": 3, "wrong_order_same_source on 0": 3}},
		{"from others, which counts once", 3, func(p *program) {
			p.Rank(0).Call("MPI_Recv", 2, 6, receive(1)).Call("MPI_Recv", 6, 7, receive(2)).Call("MPI_Recv", 7, 8, receive(2))
			p.Rank(1).Call("MPI_Send", 5, 6, send(0))
			p.Rank(2).Call("MPI_Send", 0, 1, send(0)).Call("MPI_Send", 1, 2, send(0))
		}, times{"late_sender on 0": 3, "wrong_order on 0": 3, "wrong_order_different_source on 0": 3}},
	})
}

// A script is held back only so far for the sake of an open request.
func TestAWildcardThatEndsMuchLater(t *testing.T) {
	const calls = mostHeld/16 + 1
	p := newProgram(2)
	p.Rank(0).Call("MPI_Irecv", 0, 1, post(trace.AnyRank).As(1)).Enter("MPI_Waitall", 1)
	p.Add(0, 0, slices.Repeat([]trace.Event{{Kind: trace.Complete, Time: 1, Request: 1 << 59, Tag: math.MaxInt32, Object: trace.World}}, calls)...)
	p.Rank(0).Leave("MPI_Waitall", 2).Call("MPI_Wait", 2, 8, receive(1).As(1))
	p.Rank(1).Call("MPI_Send", 6, 7, send(0))
	expect(t, "waits", waitsOf(analyse(t, p, Choice{})), times{"late_sender on 0": 4})
}
