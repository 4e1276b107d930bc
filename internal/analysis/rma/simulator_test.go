package rma_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/rma"
	"github.com/rankscope/rankscope/internal/analysis/rma/rmatest"
	"github.com/rankscope/rankscope/internal/trace"
)

// A simulation is a random valid program. Each window has a script, and the scripts are interleaved. It notes each call
// with the epoch that it was made for, so the reference needs no events.
type simulation struct {
	*rand.Rand
	program *rmatest.Program
	threads [][]*rmatest.Thread // by rank
	windows []*simulatedWindow
	calls   [][]*call // by rank
	serial  trace.RequestID
}

type simulatedWindow struct {
	*rmatest.Window
	ranks  []trace.Rank
	fences int64
	opened map[epochID]int64 // so far, by kind and rank
}

type epochID struct {
	window *simulatedWindow
	kind   rma.EpochKind
	rank   trace.Rank // NoRank for a fence epoch
	number int64
}

type call struct {
	function     rma.Function
	rank         trace.Rank
	window       *simulatedWindow
	epoch        *epochID
	peers        []trace.Rank // the target or group; none for all
	bytes        int64
	enter, leave trace.Time
	done         trace.Time // when its request was completed, or 0
}

func simulate(seed uint64, windows, phases int) *simulation {
	s := &simulation{Rand: rand.New(rand.NewPCG(seed, 1))}
	s.program = rmatest.New(1 + s.IntN(5))
	s.calls = make([][]*call, s.program.Ranks)
	for _, t := range s.program.Threads {
		if s.threads = append(s.threads, []*rmatest.Thread{t}); s.IntN(3) == 0 {
			s.threads[t.Rank] = append(s.threads[t.Rank], t.Fork(), t.Fork())
		}
	}
	var scripts [][]func()
	for range windows {
		scripts = append(scripts, s.script(phases))
	}
	for len(scripts) > 0 {
		i := s.IntN(len(scripts))
		for n := 1 + s.IntN(30); n > 0 && len(scripts[i]) > 0; n-- {
			scripts[i][0]()
			scripts[i] = scripts[i][1:]
		}
		scripts = slices.DeleteFunc(scripts, func(script []func()) bool { return len(script) == 0 })
	}
	for rank := range s.threads {
		s.alone(trace.Rank(rank))
	}
	s.program.Finish()
	return s
}

// ready lets a thread work for a while. Its times leave its index when divided by 3, so that threads have no ties.
func (s *simulation) ready(rank trace.Rank, index int) *rmatest.Thread {
	t := s.threads[rank][index]
	t.Now += trace.Time(3*(1+s.IntN(40)) + index - int(t.Now%3))
	t.Takes = time.Duration(3 * (1 + s.IntN(1<<s.IntN(8))))
	return t
}

// alone gives the first thread, once the others have returned. They go on after its next call.
func (s *simulation) alone(rank trace.Rank) *rmatest.Thread {
	for _, t := range s.threads[rank] {
		s.threads[rank][0].Now = max(s.threads[rank][0].Now, t.Now)
	}
	return s.ready(rank, 0)
}

func (s *simulation) anyThread(rank trace.Rank) *rmatest.Thread {
	return s.ready(rank, s.IntN(len(s.threads[rank])))
}

// note makes a call on some threads, and notes it for each.
func (s *simulation) note(c call, do func(), threads ...*rmatest.Thread) (noted []*call) {
	for _, t := range threads {
		c.rank, c.enter = t.Rank, t.Now
		noted = append(noted, new(c))
	}
	do()
	for i, t := range threads {
		noted[i].leave, s.calls[t.Rank] = t.Now, append(s.calls[t.Rank], noted[i])
		if !c.function.IsOperation() && !strings.Contains(c.function.Name(), "flush") {
			for _, other := range s.threads[t.Rank] {
				other.Now = max(other.Now, t.Now)
			}
		}
	}
	return noted
}

func (s *simulation) collective(c call, do func()) {
	var threads []*rmatest.Thread
	for _, rank := range c.window.ranks {
		threads = append(threads, s.alone(rank))
	}
	s.note(c, do, threads...)
}

