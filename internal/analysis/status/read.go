package status

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
)

const (
	// patience is how long a wait has to last, with nobody in it moving, to show that it is not about to end.
	patience = time.Second
	// fileLag is how far behind a file may be that another host writes: Linux writes dirty pages back after 30 s.
	fileLag = 30 * time.Second
)

// Clock is the time of day and a way to let it pass.
type Clock struct {
	Now   func() time.Time
	Sleep func(time.Duration)
}

// Diagnose reads a job and judges all of it, but gives the positions of the chosen ranks only.
//
// A running job's ranks are read at different moments, and some waits are proven only by lasting. So if ranks
// seem to wait for each other, it sleeps for up to a second, opens the run again, and believes only those that
// have not moved.
func Diagnose(open func() (trace.Run, error), chosen trace.RankSet, clock Clock) (*Status, error) {
	j, err := readJob(open, nil)
	if err != nil {
		return nil, err
	}
	if pause := j.timeToConfirm(); pause > 0 {
		clock.Sleep(pause)
		if j, err = readJob(open, j); err != nil {
			return nil, err
		}
	}
	s := j.diagnose(chosen, clock.Now())
	if len(s.Positions) == 0 {
		return nil, fmt.Errorf("none of the chosen ranks exists: this run has ranks 0 to %d", j.Ranks-1)
	}
	return s, nil
}

// job is one reading of all ranks, and the graph of their waits. Node r of the graph is rank r.
type job struct {
	*trace.Definitions
	ranks    []rank
	failures []error
	absent   []string // warnings of ranks that have no recording
	graph
	free nodeID // a node that waits for nothing

	objects    map[trace.ObjectID]*object
	finalisers *gathering
	crowd      *crowd
}

type rank struct {
	trace.Process // its State is "" if it could not be read
	threads       []*thread
	// seen is the latest time at which it is known to have lived, and until that at which it surely was as we see it.
	seen, until trace.Time
	still       period // in which it lived and none of its threads moved
	moved       bool   // since the reading before

	called []trace.RegionID  // ascending
	open   []trace.Operation // its requests and the parts of its blocking calls, by ascending peer
	// counted says that sent and Pending.Arrivals can be trusted. sent includes the sends that it is inside.
	counted bool
	sent    map[trace.Rank]int64
	// detaches is set if it may have a long transfer under way with no request to show for it.
	detaches bool

	offers     []*trace.Operation // the open sends of all ranks to it
	unreceived int64              // messages to it from ranks that count
	miscounted bool               // it has received more from one of them than that has sent
}

type period struct{ from, until trace.Time }

var always = period{0, trace.EndOfTime}

func (p period) overlap(q period) period { return period{max(p.from, q.from), min(p.until, q.until)} }
func (p period) length() time.Duration   { return p.until.Sub(p.from) }

type thread struct {
	Place
	rank   trace.Rank
	still  period
	awaits []trace.Operation

	surelyWaits bool       // it has a need that is certainly unmet
	mismatch    string     // why a message that is there does not end its receive
	gathering   *gathering // the collective that it waits in
}

func readJob(open func() (trace.Run, error), before *job) (*job, error) {
	run, err := open()
	if err != nil {
		return nil, err
	}
	d := run.Definitions()
	j := &job{Definitions: d, ranks: make([]rank, d.Ranks)}
	failures := make([]error, len(d.Recorded))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, id := range d.Recorded {
		readers.Go(func() error {
			var p *trace.Process
			if p, failures[i] = run.Process(id); failures[i] == nil {
				j.ranks[id] = j.digest(p)
			}
			return nil
		})
	}
	_ = readers.Wait() // each rank has its own error
	j.failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	if len(j.failures) > 0 && len(j.failures) == len(d.Recorded) {
		return nil, j.failures[0]
	}
	if _, missing, err := profile.Choose(d, nil); err == nil {
		j.absent = profile.Absent(run, missing)
	}
	j.settleTimes()
	for id := range j.ranks {
		r := &j.ranks[id]
		r.Rank = trace.Rank(id)
		r.findThreads()
		r.moved = before != nil && (id >= len(before.ranks) || r.movedSince(&before.ranks[id]))
	}
	j.buildGraph()
	return j, nil
}

// digest keeps of a process what the diagnosis needs.
func (j *job) digest(p *trace.Process) rank {
	r := rank{Process: *p, sent: make(map[trace.Rank]int64, len(p.Messages))}
	r.Transfers, r.Messages, r.Usage, r.Command, r.Threads = nil, nil, nil, nil, slices.Clone(p.Threads)
	r.counted = p.Paused == 0 && !p.Gaps.Lost && !p.Gaps.Folded && !p.Gaps.Stale
	if p.Pending == nil {
		r.Pending = &trace.Pending{Unlisted: p.State != trace.Finished}
	}
	for _, m := range p.Messages {
		r.sent[m.To] += m.Count
	}
	r.open = slices.Clone(r.Pending.Requests)
	for i, t := range p.Threads {
		for _, calls := range t.Calls {
			r.called = append(r.called, calls.Region)
			r.detaches = r.detaches || detaching[j.Regions[calls.Region].Name]
		}
		r.Threads[i].Calls = nil
		if t.Last == nil || !t.Last.Inside {
			continue
		}
		r.called = append(r.called, t.Last.Region)
		for _, op := range t.Last.Awaits {
			if !op.Requested {
				r.open = append(r.open, op)
				if op.Kind == trace.Sending {
					r.sent[op.Peer]++
				}
			}
		}
	}
	slices.Sort(r.called)
	r.called = slices.Clone(slices.Compact(r.called))
	slices.SortStableFunc(r.open, func(a, b trace.Operation) int { return cmp.Compare(a.Peer, b.Peer) })
	return r
}

