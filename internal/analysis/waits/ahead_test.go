package waits

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// checkRunningAhead computes a result again, with lanes that run ahead if they did not, and the other way round.
func checkRunningAhead(t *testing.T, run trace.Run, r *Result) {
	t.Helper()
	with := usualTuning
	if with.manyLanes = 0; r.Definitions.Ranks >= usualTuning.manyLanes {
		with.manyLanes = 1 << 30
	}
	other, err := r.Choice.compute(t.Context(), run, with)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "waits in the other order", waitsOf(other), waitsOf(r))
	expect(t, "the path in the other order", pathOf(other), pathOf(r))
	equal(t, "counts in the other order", other.Counts, r.Counts)

	// Each wait is shared out in whole nanoseconds, and the order decides which cause gets the odd one.
	rounding := time.Duration(len(r.Causes))
	for _, amount := range r.Patterns {
		rounding += time.Duration(amount.Count)
	}
	got, want := estimatesOf(other), estimatesOf(r)
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want)) {
		if (got[name] - want[name]).Abs() > rounding {
			t.Errorf("%s is %v, but %v in the other order", name, want[name], got[name])
		}
	}
}

// estimatesOf has the causes, and what the replays gave.
func estimatesOf(r *Result) times {
	all := causesOf(r)
	for name, d := range map[string]*time.Duration{"an ideal network": r.IdealNetwork, "the run as asked": r.AsAsked} {
		if d != nil {
			all[name] = *d
		}
	}
	for _, top := range r.Top {
		all.add(top.Balanced, "the run with %s balanced", top.Name)
	}
	return all
}

// In each round the ranks of a ring work for random times, and then each waits for the later of its neighbours.
func TestARingOfManyRanksIsTakenOutOfTurn(t *testing.T) {
	const ranks, rounds, period = 600, 30, 1000
	p, want, random := newProgram(ranks), times{}, rand.New(rand.NewPCG(1, 5))
	for start := int64(0); start < rounds*period; start += period {
		work := random.Perm(ranks)
		for rank := range trace.Rank(ranks) {
			left, right := (rank+ranks-1)%ranks, (rank+1)%ranks
			done, ready := start+1+int64(work[rank]), start+1+int64(max(work[left], work[rank], work[right]))
			p.Rank(int(rank)).Work("solve", start, done).Call("MPI_Sendrecv", done, ready+1, send(left), send(right), receive(left), receive(right))
			want.add(time.Duration(ready-done), "late_sender on %d", rank)
		}
	}
	expect(t, "waits", waitsOf(analyse(t, p, Choice{})), want)

	found := watch(t, p.Open(), usualTuning).waits
	if slices.IsSortedFunc(found, func(a, b Wait) int { return int(a.Until/period - b.Until/period) }) {
		t.Errorf("all %d waits were found round by round", len(found))
	}
}

func TestManyRanksEqualTheReference(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, seed uint64) {
		s := simulate(settings{seed: seed, ranks: 64, steps: 3000, plain: true})
		r, reference := analyse(t, s.program(), Choice{}), referenceOf(s)
		expect(t, "waits", withoutSources(waitsOf(r)), reference.patterns())
		expect(t, "path", pathOf(r), reference.path())
	})
}

// If the first thread ran ahead, its receive would take the message that the second asked for earlier.
func TestThreadsOfOneRankKeepTheirTurns(t *testing.T) {
	checkExamples(t, []example{{"two receives on one channel", 3, func(p *program) {
		p.Rank(0).Fork().Call("MPI_Recv", 30, 61, receive(1))
		p.Rank(0).Call("MPI_Send", 10, 11, send(2)).Call("MPI_Recv", 50, 81, receive(1))
		p.Rank(1).Call("MPI_Send", 60, 60, send(0)).Call("MPI_Send", 80, 80, send(0))
		p.Rank(2).Call("MPI_Recv", 9, 10, receive(0))
	}, times{"late_sender on 0": 60, "late_sender on 2": 1}}})
}
