package status

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

type processes = []*trace.Process

func said(s *Status) string {
	text := s.Headline
	for _, f := range s.Findings {
		text += "\n" + f.Kind + ": " + f.Text
	}
	return text
}

func TestWaits(t *testing.T) {
	const none, anyone, window = trace.NoRank, trace.AnyRank, trace.ObjectID(9)
	polling := func(lastPoll time.Duration) edit {
		return func(p *trace.Process) {
			since(lastPoll)(p)
			last := p.Threads[0].Last
			last.Inside, last.Polling, last.PollingSince = false, true, trace.Time(entered)
		}
	}
	concurrent := edit(func(p *trace.Process) { p.Concurrent = true })
	thread := func(other *trace.Process, ended bool) edit {
		return func(p *trace.Process) {
			p.Threads = append(p.Threads, trace.Thread{Last: other.Threads[0].Last, Ended: ended})
		}
	}
	holds := func(target trace.Rank) edit {
		return func(p *trace.Process) {
			made(window, 0)(p)
			p.Pending.Locks = []trace.HeldLock{{Object: window, Target: target, Exclusive: true}}
		}
	}
	rma := func(kind trace.OperationKind, peer trace.Rank) trace.Operation {
		return trace.Operation{Kind: kind, Object: window, Peer: peer}
	}
	brief, unseen, running := aliveUntil(entered+time.Second/2), state(trace.Unfinished), state(trace.Running)
	ibarrier := trace.Operation{Kind: trace.Joining, Object: trace.World, Peer: none, Region: region("MPI_Ibarrier")}

	for _, c := range []struct {
		name  string
		ranks processes
		// want is the cycles, the ranks held up, the possible cycle, and for whom each rank waits.
		want, says string
	}{
		{"a cycle and those behind it", processes{barrier(), receiving(3), barrier(), receiving(1), receiving(1)},
			"[[1 3]] [0 2 4] [] [[1 3 4] [3] [1 3 4] [1] [1]]", "Deadlock: ranks 1,3 were waiting for each other, and ranks 0,2,4 were held up."},
		{"separate cycles", processes{receiving(1), receiving(0), receiving(3), receiving(4), receiving(2), receiving(5)},
			"[[2 3 4] [0 1] [5]] [] [] [[1] [0] [3] [4] [2] [5]]", "waiting for itself"},
		{"a suspended rank that has its message", processes{receiving(1, running, got(1, 0), edit(func(p *trace.Process) { p.Suspended = true })),
			receiving(0, running, sent(0, 1))}, "[] [] [] [[1] [0]]", "no deadlock"},
		{"a chain to a slow rank", processes{receiving(1, running), receiving(2, running), outside(running)},
			"[] [] [] [[1] [2] []]", "slow_rank: Rank 2 is outside MPI after MPI_Init at app.c:7, for 50.0 s."},
		{"a halo whose fast neighbour is a step ahead", processes{
			in("MPI_Waitall", from(1, 0), from(2, 0), to(1, 0), to(2, 0), sent(1, 1), sent(2, 1)),
			receiving(0, sent(0, 1), got(0, 1)), outside()}, "[] [] [] [[2] [0] []]", ""},
		{"a waitall is stuck by one of its receives", processes{in("MPI_Waitall", from(1, 0), from(2, 0)), receiving(0), outside()},
			"[[0 1]] [] [] [[1 2] [0] []]", ""},
		{"a waitany is not", processes{in("MPI_Waitany", from(1, 0), from(2, 0)), receiving(0), outside()}, "[] [] [] [[1 2] [0] []]", ""},
		{"two receives and one message", processes{in("MPI_Waitall", from(1, 0), from(1, 0), brief), receiving(0, sent(0, 1), brief)},
			"[[0 1]] [] [] [[1] [0]]", ""},
		{"any source with a slow sender", processes{receiving(anyone), receiving(0), outside()}, "[] [] [] [[1 2] [0] []]", ""},
		{"any source with none", processes{receiving(anyone), receiving(0), finished()}, "[[0 1]] [] [] [[1] [0] []]", ""},
		{"any source behind a cycle", processes{receiving(anyone), receiving(3), receiving(anyone), receiving(1)},
			"[[1 3]] [0 2] [] [[1 2 3] [3] [0 1 3] [1]]", ""},
		{"any source when all have finished", processes{receiving(anyone), finished()}, "[] [0] [] [[1] []]", "Rank 1 got through MPI_Finalize"},
		{"a long transfer", processes{in("MPI_Send", to(1, 0)), receiving(0)}, "[] [] [] [[1] [0]]", ""},
		{"a send to a posted receive", processes{in("MPI_Send", to(1, 5)), barrier(posted(from(0, 5)))}, "[] [] [] [[1] [0]]", ""},
		{"a send to a receive of a claimed message", processes{in("MPI_Send", to(1, 5)),
			barrier(posted(trace.Operation{Kind: trace.Opaque, Peer: none}))}, "[] [] [0 1] [[1] [0]]", ""},
		{"send against send", processes{in("MPI_Send", to(1, 0)), in("MPI_Send", to(0, 0))}, "[[0 1]] [] [] [[1] [0]]", "MPI_Sendrecv"},
		{"send against send, briefly", processes{in("MPI_Send", to(1, 0), brief), in("MPI_Send", to(0, 0))}, "[] [] [] [[1] [0]]", ""},
		{"tags differ", processes{in("MPI_Send", to(1, 5)), receiving(0)},
			"[[0 1]] [] [] [[1] [0]]", "Rank 0 sends to rank 1 with tag 5, but the receive asks for tag 0."},
		{"a halo with a wrong tag", processes{in("MPI_Waitall", from(1, 9), to(1, 0), sent(1, 1)), in("MPI_Waitall", from(0, 9), to(0, 0), sent(0, 1))},
			"[[0 1]] [] [] [[1] [0]]", "Rank 1 sends to rank 0 with tag 0, but the receive asks for tag 9."},
		{"the same when the sends are over", processes{barrier(sent(1, 1), got(1, 1)),
			in("MPI_Waitall", from(2, 9), from(0, 0), to(0, 0), to(2, 0), sent(0, 1), sent(2, 1)), barrier(sent(1, 1), got(1, 1))},
			"[[0 1 2]] [] [] [[1] [0 2] [1]]", "(tag 9 from rank 2, tag 0 from rank 0), but not all are taken"},
		{"communicators differ", processes{in("MPI_Send", on(2, to(1, 0))), receiving(0)}, "[[0 1]] [] [] [[1] [0]]", "on another"},
		{"an eager send with the wrong tag", processes{receiving(1, sent(1, 1)), receiving(0)},
			"[[0 1]] [] [] [[1] [0]]", "Rank 1 has 1 message from rank 0 that its receive"},
		{"the message came after the receiver's death", processes{receiving(1, sent(1, 1), since(59500*time.Millisecond)), receiving(0)},
			"[] [] [] [[1] [0]]", ""},
		{"a buffered send may still be moving", processes{receiving(1, sent(1, 1), edit(func(p *trace.Process) {
			p.Threads[0].Calls = []trace.Calls{{Region: region("MPI_Bsend")}}
		})), receiving(0)}, "[] [] [0 1] [[1] [0]]", ""},
		{"counts are of no use after a pause", processes{receiving(1, brief, edit(func(p *trace.Process) { p.Paused = 1 })), receiving(0)},
			"[] [] [] [[1] [0]]", ""},
		{"a receive that failed at once", processes{receiving(1, diedAt(entered+time.Millisecond)), receiving(0, diedAt(time.Minute))},
			"[] [] [] [[1] [0]]", "Rank 0 died first, in MPI_Recv"},
		{"a finished peer", processes{receiving(1), finished(), receiving(0)}, "[] [0 2] [] [[1] [] [0]]", "Hung: ranks 0,2"},
		{"a finalising peer", processes{receiving(1), finalize(), finalize()}, "[[0 1]] [2] [] [[1] [0] [0]]", ""},

		{"all in one collective", processes{barrier(), barrier(), barrier()}, "[] [] [] [[] [] []]", ""},
		{"one is late for it", processes{barrier(), outside(), barrier()}, "[] [] [] [[1] [] [1]]", "which rank 1 has not entered"},
		{"one waits for a member instead", processes{barrier(), receiving(0), barrier()}, "[[0 1]] [2] [] [[1] [0] [1]]", ""},
		{"another function", processes{barrier(), collective("MPI_Allreduce", trace.World, 0, none), barrier()},
			"[[0 1 2]] [] [] [[1] [0 2] [1]]", "ranks 0,2 called MPI_Barrier at app.c:7; rank 1 called MPI_Allreduce at app.c:7"},
		{"one skips it", processes{barrier(), finalize()}, "[[0 1]] [] [] [[1] [0]]", "rank 1 called MPI_Finalize"},
		{"one passed it with another function", processes{barrier(), collective("MPI_Finalize", trace.World, 1, none)},
			"[[0 1]] [] [] [[1] [0]]", "rank 1 made another collective call in its place"},
		{"another root", processes{collective("MPI_Bcast", trace.World, 0, 1), collective("MPI_Bcast", trace.World, 0, 0)},
			"[[0 1]] [] [] [[1] [0]]", "with root 1; rank 1 called MPI_Bcast at app.c:7 with root 0"},
		{"another communicator", processes{barrier(made(2, 0)), collective("MPI_Barrier", 2, 0, none)},
			"[[0 1]] [] [] [[1] [0]]", "on another communicator"},
		{"a member has freed the communicator", processes{finalize(), finalize(), in("MPI_Barrier", edit(func(p *trace.Process) {
			p.Pending.Objects = []trace.Membership{{Object: 2, Size: 2, Collectives: 1}}
		}), trace.Operation{Kind: trace.Joining, Object: 2, Peer: none, Region: region("MPI_Barrier")})},
			"[] [] [0 1 2] [[2] [2] []]", "1 cannot be named"},
		{"a broadcast needs only its root", processes{collective("MPI_Bcast", trace.World, 0, 2), receiving(0), outside()},
			"[] [] [] [[2] [0] []]", ""},
		{"a scan needs only some", processes{outside(), collective("MPI_Scan", trace.World, 0, none), receiving(1)}, "[] [] [] [[] [0 2] [1]]", "only some of them"},
		{"a nonblocking barrier that a slow rank has entered", processes{in("MPI_Wait", ibarrier, made(trace.World, 1)),
			outside(posted(ibarrier), made(trace.World, 1))}, "[] [] [] [[1] []]", ""},

		{"polling loops", processes{in("MPI_Test", from(1, 0), polling(time.Minute)), receiving(0)}, "[] [] [0 1] [[1] [0]]", "gives up"},
		{"polls and then work", processes{in("MPI_Test", from(1, 0), polling(20*time.Second)), receiving(0)}, "[] [] [] [[] [0]]", ""},
		{"one thread, though more are allowed", processes{receiving(1, concurrent), receiving(0, concurrent)}, "[[0 1]] [] [] [[1] [0]]", "mpi4py"},
		{"a thread outside MPI", processes{receiving(1, concurrent, thread(outside(), false)), receiving(0)}, "[] [] [0 1] [[1] [0]]", ""},
		{"a thread that has ended", processes{receiving(1, concurrent, thread(outside(), true)), receiving(0)}, "[[0 1]] [] [] [[1] [0]]", ""},
		{"threads that take turns", processes{receiving(1, thread(outside(), false)), receiving(0)}, "[[0 1]] [] [] [[1] [0]]", ""},
		{"a thread that waits for a slow rank", processes{receiving(1, concurrent, thread(receiving(2), false)), receiving(0), outside()},
			"[] [] [] [[1 2] [0] []]", ""},

		{"locks in opposite orders", processes{in("MPI_Win_lock", rma(trace.Locking, 1), holds(0)), in("MPI_Win_lock", rma(trace.Locking, 0), holds(1))},
			"[[0 1]] [] [] [[1] [0]]", ""},
		{"starts before posts", processes{in("MPI_Win_start", rma(trace.Entering, 1)), in("MPI_Win_start", rma(trace.Entering, 0))},
			"[[0 1]] [] [] [[1] [0]]", ""},
		{"a start that meets its post", processes{in("MPI_Win_start", rma(trace.Entering, 1)), in("MPI_Win_wait", rma(trace.Exposing, 0))},
			"[] [] [] [[1] [0]]", ""},

		{"counts hold on other hosts", processes{receiving(1, unseen, brief), receiving(0, unseen, brief)}, "[[0 1]] [] [] [[1] [0]]", "49.5 s old"},
		{"time there has to outlast the file system's lag", processes{
			in("MPI_Send", to(1, 0), unseen, aliveUntil(30*time.Second)), in("MPI_Send", to(0, 0), unseen, brief)}, "[] [] [] [[1] [0]]", ""},
		{"and does", processes{in("MPI_Send", to(1, 0), unseen), in("MPI_Send", to(0, 0), unseen, brief)}, "[[0 1]] [] [] [[1] [0]]", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := diagnoseOnce(t, build(c.ranks...))
			var waiting [][]trace.Rank
			for _, p := range s.Positions {
				waiting = append(waiting, p.Waiting.Ranks())
			}
			if have := fmt.Sprint(s.Cycles, s.HeldUp, s.Possible, waiting); have != c.want || !strings.Contains(said(s), c.says) {
				t.Errorf("have %s\nwant %s and %q in:\n%s", have, c.want, c.says, said(s))
			}
		})
	}
}

