package waits

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// This file turns what the passes have counted for each lane and slot into a result.

func (s *sweep) gatherWaits(r *Result) {
	type key struct {
		pattern Pattern
		name    string
		site    trace.SiteID
	}
	for _, own := range s.ranks {
		if own == nil {
			continue
		}
		rank, index := Rank{Rank: own.rank, Chosen: own.chosen}, map[key]int{}
		for _, l := range own.lanes {
			if rank.Waiting += l.waited; !own.chosen {
				continue
			}
			r.Threads++
			r.Waiting, r.RankTime = r.Waiting+l.waited, r.RankTime+s.between(l.replay.begin, l.leave)
			for slot, waits := range l.sites {
				for _, w := range waits {
					call := l.activities[slot]
					i, known := index[key{w.pattern, call.Name, call.Site}]
					if !known {
						i, r.Sites = len(r.Sites), append(r.Sites, SiteWait{Pattern: w.pattern, Call: call, Rank: own.rank})
						index[key{w.pattern, call.Name, call.Site}] = i
					}
					for _, sum := range [...]*Amount{&r.Sites[i].Amount, &r.Patterns[w.pattern]} {
						sum.Count, sum.Time = sum.Count+w.count, sum.Time+w.time
					}
				}
			}
		}
		r.Ranks = append(r.Ranks, rank)
	}
	slices.SortStableFunc(r.Sites, func(a, b SiteWait) int { return cmp.Compare(b.Time, a.Time) })
}

// causeSum is a Cause before it is rounded.
type causeSum struct {
	Cause
	cost
}

func (c *costs) sumsOf(own *rank) (sums []causeSum) {
	type key struct {
		name, call string
		site       trace.SiteID
	}
	index := map[key]int{}
	for _, l := range own.lanes {
		for slot, all := range c.lanes[l.index].causes {
			for _, one := range all {
				cause := Cause{Rank: own.rank, Activity: l.activities[slot], Call: l.activities[one.call]}
				k := key{cause.Activity.Name, cause.Call.Name, cause.Call.Site}
				i, known := index[k]
				if !known {
					i, sums = len(sums), append(sums, causeSum{Cause: cause})
					index[k] = i
				}
				sum := &sums[i].cost
				sum.short, sum.long, sum.spent = sum.short+one.short, sum.long+one.long, sum.spent+one.spent
			}
		}
	}
	return sums
}

func (c *costs) gatherCauses(r *Result) {
	byName := map[string]cost{}
	var caused time.Duration
	for _, rank := range r.Ranks {
		for _, sum := range c.sumsOf(c.sweep.ranks[rank.Rank]) {
			if sum.ShortTerm, sum.LongTerm = rounded(sum.short), rounded(max(sum.long, 0)); sum.Time() > 0 {
				r.Causes, caused = append(r.Causes, sum.Cause), caused+sum.Time()
			}
			all := byName[sum.Activity.Name]
			byName[sum.Activity.Name] = cost{short: all.short + sum.short, spent: all.spent + sum.spent}
		}
	}
	byTime := func(a, b Cause) int { return cmp.Compare(b.Time(), a.Time()) }
	// The largest cause takes the errors of rounding, so that the times add up exactly.
	if slices.SortStableFunc(r.Causes, byTime); len(r.Causes) > 0 {
		first := &r.Causes[0]
		if first.ShortTerm += r.Waiting - caused - rounded(c.unexplained); first.ShortTerm < 0 {
			first.ShortTerm, first.LongTerm = 0, max(first.Time(), 0)
		}
		slices.SortStableFunc(r.Causes, byTime)
	}
	r.Unexplained = r.Waiting
	for _, cause := range r.Causes {
		r.Unexplained -= cause.Time()
		r.rank(cause.Rank).Caused += cause.Time()
	}
	r.Top = c.sweep.topCauses(r.Causes)
	for _, top := range r.Top {
		top.MayBeNoise = c.sweep.mayBeNoise(r, top)
		if all := byName[top.Name]; all.spent > 0 {
			top.excess = min(all.short/all.spent, 1)
		}
	}
}

func (r *Result) rank(rank trace.Rank) *Rank {
	i, _ := slices.BinarySearchFunc(r.Ranks, rank, func(r Rank, rank trace.Rank) int { return cmp.Compare(r.Rank, rank) })
	return &r.Ranks[i]
}

func (s *sweep) isDoubtful(a *Activity) bool {
	return a.Kind == Untraced || a.Kind == InCall && (s.function(a.Region).initialises || s.missesWaits())
}

