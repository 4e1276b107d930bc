package match_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/trace"
)

// describe writes "1>11" for a message, "1?11" for a doubtful one, and "1:cause" for what is unmatched.
func (j joined) describe() string {
	var parts []string
	for _, m := range j.messages {
		parts = append(parts, fmt.Sprint(m.Send.Post.Site, map[bool]string{false: ">", true: "?"}[m.Doubtful], m.Receive.Post.Site))
	}
	for _, u := range j.unmatched {
		parts = append(parts, fmt.Sprint(u.Post.Site, ":", []string{"alone", "unfinished", "gap", "wildcard", "foreign", "unknown"}[u.Cause]))
	}
	return strings.Join(parts, " ")
}

// In these, rank 0 (s) and rank 2 (x) send, with labels from 1. Rank 1 (r) receives, with labels from 11.
var messageCases = []struct {
	name, want string
	build      func(s, r, x actor)
}{
	{"tags, sources and communicators are apart", "1>14 2>13 3>12 4>11", func(s, r, x actor) {
		s.send(1, 1, 0)
		s.send(2, 1, 5)
		x.send(3, 1, 0)
		s.call("MPI_Send", 4, over(message(trace.Send, 1, 0, 0), 9))
		r.call("MPI_Recv", 11, over(message(trace.Receive, 0, 0, 0), 9))
		r.recv(12, 2, 0)
		r.recv(13, 0, 5)
		r.recv(14, 0, 0)
	}},
	{"posting gives the order, and a wildcard its real envelope", "1>11 2>12 3>13", func(s, r, _ actor) {
		r.irecv(11, trace.AnyRank, trace.AnyTag)
		r.irecv(12, 0, 7)
		s.isend(1, 1, 7)
		s.send(2, 1, 7)
		s.send(3, 1, 7)
		s.call("MPI_Wait", 0, ends(trace.Complete, 1))
		r.recv(13, 0, 7)
		r.arrive(12, 0, 7)
		r.arrive(11, 0, 7)
	}},
	{"a rank sends to itself", "1>11", func(_, r, _ actor) {
		r.isend(1, 1, 0)
		r.recv(11, 1, 0)
	}},
	{"threads are ordered by time, and end each other's requests", "1>11 2>12", func(s, r, _ actor) {
		s.on(0, 1).send(1, 1, 0)
		s.send(2, 1, 0)
		r.on(1, 1).irecv(11, trace.AnyRank, 0)
		r.recv(12, 0, 0)
		r.arrive(11, 0, 0)
	}},
	{"a blocking receive takes its place on entry", "1>11 2>12", func(s, r, _ actor) {
		r.on(1, 1).enter("MPI_Recv", 11)
		s.send(1, 1, 0)
		s.send(2, 1, 0)
		r.recv(12, 0, 0)
		r.on(1, 1).finish("MPI_Recv", 11, message(trace.Receive, 0, 0, 0))
	}},
	{"a claim takes the place, and a plain probe none", "1>11 2>12 3>13", func(s, r, _ actor) {
		s.send(1, 1, 0)
		s.send(2, 1, 0)
		s.send(3, 1, 0)
		r.call("MPI_Probe", 20, message(trace.Probe, 0, 0, 0))
		r.call("MPI_Mprobe", 11, message(trace.Probe, 0, 0, 11))
		r.on(1, 1).call("MPI_Mprobe", 12, message(trace.Probe, 0, 0, 12))
		r.recv(13, 0, 0)
		r.call("MPI_Imrecv", 21, message(trace.Post, 0, 0, 12))
		r.arrive(12, 0, 0)
		r.call("MPI_Mrecv", 22, message(trace.Receive, 0, 0, 11))
	}},
	{"a claim is one receive, whichever thread posts it", "1>11 2:alone", func(s, r, _ actor) {
		s.send(1, 1, 0)
		s.send(2, 1, 0)
		r.call("MPI_Mprobe", 11, message(trace.Probe, 0, 0, 11))
		r.on(1, 1).call("MPI_Imrecv", 21, message(trace.Post, 0, 0, 11))
		r.arrive(11, 0, 0)
	}},
	{"what is cancelled takes no place", "2>13", func(s, r, _ actor) {
		s.isend(1, 1, 0)
		r.irecv(11, 0, 0)
		r.irecv(12, trace.AnyRank, 0)
		s.send(2, 1, 0)
		r.recv(13, 0, 0)
		s.on(0, 1).call("MPI_Wait", 0, ends(trace.Cancel, 1))
		r.call("MPI_Waitall", 0, ends(trace.Cancel, 11), ends(trace.Cancel, 12))
	}},
	{"a definite receive holds its place however it ends", "1>11 2>12 3>13 4>14", func(s, r, _ actor) {
		r.irecv(11, 0, 0)
		r.call("MPI_Request_free", 0, ends(trace.Abandon, 11))
		r.call("MPI_Isendrecv", 12, sized(with(message(trace.Post, 0, 0, 12), trace.Assumed), 99))
		r.call("MPI_Wait", 0, ends(trace.Complete, 12))
		r.irecv(13, 0, 0)
		for site := range label(4) {
			s.send(site+1, 1, 0)
		}
		r.recv(14, 0, 0)
	}},
	{"a wildcard that never resolves casts doubt on what it could disturb", "1>11 2?13 4>14 3:wildcard 12:wildcard", func(s, r, _ actor) {
		s.send(1, 1, 0)
		r.recv(11, 0, 0)
		r.irecv(12, trace.AnyRank, 0)
		s.send(2, 1, 0)
		s.send(3, 1, 0)
		s.send(4, 1, 1)
		r.recv(13, 0, 0)
		r.recv(14, 0, 1)
	}},
	{"partitioned messages match only each other", "1>12 2>11", func(s, r, _ actor) {
		s.call("MPI_Start", 1, with(message(trace.Send, 1, 0, 1), trace.Partitioned))
		s.send(2, 1, 0)
		r.recv(11, 0, 0)
		r.call("MPI_Start", 12, with(message(trace.Post, 0, 0, 12), trace.Partitioned|trace.Assumed))
		r.call("MPI_Wait", 0, ends(trace.Complete, 12))
	}},
	{"a truncated message takes part", "1>11 2>12", func(s, r, _ actor) {
		s.call("MPI_Send", 1, sized(message(trace.Send, 1, 0, 0), 8))
		s.send(2, 1, 0)
		r.call("MPI_Recv", 11, with(message(trace.Receive, 0, 0, 0), trace.Failed))
		r.recv(12, 0, 0)
	}},
	{"sizes that differ cast doubt", "1?11", func(s, r, _ actor) {
		s.call("MPI_Send", 1, sized(message(trace.Send, 1, 0, 0), 8))
		r.call("MPI_Recv", 11, sized(message(trace.Receive, 0, 0, 0), 4))
	}},
	{"ends that cannot be matched", "1:foreign 2:unknown 3:unknown 4:unknown 11:foreign 12:unknown", func(s, r, _ actor) {
		s.send(1, trace.OtherJob, 0)
		s.send(2, trace.NoRank, 0)
		s.send(3, 77, 0)
		s.call("MPI_Send", 4, over(message(trace.Send, 1, 0, 0), trace.NoObject))
		r.recv(11, trace.OtherJob, 0)
		r.call("MPI_Recv", 12, over(message(trace.Receive, 0, 0, 0), trace.NoObject))
	}},
	{"the program's faults differ from a rank's death", "1:alone 2:unfinished 11:alone 12:unfinished", func(s, r, x actor) {
		s.send(1, 1, 0)
		s.send(2, 2, 0)
		r.irecv(11, 0, 1)
		r.irecv(12, 2, 1)
		x.Processes[2].State = trace.Died
	}},
	{"nothing matches after a loss on any thread", "1>11 4>13 2:gap 3:gap 12:gap", func(s, r, x actor) {
		s.send(1, 1, 0)
		s.on(0, 1).mark(event{Kind: trace.Lost})
		s.send(2, 1, 0)
		s.send(3, 1, 1)
		x.send(4, 1, 0)
		r.recv(11, 0, 0)
		r.recv(12, 0, 0)
		r.recv(13, 2, 0)
	}},
	{"nothing matches after tracing stopped", "1>11 2:gap 12:gap", func(s, r, _ actor) {
		s.send(1, 1, 0)
		s.send(2, 1, 0)
		r.recv(11, 0, 0)
		r.Processes[1].Trace = &trace.Extent{Stopped: "the disk is full", StoppedAt: r.now}
		r.recv(12, 0, 0)
	}},
	{"a request that ends in a gap may have been cancelled", "1?11 2?12", func(s, r, _ actor) {
		s.isend(1, 1, 0)
		s.send(2, 1, 0)
		s.mark(event{Kind: trace.Lost})
		r.recv(11, 0, 0)
		r.recv(12, 0, 0)
	}},
	{"a missing rank is a gap", "1:gap 11:gap", func(s, r, _ actor) {
		s.send(1, 2, 0)
		r.recv(11, 2, 0)
		s.Recorded = s.Recorded[:2]
	}},
	{"a pause on either end casts doubt", "1>11 2?12 13:gap", func(s, r, _ actor) {
		s.send(1, 1, 0)
		s.mark(event{Kind: trace.Pause})
		s.mark(event{Kind: trace.Resume})
		s.send(2, 1, 0)
		r.recv(11, 0, 0)
		r.recv(12, 0, 0)
		r.recv(13, 0, 0)
	}},
	{"a receive posted in a pause takes its place there", "1?11 2?12", func(s, r, _ actor) {
		r.on(1, 1).mark(event{Kind: trace.Pause})
		r.on(1, 1).mark(event{Kind: trace.Resume})
		s.send(1, 1, 0)
		s.send(2, 1, 0)
		r.recv(12, 0, 0)
		r.arrive(11, 0, 0)
		r.call("MPI_Wait", 0, ends(trace.Complete, 99))
	}},
	{"a receive that began unseen for no known reason casts doubt", "1?11 2?12", func(s, r, _ actor) {
		s.send(1, 1, 0)
		s.send(2, 1, 0)
		r.recv(11, 0, 0)
		r.arrive(12, 0, 0)
	}},
	{"a receive that never returned casts doubt on what it awaited", "1?12 2>13", func(s, r, _ actor) {
		r.on(1, 1).enter("MPI_Recv", 11)
		r.Processes[1].Threads[1].Last = &trace.Position{
			Region: r.region("MPI_Recv"), Inside: true, Since: r.now,
			Awaits: []trace.Operation{{Kind: trace.Receiving, Object: trace.World, Peer: trace.AnyRank}},
		}
		s.send(1, 1, 0)
		s.send(2, 1, 1)
		r.recv(12, 0, 0)
		r.recv(13, 0, 1)
	}},
	{"a great many wildcards still cast their doubt", "1?11", func(s, r, _ actor) {
		for tag := range int32(100) {
			r.irecv(label(100+tag), trace.AnyRank, tag)
		}
		s.send(1, 1, 99)
		r.recv(11, 0, 99)
	}},
}

