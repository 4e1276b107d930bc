// Package index builds what the viewer draws from, keeps it in a cache, and answers the page's questions. docs/viewer.md has the
// method, and web/src/protocol.ts the answers' meanings.
//
// It is built in stages, each a file of lanes: the calls (build_calls.go), which are enough to begin with, and then in the
// background the messages and collectives, the waits, and the one-sided epochs.
package index

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// Source is a run that need not be opened if its index is in the cache.
type Source struct {
	Path  string        // absolute, with no links
	Stamp func() string // changes when its files do
	Open  func() (trace.Run, error)
}

// Stage is a part of the index.
type Stage int

const (
	Calls Stage = iota
	Messages
	Waits
	Windows
	stages
)

// String is the name of its file, and its key in a Status.
func (s Stage) String() string { return [stages]string{"calls", "messages", "waits", "windows"}[s] }

// facts is what a stage's file holds beside its lanes. Each stage fills its own part.
type facts struct {
	Stamp  string
	Layout Layout
	Sites  []trace.Site
	Names  map[trace.ObjectID]string
	Groups []communicator
	Causes []cause
	// Arrivals is by window: the lane's extras have places in it.
	Arrivals map[int][][]Arrival
}

// built is a stage that can be read. It never changes.
type built struct {
	*lanes.Stored
	facts
}

// Progress is how far a stage has come.
type Progress struct {
	State string  `json:"state"`
	Share float64 `json:"share"`
	Error string  `json:"error"`
}

// The states of a stage.
const (
	Waiting = "waiting"
	Working = "working"
	Done    = "done"
	Failed  = "failed"
)

// Errors that say whose fault a question's failure is.
var (
	ErrNotReady = errors.New("the index is being built")
	ErrNotFound = errors.New("there is nothing there")
	// ErrNoTimeline is the failure of the first stage for a run with only a profile, or with no times.
	ErrNoTimeline = errors.New("the run has no timeline")
)

// Index is that of one run. Its methods may be called from several goroutines.
type Index struct {
	source Source
	cache  cache
	// Run opens the run, once.
	Run func() (trace.Run, error)
	// stamp is that of the run which the stages describe: as the cache has it, or else as Run found it.
	stamp string

	lock     sync.Mutex
	changed  *sync.Cond
	built    [stages]*built
	progress [stages]Progress
	errs     [stages]error
	rebuilds int
	stopped  bool
	ended    chan struct{}
}

// Open takes what the cache has, and builds the rest in the background, up to a stage and until the context ends.
func Open(ctx context.Context, source Source, cacheDir string, last Stage) *Index {
	x := &Index{source: source, cache: cacheFor(cacheDir, source), ended: make(chan struct{})}
	x.changed, x.Run = sync.NewCond(&x.lock), sync.OnceValues(x.openRun)
	stamp := source.stamp()
	for stage := range stages {
		x.progress[stage].State = Waiting
		// Later stages refer to the first one's regions.
		if b := x.cache.load(stage, stamp); b != nil && (stage == Calls || x.built[Calls] != nil) {
			x.built[stage], x.progress[stage].State, x.stamp = b, Done, stamp
		}
	}
	context.AfterFunc(ctx, func() { x.update(func() { x.stopped = true }) })
	go x.work(ctx, last)
	return x
}

// openRun takes the stamp afterwards, since opening a run may finish its files.
func (x *Index) openRun() (trace.Run, error) {
	run, err := x.source.Open()
	if stamp := x.source.stamp(); x.stamp == "" {
		x.stamp = stamp
	} else if err == nil && stamp != x.stamp {
		return nil, errors.New("the run's files have changed; start rankscope view again")
	}
	return run, err
}

func (x *Index) update(change func()) {
	x.lock.Lock()
	defer x.lock.Unlock()
	change()
	x.changed.Broadcast()
}

func (x *Index) work(ctx context.Context, last Stage) {
	defer close(x.ended)
	for stage, more := x.nextStage(last); more; stage, more = x.nextStage(last) {
		b, err := x.build(ctx, stage)
		x.update(func() {
			x.built[stage], x.errs[stage], x.progress[stage] = b, err, Progress{State: Done}
			for failed := stage; err != nil && failed < stages && (failed == stage || stage == Calls); failed++ {
				x.errs[failed], x.progress[failed] = err, Progress{State: Failed, Error: err.Error()}
			}
		})
	}
}

