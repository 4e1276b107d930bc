package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/rma"
	"github.com/rankscope/rankscope/internal/analysis/stats"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

type rmaScreen struct {
	page
	rmaTables
	top int
}

// RMAText writes the summary, or one view.
func RMAText(w io.Writer, r *rma.Result, found []findings.Finding, o Options) error {
	s := rmaScreen{newPage(w, o), rmaTables{r}, o.Top}
	switch {
	case len(r.Costs) == 0 && len(r.Windows) == 0 || o.By == "":
		s.summary(found)
	case o.By == "rank":
		s.byRank()
	case o.By == "window":
		s.byWindow()
	case o.By == "epoch":
		s.byEpoch()
	case o.By == "fence":
		s.byFence()
	default:
		s.byTarget()
	}
	return s.Flush()
}

// choiceFlags writes the flags that narrowed a result, each after a space.
func choiceFlags(c rma.Choice) (flags string) {
	if c.Ranks != nil {
		flags += " --ranks " + c.Ranks.String()
	}
	if c.Windows != nil {
		flags += " --window " + c.Windows.String()
	}
	if c.Numbers != nil {
		flags += " --epochs " + c.Numbers.String()
	}
	return flags + rangeFlags(c.Range)
}

func (s rmaScreen) summary(found []findings.Finding) {
	s.overview()
	if len(s.Costs) == 0 {
		if runTime := rankMeasures(s.Result, s.Ranks)[0]; runTime.N > 0 && !s.Untimed {
			s.fact("Run time", extremes(runTime).text)
		}
		fmt.Fprintln(s)
		s.noCalls()
		return
	}
	durations, bounds := measuresOf(s.Result, s.Costs, true)
	s.measures("Duration", true, append(rankMeasures(s.Result, s.Ranks), durations...))
	s.emptyTests()
	if len(s.Windows) > 0 {
		s.measures("Windows", false, windowMeasures(s.Result, s.Windows))
	}
	if len(bounds) > 0 && !s.Untimed {
		s.measures("Transfer bound", false, forText(bounds))
		s.aboutBounds()
	}
	s.findings(found)
	if s.Omissions.Unreturned > 0 && s.Format == trace.Native {
		s.note("Some calls never returned. `rankscope status RUN` shows for whom they were waiting.")
	}
	next := "epoch"
	if s.Costs.Of(rma.ClosingFence).Calls > 0 {
		next = "fence"
	}
	s.next(RMAViews, "rankscope rma "+ShellWords(s.Path)+choiceFlags(s.Choice)+" --by "+next)
}

func (s rmaScreen) noCalls() {
	text := "The trace has no one-sided calls of MPI."
	if choiceFlags(s.Choice) != "" {
		text = "The chosen part of the trace has no one-sided calls."
	} else if s.Format == trace.DUMPI {
		text += " DUMPI does not record those that came with MPI-3."
	}
	s.note(text)
}

func (s rmaScreen) overview() {
	if s.Command != nil {
		s.fact("Command", ShellWords(s.Command...))
	}
	hosts := distinct(each(s.Ranks, func(r *rma.Rank) string { return r.Host }))
	ranks := ranksFact(s.Definitions.Ranks, len(s.Ranks), hosts)
	if !s.Complete {
		ranks += ", INCOMPLETE"
	}
	s.fact("Ranks", ranks)
	if flags := choiceFlags(s.Choice); flags != "" {
		s.longFact("Only", flags)
	}
	if len(s.Costs) == 0 {
		return
	}
	s.longFact("Windows", s.windowsFact())
	operations, bytes := s.Costs.Operations()
	var calls int64
	for _, c := range s.Costs {
		calls += c.Calls
	}
	moved := "an unknown number of bytes"
	if c := knownSize(bytes.Known, bytes.Unsized); bytes == (rma.Bytes{}) {
		moved = "nothing"
	} else if c != unknown {
		moved = c.text
	}
	s.fact("Calls", fmt.Sprintf("%s, among them %s that moved %s", units.Count(calls), units.Plural(operations, "operation"), moved))
	if s.Untimed {
		s.fact("Times", "unknown: the trace was recorded without wall times")
		return
	}
	var inRMA, all time.Duration
	for _, r := range s.Ranks {
		inRMA, all = inRMA+r.InRMA, all+r.Span
	}
	// The share is wrong if a call runs past the range, threads overlap, or the longest calls may be left out.
	if s.Choice.Range == nil && all >= inRMA && s.Omissions.Unreturned == 0 && !s.Unsynchronised {
		s.fact("In RMA", units.Percent(profile.Share(inRMA, all))+" of the time, in operations and the calls that synchronise them")
	}
	if clocks := clockFact(s.Trace.Clocks); clocks != "" {
		s.longFact("Clocks", clocks)
	}
}

