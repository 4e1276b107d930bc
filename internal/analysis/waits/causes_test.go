package waits

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// chain passes a delay from rank 0 through rank 1 to rank 2, with messages that take no time.
func chain() *program {
	p := newProgram(3)
	p.Rank(0).Work("work", 0, 6).Call("MPI_Send at a.c:1", 6, 6, send(1))
	p.Rank(1).Work("work", 0, 3).Call("MPI_Recv", 3, 6, receive(0)).Work("pack", 6, 9).Call("MPI_Send at a.c:2", 9, 9, send(2))
	p.Rank(2).Work("work", 0, 3).Call("MPI_Recv", 3, 9, receive(1)).Work("out", 9, 12)
	return p
}

func ranksOf(t *testing.T, text string) trace.RankSet {
	ranks, err := trace.ParseRanks(text)
	if err != nil {
		t.Fatal(err)
	}
	return ranks
}

func TestCriticalPath(t *testing.T) {
	for _, finalises := range []bool{false, true} {
		p := chain()
		if finalises {
			p.Finalize()
		}
		r := analyse(t, p, Choice{})
		expect(t, "profile", pathOf(r), times{"work": 6, "pack": 3, "out": 3})
		path, means, imbalances := r.CriticalPath, times{}, times{}
		for _, a := range path.Profile {
			means.add(a.Mean, "%s", a.Activity.Name)
			imbalances.add(a.Imbalance(), "%s on %d", a.Activity.Name, a.Rank)
		}
		expect(t, "means", means, times{"work": 4, "pack": 1, "out": 1})
		expect(t, "imbalances", imbalances, times{"work on 0": 2, "pack on 1": 2, "out on 2": 2})
		if path.Length != 12 || path.EndRank != 2 || path.EndsAtFinalize != finalises {
			t.Errorf("the path is %+v", path)
		}
	}
}

func TestDelayCostsOfTheChain(t *testing.T) {
	r := analyse(t, chain(), Choice{})
	expect(t, "waits", waitsOf(r), times{"late_sender on 1": 3, "late_sender on 2": 6})
	expect(t, "causes", causesOf(r), times{"pack on 1": 3, "work on 0": 3, "work on 0, later": 3})
	equal(t, "the call that was made late", r.Causes[0].Call.Name, "MPI_Send at a.c:1")
	if top := r.Top[0]; top.Name != "work" || !slices.Equal(top.Shares, []Share{{0, 6}}) || !slices.Equal(top.HeldUp, []Share{{1, 3}, {2, 3}}) {
		t.Errorf("the top cause is %+v", top)
	}
}

func TestDelaysAreScaledToTheWait(t *testing.T) {
	p := newProgram(2)
	p.Rank(0).Work("f", 0, 5).Work("g", 5, 8).Call("MPI_Send", 8, 8, send(1))
	p.Rank(1).Work("f", 0, 1).Work("g", 1, 2).Work("h", 2, 5).Call("MPI_Recv", 5, 8, receive(0))
	expect(t, "causes", causesOf(analyse(t, p, Choice{})), times{"f on 0": 2, "g on 0": 1})
}

func TestWhatNoDelayExplains(t *testing.T) {
	p := newProgram(2)
	p.Rank(0).Work("f", 4, 7).Call("MPI_Send", 7, 8, send(1))
	p.Rank(1).Work("f", 0, 1).Call("MPI_Recv", 1, 8, receive(0))
	expect(t, "causes", causesOf(analyse(t, p, Choice{})), times{"f on 0": 2, "unexplained": 4})
}

func TestACauseIsFollowedAlongAChain(t *testing.T) {
	const ranks = 6
	p := newProgram(ranks).Init()
	p.Rank(0).Call("MPI_Comm_rank at a.c:1", 0, 0).Call("MPI_Send at a.c:9", 50, 50, send(1))
	for rank := trace.Rank(1); rank < ranks; rank++ {
		own := p.Rank(int(rank)).Call("MPI_Recv at a.c:5", 0, 50, receive(rank-1))
		if rank+1 < ranks {
			own.Call("MPI_Send at a.c:6", 50, 50, send(rank+1))
		}
	}
	expect(t, "causes", causesOf(analyse(t, p.Finalize(), Choice{})),
		times{"between a.c:1 and a.c:9 on 0": 50, "between a.c:1 and a.c:9 on 0, later": 200})
}

