package otf2_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/totals"
	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/export/otf2/otf2test"
	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/trace"
)

// maker makes a random run. Each event is one that a source may give, but the ranks do not answer each other.
type maker struct {
	*rand.Rand
	builder
	objects map[trace.Op][]trace.ObjectID
	members map[trace.ObjectID]trace.Group

	rank     trace.Rank
	thread   int
	now      trace.Time
	stacks   [3][]E
	open     []E // the events that began a request
	requests trace.RequestID
}

func pick[T any](m *maker, choices ...T) T { return choices[m.IntN(len(choices))] }

func (m *maker) rarely() bool { return m.IntN(8) == 0 }

func (m *maker) bytes() int64 { return m.Int64N(1 << m.IntN(40)) }

func (m *maker) site() trace.SiteID { return trace.SiteID(m.IntN(len(m.Sites)+1) - 1) }

func (m *maker) flags(choices ...trace.Flags) trace.Flags {
	if m.rarely() {
		return pick(m, choices...)
	}
	return 0
}

// on gives an event on some object, with a peer that is nearly always a member.
func (m *maker) on(kind trace.Kind, op, of trace.Op) E {
	e := E{Kind: kind, Op: op, Object: pick(m, m.objects[of]...), Peer: pick(m, none, trace.AnyRank, trace.OtherJob, 0)}
	if group := m.members[e.Object]; !m.rarely() {
		e.Peer = pick(m, append(slices.Clone(group.Members), group.Second...)...)
	}
	if len(m.members[e.Object].Second) > 0 {
		e.Flags = trace.Inter
	}
	if m.IntN(30) == 0 {
		e.Object = trace.NoObject
	}
	return e
}

func (m *maker) add(e E) {
	if !m.Untimed && m.IntN(3) > 0 && e.Kind != trace.SyncWait {
		m.now += trace.Time(m.IntN(1 << m.IntN(12)))
	}
	e.Time = m.now
	m.Add(m.rank, m.thread, e)
}

// inside adds an event of the innermost region.
func (m *maker) inside(e E) {
	e.Region, e.Site = trace.NoRegion, trace.NoSite
	if stack := m.stacks[m.thread]; len(stack) > 0 {
		e.Region, e.Site = stack[len(stack)-1].Region, stack[len(stack)-1].Site
	}
	if m.add(e); e.Request != 0 && e.Kind != trace.Receive {
		m.open = append(m.open, e)
	}
}

func (m *maker) enter(name string) {
	e := E{Kind: trace.Enter, Region: m.region(name), Site: m.site(), Peer: none}
	m.add(e)
	m.stacks[m.thread] = append(m.stacks[m.thread], e)
}

// leave ends so many regions, with a Leave for the outermost alone.
func (m *maker) leave(n int) {
	stack := m.stacks[m.thread]
	if n > len(stack) || slices.ContainsFunc(stack[len(stack)-n+1:], func(e E) bool { return e.Region == stack[len(stack)-n].Region }) {
		return
	}
	e := stack[len(stack)-n]
	e.Kind, m.stacks[m.thread] = trace.Leave, stack[:len(stack)-n]
	m.add(e)
}

func (m *maker) call(name string, events ...E) {
	m.enter(name)
	for _, e := range events {
		m.inside(e)
	}
	m.leave(1)
}

func (m *maker) request() trace.RequestID {
	m.requests++
	return m.requests << (m.rank * 15)
}

func (m *maker) perhapsRequested(e E) E {
	if m.IntN(2) == 0 {
		e.Request = m.request()
	}
	return e
}

func (m *maker) message(kind trace.Kind, flags ...trace.Flags) E {
	e := m.on(kind, 0, trace.NewComm)
	e.Tag, e.Bytes, e.Flags = pick(m, trace.AnyTag, 0, 1, 1<<31-1), m.bytes(), e.Flags|m.flags(flags...)
	if kind == trace.Post && e.Flags&trace.Assumed == 0 || e.Flags&trace.Unsized != 0 {
		e.Bytes = 0
	}
	return e
}

func (m *maker) collective(of trace.Op) E {
	e := m.on(trace.Collective, 0, of)
	e.Size, e.Number, e.Bytes, e.Received = 1+m.Int32N(4), m.Int64N(5), m.bytes(), m.bytes()
	e.Flags |= m.flags(trace.Unreturned, trace.Guessed)
	return e
}

