package waits

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	wt "github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
	"github.com/rankscope/rankscope/internal/trace"
)

type diary []string

func (d *diary) Restart() { *d = nil }

func (d *diary) Wait(w *Wait) {
	*d = append(*d, fmt.Sprintf("%d waits %d-%d for %d at %d: %s %d, inherited %d", w.Rank, w.From, w.Until, w.Late.Rank, w.Came, w.Cause.Name, w.Delay, w.Inherited))
}

func (d *diary) OnPath(thread Thread, from, until trace.Time) {
	*d = append(*d, fmt.Sprintf("path on %d %d-%d", thread.Rank, from, until))
}

func TestAWatcherIsToldOfEachWaitAndOfThePath(t *testing.T) {
	p := wt.New(3)
	p.Rank(0).Work("work", 0, 6).Call("MPI_Send", 6, 6, wt.Send(1))
	p.Rank(1).Work("work", 0, 3).Call("MPI_Recv", 3, 6, wt.Receive(0)).Work("pack", 6, 9).Call("MPI_Send", 9, 9, wt.Send(2))
	p.Rank(2).Work("work", 0, 3).Call("MPI_Recv", 3, 9, wt.Receive(1)).Work("out", 9, 12)
	var told diary
	want := diary{"1 waits 3-6 for 0 at 6: work 3, inherited 0", "2 waits 3-9 for 1 at 9: pack 3, inherited 3", "path on 2 9-12", "path on 1 6-9", "path on 0 0-6"}
	if _, err := (Choice{Watcher: &told}).Compute(t.Context(), p.Open()); err != nil || !slices.Equal(told, want) {
		t.Errorf("%q, %v", told, err)
	}
}

// watched keeps all that it is told.
type watched struct {
	waits []Wait
	path  diary
}

func (w *watched) Restart()        { *w = watched{} }
func (w *watched) Wait(wait *Wait) { w.waits = append(w.waits, *wait) }

func (w *watched) OnPath(thread Thread, from, until trace.Time) { w.path.OnPath(thread, from, until) }

func watch(t *testing.T, run trace.Run, with tuning) *watched {
	t.Helper()
	w := new(watched)
	if _, err := (Choice{Watcher: w}).compute(t.Context(), run, with); err != nil {
		t.Fatal(err)
	}
	return w
}

// However clocks are repaired, a rank comes as it enters a call, and meets another within one.
func TestAWatcherIsToldTimesAsRecorded(t *testing.T) {
	forSeeds(t, 20, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 7))
		s := simulate(settings{seed: seed, steps: 200, ranks: 8})
		run, shifts := s.skewed(random, 3e8)
		found := watch(t, run, usualTuning).waits
		for _, w := range found {
			calls, shift := s.calls[w.Late.Rank], shifts[w.Late.Rank]
			came, met := int64(w.Came)-shift, int64(w.Met)-shift
			cameAtACall := slices.ContainsFunc(calls, func(c *call) bool { return c.enter == came })
			metInACall := w.Met == 0 || slices.ContainsFunc(calls, func(c *call) bool { return len(c.ops) > 0 && c.enter <= met && met <= c.leave })
			if !cameAtACall || !metInACall || w.Met > w.Came {
				t.Errorf("%+v", w)
			}
		}
		equal(t, "there are waits", len(found) > 0, true)
	})
}

func TestAWatcherIsToldTheSameInEitherOrder(t *testing.T) {
	forSeeds(t, 20, func(t *testing.T, seed uint64) {
		run := simulate(settings{seed: seed, steps: 400, ranks: 12, coarse: true}).program().Open()
		ahead := usualTuning
		ahead.manyLanes = 0
		both := []*watched{watch(t, run, usualTuning), watch(t, run, ahead)}
		for _, w := range both {
			slices.SortStableFunc(w.waits, func(a, b Wait) int { return cmp.Compare(a.Rank, b.Rank) })
			for i := range w.waits {
				if cause := &w.waits[i].Cause; *cause != nil {
					*cause = &Activity{Name: (*cause).Name} // its number depends on which rank was read first
				}
			}
		}
		if !reflect.DeepEqual(both[0], both[1]) {
			t.Errorf("in turn:\n%+v\nahead:\n%+v", both[0], both[1])
		}
	})
}
