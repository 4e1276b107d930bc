package findings

// This file explains a comparison of runs. docs/diff.md lists the thresholds.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/diff"
	"github.com/rankscope/rankscope/internal/units"
)

// Changes says what puts a comparison in doubt, and then what made the difference, largest first.
func Changes(r *diff.Result) []Finding {
	doubts := slices.Concat(flawedRuns(r), differentSetUps(r), crowdedRuns(r), noise(r))
	if r.Untimed || r.First().Flaw() != "" || r.Last().Flaw() != "" {
		return doubts
	}
	return append(doubts, explainer{r}.explain()...)
}

func ofRuns(kind string, sentences ...string) []Finding {
	found := finding(kind, 0, sentences...)
	found[0].Rank = nil
	return found
}

type explainer struct{ *diff.Result }

// matters says whether an effect is worth a finding. Of scaling only losses are, and only if the whole falls short.
func (e explainer) matters(effect time.Duration) bool {
	whole, total := max(e.Expected(e.First().Time(), e.Last()), e.Last().Time()), e.TotalEffect()
	if e.Scaling() && (effect < 0 || total < whole/10) {
		return false
	}
	return effect.Abs() > max(whole/50, total.Abs()/5, e.Noise())
}

func (e explainer) explain() (found []Finding) {
	parts, known := e.Parts()
	if !known {
		if top, found := largest(e.Own(), e.TotalEffect(), func(diff.Row) bool { return true }); found && e.matters(e.TotalEffect()) {
			return ofRuns("function", fmt.Sprintf("%s %s.", e.pick("The largest change is in", "Scaling loses most in"), e.row(top)))
		}
		return nil
	}
	type cause struct {
		effect time.Duration
		tell   func(time.Duration) []Finding
	}
	causes := []cause{{parts.Work, e.work}, {parts.Imbalance, e.imbalance}, {parts.Communication, e.communication}}
	slices.SortStableFunc(causes, func(a, b cause) int { return cmp.Compare(b.effect.Abs(), a.effect.Abs()) })
	for _, c := range causes {
		if e.matters(c.effect) {
			found = append(found, c.tell(c.effect)...)
		}
	}
	return found
}

// pick chooses the words for a change or for scaling.
func (e explainer) pick(change, scaling string) string {
	if e.Scaling() {
		return scaling
	}
	return change
}

// opening writes "Communication costs 20 ms more".
func (e explainer) opening(what string, effect time.Duration) string {
	amount := units.Duration(effect.Abs())
	switch {
	case e.Scaling():
		return fmt.Sprintf("%s loses %s at %s", what, amount, units.Plural(e.Last().Size(), "rank"))
	case effect < 0:
		return fmt.Sprintf("%s takes %s less", what, amount)
	}
	return fmt.Sprintf("%s takes %s more", what, amount)
}

func (e explainer) work(effect time.Duration) []Finding {
	before, after := e.First().Efficiency.MeanWork, e.Last().Efficiency.MeanWork
	text := fmt.Sprintf("%s: %s on a mean rank", e.opening("Work outside MPI", effect), fromTo(before, after))
	var hint string
	if e.Scaling() && !e.Weak {
		text += ", where an even split would leave " + units.Duration(e.Expected(before, e.Last()))
		hint = "Work that every rank repeats, or ranks that share memory bandwidth, would do this."
		if after > before*4/5 {
			hint = "If the problem grows with the ranks, add --weak."
		}
	}
	if !e.Scaling() && !e.Timers && e.Sampled() == nil {
		hint = "Timers, or --sample, in both runs would show where."
	}
	return ofRuns("work", text+".", e.whereWorkChanged(effect), hint)
}

