package export

import (
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Unfinished gives the warning about ranks that did not finish, if there are any.
func Unfinished(ranks []trace.Rank) []string {
	if len(ranks) == 0 {
		return nil
	}
	return []string{units.Numbered("rank", slices.Sorted(slices.Values(ranks))) + " did not finish, and a call that never returned has no time or bytes"}
}
