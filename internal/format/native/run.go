package native

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// run is an open recording.
type run struct {
	definitions trace.Definitions
	regions     map[string]trace.RegionID // of MPI functions
	timers      map[string]trace.RegionID
	sites       map[string]trace.SiteID // by rawSite.key
	scales      map[string]scale        // by clock
	job         string
	spawned     bool
	frame       *frame
}

// Open reads a run folder, named by its own path or that of a part, and finishes it if that is still to do.
func Open(path string) (trace.Run, error) {
	dir, err := locateRun(path)
	if err != nil {
		return nil, err
	}
	r := &run{definitions: trace.Definitions{Path: dir, Format: trace.Native}}
	d := &r.definitions
	if err := r.readManifest(); err != nil {
		return nil, err
	}
	if d.Recorded, err = listRanks(dir); err != nil {
		return nil, err
	}
	launches := Launches(dir)
	if len(d.Recorded) == 0 && len(launches) > 0 {
		return nil, fmt.Errorf("the first launch in %s left nothing; the next is in %s", dir, launches[0])
	} else if len(d.Recorded) == 0 {
		return nil, fmt.Errorf("%s holds no recording: no rank has got through MPI_Init", dir)
	}
	if err := r.readNames(); err != nil {
		return nil, err
	}
	r.warnOfOtherJobs(launches)
	for len(d.Recorded) > 0 && int(d.Recorded[len(d.Recorded)-1]) >= d.Ranks {
		last := len(d.Recorded) - 1
		r.warn("%s is left out: the job had only %s", rankPath(dir, d.Recorded[last]), units.Plural(d.Ranks, "rank"))
		d.Recorded = d.Recorded[:last]
	}
	return r, nil
}

// warnOfOtherJobs points to jobs of the same run that this recording does not cover.
func (r *run) warnOfOtherJobs(launches []string) {
	d := &r.definitions
	if len(launches) > 1 {
		r.warn("this is the first of %s; the others are in numbered subfolders, from %s",
			units.Plural(len(launches), "MPI job"), launches[1])
		if d.Ranks == 1 && !HasRank(launches[1], 1) {
			r.warn("these jobs have one rank each. If they were meant to be one job, the launcher belongs to another MPI than the program")
		}
	}
	if r.spawned && len(launches) == 1 && !isLaterLaunch(d.Path) {
		r.warn("the jobs that this one spawned were not recorded; for that, put `rankscope run` before the launcher")
	}
}

func (r *run) warn(format string, args ...any) {
	r.definitions.Warnings = append(r.definitions.Warnings, fmt.Sprintf(format, args...))
}

func isNewer(err error) bool {
	_, newer := errors.AsType[newerError](err)
	return newer
}

func (r *run) readManifest() error {
	d := &r.definitions
	m, err := readManifest(d.Path)
	switch {
	case isNewer(err):
		return err
	case err != nil:
		r.warn("the command and how it ended are unknown: %v", err)
		return nil
	}
	d.Command, d.Started = m.Command, m.Started
	if !m.Stopped.IsZero() {
		d.Stop = &trace.Stop{At: m.Stopped, Signal: m.StopSignal, OnHang: m.OnHang}
	}
	if !m.Ended.IsZero() {
		d.Ending = &trace.Ending{At: m.Ended, ExitCode: m.ExitCode, Signal: m.Signal}
	}
	return nil
}

func (r *run) readNames() error {
	d := &r.definitions
	var n names
	if err := readJSON(filepath.Join(d.Path, namesName), &n); isNewer(err) {
		return err
	} else if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			r.warn("call sites are named afresh: %v", err)
		}
		n = names{}
	}
	if !n.Final || n.Ranks < 1 || n.Ranks > trace.MaxRanks || !allPlausible(n.Clocks) {
		var problems []string
		var err error
		if n, problems, err = finish(d.Path, d.Recorded, n); err != nil {
			return err
		}
		d.Warnings = append(d.Warnings, problems...)
	}
	d.Growing = !n.Final && (d.Ending == nil || n.running)
	if r.define(n); n.Sample == "" {
		return nil
	}
	return r.defineSampling(n.Sample, n.Final)
}