func (s rmaScreen) windowsFact() string {
	if s.AllWindows == 0 {
		return "unknown"
	}
	text := units.Count(int64(len(s.Windows)))
	if len(s.Windows) < s.AllWindows {
		text += " of " + units.Count(int64(s.AllWindows))
	}
	var kinds []string
	for kind := range rma.EpochKinds {
		var epochs int64
		for _, w := range s.Windows {
			epochs += w.Use[kind].Epochs
		}
		if epochs > 0 {
			kinds = append(kinds, units.Plural(epochs, kind.Word()+" epoch"))
		}
	}
	if len(kinds) == 0 {
		return text + ", with no epoch"
	}
	return text + ", with " + strings.Join(kinds, ", ")
}

func (s rmaScreen) measures(title string, withBytes bool, rows []measure) {
	fmt.Fprintln(s)
	tableOf[measure]{measureColumns(title, withBytes, true), rows}.writeText(s, s.style, 0)
}

func (s rmaScreen) emptyTests() {
	var all rma.Tests
	for _, r := range s.Ranks {
		all.Calls, all.Time = all.Calls+r.EmptyTests.Calls, all.Time+r.EmptyTests.Time
	}
	if all.Calls > 0 {
		s.note(fmt.Sprintf("The time in RMA also has %s in %s of MPI_Win_test that found nothing.", units.Duration(all.Time), units.Plural(all.Calls, "call")))
	}
}

func (s rmaScreen) aboutBounds() {
	text := "A bound is the longest that a transfer can have taken: from its start until it is known to be over."
	if o := s.Omissions; o.Unclosed+o.Unpaired+o.Negative > 0 {
		text += " Some are unknown, and not counted; see the warnings."
	}
	if s.Costs.Of(rma.Complete).Calls > 0 {
		text += " After MPI_Win_start both end with MPI_Win_complete, which vouches only for the origin."
	}
	if slices.ContainsFunc(s.Costs, func(c rma.Cost[stats.Summary]) bool { return c.Calls > stats.ExactUpTo }) {
		text += fmt.Sprintf(" Medians of over %s values are within 0.1%%.", units.Count(stats.ExactUpTo))
	}
	s.note(text)
	s.aboutClocks(s.Omissions.Uncorrected > 0)
}

func (s rmaScreen) aboutClocks(applies bool) {
	if applies && !s.Untimed {
		s.note("* This compares the clocks of different hosts, which the trace gives no means to correct. It is off by as much as they differ.")
	}
}

// largest keeps as many rows as are shown, in their order, and says how many it left out.
func largest[Row any](rows []Row, most int, size func(Row) int64) (kept []Row, omitted int) {
	if most == 0 || len(rows) <= most {
		return rows, 0
	}
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(size(rows[b]), size(rows[a])), a-b) })
	slices.Sort(order[:most])
	return each(order[:most], func(i int) Row { return rows[i] }), len(rows) - most
}

func (s rmaScreen) omitted(count int, which string) {
	if count > 0 {
		fmt.Fprintf(s, "… and %s more, %s; --top 0 shows all.\n", units.Count(int64(count)), which)
	}
}

// details follows a table of things with the statistics of each. It has bytes where there is room.
func details[Thing any](s rmaScreen, things []Thing, first []column[Thing], withSpread bool, measures func(Thing) (durations, bounds []measure)) {
	for i, title := range []string{"Duration", "Transfer bound"} {
		pick := func(thing Thing) []measure {
			durations, bounds := measures(thing)
			return [][]measure{durations, forText(bounds)}[i]
		}
		if slices.ContainsFunc(things, func(thing Thing) bool { return len(pick(thing)) > 0 }) && (i == 0 || !s.Untimed) {
			fmt.Fprintln(s)
			measureTable(things, first, measureColumns(title, i == 0 && !withSpread && len(first) <= 2, withSpread), pick).writeText(s, s.style, 0)
		}
	}
}