func TestMessageRules(t *testing.T) {
	for _, c := range messageCases {
		t.Run(c.name, func(t *testing.T) {
			b := newBuilder(3)
			c.build(b.on(0, 0), b.on(1, 0), b.on(2, 0))
			for _, memory := range []int64{0, 1} {
				got, _, _ := strings.Cut(mustJoin(t, b.Open(), match.Options{Memory: memory}).describe(), " 100:")
				if got != c.want {
					t.Errorf("with Memory %d: got %q, want %q", memory, got, c.want)
				}
			}
		})
	}
}

func TestMessageHasTheCallsOfBothEnds(t *testing.T) {
	b := newBuilder(2)
	b.Regions = append(b.Regions, trace.Region{Name: "main"})
	b.on(0, 0).enter("main", 0) // at 10
	b.on(1, 1).irecv(11, trace.AnyRank, 3)
	b.on(0, 0).enter("MPI_Ssend", 1) // at 30; it never returns
	b.Add(0, 0, event{Kind: trace.Send, Time: 30, Object: trace.World, Peer: 1, Tag: 3, Bytes: 64, Flags: trace.Synchronous})
	b.on(1, 0).call("MPI_Wait", 12, sized(with(message(trace.Receive, 0, 3, 11), trace.AnySourceAsked), 64))

	ssend := match.Call{Enter: 30, Leave: trace.EndOfTime, Region: b.region("MPI_Ssend"), Site: 1}
	want := []match.Message{{
		Object: trace.World, Tag: 3,
		Send: match.End{Post: ssend, Done: ssend, Bytes: 64, Flags: trace.Synchronous, Seen: match.Posted},
		Receive: match.End{
			Post:  match.Call{Enter: 20, Leave: 25, Thread: 1, Region: b.region("MPI_Irecv"), Site: 11},
			Done:  match.Call{Enter: 40, Leave: 45, Region: b.region("MPI_Wait"), Site: 12},
			Bytes: 64, Rank: 1, Flags: trace.AnySourceAsked, Seen: match.Posted | match.Requested | match.Completed,
		},
	}}
	if got := mustJoin(t, b.Open(), match.Options{}).messages; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestSummary(t *testing.T) {
	b := newBuilder(3)
	s, r := b.on(0, 0), b.on(1, 0)
	r.recv(11, 0, 0) // ends before its send begins
	s.send(1, 1, 0)
	s.send(2, 2, 4)
	s.send(3, 1, 5)
	s.send(3, 1, 6)
	r.irecv(12, 0, 7)
	r.irecv(13, 0, 8) // is posted before its send, and never ends
	s.call("MPI_Send", 4, message(trace.Send, 1, 8, 0))
	b.Processes[2].Trace = nil

	send, irecv := b.region("MPI_Send"), b.region("MPI_Irecv")
	want := &match.Summary{
		Matched: 2, Backwards: 1, UnmatchedSends: 3, UnmatchedReceives: 1, IncompleteRanks: 1,
		SendsByCause:    [match.Causes]int64{match.NoPartner: 2, match.NotRecorded: 1},
		ReceivesByCause: [match.Causes]int64{match.NoPartner: 1},
		Examples: []match.Example{
			{Direction: trace.Sent, Region: send, Site: 3, Time: 40, Peer: 1, Tag: 5, Object: trace.World},
			{Direction: trace.Received, Rank: 1, Region: irecv, Site: 12, Time: 60, Tag: 7, Object: trace.World},
			{Direction: trace.Sent, Cause: match.NotRecorded, Region: send, Site: 2, Time: 30, Peer: 2, Tag: 4, Object: trace.World},
		},
	}
	if got, err := match.Count(t.Context(), b.Open()); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v, %v\nwant %+v", got, err, want)
	}
}

