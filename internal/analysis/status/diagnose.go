package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// diagnosis is a status in the making.
type diagnosis struct {
	*job
	s        *Status
	roles    []Role
	possible [][]trace.Rank // cycles
}

func (j *job) diagnose(chosen trace.RankSet, now time.Time) *Status {
	s := &Status{Definitions: j.Definitions}
	d := diagnosis{job: j, s: s, roles: make([]Role, len(j.ranks))}
	if j.EventsOnly {
		d.explainOtherTool()
	} else {
		d.findCycles()
		s.DiedFirst = j.firstDeath(len(s.Cycles) > 0)
		s.Live = slices.ContainsFunc(j.ranks, func(r rank) bool { return r.live() })
		d.explain(now)
	}
	for id := range j.ranks {
		if r := &j.ranks[id]; chosen.Contains(r.Rank) {
			s.Positions = append(s.Positions, r.position(d.roles[id]))
		}
	}
	s.Warnings = j.warnings()
	return s
}

func (d *diagnosis) findCycles() {
	stuck := d.stuck(proven)
	d.s.Cycles = d.cycles(stuck)
	for id := range d.ranks {
		if stuck[id] && d.ranks[id].State != trace.Finished {
			d.roles[id] = HeldUp
		}
	}
	for _, id := range slices.Concat(d.s.Cycles...) {
		d.roles[id] = OnCycle
	}
	// A doubtful cycle through a proven one would only blur it.
	for _, cycle := range d.cycles(d.stuck(possible)) {
		if !slices.ContainsFunc(cycle, func(id trace.Rank) bool { return d.roles[id] != 0 }) {
			d.possible = append(d.possible, cycle)
			for _, id := range cycle {
				d.roles[id] = OnPossibleCycle
			}
		}
	}
	d.s.HeldUp = d.ranksWhere(func(r *rank) bool { return d.roles[r.Rank] == HeldUp })
	d.s.Possible = d.ranksWhere(func(r *rank) bool { return d.roles[r.Rank] == OnPossibleCycle })
}

func (j *job) cycles(stuck []bool) [][]trace.Rank {
	var cycles [][]trace.Rank
	index := map[int32]int{}
	for id, knot := range j.knots(stuck)[:len(j.ranks)] {
		if knot == 0 {
			continue
		}
		if _, seen := index[knot]; !seen {
			index[knot], cycles = len(cycles), append(cycles, nil)
		}
		cycles[index[knot]] = append(cycles[index[knot]], trace.Rank(id))
	}
	slices.SortStableFunc(cycles, func(a, b []trace.Rank) int { return cmp.Compare(len(b), len(a)) })
	return cycles
}

func (j *job) ranksWhere(test func(*rank) bool) []trace.Rank {
	var ranks []trace.Rank
	for id := range j.ranks {
		if test(&j.ranks[id]) {
			ranks = append(ranks, trace.Rank(id))
		}
	}
	return ranks
}

func (j *job) inState(state trace.State) []trace.Rank {
	return j.ranksWhere(func(r *rank) bool { return r.State == state })
}

func (r *rank) position(role Role) Position {
	p := Position{Rank: r.Rank, State: r.State, Host: r.Host, Role: role, Place: Place{Region: trace.NoRegion, Site: trace.NoSite}}
	if len(r.threads) > 0 {
		p.Place = r.threads[0].Place
	}
	if len(r.threads) > 1 {
		p.Waiting = RankList{}
		for _, t := range r.threads {
			if !p.Waiting.Empty() && !t.Waiting.Empty() {
				p.Needs = NeedsSome
			}
			p.Waiting.Add(t.Waiting)
			p.Needs = cmp.Or(p.Needs, t.Needs)
			p.Threads = append(p.Threads, t.Place)
		}
		slices.SortFunc(p.Threads, func(a, b Place) int { return a.Thread - b.Thread })
	}
	return p
}

func (j *job) warnings() []string {
	var files profile.TraceWarnings
	for _, err := range j.failures {
		files.Damage = append(files.Damage, fmt.Sprintf("a rank is left out: %v", err))
	}
	for id := range j.ranks {
		if r := &j.ranks[id]; r.State != "" {
			files.Add(&r.Process)
		}
	}
	all := slices.Concat(j.Definitions.Warnings, j.absent, files.Lines())
	onRanks := func(text string, test func(*rank) bool) {
		if ranks := j.ranksWhere(func(r *rank) bool { return len(r.threads) > 0 && test(r) }); len(ranks) > 0 {
			all = append(all, units.Numbered("rank", ranks)+": "+text)
		}
	}
	onRanks("the file system could not map files, so the position is that of the last periodic write, and proves no deadlock",
		func(r *rank) bool { return r.Gaps.Stale })
	onRanks("the process is suspended, by a signal or a debugger", func(r *rank) bool { return r.Suspended })
	onRanks("not all open requests, communicators and locks were recorded, so some waits may not be shown",
		func(r *rank) bool { return r.Pending.Unlisted && !j.EventsOnly })
	return all
}
