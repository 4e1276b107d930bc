// Package dumpi reads the traces of SST-DUMPI. docs/dumpi.md says what it makes of them.
//
// A trace is a file of call records for each rank, with handles that mean something only there. So opening surveys
// all files once (survey.go), and then joins what they say of communicators (rebuild.go), clocks (clock.go) and, where
// statuses are missing, messages (mail.go). After that any rank's events can be decoded alone (decode.go).
package dumpi

import (
	"fmt"
	"iter"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankscope/rankscope/internal/trace"
)

type run struct {
	definitions trace.Definitions
	set         *fileSet
	ranks       []*rankFile // those that can be read
	byRank      map[trace.Rank]*rankFile
	failures    map[trace.Rank]error
	regions     [kindCount]trace.RegionID
}

// Open opens a trace that Find gave.
func Open(path string) (trace.Run, error) { return open(path, sizesMemory) }

func open(path string, memory int) (trace.Run, error) {
	set := setOf(path)
	if set == nil {
		return nil, fmt.Errorf("%s is not a part of a DUMPI trace", path)
	}
	if err := set.check(); err != nil {
		return nil, err
	}
	r := &run{set: set, byRank: map[trace.Rank]*rankFile{}, failures: map[trace.Rank]error{},
		definitions: trace.Definitions{Path: set.path(), Format: trace.DUMPI, Traced: true, EventsOnly: true}}
	memory = max(memory/len(set.files), min(memory, leastSizesMemory))
	if err := r.surveyAll(memory); err != nil {
		return nil, err
	}
	d := &r.definitions
	for _, f := range set.files {
		d.Sources = append(d.Sources, f.path)
	}
	r.describe()
	r.doubtDeaths()
	r.nameRegions()
	r.nameMetrics()
	rebuild(r.ranks, d)
	r.warn()
	setClocks(r.ranks, d)
	if r.ranks[0].mail.outbox != nil {
		deliver(r.ranks, r.byRank, d.Ranks)
	}
	inParallel(len(r.ranks), func(i int) { r.lookAhead(r.ranks[i], memory) })
	for _, f := range r.ranks {
		f.footer = nil
		for _, o := range f.objects {
			o.origin, o.party = nil, nil
		}
	}
	return r, nil
}

// check refuses files whose ranks are not clear.
func (s *fileSet) check() error {
	if len(s.files) == 0 {
		stem := s.meta.path[:len(s.meta.path)-len(filepath.Ext(s.meta.path))]
		return fmt.Errorf("%s describes a DUMPI trace, but the ranks' files, such as %s-0000.bin, are not beside it. "+
			"If they were renamed, give them such names, each with its rank's number", s.meta.path, filepath.Base(stem))
	}
	switch last := s.files[len(s.files)-1]; {
	case last.rank < 0:
		return fmt.Errorf("%s is a rank's file of a DUMPI trace, but only its name could tell the rank. "+
			"Name it like the others: PREFIX-0000.bin for rank 0", last.path)
	case last.rank >= trace.MaxRanks || s.meta != nil && s.meta.ranks > trace.MaxRanks:
		return fmt.Errorf("%s has more than %d ranks, which is the limit", s.path(), trace.MaxRanks)
	case s.meta != nil && s.meta.ranks > 0 && last.rank >= s.meta.ranks:
		return fmt.Errorf("%s says numprocs=%d, but there is also %s. Move away whichever is of another run",
			s.meta.path, s.meta.ranks, last.path)
	}
	for i, f := range s.files[1:] {
		if f.rank == s.files[i].rank {
			return fmt.Errorf("both %s and %s are named as rank %d. Move one of them away", s.files[i].path, f.path, f.rank)
		}
	}
	return nil
}

// assumedVersion is that of the files that have no header.
func (s *fileSet) assumedVersion() version {
	const tried = 4
	for _, f := range s.files[:min(len(s.files), tried)] {
		if header := headerOf(f.path); header != nil {
			return header.version
		}
	}
	if s.meta != nil && s.meta.version != nil {
		return *s.meta.version
	}
	return version{1} // the layout has not changed since
}

func inParallel(count int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		group.Go(func() error { work(i); return nil })
	}
	_ = group.Wait() // the work keeps its own errors
}

func (r *run) surveyAll(memory int) error {
	paths, assumed := r.set.files, r.set.assumedVersion()
	surveyed, failures := make([]*rankFile, len(paths)), make([]error, len(paths))
	var sizesWanted atomic.Bool
	for range 2 { // the second time for those that were done before another turned out to want their sizes
		inParallel(len(paths), func(i int) {
			if f := surveyed[i]; failures[i] == nil && (f == nil || f.mail.outbox == nil && sizesWanted.Load()) {
				surveyed[i], failures[i] = survey(trace.Rank(paths[i].rank), paths[i].path, assumed, &sizesWanted, memory)
			}
		})
	}
	for i, cause := range r.findStrangers(surveyed) {
		surveyed[i], failures[i] = nil, cause
	}
	for i, f := range surveyed {
		if rank := trace.Rank(paths[i].rank); f == nil {
			r.failures[rank] = failures[i]
		} else {
			r.ranks, r.byRank[rank] = append(r.ranks, f), f
			r.definitions.Recorded = append(r.definitions.Recorded, rank)
		}
	}
	if r.ranks == nil {
		return fmt.Errorf("no rank of the DUMPI trace %s can be read: %w", r.set.path(), failures[0])
	}
	return nil
}

