package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/waits"
	"github.com/rankscope/rankscope/internal/units"
)

type waitsScreen struct {
	page
	waitsTables
}

// WaitsText writes the first screen, or one view.
func WaitsText(w io.Writer, r *waits.Result, o Options) error {
	s := waitsScreen{newPage(w, o), waitsTables{r}}
	if o.By == "" {
		s.summary()
	} else {
		s.whatIf()
		s.oneView(o)
	}
	return s.Flush()
}

func (s waitsScreen) summary() {
	const mostPatterns, mostOnPath = 6, 3
	s.overview()
	if s.Waiting > 0 {
		s.topCauses()
		fmt.Fprintln(s)
		s.patterns(false).writeText(s, s.style, mostPatterns)
	}
	if len(s.CriticalPath.Profile) > 0 {
		fmt.Fprintln(s)
		s.path().writeText(s, s.style, mostOnPath)
	}
	command := "rankscope waits " + ShellWords(s.Path) + rangeFlags(s.Choice.Range)
	if s.Choice.Ranks != nil {
		command += " --ranks " + s.Choice.Ranks.String()
	}
	s.next(WaitsViews, command+" --by cause")
	if len(s.Top) > 0 && len(s.Choice.WhatIf) == 0 && findings.IsWorthFixing(s.Result, s.Top[0]) {
		fmt.Fprintf(s, "To try a fix, add --what-if %s\n", ShellWords(s.Top[0].Name+"=0.5"))
	}
}

func (s waitsScreen) overview() {
	length := units.Duration(s.Duration) + " on " + units.Plural(s.Definitions.Ranks, "rank")
	if !s.Complete {
		length += ", INCOMPLETE"
	}
	s.fact(map[string]string{"run": "Run time", "range": "Range"}[s.Subject()], length)
	s.longFact("Waiting", s.waiting())
	if e := s.Efficiency; e != nil {
		s.fact("Efficiency", fmt.Sprintf("parallel %s = load balance %s x serialisation %s x transfer %s", units.Percent(e.Parallel()),
			units.Percent(e.LoadBalance), units.Percent(e.Serialisation), units.Percent(e.Transfer)))
	}
	if s.IdealNetwork != nil && s.Counts.Matched+s.Counts.Collectives > 0 && s.Duration > 0 {
		s.fact("Network", "on an ideal one, "+s.prediction(*s.IdealNetwork))
	}
	s.whatIf()
	matched := units.Plural(s.Counts.Matched, "message") + " and " + units.Plural(s.Counts.Collectives, "collective")
	if s.Choice.Range != nil || s.Choice.Ranks != nil {
		matched += " in the whole trace"
	}
	s.fact("Matched", matched)
	s.longFact("Left out", s.Counts.LeftOut())
	s.longFact("Clocks", s.clocks())
}

func (s waitsScreen) waiting() string {
	whose := "the ranks'"
	if s.Choice.Ranks != nil {
		whose = "the chosen ranks'"
	}
	if s.Waiting == 0 {
		return "none was seen"
	}
	text := fmt.Sprintf("%s, %s of %s time", units.Duration(s.Waiting), units.Percent(profile.Share(s.Waiting, s.RankTime)), whose)
	if s.Unexplained > 0 {
		text += fmt.Sprintf("; %s of it is unexplained", units.Duration(s.Unexplained))
	}
	return text
}

func (s waitsScreen) prediction(d time.Duration) string {
	change, direction := s.Duration-d, "less"
	if change < 0 {
		change, direction = -change, "more"
	}
	return fmt.Sprintf("the %s would take %s, %s %s (an estimate)", s.Subject(), units.Duration(d), units.Percent(profile.Share(change, s.Duration)), direction)
}

func (s waitsScreen) whatIf() {
	if len(s.Choice.WhatIf) > 0 {
		s.longFact("What if", strings.Join(each(s.Choice.WhatIf, func(w waits.Scaling) string {
			if w.Ranks != nil {
				return fmt.Sprintf("%q took %g x its time on ranks %s", w.Name, w.Factor, w.Ranks)
			}
			return fmt.Sprintf("%q took %g x its time", w.Name, w.Factor)
		}), " and ")+": "+s.prediction(*s.AsAsked))
	}
}

func (s waitsScreen) clocks() string {
	parts := []string{clockFact(s.Trace.Clocks)}
	if c := s.Counts; c.Repairs > 0 {
		parts = append(parts, fmt.Sprintf("%s seemed to end too early, and order was repaired %s, by up to %s",
			units.Plural(max(c.Backwards+c.BackwardsCollectives, c.Repairs), "call"), units.Plural(c.Repairs, "time"), units.Duration(c.LargestRepair)))
	}
	return strings.Join(distinct(parts), "; ")
}

// topCauses shows the findings, and then the rest of the top causes.
func (s waitsScreen) topCauses() {
	var smaller []findings.Finding
	for _, cause := range s.Top {
		if !findings.IsWorthFixing(s.Result, cause) {
			smaller = append(smaller, findings.Finding{Text: findings.DescribeCause(s.Result, cause)})
		}
	}
	found, title := findings.RootCauses(s.Result), "Smaller causes"
	if len(found) > 0 {
		s.findings(found)
	} else {
		fmt.Fprintln(s, "\nNo findings: the trace shows no work that keeps ranks waiting long enough to be worth a fix.")
		title = "Largest causes"
	}
	if len(smaller) > 0 {
		s.numbered(title, len(found)+1, smaller)
	}
}

func (s waitsScreen) oneView(o Options) {
	if s.Waiting == 0 && o.By != "rank" && o.By != "path" {
		s.note("No waiting was seen.")
	} else {
		s.leftOut(s.view(o.By, false).writeText(s, s.style, o.Top), "--top 0 shows all")
	}
	switch completion, p := s.Patterns[waits.Completion].Time, s.CriticalPath; {
	case o.By == "cause" && s.Unexplained > 0:
		s.note(fmt.Sprintf("Of %s of waiting, %s is unexplained.", units.Duration(s.Waiting), units.Duration(s.Unexplained)))
	case o.By == "pattern" && completion > 0:
		s.note(fmt.Sprintf("Collectives also took %s to complete after their first member had left. That is no wait, but points at the MPI library or at noise.",
			units.Duration(completion)))
	case o.By == "path" && p.EndsAtFinalize:
		s.note(fmt.Sprintf("The path is %s long, and ends where rank %d enters MPI_Finalize.", units.Duration(p.Length), p.EndRank))
	case o.By == "path":
		s.note(fmt.Sprintf("The path is %s long, and ends at the last event, on rank %d.", units.Duration(p.Length), p.EndRank))
	}
}
