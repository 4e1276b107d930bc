package diff

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/mpi"
	"github.com/rankscope/rankscope/internal/trace"
)

// Row is a function, or a function at one site, in all runs.
type Row struct {
	Name    string
	MPI     bool
	Amounts []Amount // by side
	// These are 0 if a time is unknown.
	Effect, SelfEffect time.Duration
}

// Amount is a row's sum over the ranks of one side.
type Amount struct {
	profile.Totals
	Present bool          // the run has this row
	Unknown bool          // it has not, but it has no timers at all, and so may well have run this code
	Frames  []trace.Frame // of a site that is present
}

// First is the amount on the first side.
func (row Row) First() Amount { return row.Amounts[0] }

// Last is the amount on the last side.
func (row Row) Last() Amount { return row.Amounts[len(row.Amounts)-1] }

// Latest is the amount on the last side that has the row.
func (row Row) Latest() Amount {
	for _, a := range slices.Backward(row.Amounts) {
		if a.Present {
			return a
		}
	}
	return Amount{}
}

func (r *Result) newRow(region trace.Region) Row {
	return Row{Name: region.Name, MPI: region.Paradigm == trace.MPI, Amounts: make([]Amount, len(r.Sides))}
}

func (r *Result) functions() (rows []Row) {
	index := map[string]int{}
	for side, s := range r.Sides {
		for _, f := range s.Functions {
			region := s.Regions[f.Region]
			if _, known := index[region.Name]; !known {
				index[region.Name], rows = len(rows), append(rows, r.newRow(region))
			}
			rows[index[region.Name]].Amounts[side] = Amount{Totals: f.Totals, Present: true}
		}
	}
	for side, s := range r.Sides {
		if s.Has(trace.User) {
			continue
		}
		for _, row := range rows {
			row.Amounts[side].Unknown = !row.MPI && !row.Amounts[side].Present
		}
	}
	return rows
}

func (r *Result) rest() Row {
	row := r.newRow(trace.Region{Name: "(outside MPI)"})
	if r.Timers {
		row.Name = "(outside MPI and timers)"
	}
	for side, s := range r.Sides {
		var work, unnamed time.Duration
		for _, rank := range s.Ranks {
			work, unnamed = work+rank.Work(), unnamed+max(0, rank.ThreadTime-rank.Self)
		}
		if r.Timers {
			work = unnamed
		}
		row.Amounts[side] = Amount{Totals: profile.Totals{Time: work, Self: work}, Present: true}
	}
	r.measure(&row)
	return row
}

func (r *Result) measure(row *Row) {
	if a, b := row.First(), row.Last(); !r.Untimed && !a.Unknown && !b.Unknown {
		row.Effect = r.Effect(r.First().PerRank(a.Time), r.Last().PerRank(b.Time))
		row.SelfEffect = r.Effect(r.First().PerRank(a.Self), r.Last().PerRank(b.Self))
	}
}

// sorted measures rows, and puts those last that cannot be compared.
func (r *Result) sorted(rows []Row) []Row {
	for i := range rows {
		r.measure(&rows[i])
	}
	// Sums break the ties that the rounding of means has made.
	sizes := func(row Row) []int64 {
		a, b := row.First(), row.Last()
		if a.Unknown || b.Unknown {
			return []int64{-1, int64(a.Time + b.Time)}
		}
		size := []int64{int64(row.Effect.Abs()), int64((b.Time - a.Time).Abs()), max(a.Calls-b.Calls, b.Calls-a.Calls)}
		if r.Untimed {
			size[1] = 0
		}
		return size
	}
	slices.SortStableFunc(rows, func(a, b Row) int {
		return cmp.Or(slices.Compare(sizes(b), sizes(a)), strings.Compare(a.Name, b.Name))
	})
	return rows
}

// Aside says that a row starts or ends MPI, and so is no part of the time by which runs are compared.
// MPI_Finalize does count if its effect is mostly that of waiting for the rank that finishes last.
func (r *Result) Aside(row Row) bool {
	if function, _ := mpi.Lookup(row.Name); !row.MPI || function.Class != mpi.Lifecycle {
		return false
	}
	lead := func(s Side) time.Duration { return s.Time() - s.PerRank(s.RankTime-s.LifecycleTime) }
	waiting := r.Effect(lead(r.First()), lead(r.Last()))
	return row.Name != "MPI_Finalize" || (row.Effect-waiting).Abs() >= waiting.Abs()
}

// Own lists the rows that share a run's time out among them, by the effect on their own time: where
// regions nest, the outermost would head the list and say nothing.
func (r *Result) Own() []Row {
	rows := slices.DeleteFunc(slices.Clone(r.Functions), func(row Row) bool { return !row.MPI && !r.Timers || r.Aside(row) })
	if !r.Untimed {
		rows = append(rows, r.Rest)
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.SelfEffect.Abs(), a.SelfEffect.Abs()) })
	return rows
}

// Sampled lists the functions of the program by their CPU time, as samples estimate it. It is nil unless
// the first and last sides have those.
func (r *Result) Sampled() (rows []Row) {
	index := map[string]int{}
	for _, side := range []int{0, len(r.Sides) - 1} {
		s := r.Sides[side]
		if s.Code == nil || s.Code.Ranks < len(s.Ranks) {
			return nil
		}
		for _, f := range s.Code.Functions {
			if f.Function == "" { // an address does not last through a rebuild
				continue
			} else if _, known := index[f.Function]; !known {
				index[f.Function], rows = len(rows), append(rows, r.newRow(trace.Region{Name: f.Function}))
			}
			rows[index[f.Function]].Amounts[side].Add(profile.Totals{Time: f.Time, Self: f.Time})
		}
	}
	return r.sorted(rows)
}
