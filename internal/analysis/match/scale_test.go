package match_test

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

// ring is a run whose events are made as they are read. In each step a rank receives from the one before it, sends to
// the one after it, waits for both, and joins a collective.
type ring struct {
	ranks, steps int
	newTags      bool // each step has its own tag and communicator
	leaks        bool // sends are never completed

	open    atomic.Int64
	onBatch func()
}

const eventsInStep = 13

func (r *ring) Definitions() *trace.Definitions {
	d := &trace.Definitions{Traced: true, Ranks: r.ranks, Regions: tracetest.New().Regions}
	for rank := range trace.Rank(r.ranks) {
		d.Recorded = append(d.Recorded, rank)
	}
	return d
}

func (r *ring) Process(trace.Rank) (*trace.Process, error) { return ringStreams{}.Process(), nil }

func (r *ring) Streams(rank trace.Rank) (trace.Streams, error) {
	if r.open.Add(1) > int64(runtime.GOMAXPROCS(0)) {
		return nil, errors.New("too many open files")
	}
	return ringStreams{r, rank}, nil
}

type ringStreams struct {
	ring *ring
	rank trace.Rank
}

func (s ringStreams) Verify()          {}
func (s ringStreams) Damage() []string { return nil }
func (s ringStreams) Close() error     { s.ring.open.Add(-1); return nil }

func (s ringStreams) Process() *trace.Process {
	return &trace.Process{State: trace.Finished, Threads: make([]trace.Thread, 1), Trace: &trace.Extent{}}
}

func (s ringStreams) Events(int, trace.Time) iter.Seq[[]event] {
	return func(yield func([]event) bool) {
		n := trace.Rank(s.ring.ranks)
		from, to := (s.rank+n-1)%n, (s.rank+1)%n
		var batch []event
		for region, inside := range [][]event{
			{message(trace.Post, from, 0, 0)}, {message(trace.Send, to, 0, 0)},
			{message(trace.Receive, from, 0, 0), ends(trace.Complete, 0)},
			{{Kind: trace.Collective, Object: trace.World, Peer: trace.NoRank, Size: int32(n)}},
		} {
			id := trace.RegionID(region + 1)
			batch = slices.Concat(batch, []event{{Kind: trace.Enter, Region: id}}, inside, []event{{Kind: trace.Leave, Region: id}})
		}
		post, send, receive, complete, collective := &batch[1], &batch[4], &batch[7], &batch[8], &batch[11]
		noise := uint64(s.rank)
		for step := range s.ring.steps {
			for i, slot := range [eventsInStep]trace.Time{0, 0, 1, 2, 2, 3, 4, 5, 5, 5, 6, 6, 7} {
				noise = noise*6364136223846793005 + 1
				batch[i].Time = trace.Time(step)*8192 + slot*1024 + trace.Time(noise>>54)
				if i > 0 && batch[i-1].Time>>10 == batch[i].Time>>10 {
					batch[i].Time = batch[i-1].Time
				}
			}
			post.Request, send.Request, collective.Number = trace.RequestID(2*step+1), trace.RequestID(2*step+2), int64(step)
			receive.Request, complete.Request = post.Request, send.Request
			if s.ring.leaks {
				complete.Kind = trace.Metric
			}
			if s.ring.newTags {
				for _, e := range []*event{post, send, receive} {
					e.Tag, e.Object = int32(step), trace.ObjectID(step+1)
				}
			}
			if s.ring.onBatch != nil {
				s.ring.onBatch()
			}
			if !yield(batch) {
				return
			}
		}
	}
}

func noVisitor() match.Visitor { return match.Visitor{} }

