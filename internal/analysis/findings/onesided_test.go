package findings

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/rma"
	"github.com/rankscope/rankscope/internal/analysis/rma/rmatest"
	"github.com/rankscope/rankscope/internal/trace"
)

type (
	thread = *rmatest.Thread
	window = *rmatest.Window
)

func toNext(w window, t thread) { w.Put(t, (t.Rank+1)%4) }

// fenced makes 20 fence epochs.
func fenced(each func(w window, t thread, epoch int)) func(window) {
	return func(w window) {
		w.Fence()
		for epoch := range 20 {
			for _, t := range w.Members {
				each(w, t, epoch)
			}
			w.Fence()
		}
	}
}

// late has one rank work for longer than the others before it puts.
func late(usual, more time.Duration, who func(epoch int) trace.Rank) func(window) {
	return fenced(func(w window, t thread, epoch int) {
		if t.Work(usual); t.Rank == who(epoch) {
			t.Work(more)
		}
		toNext(w, t)
	})
}

func emptyFor(epochs int) func(window) {
	return fenced(func(w window, t thread, epoch int) {
		if epoch >= epochs {
			toNext(w, t)
		}
	})
}

// favouring sends the operations of the first epochs to rank 3.
func favouring(epochs int) func(window) {
	return fenced(func(w window, t thread, epoch int) {
		if epoch < epochs {
			w.Put(t, 3)
		} else {
			toNext(w, t)
		}
	})
}

// locked has each rank hold a lock on the next for 100 ms, after some calls.
func locked(lock string, calls ...string) func(window) {
	return func(w window) {
		for _, t := range w.Members {
			next := (t.Rank + 1) % 4
			w.Sync(t, lock, next)
			toNext(w, t)
			for _, call := range calls {
				w.Sync(t, call, next)
			}
			t.Work(100 * time.Millisecond)
			w.Sync(t, "unlock", next)
		}
	}
}

// grouped has rank 0 put to rank 1, each after some work.
func grouped(origin, target time.Duration) func(window) {
	return func(w window) {
		from, to := w.Members[0], w.Members[1]
		to.Work(target)
		posted := to.Now
		w.Sync(to, "post", 0)
		from.Work(origin)
		from.Until(posted, func() { w.Sync(from, "start", 1) })
		w.Put(from, 1)
		to.Until(from.Now, func() { w.Sync(to, "wait") })
		w.Sync(from, "complete")
	}
}

func queued(w window) {
	holder := w.Members[3]
	w.Sync(holder, "lock_exclusive", 0)
	holder.Work(100 * time.Millisecond)
	w.Put(holder, 0)
	w.Sync(holder, "unlock", 0)
	for _, t := range w.Members[1:3] {
		t.Until(holder.Now, func() { w.Sync(t, "lock", 0) })
		w.Put(t, 0)
		w.Sync(t, "unlock", 0)
	}
}

func TestOneSidedFindings(t *testing.T) {
	const ms = time.Millisecond
	second := func(int) trace.Rank { return 2 }
	for _, c := range []struct {
		name, creator string
		run           func(window)
		kinds         string
		says          []string
	}{
		{name: "an even ring", run: emptyFor(0)},

		{name: "a rank that is always late", run: late(0, 10*ms, second), kinds: "straggler",
			says: []string{"Rank 2", "last at 20 of 20 closing fences", "waited 600 ms", "up to 200 ms sooner"}},
		{name: "late by under 50 ms in all", run: late(0, 2*ms, second)},
		{name: "late by under 5% of the run", run: late(200*ms, 10*ms, second)},
		{name: "late in turn", run: late(0, 50*ms, func(epoch int) trace.Rank { return trace.Rank(epoch % 4) })},
		{name: "a late post", run: grouped(0, 100*ms), kinds: "straggler", says: []string{"Rank 1", "exposed its window late 1 time", "waited 100 ms"}},
		{name: "a late complete", run: grouped(100*ms, 0), kinds: "straggler", says: []string{"Rank 0", "closed its access epoch late", "waited 100 ms"}},
		{name: "both equally late", run: grouped(100*ms, 100*ms)},
		{name: "a queue for a lock", run: queued, kinds: "straggler long_epochs", says: []string{"Rank 3", "held a lock", "2 times", "waited 200 ms"}},

		{name: "a tenth empty", run: emptyFor(2), kinds: "empty_epochs", says: []string{"2 of the 20 fence epochs of window 0", "took 8.00 µs"}},
		{name: "fewer empty", run: emptyFor(1)},
		{name: "empty but shared", creator: "MPI_Win_allocate_shared", run: emptyFor(20)},
		{name: "an empty lock", kinds: "empty_epochs", says: []string{"1 of the 1 lock epoch"}, run: func(w window) {
			w.Sync(w.Members[0], "lock", 1)
			w.Sync(w.Members[0], "unlock", 1)
		}},
		{name: "an empty lock on oneself", run: func(w window) {
			w.Sync(w.Members[0], "lock", 0)
			w.Sync(w.Members[0], "unlock", 0)
		}},

		// With n such epochs, rank 3 gets 20+3n operations, and each other rank 20-n.
		{name: "over three times the others' load", run: favouring(7), kinds: "hot_target", says: []string{"51.2% of the operations", "rank 3, from 3 other ranks"}},
		{name: "under three times", run: favouring(6)},
		{name: "one origin", run: fenced(func(w window, t thread, _ int) {
			if t.Rank == 0 {
				w.Put(t, 3)
			}
		})},

		{name: "work after the put", kinds: "long_epochs", says: []string{"fence epochs stay open for another 10.0 ms", "take 2.00 µs"},
			run: fenced(func(w window, t thread, _ int) {
				toNext(w, t)
				t.Work(10 * ms)
			})},
		{name: "work before the put", run: late(10*ms, 0, second)},
		{name: "work under a lock", run: locked("lock"), kinds: "long_epochs", says: []string{"lock epochs stay open for another 100 ms", "take 3.00 µs"}},
		{name: "work under a flushed lock", run: locked("lock", "flush")},
		{name: "work under a flushed exclusive lock", run: locked("lock_exclusive", "flush"), kinds: "long_epochs"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := rmatest.New(4)
			w := p.Create(cmp.Or(c.creator, "MPI_Win_create"), p.Threads...)
			c.run(w)
			w.Free()
			r, err := rma.Choice{}.Compute(t.Context(), p.Finish().Open())
			if err != nil {
				t.Fatal(err)
			}
			var kinds, texts []string
			for _, f := range OneSided(r) {
				kinds, texts = append(kinds, f.Kind), append(texts, f.Text)
			}
			if !slices.Equal(kinds, strings.Fields(c.kinds)) {
				t.Fatalf("found %q, want %q", texts, c.kinds)
			}
			for _, part := range c.says {
				if !strings.Contains(texts[0], part) {
					t.Errorf("no %q in %q", part, texts[0])
				}
			}
		})
	}
}
