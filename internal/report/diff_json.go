package report

import (
	"io"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/diff"
	"github.com/rankscope/rankscope/internal/analysis/findings"
)

// DiffJSON writes the whole comparison, as docs/diff.md describes it.
func DiffJSON(w io.Writer, c Comparison) error {
	t := diffTables{c.Result}
	before, after := t.Sides[t.Before], t.Sides[t.After]
	var scaling, parts, sites any
	if t.Weak {
		scaling = "weak"
	} else if t.Scaling() {
		scaling = "strong"
	}
	if p, known := t.Parts(); known {
		parts = object{{"work_ns", p.Work}, {"imbalance_ns", p.Imbalance}, {"communication_ns", p.Communication}}
	}
	if t.Sites != nil {
		sites = listOf(t.Sites, t.siteToJSON)
	}
	return writeJSON(w, object{
		{"schema", 1}, {"complete", !slices.ContainsFunc(t.Runs(), func(r diff.Run) bool { return r.Flaw() != "" })}, {"scaling", scaling},
		{"before_ns", nullIf(before.Untimed, before.Time())}, {"after_ns", nullIf(after.Untimed, after.Time())},
		{"effect_ns", nullIf(t.Untimed, t.TotalEffect())}, {"parts", parts},
		{"checks", listOf(c.Checks, func(c diff.Check) any {
			return object{{"name", orNull(c.Name)}, {"limit_percent", c.Percent}, {"before_ns", c.Before}, {"after_ns", c.After}, {"failed", c.Failed()}}
		})},
		{"findings", listOf(findings.Changes(c.Result), func(f findings.Finding) any { return f })},
		{"runs", listOf(t.Sides, t.sideToJSON)},
		{"functions", listOf(t.Functions, func(row diff.Row) any {
			return append(object{{"name", row.Name}, {"kind", kindOf(row)}}, t.figuresToJSON(row)...)
		})},
		{"sites", sites},
		{"warnings", listOf(t.Warnings(), func(line string) any { return line })},
	})
}

func (t diffTables) sideToJSON(s diff.Side) any {
	o := object{{"name", s.Name}, {"ranks", s.Size()}, {"repeats", len(s.Repeats)}, {"complete", s.Flaw() == ""},
		{"time_ns", nullIf(s.Untimed, s.Time())}, {"slowest_time_ns", nullIf(s.Untimed, s.Slowest())}, {"duration_ns", nullIf(s.Untimed, s.Duration)}}
	for _, r := range t.ratings() {
		o = append(o, field{r.key, orNull(r.value(s))})
	}
	return o
}

func (t diffTables) figuresToJSON(row diff.Row) (o object) {
	for _, q := range quantities {
		for _, e := range t.ends() {
			o = append(o, field{e.prefix + q.key, q.value(row.Amounts[e.side], t.Sides[e.side])})
		}
	}
	times := make([]*int64, len(t.Sides))
	for i, s := range t.Sides {
		times[i] = inclusiveTime(row.Amounts[i], s)
	}
	return append(o, field{"effect_ns", nullIf(!t.comparable(row), row.Effect)}, field{"times_ns", times})
}

func (t diffTables) siteToJSON(row diff.Row) any {
	o := object{{"name", row.Name}, {"function", orNull(row.Latest().Frames[0].Function)}}
	for _, e := range t.ends() {
		f := frameOn(row, e.side)
		o = append(o, object{{e.prefix + "file", orNull(f.File)}, {e.prefix + "line", orNull(f.Line)},
			{e.prefix + "module", orNull(f.Module)}, {e.prefix + "offset", orNull(f.Offset)}}...)
	}
	return slices.Concat(o, t.figuresToJSON(row), object{{"callers", each(row.Latest().Frames[1:], frameToJSON)}})
}
