package report

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/memory"
	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// MemoryViews are what `memory --by` takes.
var MemoryViews = []string{"variable", "line", "function", "rank", "timer", "level", "index"}

// memoryTables makes the tables of all variables, or of the chosen one.
type memoryTables struct {
	*memory.Tables
	r *memory.Result
}

func chosenTables(r *memory.Result) memoryTables { return memoryTables{r.Chosen(), r} }

// MemoryCSV writes one view in full; with none chosen, the variables.
func MemoryCSV(w io.Writer, r *memory.Result, o Options) error {
	return chosenTables(r).view(o.By, true).writeCSV(w)
}

func (t memoryTables) view(by string, inFull bool) table {
	switch by {
	case "line":
		return t.lines()
	case "function":
		return t.functions()
	case "rank":
		return t.ranks(inFull)
	case "timer":
		return t.timers()
	case "level":
		return t.levels()
	case "index":
		return t.indices()
	}
	return t.variables()
}

func amountColumns[Row any](t memoryTables, of func(Row) memory.Amount) []column[Row] {
	return []column[Row]{
		{title: "Share", key: "share", value: func(row Row) cell { return share(t.Share(of(row).Weight)) }},
		{key: "samples", value: func(row Row) cell { return count(of(row).Samples) }},
		{key: "cpu_time_ns", value: func(row Row) cell { return cellIf(!t.r.Measured(), duration(time.Duration(of(row).Weight))) }},
	}
}

func figureColumn[Row any](f memory.Figure, of func(Row) memory.Tally) column[Row] {
	return column[Row]{title: f.Title, value: func(row Row) cell { return cell{text: f.Text(new(of(row)))} }}
}

// tallyColumns are the same in CSV for every method. Text has only those that were measured.
func tallyColumns[Row any](t memoryTables, withParts bool, of func(Row) memory.Tally) []column[Row] {
	columns := append(amountColumns(t, func(row Row) memory.Amount { return of(row).Amount }),
		column[Row]{key: "mean_latency_cycles", value: func(row Row) cell {
			tally := of(row)
			return cellIf(tally.Timed > 0, cell{exact: strconv.FormatFloat(tally.MeanLatency(), 'f', 2, 64)})
		}},
		column[Row]{key: "max_latency_cycles", value: func(row Row) cell { return orUnknown(int(of(row).MaxLatency)) }},
		column[Row]{key: "latency_share", value: func(row Row) cell { return cellIf(t.Total.Timed > 0, share(t.LatencyShare(of(row).Latency))) }})
	for _, part := range memory.Parts {
		columns = append(columns, column[Row]{key: part.Key, value: func(row Row) cell {
			if s := new(of(row)).Share(part); s != nil {
				return share(*s)
			}
			return unknown
		}})
	}
	for _, f := range t.r.Figures(t.Tables) {
		if withParts || !f.IsPart {
			columns = append(columns, figureColumn(f, of))
		}
	}
	return columns
}

// topVariable has nothing to say in text where one variable was chosen.
func topVariable[Row any](t memoryTables, of func(Row) memory.Row) column[Row] {
	return column[Row]{title: titleIf(t.r.Focus == nil, "Most on"), key: "top_variable", left: true, value: func(row Row) cell {
		if v := of(row).Variable; v != nil {
			return words(v.Name)
		}
		return unknown
	}}
}

// topLine leaves its room in text to the names, if it would mostly show offsets.
func topLine[Row any](t memoryTables, of func(Row) memory.Row) column[Row] {
	return column[Row]{title: titleIf(t.Share(t.NoLine) <= 0.5, "Most at"), key: "top_line", left: true, value: func(row Row) cell { return cellIf(of(row).Samples > 0, words(samples.Place(of(row).Line))) }}
}

func (t memoryTables) variables() table {
	type col = column[memory.Variable]
	// The hardware's figures take the room of the kind and size, and if they are many that of the elements.
	const many = 6
	roomy := !t.r.Measured()
	withElements := len(t.r.Figures(t.Tables)) < many && slices.ContainsFunc(t.Variables, func(v memory.Variable) bool { return v.WhereRoughly() != "" })
	return tableOf[memory.Variable]{rows: t.Variables, columns: slices.Concat([]col{
		{title: "Variable", key: "name", left: true, value: func(v memory.Variable) cell { return words(v.Variable.Name) }},
	}, tallyColumns(t, true, func(v memory.Variable) memory.Tally { return v.Tally }), []col{
		{title: titleIf(roomy, "Kind"), key: "kind", left: true, value: func(v memory.Variable) cell { return words(string(v.Variable.Kind)) }},
		{title: titleIf(roomy, "Size"), key: "bytes", value: func(v memory.Variable) cell { return cellIf(v.Variable.Bytes > 0, size(v.Variable.Bytes)) }},
		{key: "shape", value: func(v memory.Variable) cell { return words(memory.ShapeText(v.Variable)) }},
		{title: titleIf(withElements, "Elements"), key: "elements", left: true,
			value: func(v memory.Variable) cell { return cell{cmp.Or(v.WhereRoughly(), unknown.text), v.Where()} }},
		topLine(t, func(v memory.Variable) memory.Row { return v.Row }),
	}, frameColumns(func(v memory.Variable) trace.Frame { return v.Variable.Frame }))}
}

func sourceText(p memory.Place) string {
	return strings.Join(strings.Fields(*cmp.Or(p.Source, new(""))), " ")
}

