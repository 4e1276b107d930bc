// Package otf2 reads OTF2 traces. docs/otf2.md says how their records become the model's events.
package otf2

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// The limits that docs/otf2.md states.
const (
	minChunk        = 64
	maxChunk        = 16 << 20
	maxString       = 1 << 20
	maxDefinitions  = 1 << 26
	maxLocations    = 1 << 22
	maxContextDepth = 1 << 14
	maxOpenRequests = 1 << 18
	maxSpan         = 70 * 365 * 24 * time.Hour
)

// run is an open archive. Nothing in it changes once Open has returned.
type run struct {
	*anchor
	definitions trace.Definitions
	folder      string // of the event files
	extras      *extras
	scale       scale
	locations   []*location
	processes   []*process // by rank; nil for one that has no location

	regions []region // by the model's id; the rest are by the archive's
	siteIDs map[trace.Frame]trace.SiteID

	regionIDs               table[trace.RegionID]
	contexts                map[uint32]*context
	groups                  map[uint32]*group
	comms, windows, handles table[*object]
	metrics                 map[uint32][]metric

	unsizedReceives bool
}

// Open opens a trace that Find gave.
func Open(path string) (trace.Run, error) {
	a, err := readAnchor(path)
	if err != nil {
		return nil, fmt.Errorf("the anchor of an OTF2 archive cannot be used: %w", err)
	}
	stem, err := stemOf(path)
	if err != nil {
		return nil, err
	}
	g, err := readGlobals(stem+".def", a)
	if err != nil {
		return nil, fmt.Errorf("the events of %s cannot be read without its definitions: %w", path, err)
	}
	r := &run{
		anchor: a, folder: eventFolder(stem, path), scale: newScale(g.ticksPerSecond),
		definitions: trace.Definitions{Path: path, Format: trace.OTF2, Producer: a.creator, Traced: true, EventsOnly: true},
		siteIDs:     map[trace.Frame]trace.SiteID{}, contexts: map[uint32]*context{}, groups: map[uint32]*group{}, metrics: map[uint32][]metric{},
	}
	r.definitions.Sources = []string{path, stem + ".def", r.folder}
	for _, step := range []func(*globals) error{r.define, r.surveyAll, r.findOrigin} {
		if err := step(g); err != nil {
			return nil, err
		}
	}
	r.noteOddities(g)
	r.dropUnreadRanks()
	usesMPI := slices.ContainsFunc(r.regions, func(about region) bool { return about.isMPI })
	for _, rank := range r.definitions.Recorded {
		r.finishProcess(r.processes[rank], usesMPI)
	}
	r.definitions.Command = r.processes[r.definitions.Recorded[0]].model.Command
	if r.extras != nil {
		r.restore(g)
	}
	if len(r.definitions.Recorded) == 0 {
		return nil, r.whyNoEvents()
	}
	return r, nil
}

// restore takes what an archive of rankscope's own says beyond its records.
func (r *run) restore(g *globals) {
	r.extras.restoreDefinitions(&r.definitions)
	r.regions = r.regions[:0]
	for _, restored := range r.definitions.Regions {
		r.regions = append(r.regions, describe(restored, trace.NoSite))
	}
	properties := map[uint32]map[string]string{}
	for group, pairs := range g.properties {
		properties[group] = map[string]string{}
		for _, pair := range pairs {
			properties[group][g.text(pair[0])] = g.text(pair[1])
		}
	}
	for _, rank := range r.definitions.Recorded {
		p := r.processes[rank]
		r.extras.restoreProcess(&p.model, properties[p.group])
	}
}

func (r *run) define(g *globals) (err error) {
	attributes := map[uint32]string{}
	for id, name := range g.attributes {
		attributes[id] = g.text(name)
	}
	if r.extras, err = newExtras(r.properties, attributes, g.text, g.size); err != nil {
		return fmt.Errorf("%s: %w", r.definitions.Path, err)
	}
	ranks, err := r.defineProcesses(g)
	if err != nil {
		return err
	}
	r.defineRegions(g)
	r.defineGroups(g, ranks)
	r.defineObjects(g)
	r.defineMetrics(g)
	return r.defineContexts(g)
}

