package export_test

import (
	"context"
	"iter"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/export"
	et "github.com/rankscope/rankscope/internal/export/exporttest"
	"github.com/rankscope/rankscope/internal/export/parquet"
	"github.com/rankscope/rankscope/internal/export/perfetto"
	"github.com/rankscope/rankscope/internal/export/pprof"
	"github.com/rankscope/rankscope/internal/trace"
)

// endless is a rank whose events go on for as long as they are read. It cancels the export after the first.
type endless struct {
	trace.Streams
	t      *testing.T
	cancel func()
}

func (e endless) Events(int, trace.Time) iter.Seq[[]trace.Event] {
	return func(yield func([]trace.Event) bool) {
		batch := slices.Repeat([]trace.Event{et.Enter(0, 1), et.Leave(0, 1)}, 100)
		for range 100 {
			if !yield(batch) {
				return
			}
			e.cancel()
		}
		e.t.Error("it read on after being cancelled")
	}
}

type endlessRun struct {
	trace.Run
	rank endless
}

func (r endlessRun) Streams(rank trace.Rank) (_ trace.Streams, err error) {
	r.rank.Streams, err = r.Run.Streams(rank)
	return r.rank, err
}

func TestCancellingStopsReading(t *testing.T) {
	for _, target := range []export.Target{parquet.Target, perfetto.Target, pprof.Target} {
		for _, from := range []trace.Time{0, 50} {
			ctx, cancel := context.WithCancel(context.Background())
			source := et.Part(et.Ring(2), "", from, trace.EndOfTime)
			source.Run = endlessRun{source.Run, endless{t: t, cancel: cancel}}
			if _, err := target.To(ctx, filepath.Join(t.TempDir(), "out"), false, source); err == nil {
				t.Errorf("%s from %d: no error", target.Name, from)
			}
			cancel()
		}
	}
}
