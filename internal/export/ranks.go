package export

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
)

// Chosen lists the chosen ranks that were recorded.
func (s Source) Chosen() ([]trace.Rank, error) {
	present, _, err := profile.Choose(s.Run.Definitions(), s.Ranks)
	return present, err
}

// EachRank opens the chosen ranks, in ascending order and on up to `workers` goroutines (0 for one a core), and
// gives each to visit. A rank that cannot be opened is left out. The warnings say what the trace lacks, as far as
// the visits read it.
func (s Source) EachRank(ctx context.Context, workers int, visit func(trace.Streams) error) (warnings []string, err error) {
	d := s.Run.Definitions()
	present, missing, err := profile.Choose(d, s.Ranks)
	if err != nil {
		return nil, err
	}
	if workers == 0 {
		workers = runtime.GOMAXPROCS(0)
	}
	var faults profile.TraceWarnings
	var failures []error
	var end trace.Time
	const batchSize = 256 // how many ranks' outcomes are held at once
	for batch := range slices.Chunk(present, batchSize) {
		outcomes := make([]outcome, len(batch))
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(workers)
		for i, rank := range batch {
			group.Go(func() error {
				if groupCtx.Err() != nil {
					return groupCtx.Err()
				}
				return outcomes[i].visit(s.Run, rank, visit)
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		for _, o := range outcomes {
			if o.failure != nil {
				failures = append(failures, o.failure)
			} else {
				faults.Add(o.process, o.damage...)
				end = max(end, o.process.End)
			}
		}
	}
	if len(failures) == len(present) {
		return nil, failures[0]
	}
	if s.Within.From > end {
		return nil, errors.New(profile.EmptyRange(s.Within, end))
	}
	return slices.Concat(d.Warnings, profile.Absent(s.Run, missing), profile.LeftOut(failures), faults.Lines(), faults.ClockLines()), nil
}

type outcome struct {
	process *trace.Process
	damage  []string
	failure error
}

func (o *outcome) visit(run trace.Run, rank trace.Rank, visit func(trace.Streams) error) error {
	streams, err := run.Streams(rank)
	if err != nil {
		o.failure = err
		return nil
	}
	defer streams.Close()
	err = visit(streams)
	o.process, o.damage = streams.Process(), streams.Damage()
	return err
}
