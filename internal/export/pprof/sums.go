package pprof

import (
	"sync"

	"github.com/rankscope/rankscope/internal/trace"
)

// sums gathers all ranks' samples. When there are too many it halves the number of groups of ranks. Since samples
// only ever come, the width that this ends with does not depend on the order of the ranks.
type sums struct {
	lock sync.Mutex
	*tree
	samples map[sampleKey]values
	most    int
	width   trace.Rank // of a group
	ranks   []trace.Rank

	begin, end                      trace.Time
	unfinished, gappy, unsized, cut []trace.Rank
}

type sampleKey struct {
	group trace.Rank // the lowest rank that it could have
	stack int32
}

func newSums(most int) *sums {
	return &sums{tree: newTree(), samples: map[sampleKey]values{}, most: most, width: 1, begin: trace.EndOfTime}
}

func (s *sums) add(r *rankSums) error {
	s.lock.Lock()
	defer s.lock.Unlock()
	p := r.process
	shared := make([]int32, len(r.stacks))
	for i := root + 1; i < len(r.stacks); i++ {
		next := r.stacks[i].step
		next.parent = shared[next.parent]
		if shared[i] = s.extend(next); r.values[i] != (values{}) {
			s.addSample(sampleKey{p.Rank, shared[i]}, r.values[i])
		}
	}
	if s.full() {
		return errManyStacks
	}
	s.note(r)
	for len(s.samples) > s.most && s.hasSeveralGroups() {
		narrow := s.samples
		s.samples, s.width = map[sampleKey]values{}, 2*s.width
		for key, v := range narrow {
			s.addSample(key, v)
		}
	}
	return nil
}

func (s *sums) groupOf(rank trace.Rank) trace.Rank { return rank - rank%s.width }

func (s *sums) hasSeveralGroups() bool {
	for _, rank := range s.ranks {
		if s.groupOf(rank) != s.groupOf(s.ranks[0]) {
			return true
		}
	}
	return false
}

func (s *sums) addSample(key sampleKey, v values) {
	key.group = s.groupOf(key.group)
	v.add(s.samples[key])
	s.samples[key] = v
}

func (s *sums) note(r *rankSums) {
	p := r.process
	noteIf := func(applies bool, list *[]trace.Rank) {
		if applies {
			*list = append(*list, p.Rank)
		}
	}
	s.ranks = append(s.ranks, p.Rank)
	noteIf(p.State != trace.Finished, &s.unfinished)
	noteIf(p.Gaps.Lost || p.Gaps.Stale, &s.gappy)
	noteIf(len(p.Unsized) > 0 || p.Gaps.UnsizedReceives > 0, &s.unsized)
	noteIf(r.tree.cut, &s.cut)
	if p.Begin < p.End {
		s.begin, s.end = min(s.begin, p.Begin), max(s.end, p.End)
	}
}
