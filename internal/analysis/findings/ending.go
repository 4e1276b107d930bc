package findings

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

func missingRanks(p *profile.Profile) []Finding {
	if len(p.Missing) == 0 {
		return nil
	}
	lacking, advice := "recording", "Check that every rank starts under rankscope, and that every host can write to the run folder."
	if p.FromEvents() {
		lacking = "trace"
	}
	if p.EventsOnly {
		advice = "Check that all of the trace's files were copied."
	}
	return finding("missing_ranks", p.Missing[0],
		fmt.Sprintf("There is no %s of %s, so all figures cover only %d of the job's %d ranks.",
			lacking, units.Numbered("rank", p.Missing), len(p.Ranks), p.Definitions.Ranks),
		advice)
}

var fates = map[trace.State]string{
	trace.Died:       "died",
	trace.Exited:     "exited without MPI_Finalize",
	trace.Running:    "running",
	trace.Unfinished: "dead or still running on another host",
}

// whereabouts is what unfinished ranks are grouped by.
type whereabouts struct {
	state  trace.State
	key    profile.Key
	known  bool
	inside bool
}

type rankGroup struct {
	whereabouts
	ranks  []trace.Rank
	latest time.Time // when the last of them got there
}

func groupUnfinished(p *profile.Profile) []*rankGroup {
	var groups []*rankGroup
	index := map[whereabouts]*rankGroup{}
	for _, rank := range p.Ranks {
		if rank.State == trace.Finished {
			continue
		}
		w := whereabouts{state: rank.State}
		if rank.Last != nil {
			w.key, w.known, w.inside = profile.Key{Region: rank.Last.Region, Site: rank.Last.Site}, true, rank.Last.Inside
		}
		if index[w] == nil {
			index[w] = &rankGroup{whereabouts: w}
			groups = append(groups, index[w])
		}
		index[w].ranks = append(index[w].ranks, rank.Rank)
		if rank.LastAt.After(index[w].latest) {
			index[w].latest = rank.LastAt
		}
	}
	// A rank that aborted, or stopped outside MPI, is the likelier cause; the others were waiting for it.
	suspicion := func(g *rankGroup) int {
		switch {
		case g.known && p.Regions[g.key.Region].Name == "MPI_Abort":
			return 2
		case !g.inside:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(groups, func(a, b *rankGroup) int { return suspicion(b) - suspicion(a) })
	return groups
}

// fate writes "died in MPI_Recv at app.c:7".
func (g *rankGroup) fate(p *profile.Profile) string {
	text := fates[g.state]
	if !g.known {
		return text
	}
	where, verb := ", outside MPI after ", "left"
	if g.inside {
		where, verb = " in ", "entered"
	}
	text += where + describe(p, g.key)
	// A launcher takes a moment to end a job, so a short time says nothing.
	if until := p.LivedUntil(g.state); !until.IsZero() && until.Sub(g.latest) > 2*time.Second {
		when := map[trace.State]string{trace.Running: "ago", trace.Died: "before the job ended"}[g.state]
		text += fmt.Sprintf(", %s %s %s", verb, units.Duration(until.Sub(g.latest)), when)
	}
	return text
}

func unfinishedRanks(p *profile.Profile) []Finding {
	const mostGroups = 6
	groups := groupUnfinished(p)
	if len(groups) == 0 {
		return nil
	}
	opening := whoIsUnfinished(p)
	sentences := []string{opening + "."}
	for _, group := range groups[:min(len(groups), mostGroups)] {
		sentences = append(sentences, fmt.Sprintf("%s: %s.", units.Capital(units.Numbered("rank", group.ranks)), group.fate(p)))
	}
	if len(groups) == 1 {
		sentences = []string{fmt.Sprintf("%s: %s.", opening, groups[0].fate(p))}
		if rest, running := strings.CutPrefix(groups[0].fate(p), fates[trace.Running]); running {
			sentences = []string{opening + rest + "."}
		}
	}
	if len(groups) > mostGroups {
		sentences = append(sentences, "`--by rank --format csv` shows where the others were.")
	}
	if p.EventsOnly && !slices.ContainsFunc(groups, func(g *rankGroup) bool { return g.known }) {
		return finding("unfinished_ranks", groups[0].ranks[0], opening+".", "The figures hold the calls that reached the trace's files, "+
			"which need not be the last that were made.", "`rankscope run` keeps every call of a job that is killed, and shows where it stopped.")
	}
	return finding("unfinished_ranks", groups[0].ranks[0], append(sentences, whatUnfinishedRanksShow(p),
		"`rankscope status RUN` shows who waits for whom, and names a deadlock or the rank that died first.")...)
}

func whoIsUnfinished(p *profile.Profile) string {
	var parts []string
	if ended := p.RanksWhere(func(r profile.Rank) bool { return r.State != trace.Finished && r.State != trace.Running }); len(ended) > 0 {
		parts = append(parts, units.Numbered("rank", ended)+" did not finish")
	}
	if live := p.RanksWhere(func(r profile.Rank) bool { return r.State == trace.Running }); len(live) == 1 {
		parts = append(parts, units.Numbered("rank", live)+" is still running")
	} else if len(live) > 1 {
		parts = append(parts, units.Numbered("rank", live)+" are still running")
	}
	return units.Capital(strings.Join(parts, ", and "))
}

func whatUnfinishedRanksShow(p *profile.Profile) string {
	switch {
	case p.Range == nil:
		return "The figures hold every call up to there; one that had not returned is counted without its time."
	case slices.ContainsFunc(p.Ranks, func(r profile.Rank) bool { return r.State != trace.Finished && r.BreaksOff }):
		return "A call that had not returned is counted without its time."
	}
	return "That was after this range."
}
