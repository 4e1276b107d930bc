// Package shared works out a profile on several tasks. They only read the ranks. Task 0 sums the readings as a
// single process does, so the result cannot differ.
package shared

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rankscope/rankscope/internal/analysis/cores"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/totals"
	"github.com/rankscope/rankscope/internal/tasks"
	"github.com/rankscope/rankscope/internal/trace"
)

// mostParts bounds the files that task 0 has to open, and so the tasks that can help.
const mostParts = 256

// Compute is profile.Choice.Compute. Tasks other than 0 get nil.
func Compute(ctx context.Context, team *tasks.Team, c profile.Choice, run trace.Run) (*profile.Profile, error) {
	ranks, _, err := profile.Choose(run.Definitions(), c.Ranks)
	if err != nil {
		return nil, err
	}
	width := (len(ranks) + mostParts - 1) / mostParts
	groups := slices.Collect(slices.Chunk(ranks, width))
	folders, err := team.Share(ctx, tasks.Step{Name: "totals", Parts: len(groups), Work: func(ctx context.Context, parts []tasks.Part) error {
		workers := runtime.GOMAXPROCS(0)
		return each(ctx, workers, len(parts), func(i int) error {
			return readPart(ctx, parts[i], groups[parts[i].Number], c.Reader(run), (workers+len(parts)-1)/len(parts))
		})
	}})
	if err != nil || !team.Leads() {
		return nil, err
	}
	s := &store{ranks: ranks, width: width}
	for _, folder := range folders {
		s.parts = append(s.parts, sync.OnceValues(func() ([]entry, error) { return tasks.ReadNotes[[]entry](folder) }))
	}
	p, err := c.Sum(run, s.read)
	if failure := s.failure.Load(); failure != nil {
		return nil, *failure
	}
	return p, err
}

func each(ctx context.Context, workers, count int, work func(i int) error) error {
	return cores.Share(ctx, workers, count, func(_ context.Context, next iter.Seq[int]) error {
		for i := range next {
			if err := work(i); err != nil {
				return err
			}
		}
		return nil
	})
}

func readPart(ctx context.Context, part tasks.Part, ranks []trace.Rank, read profile.Reader, workers int) error {
	entries := make([]entry, len(ranks))
	if err := each(ctx, workers, len(ranks), func(i int) error { entries[i] = pack(read(ranks[i])); return nil }); err != nil {
		return err
	}
	return part.Finish(entries, !slices.ContainsFunc(entries, entry.faulty))
}

// store hands out the parts' readings, and lets go of each as it does.
type store struct {
	ranks []trace.Rank
	width int
	parts []func() ([]entry, error)
	// failure is that of a part. The profile would take it for a rank's, and only warn.
	failure atomic.Pointer[error]
}

func (s *store) read(rank trace.Rank) (*totals.Reading, error) {
	position, _ := slices.BinarySearch(s.ranks, rank)
	part, i := position/s.width, position%s.width
	if i == 0 { // or all cores would wait for one to decode the next part
		for _, load := range s.parts[part+1 : min(part+runtime.GOMAXPROCS(0), len(s.parts))] {
			go load()
		}
	}
	entries, err := s.parts[part]()
	if err != nil {
		s.failure.Store(&err)
		return nil, err
	}
	e := entries[i]
	entries[i] = entry{}
	return e.unpack()
}
