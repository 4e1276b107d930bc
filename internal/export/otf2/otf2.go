// Package otf2 exports a run as an OTF2 archive, in the conventions of Score-P.
//
// It reads the run twice. A survey finds the communicators, windows and files and their members, since an event gives
// its peer as a rank in one of those. Then each rank's events are written, and last the definitions, which count them.
// What OTF2 has no record for travels as package extra describes, so that reading the archive gives the run again.
package otf2

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"

	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/format/otf2/encode"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Target is this kind of export.
var Target = export.Target{Name: "otf2", Write: write, Made: made,
	Folder: []string{"traces.otf2", "traces.def", "traces/*.evt", "traces/*.def"}}

// mostWorkers keeps the open files, of up to mostInterleaved threads each, under the usual limit of 1,024.
const mostWorkers = 16

// archive is an export in the making.
type archive struct {
	export.Source
	*trace.Definitions
	folder    string // that of the locations' files
	functions []function
	texts     texts
	objects
	ranks []rankState // by world rank

	totalsSize             atomic.Int64 // of the documents that hold totals
	loops, unsized, unseen atomic.Int64 // what the warnings count
}

// rankState is what the definitions need of a rank.
type rankState struct {
	program   []uint64 // the strings of its command
	paused    bool     // at the start of the range
	host      string
	locations []location
	facts
	absent bool
	whole  bool // every event of its run is there
}

type location struct {
	name    string
	kind    trace.ThreadKind
	events  uint64
	last    uint64  // the time of the last
	metrics []int32 // those that it reads
}

func locationID(rank trace.Rank, thread int) uint64 { return uint64(thread)<<32 | uint64(rank) }

func write(ctx context.Context, path string, source export.Source) ([]string, error) {
	d := source.Run.Definitions()
	a := &archive{Source: source, Definitions: d, folder: filepath.Join(path, "traces"), functions: functionsOf(d.Regions),
		ranks: make([]rankState, d.Ranks)}
	workers := min(runtime.GOMAXPROCS(0), mostWorkers)
	if err := a.survey(ctx, workers); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(a.folder, 0o777); err != nil {
		return nil, err
	}
	warnings, err := source.EachRank(ctx, workers, func(streams trace.Streams) error { return a.writeRank(ctx, streams) })
	if err != nil {
		return nil, err
	}
	if err := a.writeAbsent(ctx); err != nil {
		return nil, err
	}
	return append(warnings, a.warnings()...), a.writeDefinitions()
}

// writeAbsent gives an empty location to each rank that is left out, so that the others keep their numbers. Since the
// run may have begun on one of those, the first has a record that marks the start of time.
func (a *archive) writeAbsent(ctx context.Context) error {
	for i, rank := range a.ranksWhere(func(r *rankState) bool { return len(r.locations) == 0 }) {
		id := locationID(rank, 0)
		t := thread{out: a.openLocation(id)}
		if i == 0 {
			t.hide(a.Within.From, &encode.ParameterUnsignedInt, carrierParameter, 0)
		}
		a.ranks[rank] = rankState{absent: true, locations: []location{{name: "Not exported", events: t.out.Count()}}}
		if err := cmp.Or(ctx.Err(), a.closeLocation(id, t.out)); err != nil {
			return err
		}
	}
	return nil
}

func (a *archive) openLocation(id uint64) *encode.Events {
	return encode.NewEvents(filepath.Join(a.folder, fmt.Sprint(id, ".evt")))
}

// closeLocation adds a file of local definitions, which is empty, but whose absence libotf2 complains of.
func (a *archive) closeLocation(id uint64, events *encode.Events) error {
	if err := events.Close(); err != nil {
		return err
	}
	return encode.NewDefinitions(filepath.Join(a.folder, fmt.Sprint(id, ".def")), 0).Close()
}

func (a *archive) ranksWhere(test func(*rankState) bool) (ranks []trace.Rank) {
	for rank := range a.ranks {
		if test(&a.ranks[rank]) {
			ranks = append(ranks, trace.Rank(rank))
		}
	}
	return ranks
}

func (a *archive) warnings() (lines []string) {
	if short := a.ranksWhere(func(r *rankState) bool { return r.fallsShort }); len(short) > 0 && !a.EventsOnly {
		lines = append(lines, fmt.Sprintf("the exported events hold less than the run's profile, as the trace of %s stopped early, "+
			"lost events or is missing", units.Numbered("rank", short)))
	}
	if a.Untimed {
		lines = append(lines, "the trace has no times, so all events are at time 0, and a timeline of them is empty")
	}
	if n := a.loops.Load(); n > 0 {
		lines = append(lines, fmt.Sprintf("empty polls have no times of their own, so other tools see one call for each loop of them "+
			"(%s), as long as its polls together", units.Plural(n, "loop")))
	}
	if n := a.unsized.Load(); n > 0 {
		lines = append(lines, fmt.Sprintf("other tools see 0 bytes for %s of unknown size", units.Plural(n, "transfer")))
	}
	if n := a.unseen.Load(); n > 0 {
		lines = append(lines, fmt.Sprintf("other tools see the call but not the data of %s whose peer is unknown or in another job",
			units.Plural(n, "transfer")))
	}
	return lines
}