func (s *simulation) sync(t *rmatest.Thread, f rma.Function, e *epochID, peers ...trace.Rank) *call {
	name := strings.TrimPrefix(f.Name(), "MPI_Win_")
	if f == rma.Lock && s.IntN(2) == 0 {
		name += "_exclusive"
	}
	return s.note(call{function: f, window: e.window, epoch: e, peers: peers}, func() { e.window.Sync(t, name, peers...) }, t)[0]
}

func pick[T any](s *simulation, among ...T) T { return among[s.IntN(len(among))] }

func (s *simulation) some(ranks []trace.Rank, least int) []trace.Rank {
	ranks = slices.Clone(ranks)
	s.Shuffle(len(ranks), func(i, j int) { ranks[i], ranks[j] = ranks[j], ranks[i] })
	return ranks[:least+s.IntN(len(ranks)+1-least)]
}

func (w *simulatedWindow) newEpoch(kind rma.EpochKind, rank trace.Rank) *epochID {
	key := epochID{kind: kind, rank: rank}
	w.opened[key]++
	return &epochID{w, kind, rank, w.opened[key] - 1}
}

func (s *simulation) script(phases int) []func() {
	w := &simulatedWindow{ranks: s.some(s.program.Recorded, 1), opened: map[epochID]int64{}}
	made := pick(s, rma.Create, rma.Allocate, rma.AllocateShared, rma.CreateDynamic)
	steps := []func(){func() {
		var members []*rmatest.Thread
		for _, rank := range w.ranks {
			members = append(members, s.threads[rank][0])
		}
		s.collective(call{function: made, window: w}, func() { w.Window = s.program.Create(made.Name(), members...) })
		s.windows = append(s.windows, w)
	}}
	for range phases {
		steps = append(steps, pick(s, s.fences, s.groups, s.locks, s.setInfo)(w)...)
	}
	return append(steps, func() { s.collective(call{function: rma.Free, window: w}, w.Free) })
}

func (s *simulation) setInfo(w *simulatedWindow) []func() {
	return []func(){func() {
		s.collective(call{function: rma.SetInfo, window: w}, func() {
			rmatest.Together(w.Members, func(t *rmatest.Thread) { t.Call("MPI_Win_set_info", w.Joint(t)) })
		})
	}}
}

// operate makes a few like operations, or now and then hundreds, and gives the last.
func (s *simulation) operate(origin, target trace.Rank, e *epochID, f rma.Function) (c *call, request trace.RequestID) {
	count := 1 + s.IntN(3)
	if f >= rma.Rget {
		s.serial++
		count, request = 1, s.serial
	} else if s.IntN(300) == 0 {
		count = 250 + s.IntN(300)
	}
	for range count {
		t, bytes := s.anyThread(origin), s.Int64N(100)
		if target == trace.NullRank {
			bytes = 0
		}
		c = s.note(call{function: f, window: e.window, epoch: e, peers: []trace.Rank{target}, bytes: bytes},
			func() { e.window.Access(t, f.Name(), target, bytes, request) }, t)[0]
	}
	return c, request
}

func (s *simulation) operations(origin trace.Rank, targets []trace.Rank, e *epochID) (steps []func()) {
	for range s.IntN(3) {
		target := pick(s, append([]trace.Rank{trace.NullRank}, targets...)...)
		steps = append(steps, func() { s.operate(origin, target, e, rma.Get+rma.Function(s.IntN(6))) })
	}
	return steps
}

func (s *simulation) fences(w *simulatedWindow) (steps []func()) {
	for i := range 2 + s.IntN(4) {
		c := call{function: rma.OpeningFence, window: w}
		if w.fences++; w.fences > 1 {
			c.function, c.epoch = rma.ClosingFence, w.newEpoch(rma.FenceEpoch, trace.NoRank)
		}
		for _, origin := range w.ranks[:min(i, 1)*len(w.ranks)] {
			steps = append(steps, s.operations(origin, w.ranks, c.epoch)...)
		}
		steps = append(steps, func() { s.collective(c, func() { w.Fence() }) })
	}
	return steps
}

