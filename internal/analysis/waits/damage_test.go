package waits

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/trace"
)

func warns(t *testing.T, r *Result, words string) {
	t.Helper()
	if !slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.Contains(w, words) }) {
		t.Errorf("no warning has %q: %q", words, r.Warnings)
	}
}

func TestADeadlock(t *testing.T) {
	p := newProgram(3).Init()
	p.Rank(0).Call("MPI_Recv", 1, 5, receive(1)).Enter("MPI_Recv", 6, post(1).With(trace.Unreturned))
	p.Rank(1).Work("solve", 0, 4).Call("MPI_Send", 4, 5, send(0)).Enter("MPI_Ssend", 7, send(2).With(trace.Unreturned))
	p.Rank(2).Enter("MPI_Barrier", 3, joint().With(trace.Unreturned))
	for _, process := range p.Processes {
		process.State = trace.Died
	}
	r := analyse(t, p, Choice{})
	expect(t, "waits", waitsOf(r), times{"late_sender on 0": 3})
	equal(t, "counts", r.Counts, Counts{Matched: 1, UnmatchedSends: 1, UnmatchedReceives: 1, PartialCollectives: 1, Unreturned: 3})
	equal(t, "the path", r.CriticalPath.Length, 7)
	equal(t, "complete", r.Complete, false)
	warns(t, r, "did not finish")
	warns(t, r, "3 calls that never returned")
}

// No program can do this, so one of the two has to be let go.
func TestReceivesThatEachPrecedeTheOthersSend(t *testing.T) {
	p := newProgram(2)
	for rank := range trace.Rank(2) {
		p.Rank(int(rank)).Call("MPI_Recv", 1, 2, receive(1-rank)).Call("MPI_Send", 3, 4, send(1-rank))
	}
	equal(t, "matched", analyse(t, p, Choice{}).Counts.Matched, 2)
}

func TestMembersThatMakeDifferentCalls(t *testing.T) {
	p := newProgram(2)
	p.Rank(0).Call("MPI_Barrier", 1, 9, joint())
	p.Rank(1).Call("MPI_Allreduce", 8, 9, joint())
	r := analyse(t, p, Choice{})
	equal(t, "counts", r.Counts, Counts{MismatchedCollectives: 1})
	equal(t, "waiting", r.Waiting, 0)
}

func TestAMissingRankHoldsNobodyBack(t *testing.T) {
	for name, want := range map[string]times{"MPI_Bcast": {"late_sender on 1": 6}, "MPI_Scan": {"late_sender on 1": 6, "early_scan on 2": 1}} {
		p := newProgram(4)
		p.Recorded = p.Recorded[1:]
		p.Rank(1).Call(name, 1, 2, rooted(0)).Call("MPI_Recv", 2, 9, receive(2))
		p.Rank(2).Call(name, 0, 2, rooted(0)).Call("MPI_Send", 8, 9, send(1))
		p.Rank(3).Call(name, 20, 21, rooted(0))
		r := analyse(t, p, Choice{})
		expect(t, name, waitsOf(r), want)
		equal(t, "counts", r.Counts, Counts{Matched: 1, PartialCollectives: 1})
		warns(t, r, "nothing to read of rank 0")
	}
}

func TestASendInAPauseIsNotTakenForAClockThatIsWrong(t *testing.T) {
	p := newProgram(2)
	p.Rank(0).Call("MPI_Irecv", 0, 1, post(1).As(1)).Call("MPI_Wait", 4, 6, receive(1).As(1)).Call("MPI_Recv", 90, 101, receive(1))
	p.Rank(1).Event(3, trace.Event{Kind: trace.Pause}).Event(50, trace.Event{Kind: trace.Resume}).Call("MPI_Send", 100, 101, send(0))
	r := analyse(t, p, Choice{})
	equal(t, "repairs", r.Counts.Repairs, 0)
	equal(t, "waiting", r.Waiting, 0)
	warns(t, r, "some calls of rank 1 were not traced")
}

func TestTimeInAPauseIsADoubtfulCause(t *testing.T) {
	p := newProgram(2).Init()
	p.Rank(1).Event(0, trace.Event{Kind: trace.Pause}).Event(50, trace.Event{Kind: trace.Resume})
	r := analyse(t, p.Finalize(), Choice{})
	expect(t, "causes", causesOf(r), times{"time that was not traced on 1": 50})
	equal(t, "doubtful", r.Top[0].Doubtful, true)
}

