package otf2

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/format/otf2/encode"
	"github.com/rankscope/rankscope/internal/trace"
)

const (
	// mostInterleaved threads of a rank are written by turns, so that one can end a request that another began.
	mostInterleaved = 32
	// mostRemembered bounds each table of things that have begun. Those that never end would otherwise fill the memory.
	mostRemembered = 1 << 17
)

// rankWriter has what the threads of a rank share.
type rankWriter struct {
	*archive
	ctx        context.Context
	streams    trace.Streams
	rank       trace.Rank
	process    *trace.Process // clipped to the range
	requests   map[trace.RequestID]request
	persistent map[instance]operation
	epochs     map[*object]*epoch
	matches    uint64 // how many numbers have been given out to tie transfers to their completion
	paused     bool   // at some time
}

// request is an operation that has a record, and whose end is awaited.
type request struct {
	trace.Event
	thread    int
	operation operation
	match     uint64    // of a file operation
	transfer  *transfer // of an access
}

func remember[K comparable, V any](table map[K]V, key K, value V) {
	if len(table) >= mostRemembered {
		clear(table)
	}
	table[key] = value
}

func (a *archive) writeRank(ctx context.Context, streams trace.Streams) (err error) {
	p := streams.Process()
	w := &rankWriter{archive: a, ctx: ctx, streams: streams, rank: p.Rank, process: a.clip(p),
		requests: map[trace.RequestID]request{}, persistent: map[instance]operation{}, epochs: map[*object]*epoch{}}
	r := &a.ranks[p.Rank]
	r.host, r.locations = p.Host, make([]location, max(1, len(p.Threads)))
	if err := w.writeThreads(r.locations); err != nil {
		return err
	}
	r.facts, err = a.factsOf(p, streams.Damage())
	r.whole = p.State == trace.Finished && !r.fallsShort && !w.paused && !p.Gaps.Lost
	return err
}

// writeThreads lets each thread run until its next event that has a request, and then continues the one that is earliest.
func (w *rankWriter) writeThreads(locations []location) (err error) {
	if len(locations) == 1 {
		return w.writeThread(0, &locations[0], nil)
	}
	type waiting struct {
		at     trace.Time
		resume func() (trace.Time, bool)
		stop   func()
	}
	var all []waiting
	defer func() {
		for _, thread := range all {
			thread.stop()
		}
	}()
	for next := 0; err == nil && (next < len(locations) || len(all) > 0); {
		if index := next; index < len(locations) && len(all) < mostInterleaved {
			resume, stop := iter.Pull(func(wait func(trace.Time) bool) { err = cmp.Or(err, w.writeThread(index, &locations[index], wait)) })
			all, next = append(all, waiting{-1, resume, stop}), next+1
			continue
		}
		earliest := 0
		for i := range all {
			if all[i].at < all[earliest].at {
				earliest = i
			}
		}
		var more bool
		if all[earliest].at, more = all[earliest].resume(); !more {
			all = slices.Delete(all, earliest, earliest+1)
		}
	}
	return err
}

func (w *rankWriter) writeThread(index int, l *location, wait func(trace.Time) bool) error {
	id := locationID(w.rank, index)
	t := &thread{rankWriter: w, index: index, out: w.openLocation(id), wait: wait, metrics: map[int32]bool{}}
	if index < len(w.process.Threads) {
		l.name, l.kind = w.process.Threads[index].Name, w.process.Threads[index].Kind
		if err := t.writeEvents(); err != nil {
			return err
		}
	}
	if index == 0 {
		t.beginProgram(w.process.Begin)
		t.endProgram()
	}
	l.events, l.last = t.out.Count(), t.out.Now()
	for metric := range t.metrics {
		l.metrics = append(l.metrics, metric)
	}
	slices.Sort(l.metrics)
	return w.closeLocation(id, t.out)
}

// beginProgram writes what comes first on a rank's first thread, unless that has been done.
func (t *thread) beginProgram(firstEvent trace.Time) {
	if t.index != 0 || t.out.Count() > 0 {
		return
	}
	at, r := min(t.process.Begin, firstEvent), &t.ranks[t.rank]
	t.hide(at, &encode.ProgramBegin, slices.Concat([]uint64{r.program[0], uint64(len(r.program) - 1)}, r.program[1:])...)
	if r.paused && t.process.Begin < t.process.End {
		t.measurement(&trace.Event{Kind: trace.Pause, Time: at, Region: trace.NoRegion, Site: trace.NoSite, Peer: trace.NoRank})
	}
}

func (t *thread) endProgram() {
	const unknownStatus = 1 << 63 // the model has the job's, but not each process's
	if t.process.State == trace.Finished || t.process.State == trace.Exited {
		t.hide(t.process.End, &encode.ProgramEnd, unknownStatus)
	}
}