func collective(number int64, root trace.Rank) event {
	return event{Kind: trace.Collective, Object: trace.World, Number: number, Peer: root, Size: 2}
}

func TestCollectiveRules(t *testing.T) {
	const none = trace.NoRank
	start := func(n int32) event { e := collective(0, none); e.Tag = n; return e }
	type counts struct{ whole, partial, mismatched int64 }
	for _, c := range []struct {
		name    string
		callA   string
		a       event
		callB   string
		b       event
		outcome counts
	}{
		{"whole", "MPI_Bcast", collective(4, 1), "MPI_Bcast", collective(4, 1), counts{whole: 1}},
		{"other numbers", "MPI_Bcast", collective(4, 1), "MPI_Bcast", collective(5, 1), counts{partial: 2}},
		{"other communicators", "MPI_Bcast", collective(4, 1), "MPI_Bcast", over(collective(4, 1), 9), counts{partial: 2}},
		{"unknown communicators", "MPI_Bcast", over(collective(4, 1), 0), "MPI_Bcast", over(collective(4, 1), 0), counts{partial: 2}},
		{"other calls", "MPI_Bcast", collective(4, 1), "MPI_Reduce", collective(4, 1), counts{mismatched: 1}},
		{"other roots", "MPI_Bcast", collective(4, 1), "MPI_Bcast", collective(4, 0), counts{mismatched: 1}},
		{"no root named", "MPI_Bcast", with(collective(4, none), trace.Inter), "MPI_Bcast", with(collective(4, 1), trace.Inter), counts{whole: 1}},
		{"either start", "MPI_Start", start(1), "MPI_Startall", start(1), counts{whole: 1}},
		{"other starts", "MPI_Start", start(1), "MPI_Start", start(2), counts{partial: 2}},
		{"either initialiser", "MPI_Init", collective(0, none), "MPI_Init_thread", collective(0, none), counts{whole: 1}},
	} {
		b := newBuilder(2)
		b.on(0, 0).mark(event{Kind: trace.Lost}) // which does not matter
		b.on(0, 0).call(c.callA, 1, c.a)
		b.on(1, 0).call(c.callB, 2, c.b)
		j := mustJoin(t, b.Open(), match.Options{})
		if got := (counts{j.Collectives, j.PartialCollectives, j.MismatchedCollectives}); got != c.outcome {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.outcome)
		}
	}
}

func TestCollectiveHasItsParticipants(t *testing.T) {
	b := newBuilder(2)
	var want []match.Participant
	for rank := range trace.Rank(2) {
		e := collective(6, 1)
		e.Request, e.Bytes, e.Received = 5, 8, 16*int64(rank)
		b.on(rank, 0).call("MPI_Igather", 1, e)
		b.on(rank, 1).call("MPI_Wait", 2, ends(trace.Complete, 5))
		want = append(want, match.Participant{Received: e.Received, Root: 1, End: match.End{
			Post:  match.Call{Enter: b.now - 10, Leave: b.now - 5, Region: b.region("MPI_Igather"), Site: 1},
			Done:  match.Call{Enter: b.now, Leave: b.now + 5, Thread: 1, Region: b.region("MPI_Wait"), Site: 2},
			Bytes: 8, Rank: rank, Seen: match.Posted | match.Requested | match.Completed,
		}})
	}
	got := mustJoin(t, b.Open(), match.Options{}).collectives
	if !reflect.DeepEqual(got, []match.Collective{{Participants: want, Object: trace.World, Number: 6, Size: 2}}) {
		t.Errorf("got %+v\nwant participants %+v", got, want)
	}
}
