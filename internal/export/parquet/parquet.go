// Package parquet exports a trace as a folder of tables. docs/parquet.md describes them.
package parquet

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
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
	folder string

	calls    *table[callRow]
	oneSided *table[oneSidedRow]
	io       *table[ioRow]
	metrics  *table[metricRow]

	lock       sync.Mutex
	ranks      map[trace.Rank]rankInfo // those that could be read
	unfinished []trace.Rank
}

type rankInfo struct {
	row     rankRow
	threads []threadRow
}

func write(ctx context.Context, path string, source export.Source) ([]string, error) {
	d := source.Run.Definitions()
	w := &writer{Source: source.Interruptible(ctx), values: newValues(d), folder: path, ranks: map[trace.Rank]rankInfo{}}
	warnings, err := w.writeEvents(ctx)
	if err == nil {
		err = w.writeMatched(ctx)
	}
	if err == nil {
		err = w.writeDefinitions()
	}
	return append(warnings, export.Unfinished(w.unfinished)...), err
}

func (w *writer) path(table string) string { return filepath.Join(w.folder, table) }

func (w *writer) writeDefinitions() error {
	ranks, threads := inOneFile[rankRow](w.path("ranks")), inOneFile[threadRow](w.path("threads"))
	sites, callers := inOneFile[siteRow](w.path("sites")), inOneFile[callerRow](w.path("callers"))
	defer releaseAll(ranks, threads, sites, callers)
	for _, rank := range slices.Sorted(maps.Keys(w.ranks)) {
		info := w.ranks[rank]
		if err := cmp.Or(ranks.write(0, []rankRow{info.row}), threads.write(0, info.threads)); err != nil {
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
