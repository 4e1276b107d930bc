package native

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rankscope/rankscope/internal/symbol"
	"github.com/rankscope/rankscope/internal/trace"
)

// survey is what a pass over all ranks' files finds.
type survey struct {
	lock      sync.Mutex
	sizes     map[int]int     // how many files claim each number of ranks
	functions map[string]bool // that have been called
	timers    map[string]bool
	callable  []string // those that a running rank may yet call
	sites     map[string]rawSite
	jobs      map[string]*jobSurvey
	objects   map[trace.ObjectID]string
	traced    bool
	sample    string
	unsettled bool // some file may yet change, or could not be read
	running   bool // some process is known to be alive
	failure   error
}

// jobSurvey is about the files of one job. There are several only if somebody has mixed folders up.
type jobSurvey struct {
	id        string
	files     int
	firstRank int32
	clocks    clocks
}

// surveyRanks reads every rank's file, and seals those that will change no more.
func surveyRanks(dir string, ranks []trace.Rank) *survey {
	s := &survey{sizes: map[int]int{}, functions: map[string]bool{}, timers: map[string]bool{}, sites: map[string]rawSite{},
		jobs: map[string]*jobSurvey{}, objects: map[trace.ObjectID]string{}}
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for _, rank := range ranks {
		group.Go(func() error {
			f, settled, err := readAndSeal(rankPath(dir, rank))
			s.add(f, settled)
			return err
		})
	}
	s.failure = group.Wait()
	return s
}

func readAndSeal(path string) (f *rankFile, settled bool, err error) {
	if f, _, err = readRankFile(path, withoutTails); err != nil || f.sealed || !f.settled(path) {
		return f, err == nil && f.sealed, err
	}
	// The process may have recorded more between our reading the file and its end, so sealing reads it again.
	// A folder that is read-only or full keeps the live form, which is as good.
	f, err = sealFile(path)
	return f, err == nil, err
}

// Seal gives a rank's file its compact form and brings it home from a scratch disk, unless it may still change.
// Several processes may do that at once.
func Seal(path string) error {
	_, _, err := readAndSeal(path)
	return err
}

func (s *survey) add(f *rankFile, settled bool) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.unsettled = s.unsettled || !settled
	if f == nil {
		return
	}
	s.sizes[int(f.Ranks)]++
	if !settled {
		s.callable = f.functions
		s.running = s.running || f.liveness().lives()
	}
	id := f.process.get("job")
	if s.jobs[id] == nil {
		s.jobs[id] = &jobSurvey{id: id, firstRank: f.Rank, clocks: clocks{}}
	}
	job := s.jobs[id]
	job.files, job.firstRank = job.files+1, min(job.firstRank, f.Rank)
	job.clocks.add(f.clock())
	s.sample = cmp.Or(s.sample, f.process.get("sample"))
	s.traced = s.traced || f.Flags&flagTraced != 0
	for _, name := range f.names {
		if object, err := strconv.ParseUint(name.get("object"), 10, 64); err == nil {
			s.objects[trace.ObjectID(object)] = name.get("name")
		}
	}
	for _, r := range f.records {
		if function, has := r.function(); has {
			s.functions[f.functions[function]] = true
		}
	}
	for _, name := range f.timerNames() {
		s.timers[name] = true
	}
	for _, site := range f.rawSites() {
		s.sites[site.key()] = site
	}
}

// finish brings a recording's names up to date and stores them if it can. It may be repeated, or cut
// short, at any time. The warnings are about sites that it could not name.
func finish(dir string, ranks []trace.Rank, known names) (names, []string, error) {
	s := surveyRanks(dir, ranks)
	if len(s.sizes) == 0 {
		return names{}, nil, fmt.Errorf("no rank's file can be read: %w", s.failure)
	}
	job := slices.MaxFunc(slices.Collect(maps.Values(s.jobs)), func(a, b *jobSurvey) int {
		return cmp.Or(a.files-b.files, int(b.firstRank-a.firstRank))
	})
	current := names{Format: Version, Functions: slices.Sorted(maps.Keys(s.functions)), Sites: known.Sites,
		Timers: slices.Sorted(maps.Keys(s.timers)), callable: s.callable, Traced: s.traced, Sample: s.sample, Job: job.id, Clocks: job.clocks.sorted(), Objects: s.objects}
	current.running = s.running
	current.Ranks = slices.MaxFunc(slices.Sorted(maps.Keys(s.sizes)), func(a, b int) int { return s.sizes[a] - s.sizes[b] })
	for _, site := range known.Sites {
		delete(s.sites, site.key())
	}

	r := resolver{tables: map[module]*symbol.Table{}}
	defer r.close()
	var unsure []namedSite
	for _, key := range slices.Sorted(maps.Keys(s.sites)) {
		if frames, sure := r.name(s.sites[key]); sure {
			current.Sites = append(current.Sites, namedSite{s.sites[key], frames})
		} else {
			unsure = append(unsure, namedSite{s.sites[key], frames})
		}
	}
	// A rank that is missing may only be late.
	current.Final = !s.unsettled && len(unsure) == 0 && len(ranks) == current.Ranks
	if current.Final || len(current.Sites) > len(known.Sites) {
		if err := writeJSON(filepath.Join(dir, namesName), current); err != nil && len(current.Sites) > len(known.Sites) {
			r.problems = append(r.problems, fmt.Sprintf("the names of call sites could not be stored (%v), so this run "+
				"needs its program unchanged until `rankscope report` can write to it", errors.Unwrap(err)))
		}
	}
	if current.Final {
		removeLeftovers(dir)
	}
	current.Sites = append(current.Sites, unsure...)
	return current, r.problems, nil
}
