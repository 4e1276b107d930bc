package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// This file has what a report adds for a run that was traced.

// rangeFlags writes the flags that choose a range, each after a space.
func rangeFlags(within *trace.Range) (flags string) {
	if within == nil {
		return ""
	}
	if within.From > 0 || within.Until == trace.EndOfTime {
		flags = fmt.Sprint(" --from ", within.From.Sub(0))
	}
	if within.Until != trace.EndOfTime {
		flags += fmt.Sprint(" --until ", within.Until.Sub(0))
	}
	return flags
}

func (s screen) rangeTime() string {
	p := s.p
	until := "the end"
	if p.Range.Until != trace.EndOfTime {
		until = p.Range.Until.Sub(0).String()
	}
	recorded := units.Duration(p.Duration)
	if p.Duration == 0 {
		recorded = "nothing"
	}
	if inside, _ := p.UnseenRanks(); p.Duration == 0 && len(inside) > 0 {
		return fmt.Sprintf("%v to %s: nothing recorded, as the last calls of %s were still in progress%s",
			p.Range.From.Sub(0), until, units.Numbered("rank", inside), s.caveats())
	}
	return fmt.Sprintf("%v to %s of a run of %s: %s recorded%s", p.Range.From.Sub(0), until, units.Duration(p.End.Sub(0)), recorded, s.caveats())
}

func (s screen) traceFacts() {
	w := &s.p.Trace
	if len(w.Traced) == 0 {
		return
	}
	s.longFact("Trace", s.extent())
	if clocks := clockFact(w.Clocks); clocks != "" {
		s.longFact("Clocks", clocks)
	}
}

// extent says what the trace covers, and whether the figures depend on it.
func (s screen) extent() string {
	const mostStops = 2
	p, w := s.p, &s.p.Trace
	var faults []string
	for _, stop := range w.Stops[:min(len(w.Stops), mostStops)] {
		faults = append(faults, fmt.Sprintf("ends %s on %s (%s)", stop.When(), units.Numbered("rank", stop.Ranks), stop.Reason))
	}
	if len(w.Stops) > mostStops {
		faults = append(faults, "ends early on other ranks too")
	}
	if len(w.Lost) > 0 {
		faults = append(faults, "has lost events of "+units.Numbered("rank", w.Lost))
	} else if p.LostEvents() {
		faults = append(faults, "has lost events")
	}
	if len(w.Untraced) > 0 {
		faults = append(faults, "lacks "+units.Numbered("rank", w.Untraced))
	}
	if len(p.Missing) > 0 {
		faults = append(faults, "leaves out "+units.Numbered("rank", p.Missing))
	}
	switch {
	case p.EventsOnly:
		source := string(p.Format)
		if p.Producer != "" {
			source += ", written by " + p.Producer
		}
		return strings.Join(slices.Insert(faults, 0, source), "; ")
	case p.Range != nil:
		return strings.Join(append(faults, "the figures here come from its events"), "; ")
	case len(p.Missing) > 0: // the figures lack those ranks too
		return strings.Join(faults, "; ")
	case len(faults) > 0:
		return strings.Join(append(faults, "the figures here do not depend on it"), "; ")
	}
	return "intact: `rankscope dump` prints it, and --from and --until report on a part of it"
}

func clockFact(c profile.Clocks) string {
	var parts []string
	if c.Offset > 0 {
		parts = append(parts, fmt.Sprintf("offsets of up to %s between ranks are corrected", units.Duration(c.Offset)))
		if c.Error > 0 {
			parts[0] += ", to within " + units.Duration(c.Error)
		}
	}
	if len(c.Once) > 0 {
		parts = append(parts, "drift is not corrected on "+units.Numbered("rank", c.Once))
	}
	if len(c.Unmeasured) > 0 {
		parts = append(parts, "not measured on "+units.Numbered("rank", c.Unmeasured))
	}
	return strings.Join(parts, "; ")
}

type (
	rangeJSON struct {
		From        trace.Time  `json:"from_ns"`
		Until       *trace.Time `json:"until_ns"`
		SharedPolls int64       `json:"estimated_polls"`
	}
	traceJSON struct {
		Untraced  []trace.Rank    `json:"untraced_ranks"`
		Damaged   []trace.Rank    `json:"damaged_ranks"`
		Stops     []stopJSON      `json:"stopped"`
		Throttled []throttledJSON `json:"throttled"`
	}
	throttledJSON struct {
		Name  string `json:"name"`
		Count int64  `json:"untraced_calls"`
	}
	stopJSON struct {
		Rank   trace.Rank `json:"rank"`
		At     trace.Time `json:"at_ns"`
		Reason string     `json:"reason"`
	}
	clockJSON struct {
		Method string         `json:"method"`
		Offset *time.Duration `json:"offset_ns"`
		Drift  *float64       `json:"drift"`
		Error  *time.Duration `json:"error_ns"`
	}
)

func rangeToJSON(p *profile.Profile) *rangeJSON {
	if p.Range == nil {
		return nil
	}
	j := &rangeJSON{From: p.Range.From, SharedPolls: p.SharedPolls}
	if p.Range.Until != trace.EndOfTime {
		j.Until = &p.Range.Until
	}
	return j
}

func traceToJSON(p *profile.Profile) *traceJSON {
	if !p.Traced {
		return nil
	}
	j := &traceJSON{neverNull(p.Trace.Untraced), neverNull(p.Trace.Lost), []stopJSON{},
		neverNull(each(p.Trace.Throttled(), func(t trace.Throttled) throttledJSON { return throttledJSON(t) }))}
	for _, r := range p.Ranks {
		if r.Extent != nil && r.Extent.Stopped != "" {
			j.Stops = append(j.Stops, stopJSON{r.Rank, r.Extent.StoppedAt, r.Extent.Stopped})
		}
	}
	return j
}

func clockToJSON(c trace.Clock) clockJSON {
	switch c.Method {
	case trace.SameClock:
		return clockJSON{"same_clock", &c.Offset, &c.Drift, &c.Error}
	case trace.MeasuredTwice:
		return clockJSON{"measured_twice", &c.Offset, &c.Drift, orNull(c.Error)}
	case trace.MeasuredOnce:
		return clockJSON{"measured_once", &c.Offset, nil, orNull(c.Error)}
	case trace.Unmeasured:
		return clockJSON{"unmeasured", &c.Offset, nil, nil}
	}
	return clockJSON{"time_of_day", &c.Offset, nil, nil}
}
