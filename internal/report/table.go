// Package report shows the results of analyses as text, CSV, JSON and HTML.
package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/rankscope/rankscope/internal/units"
)

// screenWidth is the number of columns that text fits.
const screenWidth = 100

// A cell is a value in both of its forms: rounded for people, and exact for programs. One that is
// unknown is empty in CSV.
type cell struct{ text, exact string }

func words(s string) cell  { return cell{units.Printable(s), inert(s)} }
func count(n int64) cell   { return cell{units.Count(n), strconv.FormatInt(n, 10)} }
func size(n int64) cell    { return cell{units.Bytes(n), strconv.FormatInt(n, 10)} }
func share(s float64) cell { return cell{units.Percent(s), strconv.FormatFloat(s, 'f', 6, 64)} }

func duration(d time.Duration) cell { return cell{units.Duration(d), strconv.FormatInt(int64(d), 10)} }

func number[N ~int | ~int32 | ~int64 | ~uint64](n N) cell { return cell{fmt.Sprint(n), fmt.Sprint(n)} }

var unknown = cell{text: "-"}

// A column shows one fact of a row. It is in text if it has a title, and in CSV if it has a key.
type column[Row any] struct {
	title, key string
	value      func(Row) cell
	left       bool // aligned left, and shortened if the table is too wide
}

// table is what can be written, whatever its rows are made of.
type table interface {
	// writeText writes the first rows, or all if limit is 0, and returns how many it left out.
	writeText(w io.Writer, style style, limit int) (omitted int)
	writeCSV(w io.Writer) error
	// grid gives the first rows with the columns of text, for HTML. It leaves out those in which nothing is known.
	grid(limit int) grid
}

type tableOf[Row any] struct {
	columns []column[Row]
	rows    []Row
}

func (t tableOf[Row]) writeCSV(w io.Writer) error {
	return lazyTable[Row]{t.columns, slices.Values(t.rows)}.writeCSV(w)
}

// lazyTable makes its rows as they are written.
type lazyTable[Row any] struct {
	columns []column[Row]
	rows    iter.Seq[Row]
}

func (t lazyTable[Row]) writeText(w io.Writer, style style, limit int) int {
	return tableOf[Row]{t.columns, slices.Collect(t.rows)}.writeText(w, style, limit)
}

func (t lazyTable[Row]) writeCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	line := func(field func(column[Row]) string) {
		var fields []string
		for _, c := range t.columns {
			if c.key != "" {
				fields = append(fields, field(c))
			}
		}
		_ = out.Write(fields) // Error reports it
	}
	line(func(c column[Row]) string { return c.key })
	for row := range t.rows {
		line(func(c column[Row]) string { return c.value(row).exact })
	}
	out.Flush()
	return out.Error()
}

type grid struct {
	Titles  []gridCell
	Rows    [][]gridCell
	omitted int
}

type gridCell struct {
	Text, Below string // Below has any further lines
	Left        bool
}

func (t lazyTable[Row]) grid(limit int) grid {
	return tableOf[Row]{t.columns, slices.Collect(t.rows)}.grid(limit)
}

func (t tableOf[Row]) grid(limit int) grid {
	g := grid{Rows: make([][]gridCell, min(limit, len(t.rows))), omitted: max(0, len(t.rows)-limit)}
	for _, c := range t.columns {
		if c.title == "" || !slices.ContainsFunc(t.rows[:len(g.Rows)], func(row Row) bool { return c.value(row) != unknown }) {
			continue
		}
		g.Titles = append(g.Titles, gridCell{Text: c.title, Left: c.left})
		for i := range g.Rows {
			first, rest, _ := strings.Cut(c.value(t.rows[i]).text, "\n")
			g.Rows[i] = append(g.Rows[i], gridCell{shorten(first, widestCell), shorten(rest, widestText), c.left})
		}
	}
	return g
}

type textColumn struct {
	cells []string // the title, then the rows
	width int
	left  bool
}

func (t tableOf[Row]) writeText(w io.Writer, style style, limit int) int {
	rows := t.rows
	if limit > 0 && len(rows) > limit {
		rows = rows[:limit]
	}
	var columns []textColumn
	for _, c := range t.columns {
		if c.title == "" {
			continue
		}
		column := textColumn{cells: []string{c.title}, width: width(c.title), left: c.left}
		for _, row := range rows {
			value := c.value(row).text
			column.cells = append(column.cells, value)
			first, _, _ := strings.Cut(value, "\n")
			column.width = max(column.width, width(first))
		}
		columns = append(columns, column)
	}
	narrow(columns)
	for i := range len(rows) + 1 {
		lines := layOut(columns, i)
		if i == 0 {
			lines = style.heading(lines)
		}
		fmt.Fprintln(w, lines)
	}
	return len(t.rows) - len(rows)
}

const gap = "  "

// narrow takes width from the widest column of words until the table fits the screen.
func narrow(columns []textColumn) {
	const narrowest = 12
	total := -len(gap)
	for _, c := range columns {
		total += c.width + len(gap)
	}
	for ; total > screenWidth; total-- {
		widest := &textColumn{width: narrowest}
		for i, c := range columns {
			if c.left && c.width > widest.width {
				widest = &columns[i]
			}
		}
		widest.width--
	}
}

// layOut writes one row. Further lines of a cell go below it, and may be as wide as the screen.
func layOut(columns []textColumn, row int) string {
	var line, below strings.Builder
	indent := 0
	for _, c := range columns {
		first, rest, more := strings.Cut(c.cells[row], "\n")
		first = shorten(first, c.width)
		padding := strings.Repeat(" ", max(0, c.width-width(first)))
		if c.left {
			line.WriteString(first + padding + gap)
		} else {
			line.WriteString(padding + first + gap)
		}
		for further := range strings.SplitSeq(rest, "\n") {
			if more {
				below.WriteString("\n" + strings.Repeat(" ", indent) + shorten(further, screenWidth-indent))
			}
		}
		indent += c.width + len(gap)
	}
	return strings.TrimRight(line.String(), " ") + below.String()
}

func width(s string) int { return text.StringWidthWithoutEscSequences(s) }

// shorten cuts the middle out of a text, since names tend to differ at their ends.
func shorten(s string, most int) string {
	if width(s) <= most {
		return s
	}
	// An indentation has a meaning, and stays.
	if rest := strings.TrimLeft(s, " "); rest != s && len(s)-len(rest) < most {
		return s[:len(s)-len(rest)] + shorten(rest, most-(len(s)-len(rest)))
	}
	runes := []rune(s)
	for keep := min(most, len(runes)) - 1; ; keep-- {
		short := string(runes[:keep/2]) + "…" + string(runes[len(runes)-(keep+1)/2:])
		if width(short) <= most || keep <= 0 {
			return short
		}
	}
}
