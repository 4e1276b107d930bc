package dumpi_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
	"github.com/rankscope/rankscope/internal/trace"
)

func TestSecondsWrap(t *testing.T) {
	run := opened(written(t, 1, func(w *Writer) {
		w.Duration, w.Gap = 5*time.Hour, 7*time.Hour
		for range 6 {
			w.Call(Barrier, World)
		}
		w.Duration = 0
	}))
	for i, e := range eventsOf(run, 0, trace.Enter, trace.Leave)[2:14] {
		if want := 2*time.Microsecond + time.Duration(i/2*12+i%2*5)*time.Hour; e.Time.Sub(0) != want {
			t.Errorf("event %d is at %v, want %v", i, e.Time.Sub(0), want)
		}
	}
}

func TestTimesNeverFall(t *testing.T) {
	run := opened(written(t, 1, func(w *Writer) {
		w.Now += 10 * time.Second
		w.Call(Barrier, World)
		w.Now -= 3 * time.Second // the clock was set back
		w.Call(Barrier, World)
		w.Mask &^= Wall
		w.Call(Barrier, World)
	}))
	events, p := eventsOf(run, 0), must(run.Process(0))
	if !slices.IsSortedFunc(events, func(a, b trace.Event) int { return int(a.Time - b.Time) }) ||
		events[len(events)-1].Time != p.End || p.End.Sub(p.Begin) != 10*time.Second+3*time.Microsecond {
		t.Errorf("from %d to %d: %+v", p.Begin, p.End, events)
	}
	wantWarning(t, run.Definitions().Warnings, "rank 0: some calls were recorded without wall times")
}

// onHosts has two ranks on each of two hosts. The second's clock is ahead and gains, and its ranks leave MPI_Init late.
func onHosts(t *testing.T, boot, ahead time.Duration, drift float64, barriers int, killed bool) trace.Run {
	return opened(must(Write(t.TempDir(), 4, func(w *Writer) {
		w.Host, w.Killed, w.Duration = []string{"a", "b"}[w.Rank/2], killed, 10*time.Microsecond
		at := func(since time.Duration) {
			if w.Now = boot + since; w.Host == "b" {
				w.Now += ahead + time.Duration(float64(since)*drift)
			}
		}
		at(time.Duration(w.Rank) * time.Millisecond)
		w.Call(Init, []string{})
		for i := range barriers {
			at(time.Duration(1+i) * time.Second)
			w.Call(Barrier, World)
		}
		w.Call(Finalize)
	})))
}

func TestClocksOfOtherHosts(t *testing.T) {
	const uptime, timeOfDay = 5000 * time.Second, Started * time.Second
	for name, c := range map[string]struct {
		run    trace.Run
		method trace.ClockMethod
		offset time.Duration
	}{
		"offset":          {onHosts(t, uptime, -time.Hour, 0, 40, false), trace.MeasuredTwice, -time.Hour},
		"drift":           {onHosts(t, uptime, time.Hour, 2e-5, 100, false), trace.MeasuredTwice, time.Hour + 20*time.Microsecond},
		"one barrier":     {onHosts(t, uptime, time.Hour, 0, 1, false), trace.MeasuredOnce, time.Hour},
		"no barrier":      {onHosts(t, uptime, time.Hour, 0, 0, false), trace.Unmeasured, time.Hour + 2*time.Millisecond},
		"no hosts":        {onHosts(t, uptime, 0, 0, 0, true), trace.Unmeasured, 0},
		"time of day":     {onHosts(t, timeOfDay, 0, 0, 0, false), trace.TimeOfDay, 0},
		"bad time of day": {onHosts(t, timeOfDay, time.Second, 0, 4, false), trace.MeasuredTwice, time.Second},
		"killed":          {onHosts(t, uptime, time.Hour, 0, 4, true), trace.MeasuredTwice, time.Hour},
	} {
		near, far := must(c.run.Process(1)).Clock, must(c.run.Process(2)).Clock
		if near.Offset != 0 || name != "killed" && name != "no hosts" && near.Method != trace.SameClock || far.Method != c.method || far.Offset != c.offset {
			t.Errorf("%s: the clocks are %+v and %+v", name, near, far)
		}
		own, theirs := eventsOf(c.run, 0, trace.Collective), eventsOf(c.run, 3, trace.Collective)
		for i := range len(own) - 1 {
			if off := theirs[i].Time.Sub(own[i].Time); off.Abs() > time.Microsecond || far.Error != 10*time.Microsecond {
				t.Fatalf("%s: barrier %d is off by %v, with a stated error of %v", name, i, off, far.Error)
			}
		}
		if name == "no barrier" {
			wantWarning(t, c.run.Definitions().Warnings, "ranks 2-3: the clock is not the first rank's")
		}
	}
}

func TestCallsHaveTheFunctionAroundThemForTheirSite(t *testing.T) {
	const solve, unnamed, impostor = int64(0x1000), int64(0x4f2a), int64(7)
	run := opened(written(t, 2, func(w *Writer) {
		own := solve + int64(w.Rank)
		w.Labels = map[int64]string{own: "solve", impostor: "MPI_Barrier"}
		w.Call(FunctionEnter, own)
		w.Call(FunctionEnter, unnamed)
		w.Call(Irecv, 1, Int, 0, 0, World, 2)
		w.Call(FunctionExit, unnamed)
		w.Call(Wait, 2, []Status{{}})
		w.Call(FunctionEnter, impostor)
		w.Call(FunctionExit, own) // after a long jump
		w.Call(Barrier, World)
	}))
	d := run.Definitions()
	var got []string
	for _, e := range eventsOf(run, 1, trace.Enter, trace.Receive) {
		got = append(got, d.Regions[e.Region].Name+"@"+d.Frames(e.Site)[0].Function)
	}
	want := []string{"MPI_Init@", "solve@", "0x4f2a@", "MPI_Irecv@0x4f2a", "MPI_Wait@solve", "MPI_Irecv@0x4f2a",
		"MPI_Barrier (function)@", "MPI_Barrier@", "MPI_Finalize@"}
	if !slices.Equal(got, want) || len(d.Sites) != 3 {
		t.Errorf("got %q, and %d sites", got, len(d.Sites))
	}
}

// Containers and hosts that all call themselves localhost have clocks of their own.
func TestHostsOfOneNameWithTwoClocks(t *testing.T) {
	for _, meets := range []bool{true, false} {
		run := opened(must(Write(t.TempDir(), 2, func(w *Writer) {
			w.Now += time.Duration(w.Rank) * time.Hour
			if w.Call(Init, []string{}); meets {
				w.Call(Barrier, World)
			}
		})))
		if p := must(run.Process(1)); p.Clock.Offset != time.Hour || p.Begin != 0 {
			t.Errorf("it begins at %d, with the clock %+v", p.Begin, p.Clock)
		}
	}
}