func (t memoryTables) lines() table {
	type col = column[memory.Place]
	return tableOf[memory.Place]{rows: t.Lines, columns: slices.Concat([]col{
		{title: "Line", left: true, value: func(p memory.Place) cell {
			text := units.Printable(samples.LineName(p.Frame))
			if source := sourceText(p); source != "" {
				text += "\n    " + units.Printable(source)
			} else if f := p.Frame; f.Line == 0 && f.Module != "" && f.Function != "" { // both are long
				text = units.Printable(f.Place()) + "\n    in " + units.Printable(f.Function)
			}
			return cell{text: text}
		}},
	}, frameColumns(func(p memory.Place) trace.Frame { return p.Frame }), tallyColumns(t, true, func(p memory.Place) memory.Tally { return p.Tally }), []col{
		topVariable(t, func(p memory.Place) memory.Row { return p.Row }),
		{key: "source", value: func(p memory.Place) cell { return words(sourceText(p)) }},
	})}
}

func (t memoryTables) functions() table {
	type col = column[memory.Place]
	row := func(p memory.Place) memory.Row { return p.Row }
	return tableOf[memory.Place]{rows: t.Functions, columns: slices.Concat([]col{
		{title: "Function", left: true, value: func(p memory.Place) cell { return words(samples.FunctionName(p.Frame)) }},
		{key: "name", value: func(p memory.Place) cell { return words(p.Frame.Function) }},
		{key: "file", value: func(p memory.Place) cell { return words(p.Frame.File) }},
		{key: "module", value: func(p memory.Place) cell { return words(p.Frame.Module) }},
	}, tallyColumns(t, false, func(p memory.Place) memory.Tally { return p.Tally }), []col{topVariable(t, row), topLine(t, row)})}
}

// ranks puts the heaviest first for people, who may see only the first rows.
func (t memoryTables) ranks(inFull bool) table {
	type col = column[memory.Rank]
	rows, row := t.Ranks, func(r memory.Rank) memory.Row { return r.Row }
	if !inFull {
		rows = slices.SortedStableFunc(slices.Values(rows), func(a, b memory.Rank) int { return cmp.Compare(b.Weight, a.Weight) })
	}
	differ := func(of func(memory.Rank) string) bool { return len(distinct(each(rows, of))) > 1 }
	return tableOf[memory.Rank]{rows: rows, columns: slices.Concat([]col{
		{title: "Rank", key: "rank", value: func(r memory.Rank) cell { return number(r.Rank) }},
		{title: titleIf(differ(func(r memory.Rank) string { return r.Host }), "Host"), key: "host", left: true, value: func(r memory.Rank) cell { return words(r.Host) }},
		{title: titleIf(differ(func(r memory.Rank) string { return r.Program }), "Program"), key: "program", left: true,
			value: func(r memory.Rank) cell { return words(r.Program) }},
		{key: "pid", value: func(r memory.Rank) cell { return orUnknown(r.PID) }},
	}, tallyColumns(t, false, func(r memory.Rank) memory.Tally { return r.Tally }), []col{
		{title: titleIf(t.r.Lost > 0, "Lost"), key: "lost_samples", value: func(r memory.Rank) cell { return count(r.Lost) }},
		topVariable(t, row), topLine(t, row),
	})}
}

func (t memoryTables) timers() table {
	type col = column[memory.Timer]
	row := func(timer memory.Timer) memory.Row { return timer.Row }
	return tableOf[memory.Timer]{rows: t.Timers, columns: slices.Concat([]col{
		{title: "Timer", key: "name", left: true, value: func(timer memory.Timer) cell {
			if timer.Region == trace.NoTimer {
				return cell{text: memory.OutsideTimers}
			}
			return words(t.r.Regions[timer.Region].Name)
		}},
	}, tallyColumns(t, false, func(timer memory.Timer) memory.Tally { return timer.Tally }), []col{topVariable(t, row), topLine(t, row)})}
}

func (t memoryTables) levels() table {
	type col = column[memory.Level]
	row := func(l memory.Level) memory.Row { return l.Row }
	return tableOf[memory.Level]{rows: t.Levels, columns: slices.Concat([]col{
		{title: "Served by", key: "level", left: true, value: func(l memory.Level) cell { phrase, word := l.Names(); return cell{phrase, word} }},
	}, tallyColumns(t, false, func(l memory.Level) memory.Tally { return l.Tally }), []col{topVariable(t, row), topLine(t, row)})}
}

func (t memoryTables) indices() table {
	const longestBar = 40
	type col = column[memory.Slice]
	rows, most := t.r.Focus.Slices(), uint64(0)
	for _, s := range rows {
		most = max(most, s.Weight)
	}
	return tableOf[memory.Slice]{rows: rows, columns: slices.Concat([]col{
		{title: "Elements", left: true, value: func(s memory.Slice) cell { return words(s.Text) }},
		{key: "dimension", value: func(s memory.Slice) cell { return orUnknown(s.Dimension) }},
		{key: "first", value: func(s memory.Slice) cell { return number(s.First) }},
		{key: "last", value: func(s memory.Slice) cell { return number(s.Last) }},
	}, amountColumns(t, func(s memory.Slice) memory.Amount { return s.Amount }), []col{
		figureColumn(t.r.Figures(t.Tables)[0], func(s memory.Slice) memory.Tally { return memory.Tally{Amount: s.Amount} }),
		{title: " ", left: true, value: func(s memory.Slice) cell {
			return cell{text: strings.Repeat("#", int(samples.Part(s.Weight, most)*longestBar+0.5))}
		}},
	})}
}
