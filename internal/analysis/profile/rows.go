package profile

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// rows sums rows rank by rank.
type rows map[Key]*growingRow

type growingRow struct {
	Row
	// leading counts the ranks, from the first on, that all had this row. So it is the position of the
	// first rank that did not.
	leading int
}

func newRow(key Key, first time.Duration, rank trace.Rank) growingRow {
	return growingRow{Row: Row{Key: key, Min: first, MinRank: rank, MaxRank: rank}}
}

func (row *growingRow) addRank(totals Totals, position int, rank trace.Rank) {
	row.Add(totals)
	if totals.Time < row.Min {
		row.Min, row.MinRank = totals.Time, rank
	}
	if totals.Time > row.Max {
		row.Max, row.MaxRank = totals.Time, rank
	}
	if row.leading == position {
		row.leading++
	}
}

func (row *growingRow) finished(ranks []Rank) Row {
	if row.leading < len(ranks) {
		row.Min, row.MinRank = 0, ranks[row.leading].Rank
	}
	row.Mean = row.Time / time.Duration(len(ranks))
	return row.Row
}

func (all rows) add(key Key, totals Totals, position int, rank trace.Rank) {
	if all[key] == nil {
		all[key] = new(newRow(key, totals.Time, rank))
	}
	all[key].addRank(totals, position, rank)
}

func (all rows) sorted(p *Profile) []Row {
	result := make([]Row, 0, len(all))
	for _, row := range all {
		result = append(result, row.finished(p.Ranks))
	}
	slices.SortFunc(result, p.compareRows)
	return result
}

func (p *Profile) compareRows(a, b Row) int {
	if order := cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(b.Calls, a.Calls)); order != 0 {
		return order
	}
	return compareKeys(p.Definitions, a.Key, b.Key)
}

// compareKeys goes by names, so that the order does not depend on how a format numbers its regions.
func compareKeys(d *trace.Definitions, a, b Key) int {
	return cmp.Or(strings.Compare(d.Regions[a.Region].Name, d.Regions[b.Region].Name), cmp.Compare(a.Site, b.Site))
}