// missesWaits reports whether so many receives were left out that time in MPI may well be waiting. A killed run leaves a few.
func (s *sweep) missesWaits() bool {
	const oneIn = 20
	return s.counts.UnmatchedReceives > 0 && oneIn*s.counts.UnmatchedReceives > s.counts.Matched
}

func (s *sweep) topCauses(causes []Cause) (top []*TopCause) {
	byName := map[string]*TopCause{}
	for _, c := range causes {
		if byName[c.Activity.Name] == nil {
			top = append(top, &TopCause{Name: c.Activity.Name, Kind: c.Activity.Kind, Doubtful: s.isDoubtful(c.Activity)})
			byName[c.Activity.Name] = top[len(top)-1]
		}
		byName[c.Activity.Name].Time += c.Time()
	}
	slices.SortStableFunc(top, func(a, b *TopCause) int { return cmp.Compare(b.Time, a.Time) })
	top = top[:min(len(top), scenarios)]
	for _, t := range top {
		byRank, byCall := map[trace.Rank]time.Duration{}, map[string]time.Duration{}
		for _, c := range causes {
			if c.Activity.Name != t.Name {
				continue
			}
			byRank[c.Rank] += c.Time()
			if byCall[c.Call.Name] += c.Time(); t.Call == nil || byCall[c.Call.Name] > byCall[t.Call.Name] {
				t.Call = c.Call
			}
		}
		t.Shares = sharesOf(byRank)
	}
	return top
}

func sharesOf(byRank map[trace.Rank]time.Duration) (shares []Share) {
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		if byRank[rank] > 0 {
			shares = append(shares, Share{rank, byRank[rank]})
		}
	}
	slices.SortStableFunc(shares, func(a, b Share) int { return cmp.Compare(b.Time, a.Time) })
	return shares
}

func (c *costs) gatherPath(r *Result) {
	type sum struct {
		PathActivity
		busy       float64
		own, most  time.Duration // on the path: of the rank in hand, and of Rank
		rankInHand trace.Rank
	}
	s, byName := c.sweep, map[string]*sum{}
	var order []*sum
	for _, l := range s.lanes {
		for slot, a := range l.activities {
			p := byName[a.Name]
			if p == nil {
				p = &sum{PathActivity: PathActivity{Activity: a}}
				byName[a.Name], order = p, append(order, p)
			}
			if p.rankInHand != l.rank.rank {
				p.rankInHand, p.own = l.rank.rank, 0
			}
			onPath := c.lanes[l.index].onPath[slot]
			p.Time, p.own, p.busy = p.Time+onPath, p.own+onPath, p.busy+float64(l.ledger.accounts[slot].total)
			if p.own > p.most {
				p.Rank, p.most = l.rank.rank, p.own
			}
			r.CriticalPath.Length += onPath
			if onPath > 0 {
				r.rank(l.rank.rank).OnPath += onPath
			}
		}
	}
	for _, p := range order {
		if p.Mean = rounded(p.busy / float64(s.traced)); p.Time > 0 {
			r.CriticalPath.Profile = append(r.CriticalPath.Profile, p.PathActivity)
		}
	}
	slices.SortStableFunc(r.CriticalPath.Profile, func(a, b PathActivity) int { return cmp.Compare(b.Time, a.Time) })
	r.CriticalPath.EndRank, r.CriticalPath.EndsAtFinalize = s.last.lane.rank.rank, s.last.lane.rank.finalises
}

// working runs from the first return from MPI_Init to the last entry into MPI_Finalize.
func (s *sweep) working() span {
	begin := s.replay.working
	for _, l := range s.lanes {
		begin = min(begin, s.clamp(l.replay.working))
	}
	return span{begin, s.replay.working}
}

// efficiency compares the ranks' time outside MPI with the real run and with that on an ideal network.
func (s *sweep) efficiency() *Efficiency {
	var all, most float64
	for _, own := range s.ranks {
		if own == nil {
			continue
		} else if len(own.lanes) > 1 || own.calls == 0 {
			return nil // time in MPI need not be time lost
		}
		useful := float64(own.lanes[0].replay.useful)
		all, most = all+useful, max(most, useful)
	}
	real, ideal := s.replay.window, s.replay.idealWindow
	if most <= 0 || ideal <= 0 || s.gapped || s.missesWaits() {
		return nil
	}
	return &Efficiency{all / float64(s.traced) / most, min(most/ideal, 1), min(ideal/real, 1)}
}
