package status

import (
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

var origin = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func at[T ~int64](t T) time.Time { return origin.Add(time.Duration(t)) }

var functions = []string{"MPI_Init", "MPI_Finalize", "MPI_Abort", "MPI_Send", "MPI_Ssend", "MPI_Isend", "MPI_Bsend", "MPI_Recv",
	"MPI_Irecv", "MPI_Sendrecv", "MPI_Wait", "MPI_Waitall", "MPI_Waitany", "MPI_Test", "MPI_Barrier", "MPI_Ibarrier", "MPI_Allreduce",
	"MPI_Bcast", "MPI_Reduce", "MPI_Scan", "MPI_Win_lock", "MPI_Win_start", "MPI_Win_wait"}

func region(function string) trace.RegionID { return trace.RegionID(slices.Index(functions, function)) }

func build(processes ...*trace.Process) *tracetest.Run {
	run := tracetest.New(processes...)
	run.Regions = nil
	for _, name := range functions {
		run.Regions = append(run.Regions, trace.Region{Name: name, Paradigm: trace.MPI})
	}
	for _, p := range processes {
		if p.Pending == nil {
			continue
		}
		if !slices.ContainsFunc(p.Pending.Objects, func(m trace.Membership) bool { return m.Object == trace.World }) {
			p.Pending.Objects = append(p.Pending.Objects, trace.Membership{Object: trace.World})
		}
		for i, m := range p.Pending.Objects {
			if m.Size == 0 {
				p.Pending.Objects[i].Size = int32(len(processes))
			}
		}
	}
	return run
}

type failer interface{ Fatal(...any) }

// diagnoseEach gives each reading the next run, and the last again.
func diagnoseEach(t failer, runs ...*tracetest.Run) (s *Status, slept time.Duration) {
	open := func() (trace.Run, error) {
		run := runs[0]
		runs = runs[min(1, len(runs)-1):]
		return run.Open(), nil
	}
	s, err := Diagnose(open, nil, Clock{func() time.Time { return at(time.Minute) }, func(d time.Duration) { slept += d }})
	if err != nil {
		t.Fatal(err)
	}
	return s, slept
}

func diagnoseOnce(t failer, run *tracetest.Run) *Status {
	s, _ := diagnoseEach(t, run)
	return s
}

// Built processes enter their last call at 10 s, and are killed at 60 s unless a test says otherwise.
const entered = 10 * time.Second

type edit func(*trace.Process)

// in is a process inside a call. Each part is an operation that the call awaits, or an edit.
func in(function string, parts ...any) *trace.Process {
	last := &trace.Position{Region: region(function), Inside: true, Since: trace.Time(entered)}
	p := &trace.Process{State: trace.Died, Origin: origin, End: last.Since, Alive: at(time.Minute),
		Threads: []trace.Thread{{Last: last}}, Pending: &trace.Pending{Arrivals: map[trace.Rank]int64{}}}
	for _, part := range parts {
		switch part := part.(type) {
		case edit:
			part(p)
		case trace.Operation:
			if part.Requested = strings.HasPrefix(function, "MPI_Wait") || function == "MPI_Test"; part.Requested {
				p.Pending.Requests = append(p.Pending.Requests, part)
			}
			last.Awaits = append(last.Awaits, part)
		}
	}
	return p
}

func outside(parts ...any) *trace.Process {
	p := in("MPI_Init", parts...)
	p.Threads[0].Last.Inside = false
	return p
}

func finished() *trace.Process { return &trace.Process{State: trace.Finished, Origin: origin} }

func to(peer trace.Rank, tag int32) trace.Operation {
	return trace.Operation{Kind: trace.Sending, Object: trace.World, Peer: peer, Tag: tag}
}

func from(peer trace.Rank, tag int32) trace.Operation {
	return trace.Operation{Kind: trace.Receiving, Object: trace.World, Peer: peer, Tag: tag}
}

func on(object trace.ObjectID, op trace.Operation) trace.Operation { op.Object = object; return op }

func receiving(peer trace.Rank, parts ...any) *trace.Process {
	return in("MPI_Recv", append(parts, from(peer, 0))...)
}

func collective(function string, object trace.ObjectID, instance int64, root trace.Rank, parts ...any) *trace.Process {
	return in(function, append(parts, made(object, instance+1),
		trace.Operation{Kind: trace.Joining, Object: object, Instance: instance, Peer: root, Region: region(function)})...)
}

func barrier(parts ...any) *trace.Process {
	return collective("MPI_Barrier", trace.World, 0, trace.NoRank, parts...)
}

func finalize() *trace.Process { return collective("MPI_Finalize", trace.World, 0, trace.NoRank) }

func made(object trace.ObjectID, collectives int64) edit {
	return func(p *trace.Process) {
		p.Pending.Objects = append(p.Pending.Objects, trace.Membership{Object: object, Collectives: collectives})
	}
}

func sent(peer trace.Rank, n int64) edit {
	return func(p *trace.Process) { p.Messages = append(p.Messages, trace.Messages{To: peer, Count: n}) }
}

func got(peer trace.Rank, n int64) edit {
	return func(p *trace.Process) { p.Pending.Arrivals[peer] = n }
}

func posted(op trace.Operation) edit {
	op.Requested = true
	return func(p *trace.Process) { p.Pending.Requests = append(p.Pending.Requests, op) }
}

func state(s trace.State) edit        { return func(p *trace.Process) { p.State = s } }
func aliveUntil(d time.Duration) edit { return func(p *trace.Process) { p.Alive = at(d) } }
func diedAt(d time.Duration) edit {
	return func(p *trace.Process) { p.Alive, p.Died = at(entered), at(d) }
}

func since(d time.Duration) edit {
	return func(p *trace.Process) { p.Threads[0].Last.Since, p.End = trace.Time(d), trace.Time(d) }
}
