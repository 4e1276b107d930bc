package waits

import (
	"cmp"
	"slices"
	"time"
)

// The work of a loop's first pass lies between other calls than that of the rest, but it is the same code, and one fix mends
// both. So a Between is taken for another that ends at the same call, if it is much rarer and about as long.

// stretches sums up the visits to a Between.
type stretches struct {
	count          int64
	total, longest time.Duration
}

func (s *stretches) add(more stretches) {
	s.count, s.total, s.longest = s.count+more.count, s.total+more.total, max(s.longest, more.longest)
}

func (s stretches) isFirstPassOf(loop stretches) bool {
	return 2*s.count <= loop.count && s.longest <= 2*loop.longest && 2*s.longest >= loop.total/time.Duration(loop.count)
}

func (j *job) joinFirstPasses() {
	var threads []*thread
	sums := map[*Activity]stretches{}
	for _, r := range j.readings {
		for _, t := range r.threads {
			for slot, more := range t.stretches {
				if sum := sums[t.activities[slot]]; more.count > 0 {
					sum.add(more)
					sums[t.activities[slot]] = sum
				}
			}
			threads, t.stretches = append(threads, t), nil
		}
	}
	ways := map[*Activity][]*Activity{} // to each call, commonest first
	for a := range sums {
		ways[a.next] = append(ways[a.next], a)
	}
	delete(ways, nil)
	for _, all := range ways {
		slices.SortFunc(all, func(a, b *Activity) int {
			return cmp.Or(cmp.Compare(sums[b].count, sums[a].count), cmp.Compare(a.Name, b.Name))
		})
	}
	for _, t := range threads {
		t.rename(func(a *Activity) *Activity {
			const mostTried = 8
			for _, loop := range ways[a.next][:min(len(ways[a.next]), mostTried)] {
				if sums[a].isFirstPassOf(sums[loop]) {
					return loop
				}
			}
			return a
		})
	}
}

// rename gives slots that come to have one activity one account too.
func (t *thread) rename(to func(*Activity) *Activity) {
	first := map[*Activity]int32{}
	t.accountOf = make([]int32, len(t.activities))
	for slot, a := range t.activities {
		a = to(a)
		if _, known := first[a]; !known {
			first[a] = int32(slot)
		}
		t.activities[slot], t.accountOf[slot] = a, first[a]
	}
}
