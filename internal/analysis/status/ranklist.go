package status

import (
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// RankList is a set of ranks. It shares its parts with others, so that N ranks which each wait for N take
// no more than N entries until somebody asks for them.
type RankList struct{ parts []part }

// part is a beginning of a list that is shared.
type part struct {
	ranks []trace.Rank
	// but is left out if skips is set: a rank does not wait for itself as a member of a group.
	but   trace.Rank
	skips bool
}

func listOf(ranks ...trace.Rank) RankList {
	if len(ranks) == 0 {
		return RankList{}
	}
	return RankList{[]part{{ranks: ranks}}}
}

func (l RankList) without(rank trace.Rank) RankList {
	parts := slices.Clone(l.parts)
	for i := range parts {
		parts[i].but, parts[i].skips = rank, true
	}
	return RankList{parts}
}

// Add joins another list to this one.
func (l *RankList) Add(other RankList) { l.parts = append(l.parts, other.parts...) }

// Empty reports whether nothing has been added.
func (l RankList) Empty() bool { return len(l.parts) == 0 }

// Ranks returns the ranks, ascending and never nil. It reads a shared list once, however often it was added.
func (l RankList) Ranks() []trace.Rank {
	merged := map[*trace.Rank]part{}
	for _, p := range l.parts {
		if other, seen := merged[&p.ranks[0]]; seen {
			p.skips = p.skips && other.skips && p.but == other.but
			p.ranks = p.ranks[:max(len(p.ranks), len(other.ranks))]
		}
		merged[&p.ranks[0]] = p
	}
	all := []trace.Rank{}
	for _, p := range merged {
		for _, rank := range p.ranks {
			if !p.skips || rank != p.but {
				all = append(all, rank)
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
