// Package rmatest builds traces of one-sided programs, call by call.
package rmatest

import (
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

// Program is a run that is being built.
type Program struct {
	*tracetest.Run
	Threads []*Thread // the first of each rank
	windows trace.ObjectID
}

// Thread makes calls. Each begins at Now and takes Takes, and the next begins at its end.
type Thread struct {
	Rank  trace.Rank
	Now   trace.Time
	Takes time.Duration
	// Untraced leaves out its calls.
	Untraced bool

	program *Program
	index   int
}

// Window is a window that has been created.
type Window struct {
	Members []*Thread
	Object  trace.ObjectID
	joint   map[trace.Rank]int64 // its collective calls so far
}

// New begins a program with MPI_Init. Calls take a microsecond.
func New(ranks int) *Program {
	processes := make([]*trace.Process, ranks)
	for i := range processes {
		processes[i] = &trace.Process{State: trace.Died, Host: "node1"}
	}
	p := &Program{Run: tracetest.New(processes...), windows: trace.World}
	for rank := range trace.Rank(ranks) {
		p.Threads = append(p.Threads, &Thread{Rank: rank, Takes: time.Microsecond, program: p})
		p.Threads[rank].Call("MPI_Init")
	}
	return p
}

// Finish calls MPI_Finalize. Without it the ranks have died.
func (p *Program) Finish() *Program {
	for _, t := range p.Threads {
		t.Call("MPI_Finalize")
		p.Processes[t.Rank].State = trace.Finished
	}
	return p
}

// Fork gives another thread of the rank.
func (t *Thread) Fork() *Thread {
	other := *t
	other.index = len(t.program.Processes[t.Rank].Threads)
	t.program.Add(t.Rank, other.index)
	return &other
}

// Work lets time pass outside MPI.
func (t *Thread) Work(d time.Duration) { t.Now += trace.Time(d) }

// Until lets the next call wait for a moment, and then take as long as others.
func (t *Thread) Until(moment trace.Time, call func()) {
	usual := t.Takes
	t.Takes += max(moment.Sub(t.Now), 0)
	call()
	t.Takes = usual
}

// Region gives that of a function.
func (p *Program) Region(name string) trace.RegionID {
	i := slices.IndexFunc(p.Regions, func(r trace.Region) bool { return r.Name == name })
	if i < 0 {
		i, p.Regions = len(p.Regions), append(p.Regions, trace.Region{Name: name, Paradigm: trace.MPI})
	}
	return trace.RegionID(i)
}

// Event adds one at Now.
func (t *Thread) Event(e trace.Event) {
	if p := t.program.Processes[t.Rank]; !t.Untraced {
		e.Time, p.End = t.Now, max(p.End, t.Now)
		t.program.Add(t.Rank, t.index, e)
	}
}

// Enter begins a call that never returns.
func (t *Thread) Enter(name string, events ...trace.Event) {
	for _, e := range slices.Concat([]trace.Event{{Kind: trace.Enter}}, events) {
		e.Region = t.program.Region(name)
		t.Event(e)
	}
}

// Call makes a call with some events.
func (t *Thread) Call(name string, events ...trace.Event) {
	t.Enter(name, events...)
	t.Work(t.Takes)
	t.Event(trace.Event{Kind: trace.Leave, Region: t.program.Region(name)})
}

// Together makes a call on each thread, from which none returns before all have come.
func Together(threads []*Thread, call func(*Thread)) {
	var last trace.Time
	for _, t := range threads {
		last = max(last, t.Now)
	}
	for _, t := range threads {
		t.Until(last, func() { call(t) })
	}
}

// Create makes a window with a function such as MPI_Win_create. Its size is 1000 plus the rank.
func (p *Program) Create(name string, members ...*Thread) *Window {
	p.windows++
	w := &Window{Members: members, Object: p.windows, joint: map[trace.Rank]int64{}}
	var place int32
	Together(members, func(t *Thread) {
		t.Call(name, trace.Event{Kind: trace.Create, Op: trace.NewWindow, Object: w.Object, Tag: place, Size: int32(len(members)), Bytes: 1000 + int64(t.Rank)})
		place++
	})
	return w
}

// Joint gives the event of a rank's next collective call.
func (w *Window) Joint(t *Thread) trace.Event {
	w.joint[t.Rank]++
	return trace.Event{Kind: trace.Collective, Object: w.Object, Number: w.joint[t.Rank] - 1, Peer: trace.NoRank}
}

// Fence is called by some members, or with none given by all.
func (w *Window) Fence(members ...*Thread) {
	if members == nil {
		members = w.Members
	}
	Together(members, func(t *Thread) { t.Call("MPI_Win_fence", w.Joint(t)) })
}

// Free is called by all members.
func (w *Window) Free() {
	Together(w.Members, func(t *Thread) { t.Call("MPI_Win_free", w.Joint(t), trace.Event{Kind: trace.Free, Object: w.Object}) })
}

// Access makes an operation such as MPI_Put. One that only reads receives the bytes, and others send them.
func (w *Window) Access(t *Thread, name string, target trace.Rank, bytes int64, request trace.RequestID) {
	e := trace.Event{Kind: trace.Access, Op: trace.Put, Object: w.Object, Peer: target, Bytes: bytes, Request: request}
	if name == "MPI_Get" || name == "MPI_Rget" {
		e.Op, e.Bytes, e.Received = trace.Get, 0, bytes
	}
	t.Call(name, e)
}

// Put sends 8 bytes.
func (w *Window) Put(t *Thread, target trace.Rank) { w.Access(t, "MPI_Put", target, 8, 0) }

// Await ends the request of a function in MPI_Wait.
func (t *Thread) Await(name string, request trace.RequestID) {
	t.Enter("MPI_Wait")
	t.Work(t.Takes)
	t.Event(trace.Event{Kind: trace.Complete, Request: request, Region: t.program.Region(name)})
	t.Event(trace.Event{Kind: trace.Leave, Region: t.program.Region("MPI_Wait")})
}

var ops = map[string]trace.Op{
	"post": trace.WinPost, "start": trace.WinStart, "complete": trace.WinComplete, "wait": trace.WinWait, "test": trace.WinWait,
	"lock": trace.LockShared, "lock_exclusive": trace.LockExclusive, "unlock": trace.Unlock, "flush": trace.Flush, "flush_local": trace.FlushLocal,
}

// Sync makes a call such as MPI_Win_flush, given as "flush", on some ranks or with none given on all. "lock" is shared,
// and "lock_exclusive" is not.
func (w *Window) Sync(t *Thread, call string, peers ...trace.Rank) {
	if peers == nil {
		peers = []trace.Rank{trace.AnyRank}
	}
	var events []trace.Event
	for _, peer := range peers {
		events = append(events, trace.Event{Kind: trace.Synchronise, Op: ops[strings.TrimSuffix(call, "_all")], Object: w.Object, Peer: peer})
	}
	t.Call("MPI_Win_"+strings.TrimSuffix(call, "_exclusive"), events...)
}