func (m *maker) endRequests() {
	m.enter(pick(m, "MPI_Waitall", "MPI_Test"))
	for n := m.IntN(4); n > 0 && len(m.open) > 0; n-- {
		i := m.IntN(len(m.open))
		begun := m.open[i]
		m.open = slices.Delete(m.open, i, i+1)
		e := E{Kind: pick(m, trace.Complete, trace.Complete, trace.Cancel, trace.Abandon), Peer: none}
		switch {
		case e.Kind == trace.Complete && (begun.Kind == trace.Post && begun.Flags&trace.Assumed == 0 || begun.Kind == trace.Probe):
			e = m.message(trace.Receive, trace.AnySourceAsked, trace.AnyTagAsked)
		case e.Kind == trace.Cancel && begun.Kind == trace.Send:
			e.Peer, e.Bytes = begun.Peer, begun.Bytes
		case e.Kind == trace.Complete && begun.Op == trace.Read:
			e.Op, e.Received = trace.Read, m.bytes()
		}
		e.Request, e.Region, e.Site = begun.Request, begun.Region, begun.Site
		m.add(e)
	}
	m.leave(1)
}

// stretch adds Polls or Lost, and gives its end.
func (m *maker) stretch(e E) trace.Time {
	e.Time, e.Received, e.Peer = m.now, int64(m.now)+e.Bytes+m.Int64N(100), none
	m.Add(m.rank, m.thread, e)
	return e.Until()
}

func (m *maker) step() {
	switch m.IntN(17) {
	case 0:
		m.enter(pick(m, "main", "solve", "calls MPI_Send"))
	case 1:
		m.leave(pick(m, 1, 1, 1, 2))
	case 2:
		m.call(pick(m, "MPI_Send", "MPI_Issend"), m.perhapsRequested(m.message(trace.Send, trace.Synchronous, trace.Failed, trace.Unsized, trace.Unreturned)))
	case 3:
		post := m.message(trace.Post, trace.Assumed, trace.Partitioned)
		post.Request = m.request()
		m.call("MPI_Irecv", post)
	case 4:
		m.call("MPI_Sendrecv", m.message(trace.Send, 0), m.message(trace.Receive, trace.Failed, trace.Unsized))
	case 5:
		m.call("MPI_Mprobe", m.perhapsRequested(m.message(trace.Probe, trace.AnyTagAsked)))
	case 6, 7:
		m.endRequests()
	case 8:
		events := []E{{Kind: trace.SyncWait, Bytes: m.Int64N(500), Peer: none}, m.perhapsRequested(m.collective(trace.NewComm))}
		m.call(pick(m, "MPI_Bcast", "MPI_Iallreduce", "MPI_Barrier", "MPI_Neighbor_alltoall", "MPI_Scan_init"), events[m.IntN(2):]...)
	case 9:
		e := m.on(trace.Access, pick(m, trace.Put, trace.Get, trace.Accumulate, trace.Atomic), trace.NewWindow)
		if e.Op != trace.Get {
			e.Bytes = m.bytes()
		}
		if e.Op == trace.Get || e.Op == trace.Atomic {
			e.Received = m.bytes()
		}
		m.call("MPI_Put", m.perhapsRequested(e))
	case 10:
		e := m.on(trace.Synchronise, trace.WinPost+trace.Op(m.IntN(int(trace.WinAttach-trace.WinPost+1))), trace.NewWindow)
		m.call("MPI_Win_lock", []E{e, e}[m.IntN(2):]...)
	case 11:
		m.call("MPI_Win_fence", m.collective(trace.NewWindow))
	case 12:
		e := m.perhapsRequested(m.on(trace.IO, pick(m, trace.Read, trace.Write), trace.NewFile))
		if e.Peer = none; e.Op == trace.Write {
			e.Bytes = m.bytes()
		} else if e.Request == 0 {
			e.Received = m.bytes()
		}
		m.call("MPI_File_write_all", []E{m.collective(trace.NewFile), e}[m.IntN(2):]...)
	case 13:
		for n, until := m.IntN(4), m.now; n > 0 && !m.Untimed; n-- {
			until = max(until, m.stretch(E{Kind: trace.Polls, Region: m.region(pick(m, "MPI_Test", "MPI_Iprobe")), Site: m.site(),
				Number: 1 + m.Int64N(1000), Bytes: m.Int64N(500)}))
			if m.now++; n == 1 {
				m.now = max(m.now, until)
			}
		}
	case 14:
		m.inside(E{Kind: trace.Metric, Tag: m.Int32N(2), Number: pick(m, -1, 0, m.Int64()), Peer: none})
	case 15:
		m.inside(pick(m, m.message(trace.Send, 0), m.collective(trace.NewComm))) // outside any MPI call
	case 16:
		m.mishap()
	}
}

