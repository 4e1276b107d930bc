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

	"github.com/rankscope/rankscope/internal/trace"
)

// batchSize is how many ranks' readings are held at once.
const batchSize = 256

// Compute profiles the chosen ranks of a run. Ranks are read in parallel and added in order, so the
// result does not depend on the number of cores.
func Compute(run trace.Run, chosen trace.RankSet) (*Profile, error) {
	d := run.Definitions()
	s := sums{
		Profile:   &Profile{Definitions: d},
		functions: rows{}, sites: rows{}, sizes: map[Size]Size{}, hosts: map[string]span{},
	}
	var present []trace.Rank
	for rank := range trace.Rank(d.Ranks) {
		_, recorded := slices.BinarySearch(d.Recorded, rank)
		switch {
		case !chosen.Contains(rank):
		case recorded:
			present = append(present, rank)
		default:
			s.Missing = append(s.Missing, rank)
		}
	}

	classes := classesOf(d.Regions)
	var failures []error
	for batch := range slices.Chunk(present, batchSize) {
		readings := make([]reading, len(batch))
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i, rank := range batch {
			group.Go(func() error { readings[i] = readRank(run, rank, classes); return nil })
		}
		_ = group.Wait() // each reading has its own error
		for _, r := range readings {
			if r.err != nil {
				failures = append(failures, r.err)
				s.Missing = append(s.Missing, r.Rank.Rank)
			} else {
				s.add(r)
			}
		}
	}
	switch {
	case len(s.Ranks) > 0:
	case len(failures) > 0:
		return nil, failures[0]
	case len(s.Missing) > 0:
		return nil, errors.New("none of the chosen ranks was recorded")
	default:
		return nil, fmt.Errorf("none of the chosen ranks exists: this run has ranks 0 to %d", d.Ranks-1)
	}
	s.finish()
	s.Warnings = warnings(s.Profile, failures)
	return s.Profile, nil
}

type span struct{ begin, end trace.Time }

// sums is a profile in the making.
type sums struct {
	*Profile
	functions, sites rows
	sizes            map[Size]Size // by a Size with no totals
	hosts            map[string]span
}

func (s *sums) add(r reading) {
	functions := map[Key]Totals{}
	for key, totals := range r.sites {
		s.sites.add(key, totals, len(s.Ranks), r.Rank.Rank)
		key.Site = trace.NoSite
		totals.add(functions[key])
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
	host := span{r.process.Begin, r.process.End}
	if others, seen := s.hosts[r.Host]; seen {
		host = span{min(host.begin, others.begin), max(host.end, others.end)}
	}
	s.hosts[r.Host] = host
	if until := s.LivedUntil(r.State); !until.IsZero() {
		s.Unseen = max(s.Unseen, until.Sub(r.process.Origin.Add(r.Span)))
	}
	s.RankTime += r.Span - r.Paused
	s.MPITime += r.InMPI + r.Lifecycle
	s.LifecycleTime += r.Lifecycle
	s.Ranks = append(s.Ranks, r.Rank)
}

func (s *sums) finish() {
	slices.Sort(s.Missing)
	// Hosts' clocks cannot be compared, so the run is as long as it was on the host that saw most of it.
	for _, host := range s.hosts {
		s.Duration = max(s.Duration, host.end.Sub(host.begin))
	}
	s.Efficiency, s.NoEfficiency = efficiencyOf(s.Profile)
	s.Functions, s.Sites = s.functions.sorted(s.Ranks), s.sites.sorted(s.Ranks)
	s.Sizes = slices.SortedFunc(maps.Values(s.sizes), func(a, b Size) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Region, b.Region),
			cmp.Compare(a.Direction, b.Direction), cmp.Compare(a.Class, b.Class))
	})
	slices.SortFunc(s.Messages, func(a, b Pair) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Count, a.Count), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
}

// rows sums rows rank by rank.
type rows map[Key]*growingRow

type growingRow struct {
	Row
	// leading counts the ranks, from the first on, that all had this row. So it is the position of the
	// first rank that did not.
	leading int
}

func (all rows) add(key Key, totals Totals, position int, rank trace.Rank) {
	row := all[key]
	if row == nil {
		row = &growingRow{Row: Row{Key: key, Min: totals.Time, MinRank: rank, MaxRank: rank}}
		all[key] = row
	}
	row.add(totals)
	if totals.Time < row.Min {
		row.Min, row.MinRank = totals.Time, rank
	}
	if totals.Time > row.Max {
		row.Max, row.MaxRank = totals.Time, rank
	}
	if row.leading == position {
		row.leading++
	}
}

func (all rows) sorted(ranks []Rank) []Row {
	result := make([]Row, 0, len(all))
	for _, row := range all {
		if row.leading < len(ranks) {
			row.Min, row.MinRank = 0, ranks[row.leading].Rank
		}
		row.Mean = row.Time / time.Duration(len(ranks))
		result = append(result, row.Row)
	}
	slices.SortFunc(result, func(a, b Row) int { return cmp.Or(cmp.Compare(b.Time, a.Time), compareKeys(a.Key, b.Key)) })
	return result
}

func compareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Region, b.Region), cmp.Compare(a.Site, b.Site))
}
