package report

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Options chooses what to show of a profile.
type Options struct {
	By     string // one of Views, or "" for the first screen
	Top    int    // the most rows in a view's text; 0 for all
	Colour bool
}

// CSV writes one view in full; with none chosen, the functions.
func CSV(w io.Writer, p *profile.Profile, o Options) error { return view(p, o.By).writeCSV(w) }

// Text writes the first screen, or one view.
func Text(w io.Writer, p *profile.Profile, found []findings.Finding, o Options) error {
	s := screen{newPage(w, o), p}
	if o.By == "" {
		s.overview()
		s.matching()
		if slices.ContainsFunc(found, func(f findings.Finding) bool { return f.Kind == findings.RootCause }) {
			s.findings(found)
			s.top()
		} else {
			s.top()
			s.findings(found)
		}
		s.more()
	} else {
		s.view(o)
		if p.Matching != nil {
			fmt.Fprintln(s)
			s.matching()
		}
	}
	return s.Flush()
}

// more ends the first screen with the view that is likeliest to help.
func (s screen) more() {
	next := "site"
	if s.p.Has(trace.User) {
		next = "tree"
	} else if !hasSites(s.p) {
		next = "rank"
	}
	s.next(slices.DeleteFunc(slices.Clone(Views), func(by string) bool { return by == "code" && !hasCode(s.p) }), Command(s.p)+" --by "+next)
	if hasCode(s.p) && s.p.Sampling.Memory {
		s.pointTo(aboutMemory, memoryCommand(s.p))
	}
	if s.p.CanHaveWaits() {
		s.pointTo(aboutWaits, waitsCommand(s.p))
	}
}

// Text and HTML both say these.
const (
	aboutWaits  = "Who waited for whom, and why:"
	aboutMemory = "Which variables and lines the time went to:"
	noMessages  = "No point-to-point messages were sent."
	lessWork    = "more, with less work"
)

func waitsCommand(p *profile.Profile) string {
	return "rankscope waits " + ShellWords(p.Path) + rangeFlags(p.Range)
}

func memoryCommand(p *profile.Profile) string {
	return "rankscope memory " + ShellWords(p.Path) + rangeFlags(p.Range)
}

// Command writes the command that shows the first screen of a profile's run and range.
func Command(p *profile.Profile) string {
	return "rankscope report " + ShellWords(p.Path) + rangeFlags(p.Range)
}

type screen struct {
	page
	p *profile.Profile
}

func (s screen) overview() {
	p := s.p
	program := p.Ranks[0].Command
	if p.Command != nil {
		s.fact("Command", ShellWords(p.Command...))
	}
	// A script does not show what it launched.
	if len(program) > 0 && !slices.ContainsFunc(p.Command, func(arg string) bool { return path.Base(arg) == path.Base(program[0]) }) {
		s.fact("Program", ShellWords(program...))
	}
	s.fact("Ranks", ranksFact(p.Definitions.Ranks, len(p.Ranks), hostsOf(p)))
	if library := p.Ranks[0].Library; library != "" {
		s.fact("MPI", units.Printable(library))
	}
	if p.Untimed {
		s.fact("Run time", "unknown: the trace was recorded without wall times"+s.caveats())
	} else if p.Subject() == "range" {
		s.longFact("Range", s.rangeTime())
	} else {
		s.fact("Run time", s.runTime())
	}
	s.stop()
	s.traceFacts()
	whole := "time"
	if s.unseen() {
		whole = "recorded time"
	}
	if p.Empty() || p.Untimed || p.WithoutMPI() {
		return
	}
	s.fact("In MPI", fmt.Sprintf("%s of the %s (%s starting and ending MPI, %s in other calls)",
		units.Percent(profile.Share(p.MPITime, p.RankTime)), whole, units.Percent(profile.Share(p.LifecycleTime, p.RankTime)),
		units.Percent(profile.Share(p.MPITime-p.LifecycleTime, p.RankTime))))
	if w := p.Waiting; w != nil && w.Time > 0 {
		s.fact("Waiting", fmt.Sprintf("%s of the %s, for other ranks", units.Percent(w.Share), whole))
	}
	s.fact("Efficiency", s.efficiency())
	if serialisation, transfer, known := p.SplitCommunication(); known {
		s.fact("", fmt.Sprintf("communication = serialisation %s x transfer %s (an estimate)", units.Percent(serialisation), units.Percent(transfer)))
	}
}

func (s screen) efficiency() string {
	e := s.p.Efficiency
	if e == nil {
		return "unknown: " + s.p.NoEfficiency
	}
	text := fmt.Sprintf("parallel %s = load balance %s x communication %s",
		units.Percent(e.Parallel), units.Percent(e.LoadBalance), units.Percent(e.Communication))
	if len(s.p.Ranks) < s.p.Definitions.Ranks {
		return text + ", among these ranks"
	} else if s.p.FallsShort() {
		return text + ", up to the last call"
	}
	return text
}

func hostsOf(p *profile.Profile) []string {
	return distinct(each(p.Ranks, func(r profile.Rank) string { return r.Host }))
}

// threads explains why shares are smaller than the run time would make them.
func (s screen) threads() {
	var threads int
	var busy time.Duration
	for _, rank := range s.p.Ranks {
		threads, busy = threads+rank.Threads, busy+rank.ThreadTime
	}
	if s.p.Has(trace.User) && threads > len(s.p.Ranks) && profile.Share(s.p.RankTime, busy) < 0.99 && busy > 0 {
		fmt.Fprintf(s, "Shares are of the %s of all threads and devices. A rank's time is the sum of its threads'.\n", units.Duration(busy))
	}
}