func (e explainer) whereWorkChanged(effect time.Duration) string {
	// These times are sums over threads, and more threads have the same sum in less time.
	if e.First().Ranks[0].Threads != e.Last().Ranks[0].Threads {
		return ""
	}
	isWork := func(row diff.Row) bool { return !row.MPI }
	var sentences []string
	if top, found := largest(e.Own(), effect, isWork); found && e.Timers {
		sentences = append(sentences, fmt.Sprintf("The largest part is %s.", e.row(top)))
	}
	if top, found := largest(e.Sampled(), effect, isWork); found {
		sentences = append(sentences, fmt.Sprintf("Samples point to the function %s (about %s of CPU time).", top.Name,
			fromTo(e.First().PerRank(top.First().Time), e.Last().PerRank(top.Last().Time))))
	}
	return strings.Join(sentences, " ")
}

func (e explainer) imbalance(effect time.Duration) []Finding {
	w, b, when, then := e.Last().Efficiency, e.First().Efficiency, "has", "before the busiest had"
	if effect < 0 {
		w, b, when, then = b, w, "had", "now the busiest has"
	}
	text := fmt.Sprintf("%s: rank %d %s %s of work against a mean of %s", e.opening("Load imbalance", effect), w.Busiest, when,
		units.Duration(w.MaxWork), units.Duration(w.MeanWork))
	if !e.Scaling() {
		text += fmt.Sprintf(", and %s %s against %s", then, units.Duration(b.MaxWork), units.Duration(b.MeanWork))
	}
	return finding("load_imbalance", w.Busiest, text+".", e.call("The waiting shows in", effect, true))
}

func (e explainer) communication(effect time.Duration) []Finding {
	before, _ := e.First().Parts()
	after, _ := e.Last().Parts()
	return ofRuns("communication",
		fmt.Sprintf("%s: %s, beyond what uneven work explains.", e.opening("Communication", effect), fromTo(before.Communication, after.Communication)),
		e.call(e.pick("Of the MPI calls, the largest change is in", "Of the MPI calls, the largest loss is in"), effect, false))
}

// call names the site, or else the MPI function, that went furthest the way of an effect.
func (e explainer) call(opening string, effect time.Duration, orFinalize bool) string {
	rows := e.Sites
	if rows == nil {
		rows = e.Functions
	}
	top, found := largest(rows, effect, func(row diff.Row) bool {
		return row.MPI && !e.Aside(row) && (orFinalize || row.Name != "MPI_Finalize")
	})
	if !found {
		return ""
	}
	return opening + " " + e.row(top) + "."
}

// largest finds the wanted row whose own time went furthest the way of an effect, if that is a fair part of it.
func largest(rows []diff.Row, effect time.Duration, wanted func(diff.Row) bool) (top diff.Row, found bool) {
	for _, row := range rows {
		if wanted(row) && row.SelfEffect < 0 == (effect < 0) && row.SelfEffect.Abs() > top.SelfEffect.Abs() {
			top, found = row, true
		}
	}
	return top, found && top.SelfEffect.Abs() >= effect.Abs()/10
}

// row writes "MPI_Send at halo.c:88 (1 s → 2 s on a mean rank, 400 → 800 calls)".
func (e explainer) row(row diff.Row) string {
	name, a, b := row.Name, row.First(), row.Last()
	if frames := row.Latest().Frames; frames != nil {
		name = callFrom(name, frames)
	} else if name == e.Rest.Name {
		name = "the code " + strings.Trim(name, "()")
	}
	facts := fromTo(e.First().PerRank(a.Self), e.Last().PerRank(b.Self))
	if a.Self != a.Time || b.Self != b.Time {
		facts += " of its own"
	}
	switch before, after := a.Sent+a.Received, b.Sent+b.Received; {
	case !a.Present:
		facts += ", new"
	case !b.Present:
		facts += ", no longer called"
	case a.Calls != b.Calls:
		facts += fmt.Sprintf(", %s → %s", units.Count(a.Calls), units.Plural(b.Calls, "call"))
	case before != after && a.Sized() && b.Sized():
		facts += fmt.Sprintf(", %s → %s", units.Bytes(before), units.Bytes(after))
	}
	return fmt.Sprintf("%s (%s)", name, facts)
}

func fromTo(before, after time.Duration) string {
	return units.Duration(before) + " → " + units.Duration(after)
}