func TestUnrecordedRankMayYetAct(t *testing.T) {
	run := build(receiving(trace.AnyRank), receiving(0), outside())
	run.Recorded = run.Recorded[:2]
	if s := diagnoseOnce(t, run); s.Cycles != nil || s.Positions[2].State != "" || !strings.Contains(said(s), "no readable recording of rank 2") {
		t.Error(said(s))
	}
}

func TestRunningJobIsReadTwice(t *testing.T) {
	running := state(trace.Running)
	stuck := func(parts ...any) processes {
		return processes{receiving(1, running), receiving(0, append(parts, running)...)}
	}
	if s, slept := diagnoseEach(t, build(stuck()...)); s.Verdict != Deadlock || slept == 0 {
		t.Errorf("after %v: %s", slept, said(s))
	}
	if s, _ := diagnoseEach(t, build(stuck()...), build(stuck(since(20*time.Second))...)); s.Verdict != Running {
		t.Errorf("a rank moved, but: %s", said(s))
	}
	sending := func(lasted time.Duration) processes {
		alive := aliveUntil(entered + lasted)
		return processes{in("MPI_Send", to(1, 0), running, alive), in("MPI_Send", to(0, 0), running, alive)}
	}
	if s, slept := diagnoseEach(t, build(sending(0)...), build(sending(patience)...)); s.Verdict != Deadlock || slept < patience {
		t.Errorf("after %v: %s", slept, said(s))
	}
	if s, slept := diagnoseEach(t, build(receiving(1, running), outside(running))); s.Verdict != Running || slept > 0 {
		t.Errorf("after %v: %s", slept, said(s))
	}
}

