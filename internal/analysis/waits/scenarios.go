package waits

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/trace"
)

// Scaling multiplies the time of a region, of a cause or of an MPI function.
type Scaling struct {
	Name   string
	Ranks  trace.RankSet
	Factor float64
}

func rounded(ns float64) time.Duration { return time.Duration(math.Round(max(min(ns, 1<<62), -1<<62))) }

func (l *lane) changesOf(slot int) *changes {
	r := &l.replay
	if !r.tracks {
		r.tracks, r.changes = true, make([]*changes, len(l.activities))
	}
	if r.changes[slot] == nil {
		r.changes[slot] = new(changes)
	}
	return r.changes[slot]
}

// scale sets up the scenario that the user asked for.
func (s *sweep) scale() error {
	for _, scaling := range s.Choice.WhatIf {
		found := false
		for _, l := range s.lanes {
			for slot, a := range l.activities {
				if scaling.Ranks.Contains(l.rank.rank) && a.answersTo(s.Definitions, scaling.Name) {
					c := &l.changesOf(slot)[asAsked]
					c.cut, found = 1-(1-c.cut)*scaling.Factor, true
				}
			}
		}
		if !found {
			return s.unknownName(scaling)
		}
	}
	return nil
}

func (j *job) unknownName(scaling Scaling) error {
	const most = 5
	text := fmt.Sprintf("--what-if: the trace has no region, cause or MPI function called %q", scaling.Name)
	if scaling.Ranks != nil {
		text += " on ranks " + scaling.Ranks.String()
	}
	var similar []string
	for _, a := range j.known.byKey {
		if a.Name != scaling.Name && strings.Contains(strings.ToLower(a.Name), strings.ToLower(scaling.Name)) {
			similar = append(similar, fmt.Sprintf("%q", a.Name))
		}
	}
	if slices.Sort(similar); len(similar) == 0 {
		return fmt.Errorf("%s; --by cause and --by path list the names", text)
	}
	similar = slices.Compact(similar)
	return fmt.Errorf("%s. Names like it: %s", text, strings.Join(similar[:min(len(similar), most)], ", "))
}

// balance sets up a scenario in which a cause is even over the ranks, going by what an earlier sweep counted.
//
// If all ranks do that work about equally often, each stretch of it gets the mean length. Otherwise only some ranks do it, and
// the share of it that was delay is pooled: every rank does a part, at the time when the work was really done.
func (s *sweep) balance(k int, cause *TopCause, earlier *sweep) {
	visits := make([]float64, s.Ranks)
	var total float64
	for _, l := range earlier.lanes {
		for slot, a := range l.activities {
			if a.Name == cause.Name {
				visits[l.rank.rank] += float64(l.ledger.accounts[slot].visits)
				total += float64(l.ledger.accounts[slot].total)
			}
		}
	}
	fewest, most := math.Inf(1), 0.0
	for _, l := range s.lanes {
		fewest, most = min(fewest, visits[l.rank.rank]), max(most, visits[l.rank.rank])
	}
	isEven := 2*fewest >= most
	s.replay.pools = s.replay.pools || !isEven
	for _, l := range s.lanes {
		for slot, a := range l.activities {
			if a.Name != cause.Name {
				continue
			}
			c := &l.changesOf(slot)[k]
			if l.replay.causes[slot] = int8(k); isEven {
				c.cut, c.add = 1, total/float64(s.traced)/visits[l.rank.rank]
			} else {
				c.cut, c.pooled = cause.excess, cause.excess/float64(s.traced)
			}
		}
	}
}