// What came before a barrier is no cause of a wait after it, whichever two of its members are compared.
func TestRanksAreComparedSinceTheyLastMet(t *testing.T) {
	for _, setUp := range [][3]int64{{10, 4, 6}, {4, 10, 6}, {4, 6, 10}, {10, 10, 10}, {10, 10, 4}} {
		p := newProgram(3).Init()
		for rank, name := range []string{"a", "b", "c"} {
			p.Rank(rank).Work(name, 0, setUp[rank]).Call("MPI_Barrier", setUp[rank], 10, joint())
		}
		p.Rank(1).Work("solve", 10, 30).Call("MPI_Send", 30, 30, send(0))
		p.Rank(0).Call("MPI_Recv", 10, 30, receive(1))
		equal(t, "the cost of solve", causesOf(analyse(t, p, Choice{}))["solve on 1"], 20)
	}
}

func TestALateLaunchIsNoDelayOfTheProgram(t *testing.T) {
	p := newProgram(2)
	p.Rank(0).Call("MPI_Init", 0, 20).Work("solve", 20, 22).Call("MPI_Recv", 22, 30, receive(1))
	p.Rank(1).Work("load", 5, 15).Call("MPI_Init", 15, 20).Work("solve", 20, 30).Call("MPI_Send", 30, 30, send(0))
	r := analyse(t, p.Finalize(), Choice{})
	expect(t, "causes", causesOf(r), times{"solve on 1": 8})
	equal(t, "working", r.Working, 10)
}

func TestChosenRanksHaveCausesAnywhere(t *testing.T) {
	r := analyse(t, chain(), Choice{Ranks: ranksOf(t, "2")})
	expect(t, "waits", waitsOf(r), times{"late_sender on 2": 6})
	expect(t, "causes", causesOf(r), times{"pack on 1": 3, "work on 0, later": 3})
	if _, err := (Choice{Ranks: ranksOf(t, "3")}).Compute(t.Context(), chain().Open()); err == nil || !strings.Contains(err.Error(), "3 ranks") {
		t.Errorf("a rank that is not there gives %v", err)
	}
}

func TestARangeClipsWaitsAndWork(t *testing.T) {
	r := analyse(t, chain(), Choice{Range: &trace.Range{From: 4, Until: 8}})
	expect(t, "waits", waitsOf(r), times{"late_sender on 1": 2, "late_sender on 2": 4})
	expect(t, "causes", causesOf(r), times{"pack on 1": 2, "work on 0": 2, "work on 0, later": 2})
	expect(t, "path", pathOf(r), times{"work": 2, "pack": 2})
	equal(t, "duration", r.Duration, 4)
	equal(t, "waiting after the end", analyse(t, chain(), Choice{Range: &trace.Range{From: 40, Until: 80}}).Waiting, 0)
}

func TestEfficiency(t *testing.T) {
	p := newProgram(2)
	p.Rank(0).Work("compute", 0, 4).Call("MPI_Send", 4, 4, send(1))
	p.Rank(1).Work("compute", 0, 2).Call("MPI_Recv", 2, 6, receive(0)).Work("compute", 6, 10)
	r := analyse(t, p, Choice{})
	equal(t, "T and Ti", [2]time.Duration{r.Duration, *r.IdealNetwork}, [2]time.Duration{10, 8})
	near(t, "load balance", r.Efficiency.LoadBalance, 5.0/6)
	near(t, "serialisation", r.Efficiency.Serialisation, 0.75)
	near(t, "transfer", r.Efficiency.Transfer, 0.8)
	near(t, "communication", r.Efficiency.Communication(), 0.6)
	near(t, "parallel", r.Efficiency.Parallel(), 0.5)

	p.Rank(1).Fork().Call("MPI_Iprobe", 1, 2)
	equal(t, "with two threads in MPI", analyse(t, p, Choice{}).Efficiency, nil)

	// As in a profile, it is no loss that one rank starts and ends later than another.
	p = newProgram(2)
	p.Rank(0).Call("MPI_Init", 0, 1).Work("compute", 1, 9).Call("MPI_Finalize", 9, 14)
	p.Rank(1).Call("MPI_Init", 0, 5).Work("compute", 5, 13).Call("MPI_Finalize", 13, 14)
	near(t, "with a late start", analyse(t, p, Choice{}).Efficiency.Parallel(), 1)
}

