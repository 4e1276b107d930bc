package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/status"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// StatusText writes the verdict, the ranks grouped by where they are, and the findings.
func StatusText(w io.Writer, s *status.Status, colour bool) error {
	const mostGroups = 12
	out := newPage(w, Options{Colour: colour})
	for _, line := range wrap(s.Headline, screenWidth) {
		fmt.Fprintln(out, out.style.heading(line))
	}
	if s.Verdict == status.Finished {
		fmt.Fprintf(out, "For where the time went: rankscope report %s\n", ShellWords(s.Path))
		return out.Flush()
	}
	fmt.Fprintln(out)
	groups := groupPlaces(s)
	omitted := max(0, len(groups)-mostGroups)
	groupTable(s, groups[:len(groups)-omitted]).writeText(out, out.style, 0)
	if omitted > 0 {
		fmt.Fprintf(out, "… and %s; --ranks picks some ranks, and --format csv shows all.\n", units.Plural(omitted, "more place"))
	}
	if len(s.Findings) > 0 {
		out.findings(s.Findings)
	}
	return out.Flush()
}

// placeKey is what the ranks in one row have in common.
type placeKey struct {
	state          trace.State
	role           status.Role
	first          bool // to die
	region         trace.RegionID
	site           trace.SiteID
	inMPI, polling bool
	waiting        string
}

type placeGroup struct {
	placeKey
	ranks             []trace.Rank
	shortest, longest time.Duration
	awaited           status.RankList
	needs             status.Needs
}

// groupPlaces puts the likeliest causes first: a death, a cycle, ranks outside MPI, and then the smaller groups.
func groupPlaces(s *status.Status) []*placeGroup {
	const fewRanks = 12 // so many can each show their own peers
	var groups []*placeGroup
	index := map[placeKey]*placeGroup{}
	for _, p := range s.Positions {
		places := p.Threads
		if places == nil {
			places = []status.Place{p.Place}
		}
		for _, place := range places {
			key := placeKey{p.State, p.Role, s.DiedFirst != nil && s.DiedFirst.Rank == p.Rank,
				place.Region, place.Site, place.InMPI, place.Polling, ""}
			if len(s.Positions) <= fewRanks || p.Role == status.OnCycle && len(s.Cycles)*len(s.Cycles[0]) <= fewRanks/2 {
				key.waiting = allRanges(place.Waiting.Ranks())
			}
			g := index[key]
			if g == nil {
				g = &placeGroup{placeKey: key, shortest: place.For, needs: place.Needs}
				index[key], groups = g, append(groups, g)
			}
			if len(g.ranks) == 0 || g.ranks[len(g.ranks)-1] != p.Rank {
				g.ranks = append(g.ranks, p.Rank)
			}
			g.shortest, g.longest = min(g.shortest, place.For), max(g.longest, place.For)
			if g.awaited.Add(place.Waiting); g.needs != place.Needs {
				g.needs = ""
			}
		}
	}
	order := func(g *placeGroup) int {
		return slices.Index([]bool{g.first, g.role == status.OnCycle, g.role == status.OnPossibleCycle,
			!g.inMPI && g.region != trace.NoRegion, g.inMPI, true}, true)
	}
	slices.SortStableFunc(groups, func(a, b *placeGroup) int {
		return cmp.Or(order(a)-order(b), len(a.ranks)-len(b.ranks))
	})
	return groups
}

var roleNames = map[status.Role]string{status.OnCycle: "deadlocked", status.OnPossibleCycle: "deadlocked?", status.HeldUp: "held up"}

func groupTable(s *status.Status, groups []*placeGroup) table {
	text := func(title string, value func(*placeGroup) string) column[*placeGroup] {
		return column[*placeGroup]{title: title, left: true, value: func(g *placeGroup) cell { return words(value(g)) }}
	}
	return tableOf[*placeGroup]{rows: groups, columns: []column[*placeGroup]{
		text("Ranks", func(g *placeGroup) string { return briefRanges(g.ranks) }),
		text("State", func(g *placeGroup) string { return g.condition(s) }),
		text("Where", func(g *placeGroup) string { return g.where(s.Definitions) }),
		{title: "For", value: (*placeGroup).elapsed},
		text("Waiting for", func(g *placeGroup) string {
			ranks := g.awaited.Ranks()
			if len(ranks) > 1 && (g.needs == status.NeedsAny || g.needs == status.NeedsSome) {
				return string(g.needs) + " of " + briefRanges(ranks)
			}
			return briefRanges(ranks)
		}),
	}}
}

func (g *placeGroup) condition(s *status.Status) string {
	switch {
	case g.role != 0:
		return roleNames[g.role]
	case g.first && !s.DiedFirst.Basis.Certain():
		return string(g.state) + " first?"
	case g.first:
		return string(g.state) + " first"
	case g.state == trace.Unfinished && !s.EventsOnly:
		return "other host"
	}
	return cmp.Or(string(g.state), "no recording")
}

func (g *placeGroup) where(d *trace.Definitions) string {
	if g.region == trace.NoRegion {
		return unknown.text
	}
	text := d.Regions[g.region].Name
	if g.site != trace.NoSite {
		text += " at " + d.Frames(g.site)[0].Place()
	}
	switch {
	case g.polling:
		return "polling " + text
	case !g.inMPI:
		return "outside MPI, after " + text
	}
	return text
}

// elapsed gives a range only where the ranks differ by much.
func (g *placeGroup) elapsed() cell {
	switch {
	case g.longest == 0:
		return unknown
	case g.shortest < g.longest-g.longest/10:
		return cell{text: "up to " + units.Duration(g.longest)}
	}
	return duration(g.shortest)
}

// briefRanges fits a narrow column, with the number of ranks where it leaves some out.
func briefRanges(ranks []trace.Rank) string {
	const widest = 18
	text := allRanges(ranks)
	if len(text) <= widest {
		return text
	}
	total := fmt.Sprintf("… (%d)", len(ranks))
	return text[:strings.LastIndexByte(text[:widest-width(total)], ',')+1] + total
}
