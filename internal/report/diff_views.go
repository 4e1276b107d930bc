package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/diff"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// DiffViews are what `diff --by` takes.
var DiffViews = []string{"function", "site", "timer", "run"}

// diffTables makes the tables of a comparison. Text has the times of a mean rank, and CSV the sums.
type diffTables struct{ *diff.Result }

type diffColumn = column[diff.Row]

// DiffCSV writes one view in full; with none chosen, the functions.
func DiffCSV(w io.Writer, r *diff.Result, o Options) error {
	return diffTables{r}.view(o.By).writeCSV(w)
}

func (t diffTables) view(by string) table {
	switch by {
	case "site":
		return t.sites(t.Sites)
	case "timer":
		return t.functions(t.timers(), "Timer", false)
	case "run":
		return t.runs()
	}
	return t.functions(t.Functions, "Function", false)
}

func (t diffTables) timers() []diff.Row {
	return slices.DeleteFunc(slices.Clone(t.Functions), func(row diff.Row) bool { return row.MPI })
}

func kindOf(row diff.Row) string {
	if row.MPI {
		return "mpi"
	}
	return "region" // as in the output of waits
}

// A quantity is a figure of a row on one side; nil if it is unknown.
type quantity struct {
	key   string
	value func(diff.Amount, diff.Side) *int64
}

func inclusiveTime(a diff.Amount, s diff.Side) *int64 {
	return nullIf(a.Unknown || s.Untimed, int64(a.Time))
}

var quantities = []quantity{
	{"ns", inclusiveTime},
	{"self_ns", func(a diff.Amount, s diff.Side) *int64 { return nullIf(a.Unknown || s.Untimed, int64(a.Self)) }},
	{"calls", func(a diff.Amount, _ diff.Side) *int64 { return nullIf(a.Unknown, a.Calls) }},
	{"bytes_sent", func(a diff.Amount, _ diff.Side) *int64 { return nullIf(a.Unknown || a.UnsizedSent > 0, a.Sent) }},
	{"bytes_received", func(a diff.Amount, _ diff.Side) *int64 { return nullIf(a.Unknown || a.UnsizedReceived > 0, a.Received) }},
}

// An end is one of the two sides that JSON and CSV name.
type end struct {
	prefix string
	side   int
}

func (t diffTables) ends() []end { return []end{{"before_", t.Before}, {"after_", t.After}} }

func (t diffTables) comparable(row diff.Row) bool {
	return !t.Untimed && !row.First().Unknown && !row.Last().Unknown
}

func (t diffTables) exactColumns() (columns []diffColumn) {
	for _, q := range quantities {
		for _, e := range t.ends() {
			columns = append(columns, diffColumn{key: e.prefix + q.key, value: func(row diff.Row) cell {
				if value := q.value(row.Amounts[e.side], t.Sides[e.side]); value != nil {
					return number(*value)
				}
				return unknown
			}})
		}
	}
	return append(columns, diffColumn{key: "effect_ns", value: func(row diff.Row) cell {
		if !t.comparable(row) {
			return unknown
		}
		return duration(row.Effect)
	}})
}

// shownSides spreads a few columns evenly over a long series.
func (t diffTables) shownSides(most int) (sides []int) {
	count := min(most, len(t.Sides))
	for i := range count {
		sides = append(sides, i*(len(t.Sides)-1)/(count-1))
	}
	return sides
}