func TestWhoDiedFirst(t *testing.T) {
	const early, late = 20 * time.Second, 30 * time.Second
	const ms = time.Millisecond
	exited, unwatched := state(trace.Exited), aliveUntil(entered)
	for _, c := range []struct {
		name  string
		ranks processes
		stop  time.Duration
		want  string
	}{
		{"abort", processes{outside(diedAt(early)), in("MPI_Abort", diedAt(late))}, 0, "&{1 abort}"},
		{"abort after a crash", processes{outside(diedAt(early)), in("MPI_Abort", since(late))}, 0, "&{0 observed}"},
		{"exit", processes{outside(), outside(exited), outside(exited, since(early))}, 0, "&{1 exit}"},
		{"exit on the launcher's signal", processes{outside(diedAt(early)), outside(exited, since(late), diedAt(late))}, 0, "&{0 observed}"},
		{"watched", processes{outside(diedAt(late)), receiving(0, diedAt(early))}, 0, "&{1 observed}"},
		{"an unwatched rank may have been earlier", processes{receiving(1, diedAt(early)), outside(aliveUntil(entered))}, 0, "&{1 inferred}"},
		{"a close call", processes{barrier(diedAt(early)), barrier(diedAt(early + ms)), outside(diedAt(early + 2*ms))}, 0, "&{0 close}"},
		{"a close call with a failing receive", processes{outside(sent(1, 1), diedAt(early)),
			receiving(0, since(early-10*ms), diedAt(early+ms))}, 0, "&{1 inferred}"},
		{"a close call with a send that has to wait", processes{outside(diedAt(early)),
			in("MPI_Send", to(0, 0), since(early-10*ms), diedAt(early+ms))}, 0, "&{0 close}"},
		{"a failing receive and a sleeper", processes{barrier(sent(1, 1), unwatched), receiving(0, since(early), unwatched),
			outside(unwatched)}, 0, "&{1 inferred}"},
		{"a waiting receive and a sleeper", processes{barrier(unwatched), receiving(2, since(early), unwatched),
			outside(unwatched)}, 0, "&{2 inferred}"},
		{"the only dead rank", processes{outside(state(trace.Running)), barrier()}, 0, "&{1 observed}"},
		{"the one waited for", processes{outside(), outside(), receiving(1)}, 0, "&{1 inferred}"},
		{"no telling", processes{outside(), outside()}, 0, "<nil>"},
		{"stopped", processes{receiving(1, diedAt(late)), outside(diedAt(early - time.Millisecond))}, early, "<nil>"},
		{"exit on being stopped", processes{receiving(1), outside(exited, since(late))}, early, "<nil>"},
		{"died before the stop", processes{receiving(1), outside(diedAt(early))}, late, "&{1 observed}"},
		{"finished", processes{finished(), finished()}, 0, "<nil>"},
	} {
		run := build(c.ranks...)
		if c.stop > 0 {
			run.Stop = &trace.Stop{At: at(c.stop), Signal: "SIGTERM"}
		}
		s := diagnoseOnce(t, run)
		if have := fmt.Sprint(s.DiedFirst); have != c.want || strings.Contains(said(s), "SIGTERM") != (c.stop > 0) {
			t.Errorf("%s: have %s, want %s:\n%s", c.name, have, c.want, said(s))
		}
	}
}

