package e2e

import (
	"cmp"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/trace"
)

func openTrace(t *testing.T, dir string) trace.Run {
	t.Helper()
	run, err := native.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// threadEvents reads all events of a rank, by thread.
func threadEvents(t *testing.T, run trace.Run, rank trace.Rank) [][]trace.Event {
	t.Helper()
	streams, err := run.Streams(rank)
	if err != nil {
		t.Fatal(err)
	}
	defer streams.Close()
	threads := make([][]trace.Event, len(streams.Process().Threads))
	for i := range threads {
		for batch := range streams.Events(i, 0) {
			threads[i] = append(threads[i], batch...)
		}
	}
	return threads
}

// checkWellFormed holds the events of a finished job to the rules of package trace. It stops at the first fault.
func checkWellFormed(t *testing.T, dir string) {
	t.Helper()
	run := openTrace(t, dir)
	d := run.Definitions()
	creations := map[trace.ObjectID][]trace.Event{}
	for _, rank := range d.Recorded {
		demand := func(holds bool, fault string, e trace.Event) {
			if !holds {
				t.Fatalf("rank %d, %v: %s: %+v", rank, d.Frames(e.Site)[0], fault, e)
			}
		}
		threads := threadEvents(t, run, rank)
		for _, events := range threads {
			checkCalls(events, demand)
		}
		all := slices.Concat(threads...)
		slices.SortStableFunc(all, func(a, b trace.Event) int { return cmp.Compare(a.Time, b.Time) })
		checkRequests(all, demand)
		for _, e := range checkObjects(all, demand) {
			creations[e.Object] = append(creations[e.Object], e)
		}
	}
	for _, members := range creations {
		checkMembers(t, members)
	}
}

type demandFunc func(holds bool, fault string, e trace.Event)

func endsRequest(e trace.Event) bool {
	return e.Kind == trace.Receive || e.Kind == trace.Complete || e.Kind == trace.Cancel || e.Kind == trace.Abandon
}

// checkCalls follows one thread. MPI calls do not nest.
func checkCalls(events []trace.Event, demand demandFunc) {
	var latest trace.Time
	var open *trace.Event
	for i, e := range events {
		demand(e.Time >= latest, "time falls", e)
		latest = e.Time
		switch e.Kind {
		case trace.Enter:
			demand(open == nil, "a call is still open", e)
			open = &events[i]
		case trace.Leave:
			demand(open != nil && open.Region == e.Region && open.Site == e.Site, "it was not entered", e)
			demand(!endsRequest(events[i-1]) || events[i-1].Time == e.Time, "an end lacks the time of its Leave", events[i-1])
			open = nil
		case trace.Polls:
			demand(open == nil && e.Number > 0 && e.Spent() <= e.Until().Sub(e.Time), "these cannot be polls", e)
		case trace.Send, trace.Post, trace.Collective, trace.Access, trace.Synchronise, trace.IO, trace.SyncWait:
			demand(open != nil && open.Time == e.Time && open.Region == e.Region && open.Site == e.Site, "it lacks its Enter", e)
			demand(e.Object != trace.NoObject || e.Kind == trace.SyncWait, "it has no object", e)
		case trace.Lost:
			demand(false, "events are lost", e)
		}
	}
	if open != nil {
		demand(false, "it is never left", *open)
	}
}

// checkRequests demands that each begin once and end once.
func checkRequests(events []trace.Event, demand demandFunc) {
	latest := map[trace.RequestID]trace.Event{}
	for _, e := range events {
		if e.Request == 0 {
			continue
		}
		before, seen := latest[e.Request]
		latest[e.Request] = e
		switch {
		case before.Kind == trace.Probe:
			demand(e.Kind == trace.Post || e.Kind == trace.Receive, "a claimed message is not received", e)
		case endsRequest(e):
			demand(seen && !endsRequest(before), "its request is not open", e)
			demand(e.Region == before.Region && e.Site == before.Site, "it is not booked to the call that posted it", e)
			demand(e.Kind != trace.Receive || before.Kind == trace.Post && e.Object == before.Object, "it is not what was posted", e)
		default:
			demand(!seen || before.Kind == trace.Collective && e.Kind == trace.IO, "its request begins again", e)
		}
	}
	for _, e := range latest {
		demand(endsRequest(e), "its request never ends", e)
	}
}

// checkObjects demands that no identity serve twice, and returns the Create events.
func checkObjects(events []trace.Event, demand demandFunc) (creations []trace.Event) {
	latest := map[trace.ObjectID]trace.Kind{}
	for _, e := range events {
		if e.Object == trace.NoObject || e.Request != 0 { // A request may outlive its communicator.
			continue
		}
		demand(latest[e.Object] != trace.Free, "its object was freed", e)
		if e.Kind == trace.Create {
			demand(latest[e.Object] == 0, "its object exists already", e)
			creations = append(creations, e)
		}
		latest[e.Object] = e.Kind
	}
	return creations
}

// checkMembers demands that an object be created by as many ranks as it has members, each in a place of its own.
func checkMembers(t *testing.T, creations []trace.Event) {
	t.Helper()
	places := map[[2]int32]bool{}
	for _, e := range creations {
		place := [2]int32{int32(e.Flags & trace.SecondGroup), e.Tag}
		if int(e.Size) != len(creations) || e.Op != creations[0].Op || places[place] {
			t.Fatalf("the members of an object disagree: %+v", creations)
		}
		places[place] = true
	}
}
