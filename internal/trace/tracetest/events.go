package tracetest

import (
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

type threadKey struct {
	rank   trace.Rank
	thread int
}

// Add appends events to a thread, which it creates if need be.
func (r *Run) Add(rank trace.Rank, thread int, events ...trace.Event) {
	if r.events == nil {
		r.events = map[threadKey][]trace.Event{}
	}
	p := r.Processes[rank]
	for len(p.Threads) <= thread {
		p.Threads = append(p.Threads, trace.Thread{})
	}
	if p.Trace == nil {
		p.Trace = &trace.Extent{}
	}
	r.Traced = true
	key := threadKey{rank, thread}
	r.events[key] = append(r.events[key], events...)
}

func (o opened) Streams(rank trace.Rank) (trace.Streams, error) { return streams{o.run, rank}, nil }

type streams struct {
	run  *Run
	rank trace.Rank
}

func (s streams) Process() *trace.Process { return s.run.Processes[s.rank] }
func (s streams) Verify()                 {}
func (s streams) Damage() []string        { return nil }
func (s streams) Close() error            { return nil }

// Events gives small batches in one buffer, to catch a reader that holds on to them.
func (s streams) Events(thread int, _ trace.Time) iter.Seq[[]trace.Event] {
	return func(yield func([]trace.Event) bool) {
		var buffer [3]trace.Event
		for batch := range slices.Chunk(s.run.events[threadKey{s.rank, thread}], len(buffer)) {
			if !yield(buffer[:copy(buffer[:], batch)]) {
				return
			}
		}
	}
}
