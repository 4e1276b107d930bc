package dumpi_test

import (
	"testing"
	"time"

	. "github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
)

// DUMPI gives each thread a new number, so a program that starts some for every step has any number of them.
func TestThreadsThatFollowEachOtherShareAStream(t *testing.T) {
	const generations, each = 1000, 3
	path := written(t, 1, func(w *Writer) {
		for generation := range generations {
			for i := range 2 * each {
				w.Thread = uint16(1 + each*generation + i%each)
				w.Call(Send, 1+i%each, Byte, 0, 0, World)
			}
		}
		w.Thread = 0
	})
	p, sends := must(opened(path).Process(0)), reportOf(t, path).moved()["MPI_Send"]
	if len(p.Threads) != 1+each || p.Damage != nil || sends != [3]int64{6 * generations, 12 * generations, 0} {
		t.Errorf("%d threads, the sends %v, and the damage %q", len(p.Threads), sends, p.Damage)
	}
}

func TestThreadsWhoseCallsOverlapStayApart(t *testing.T) {
	const threads = 100
	run := opened(written(t, 1, func(w *Writer) {
		w.Duration, w.Gap = time.Second, -time.Second
		for w.Thread = 1; w.Thread <= threads; w.Thread++ {
			w.Call(Send, 1, Byte, 0, 0, World)
		}
		w.Thread = 0
	}))
	if got := len(must(run.Process(0)).Threads); got != 1+threads {
		t.Errorf("%d threads", got)
	}
}

func TestTooManyThreads(t *testing.T) {
	p := must(opened(written(t, 1, func(w *Writer) {
		for range 2 {
			for w.Thread = 1; w.Thread < 2000; w.Thread++ {
				w.Call(Barrier, World)
			}
		}
	})).Process(0))
	if wantWarning(t, p.Damage, "at byte 31773 it has more than 1024 threads at once, which is the limit"); !p.Trace.Cut {
		t.Error("its trace is not cut")
	}
}

// The recorder adds to its footer's counts without a lock.
func TestThreadsMayBeUndercounted(t *testing.T) {
	for _, thread := range []uint16{0, 1} {
		p := must(opened(written(t, 1, func(w *Writer) {
			w.Thread = thread
			w.Call(Send, 1, Byte, 0, 0, World)
			w.Uncount(Send)
		})).Process(0))
		if isDamaged := p.Damage != nil; isDamaged != (thread == 0) {
			t.Errorf("with %d threads, the damage is %q", thread+1, p.Damage)
		}
	}
}

// A thread may get a handle, and be done with it, before another has written the record of the call that freed it.
func TestHandlesThatPassBetweenThreads(t *testing.T) {
	const derived = Handle(28)
	wantLines(t, written(t, 1, func(w *Writer) {
		w.Call(TypeContiguous, 1, Int, derived)
		w.Call(Irecv, 9, Int, 0, 1, World, 2)
		w.Thread = 1
		w.Call(Irecv, 9, Int, 0, 2, World, 2)
		w.Call(Wait, 2, []Status{{Bytes: 8, Tag: 2}})
		w.Thread = 0
		w.Call(Wait, 2, []Status{{Bytes: 4, Tag: 1}})
		w.Thread = 1
		w.Call(TypeContiguous, 3, Int, derived)
		w.Thread, w.Now = 0, w.Now-w.Gap-w.Duration/2
		w.Call(TypeFree, derived)
		w.Thread = 1
		w.Call(Send, 1, derived, 0, 0, World)
	}), "0", "post Irecv peer=0 tag=1 request=1", "post Irecv peer=0 tag=2 request=2",
		"receive Irecv peer=0 tag=2 bytes=8 request=2", "receive Irecv peer=0 tag=1 bytes=4 request=1",
		"send Send peer=0 tag=0 bytes=12")
}
