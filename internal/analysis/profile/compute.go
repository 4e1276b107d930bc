package profile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rankscope/rankscope/internal/analysis/totals"
	"github.com/rankscope/rankscope/internal/trace"
)

// batchSize is how many ranks' readings are held at once.
const batchSize = 256

// Choose splits the chosen ranks into those that were recorded and those that were not. It fails if none was.
func Choose(d *trace.Definitions, chosen trace.RankSet) (present, missing []trace.Rank, err error) {
	for rank := range trace.Rank(d.Ranks) {
		_, recorded := slices.BinarySearch(d.Recorded, rank)
		switch {
		case !chosen.Contains(rank):
		case recorded:
			present = append(present, rank)
		default:
			missing = append(missing, rank)
		}
	}
	switch {
	case len(present) > 0:
		return present, missing, nil
	case len(missing) > 0:
		return nil, nil, errors.New("none of the chosen ranks was recorded")
	}
	return nil, nil, fmt.Errorf("none of the chosen ranks exists: this run has ranks 0 to %d", d.Ranks-1)
}

// fill works a profile out. Ranks are read in parallel and added in order, so the result does not depend on
// the number of cores.
func fill(run trace.Run, p *Profile, chosen trace.RankSet, read func(trace.Rank) (*totals.Reading, error)) (*Profile, error) {
	present, missing, err := Choose(p.Definitions, chosen)
	if err != nil {
		return nil, err
	}
	p.Missing = slices.Clone(missing)
	s := sums{Profile: p, functions: rows{}, sites: rows{}, sizes: map[Size]Size{}, clocks: map[clockKey]span{}}
	classes := classesOf(p.Regions)
	for batch := range slices.Chunk(present, batchSize) {
		readings := make([]reading, len(batch))
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i, rank := range batch {
			group.Go(func() error { readings[i] = readRank(p.Definitions, read, rank, classes); return nil })
		}
		_ = group.Wait() // each reading has its own error
		for _, r := range readings {
			if errors.Is(r.err, totals.ErrManyPaths) || len(s.tree.rows) > totals.MaxPaths {
				return nil, totals.ErrManyPaths
			} else if r.err != nil {
				s.failures = append(s.failures, r.err)
				s.Missing = append(s.Missing, r.Rank.Rank)
			} else {
				s.add(r)
			}
		}
	}
	if len(s.Ranks) == 0 {
		return nil, s.failures[0]
	}
	s.finish()
	s.Warnings = warnings(s.Profile, Absent(run, missing))
	return s.Profile, nil
}

type span struct{ begin, end trace.Time }

// clockKey tells apart the times that cannot be compared: those of each host whose clock was not measured.
type clockKey struct {
	unmeasured bool
	host       string
}

// sums is a profile in the making.
type sums struct {
	*Profile
	functions, sites rows
	tree             growingTree
	sizes            map[Size]Size // by a Size with no totals
	clocks           map[clockKey]span
}

func (s *sums) add(r reading) {
	functions := map[Key]Totals{}
	for key, totals := range r.sites {
		if key.Site != trace.NoSite || s.Regions[key.Region].Paradigm == trace.MPI {
			s.sites.add(key, totals, len(s.Ranks), r.Rank.Rank)
		}
		key.Site = trace.NoSite
		totals.Add(functions[key])
		functions[key] = totals
	}
	for key, totals := range functions {
		s.functions.add(key, totals, len(s.Ranks), r.Rank.Rank)
	}
	for _, t := range r.process.Transfers {
		key := Size{Region: t.Region, Direction: t.Direction, Class: t.Size}
		sum := key
		sum.Count, sum.Bytes = s.sizes[key].Count+t.Count, s.sizes[key].Bytes+t.Bytes
		s.sizes[key] = sum
	}
	for _, m := range r.process.Messages {
		s.Messages = append(s.Messages, Pair{r.Rank.Rank, m})
	}
	s.tree.add(r.process.Paths, len(s.Ranks), r.Rank.Rank)
	s.addSpan(r.process)
	s.noteEnd(&r)
	s.Trace.Add(r.process.Whole, r.process.StreamDamage...)
	s.SharedPolls += r.process.SharedPolls
	s.RankTime += r.Span - r.Paused
	s.MPITime += r.InMPI + r.Lifecycle
	s.LifecycleTime += r.Lifecycle
	s.Ranks = append(s.Ranks, r.Rank)
}

func (s *sums) addSpan(p *totals.Reading) {
	s.End = max(s.End, p.Whole.End)
	if p.Clipped && p.Begin == p.End {
		return // it lies outside the range
	}
	var key clockKey
	if p.Clock.Method == trace.TimeOfDay {
		key = clockKey{true, p.Host}
	}
	all := span{p.Begin, p.End}
	if others, seen := s.clocks[key]; seen {
		all = span{min(all.begin, others.begin), max(all.end, others.end)}
	}
	s.clocks[key] = all
}

// noteEnd works out whether a rank went on after what is shown of it, and for how long at most.
func (s *sums) noteEnd(r *reading) {
	p, within := r.process, trace.Whole
	if s.Range != nil {
		within = *s.Range
		if p.Trace.Stopped != "" && p.Trace.StoppedAt < min(within.Until, p.Whole.End) && within.From < p.Whole.End {
			r.BreaksOff = true
			return
		}
	}
	if r.State == trace.Finished || p.Whole.End >= within.Until {
		return
	}
	r.BreaksOff = true
	whole := p.Whole
	until, atLeast := s.lastLived(whole)
	if until.IsZero() {
		return
	}
	lived := whole.Begin + trace.Time(until.Sub(whole.Origin))
	r.Unseen = max(0, min(lived, within.Until).Sub(max(whole.End, within.From)))
	if r.Unseen > s.Unseen {
		s.Unseen, s.UnseenAtLeast = r.Unseen, atLeast && lived < within.Until
	}
}

// lastLived gives the time of day until which an unfinished process lived, or zero. With atLeast, nobody saw its end.
func (s *sums) lastLived(p *trace.Process) (until time.Time, atLeast bool) {
	switch {
	case p.State == trace.Exited:
		return time.Time{}, false
	case !p.Died.IsZero():
		return p.Died, false
	case p.State == trace.Running && !p.Alive.IsZero():
		return p.Alive, false
	}
	if until := s.LivedUntil(p.State); !until.IsZero() {
		return until, false
	}
	return p.Alive, true
}

func (s *sums) finish() {
	slices.Sort(s.Missing)
	// The run is as long as it was by the clock that saw most of it.
	for _, all := range s.clocks {
		s.Duration = max(s.Duration, all.end.Sub(all.begin))
	}
	s.Functions, s.Sites = s.functions.sorted(s.Profile), s.sites.sorted(s.Profile)
	if s.Tree != nil {
		s.Tree = s.tree.nodes(s.Profile)
	}
	s.Efficiency, s.NoEfficiency = efficiencyOf(s.Profile)
	s.Sizes = slices.SortedFunc(maps.Values(s.sizes), func(a, b Size) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Count, a.Count),
			cmp.Compare(s.Regions[a.Region].Name, s.Regions[b.Region].Name), cmp.Compare(a.Direction, b.Direction), cmp.Compare(a.Class, b.Class))
	})
	slices.SortFunc(s.Messages, func(a, b Pair) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Count, a.Count), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
}
