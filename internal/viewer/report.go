package viewer

import (
	"bytes"
	"cmp"
	"context"
	"iter"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer/index"
)

// report is written afresh each time, since the job may still be running.
func (r *request) report() (any, error) {
	if r.run.Report == nil {
		return nil, index.ErrNotFound
	}
	run, err := r.run.Open()
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err = r.run.Report(&html, runWhile{run, r.Context()})
	return page{html.Bytes(), "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}, cmp.Or(r.Context().Err(), err)
}

// runWhile is a run that has nothing more to read once its context has ended, which stops any analysis.
type runWhile struct {
	trace.Run
	ctx context.Context
}

func (r runWhile) Process(rank trace.Rank) (*trace.Process, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	return r.Run.Process(rank)
}

func (r runWhile) Streams(rank trace.Rank) (trace.Streams, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	streams, err := r.Run.Streams(rank)
	if err != nil {
		return nil, err
	}
	return streamsWhile{streams, r.ctx}, nil
}

type streamsWhile struct {
	trace.Streams
	ctx context.Context
}

func (s streamsWhile) Events(thread int, from trace.Time) iter.Seq[[]trace.Event] {
	return func(yield func([]trace.Event) bool) {
		for batch := range s.Streams.Events(thread, from) {
			if s.ctx.Err() != nil || !yield(batch) {
				return
			}
		}
	}
}
