package otf2

import (
	"fmt"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

func (r *run) Definitions() *trace.Definitions { return &r.definitions }

func (r *run) Process(rank trace.Rank) (*trace.Process, error) {
	if rank >= 0 && int(rank) < len(r.processes) && r.processes[rank] != nil && r.processes[rank].unread != nil {
		return nil, r.processes[rank].unread
	}
	if _, recorded := slices.BinarySearch(r.definitions.Recorded, rank); !recorded {
		return nil, fmt.Errorf("%s has nothing of rank %d", r.definitions.Path, rank)
	}
	p := r.processes[rank].model
	p.Threads, p.Damage = slices.Clone(p.Threads), slices.Clip(p.Damage)
	if p.Trace != nil {
		p.Trace = new(*p.Trace)
	}
	return &p, nil
}

func (r *run) Streams(rank trace.Rank) (trace.Streams, error) {
	p, err := r.Process(rank)
	if err != nil {
		return nil, err
	}
	return &streams{run: r, rank: rank, model: p, threads: r.processes[rank].threads}, nil
}

type streams struct {
	run     *run
	rank    trace.Rank
	model   *trace.Process
	threads []*location
	damage  []string

	planned bool
	plans   []plan // by thread; nil if the threads share nothing
}

func (s *streams) Process() *trace.Process { return s.model }
func (s *streams) Damage() []string        { return s.damage }
func (s *streams) Close() error            { return nil }

// Events always starts at the beginning: only that tells which regions are open, and the numbers of collectives.
func (s *streams) Events(thread int, _ trace.Time) iter.Seq[[]trace.Event] {
	return func(yield func([]trace.Event) bool) {
		if thread >= len(s.threads) {
			return
		}
		for d := s.newDecoder(thread); d.fill(); {
			if len(d.batch) > 0 && !yield(d.batch) {
				return
			}
		}
	}
}

func (s *streams) Verify() {
	for thread := range s.threads {
		for range s.Events(thread, 0) {
		}
	}
}

func (s *streams) noteDamage(line string) {
	const most = 16
	if len(s.damage) < most && !slices.Contains(s.damage, line) {
		s.damage = append(s.damage, line)
	}
}
