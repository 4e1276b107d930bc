package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

const (
	mostMatrixSide = 64
	heatLevels     = 6 // html.css has a colour for each
)

// matrixPlot has a row for each chosen sender, and a column for every rank of the job.
type matrixPlot struct {
	Rows, Columns int
	Width, Height int // in pixels
	From, To      []tick
	Cells         []heatCell
	Unknown       []int // the rows of which no rank was recorded
	Measure       string
	Least, Most   string
	Notes         []string
}

type heatCell struct {
	Row, Column, Level int
	Title              string
}

// matrixOf gives nil if there were no messages.
func matrixOf(p *profile.Profile) *matrixPlot {
	if len(p.Messages) == 0 {
		return nil
	}
	all := make([]trace.Rank, p.Definitions.Ranks)
	for i := range all {
		all[i] = trace.Rank(i)
	}
	from, to := groupsOf(chosenRanks(p), mostMatrixSide), groupsOf(all, mostMatrixSide)
	sums := make([]trace.Messages, len(from)*len(to))
	for _, pair := range p.Messages {
		sum := &sums[from.of(pair.From)*len(to)+to.of(pair.To)]
		sum.Count, sum.Bytes, sum.Unsized = sum.Count+pair.Count, sum.Bytes+pair.Bytes, sum.Unsized+pair.Unsized
	}
	side := min(56, 448/len(to))
	m := &matrixPlot{Rows: len(from), Columns: len(to), Width: side * len(to), Height: max(side*len(from), min(18*len(from), 144)),
		Measure: "Bytes sent", Notes: slices.Concat(from.note("Each row sums %s."), to.note("Each column sums %s."))}
	m.From, m.To = from.ticks(m.Height/18), to.ticks(m.Width/(12+8*len(fmt.Sprint(len(all)-1))))
	for row, ranks := range from {
		if !slices.ContainsFunc(ranks, func(rank trace.Rank) bool { return !isMissing(p, rank) }) {
			m.Unknown = append(m.Unknown, row)
		}
	}

	measure, write := func(s trace.Messages) int64 { return s.Bytes }, units.Bytes
	if slices.ContainsFunc(sums, func(s trace.Messages) bool { return s.Unsized > 0 }) {
		measure, write = func(s trace.Messages) int64 { return s.Count }, units.Count
		m.Measure, m.Notes = "Messages sent", append(m.Notes, "The colours count messages, since the sizes of some are unknown.")
	}
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for _, sum := range sums {
		if sum != (trace.Messages{}) {
			least, most = min(least, measure(sum)), max(most, measure(sum))
		}
	}
	if least > most { // in a range, cancellations took back all that was sent
		return nil
	}
	// A scale from zero keeps nearly equal amounts alike. Only amounts far apart need logarithms.
	place := func(n int64) float64 { return float64(n) / float64(max(most, 1)) }
	m.Least, m.Most = "0", write(most)
	if floor := max(least, 1); most/100 >= floor {
		place = func(n int64) float64 {
			return math.Log(float64(max(n, floor))/float64(floor)) / math.Log(float64(most)/float64(floor))
		}
		m.Least, m.Measure = write(floor), m.Measure+", on a log scale"
	}
	for i, sum := range sums {
		if sum == (trace.Messages{}) {
			continue
		}
		row, column := i/len(to), i%len(to)
		title := fmt.Sprintf("%s → %s: %s", from.name(row), to.name(column), units.Plural(sum.Count, "message"))
		if bytes := knownSize(sum.Bytes, sum.Unsized); bytes != unknown {
			title += ", " + bytes.text
		}
		m.Cells = append(m.Cells, heatCell{row, column, min(max(int(place(measure(sum))*heatLevels), 0), heatLevels-1), title})
	}
	return m
}