// describe sets what is said of the run as a whole.
func (r *run) describe() {
	d, m := &r.definitions, r.set.meta
	d.Producer, d.Ranks = "DUMPI", r.set.files[len(r.set.files)-1].rank+1
	var started int64
	var written *version
	if m != nil {
		d.Ranks, started, written = max(d.Ranks, m.ranks), m.started, m.version
	}
	for i := len(r.ranks) - 1; i >= 0; i-- { // the first has the last word
		f := r.ranks[i]
		if f.started != 0 {
			started, written = f.started, &f.version
		}
		if f.process.Command != nil {
			d.Command = f.process.Command
		}
		if (m == nil || m.ranks == 0) && f.worldSize <= trace.MaxRanks {
			d.Ranks = max(d.Ranks, int(f.worldSize))
		}
	}
	if written != nil {
		d.Producer = fmt.Sprintf("DUMPI %d.%d.%d", written[0], written[1], written[2])
	}
	if started > 0 {
		d.Started = time.Unix(started, 0)
	}
}

// doubtDeaths takes a file that breaks off for a copy that was cut short, if the job was not killed as a whole: a rank
// got through MPI_Finalize, or all others ended their files.
func (r *run) doubtDeaths() {
	ended, finalised := 0, false
	for _, f := range r.ranks {
		if f.indexed {
			ended, finalised = ended+1, finalised || f.process.State == trace.Finished
		}
	}
	for _, f := range r.ranks {
		if f.process.State == trace.Died && (finalised || ended > 0 && ended == r.definitions.Ranks-1) {
			f.process.State = trace.Unfinished
		}
	}
}

// nameRegions defines the functions that were called.
func (r *run) nameRegions() {
	d, all := &r.definitions, kindsOf(version{1})
	var used [kindCount]bool
	for _, f := range r.ranks {
		for _, id := range f.used {
			used[id] = all[id].action != entersFunction && all[id].action != leavesFunction
		}
	}
	taken := map[string]bool{}
	for id := range all {
		if r.regions[id] = trace.NoRegion; used[id] {
			r.regions[id], taken[all[id].name] = trace.RegionID(len(d.Regions)), true
			d.Regions = append(d.Regions, trace.Region{Name: all[id].name, Paradigm: trace.MPI})
		}
	}
	places := map[string]place{}
	for _, f := range r.ranks {
		for i := range f.functions {
			name := f.functions[i].name
			if taken[name] {
				name += " (function)"
			}
			if _, seen := places[name]; !seen {
				places[name] = place{trace.RegionID(len(d.Regions)), trace.SiteID(len(d.Sites))}
				d.Regions = append(d.Regions, trace.Region{Name: name, Paradigm: trace.User})
				d.Sites = append(d.Sites, trace.Site{Frames: []trace.Frame{{Function: name}}})
			}
			f.functions[i].place, f.functions[i].name = places[name], ""
		}
	}
}

func (r *run) nameMetrics() {
	d, byName := &r.definitions, map[string]int32{}
	for _, f := range r.ranks {
		for i := range f.metrics {
			name := fmt.Sprintf("counter %d", i)
			if i < len(f.counters) && f.counters[i] != "" {
				name = f.counters[i]
			}
			if _, seen := byName[name]; !seen {
				byName[name] = int32(len(d.Metrics))
				d.Metrics = append(d.Metrics, trace.MetricDefinition{Name: name, Accumulated: true})
			}
			f.metrics[i] = byName[name]
		}
	}
}

// lookAhead decodes a rank's events, if that alone tells what became of its receives.
func (r *run) lookAhead(f *rankFile, memory int) {
	if !f.needsLookingAhead() && !f.mayLoseReceives() {
		return
	}
	source, _, err := openRegular(f.path)
	if err != nil {
		f.mail.inbox = nil // reading its events will say why
		return
	}
	defer source.Close()
	events := func(known *arrivals) iter.Seq[[]trace.Event] {
		d := newDecoder(source, f, &r.regions, f.readable)
		d.arrivals = known
		return func(yield func([]trace.Event) bool) { d.run(allThreads, yield) }
	}
	if f.needsLookingAhead() {
		f.mail.inbox.lookAhead(events(nil), memory)
	}
	if f.mayLoseReceives() {
		f.process.Gaps.UnsizedReceives = f.countLostReceives(events(f.mail.inbox.follow()))
	}
}

func (r *run) Definitions() *trace.Definitions { return &r.definitions }

func (r *run) Process(rank trace.Rank) (*trace.Process, error) {
	if f := r.byRank[rank]; f != nil {
		return f.process, nil
	} else if err := r.failures[rank]; err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("there is no file %s", r.set.nameOf(rank))
}

func (r *run) Streams(rank trace.Rank) (trace.Streams, error) {
	if _, err := r.Process(rank); err != nil {
		return nil, err
	}
	f := r.byRank[rank]
	source, _, err := openRegular(f.path)
	if err != nil {
		return nil, err
	}
	return &streams{rankFile: f, source: source, regions: &r.regions}, nil
}