func (s rmaScreen) byRank() {
	ranks, omitted := largest(s.Ranks, s.top, func(r *rma.Rank) int64 { return int64(waitedFor(r)) })
	columns := s.rankColumns()
	tableOf[*rma.Rank]{columns, ranks}.writeText(s, s.style, 0)
	s.omitted(omitted, "for which others waited less")
	details(s, ranks, columns[:1], true, func(r *rma.Rank) ([]measure, []measure) { return measuresOf(s.Result, r.Costs, true) })
	s.aboutClocks(s.HasUncorrectedClocks() || slices.ContainsFunc(ranks, hasGuessedOffset))
}

func (s rmaScreen) byWindow() {
	if len(s.Windows) == 0 {
		s.note("The trace does not say on which windows its calls were made.")
		return
	}
	windows, omitted := largest(s.Windows, s.top, func(w *rma.Window) int64 {
		_, bytes := w.Costs.Operations()
		return bytes.Known
	})
	columns := s.windowColumns()
	tableOf[*rma.Window]{columns, windows}.writeText(s, s.style, 0)
	s.omitted(omitted, "with fewer bytes")
	details(s, windows, columns[:1], false, func(w *rma.Window) ([]measure, []measure) {
		durations, bounds := measuresOf(s.Result, w.Costs, w.Uncorrected)
		return append(durations, lifetimes(s.Result, w.Parts)), bounds
	})
	s.aboutClocks(s.Omissions.Uncorrected > 0)
}

func (s rmaScreen) byEpoch() {
	epochs, omitted := largest(s.epochs(false), s.top, func(e windowEpoch) int64 { return int64(e.Length) })
	if len(epochs) == 0 {
		s.note("There is no epoch to show.")
		return
	}
	withOthers := slices.ContainsFunc(epochs, func(e windowEpoch) bool { return e.Kind != rma.FenceEpoch })
	columns := s.epochColumns(withOthers)
	tableOf[windowEpoch]{columns, epochs}.writeText(s, s.style, 0)
	s.omitted(omitted, "all shorter")
	if s.Choice.Numbers == nil {
		fmt.Fprintln(s, "\n--epochs LIST adds the durations and bounds of those epochs.")
	} else {
		first := columns[:2]
		if withOthers {
			first = columns[:4]
		}
		details(s, epochs, first, false, func(e windowEpoch) ([]measure, []measure) { return measuresOf(s.Result, e.Costs, e.window.Uncorrected) })
	}
	s.aboutClocks(s.HasUncorrectedClocks())
}

func (s rmaScreen) byFence() {
	fences, omitted := largest(s.epochs(true), s.top, func(e windowEpoch) int64 {
		if e.Partial {
			return int64(trace.EndOfTime)
		}
		return int64(arrivalRange(e.Epoch))
	})
	if len(fences) == 0 {
		s.note("There is no closing fence to show; --by epoch has the other kinds of epoch.")
		return
	}
	tableOf[windowEpoch]{s.fenceColumns(), fences}.writeText(s, s.style, 0)
	s.omitted(omitted, "with a smaller range")
	s.aboutClocks(s.HasUncorrectedClocks())
}

func (s rmaScreen) byTarget() {
	if len(s.Pairs) == 0 {
		s.note("No operation has a known target.")
		return
	}
	pairs := each(s.Pairs, func(p rma.Pair) profile.Pair {
		return profile.Pair{From: p.Origin, Messages: trace.Messages{To: p.Target, Count: p.Calls, Bytes: p.Bytes.Known, Unsized: p.Bytes.Unsized}}
	})
	matrix(`Origin \ target`, s.Definitions.Ranks, pairs).writeText(s, s.style, 0)
	if missing := s.Definitions.Ranks - len(s.AllRanks); missing > 0 {
		s.note(fmt.Sprintf("This leaves out the operations of %s with no trace, which are unknown.", units.Plural(missing, "rank")))
	}
	fmt.Fprintln(s)
	s.omitted(s.targets().writeText(s, s.style, s.top), "with fewer bytes")
}
