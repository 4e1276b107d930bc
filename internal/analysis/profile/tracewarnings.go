package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// TraceWarnings gathers what every command has to say of a run's files and its trace: what is damaged, where
// the trace ends and how well the clocks agree. Add ranks in ascending order. It keeps no process.
type TraceWarnings struct {
	Traced, Untraced  []trace.Rank
	Stops             []TraceStop
	Lost              []trace.Rank // those of which some events cannot be read
	Damage            []string
	Clocks            Clocks
	Pathless, Overrun []trace.Rank
	throttled         map[string]int64
}

// TraceStop lists the ranks that stopped tracing early for one reason.
type TraceStop struct {
	Reason      string
	Ranks       []trace.Rank
	First, Last trace.Time
}

// Clocks sums up the traced ranks whose clock is not the first rank's.
type Clocks struct {
	Measured, Unmeasured []trace.Rank
	Once                 []trace.Rank  // a part of Measured
	Offset, Error        time.Duration // the largest of Measured
}

// Add notes one rank, with its Streams.Damage if its events were read.
func (w *TraceWarnings) Add(p *trace.Process, streamDamage ...string) {
	w.Damage = append(w.Damage, p.Damage...)
	for _, line := range streamDamage {
		if !slices.Contains(p.Damage, line) {
			w.Damage = append(w.Damage, line)
		}
	}
	if p.Gaps.Pathless {
		w.Pathless = append(w.Pathless, p.Rank)
	}
	if p.Gaps.Overrun {
		w.Overrun = append(w.Overrun, p.Rank)
	}
	if p.Trace == nil {
		w.Untraced = append(w.Untraced, p.Rank)
		return
	}
	w.Traced = append(w.Traced, p.Rank)
	if p.Trace.Cut || len(streamDamage) > 0 {
		w.Lost = append(w.Lost, p.Rank)
	}
	if p.Trace.Stopped != "" {
		w.addStop(p.Rank, p.Trace)
	}
	w.Clocks.add(p.Rank, p.Clock)
	for _, t := range p.Throttled {
		if w.throttled == nil {
			w.throttled = map[string]int64{}
		}
		w.throttled[t.Name] += t.Count
	}
}

// Throttled lists the functions of which the trace lacks calls, those with most first.
func (w *TraceWarnings) Throttled() []trace.Throttled {
	var all []trace.Throttled
	for name, count := range w.throttled {
		all = append(all, trace.Throttled{Name: name, Count: count})
	}
	slices.SortFunc(all, func(a, b trace.Throttled) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// timerLines says which timers are not where they belong.
func (w *TraceWarnings) timerLines() (lines []string) {
	const mostNames = 5
	if throttled := w.Throttled(); len(throttled) > 0 {
		var names []string
		for _, t := range throttled[:min(len(throttled), mostNames)] {
			names = append(names, fmt.Sprintf("%s (%s)", t.Name, units.Plural(t.Count, "call")))
		}
		if len(throttled) > mostNames {
			names = append(names, fmt.Sprintf("%d more, which `rankscope report --format json` lists", len(throttled)-mostNames))
		}
		lines = append(lines, "short and frequent functions were throttled, so the trace shows their later calls as their callers' time; "+
			"the profile of the whole run has them all: "+strings.Join(names, ", "))
	}
	if len(w.Pathless) > 0 {
		lines = append(lines, units.Numbered("rank", w.Pathless)+": timers were nested too deep, or on too many paths, to keep all apart. "+
			"The rest are in the totals by function; the tree and the trace show them as part of the timer around them")
	}
	if len(w.Overrun) > 0 {
		lines = append(lines, units.Numbered("rank", w.Overrun)+": instrumented functions were left by longjmp or an exception, which gave no notice. "+
			"They last until their caller returned, and what it did meanwhile shows inside them")
	}
	return lines
}

func (w *TraceWarnings) addStop(rank trace.Rank, e *trace.Extent) {
	i := slices.IndexFunc(w.Stops, func(s TraceStop) bool { return s.Reason == e.Stopped })
	if i < 0 {
		i = len(w.Stops)
		w.Stops = append(w.Stops, TraceStop{Reason: e.Stopped, First: e.StoppedAt, Last: e.StoppedAt})
	}
	s := &w.Stops[i]
	s.Ranks, s.First, s.Last = append(s.Ranks, rank), min(s.First, e.StoppedAt), max(s.Last, e.StoppedAt)
}

func (c *Clocks) add(rank trace.Rank, clock trace.Clock) {
	switch clock.Method {
	case trace.TimeOfDay, trace.Unmeasured:
		c.Unmeasured = append(c.Unmeasured, rank)
	case trace.MeasuredOnce:
		c.Once = append(c.Once, rank)
		fallthrough
	case trace.MeasuredTwice:
		c.Measured = append(c.Measured, rank)
		c.Offset, c.Error = max(c.Offset, clock.Offset.Abs()), max(c.Error, clock.Error)
	}
}

// When writes "at 1.20 s" or "between 1.20 s and 1.35 s".
func (s TraceStop) When() string {
	first, last := units.Duration(s.First.Sub(0)), units.Duration(s.Last.Sub(0))
	if first == last {
		return "at " + first
	}
	return fmt.Sprintf("between %s and %s", first, last)
}

// Lines says what is damaged and where the trace ends, in a bounded number of warnings.
func (w *TraceWarnings) Lines() []string {
	lines := atMost(w.Damage, "fault", "in the ranks' files; `rankscope report --format json` lists all")
	stops := make([]string, len(w.Stops))
	for i, s := range w.Stops {
		stops[i] = fmt.Sprintf("the trace of %s ends early, %s into the run: %s. The profile's totals go on after that",
			units.Numbered("rank", s.Ranks), s.When(), s.Reason)
	}
	lines = append(lines, atMost(stops, "reason", "for which ranks stopped tracing")...)
	if len(w.Traced) > 0 && len(w.Untraced) > 0 {
		lines = append(lines, "there is no trace of "+units.Numbered("rank", w.Untraced))
	}
	return append(lines, w.timerLines()...)
}

// ClockLines has the further warnings for a command that shows or compares the times of events.
func (w *TraceWarnings) ClockLines() []string {
	var lines []string
	if ranks := w.Clocks.Unmeasured; len(ranks) > 0 {
		lines = append(lines, units.Numbered("rank", ranks)+": the clock was not measured against the first rank's, so times may not agree between hosts")
	}
	if ranks := w.Clocks.Once; len(ranks) > 0 {
		lines = append(lines, units.Numbered("rank", ranks)+": the clock was measured against the first rank's only at the start, "+
			"so its drift since then is not corrected")
	}
	return lines
}

// atMost keeps the first few lines, and counts the rest in one.
func atMost(lines []string, noun, rest string) []string {
	const most = 5
	if len(lines) <= most {
		return slices.Clone(lines)
	}
	return append(slices.Clone(lines[:most]), fmt.Sprintf("and %s %s", units.Plural(len(lines)-most, "more "+noun), rest))
}
