package trace

import (
	"context"
	"iter"
)

// Interruptible gives a run that has nothing more to read once ctx has ended, which stops any analysis, even one that is
// skipping events. What was read is then incomplete, so the caller has to check ctx.
func Interruptible(ctx context.Context, run Run) Run { return interruptibleRun{run, ctx} }

type interruptibleRun struct {
	Run
	ctx context.Context
}

func (r interruptibleRun) Process(rank Rank) (*Process, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	return r.Run.Process(rank)
}

func (r interruptibleRun) Streams(rank Rank) (Streams, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	streams, err := r.Run.Streams(rank)
	if err != nil {
		return nil, err
	}
	return interruptibleStreams{streams, r.ctx}, nil
}

type interruptibleStreams struct {
	Streams
	ctx context.Context
}

func (s interruptibleStreams) Events(thread int, from Time) iter.Seq[[]Event] {
	return func(yield func([]Event) bool) {
		for batch := range s.Streams.Events(thread, from) {
			if s.ctx.Err() != nil || !yield(batch) {
				return
			}
		}
	}
}
