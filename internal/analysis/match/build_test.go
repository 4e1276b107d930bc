package match_test

import (
	"cmp"
	"slices"
	"sync"
	"testing"

	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

// builder writes a run call by call. Each call takes 5 ns, and begins 10 ns after the one before on any rank.
// Its site is its label, by which tests know it again.
type builder struct {
	*tracetest.Run
	now trace.Time
}

type (
	label = trace.SiteID
	event = trace.Event
)

func newBuilder(ranks int) *builder {
	processes := make([]*trace.Process, ranks)
	for i := range processes {
		processes[i] = tracetest.Process(0)
		processes[i].Trace = &trace.Extent{}
	}
	b := &builder{Run: tracetest.New(processes...)}
	b.Traced = true
	return b
}

func (b *builder) region(name string) trace.RegionID {
	i := slices.IndexFunc(b.Regions, func(r trace.Region) bool { return r.Name == name })
	if i < 0 {
		i, b.Regions = len(b.Regions), append(b.Regions, trace.Region{Name: name, Paradigm: trace.MPI})
	}
	return trace.RegionID(i)
}

// actor is a thread of a rank.
type actor struct {
	*builder
	rank   trace.Rank
	thread int
}

func (b *builder) on(rank trace.Rank, thread int) actor { return actor{b, rank, thread} }

// mark adds an event with no call round it.
func (a actor) mark(e event) {
	a.now += 10
	e.Time = a.now
	a.Add(a.rank, a.thread, e)
}

func (a actor) enter(name string, site label) {
	a.mark(event{Kind: trace.Enter, Region: a.region(name), Site: site})
}

// finish adds the events of the call that was just entered, and its Leave.
func (a actor) finish(name string, site label, events ...event) {
	for _, e := range events {
		e.Time, e.Region, e.Site = a.now+5, a.region(name), site
		if e.Kind == trace.Send || e.Kind == trace.Post || e.Kind == trace.Collective {
			e.Time = a.now
		}
		a.Add(a.rank, a.thread, e)
	}
	a.Add(a.rank, a.thread, event{Kind: trace.Leave, Time: a.now + 5, Region: a.region(name), Site: site})
}

func (a actor) call(name string, site label, events ...event) {
	a.enter(name, site)
	a.finish(name, site, events...)
}

func message(kind trace.Kind, peer trace.Rank, tag int32, request trace.RequestID) event {
	return event{Kind: kind, Object: trace.World, Peer: peer, Tag: tag, Request: request}
}

func with(e event, flags trace.Flags) event { e.Flags = flags; return e }

func over(e event, object trace.ObjectID) event { e.Object = object; return e }

func sized(e event, bytes int64) event { e.Bytes = bytes; return e }

func ends(kind trace.Kind, request trace.RequestID) event {
	return event{Kind: kind, Peer: trace.NoRank, Request: request}
}

func (a actor) send(site label, to trace.Rank, tag int32) {
	a.call("MPI_Send", site, message(trace.Send, to, tag, 0))
}

func (a actor) recv(site label, from trace.Rank, tag int32) {
	a.call("MPI_Recv", site, message(trace.Receive, from, tag, 0))
}

// isend, irecv and arrive use the label for the request.
func (a actor) isend(site label, to trace.Rank, tag int32) {
	a.call("MPI_Isend", site, message(trace.Send, to, tag, trace.RequestID(site)))
}

func (a actor) irecv(site label, from trace.Rank, tag int32) {
	a.call("MPI_Irecv", site, message(trace.Post, from, tag, trace.RequestID(site)))
}

func (a actor) arrive(site label, from trace.Rank, tag int32) {
	a.call("MPI_Wait", site, message(trace.Receive, from, tag, trace.RequestID(site)))
}

// joined is all that Join gave.
type joined struct {
	*match.Summary
	messages    []match.Message
	unmatched   []match.Unmatched
	collectives []match.Collective
}

func join(t *testing.T, run trace.Run, options match.Options) (j joined, err error) {
	var lock sync.Mutex
	locked := func(f func()) error { lock.Lock(); defer lock.Unlock(); f(); return nil }
	j.Summary, err = match.Join(t.Context(), run, options, func() match.Visitor {
		return match.Visitor{
			Message:   func(m *match.Message) error { return locked(func() { j.messages = append(j.messages, *m) }) },
			Unmatched: func(u *match.Unmatched) error { return locked(func() { j.unmatched = append(j.unmatched, *u) }) },
			Collective: func(c *match.Collective) error {
				kept := *c
				kept.Participants = slices.Clone(c.Participants)
				return locked(func() { j.collectives = append(j.collectives, kept) })
			},
		}
	})
	slices.SortFunc(j.messages, func(a, b match.Message) int { return cmp.Compare(a.Send.Post.Site, b.Send.Post.Site) })
	slices.SortFunc(j.unmatched, func(a, b match.Unmatched) int {
		return cmp.Or(cmp.Compare(a.Post.Site, b.Post.Site), cmp.Compare(a.Post.Enter, b.Post.Enter))
	})
	slices.SortFunc(j.collectives, func(a, b match.Collective) int {
		return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.Number, b.Number), cmp.Compare(a.Start, b.Start))
	})
	return j, err
}

func mustJoin(t *testing.T, run trace.Run, options match.Options) joined {
	t.Helper()
	j, err := join(t, run, options)
	if err != nil {
		t.Fatal(err)
	}
	return j
}
