package rma

import (
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// joinWindows puts the ranks' parts together.
func (j *job) joinWindows() {
	byObject := map[trace.ObjectID]*Window{}
	for _, r := range j.readings {
		for _, part := range r.parts {
			w := byObject[part.object]
			if w == nil || w.Parts[len(w.Parts)-1].Rank == part.Rank { // or it is used after being freed
				w = &Window{ID: len(j.windows)}
				j.windows = append(j.windows, w)
				if byObject[part.object] == nil {
					byObject[part.object] = w
				}
			}
			part.window, w.Parts = w, append(w.Parts, part)
			if w.MadeBy == 0 {
				w.MadeBy = part.madeBy
			}
			w.Uncorrected = w.Uncorrected || r.clock != j.byRank[w.Parts[0].Rank].clock
		}
	}
	var everyone []trace.Rank
	for _, w := range j.windows {
		if w.Members = j.Groups[w.Parts[0].object].Members; len(w.Members) == 0 && w.MadeBy != 0 {
			w.Members = j.membersOf(w)
		}
		if len(w.Members) == 0 {
			for len(everyone) < j.Definitions.Ranks {
				everyone = append(everyone, trace.Rank(len(everyone)))
			}
			w.Members = everyone
		}
		j.prepareFences(w)
	}
}

// membersOf goes by what each rank noted at the creation. If those notes do not fit together, it gives the users.
func (j *job) membersOf(w *Window) []trace.Rank {
	members := slices.Repeat([]trace.Rank{trace.NoRank}, min(max(int(w.Parts[0].among), 0), j.Definitions.Ranks))
	for _, part := range w.Parts {
		if part.madeBy == 0 || part.place < 0 || int(part.place) >= len(members) || members[part.place] != trace.NoRank {
			members = members[:0]
			for _, part := range w.Parts {
				members = append(members, part.Rank)
			}
			return members
		}
		members[part.place] = part.Rank
	}
	return members
}

// tellClocksApart numbers the clocks that nothing has brought onto the first rank's.
func (j *job) tellClocksApart() {
	byHost := map[string]int{}
	for i, r := range j.readings {
		if r.Clock.Method != trace.Unmeasured && r.Clock.Method != trace.TimeOfDay {
			continue
		}
		if r.Host == "" || byHost[r.Host] == 0 {
			byHost[r.Host] = i + 1
		}
		r.clock = byHost[r.Host]
	}
}
