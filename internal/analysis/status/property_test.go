package status

import (
	"flag"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/trace"
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
}

func never(trace.Rank) bool { return false }

// wander runs some steps at random. Now and then some ranks are slow, and the others wait for a long time.
func (s *simulator) wander(t *rapid.T) {
	for range rapid.IntRange(0, 60).Draw(t, "steps") {
		if id := rapid.IntRange(0, 8*len(s.ranks)).Draw(t, "mover"); id < 8*len(s.ranks) {
			s.step(trace.Rank(id % len(s.ranks)))
			continue
		}
		s.dawdle(t)
	}
}

func (s *simulator) dawdle(t *rapid.T) {
	slow := rapid.IntRange(1, 1<<len(s.ranks)-1).Draw(t, "slow")
	s.settle(func(r trace.Rank) bool { return slow>>r&1 == 1 })
	s.now += trace.Time(time.Minute)
}

func TestNoRankThatCanGoOnIsCalledStuck(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawJob(t, true)
		s.wander(t)
		if rapid.Bool().Draw(t, "waited") {
			s.dawdle(t)
		}
		// The ranks die one by one, and the others go on meanwhile.
		processes, returns := make([]*trace.Process, len(s.ranks)), make([]int, len(s.ranks))
		for _, id := range rapid.Permutation(s.comms[trace.World]).Draw(t, "deaths") {
			processes[id], returns[id] = s.record(id), s.ranks[id].returns
			for _, mover := range rapid.SliceOfN(rapid.SampledFrom(s.comms[trace.World]), 0, 6).Draw(t, "movers") {
				if processes[mover] == nil {
					s.step(mover)
				}
			}
		}
		found := diagnoseOnce(t, build(processes...))
		s.wander(t)
		s.settle(never)
		for _, id := range slices.Concat(slices.Concat(found.Cycles...), found.HeldUp) {
			if s.ranks[id].returns > returns[id] {
				t.Fatalf("rank %d went on, but: %s %v", id, found.Headline, found.Findings)
			}
		}
		if finished := !slices.ContainsFunc(s.ranks, func(r *simRank) bool { return len(r.program) > 0 }); finished && found.Possible != nil {
			t.Fatalf("the job finished, but: %s %v", found.Headline, found.Findings)
		}
	})
}

// With requests, one that has completed can look like a transfer in progress, so only blocking calls are sure to be found.
func TestEveryDeadlockOfBlockingCallsIsFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawJob(t, false)
		s.wander(t)
		s.settle(never)
		s.now += trace.Time(time.Minute)
		var processes []*trace.Process
		for _, id := range s.comms[trace.World] {
			processes = append(processes, s.record(id))
		}
		found := diagnoseOnce(t, build(processes...))
		if s.hidesMismatch() {
			return
		}
		if stuck := processes[0].State != trace.Finished; stuck != (len(found.Cycles)+len(found.Possible) > 0) {
			t.Fatalf("stuck is %v, but: %s %+v", stuck, found.Headline, found.Positions)
		}
	})
}

// hidesMismatch reports whether a rank is in a rooted collective that another has passed with a different call.
// That looks like data on its way through the library's tree.
func (s *simulator) hidesMismatch() bool {
	for _, r := range s.ranks {
		if r.last != "MPI_Bcast" && r.last != "MPI_Reduce" {
			continue
		}
		op := r.awaited[0]
		for _, other := range s.ranks {
			made := other.collectives[op.Object]
			inside := len(other.awaited) > 0 && other.awaited[0].Kind == trace.Joining &&
				other.awaited[0].Object == op.Object && other.awaited[0].Instance == op.Instance
			if int64(len(made)) > op.Instance && !inside && (made[op.Instance].Region != op.Region || made[op.Instance].Peer != op.Peer) {
				return true
			}
		}
	}
	return false
}