// sweepOf is for looking at what a sweep still holds at its end.
func sweepOf(t *testing.T, p *program) *sweep {
	j := newJob(Choice{}, p.Open(), tuning{memory: 1 << 30, fewestNotes: 100, repair: usualRepair})
	if err := j.read(t.Context()); err != nil {
		t.Fatal(err)
	}
	s, _, err := j.findWaits(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestReceivesWithNoCompletion(t *testing.T) {
	const rounds = 100
	p := newProgram(2)
	for i := range int64(rounds) {
		p.Rank(0).Call("MPI_Irecv", 10*i, 10*i+1, post(trace.NoRank).On(trace.NoObject).As(trace.RequestID(i+1))).Call("MPI_Wait", 10*i+1, 10*i+9)
		p.Rank(1).Call("MPI_Send", 10*i+8, 10*i+9, send(0))
	}
	r := analyse(t, p, Choice{})
	equal(t, "counts", r.Counts, Counts{UnmatchedSends: rounds, UnmatchedReceives: rounds})
	if r.Efficiency != nil || r.IdealNetwork != nil {
		t.Error("time in MPI that may be waiting is taken for the network's")
	}
	warns(t, r, "100 receives with no send or no completion")
	equal(t, "requests that are kept", sweepOf(t, p).ranks[0].requests.open, 0)
}

func TestCollectivesInAnothersPauseAreNotKept(t *testing.T) {
	const rounds = mostAbandoned + 100
	p := newProgram(2)
	for i := range int64(rounds) {
		p.Rank(0).Call("MPI_Barrier", 10*i, 10*i+9, joint())
	}
	p.Rank(1).Event(0, trace.Event{Kind: trace.Pause}).Event(10*rounds, trace.Event{Kind: trace.Resume})
	p.Rank(0).Call("MPI_Barrier", 10*rounds, 10*rounds+9, joint())
	last := joint()
	last.Number, last.Size = rounds, 2
	p.Rank(1).Enter("MPI_Barrier", 10*rounds+5).Event(10*rounds+5, trace.Event(last)).Leave("MPI_Barrier", 10*rounds+9)
	s := sweepOf(t, p)
	equal(t, "counts", s.counts, Counts{Collectives: 1, PartialCollectives: rounds})
	if s.lanes[0].waited != 5 || len(s.abandoned) != mostAbandoned {
		t.Errorf("rank 0 waited for %v, and %d collectives are kept", s.lanes[0].waited, len(s.abandoned))
	}
}

func TestPollsAreNoWaits(t *testing.T) {
	const ms = 1e6
	p := newProgram(2).Init()
	region, site := p.Place("MPI_Test")
	p.Rank(0).Call("MPI_Irecv", 0, 0, post(1).As(1)).Event(0, trace.Event{Kind: trace.Polls, Region: region, Site: site, Number: 9, Bytes: 8 * ms, Received: 10 * ms}).
		Call("MPI_Test", 10*ms, 10*ms, receive(1).As(1))
	p.Rank(1).Call("MPI_Send", 10*ms, 10*ms, send(0))
	r := analyse(t, p, Choice{})
	equal(t, "waiting", r.Waiting, 0)
	warns(t, r, "in tests and probes that do not block")
}

func TestCancellingStopsEachPass(t *testing.T) {
	run := simulate(settings{steps: 300}).program().Open()
	for _, pass := range []string{"reading", "following"} {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		_, err := Choice{Progress: func(doing string, _ float64) {
			if strings.HasPrefix(doing, pass) {
				stop()
			}
		}}.Compute(ctx, run)
		if !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled while %s, it gives %v", pass, err)
		}
	}
}

func TestATemporaryFolderThatIsNotThere(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "gone"))
	if _, err := (Choice{}).compute(t.Context(), chain().Open(), tuning{}); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("the error is %v", err)
	}
}

func TestMessagesDoNotPileUpWhenOneTraceEndsEarly(t *testing.T) {
	const rounds = 100
	for _, isLost := range []bool{false, true} {
		p := newProgram(2)
		for i := range int64(rounds) {
			if p.Rank(0).Call("MPI_Sendrecv", 10*i, 10*i+5, send(1), receive(1)); i == 0 || isLost {
				p.Rank(1).Call("MPI_Sendrecv", 10*i, 10*i+5, send(0), receive(0))
			}
			if i == 0 && isLost {
				p.Rank(1).Event(6, trace.Event{Kind: trace.Lost, Received: 8})
			}
		}
		s, kept := sweepOf(t, p), 0
		for _, c := range s.channels.byKey {
			for m := c.first; m != nil; m = m.next {
				kept++
			}
		}
		if checkMatching(t, p.Open(), &Result{Counts: s.counts}); kept > 2 {
			t.Errorf("%d messages are kept", kept)
		}
	}
}