// nextStage waits until there is something to build.
func (x *Index) nextStage(last Stage) (Stage, bool) {
	x.lock.Lock()
	defer x.lock.Unlock()
	for ; !x.stopped; x.changed.Wait() {
		for stage := range last + 1 {
			if x.progress[stage].State == Waiting {
				x.progress[stage].State = Working
				return stage, true
			}
		}
	}
	return 0, false
}

// job is what the building of a stage has at hand.
type job struct {
	*trace.Definitions
	ctx    context.Context
	run    trace.Run
	file   *lanes.File
	facts  *facts
	done   func(share float64)
	trends []trend // by metric
}

// HasTimeline reports whether a run has events with times.
func HasTimeline(run trace.Run) bool { return run.Definitions().Traced && !run.Definitions().Untimed }

func (x *Index) build(ctx context.Context, stage Stage) (*built, error) {
	run, err := x.Run()
	if err != nil {
		return nil, err
	} else if !HasTimeline(run) {
		return nil, ErrNoTimeline
	}
	j := &job{Definitions: run.Definitions(), ctx: ctx, run: run, facts: &facts{Stamp: x.stamp}}
	x.update(func() {
		if calls := x.built[Calls]; calls != nil {
			j.facts.Stamp = calls.Stamp // it has none if the job is running
		}
	})
	j.done = func(share float64) { x.update(func() { x.progress[stage].Share = min(share, 1) }) }
	return x.cache.store(stage, j.facts, func(file *lanes.File) error {
		j.file = file
		return [stages]func() error{j.calls, j.messages, j.waits, j.windows}[stage]()
	})
}

// Status says how far each stage has come.
func (x *Index) Status() map[string]Progress {
	x.lock.Lock()
	defer x.lock.Unlock()
	status := map[string]Progress{}
	for stage, p := range x.progress {
		status[Stage(stage).String()] = p
	}
	return status
}

// Await returns when a stage is done or has failed, and tells of its progress meanwhile.
func (x *Index) Await(stage Stage, tell func(share float64)) error {
	x.lock.Lock()
	defer x.lock.Unlock()
	for ; x.progress[stage].State == Waiting || x.progress[stage].State == Working; x.changed.Wait() {
		if x.stopped {
			return context.Canceled
		}
		tell(x.progress[stage].Share)
	}
	return x.errs[stage]
}

// Stopped returns once the context has ended, and nothing half built is left.
func (x *Index) Stopped() { <-x.ended }

// snapshot is the stages that one question reads. Those that are not built have no lanes.
type snapshot struct {
	ctx   context.Context
	built [stages]*built
	lock  sync.Mutex
	used  [stages][]*lanes.Reader
}

func (s *snapshot) facts(stage Stage) *facts { return &s.built[stage].facts }

func (s *snapshot) has(stage Stage) bool { return s.built[stage].Stored != nil }

// reader serves one goroutine.
func (s *snapshot) reader(stage Stage) *lanes.Reader {
	r := s.built[stage].Reader(s.ctx)
	s.lock.Lock()
	defer s.lock.Unlock()
	s.used[stage] = append(s.used[stage], r)
	return r
}

// ask gives an answer only if all that it read was sound. A damaged stage is built again.
func ask[Answer any](ctx context.Context, x *Index, answer func(*snapshot) (Answer, error)) (a Answer, err error) {
	s := &snapshot{ctx: ctx}
	x.lock.Lock()
	s.built, err = x.built, x.errs[Calls]
	x.lock.Unlock()
	if err != nil {
		return a, fmt.Errorf("%w: %w", ErrNotFound, err)
	} else if s.built[Calls] == nil {
		return a, ErrNotReady
	}
	for stage, b := range s.built {
		if b == nil {
			s.built[stage] = &built{}
		}
	}
	a, err = answer(s)
	for stage, readers := range s.used {
		for _, r := range readers {
			if errors.Is(r.Err(), lanes.ErrDamaged) {
				x.rebuild(Stage(stage), s.built[stage], r.Err())
				return a, ErrNotReady
			} else if r.Err() != nil {
				err = r.Err()
			}
		}
	}
	return a, err
}

func (x *Index) rebuild(stage Stage, damaged *built, why error) {
	const mostRebuilds = 8 // past that, the disk is at fault
	x.update(func() {
		if x.built[stage] != damaged {
			return
		}
		x.built[stage], x.progress[stage] = nil, Progress{State: Waiting}
		if x.rebuilds++; x.rebuilds > mostRebuilds {
			x.errs[stage], x.progress[stage] = why, Progress{State: Failed, Error: why.Error()}
		}
	})
}
