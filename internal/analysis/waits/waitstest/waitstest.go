// Package waitstest builds traces in which each call has the times that a test gives it:
//
//	p := waitstest.New(2).Init()
//	p.Rank(0).Work("solve", 0, 6).Call("MPI_Send at halo.c:88", 6, 7, waitstest.Send(1))
//	p.Rank(1).Work("solve", 0, 2).Call("MPI_Recv at halo.c:90", 2, 8, waitstest.Receive(0))
//	run := p.Finalize().Open()
package waitstest

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

// Program is a run that is being built. Its ranks have finished, unless their Processes are changed.
type Program struct {
	*tracetest.Run
	// Unit is what times are counted in. It is a nanosecond, unless it is changed before the first event.
	Unit time.Duration

	threads []*Thread // the first of each rank
}

// Thread takes calls in order of time. A name such as "MPI_Send at halo.c:88" gives a call a site.
type Thread struct {
	Now int64 // the time of its last event

	program *Program
	rank    trace.Rank
	index   int
	joint   map[trace.ObjectID]int64 // the rank's collective calls so far
}

// New makes a program with no events.
func New(ranks int) *Program {
	processes := make([]*trace.Process, ranks)
	for i := range processes {
		processes[i] = tracetest.Process(0)
	}
	p := &Program{Run: tracetest.New(processes...), Unit: time.Nanosecond}
	p.Groups = map[trace.ObjectID]trace.Group{}
	for rank := range trace.Rank(ranks) {
		p.threads = append(p.threads, &Thread{program: p, rank: rank, joint: map[trace.ObjectID]int64{}})
		p.Add(rank, 0)
	}
	return p
}

// Rank gives a rank's first thread.
func (p *Program) Rank(rank int) *Thread { return p.threads[rank] }

// Fork gives another thread of the rank.
func (t *Thread) Fork() *Thread {
	other := *t
	other.index = len(t.program.Processes[t.rank].Threads)
	t.program.Add(t.rank, other.index)
	return &other
}

// Init lets all ranks call MPI_Init at time 0, which takes no time.
func (p *Program) Init() *Program {
	for _, t := range p.threads {
		t.Call("MPI_Init", 0, 0)
	}
	return p
}

// Finalize lets each rank enter MPI_Finalize at its last event, and leave when the last has come.
func (p *Program) Finalize() *Program {
	var last int64
	for _, t := range p.threads {
		last = max(last, t.Now)
	}
	for _, t := range p.threads {
		t.Call("MPI_Finalize", t.Now, last)
	}
	return p
}

// Group makes a communicator or window of some ranks, in this order.
func (p *Program) Group(members ...trace.Rank) trace.ObjectID {
	id := trace.World + 1 + trace.ObjectID(len(p.Groups))
	p.Groups[id] = trace.Group{Members: members}
	return id
}

// Place gives the region and site of a name. A region is an MPI function if its name says so.
func (p *Program) Place(name string) (trace.RegionID, trace.SiteID) {
	name, place, _ := strings.Cut(name, " at ")
	region := trace.Region{Name: name}
	if strings.HasPrefix(name, "MPI_") {
		region.Paradigm = trace.MPI
	}
	if !slices.Contains(p.Regions, region) {
		p.Regions = append(p.Regions, region)
	}
	return trace.RegionID(slices.Index(p.Regions, region)), p.site(place)
}

func (p *Program) site(place string) trace.SiteID {
	file, number, _ := strings.Cut(place, ":")
	line, err := strconv.Atoi(number)
	if err != nil {
		return trace.NoSite
	}
	frame := trace.Frame{File: file, Line: line}
	i := slices.IndexFunc(p.Sites, func(s trace.Site) bool { return s.Frames[0] == frame })
	if i < 0 {
		i, p.Sites = len(p.Sites), append(p.Sites, trace.Site{Frames: []trace.Frame{frame}})
	}
	return trace.SiteID(i)
}

// Event adds one as it is, but for its time.
func (t *Thread) Event(at int64, e trace.Event) *Thread {
	p := t.program.Processes[t.rank]
	t.Now, e.Time = at, trace.Time(at*int64(t.program.Unit))
	p.End = max(p.End, e.Time)
	t.program.Add(t.rank, t.index, e)
	return t
}

func (t *Thread) add(name string, at int64, ops ...Op) *Thread {
	for _, o := range ops {
		e := trace.Event(o)
		if e.Region, e.Site = t.program.Place(name); e.Kind == trace.Collective {
			t.number(&e)
		}
		t.Event(at, e)
	}
	return t
}

func (t *Thread) number(e *trace.Event) {
	if e.Size = int32(len(t.program.Groups[e.Object].Members)); e.Object == trace.World {
		e.Size = int32(t.program.Ranks)
	}
	if e.Tag == 0 {
		e.Number = t.joint[e.Object]
		t.joint[e.Object]++
	}
}

// Enter begins a region or a call. Without Leave it never returns.
func (t *Thread) Enter(name string, at int64, ops ...Op) *Thread {
	return t.add(name, at, Op{Kind: trace.Enter, Peer: trace.NoRank}).add(name, at, ops...)
}

// Leave ends a region or a call.
func (t *Thread) Leave(name string, at int64, ops ...Op) *Thread {
	return t.add(name, at, ops...).add(name, at, Op{Kind: trace.Leave, Peer: trace.NoRank})
}

// Work is a region with nothing in it.
func (t *Thread) Work(name string, from, until int64) *Thread { return t.Call(name, from, until) }

// Call has the events that begin something at its entry, and the others at its return.
func (t *Thread) Call(name string, enter, leave int64, ops ...Op) *Thread {
	ending := slices.DeleteFunc(slices.Clone(ops), func(o Op) bool { return !o.ends() })
	return t.Enter(name, enter, slices.DeleteFunc(slices.Clone(ops), Op.ends)...).Leave(name, leave, ending...)
}
