package waits

import (
	"cmp"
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
	commonest := map[*Activity]*Activity{} // by the call at which it ends
	for a, sum := range sums {
		if b := commonest[a.next]; a.next != nil && (b == nil || cmp.Or(cmp.Compare(sum.count, sums[b].count), cmp.Compare(a.Name, b.Name)) > 0) {
			commonest[a.next] = a
		}
	}
	for _, t := range threads {
		t.rename(func(a *Activity) *Activity {
			if loop := commonest[a.next]; loop != nil && sums[a].isFirstPassOf(sums[loop]) {
				return loop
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
