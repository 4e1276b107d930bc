package index

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// FindQuery asks for the call next to a moment on a thread. Calls are ordered by their start, rank and thread.
type FindQuery struct {
	Name         string
	At           int64
	Rank, Thread int // Rank is -1 to include the calls that begin at the moment
	Previous     bool
}

// Found is the answer.
type Found struct {
	Total    int64      `json:"total"`
	Position int64      `json:"position"`
	Call     *FoundCall `json:"call"`
}

// FoundCall is a call with its thread.
type FoundCall struct {
	Place
	Rank   int   `json:"rank"`
	Thread int   `json:"thread"`
	Region int32 `json:"region"`
}

// hits is how a thread's calls of the name lie about the moment.
type hits struct {
	lane          LaneID
	before, total int64
	nearest       *lanes.Item
}

// Find wraps round at the ends.
func (x *Index) Find(ctx context.Context, q FindQuery) (Found, error) {
	return ask(ctx, x, func(s *snapshot) (found Found, err error) {
		layout := &s.facts(Calls).Layout
		wanted := make([]bool, len(layout.Regions))
		for id, r := range layout.Regions {
			wanted[id] = id >= firstRegion && strings.Contains(strings.ToLower(r.Name), strings.ToLower(q.Name))
		}
		if !slices.Contains(wanted, true) {
			return found, nil
		}
		if found, err = s.find(q, wanted); found.Call == nil && found.Total > 0 && err == nil {
			q.Rank, q.At = none, flag(q.Previous)*lanes.MaxTime
			return s.find(q, wanted)
		}
		return found, err
	})
}

func (s *snapshot) find(q FindQuery, wanted []bool) (found Found, err error) {
	var all []hits
	for _, p := range s.facts(Calls).Layout.Processes {
		for thread := range p.Threads {
			all = append(all, hits{lane: laneOf(innermost, p.Rank, thread)})
		}
	}
	err = s.each(len(all), func(r *readers, i int) { q.look(r.lane(all[i].lane), &all[i], wanted) })
	var best *hits
	for i := range all {
		h := &all[i]
		found.Total, found.Position = found.Total+h.total, found.Position+h.before
		if h.nearest != nil && (best == nil || (h.nearest.Start < best.nearest.Start) != q.Previous) {
			best = h
		}
	}
	if best != nil {
		r, call := s.readers(), *best.nearest
		if stack := s.stackAt(&r, best.lane, call.Start, call.ID); len(stack) > 0 && stack[len(stack)-1].ID == call.ID {
			call = stack[len(stack)-1].Item
		}
		found.Position += flag(!q.Previous)
		found.Call = &FoundCall{best.lane.place(call.Start, call.End), best.lane.rank(), best.lane.thread(), call.ID}
	}
	return found, err
}

func (q *FindQuery) look(lane lanes.Lane, h *hits, wanted []bool) {
	order := cmp.Or(cmp.Compare(h.lane.rank(), q.Rank), cmp.Compare(h.lane.thread(), q.Thread))
	// A call at the very moment comes before it if its thread does.
	isBefore := order < 0 || order == 0 && !q.Previous || q.Rank == none && q.Previous
	count := func(t int64) (n int64) {
		c := lane.Before(t, func(total lanes.Total) { n += total.Count * flag(wanted[total.Key]) })
		for c.Next() && c.Start < t {
			n += flag(c.Begins && wanted[c.ID])
		}
		return n
	}
	h.before, h.total = count(q.At+flag(isBefore)), count(lanes.MaxTime+1)
	if n := h.before - flag(q.Previous); n >= 0 && n < h.total {
		if item, exists := lane.Nth(n, func(id int32) bool { return wanted[id] }); exists {
			h.nearest = &item
		}
	}
}