func (m *maker) mishap() {
	switch m.IntN(8) {
	case 0:
		m.inside(E{Kind: trace.Pause, Peer: none})
		m.inside(E{Kind: trace.Resume, Peer: none})
	case 1:
		m.add(E{Kind: trace.Leave, Region: m.region("never entered"), Site: trace.NoSite, Peer: none})
	case 2:
		if !m.Untimed {
			m.now = m.stretch(E{Kind: trace.Lost, Region: trace.NoRegion, Site: trace.NoSite})
		}
	}
}

// live adds the calls that create or free the rank's objects.
func (m *maker) live(kind trace.Kind) {
	names := map[trace.Op][2]string{trace.NewComm: {"MPI_Comm_dup", "MPI_Comm_free"}, trace.NewWindow: {"MPI_Win_create", "MPI_Win_free"},
		trace.NewFile: {"MPI_File_open", "MPI_File_close"}}
	for op := trace.NewComm; op <= trace.NewFile; op++ {
		for _, id := range m.objects[op] {
			group := m.members[id]
			e := E{Kind: kind, Op: op, Object: id, Number: int64(trace.World), Tag: int32(slices.Index(group.Members, m.rank)),
				Size: int32(len(group.Members) + len(group.Second)), Peer: none}
			if len(group.Second) > 0 {
				if e.Flags = trace.Inter; e.Tag < 0 {
					e.Tag, e.Flags = int32(slices.Index(group.Second, m.rank)), trace.Inter|trace.SecondGroup
				}
			}
			joint := E{Kind: trace.Collective, Object: trace.World, Size: int32(m.Ranks), Peer: none}
			switch {
			case id == trace.World || e.Tag < 0 || m.IntN(20) == 0:
			case kind == trace.Create:
				m.call(names[op][0], []E{joint, e}[m.IntN(2):]...)
			default:
				joint.Object = id
				m.call(names[op][1], []E{joint, {Kind: kind, Object: id, Peer: none}}[m.IntN(2):]...)
			}
		}
	}
}

func (m *maker) makeObjects() {
	m.objects = map[trace.Op][]trace.ObjectID{trace.NewComm: {trace.World}}
	m.members, m.Names = map[trace.ObjectID]trace.Group{trace.World: {Members: m.Recorded}}, map[trace.ObjectID]string{}
	for _, op := range []trace.Op{trace.NewComm, trace.NewComm, trace.NewComm, trace.NewWindow, trace.NewWindow, trace.NewFile} {
		id, ranks := trace.ObjectID(m.Uint64()|2), slices.Clone(m.Recorded)
		m.Shuffle(len(ranks), reflect.Swapper(ranks))
		n := 1 + m.IntN(len(ranks))
		group := trace.Group{Members: ranks[:n]}
		if op == trace.NewComm && n < len(ranks) && m.IntN(2) == 0 {
			group.Second = ranks[n:]
		}
		m.objects[op], m.members[id], m.Names[id] = append(m.objects[op], id), group, pick(m, "", "named")
	}
	if m.IntN(2) == 0 {
		m.Groups = m.members
	}
}

func (m *maker) makeRank(p *trace.Process) {
	m.rank, m.thread, m.now, m.stacks, m.open = p.Rank, 0, 0, [3][]E{}, nil
	if !m.Untimed {
		m.now = trace.Time(p.Rank * 10)
	}
	p.Begin, p.Origin = m.now, m.Origin.Add(m.now.Sub(0))
	m.live(trace.Create)
	for threads, n := 1+m.IntN(3), m.IntN(120); n > 0; n-- {
		m.thread = m.IntN(threads)
		m.step()
	}
	m.thread = 0
	m.live(trace.Free)
	p.Host, p.Library, p.Command = pick(m, "", "a", "b"), pick(m, "", "MPICH 4"), pick(m, nil, []string{"app", "", "50%"})
	p.Clock = trace.Clock{Method: trace.ClockMethod(m.IntN(4)), Offset: -5, Drift: m.Float64(), Error: 3}
	p.Usage = pick(m, nil, &trace.Usage{Span: 9, Runqueue: new(time.Duration), CPUs: []int{0, 3}})
	p.Gaps.UntimedPolls, p.Concurrent, p.Sync = m.Int64N(2), m.rarely(), trace.Sync(m.IntN(3))
	if m.rarely() {
		m.enter("MPI_Recv")
		p.State, p.Died, p.Pending = trace.Died, m.Origin.Add(time.Second), &trace.Pending{Arrivals: map[trace.Rank]int64{0: 1}}
		p.Threads[0].Last = &trace.Position{Region: m.region("MPI_Recv"), Inside: true, Since: m.now,
			Awaits: []trace.Operation{{Kind: trace.Receiving, Object: trace.World, Peer: trace.AnyRank}}}
	} else if m.rarely() {
		p.Trace.Stopped, p.Trace.StoppedAt = "the disk is full", m.now-m.now/4
	}
	p.End = m.now
}

