package index

import (
	"context"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// Layout is what the page has to know before it asks for anything else.
type Layout struct {
	Format    string        `json:"format"`
	Command   string        `json:"command"`
	HasMemory bool          `json:"hasMemory"`
	Duration  int64         `json:"duration"`
	Ranks     int           `json:"ranks"`
	Regions   []Region      `json:"regions"`
	Metrics   []Metric      `json:"metrics"`
	Processes []Process     `json:"processes"`
	Overview  []Moment      `json:"overview"`
	Warnings  []string      `json:"warnings"`
	Windows   []Window      `json:"windows"`
	Waits     *WaitsSummary `json:"waits"`
	Started   time.Time     `json:"-"` // zero if unknown
}

// The parts of a Layout.
type (
	Region struct {
		Name string `json:"name"`
		Kind uint8  `json:"kind"`
	}
	Metric struct {
		Name   string `json:"name"`
		Unit   string `json:"unit"`
		IsRate bool   `json:"-"`
	}
	Process struct {
		Rank    int      `json:"rank"`
		Host    string   `json:"host"`
		State   string   `json:"state"`
		Threads []Thread `json:"threads"`
	}
	Thread struct {
		Name     string    `json:"name"`
		Depths   int       `json:"depths"`
		CallsMPI bool      `json:"callsMPI"`
		Metrics  List[int] `json:"metrics"`
		Begin    int64     `json:"-"`
		End      int64     `json:"end"`
		StuckIn  int32     `json:"stuckIn"`
	}
	Window struct {
		ID         int       `json:"id"`
		Members    string    `json:"members"`
		HasFences  bool      `json:"hasFences"`
		EpochRanks List[int] `json:"epochRanks"`
	}
	WaitsSummary struct {
		Waiting  int64       `json:"waiting"`
		Share    float64     `json:"share"`
		Patterns []string    `json:"patterns"`
		Causes   List[Cause] `json:"causes"`
	}
	Cause struct {
		Text      string `json:"text"`
		Important bool   `json:"important"`
		Worst     *Place `json:"worst"`
	}
)

// Place is something in a lane.
type Place struct {
	Lane  string `json:"lane"`
	Start int64  `json:"start"`
	End   int64  `json:"end"`
}

// Layout joins what the stages have found.
func (x *Index) Layout(ctx context.Context) (Layout, error) {
	return ask(ctx, x, func(s *snapshot) (Layout, error) {
		l := s.facts(Calls).Layout
		l.Metrics, l.Windows = append([]Metric{}, l.Metrics...), append([]Window{}, s.facts(Windows).Layout.Windows...)
		l.Waits, l.Warnings = s.facts(Waits).Layout.Waits, []string{}
		for stage := range stages {
			for _, warning := range s.facts(stage).Layout.Warnings {
				if !slices.Contains(l.Warnings, warning) {
					l.Warnings = append(l.Warnings, warning)
				}
			}
		}
		return l, nil
	})
}

// Site gives a call site's innermost frame, and when the run began, or zero if that is unknown.
func (x *Index) Site(ctx context.Context, site int) (frame trace.Frame, started time.Time, err error) {
	frame, err = ask(ctx, x, func(s *snapshot) (trace.Frame, error) {
		f := s.facts(Calls)
		if started = f.Layout.Started; site >= len(f.Sites) {
			return trace.Frame{}, ErrNotFound
		}
		return f.Sites[site].Frames[0], nil
	})
	return frame, started, err
}

// process gives nil for a rank with no trace.
func (l *Layout) process(rank int) *Process {
	if i, found := slices.BinarySearchFunc(l.Processes, rank, func(p Process, rank int) int { return p.Rank - rank }); found {
		return &l.Processes[i]
	}
	return nil
}