func TestWhatIf(t *testing.T) {
	for _, c := range []struct {
		scalings []Scaling
		want     time.Duration
	}{
		{[]Scaling{{"work", nil, 0.5}}, 9},
		{[]Scaling{{"work", ranksOf(t, "0"), 0}}, 9}, // rank 1's own work is then in the way
		{[]Scaling{{"work", ranksOf(t, "2"), 2}}, 12},
		{[]Scaling{{"work", ranksOf(t, "2"), 4}}, 15},
		{[]Scaling{{"pack", nil, 0}, {"out", nil, 2}}, 12},
		{[]Scaling{{"mpi_recv", nil, 0}}, 12}, // a wait cannot be scaled
	} {
		equal(t, c.scalings[0].Name, *analyse(t, chain(), Choice{WhatIf: c.scalings}).AsAsked, c.want)
	}
	_, err := Choice{WhatIf: []Scaling{{"PAC", nil, 0}}}.Compute(t.Context(), chain().Open())
	if err == nil || !strings.Contains(err.Error(), `Names like it: "pack"`) {
		t.Errorf("an unknown name gives %v", err)
	}
}

func TestWhatIfTakesInWhatARegionCalls(t *testing.T) {
	p := newProgram(1)
	p.Rank(0).Enter("step", 0).Work("inner", 2, 6).Call("MPI_Barrier", 6, 8, joint()).Leave("step", 10).Work("inner", 10, 14)
	equal(t, "prediction", *analyse(t, p, Choice{WhatIf: []Scaling{{"step", nil, 0.5}}}).AsAsked, 9)
}

// A synchronous send depends on its receive even where it did not have to wait.
func TestWhatIfMakesAReceiverLate(t *testing.T) {
	for _, posted := range []int64{2, 4, 6} {
		p := newProgram(2)
		p.Rank(0).Work("a", 0, 4).Call("MPI_Ssend", 4, max(posted, 4)+1, send(1).With(trace.Synchronous))
		p.Rank(0).Work("c", p.Rank(0).Now, p.Rank(0).Now+10)
		p.Rank(1).Work("b", 0, posted).Call("MPI_Recv", posted, max(posted, 4)+1, receive(0))
		equal(t, "prediction", *analyse(t, p, Choice{WhatIf: []Scaling{{"b", nil, 5}}}).AsAsked, time.Duration(5*posted+1+10))
	}
}

// steps has four ranks that work and then meet in a barrier that takes 1, four times.
func steps(work func(step, rank int) (solve, output int64)) *program {
	p := newProgram(4).Init()
	for step := range 4 {
		var last int64
		for rank := range 4 {
			own := p.Rank(rank)
			solve, output := work(step, rank)
			own.Work("solve", own.Now, own.Now+solve).Work("output", own.Now, own.Now+output)
			last = max(last, own.Now)
		}
		for rank := range 4 {
			p.Rank(rank).Call("MPI_Barrier", p.Rank(rank).Now, last+1, joint())
		}
	}
	return p.Finalize()
}

func TestGainFromBalancing(t *testing.T) {
	extra := func(is bool) int64 { return 40 * int64(bit(is)) }
	for _, c := range []struct {
		name, cause string
		work        func(step, rank int) (int64, int64)
	}{
		{"one rank has more", "solve", func(_, rank int) (int64, int64) { return 10 + extra(rank == 2), 0 }},
		{"each has more in turn", "solve", func(step, rank int) (int64, int64) { return 10 + extra(rank == step), 0 }},
		{"one rank does what no other does", "output", func(_, rank int) (int64, int64) { return 10, extra(rank == 0) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := analyse(t, steps(c.work), Choice{})
			equal(t, "duration", r.Duration, 4*51)
			equal(t, "cause", r.Top[0].Name, c.cause)
			equal(t, "its cost", r.Top[0].Time, 4*3*40)
			equal(t, "balanced", r.Top[0].Balanced, 4*21)
			equal(t, "gain", r.Gain(r.Top[0]), 4*30)
		})
	}
	if r := analyse(t, steps(func(int, int) (int64, int64) { return 10, 5 }), Choice{}); r.Waiting != 0 || len(r.Top) > 0 {
		t.Errorf("a balanced program waits for %d, because of %v", r.Waiting, r.Top)
	}
}
