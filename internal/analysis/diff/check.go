package diff

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/units"
)

// Limit is how much longer something may take.
type Limit struct {
	Name    string // of a function or timer; "" for the run
	Percent float64
}

// Check is a limit, and the times that it was held against: the least of each side's repeats.
// Those of a function are a mean rank's.
type Check struct {
	Limit
	Before, After time.Duration
}

// Failed says that the limit is exceeded.
func (c Check) Failed() bool { return 100*float64(c.After-c.Before) > c.Percent*float64(c.Before) }

// Check holds the runs to limits. It refuses where a pass would mean nothing: a job that crashes
// at once is very fast, and a timer that was renamed takes no time.
func (r *Result) Check(limits []Limit) (checks []Check, err error) {
	before, after := r.Sides[r.Before], r.Sides[r.After]
	if len(limits) == 0 {
		return nil, nil
	} else if r.Scaling() {
		return nil, fmt.Errorf("%s has %s and %s has %d", before.Name, units.Plural(before.Size(), "rank"), after.Name, after.Size())
	}
	for _, run := range r.Runs() {
		if run.Untimed {
			return nil, fmt.Errorf("%s was recorded without wall times", run.Name)
		} else if flaw := run.Flaw(); flaw != "" {
			return nil, fmt.Errorf("%s %s", run.Name, flaw)
		} else if run.Cut() {
			return nil, fmt.Errorf("--until cuts %s short", run.Name)
		}
	}
	for _, limit := range limits {
		c := Check{Limit: limit}
		if c.Before, err = before.least(limit.Name); err != nil {
			return nil, err
		} else if c.After, err = after.least(limit.Name); err != nil {
			return nil, err
		}
		checks = append(checks, c)
	}
	return checks, nil
}

func (s Side) least(name string) (time.Duration, error) {
	var times []time.Duration
	for _, run := range s.Repeats {
		spent := run.Time()
		if name != "" {
			at := slices.IndexFunc(run.Functions, func(f profile.Row) bool { return run.Regions[f.Region].Name == name })
			if at < 0 {
				return 0, fmt.Errorf("%s has no function or timer %q", run.Name, name)
			}
			spent = run.Functions[at].Mean
		}
		if spent == 0 {
			return 0, fmt.Errorf("%s has no time in %s", run.Name, cmp.Or(name, "anything but starting and ending MPI"))
		}
		times = append(times, spent)
	}
	return slices.Min(times), nil
}