// timeColumns have a row's time, or its own time, on some sides, and then its effect.
func (t diffTables) timeColumns(own bool, mostSides int) (columns []diffColumn) {
	if t.Untimed {
		return nil
	}
	spent := func(row diff.Row, side int) time.Duration {
		if own {
			return t.Sides[side].PerRank(row.Amounts[side].Self)
		}
		return t.Sides[side].PerRank(row.Amounts[side].Time)
	}
	for _, side := range t.shownSides(mostSides) {
		title := units.Plural(t.Sides[side].Size(), "rank")
		if !t.Scaling() {
			title = []string{"Before", "After"}[side]
		}
		columns = append(columns, diffColumn{title: title, value: func(row diff.Row) cell {
			if row.Amounts[side].Unknown {
				return unknown
			}
			return duration(spent(row, side))
		}})
	}
	effect := diffColumn{title: "Change", value: func(row diff.Row) cell {
		before, after := spent(row, 0), spent(row, len(t.Sides)-1)
		text := units.Signed(t.Effect(before, after))
		switch {
		case !t.comparable(row):
			return unknown
		case t.Scaling() || before == after:
		case !row.First().Present:
			text += " (new)"
		case !row.Last().Present:
			text += " (gone)"
		case before > 0:
			text += " (" + relative(before, after) + ")"
		}
		return cell{text: text}
	}}
	if t.Scaling() {
		effect.title = "Lost"
	}
	return append(columns, effect)
}

// relative writes "+25%" or, where a percentage would be hard to read, "x12".
func relative(before, after time.Duration) string {
	ratio := float64(after) / float64(before)
	if ratio >= 10 {
		return "x" + units.Count(int64(ratio+0.5))
	}
	if percent := math.Round(100 * (ratio - 1)); percent != 0 {
		return fmt.Sprintf("%+.0f%%", percent)
	}
	return "0%"
}

// changeColumn writes a figure once if the first and last sides agree on it.
func (t diffTables) changeColumn(title string, figure func(diff.Amount) cell) diffColumn {
	return diffColumn{title: title, value: func(row diff.Row) cell {
		text := func(a diff.Amount) string {
			if a.Unknown {
				return unknown.text
			}
			return figure(a).text
		}
		if row.Name == t.Rest.Name {
			return cell{}
		}
		return cell{text: arrow(text(row.First()), text(row.Last()))}
	}}
}

func arrow(before, after string) string {
	if before == after {
		return before
	}
	return before + " → " + after
}

func (t diffTables) callsColumn() diffColumn {
	return t.changeColumn("Calls", func(a diff.Amount) cell { return count(a.Calls) })
}

func (t diffTables) functions(rows []diff.Row, title string, own bool) table {
	const mostSides = 4
	columns := slices.Concat([]diffColumn{
		{title: title, key: "name", left: true, value: func(row diff.Row) cell { return words(row.Name) }},
		{key: "kind", value: func(row diff.Row) cell { return words(kindOf(row)) }},
	}, t.timeColumns(own, mostSides))
	if title == "Timer" && !t.Untimed {
		columns = append(columns, diffColumn{title: "Of it own", value: func(row diff.Row) cell {
			if !t.comparable(row) {
				return unknown
			}
			return cell{text: units.Signed(row.SelfEffect)}
		}})
	}
	columns = append(columns, t.callsColumn())
	if title != "Timer" && (len(t.Sides) == 2 || t.Untimed) {
		columns = append(columns, t.changeColumn("Bytes", func(a diff.Amount) cell {
			return knownSize(a.Sent+a.Received, a.UnsizedSent+a.UnsizedReceived)
		}))
	}
	return tableOf[diff.Row]{append(columns, t.exactColumns()...), rows}
}

func frameOn(row diff.Row, side int) trace.Frame {
	if frames := row.Amounts[side].Frames; frames != nil {
		return frames[0]
	}
	return trace.Frame{}
}

// whereCell gives a site's latest place, and where it was if it has moved.
func whereCell(row diff.Row) cell {
	c := framesCell(row.Latest().Frames, " ")
	was, now := frameOn(row, 0), row.Latest().Frames[0]
	if was.Line > 0 && now.Line > 0 && was.Place() != now.Place() {
		old := was.Place()
		if was.Line = now.Line; was.Place() == now.Place() {
			old = strconv.Itoa(frameOn(row, 0).Line)
		}
		place := units.Printable(now.Place())
		c.text = place + " (was " + units.Printable(old) + ")" + c.text[len(place):]
	}
	return c
}