// surveyAll looks at each location's files, and decides what the lack of one means.
func (r *run) surveyAll(g *globals) error {
	var workers errgroup.Group
	workers.SetLimit(min(runtime.GOMAXPROCS(0), 64))
	for part := range slices.Chunk(r.locations, 1+len(r.locations)/1024) {
		workers.Go(func() error {
			for _, l := range part {
				r.survey(l, g)
			}
			return nil
		})
	}
	_ = workers.Wait() // each location has its own error

	some := func(test func(*location) bool) bool { return slices.ContainsFunc(r.locations, test) }
	if !some(func(l *location) bool { return !l.isMissing() }) {
		return fmt.Errorf("%s has no event files: they belong in the folder %s, and %w", r.definitions.Path, r.folder, r.locations[0].unusable)
	}
	countsHold := !some(func(l *location) bool { return l.events == 0 && l.hasEvents })
	othersMap := some(func(l *location) bool { return l.mapsIDs })
	// Score-P gives every location of a job its mappings, and other writers need not open such files at all.
	allMap := r.isByScoreP() && len(r.processes) > 1
	for _, l := range r.locations {
		switch {
		case l.isMissing() && l.events == 0 && countsHold: // a thread that did nothing need not have a file
			l.unusable, l.cut, l.damage, l.size = nil, nil, nil, noFile
		case l.noLocals && l.hasEvents && allMap:
			l.giveUp(fmt.Errorf("%s is missing, and without it the regions and peers in %d.evt would be misread", r.pathOf(l, ".def"), l.id))
		case l.noLocals && l.hasEvents && othersMap:
			l.damage = append(l.damage, r.pathOf(l, ".def")+" is missing, so its thread's regions, peers and times may be wrong")
		}
	}
	if some(func(l *location) bool { return l.hasEvents }) {
		return nil
	}
	return r.whyNoEvents()
}

func (r *run) whyNoEvents() error {
	if i := slices.IndexFunc(r.locations, func(l *location) bool { return l.cut != nil }); i >= 0 {
		return fmt.Errorf("%s has no events that can be read: %w", r.definitions.Path, r.locations[i].cut)
	}
	return fmt.Errorf("%s has no events", r.definitions.Path)
}

// findOrigin makes the earliest record Time 0. Only Score-P's definitions are reliable as to the trace's extent.
func (r *run) findOrigin(g *globals) error {
	timed := slices.DeleteFunc(slices.Clone(r.locations), func(l *location) bool { return !l.hasEvents })
	first := slices.MinFunc(timed, func(a, b *location) int { return cmp.Compare(a.earliest, b.earliest) })
	last := slices.MaxFunc(timed, func(a, b *location) int { return cmp.Compare(a.latest, b.latest) })
	d, span := &r.definitions, uint64(last.latest-first.earliest)
	between := fmt.Sprintf("between the first event of %s and the last of %s", r.pathOf(first, ".evt"), r.pathOf(last, ".evt"))
	if span > r.scale.mostTicks {
		return fmt.Errorf("over 70 years lie %s, so a time or a clock offset is damaged", between)
	}
	if r.isByScoreP() && span/2 > g.length {
		d.Warnings = append(d.Warnings, fmt.Sprintf("%s lie %s, but the definitions say %s, so a time or a clock offset may be damaged",
			units.Duration(r.scale.duration(int64(span))), between, units.Duration(r.scale.duration(int64(g.length)))))
	}
	r.scale.origin = first.earliest
	if high, low := bits.Mul64(uint64(first.earliest), 1e9); high < g.ticksPerSecond/2 {
		reading, _ := bits.Div64(high, low, g.ticksPerSecond)
		d.ClockOrigin = int64(reading)
	}
	if 0 < g.startDate && g.startDate <= math.MaxInt64 {
		d.Origin = time.Unix(0, int64(g.startDate)).Add(r.scale.duration(first.earliest - int64(g.startTick)))
		d.Started = d.Origin
	}
	return nil
}

// noteOddities warns of what a producer is known to leave out or get wrong.
func (r *run) noteOddities(g *globals) {
	d := &r.definitions
	if r.extras != nil {
		return
	}
	if d.Producer == "" && ezTraceThread.MatchString(g.text(g.locations[0].name)) {
		d.Producer = ezTrace
	}
	if d.Producer == ezTrace {
		noteEZTrace(d)
	}
	if strings.HasPrefix(d.Producer, "APEX") && d.Ranks > 1 {
		r.unsizedReceives = true
		d.Warnings = append(d.Warnings, "APEX does not record the true sizes of receives, so only the bytes that were sent are counted")
	}
	if g.sampled && len(g.contexts) > 0 {
		d.Warnings = append(d.Warnings, "the trace has samples: for a function that only they show, the time is an estimate, "+
			"and the calls are those that a sample happened to see")
	}
}
