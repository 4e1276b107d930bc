// Package perfetto exports a trace in Perfetto's TrackEvent format. docs/export.md describes what it holds.
package perfetto

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Target is this kind of export.
var Target = export.Target{Name: "perfetto", Write: write}

// browserLimit follows from Perfetto's manual: a page typically gets 2 GB, and a trace takes up to four times its size.
const browserLimit = 500_000_000

// writer writes ranks one after another, and then the messages between them.
type writer struct {
	*packets
	within  trace.Range
	ranks   []trace.Rank         // those that have been written
	tracks  map[trace.Rank]track // of each one's first thread, which the others follow
	lastTID int64

	unfinished                  []trace.Rank
	unsized, tooDeep, backwards int64
}

func write(ctx context.Context, path string, source export.Source) ([]string, error) {
	source = source.Interruptible(ctx)
	d := source.Run.Definitions()
	if d.Untimed {
		return nil, fmt.Errorf("a timeline needs times, and %s was recorded without wall times. --to parquet and --to pprof work without them", d.Path)
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	w := &writer{packets: newPackets(file, d), within: source.Within, tracks: map[trace.Rank]track{}, lastTID: int64(d.Ranks)}
	warnings, err := source.EachRank(ctx, 1, w.writeRank)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(w.writeMessages(ctx, source.Run), w.out.Flush(), file.Close()); err != nil {
		return nil, err
	}
	return append(warnings, w.warnings()...), nil
}

func (w *writer) warnings() []string {
	lines := export.Unfinished(w.unfinished)
	if w.unsized > 0 {
		lines = append(lines, "the counters of bytes leave out "+units.Plural(w.unsized, "transfer")+" of unknown size")
	}
	if w.tooDeep > 0 {
		lines = append(lines, fmt.Sprintf("Perfetto shows regions only %d deep, so the export leaves out %s", maxDepth, units.Plural(w.tooDeep, "deeper call")))
	}
	if w.backwards > 0 {
		lines = append(lines, "there is no arrow for "+units.Plural(w.backwards, "message")+" that arrived, by the ranks' clocks, before being sent")
	}
	if w.written > browserLimit {
		lines = append(lines, fmt.Sprintf("the file has %s, and Perfetto's web page may fail to load more than %s. "+
			"Choose a part with --from, --until or --ranks, or open it with Perfetto's trace_processor", units.Bytes(w.written), units.Bytes(browserLimit)))
	}
	return lines
}

// writeRank makes up the ids of processes and threads. 0 is the kernel's, and a main thread has that of its process.
func (w *writer) writeRank(streams trace.Streams) error {
	p := streams.Process()
	pid := int64(p.Rank) + 1
	process := w.openTrack()
	w.integer(trackOrder, int64(p.Rank))
	w.open(trackProcess)
	w.integer(processPID, pid)
	w.text(processName, fmt.Sprintf("rank %d", p.Rank))
	w.text(processLabel, p.Host)
	w.send()
	w.ranks, w.tracks[p.Rank] = append(w.ranks, p.Rank), process+1
	if p.State != trace.Finished {
		w.unfinished = append(w.unfinished, p.Rank)
	}

	for i, thread := range p.Threads {
		tid := pid
		if i > 0 {
			w.lastTID++
			tid = w.lastTID
		}
		w.openTrack()
		w.integer(trackOrder, int64(i))
		w.open(trackThread)
		w.integer(threadPID, pid)
		w.integer(threadTID, tid)
		w.text(threadName, nameOf(thread, i))
		w.send()
	}
	for i, thread := range p.Threads {
		t := threadWriter{writer: w, process: process, track: process + 1 + track(i), end: p.End}
		if i > 0 {
			t.suffix = " (" + nameOf(thread, i) + ")"
		}
		if err := t.write(streams, i); err != nil {
			return err
		}
	}
	if e := p.Trace; e != nil && e.Stopped != "" && w.within.Contains(e.StoppedAt) {
		w.openNamed(instant, process, e.StoppedAt, wordStopped)
		w.send()
	}
	return w.err
}

func nameOf(thread trace.Thread, index int) string {
	if thread.Name == "" {
		return fmt.Sprintf("thread %d", index)
	}
	return fmt.Sprintf("thread %d: %s", index, thread.Name)
}