// define fills in regions and sites. Addresses that have the same names, as after inlining or unrolling,
// become one site.
func (r *run) define(n names) {
	d := &r.definitions
	d.Ranks, d.Traced, d.Names = n.Ranks, n.Traced, n.Objects
	r.spawned = slices.ContainsFunc(n.Functions, func(name string) bool { return strings.HasPrefix(name, "MPI_Comm_spawn") })
	r.job = n.Job
	r.defineClocks(n.Clocks)
	r.regions, r.sites = map[string]trace.RegionID{}, map[string]trace.SiteID{}
	for _, name := range slices.Concat(n.Functions, n.callable) {
		if _, known := r.regions[name]; !known && name != "" {
			r.regions[name] = trace.RegionID(len(d.Regions))
			d.Regions = append(d.Regions, trace.Region{Name: name, Paradigm: trace.MPI})
		}
	}
	r.timers = map[string]trace.RegionID{}
	for _, name := range n.Timers {
		_, isFunction := r.regions[name]
		if _, known := r.timers[name]; !known && !isFunction {
			r.timers[name] = trace.RegionID(len(d.Regions))
			d.Regions = append(d.Regions, trace.Region{Name: name})
		}
	}
	byFrames := map[string]trace.SiteID{}
	for _, site := range n.Sites {
		if len(site.Frames) == 0 {
			continue
		}
		frames := fmt.Sprintf("%#v", site.Frames)
		if _, known := byFrames[frames]; !known {
			byFrames[frames] = trace.SiteID(len(d.Sites))
			d.Sites = append(d.Sites, trace.Site{Frames: site.Frames})
		}
		r.sites[site.key()] = byFrames[frames]
	}
}

func (r *run) defineClocks(all []clock) {
	r.frame, r.scales = frameOf(all), map[string]scale{}
	for _, c := range all {
		r.scales[c.ID] = scaleOf(c, r.frame)
	}
	r.definitions.Origin, r.definitions.ClockOrigin = r.frame.timeOfDay(), r.frame.origin
}

func (r *run) Definitions() *trace.Definitions { return &r.definitions }

func (r *run) Process(rank trace.Rank) (*trace.Process, error) {
	s, err := r.open(rank, withoutTails)
	if err != nil {
		return nil, err
	}
	return s.process, nil
}

func (r *run) Streams(rank trace.Rank) (trace.Streams, error) {
	s, err := r.open(rank, withTails)
	if err != nil {
		return nil, err
	}
	s.prepare()
	return s, nil
}

func (r *run) open(rank trace.Rank, tails bool) (*streams, error) {
	path, readAt := rankPath(r.definitions.Path, rank), time.Now()
	f, info, err := readRankFile(path, tails)
	if err != nil {
		return nil, err
	}
	if f.Rank != int32(rank) || int(f.Ranks) != r.definitions.Ranks {
		return nil, fmt.Errorf("%s: it is from rank %d of %d, not %d of %d", path, f.Rank, f.Ranks, rank, r.definitions.Ranks)
	}
	if f.process.get("job") != r.job {
		return nil, fmt.Errorf("%s: it is from another job than the other ranks' files", path)
	}
	var known bool
	if f.scale, known = r.scales[f.clock().ID]; !known { // it has started since the names were read
		f.scale = scaleOf(f.clock(), r.frame)
	}
	// The file may have been put here after the names were final.
	f.records = slices.DeleteFunc(f.records, func(record record) bool {
		function, has := record.function()
		if has {
			if _, known = r.regions[f.functions[function]]; !known {
				f.Flags |= flagLost
			}
		}
		return has && !known
	})

	s := &streams{path: path, file: f, info: info, find: r.locator(f), timers: map[uint64]trace.RegionID{}}
	timerNames := f.timerNames()
	for number, name := range timerNames {
		if region, known := r.timers[name]; known {
			s.timers[uint64(number)] = region
		}
	}
	if s.process, err = f.toProcess(f.state(r.definitions.Ending != nil), s.find); err == nil {
		err = f.addTimers(s.process, timerNames, r.pathRegions(f, s.timers))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if p := s.process; p.State == trace.Running {
		if p.Suspended = f.liveness() == suspended; readAt.After(p.Alive) {
			p.Alive = readAt
		}
	}
	for i, fault := range s.process.Damage {
		s.process.Damage[i] = path + ": " + fault
	}
	return s, nil
}

func (r *run) pathRegions(f *rankFile, timers map[uint64]trace.RegionID) regionsOf {
	return func(item uint32) (region trace.RegionID, known bool) {
		if item >= firstTimer {
			region, known = timers[uint64(item-firstTimer)]
		} else if f.hasFunction(item) {
			region, known = r.regions[f.functions[item]]
		}
		return region, known
	}
}

func (r *run) locator(f *rankFile) locate {
	sites := map[siteRef]trace.SiteID{}
	for ref, site := range f.rawSites() {
		if id, known := r.sites[site.key()]; known {
			sites[ref] = id
		}
	}
	return func(record record) (trace.RegionID, trace.SiteID) {
		ref := record.siteRef()
		site, known := sites[ref]
		if !known {
			site = trace.NoSite
		}
		return r.regions[f.functions[ref.function]], site
	}
}