func (s *simulation) groups(w *simulatedWindow) []func() {
	targets, origins := map[trace.Rank][]trace.Rank{}, map[trace.Rank][]trace.Rank{}
	for _, origin := range w.ranks {
		targets[origin] = s.some(w.ranks, 0)
		for _, target := range targets[origin] {
			origins[target] = append(origins[target], origin)
		}
	}
	group := func(ranks []trace.Rank) []trace.Rank {
		if len(ranks) == 0 {
			return []trace.Rank{trace.NoRank}
		}
		return ranks
	}
	posted, completed := map[trace.Rank]trace.Time{}, map[trace.Rank]trace.Time{}
	// after makes a call that may wait for those of other ranks.
	after := func(times map[trace.Rank]trace.Time, others []trace.Rank, rank trace.Rank, f rma.Function, e *epochID, peers ...trace.Rank) (c *call) {
		t, latest := s.alone(rank), trace.Time(0)
		for _, other := range others {
			latest = max(latest, times[other])
		}
		t.Until(latest, func() { c = s.sync(t, f, e, peers...) })
		return c
	}
	var posts, accesses, waits []func()
	for _, rank := range w.ranks {
		exposure, access := w.newEpoch(rma.ExposureEpoch, rank), w.newEpoch(rma.AccessEpoch, rank)
		posts = append(posts, func() { posted[rank] = s.sync(s.alone(rank), rma.Post, exposure, group(origins[rank])...).enter })
		accesses = append(accesses, func() { after(posted, pick(s, nil, targets[rank]), rank, rma.Start, access, group(targets[rank])...) })
		accesses = append(accesses, s.operations(rank, targets[rank], access)...)
		accesses = append(accesses, func() { completed[rank] = after(posted, targets[rank], rank, rma.Complete, access).enter })
		waits = append(waits, func() { after(completed, origins[rank], rank, pick(s, rma.Wait, rma.Test), exposure) })
	}
	return slices.Concat(posts, accesses, waits)
}

// locks has each origin take some locks, and give them up in any order. They do not wait for each other.
func (s *simulation) locks(w *simulatedWindow) (steps []func()) {
	for _, origin := range w.ranks {
		held, epochs := s.some(w.ranks, 0), map[trace.Rank]*epochID{}
		if s.IntN(3) == 0 {
			all := w.newEpoch(rma.LockEpoch, origin)
			for _, target := range w.ranks {
				epochs[target] = all
			}
			steps = append(steps, func() { s.sync(s.alone(origin), rma.LockAll, all) })
			steps = append(steps, s.underLocks(origin, w.ranks, epochs)...)
			steps = append(steps, func() { s.sync(s.alone(origin), rma.UnlockAll, all) })
			continue
		}
		for _, target := range held {
			epochs[target] = w.newEpoch(rma.LockEpoch, origin)
			steps = append(steps, func() { s.sync(s.alone(origin), rma.Lock, epochs[target], target) })
		}
		for len(held) > 0 {
			steps = append(steps, s.underLocks(origin, held, epochs)...)
			target := pick(s, held...)
			steps = append(steps, func() { s.sync(s.alone(origin), rma.Unlock, epochs[target], target) })
			held = slices.DeleteFunc(held, func(rank trace.Rank) bool { return rank == target })
		}
	}
	return steps
}

func (s *simulation) underLocks(origin trace.Rank, held []trace.Rank, epochs map[trace.Rank]*epochID) (steps []func()) {
	latest := epochs[held[len(held)-1]]
	for range s.IntN(8) {
		target := pick(s, held...)
		e := epochs[target]
		switch s.IntN(7) {
		case 0:
			steps = append(steps, func() { s.sync(s.anyThread(origin), pick(s, rma.FlushAll, rma.FlushLocalAll), latest) })
		case 1, 2:
			steps = append(steps, func() { s.sync(s.anyThread(origin), pick(s, rma.Flush, rma.FlushLocal), e, target) })
		case 3:
			var c *call
			var request trace.RequestID
			steps = slices.Insert(steps, s.IntN(len(steps)+1), func() { c, request = s.operate(origin, target, e, rma.Rget+rma.Function(s.IntN(4))) })
			steps = append(steps, func() {
				if t := s.anyThread(origin); t.Now > c.leave { // or it is never seen to end
					t.Await(c.function.Name(), request)
					c.done = t.Now
				}
			})
		case 4:
			target, e = trace.NullRank, latest
			fallthrough
		default:
			steps = append(steps, func() { s.operate(origin, target, e, rma.Get+rma.Function(s.IntN(6))) })
		}
	}
	return steps
}
