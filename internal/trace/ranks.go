package trace

import (
	"fmt"
	"strconv"
	"strings"
)

// RankSet is a choice of ranks. The empty set stands for all.
type RankSet []rankRange

type rankRange struct{ first, last Rank }

// ParseRanks reads a list such as "0-3,7".
func ParseRanks(text string) (RankSet, error) {
	var set RankSet
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(strings.TrimSpace(from), 10, 31)
		last, errLast := strconv.ParseUint(strings.TrimSpace(to), 10, 31)
		if errFirst != nil || errLast != nil || first > last {
			return nil, fmt.Errorf("%q is not a rank or a rising range of ranks; write a list such as 0-3,7", part)
		}
		set = append(set, rankRange{Rank(first), Rank(last)})
	}
	return set, nil
}

// Contains reports whether a rank is chosen.
func (s RankSet) Contains(rank Rank) bool {
	for _, r := range s {
		if r.first <= rank && rank <= r.last {
			return true
		}
	}
	return len(s) == 0
}