func (r *ring) check(t testing.TB, s *match.Summary, err error) {
	t.Helper()
	if err != nil || s.Matched != int64(r.ranks*r.steps) || s.Collectives != int64(r.steps) ||
		s.UnmatchedSends+s.UnmatchedReceives+s.Doubtful+s.Backwards+s.PartialCollectives+s.MismatchedCollectives != 0 {
		t.Fatalf("got %+v, %v", s, err)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Held whole, the ends of these messages and collectives would take over 100 MB.
func TestLeaksAndTagsStayWithinTheBudgetAndLeaveNoFile(t *testing.T) {
	options := match.Options{Memory: 4 << 20, Workers: 1, TempDir: t.TempDir()}
	before, most, calls := liveHeap(), int64(0), 0
	sample := func() {
		if calls++; calls%20_000 == 0 {
			most = max(most, liveHeap()-before)
			if files, _ := os.ReadDir(options.TempDir); len(files) > 0 {
				t.Errorf("%s can be seen", files[0].Name())
			}
		}
	}
	r := &ring{ranks: 2, steps: 200_000, newTags: true, leaks: true, onBatch: sample}
	s, err := match.Join(t.Context(), r, options, func() match.Visitor {
		return match.Visitor{Message: func(*match.Message) error { sample(); return nil }}
	})
	r.check(t, s, err)
	if most > 2*options.Memory || s.Spilled == 0 {
		t.Errorf("held %d bytes and spilled %d", most, s.Spilled)
	}
}

func TestManyRanksAreOpenedInTurn(t *testing.T) {
	r := &ring{ranks: 10_000, steps: 5}
	s, err := match.Count(t.Context(), r)
	r.check(t, s, err)
	if s.Spilled != 0 || r.open.Load() != 0 {
		t.Errorf("spilled %d bytes and left %d ranks open", s.Spilled, r.open.Load())
	}
}

func TestCancellingStopsEitherPass(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	endless := &ring{ranks: 4, steps: 1 << 30, onBatch: cancel}
	if _, err := match.Count(ctx, endless); !errors.Is(err, context.Canceled) {
		t.Errorf("while reading: %v", err)
	}

	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	visits := 0
	_, err := match.Join(ctx, &ring{ranks: 1, steps: 50_000}, match.Options{Workers: 1}, func() match.Visitor {
		return match.Visitor{Message: func(*match.Message) error { visits++; cancel(); return nil }}
	})
	if !errors.Is(err, context.Canceled) || visits > 10_000 {
		t.Errorf("while joining: %v after %d messages", err, visits)
	}
}

func TestErrors(t *testing.T) {
	full := errors.New("full")
	_, err := match.Join(t.Context(), &ring{ranks: 2, steps: 9}, match.Options{}, func() match.Visitor {
		return match.Visitor{Collective: func(*match.Collective) error { return full }}
	})
	if !errors.Is(err, full) {
		t.Errorf("a visitor's error gave %v", err)
	}
	missing := filepath.Join(t.TempDir(), "missing")
	_, err = match.Join(t.Context(), &ring{ranks: 2, steps: 9}, match.Options{Memory: 1, TempDir: missing}, noVisitor)
	if !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), missing) {
		t.Errorf("a missing folder gave %v", err)
	}
	if _, err = match.Count(t.Context(), tracetest.New(tracetest.Process(1)).Open()); !errors.Is(err, match.ErrNotTraced) {
		t.Errorf("a profile gave %v", err)
	}
}

// damaged cannot open rank 0, and finds damage in rank 1.
type damaged struct{ trace.Run }

type damagedStreams struct{ trace.Streams }

func (damagedStreams) Damage() []string { return []string{"1.rank has a bad block"} }

func (d damaged) Streams(rank trace.Rank) (trace.Streams, error) {
	if rank == 0 {
		return nil, errors.New("0.rank is empty")
	}
	s, err := d.Run.Streams(rank)
	return damagedStreams{s}, err
}

func TestUnreadableRanksGiveWarnings(t *testing.T) {
	b := newBuilder(2)
	b.on(0, 0).send(1, 1, 0)
	b.on(1, 0).recv(11, 0, 0)
	j := mustJoin(t, damaged{b.Open()}, match.Options{})
	want := []string{"the messages of rank 0 are left out: 0.rank is empty", "1.rank has a bad block"}
	if j.describe() != "11:gap" || !slices.Equal(j.Warnings, want) {
		t.Errorf("got %s with %q", j.describe(), j.Warnings)
	}
}

func BenchmarkJoin(b *testing.B) {
	for _, c := range []struct {
		name string
		ring *ring
	}{
		{"20M-events", &ring{ranks: 16, steps: 96_000}},
		{"4096-ranks", &ring{ranks: 4096, steps: 375}},
		{"new-tags-and-leaks", &ring{ranks: 16, steps: 96_000, newTags: true, leaks: true}},
		{"200M-events-10000-ranks", &ring{ranks: 10_000, steps: 1540}},
	} {
		b.Run(c.name, func(b *testing.B) {
			var spilled int64
			for b.Loop() {
				s, err := match.Count(b.Context(), c.ring)
				c.ring.check(b, s, err)
				spilled = s.Spilled
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*c.ring.ranks*c.ring.steps*eventsInStep), "ns/event")
			b.ReportMetric(float64(spilled)/1e6, "MB-spilled")
		})
	}
}
