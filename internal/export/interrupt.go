package export

import (
	"context"
	"iter"

	"github.com/rankscope/rankscope/internal/trace"
)

// Interruptible gives the source with events that end once ctx is cancelled, even for a reader that is skipping them.
// What was read is then incomplete, so the caller has to check ctx.
func (s Source) Interruptible(ctx context.Context) Source {
	s.Run = interruptibleRun{s.Run, ctx}
	return s
}

type interruptibleRun struct {
	trace.Run
	ctx context.Context
}

func (r interruptibleRun) Streams(rank trace.Rank) (trace.Streams, error) {
	streams, err := r.Run.Streams(rank)
	if err != nil {
		return nil, err
	}
	return interruptibleStreams{streams, r.ctx}, nil
}

type interruptibleStreams struct {
	trace.Streams
	ctx context.Context
}

func (s interruptibleStreams) Events(thread int, from trace.Time) iter.Seq[[]trace.Event] {
	return func(yield func([]trace.Event) bool) {
		for batch := range s.Streams.Events(thread, from) {
			if s.ctx.Err() != nil || !yield(batch) {
				return
			}
		}
	}
}
