package waits

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// This file works out a simulation's waits, delay costs and critical path by their definitions, slowly and from the calls
// themselves. It shares nothing with the analysis.

// waitState lasts from the entry into a call to that into a late one.
type waitState struct {
	*call
	late    *call
	pattern string
	root    *part   // of the collective, if all its members wait for the same
	handed  float64 // by later waits
}

func (w *waitState) length() int64 { return w.late.enter - w.enter }

var referencePatterns = map[string]string{"receive": "late_sender", "Barrier": "wait_at_barrier", "Finalize": "wait_at_barrier",
	"Allreduce": "wait_at_n_x_n", "Bcast": "late_broadcast", "Reduce": "early_reduce", "Scan": "early_scan"}

func waitOf(c *call) *waitState {
	if c.name == "MPI_Testall" {
		return nil
	}
	w := &waitState{call: c, late: c}
	for _, p := range c.ends {
		for _, needed := range p.needs() {
			if p.name != "ssend" && needed.enter > w.late.enter {
				if w.late, w.pattern, w.root = needed, referencePatterns[p.name], p.root; p.name == "Reduce" || p.name == "Scan" {
					w.root = nil
				}
			}
		}
	}
	if w.late != c {
		return w
	}
	for _, p := range c.ends {
		if p.name == "send" || p.name == "ssend" {
			if posted := p.all[1].posted; posted.enter > w.late.enter && posted.enter < c.leave {
				w.late, w.pattern = posted, "late_receiver"
			}
		}
	}
	if w.late != c {
		return w
	}
	return nil
}

type reference struct {
	*simulation
	waits []*waitState // from last to first
}

func referenceOf(s *simulation) reference {
	r := reference{simulation: s}
	for _, c := range slices.Concat(s.calls...) {
		if w := waitOf(c); w != nil {
			r.waits = append(r.waits, w)
		}
	}
	slices.SortFunc(r.waits, func(a, b *waitState) int { return cmp.Compare(b.late.enter, a.late.enter) })
	return r
}

// patterns does not divide waits in the wrong order by their source.
func (r reference) patterns() times {
	all := times{}
	for _, w := range r.waits {
		all.add(time.Duration(w.length()), "%s on %d", w.pattern, w.rank)
		overtook := func(later *call) bool {
			return slices.ContainsFunc(later.ends, func(p *part) bool { return p.name == "receive" && p.all[0].posted.enter < w.late.enter })
		}
		if own := r.calls[w.rank]; w.pattern == "late_sender" && slices.ContainsFunc(own[slices.Index(own, w.call)+1:], overtook) {
			all.add(time.Duration(w.length()), "wrong_order on %d", w.rank)
		}
	}
	for _, c := range slices.Concat(r.calls...) {
		if c.name == "MPI_Barrier" || c.name == "MPI_Allreduce" {
			latest, earliest := c.enter, c.leave
			for _, member := range c.ends[0].all {
				latest, earliest = max(latest, member.posted.enter), min(earliest, member.posted.leave)
			}
			all.add(time.Duration(max(0, c.leave-max(earliest, min(latest, c.leave)))), "completion on %d", c.rank)
		}
	}
	return all
}

// during gives a rank's time by name between two moments, and its waits.
func (r reference) during(rank int, from, until int64) (spent times, waits []*waitState) {
	spent = times{}
	for _, c := range r.calls[rank] {
		spent[c.name] += time.Duration(max(min(c.leave, until)-max(c.enter, from), 0))
	}
	for _, w := range r.waits {
		if w.rank == rank && w.enter >= from && w.late.enter <= until {
			spent[w.name], waits = spent[w.name]-time.Duration(w.length()), append(waits, w)
		}
	}
	return spent, waits
}

// met gives the end of the latest wait before w of one of its two ranks for the other, or of both in one collective.
func (r reference) met(w *waitState) int64 {
	for _, earlier := range r.waits {
		present := []int{earlier.rank, earlier.late.rank}
		for _, other := range r.waits {
			if other.root != nil && other.root == earlier.root {
				present = append(present, other.rank)
			}
		}
		if earlier.late.enter <= w.enter && slices.Contains(present, w.rank) && slices.Contains(present, w.late.rank) {
			return earlier.late.enter
		}
	}
	return 0
}

func (r reference) costs() map[string]float64 {
	costs := map[string]float64{}
	for _, w := range r.waits {
		from := r.met(w)
		own, _ := r.during(w.rank, from, w.late.enter)
		delays, inherited := r.during(w.late.rank, from, w.late.enter)
		var sum float64
		for name := range delays {
			delays[name] = max(delays[name]-own[name], 0)
			sum += float64(delays[name])
		}
		for _, earlier := range inherited {
			sum += float64(earlier.length())
		}
		short, long := min(1, float64(w.length())/sum), w.handed/sum
		for name, d := range delays {
			costs[fmt.Sprintf("%s on %d", name, w.late.rank)] += short * float64(d)
			costs[fmt.Sprintf("%s on %d, later", name, w.late.rank)] += long * float64(d)
		}
		for _, earlier := range inherited {
			earlier.handed += (short + long) * float64(earlier.length())
		}
	}
	return costs
}

func (r reference) path() times {
	var at *call
	for _, calls := range r.calls {
		if last := calls[len(calls)-1]; at == nil || last.enter > at.enter {
			at = last
		}
	}
	path := times{}
	for {
		i := slices.IndexFunc(r.waits, func(w *waitState) bool { return w.rank == at.rank && w.late.enter <= at.enter })
		var from int64
		if i >= 0 {
			from = r.waits[i].late.enter
		}
		spent, _ := r.during(at.rank, from, at.enter)
		for name, d := range spent {
			path.add(d, "%s", name)
		}
		if i < 0 {
			return path
		}
		at = r.waits[i].late
	}
}