func TestGraphGrowsWithTheRanksAndNotTheirPairs(t *testing.T) {
	const size = 20_000
	for name, c := range map[string]struct {
		rank    func(r trace.Rank) *trace.Process
		onCycle int
	}{
		"a ring":     {func(r trace.Rank) *trace.Process { return receiving((r + 1) % size) }, size},
		"any source": {func(trace.Rank) *trace.Process { return receiving(trace.AnyRank) }, size},
		"half in a barrier": {func(r trace.Rank) *trace.Process {
			return []*trace.Process{barrier(), receiving(0)}[r%2]
		}, size/2 + 1},
		"each at its own instance": {func(r trace.Rank) *trace.Process {
			return collective("MPI_Scan", trace.World, int64(r), trace.NoRank, edit(func(p *trace.Process) { p.Paused = 1 }))
		}, 0},
		"each with its own root": {func(r trace.Rank) *trace.Process { return collective("MPI_Reduce", trace.World, 0, r) }, size},
	} {
		var ranks processes
		for r := range trace.Rank(size) {
			ranks = append(ranks, c.rank(r))
		}
		j, err := readJob(func() (trace.Run, error) { return build(ranks...).Open(), nil }, nil)
		if err != nil {
			t.Fatal(err)
		}
		edges := 0
		for _, n := range j.nodes {
			edges += len(n.children)
		}
		if onCycle := len(slices.Concat(j.diagnose(nil, origin).Cycles...)); edges > 30*size || onCycle != c.onCycle {
			t.Errorf("%s: %d edges, and %d ranks on a cycle", name, edges, onCycle)
		}
	}
}

