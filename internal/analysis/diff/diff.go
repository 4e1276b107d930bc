// Package diff compares the profiles of runs: one before a change with one after it, or runs at several rank counts.
//
// Both come down to one question: how much longer did something take on a mean rank of the last run than the
// first run would lead one to expect? That is its effect. The expectation is the same time, unless a
// fixed problem is shared among more ranks.
package diff

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Run is a profile, and what the user called it.
type Run struct {
	Name string
	*profile.Profile
}

// Time is what runs are compared by: the longest that a rank took, without starting and ending MPI.
// Those vary widely from one launch to the next, whatever the program does.
func (r Run) Time() (longest time.Duration) {
	for _, rank := range r.Ranks {
		longest = max(longest, rank.Window())
	}
	return longest
}

// PerRank is a mean rank's part of a sum over the ranks.
func (r Run) PerRank(sum time.Duration) time.Duration { return sum / time.Duration(len(r.Ranks)) }

// Flaw says why the run's time may not be that of the whole job, or is "".
func (r Run) Flaw() string {
	unfinished := r.RanksWhere(func(rank profile.Rank) bool { return rank.BreaksOff })
	switch end := r.Ending; {
	case len(unfinished) > 0:
		return "was not recorded to its end on " + units.Numbered("rank", unfinished)
	case len(r.Missing) > 0:
		return "lacks " + units.Numbered("rank", r.Missing)
	case r.FallsShort() || r.FromEvents() && r.LostEvents():
		return "has lost some of its calls"
	case end != nil && end.Signal != "":
		return "was ended by " + end.Signal
	case end != nil && end.ExitCode != 0:
		return fmt.Sprint("exited with status ", end.ExitCode)
	}
	return ""
}

// Cut says that the chosen range ends before the run does. Its time is then the range's, however slow the run is.
func (r Run) Cut() bool { return r.Range != nil && r.Range.Until < r.End }

// Side is a run, or repeats of one. The fastest stands for them all, since noise only ever adds time,
// and since the figures of one run add up.
type Side struct {
	Run
	Repeats []Run // with that one
}

func newSide(repeats []Run) Side {
	sound := slices.DeleteFunc(slices.Clone(repeats), func(r Run) bool { return r.Flaw() != "" || r.Untimed })
	if len(sound) == 0 {
		return Side{repeats[0], repeats}
	}
	return Side{slices.MinFunc(sound, func(a, b Run) int { return cmp.Compare(a.Time(), b.Time()) }), repeats}
}

// Size is its number of ranks, whichever were chosen.
func (s Side) Size() int { return s.Definitions.Ranks }

// Slowest is the time of the slowest repeat that has no flaw.
func (s Side) Slowest() time.Duration {
	slowest := s.Time()
	for _, r := range s.Repeats {
		if r.Flaw() == "" {
			slowest = max(slowest, r.Time())
		}
	}
	return slowest
}

// Result is a comparison. Its rows are sorted by the size of their effect, gain or loss.
type Result struct {
	Sides         []Side // two or more, by ascending size
	Before, After int    // indices into Sides: the first and the last, unless two were given the other way round
	Weak          bool   // the problem grows with the ranks
	Untimed       bool   // some side has no times, so that only calls and bytes compare

	Functions []Row // of all regions
	Sites     []Row // of MPI calls; nil if the runs have none in common
	// Rest is the time outside MPI and, if Timers is set, outside all timers.
	Rest   Row
	Timers bool // all sides have regions of the program's own
}

// Compare compares repeats of one run with repeats of another.
func Compare(before, after []Run, weak bool) (*Result, error) {
	for _, repeats := range [][]Run{before, after} {
		for _, r := range repeats {
			if first := repeats[0]; r.Definitions.Ranks != first.Definitions.Ranks {
				return nil, fmt.Errorf("%s has %s and %s has %d, so they are not repeats of one run",
					first.Name, units.Plural(first.Definitions.Ranks, "rank"), r.Name, r.Definitions.Ranks)
			}
		}
	}
	r := &Result{Sides: []Side{newSide(before), newSide(after)}, After: 1, Weak: weak}
	if r.First().Size() > r.Last().Size() {
		slices.Reverse(r.Sides)
		r.Before, r.After = 1, 0
	}
	return r.fill()
}

// ErrOneSize is the error of a series in which nothing tells the sides apart.
var ErrOneSize = errors.New("all these runs have the same number of ranks")

// Series compares runs at several rank counts. Those of one count are repeats.
func Series(runs []Run, weak bool) (*Result, error) {
	bySize := map[int][]Run{}
	for _, run := range runs {
		bySize[run.Definitions.Ranks] = append(bySize[run.Definitions.Ranks], run)
	}
	if len(bySize) < 2 {
		return nil, ErrOneSize
	}
	r := &Result{After: len(bySize) - 1, Weak: weak}
	for _, repeats := range bySize {
		r.Sides = append(r.Sides, newSide(repeats))
	}
	slices.SortFunc(r.Sides, func(a, b Side) int { return cmp.Compare(a.Size(), b.Size()) })
	return r.fill()
}

func (r *Result) fill() (*Result, error) {
	r.Timers = true
	for _, s := range r.Sides {
		if s.Empty() {
			return nil, fmt.Errorf("%s: %s", s.Name, profile.EmptyRange(*s.Range, s.End))
		} else if s.Cut() && r.Scaling() {
			return nil, fmt.Errorf("--until cuts %s short, so its time says nothing about scaling", s.Name)
		}
		r.Untimed, r.Timers = r.Untimed || s.Untimed, r.Timers && s.Has(trace.User)
	}
	if r.Weak && !r.Scaling() {
		return nil, errors.New("weak scaling takes runs at different rank counts, and these have the same")
	}
	r.Functions, r.Sites, r.Rest = r.sorted(r.functions()), r.sorted(r.sites()), r.rest()
	return r, nil
}

// First is the side from which effects are measured.
func (r *Result) First() Side { return r.Sides[0] }

// Last is the side at which they are.
func (r *Result) Last() Side { return r.Sides[len(r.Sides)-1] }

// Scaling says whether the sides differ in size.
func (r *Result) Scaling() bool { return r.First().Size() != r.Last().Size() }

// Runs lists the repeats of all sides.
func (r *Result) Runs() (all []Run) {
	for _, s := range r.Sides {
		all = append(all, s.Repeats...)
	}
	return all
}

// Warnings are those of the runs whose figures are shown.
func (r *Result) Warnings() (all []string) {
	for _, s := range r.Sides {
		for _, warning := range s.Warnings {
			if warning = s.Name + ": " + warning; !slices.Contains(all, warning) {
				all = append(all, warning)
			}
		}
	}
	return all
}
