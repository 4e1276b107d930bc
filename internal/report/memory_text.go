package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/memory"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// mostMemoryRows is the length of a table on the first screen.
const mostMemoryRows = 6

type memoryScreen struct {
	page
	memoryTables
}

// MemoryText writes the first screen, or one view.
func MemoryText(w io.Writer, r *memory.Result, o Options) error {
	s := memoryScreen{newPage(w, o), chosenTables(r)}
	switch {
	case o.By != "":
		s.oneView(o)
	case r.Focus != nil:
		s.oneVariable()
	default:
		s.summary()
	}
	return s.Flush()
}

func (s memoryScreen) summary() {
	s.overview()
	if s.Total.Samples > 0 {
		s.some("variable")
		s.some("line")
	}
	if len(s.Timers) > 0 {
		s.some("timer")
	}
	if len(s.Levels) > 0 {
		s.some("level")
	}
	s.findings(findings.Memory(s.r))
	s.next(s.views(), s.command()+" --by rank")
	if s.Total.Samples > 0 {
		fmt.Fprintf(s, "To look at one variable, add --variable %s\n", ShellWords(s.Variables[0].Variable.Name))
	}
}

// notable gives how many rows are worth a place on a first screen, of shares that descend.
func notable(shares []float64, most int) int {
	const least = 0.005
	if slight := slices.IndexFunc(shares, func(share float64) bool { return share < least }); slight > 0 {
		return min(slight, most)
	}
	return most
}

func (s memoryScreen) some(by string) {
	var shares []float64
	switch by {
	case "variable":
		shares = each(s.Variables, func(v memory.Variable) float64 { return s.Share(v.Weight) })
	case "line":
		shares = each(s.Lines, func(p memory.Place) float64 { return s.Share(p.Weight) })
	}
	fmt.Fprintln(s)
	s.leftOut(s.view(by, false).writeText(s, s.style, notable(shares, mostMemoryRows)), "--by "+by+" shows them")
}

// views lists those that have something to show.
func (s memoryScreen) views() []string {
	return slices.DeleteFunc(slices.Clone(MemoryViews), func(by string) bool {
		return by == "timer" && len(s.Timers) == 0 || by == "level" && !s.r.Measured() || by == map[bool]string{true: "index", false: "variable"}[s.r.Focus == nil]
	})
}

func (s memoryScreen) command() string {
	command := "rankscope memory " + ShellWords(s.r.Path) + rangeFlags(s.r.Choice.Range)
	if s.r.Choice.Ranks != nil {
		command += " --ranks " + s.r.Choice.Ranks.String()
	}
	if s.r.Focus != nil {
		command += " --variable " + ShellWords(s.r.Focus.Name)
	}
	return command
}

func (s memoryScreen) overview() {
	r := s.r
	if r.Command != nil {
		s.fact("Command", ShellWords(r.Command...))
	}
	s.fact("Ranks", ranksFact(r.Definitions.Ranks, len(s.Ranks), distinct(each(s.Ranks, func(r memory.Rank) string { return r.Host }))))
	if within := r.Choice.Range; within != nil && within.Until == trace.EndOfTime {
		s.fact("Range", fmt.Sprintf("%v to the end", within.From.Sub(0)))
	} else if within != nil {
		s.fact("Range", fmt.Sprintf("%v to %v", within.From.Sub(0), within.Until.Sub(0)))
	}
	s.longFact("Method", r.AboutMethod())
	s.longFact("Samples", r.AboutSamples())
}

func (s memoryScreen) oneVariable() {
	f := s.r.Focus
	s.longFact("Variable", f.Name+": "+memory.AboutVariable(f.Variable))
	s.longFact("Method", s.r.AboutMethod())
	s.longFact("Samples", fmt.Sprintf("%s, %s of those with an address", units.Count(s.Total.Samples), units.Percent(s.r.Share(s.Total.Weight))))
	if s.Total.Samples == 0 {
		return
	}
	v := s.Variables[0]
	s.longFact("Elements", v.Where())
	if len(v.Element) > 0 {
		s.fact("", fmt.Sprintf("%s alone has at least %s", memory.ElementText(f.Variable, v.Element), units.Percent(s.Share(v.ElementWeight))))
	}
	s.some("line")
	s.some("rank")
	if len(s.Timers) > 0 {
		s.some("timer")
	}
	if len(s.Levels) > 0 {
		s.some("level")
	}
	s.next(s.views(), s.command()+" --by index")
}

func (s memoryScreen) oneView(o Options) {
	switch {
	case o.By == "level" && !s.r.Measured():
		s.note("The timer measures no cache levels or latencies. Those need Intel PEBS or AMD IBS, which this run did not use.")
		return
	case s.Total.Samples == 0 && o.By != "rank":
		s.note("No sample of this choice has an address.")
		return
	case o.By == "timer" && len(s.Timers) == 0:
		s.note("No sample was taken inside a timer.")
		return
	}
	s.leftOut(s.view(o.By, false).writeText(s, s.style, o.Top), "--top 0 shows all")
	notes := []string{"Shares are of " + s.r.Whole() + "."}
	if s.r.Focus != nil {
		notes[0] = "Shares are of " + s.r.Whole() + " on " + s.r.Focus.Name + "."
	}
	if s.Total.Timed > 0 && o.By != "index" {
		notes = append(notes, "Latency is the mean in cycles, and Cycles the share of all latencies.")
	}
	s.note(strings.Join(notes, " "))
}

// MemorySourcesWanted gives for how many lines an output shows the source, or 0 for all.
func MemorySourcesWanted(format string, o Options) int {
	switch {
	case format == "json" || format == "csv" && o.By == "line":
		return 0
	case format == "text" && o.By == "line":
		return o.Top
	}
	return mostMemoryRows
}