func TestOrderOfDeathsIsDoubtedAfterAnErrorInACall(t *testing.T) {
	const truncated, killed = 14, 9
	for code, want := range map[int]string{truncated: "&{1 inferred}", killed: "&{0 close}", 124: "<nil>"} {
		run := build(receiving(1, sent(1, 1), diedAt(entered+time.Millisecond)), receiving(0, diedAt(entered+2*time.Millisecond)))
		run.Ending = &trace.Ending{ExitCode: code}
		if s := diagnoseOnce(t, run); fmt.Sprint(s.DiedFirst) != want {
			t.Errorf("exit status %d: %s", code, said(s))
		}
	}
}

func TestOnlyASignalOutsideTheLauncherIsSurelyFromOutside(t *testing.T) {
	const failed, stopped = 20 * time.Second, 20*time.Second + 5*time.Millisecond
	for want, ending := range map[string]*trace.Ending{"perhaps after an error on rank 1": nil, "stopped from outside": {ExitCode: 1}} {
		run := build(barrier(sent(1, 1), diedAt(stopped)), receiving(0, since(failed), diedAt(stopped)))
		run.Stop, run.Ending = &trace.Stop{At: at(stopped), Signal: "SIGTERM"}, ending
		if text := said(diagnoseOnce(t, run)); !strings.Contains(text, want) || ending == nil && strings.Contains(text, "from outside") {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func TestFailureAfterFinalizeIsInTheHeadline(t *testing.T) {
	for want, ending := range map[string]trace.Ending{"MPI_Finalize.": {}, "status 139.": {ExitCode: 139}, "by SIGSEGV.": {Signal: "SIGSEGV"}} {
		run := build(finished(), finished())
		run.Ending = &ending
		if s := diagnoseOnce(t, run); s.Verdict != Finished || !strings.HasSuffix(s.Headline, want) {
			t.Errorf("want %q in: %s", want, s.Headline)
		}
	}
}

func TestMessageThatWasNeverSentIsNoMismatch(t *testing.T) {
	s := diagnoseOnce(t, build(in("MPI_Waitall", from(1, 0), from(2, 0)), receiving(0), outside(sent(0, 1))))
	if s.Verdict != Deadlock || strings.Contains(said(s), "message_mismatch") {
		t.Error(said(s))
	}
}
