// Package timeline puts the events of many ranks in one order: by time, then rank, then thread.
//
// It merges the threads' streams with a heap. A thread that is being read takes some hundreds of kilobytes, so only
// so many are read at once. With more, each such group is first merged into a section of one temporary file, and
// then the sections are merged.
package timeline

import (
	"fmt"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// MostThreads is how many threads are read at once.
const MostThreads = 512

// Event is an event with the place where it happened.
type Event struct {
	trace.Event
	Rank   trace.Rank
	Thread int32
}

// Timeline is the events of some ranks in a range. It has to be closed.
type Timeline struct {
	definitions *trace.Definitions
	within      trace.Range
	open        []trace.Streams
	cursors     []*cursor // of the threads of those
	overflow    overflow

	absent   []string // the warning about ranks with no recording
	failures []error
	closed   profile.TraceWarnings // of the ranks that are done with
	end      trace.Time
	empty    bool
}

// Open prepares to read the chosen ranks. If they have over MostThreads threads, it reads them all.
func Open(run trace.Run, chosen trace.RankSet, within trace.Range) (*Timeline, error) {
	return open(run, chosen, within, MostThreads)
}

func open(run trace.Run, chosen trace.RankSet, within trace.Range, mostThreads int) (_ *Timeline, err error) {
	present, missing, err := profile.Choose(run.Definitions(), chosen)
	if err != nil {
		return nil, err
	}
	t := &Timeline{definitions: run.Definitions(), within: within, absent: profile.Absent(run, missing)}
	defer func() {
		if err != nil {
			t.Close()
		}
	}()
	for _, rank := range present {
		if streams, err := run.Streams(rank); err != nil {
			t.failures = append(t.failures, err)
		} else if err := t.add(streams, mostThreads); err != nil {
			return nil, err
		}
	}
	if len(t.failures) == len(present) {
		return nil, t.failures[0]
	}
	if len(t.overflow.sections) > 0 {
		if err := t.spillOpen(len(t.open)); err != nil {
			return nil, err
		}
		t.cursors = t.overflow.cursors()
	}
	return t, nil
}

func (t *Timeline) add(streams trace.Streams, mostThreads int) error {
	p := streams.Process()
	t.open, t.end = append(t.open, streams), max(t.end, p.End)
	if p.Trace == nil {
		return nil
	}
	for thread := range p.Threads {
		if len(t.cursors) == mostThreads {
			if err := t.spillOpen(len(t.open) - 1); err != nil {
				return err
			}
		}
		t.cursors = append(t.cursors, threadCursor(streams, thread, t.within))
	}
	return nil
}

// spillOpen moves the threads that are open to the temporary file, and closes the first few ranks.
func (t *Timeline) spillOpen(done int) error {
	err := t.overflow.add(merge(t.cursors))
	t.release(done)
	if err != nil {
		return fmt.Errorf("the events of over %d threads are sorted in a temporary file, which failed: %w. "+
			"Set TMPDIR to a folder with room, or choose fewer with --ranks, --from or --until", MostThreads, err)
	}
	return nil
}

func (t *Timeline) release(ranks int) {
	for _, c := range t.cursors {
		c.stop()
	}
	for _, streams := range t.open[:ranks] {
		t.closed.Add(streams.Process(), streams.Damage()...)
		_ = streams.Close() // it was only read
	}
	t.cursors, t.open = nil, slices.Delete(t.open, 0, ranks)
}

// Events gives the events that lie in the range, and the Polls and Lost that reach into it, each valid until
// the next. It can be used once, and Err says whether it gave all.
func (t *Timeline) Events() iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		t.empty = true
		for e := range merge(t.cursors) {
			t.empty = false
			if t.overflow.err != nil || !yield(e) {
				return
			}
		}
	}
}

// Err is a failure to read the temporary file. Faults of the trace are warnings.
func (t *Timeline) Err() error { return t.overflow.err }

// Warnings says what is known to be lacking. Reading the events can add to it.
func (t *Timeline) Warnings() []string {
	var w profile.TraceWarnings
	if len(t.open) == 0 {
		w = t.closed
	}
	for _, streams := range t.open { // then none has been closed yet
		w.Add(streams.Process(), streams.Damage()...)
	}
	all := slices.Concat(t.definitions.Warnings, t.absent, profile.LeftOut(t.failures), w.Lines(), w.ClockLines())
	if len(w.Traced) == 0 {
		all = append(all, "there is no trace of "+units.Numbered("rank", w.Untraced))
	} else if t.empty {
		all = append(all, profile.EmptyRange(t.within, t.end))
	}
	return all
}

// Close frees the streams and the temporary file.
func (t *Timeline) Close() {
	t.release(len(t.open))
	t.overflow.close()
}
