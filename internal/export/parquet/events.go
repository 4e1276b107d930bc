package parquet

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/calls"
	"github.com/rankscope/rankscope/internal/analysis/totals"
	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/trace"
)

var (
	callKinds   = [...]string{calls.Entry: "call", calls.Polls: "polls", calls.LateBytes: "bytes"}
	paradigms   = [...]string{trace.User: "user", trace.MPI: "mpi"}
	threadKinds = [...]string{trace.CPUThread: "cpu", trace.DeviceStream: "device", trace.MetricSource: "metrics"}
)

// mostReads of a rank wait for their sizes at once.
const mostReads = 1 << 16

func (w *writer) writeEvents(ctx context.Context, workers int) ([]export.Outcome, error) {
	chosen, err := w.Chosen()
	if err != nil {
		return nil, err
	}
	w.calls, w.oneSided = byRank[callRow]("calls", w.layout, w.folders), byRank[oneSidedRow]("one_sided", w.layout, w.folders)
	w.io, w.metrics = byRank[ioRow]("io", w.layout, w.folders), byRank[metricRow]("metrics", w.layout, w.folders)
	defer releaseAll(w.calls, w.oneSided, w.io, w.metrics)
	outcomes, err := w.Visit(ctx, slices.DeleteFunc(chosen, func(rank trace.Rank) bool { return !w.writes(rank) }), workers, w.writeRank)
	if err != nil {
		return nil, err
	}
	return outcomes, cmp.Or(w.calls.finish(), w.oneSided.finish(), w.io.finish(), w.metrics.finish())
}

// rankWriter makes rows of one rank's events.
type rankWriter struct {
	values
	rank     trace.Rank
	calls    *batcher[callRow]
	oneSided *batcher[oneSidedRow]
	io       *batcher[ioRow]
	metrics  *batcher[metricRow]
	reads    map[trace.RequestID]ioRow // that have not ended
}

func (w *writer) writeRank(streams trace.Streams) error {
	r := rankWriter{w.values, streams.Process().Rank, w.calls.batcher(), w.oneSided.batcher(), w.io.batcher(), w.metrics.batcher(),
		map[trace.RequestID]ioRow{}}
	if err := calls.Walk(w.Definitions, streams, w.Within, calls.Visitor{Done: r.call, Event: r.event}); err != nil {
		return err
	}
	return cmp.Or(r.giveUpReads(), r.calls.flush(), r.oneSided.flush(), r.io.flush(), r.metrics.flush(), w.noteRank(streams))
}

func (w *writer) noteRank(streams trace.Streams) error {
	p := streams.Process()
	info := rankInfo{Row: rankRow{Rank: int32(p.Rank), Host: text(p.Host), State: string(p.State), Threads: int32(len(p.Threads))}}
	for i, thread := range p.Threads {
		info.Threads = append(info.Threads, threadRow{int32(p.Rank), int32(i), threadKinds[thread.Kind], text(thread.Name)})
	}
	if e := p.Trace; e != nil {
		inRange, err := totals.Run{Run: w.Run, Range: w.Within}.Read(p.Rank)
		if err != nil {
			return err
		}
		row := &info.Row
		row.Start, row.End, row.Paused = w.time(true, int64(inRange.Begin)), w.time(true, int64(inRange.End)), w.time(true, int64(inRange.Paused))
		row.Complete = p.State == trace.Finished && e.Stopped == "" && !e.Cut && !inRange.Gaps.Lost && len(inRange.StreamDamage) == 0
	}
	w.lock.Lock()
	defer w.lock.Unlock()
	w.ranks[p.Rank] = info
	return nil
}

func (r *rankWriter) call(c *calls.Call) error {
	paradigm, unrecorded := r.Regions[c.Region].Paradigm, r.Regions[c.Region].Unrecorded
	sent, received := c.Sent, c.Received
	sent.Unsized = sent.Unsized || unrecorded[trace.Sent] && sent.Known == 0
	received.Unsized = received.Unsized || (c.Unended || unrecorded[trace.Received]) && received.Known == 0
	return r.calls.add(r.rank, callRow{
		Rank: int32(r.rank), Thread: c.Thread, ID: c.ID, Parent: onlyIf(c.Parent != calls.NoCall, c.Parent),
		Depth: onlyIf(c.Kind != calls.LateBytes, c.Depth), Kind: callKinds[c.Kind],
		Name: r.regionNames[c.Region], Paradigm: paradigms[paradigm], Site: r.site(c.Site),
		Start: r.time(true, int64(c.Start)), End: r.time(!c.Unreturned, int64(c.End)), Duration: r.time(!c.Unreturned, int64(c.Whole)),
		Self:  r.time(!c.Unreturned || paradigm != trace.MPI, int64(c.Self)),
		Calls: c.Count, Time: r.time(true, int64(c.Time)), Sent: size(sent), Received: size(received),
		Clipped: c.Clipped, Unreturned: c.Unreturned,
	})
}

func (r *rankWriter) event(e *trace.Event, thread int32, within *calls.Call) error {
	switch e.Kind {
	case trace.Access, trace.Synchronise:
		sent, received := calls.Payload(e)
		known := e.Flags&trace.Unreturned == 0
		return r.oneSided.add(r.rank, oneSidedRow{r.operation(e, thread, within), index(e.Peer),
			onlyIf(known && !sent.Unsized, sent.Known), onlyIf(known && !received.Unsized, received.Known)})
	case trace.IO:
		row := ioRow{operation: r.operation(e, thread, within)}
		if e.Op != trace.Read || e.Request == 0 {
			return r.addIO(row, e)
		}
		if _, reused := r.reads[e.Request]; reused || len(r.reads) == mostReads {
			if err := r.giveUpReads(); err != nil {
				return err
			}
		}
		r.reads[e.Request] = row
	case trace.Complete:
		if row, found := r.reads[e.Request]; found {
			delete(r.reads, e.Request)
			return r.addIO(row, e)
		}
	case trace.Metric:
		m := &r.Metrics[e.Tag]
		value := float64(e.Number)
		if m.Real {
			value = math.Float64frombits(uint64(e.Number))
		}
		return r.metrics.add(r.rank, metricRow{int32(r.rank), thread, r.time(true, int64(e.Time)), export.ValidText(m.Name), text(m.Unit),
			m.Accumulated, value, onlyIf(!m.Real, e.Number)})
	}
	return nil
}

func (r *rankWriter) operation(e *trace.Event, thread int32, within *calls.Call) operation {
	o := operation{Rank: int32(r.rank), Thread: thread, Name: r.region(e.Region), Site: r.site(e.Site), object: r.object(e.Object),
		Op: e.Op.Word(), At: r.time(true, int64(e.Time))}
	if within != nil {
		o.Call = new(within.ID)
	}
	return o
}

func (r *rankWriter) addIO(row ioRow, sized *trace.Event) error {
	row.Bytes = onlyIf(sized.Flags&(trace.Unsized|trace.Unreturned) == 0, sized.Bytes+sized.Received)
	return r.io.add(r.rank, row)
}

func (r *rankWriter) giveUpReads() error {
	for _, request := range slices.Sorted(maps.Keys(r.reads)) {
		if err := r.io.add(r.rank, r.reads[request]); err != nil {
			return err
		}
	}
	clear(r.reads)
	return nil
}
