package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/diff"
	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Comparison is all that `diff` has to show.
type Comparison struct {
	*diff.Result
	Checks  []diff.Check
	Command []string // the words after `rankscope diff` that make the same comparison
}

type diffScreen struct {
	page
	diffTables
}

// DiffText writes the first screen, or one view.
func DiffText(w io.Writer, c Comparison, o Options) error {
	s := diffScreen{newPage(w, o), diffTables{c.Result}}
	if o.By != "" {
		s.detail(o)
		return s.Flush()
	}
	if c.Scaling() {
		s.scaling()
	} else {
		s.change()
	}
	for _, check := range c.Checks {
		label := "Passed"
		if check.Failed() {
			label = "FAILED"
		}
		s.longFact(label, Verdict(check))
	}
	if found := findings.Changes(c.Result); len(found) > 0 {
		s.findings(found)
	}
	s.top()
	next := "function"
	if s.Timers {
		next = "timer"
	} else if s.Sites != nil {
		next = "site"
	}
	s.next(DiffViews, "rankscope diff "+ShellWords(c.Command...)+" --by "+next)
	return s.Flush()
}

// Verdict says how a check came out.
func Verdict(c diff.Check) string {
	relation := "within"
	if c.Failed() {
		relation = "over"
	}
	return fmt.Sprintf("%s went from %s to %s, %+.1f%%, which is %s the limit of %g%%", cmp.Or(c.Name, "the time"),
		units.Duration(c.Before), units.Duration(c.After), 100*float64(c.After-c.Before)/float64(c.Before), relation, c.Percent)
}

func (s diffScreen) change() {
	before, after := s.First(), s.Last()
	for i, label := range []string{"Before", "After"} {
		side := s.Sides[i]
		what := ShellWords(side.Command...)
		if what == "" {
			what = units.Plural(side.Size(), "rank") + ", " + units.Printable(cmp.Or(side.Producer, string(side.Format)))
		}
		s.fact(label, units.Printable(sideName(side))+": "+what)
	}
	s.scope()
	if s.Untimed {
		s.fact("Time", "unknown: a trace was recorded without wall times, so only calls and bytes are compared")
		return
	}
	s.longFact("Time", fmt.Sprintf("%s → %s%s: %s", units.Duration(before.Time()), units.Duration(after.Time()), s.measured(), s.outcome()))
	if s.measured() != "" {
		s.fact("Whole run", fmt.Sprintf("%s → %s", units.Duration(before.Duration), units.Duration(after.Duration)))
	}
	if len(before.Repeats) > 1 || len(after.Repeats) > 1 {
		s.fact("Slowest", fmt.Sprintf("%s → %s among the repeats", units.Duration(before.Slowest()), units.Duration(after.Slowest())))
	}
	if a, b := before.Efficiency, after.Efficiency; a != nil && b != nil {
		both := func(a, b float64) string { return arrow(units.Percent(a), units.Percent(b)) }
		s.fact("Efficiency", fmt.Sprintf("parallel %s, load balance %s, communication %s",
			both(a.Parallel, b.Parallel), both(a.LoadBalance, b.LoadBalance), both(a.Communication, b.Communication)))
	}
}

// scope says what was left out.
func (s diffScreen) scope() {
	last := s.Last()
	if chosen := len(last.Ranks) + len(last.Missing); chosen < last.Size() {
		s.fact("Ranks", fmt.Sprintf("%d of %d, as chosen", chosen, last.Size()))
	}
	if flags := rangeFlags(last.Range); flags != "" {
		s.fact("Range", flags[1:]+", in each run")
	}
}

func (s diffScreen) measured() string {
	if s.Last().WithoutMPI() {
		return ""
	}
	return " without starting and ending MPI"
}

