package waits

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/trace"
)

// In these tests a rank has events at 90, 100, 110 and 200, and at 100 receives what was sent at 104.
var exampleRepair = repair{keep: 0.9, slope: 0.1, latency: 1}

func TestClockJumpsAndFades(t *testing.T) {
	var c clock
	got := []trace.Time{c.at(&exampleRepair, 90), c.at(&exampleRepair, 100)}
	c.jump(&exampleRepair, 104+exampleRepair.latency, false)
	got[1] = c.at(&exampleRepair, 100)
	got = append(got, c.at(&exampleRepair, 110), c.at(&exampleRepair, 200))
	if want := []trace.Time{90, 105, 114, 200}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAJumpIsSpreadBackwards(t *testing.T) {
	for received, want := range map[int64][]trace.Time{150: {50, 94, 105, 114, 200}, 93: {50, 92, 105, 114, 200}} {
		p := newProgram(3)
		p.Rank(0).Call("MPI_Send", 90, 90, send(2)).Call("MPI_Recv", 95, 100, receive(1)).Work("solve", 110, 200)
		p.Rank(1).Call("MPI_Send", 104, 104, send(0))
		p.Rank(2).Call("MPI_Recv", 80, received, receive(0))

		j := newJob(Choice{}, p.Open(), tuning{memory: 1 << 20, repair: exampleRepair})
		defer j.store.Close()
		if err := j.read(t.Context()); err != nil {
			t.Fatal(err)
		}
		s, ramps, err := j.findWaits(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		var got []trace.Time
		c := clock{followed: ramps[0]}
		for _, recorded := range []trace.Time{50, 90, 100, 110, 200} {
			got = append(got, c.at(&exampleRepair, recorded))
		}
		if !slices.Equal(got, want) {
			t.Errorf("with the send received at %d: got %v, want %v", received, got, want)
		}
		equal(t, "the wait for the send that was moved", int64(s.lanes[2].waited), int64(want[1])-80)
		equal(t, "counts", s.counts, Counts{Matched: 2, Backwards: 1, Repairs: 1, LargestRepair: 5})
	}
}

func TestACollectiveThatEndsBeforeItsLastMemberComes(t *testing.T) {
	p := newProgram(2)
	together("MPI_Barrier", joint(), during{1000, 1010}, during{1015, 1016})(p)
	r := analyse(t, p, Choice{})
	equal(t, "counts", r.Counts, Counts{Collectives: 1, BackwardsCollectives: 1, Repairs: 1, LargestRepair: 5})
	equal(t, "waiting, which is no longer than the call", r.Waiting, 10)
}

// A ramp keeps to the lowest limit among the sends that it has yet to pass.
func TestSendsMayBeNotedInAnyOrder(t *testing.T) {
	forSeeds(t, 50, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 4))
		var c clock
		var all []bend
		for range 30 {
			sent, transit := trace.Time(random.IntN(20)), trace.Time(random.IntN(40))
			c.noteSend(&usualRepair, sent, sent+transit)
			all = append(all, bend{at: sent, shift: float64(transit)})
		}
		slices.SortFunc(all, func(a, b bend) int { return cmp.Or(cmp.Compare(b.at, a.at), cmp.Compare(a.shift, b.shift)) })
		var want []bend
		for _, limit := range all {
			if len(want) == 0 || limit.shift < want[0].shift {
				want = slices.Insert(want, 0, limit)
			}
		}
		if !slices.Equal(c.limits, want) {
			t.Errorf("got %v, want %v", c.limits, want)
		}
	})
}
