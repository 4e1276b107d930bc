package report

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// This file has what the page's figures share: their axis of ranks, and lengths.

// groups are runs of neighbouring ranks, each of which has one row or column in a figure.
type groups [][]trace.Rank

func groupsOf(ranks []trace.Rank, most int) groups {
	return slices.Collect(slices.Chunk(ranks, (len(ranks)+most-1)/most))
}

// chosenRanks includes those that are missing, so that figures show a gap for them.
func chosenRanks(p *profile.Profile) []trace.Rank {
	ranks := append(each(p.Ranks, func(r profile.Rank) trace.Rank { return r.Rank }), p.Missing...)
	slices.Sort(ranks)
	return ranks
}

func isMissing(p *profile.Profile, rank trace.Rank) bool {
	_, missing := slices.BinarySearch(p.Missing, rank)
	return missing
}

// of finds the group that has a rank.
func (g groups) of(rank trace.Rank) int {
	i, _ := slices.BinarySearchFunc(g, rank, func(group []trace.Rank, rank trace.Rank) int { return int(group[len(group)-1] - rank) })
	return i
}

func (g groups) name(i int) string {
	first, last := g[i][0], g[i][len(g[i])-1]
	switch {
	case first == last:
		return fmt.Sprint(first)
	case int(last-first) >= len(g[i]): // some between them were not chosen
		return fmt.Sprintf("%d…%d", first, last)
	}
	return fmt.Sprintf("%d-%d", first, last)
}

// note says that ranks are grouped, if they are.
func (g groups) note(format string) []string {
	if len(g[0]) == 1 {
		return nil
	}
	size := units.Plural(len(g[0]), "rank")
	if len(g[len(g)-1]) < len(g[0]) {
		size = "up to " + size
	}
	return []string{fmt.Sprintf(format, size)}
}

// tick is a label on an axis.
type tick struct {
	Label string
	At    percent
}

// percent is a length in a figure, given as a share of 1.
type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", 100*float64(p)) }

// ticks labels some of the groups with their first ranks.
func (g groups) ticks(most int) (ticks []tick) {
	step := 1
	for step*most < len(g) {
		step *= 2
	}
	for i := 0; i < len(g); i += step {
		ticks = append(ticks, tick{fmt.Sprint(g[i][0]), percent((float64(i) + 0.5) / float64(len(g)))})
	}
	return ticks
}
