package dumpitest

import "time"

// Fences is a program of about so many one-sided operations on each rank. Each epoch has 50 Puts of 128 B to the next
// rank, 30 Gets of 64 B from the one after it, and 20 Accumulates of 16 B to rank 0.
func Fences(operations int) func(*Writer) {
	return func(w *Writer) {
		const window = Handle(1)
		w.Call(Init, []string{"./fences"})
		w.Call(WinCreate, 1<<16, 8, NoInfo, World, window)
		w.Call(WinFence, NoAssertion, window)
		for range operations / 100 {
			for i := range 10 {
				for range 5 {
					w.Call(Put, 16, Double, (w.Rank+1)%w.Ranks, 16*i, 16, Double, window)
				}
				for range 3 {
					w.Call(Get, 8, Double, (w.Rank+2)%w.Ranks, 1024, 8, Double, window)
				}
				for range 2 {
					w.Call(Accumulate, 2, Double, 0, 2048, 2, Double, Sum, window)
				}
			}
			w.Call(WinFence, NoAssertion, window)
		}
		w.Call(WinFree, window)
		w.Call(Finalize)
	}
}

// Locks is a program of so many Accumulates of 16 B on each rank, each under its own exclusive lock on the next rank.
func Locks(operations int) func(*Writer) {
	return func(w *Writer) {
		const window, exclusive = Handle(1), byte(2)
		next := (w.Rank + 1) % w.Ranks
		w.Call(Init, []string{"./locks"})
		w.Call(WinCreate, 1<<16, 8, NoInfo, World, window)
		for range operations {
			w.Call(WinLock, exclusive, next, NoAssertion, window)
			w.Call(Accumulate, 2, Double, next, 2048, 2, Double, Sum, window)
			w.Call(WinUnlock, next, window)
		}
		w.Call(WinFree, window)
		w.Call(Finalize)
	}
}

// Ring is a program of about so many calls on each rank. Each step of six posts two receives of up to 4096 B, sends
// 800 B to the next rank and 100 B to the one before, waits for all four, and reduces 8 B.
func Ring(calls int, withStatuses bool) func(*Writer) {
	return func(w *Writer) {
		next, previous := (w.Rank+1)%w.Ranks, (w.Rank+w.Ranks-1)%w.Ranks
		statuses := Ignored
		if withStatuses {
			statuses = []Status{{Bytes: 800, Source: previous, Tag: 1}, {Bytes: 100, Source: next, Tag: 2}, {}, {}}
		}
		w.Call(Init, []string{"./ring"})
		for range calls / 6 {
			w.Call(Irecv, 512, Double, previous, 1, World, 2)
			w.Call(Irecv, 1024, Int, next, 2, World, 3)
			w.Call(Isend, 100, Double, next, 1, World, 4)
			w.Call(Isend, 25, Int, previous, 2, World, 5)
			w.Call(Waitall, 4, []int{2, 3, 4, 5}, statuses)
			w.Call(Allreduce, 1, Double, Sum, World)
		}
		w.Call(Finalize)
	}
}

// Reductions is a program of so many MPI_Allreduce on all ranks. Each step takes 100 µs, and another rank is last each time.
func Reductions(steps int) func(*Writer) {
	return func(w *Writer) {
		work := func(step int) time.Duration {
			if w.Rank == step%w.Ranks {
				return 90 * time.Microsecond
			}
			return time.Duration(10+(w.Rank*7+step)%20) * time.Microsecond
		}
		w.Gap = work(0)
		w.Call(Init, []string{"./reductions"})
		for step := range steps {
			w.Duration, w.Gap = 100*time.Microsecond-work(step), work(step+1)
			w.Call(Allreduce, 1, Double, Sum, World)
		}
		w.Duration = 100*time.Microsecond - work(steps)
		w.Call(Finalize)
	}
}