func (t diffTables) sites(rows []diff.Row) table {
	const mostSides = 3
	columns := slices.Concat([]diffColumn{
		{title: "Call site", left: true, value: whereCell},
		{title: "Function", key: "name", left: true, value: func(row diff.Row) cell { return words(row.Name) }},
		{key: "function", value: func(row diff.Row) cell { return words(row.Latest().Frames[0].Function) }},
	}, t.timeColumns(false, mostSides))
	if len(t.Sides) == 2 || t.Untimed {
		columns = append(columns, t.callsColumn())
	}
	for _, e := range t.ends() {
		columns = append(columns,
			diffColumn{key: e.prefix + "file", value: func(row diff.Row) cell { return words(frameOn(row, e.side).File) }},
			diffColumn{key: e.prefix + "line", value: func(row diff.Row) cell { return orUnknown(frameOn(row, e.side).Line) }},
			diffColumn{key: e.prefix + "module", value: func(row diff.Row) cell { return words(frameOn(row, e.side).Module) }},
			diffColumn{key: e.prefix + "offset", value: func(row diff.Row) cell { return orUnknown(frameOn(row, e.side).Offset) }})
	}
	return tableOf[diff.Row]{append(columns, t.exactColumns()...), rows}
}

// A rating is a figure of a side, which is 0 if it is unknown.
type rating struct {
	title, key string
	value      func(diff.Side) float64
}

func (t diffTables) ratings() []rating {
	of := func(s diff.Side) (e profile.Efficiency) {
		if s.Efficiency != nil {
			e = *s.Efficiency
		}
		return e
	}
	return []rating{
		{"Speed-up", "speed_up", func(s diff.Side) float64 { return t.Scale(s).SpeedUp }},
		{titleIf(t.Scaling(), "Efficiency"), "scaling_efficiency", func(s diff.Side) float64 { return t.Scale(s).Efficiency }},
		{titleIf(t.Scaling(), "Computation"), "computation_efficiency", func(s diff.Side) float64 { return t.Scale(s).Computation }},
		{"Balance", "load_balance", func(s diff.Side) float64 { return of(s).LoadBalance }},
		{"Communication", "communication_efficiency", func(s diff.Side) float64 { return of(s).Communication }},
		{"", "parallel_efficiency", func(s diff.Side) float64 { return of(s).Parallel }},
	}
}

func (t diffTables) runs() table {
	type col = column[diff.Side]
	columns := []col{
		{title: "Run", key: "name", left: true, value: func(s diff.Side) cell { return cell{units.Printable(sideName(s)), inert(s.Name)} }},
		{title: "Ranks", key: "ranks", value: func(s diff.Side) cell { return count(int64(s.Size())) }},
		{key: "repeats", value: func(s diff.Side) cell { return number(len(s.Repeats)) }},
		{key: "complete", value: func(s diff.Side) cell { return words(strconv.FormatBool(s.Flaw() == "")) }},
		{title: "Time", key: "time_ns", value: func(s diff.Side) cell { return timed(s.Profile, duration(s.Time())) }},
		{key: "slowest_time_ns", value: func(s diff.Side) cell { return timed(s.Profile, duration(s.Slowest())) }},
		{key: "duration_ns", value: func(s diff.Side) cell { return timed(s.Profile, duration(s.Duration)) }},
	}
	for _, r := range t.ratings() {
		columns = append(columns, col{title: r.title, key: r.key, value: func(s diff.Side) cell {
			c := share(r.value(s))
			if r.value(s) == 0 {
				return unknown
			} else if r.key == "speed_up" {
				c.text = fmt.Sprintf("%.2f", r.value(s))
			}
			return c
		}})
	}
	return tableOf[diff.Side]{columns, t.Sides}
}

func sideName(s diff.Side) string {
	name := s.Name
	if whole := slices.DeleteFunc(slices.Clone(s.Repeats), func(r diff.Run) bool { return r.Flaw() != "" }); len(whole) > 1 {
		name += fmt.Sprintf(" (best of %d)", len(whole))
	}
	if s.Flaw() != "" {
		name += " (INCOMPLETE)"
	}
	return name
}
