// Package parquet exports a trace as a folder of tables. docs/parquet.md describes them.
package parquet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/trace"
)

// Target is this kind of export.
var Target = export.Target{Name: "parquet", Write: write,
	Folder: []string{"*/all.parquet", "*/ranks-*.parquet"}}

// writer first reads each rank for the tables that need no other, and then matches.
type writer struct {
	export.Source
	values
	layout  layout
	folders []string // the export for each range of ranks, or "" if that is for another writer

	calls    *table[callRow]
	oneSided *table[oneSidedRow]
	io       *table[ioRow]
	metrics  *table[metricRow]

	lock  sync.Mutex
	ranks map[trace.Rank]rankInfo // those that could be read
}

type rankInfo struct {
	Row     rankRow
	Threads []threadRow
}

func newWriter(ctx context.Context, source export.Source) *writer {
	d := source.Run.Definitions()
	l := layoutOf(d.Ranks)
	return &writer{Source: source.Interruptible(ctx), values: newValues(d), layout: l, folders: make([]string, l.ranges()),
		ranks: map[trace.Rank]rankInfo{}}
}

func write(ctx context.Context, path string, source export.Source) ([]string, error) {
	w := newWriter(ctx, source)
	for i := range w.folders {
		w.folders[i] = path
	}
	outcomes, err := w.writeEvents(ctx, 0)
	if err != nil {
		return nil, err
	}
	warnings, err := w.warnings(outcomes)
	if err == nil {
		_, err = w.writeMatched(ctx)
	}
	if err == nil {
		err = w.writeRest(path)
	}
	return warnings, err
}

// writes reports whether the rows of a rank are for this writer.
func (w *writer) writes(rank trace.Rank) bool { return w.folders[w.layout.rangeOf(rank)] != "" }

func (w *writer) warnings(outcomes []export.Outcome) ([]string, error) {
	var unfinished []trace.Rank
	for rank, info := range w.ranks {
		if info.Row.State != string(trace.Finished) {
			unfinished = append(unfinished, rank)
		}
	}
	warnings, err := w.WarningsOf(outcomes)
	return append(warnings, export.Unfinished(unfinished)...), err
}

// writeRest comes when all ranges are written.
func (w *writer) writeRest(path string) error {
	return cmp.Or(w.writeDefinitions(path),
		fillIfEmpty[callRow](path, "calls"), fillIfEmpty[messageRow](path, "messages"), fillIfEmpty[collectiveRow](path, "collectives"),
		fillIfEmpty[oneSidedRow](path, "one_sided"), fillIfEmpty[ioRow](path, "io"), fillIfEmpty[metricRow](path, "metrics"),
		fillIfEmpty[siteRow](path, "sites"), fillIfEmpty[callerRow](path, "callers"))
}

func (w *writer) writeDefinitions(path string) error {
	ranks, threads := inOneFile[rankRow](path, "ranks"), inOneFile[threadRow](path, "threads")
	sites, callers := inOneFile[siteRow](path, "sites"), inOneFile[callerRow](path, "callers")
	defer releaseAll(ranks, threads, sites, callers)
	for _, rank := range slices.Sorted(maps.Keys(w.ranks)) {
		info := w.ranks[rank]
		if err := cmp.Or(ranks.write(0, []rankRow{info.Row}), threads.write(0, info.Threads)); err != nil {
			return err
		}
	}
	for id, site := range w.Sites {
		if !w.usedSites[id].Load() {
			continue
		}
		var outer []callerRow
		for i, f := range site.Frames[1:] {
			outer = append(outer, callerRow{int32(id), int32(i + 1), frameOf(f)})
		}
		if err := cmp.Or(sites.write(0, []siteRow{{int32(id), frameOf(site.Frames[0])}}), callers.write(0, outer)); err != nil {
			return err
		}
	}
	return cmp.Or(ranks.finish(), threads.finish(), sites.finish(), callers.finish())
}

func releaseAll(tables ...interface{ release() }) {
	for _, t := range tables {
		t.release()
	}
}
