package report

import (
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// This file has the cells and titles that the tables of several analyses use.

// titleIf keeps a column out of text, and leaves it in CSV.
func titleIf(shown bool, title string) string {
	if shown {
		return title
	}
	return ""
}

// cellIf marks a value as unknown, where onlyIf leaves the cell blank.
func cellIf(known bool, c cell) cell {
	if known {
		return c
	}
	return unknown
}

func onlyIf(applies bool, c cell) cell {
	if !applies {
		return cell{}
	}
	return c
}

func truth(is bool) cell { return words(strconv.FormatBool(is)) }

// spans writes ascending ranks in full, each run of them as its ends with a mark between.
func spans(ranks []trace.Rank, mark, separator string) string {
	var parts []string
	for first, last := range units.Runs(ranks) {
		parts = append(parts, units.Span(first, last, mark))
	}
	return strings.Join(parts, separator)
}

// allRanges writes ascending ranks as "0-3,7", leaving none out.
func allRanges(ranks []trace.Rank) string { return spans(ranks, "-", ",") }