func randomRun(seed uint64) builder {
	m := &maker{Rand: rand.New(rand.NewPCG(seed, 1))}
	m.builder = newBuilder(1+m.IntN(4), 0)
	m.Untimed, m.Origin, m.ClockOrigin, m.Command = m.rarely(), time.Unix(1700000000, 1), m.Int64N(1e15), []string{"mpirun", "app"}
	m.Ending, m.Warnings = &trace.Ending{At: m.Origin.Add(time.Minute), Signal: "SIGTERM"}, pick(m, nil, []string{"take care"})
	m.Sites = append(m.Sites, trace.Site{Frames: []trace.Frame{{Module: "libx.so", Offset: 1<<64 - 1}, {File: "/src/app.c", Line: 7}}}, m.Sites[0])
	m.Sites[2].Frames = append(m.Sites[2].Frames, trace.Frame{Function: "main"})
	m.Metrics = []trace.MetricDefinition{{Name: "cycles", Accumulated: true}, {Name: "power", Unit: "W", Real: true}}
	m.makeObjects()
	for _, p := range m.Processes {
		m.makeRank(p)
	}
	return m.builder
}

// seeds is how many random runs a test takes.
func seeds() uint64 {
	if mpitest.HasConda() {
		return 100
	}
	return 25
}

func TestRandomRunsComeBack(t *testing.T) {
	t.Parallel()
	var folders []string
	for seed := range seeds() {
		source := whole(randomRun(seed).Open())
		if seed%5 == 4 {
			source.Ranks = must(trace.ParseRanks(fmt.Sprint(source.Run.Definitions().Ranks - 1)))
		}
		folder, _ := write(t, source)
		t.Run(fmt.Sprint(seed), func(t *testing.T) { comesBack(t, folder, source) })
		if seed < seeds()/4 {
			folders = append(folders, folder)
			if again, _ := write(t, source); !maps.Equal(filesOf(again), filesOf(folder)) {
				t.Errorf("seed %d: a second export differs", seed)
			}
		}
	}
	otf2test.Accept(t, folders...)
}

func TestRandomRangesHaveTheirTotals(t *testing.T) {
	t.Parallel()
	var folders []string
	for seed := range seeds() {
		b, random := randomRun(seed), rand.New(rand.NewPCG(seed, 2))
		end := b.Processes[0].End
		if b.Untimed || slices.ContainsFunc(b.Processes, func(p *trace.Process) bool { return p.State != trace.Finished }) {
			continue // a call that never returns has no time in the run, but its part in the range has
		}
		from := trace.Time(random.Int64N(int64(end + 1)))
		within := trace.Range{From: from, Until: from + 1 + trace.Time(random.Int64N(int64(end+1)))}
		folder, _ := write(t, export.Source{Run: b.Open(), Within: within})
		folders = append(folders, folder)
		back := must(format.Open(folder))
		describe := func(run trace.Run, within trace.Range) (text string) {
			p := must(profile.Choice{Range: &within}.Compute(run))
			for _, row := range slices.Concat(p.Functions, p.Sites) {
				text += fmt.Sprintf("%+v\n", row)
			}
			for _, rank := range b.Recorded {
				r := must(totals.Run{Run: run, Range: within}.Process(rank))
				text += fmt.Sprintln(r.End.Sub(r.Begin), r.Origin.UTC(), r.Messages)
			}
			return text
		}
		sameLines(t, fmt.Sprint("seed ", seed, within), describe(back, trace.Whole), describe(b.Open(), within))
	}
	otf2test.Accept(t, folders[:len(folders)/3]...)
}