var detaching = map[string]bool{"MPI_Bsend": true, "MPI_Ibsend": true, "MPI_Bsend_init": true, "MPI_Request_free": true}

// at converts a time of day on the rank's host.
func (r *rank) at(t time.Time) trace.Time { return r.Begin + trace.Time(t.Sub(r.Origin)) }

func (r *rank) timeOfDay(t trace.Time) time.Time { return r.Origin.Add(t.Sub(r.Begin)) }

func (r *rank) live() bool { return r.State == trace.Running || r.State == trace.Unfinished }
func (r *rank) dead() bool { return r.State == trace.Died || r.State == trace.Exited }

// settleTimes works out for how long each rank is known to have lived. A launcher soon ends a job that has lost a
// rank, so one that nobody watched is taken to live while others do, or until the job is stopped.
func (j *job) settleTimes() {
	var jobSeen trace.Time
	for id := range j.ranks {
		r := &j.ranks[id]
		lived := r.Alive
		if r.State == trace.Died {
			lived = r.Died
			if j.Stop != nil && (lived.IsZero() || j.Stop.At.Before(lived)) {
				lived = j.Stop.At
			}
			if r.Alive.After(lived) {
				lived = r.Alive
			}
		}
		if r.seen = r.End; !lived.IsZero() {
			r.seen = max(r.End, r.at(lived))
		}
		if r.until = r.seen; r.live() {
			jobSeen = max(jobSeen, r.seen)
		}
	}
	for id := range j.ranks {
		if r := &j.ranks[id]; r.State == trace.Unfinished {
			r.seen, r.until = jobSeen, max(r.End, jobSeen-trace.Time(fileLag))
		} else if r.Suspended { // that it has not moved proves nothing
			r.until = r.End
		}
	}
}

func (r *rank) findThreads() {
	if r.still = always; r.State == trace.Finished {
		r.still.from = r.End
		return
	}
	for i, source := range r.Threads {
		last := source.Last
		if last == nil || source.Ended && len(r.Threads) > 1 {
			continue
		}
		t := &thread{rank: r.Rank, still: period{last.Since, r.until},
			Place: Place{Thread: i, Region: last.Region, Site: last.Site, InMPI: last.Inside}}
		if r.State != trace.Exited && stillPolls(last, r.until) {
			t.InMPI, t.Polling, t.still.from = true, true, last.PollingSince
		}
		if t.For = max(0, r.seen.Sub(t.still.from)); t.InMPI {
			t.awaits = last.Awaits
		}
		r.threads, r.still = append(r.threads, t), r.still.overlap(t.still)
	}
	// The first stands for the rank: the longest in MPI, or else the last to leave it.
	slices.SortStableFunc(r.threads, func(a, b *thread) int {
		switch {
		case a.InMPI && b.InMPI:
			return cmp.Compare(a.still.from, b.still.from)
		case a.InMPI:
			return -1
		case b.InMPI:
			return 1
		}
		return cmp.Compare(b.still.from, a.still.from)
	})
}

// stillPolls tells a loop of polls, which may sleep between them, from a few polls and then work.
func stillPolls(p *trace.Position, now trace.Time) bool {
	const shortestGap, longestGap = 100 * time.Millisecond, 3 * time.Second
	return p.Polling && (p.Inside || now.Sub(p.Since) <= min(max(p.Since.Sub(p.PollingSince), shortestGap), longestGap))
}

// movedSince compares times of day, as a run's Time 0 may shift when more ranks appear.
func (r *rank) movedSince(before *rank) bool {
	const rounding = time.Millisecond
	return !slices.EqualFunc(r.threads, before.threads, func(a, b *thread) bool {
		return a.Thread == b.Thread && a.InMPI == b.InMPI &&
			(!a.InMPI || r.timeOfDay(a.still.from).Sub(before.timeOfDay(b.still.from)).Abs() < rounding)
	})
}

// timeToConfirm is how long to wait before a second reading, or 0 if none is needed.
func (j *job) timeToConfirm() time.Duration {
	const shortest = 100 * time.Millisecond
	if j.EventsOnly || !slices.ContainsFunc(j.ranks, func(r rank) bool { return r.live() }) {
		return 0
	}
	var pause time.Duration
	for id, stuck := range j.stuck(inTime)[:len(j.ranks)] {
		if r := &j.ranks[id]; stuck && r.State != trace.Finished {
			pause = max(pause, shortest+min(max(0, patience-r.seen.Sub(r.still.from)), patience))
		}
	}
	return pause
}