func (s diffScreen) outcome() string {
	before, after := s.First().Time(), s.Last().Time()
	switch ratio := float64(after) / float64(before); {
	case s.First().Flaw() != "" || s.Last().Flaw() != "":
		return "not comparable, as a run is incomplete"
	case s.First().Cut() || s.Last().Cut():
		return "not comparable, as --until cuts a run short"
	case before == 0 || after == 0:
		return "not comparable"
	case (after-before).Abs() < before/2000 || after == before:
		return "the same"
	case ratio >= 2:
		return fmt.Sprintf("%.2f times as long", ratio)
	case ratio > 1:
		return units.Percent(ratio-1) + " slower"
	default:
		return fmt.Sprintf("%s less, a speed-up of %.2f", units.Percent(1-ratio), 1/ratio)
	}
}

func (s diffScreen) scaling() {
	first, last := s.First(), s.Last()
	kind := "strong: the same problem on more ranks"
	if s.Weak {
		kind = "weak: the problem grows with the ranks"
	}
	s.fact("Scaling", kind)
	s.scope()
	if scale := s.Scale(last); scale.SpeedUp > 0 {
		s.longFact("Speed-up", fmt.Sprintf("%.2f from %d to %d ranks, where %.4g is ideal: %s%s, in place of %s",
			scale.SpeedUp, first.Size(), last.Size(), float64(last.Size())/float64(first.Size()),
			units.Duration(last.Time()), s.measured(), units.Duration(s.Expected(first.Time(), last))))
		s.limit()
	}
	fmt.Fprintln(s)
	s.runs().writeText(s, s.style, 0)
}

// limit names the size from which more ranks gain nothing.
func (s diffScreen) limit() {
	if s.Weak {
		return
	}
	best := slices.MaxFunc(s.Sides, func(a, b diff.Side) int { return cmp.Compare(s.Scale(a).SpeedUp, s.Scale(b).SpeedUp) })
	if best.Size() < s.Last().Size() {
		s.fact("Fastest", fmt.Sprintf("on %s; more only make it slower", units.Plural(best.Size(), "rank")))
	}
}

// notable leaves out rows that made no difference to the time of the run, nor to what it did.
func (s diffScreen) notable(rows []diff.Row) []diff.Row {
	least := max(s.Last().Time()/1000, time.Nanosecond)
	return slices.DeleteFunc(slices.Clone(rows), func(row diff.Row) bool {
		a, b := row.First(), row.Last()
		sameCalls := a.Calls == b.Calls && (a.Sent == b.Sent && a.Received == b.Received || !a.Sized() || !b.Sized())
		return s.Aside(row) || row.SelfEffect.Abs() < least && (sameCalls || s.Scaling() && !s.Untimed)
	})
}

func (s diffScreen) top() {
	const functions, sites = 6, 4
	fmt.Fprintln(s)
	rows := s.notable(s.Own())
	if len(rows) == 0 {
		fmt.Fprintln(s, "No function differs to speak of.")
		return
	}
	s.functions(rows, "Function", true).writeText(s, s.style, functions)
	if rows := s.notable(s.Sites); len(rows) > 0 {
		fmt.Fprintln(s)
		s.sites(rows).writeText(s, s.style, sites)
	}
	s.legend(s.Timers)
}

func (s diffScreen) legend(own bool) {
	if s.Untimed {
		return
	}
	text := "Times are a mean rank's"
	if own {
		text += ", without the timers and calls inside"
	}
	if s.Last().Has(trace.User) && s.Last().Ranks[0].Threads > 1 {
		text += ", summed over its threads"
	}
	if text += "; calls and bytes are those of all ranks."; s.Scaling() {
		text += fmt.Sprintf(" Lost is the time at %s beyond ideal scaling.", units.Plural(s.Last().Size(), "rank"))
	}
	s.note(text)
}

func (s diffScreen) detail(o Options) {
	switch {
	case o.By == "site" && s.Sites == nil:
		s.note("The runs have no call site in common; a trace of another tool may have none at all. --by function compares them.")
	case o.By == "timer" && len(s.timers()) == 0:
		s.note("The runs have no timers.")
	case o.By == "run":
		s.runs().writeText(s, s.style, 0)
	default:
		s.leftOut(s.view(o.By).writeText(s, s.style, o.Top), "--top 0 shows all")
		s.legend(false)
	}
}