func (s screen) caveats() (text string) {
	if paused := s.p.MeanPaused(); paused > 0 {
		text += fmt.Sprintf(", %s of it paused", units.Duration(paused))
	}
	if s.p.FallsShort() {
		text += ", INCOMPLETE"
	}
	return text
}

func (s screen) runTime() string {
	p := s.p
	text := units.Duration(p.Duration) + s.caveats()
	if p.Ending == nil {
		return text
	}
	switch end, took := p.Ending, p.Ending.At.Sub(p.Started); {
	case end.Signal != "":
		text += fmt.Sprintf(" (the command was ended by %s after %s)", units.Printable(end.Signal), units.Duration(took))
	case end.ExitCode != 0:
		text += fmt.Sprintf(" (the command exited with status %d after %s)", end.ExitCode, units.Duration(took))
	case took > p.Duration+max(p.Duration/10, time.Second/2):
		text += fmt.Sprintf(" (the whole command took %s)", units.Duration(took))
	}
	return text
}

func (s screen) top() {
	s.topCalls()
	if hasCode(s.p) {
		fmt.Fprintln(s)
		s.code(notableCode(s.p.Code), "--by code shows them")
	}
}

func (s screen) topCalls() {
	const functions, sites, collectives = 8, 6, 4
	fmt.Fprintln(s)
	if s.noCalls() {
		return
	}
	s.leftOut(functionTable(s.p, bySelfTime(s.p)).writeText(s, s.style, functions), "--by function shows them")
	s.threads()
	s.estimates()
	s.waits("function", collectives)
	if hasSites(s.p) {
		fmt.Fprintln(s)
		siteTable(s.p, false).writeText(s, s.style, sites)
	}
}

// bySelfTime orders functions for a summary. Where regions nest, the outermost would fill it and say nothing.
func bySelfTime(p *profile.Profile) []profile.Row {
	return slices.SortedStableFunc(slices.Values(p.Functions), func(a, b profile.Row) int { return cmp.Compare(b.Self, a.Self) })
}

func hasSites(p *profile.Profile) bool {
	return slices.ContainsFunc(p.Sites, func(r profile.Row) bool { return r.Site != trace.NoSite })
}

// noCalls says so, in place of an empty table.
func (s screen) noCalls() bool {
	none := s.p.FromEvents() && len(s.p.Functions) == 0
	if none {
		where := " in this range"
		if s.p.Range == nil {
			where = ""
		}
		fmt.Fprintf(s, "The trace has no call%s.\n", where)
	}
	return none
}

func (s screen) estimates() {
	var untimed int64
	upTo, exact := "", "; counts are exact"
	for _, rank := range s.p.Ranks {
		untimed += rank.Gaps.UntimedPolls
		if rank.Clipped {
			upTo, exact = "up to ", ""
		}
	}
	if untimed > 0 {
		fmt.Fprintf(s, "The time of %s%s in tight loops is estimated from a sample%s.\n", upTo, units.Plural(untimed, "empty poll"), exact)
	}
}

func (s screen) waits(by string, limit int) {
	if waits := waitTable(s.p, by == "site"); len(waits.rows) > 0 {
		fmt.Fprintln(s)
		waits.writeText(s, s.style, limit)
	}
}

func (s screen) view(o Options) {
	p := s.p
	t, rest := view(p, o.By), "more"
	switch {
	case o.By == "code":
		s.code(o.Top, "--top 0 shows all")
		return
	case (o.By == "function" || o.By == "site" || o.By == "tree") && s.noCalls():
		return
	case o.By == "site" && len(p.Sites) == 0 && p.FromEvents():
		fmt.Fprintln(s, "The trace has no call sites; --by tree shows from which regions calls were made.")
		return
	case o.By == "tree" && o.Top > 0 && len(p.Tree) > o.Top:
		treeTable(p, profile.Heaviest(p.Tree, o.Top)).writeText(s, s.style, 0)
		fmt.Fprintf(s, "… and %s more, with less time; --top 0 shows all.\n", units.Count(int64(len(p.Tree)-o.Top)))
		s.threads()
		return
	case o.By == "pair" && len(p.Messages) == 0:
		fmt.Fprintln(s, noMessages)
		return
	case o.By == "size" && len(p.Sizes) == 0:
		fmt.Fprintln(s, "No call moved any data.")
		return
	case o.By == "pair":
		matrix(`From \ to`, p.Definitions.Ranks, p.Messages).writeText(s, s.style, 0)
		fmt.Fprintln(s)
	case o.By == "rank" && o.Top > 0 && len(p.Ranks) > o.Top:
		t, rest = rankTable(p, byWork(p.Ranks)), lessWork
	}
	if omitted := t.writeText(s, s.style, o.Top); omitted > 0 {
		fmt.Fprintf(s, "… and %s %s; --top 0 shows all.\n", units.Count(int64(omitted)), rest)
	}
	if o.By == "function" || o.By == "site" || o.By == "tree" {
		s.threads()
		s.estimates()
	}
	if o.By == "function" || o.By == "site" {
		s.waits(o.By, o.Top)
	}
	if o.By == "rank" {
		s.unseen()
	}
}
