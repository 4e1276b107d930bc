package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/units"
)

func (s screen) matching() {
	m := s.p.Matching
	if m == nil {
		return
	}
	text := units.Count(m.Matched) + " matched"
	if m.Doubtful > 0 {
		text += fmt.Sprintf(" (%s in doubt, after something that the trace does not show)", units.Count(m.Doubtful))
	}
	text += fmt.Sprintf("; %s and %s unmatched", units.Plural(m.UnmatchedSends, "send"), units.Plural(m.UnmatchedReceives, "receive"))
	if m.Backwards > 0 {
		text += fmt.Sprintf("; by the clocks, %s arrived before being sent", units.Count(m.Backwards))
	}
	s.longFact("Messages", text)
	s.longFact("Collectives", fmt.Sprintf("%s matched; %s with a member missing; %s with calls that disagree",
		units.Count(m.Collectives), units.Count(m.PartialCollectives), units.Count(m.MismatchedCollectives)))
}

type (
	// matchingJSON is all null where nothing was matched.
	matchingJSON struct {
		Matched     *int64      `json:"matched_messages"`
		Sends       *int64      `json:"unmatched_sends"`
		Receives    *int64      `json:"unmatched_receives"`
		Causes      []causeJSON `json:"unmatched_causes"`
		Doubtful    *int64      `json:"doubtful_messages"`
		Backwards   *int64      `json:"backward_messages"`
		Collectives *int64      `json:"matched_collectives"`
		Partial     *int64      `json:"partial_collectives"`
		Mismatched  *int64      `json:"mismatched_collectives"`
	}
	causeJSON struct {
		Cause    string `json:"cause"`
		Sends    int64  `json:"sends"`
		Receives int64  `json:"receives"`
	}
)

func matchingToJSON(m *match.Summary) matchingJSON {
	if m == nil {
		return matchingJSON{}
	}
	causes := []causeJSON{}
	for cause := range match.Cause(match.Causes) {
		if c := (causeJSON{cause.Word(), m.SendsByCause[cause], m.ReceivesByCause[cause]}); c.Sends+c.Receives > 0 {
			causes = append(causes, c)
		}
	}
	slices.SortStableFunc(causes, func(a, b causeJSON) int { return cmp.Compare(b.Sends+b.Receives, a.Sends+a.Receives) })
	return matchingJSON{&m.Matched, &m.UnmatchedSends, &m.UnmatchedReceives, causes, &m.Doubtful, &m.Backwards,
		&m.Collectives, &m.PartialCollectives, &m.MismatchedCollectives}
}
