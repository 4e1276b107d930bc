package index

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// Summary is the panels' figures for a range. They are exact: each is a running total at its end less that at its start.
type Summary struct {
	Functions List[Function] `json:"functions"`
	Traffic   *Traffic       `json:"traffic"`
}

// The parts of a Summary.
type (
	Function struct {
		Region int32 `json:"region"`
		Calls  int64 `json:"calls"`
		Time   int64 `json:"time"`
	}
	Traffic struct {
		Group   int        `json:"group"`
		Cells   List[Cell] `json:"cells"`
		Sizes   List[Size] `json:"sizes"`
		Unsized int64      `json:"unsized"`
	}
	Cell struct {
		From  int   `json:"from"`
		To    int   `json:"to"`
		Count int64 `json:"count"`
		Bytes int64 `json:"bytes"`
	}
	Size struct {
		Least int64 `json:"least"`
		Most  int64 `json:"most"`
		Count int64 `json:"count"`
		Bytes int64 `json:"bytes"`
	}
)

// Summary takes all ranks.
func (x *Index) Summary(ctx context.Context, from, until int64) (Summary, error) {
	const mostRows = 64
	return ask(ctx, x, func(s *snapshot) (summary Summary, err error) {
		layout := &s.facts(Calls).Layout
		if until >= layout.Duration { // or calls that take no time at the very end would be in no range
			until++
		}
		group := (layout.Ranks + mostRows - 1) / mostRows
		var functions, sizes lanes.Totals
		var lock sync.Mutex
		cells := map[int]Cell{}
		err = s.each((len(layout.Processes)+group-1)/group, func(r *readers, task int) {
			var calls, sent lanes.Totals
			for _, p := range layout.Processes[task*group : min((task+1)*group, len(layout.Processes))] {
				for thread := range p.Threads {
					lane := r.lane(laneOf(innermost, p.Rank, thread))
					addCalls(&calls, lane, until, 1)
					addCalls(&calls, lane, from, -1)
				}
				sent.Reset()
				addSends(&sent, r.lane(laneOf(sends, p.Rank)), until, 1)
				addSends(&sent, r.lane(laneOf(sends, p.Rank)), from, -1)
				lock.Lock()
				for _, t := range sent.List {
					if to := int(t.Key-firstPeer) / group; t.Key < firstPeer {
						sizes.Add(t.Key, t.Count, t.Amount)
					} else if key := p.Rank/group*mostRows + to; t.Count > 0 && to < mostRows {
						cells[key] = Cell{p.Rank / group, to, cells[key].Count + t.Count, cells[key].Bytes + t.Amount}
					}
				}
				lock.Unlock()
			}
			lock.Lock()
			defer lock.Unlock()
			for _, t := range calls.List {
				functions.Add(t.Key, t.Count, t.Amount)
			}
		})
		for _, t := range functions.List {
			if t.Count > 0 || t.Amount > 0 {
				summary.Functions = append(summary.Functions, Function{t.Key, t.Count, t.Amount})
			}
		}
		slices.SortFunc(summary.Functions, func(a, b Function) int { return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Region, b.Region)) })
		if s.has(Messages) {
			summary.Traffic = trafficOf(group, cells, sizes.List)
		}
		return summary, err
	})
}

func trafficOf(group int, cells map[int]Cell, sizes []lanes.Total) *Traffic {
	t := &Traffic{Group: group}
	for _, key := range slices.Sorted(maps.Keys(cells)) {
		t.Cells = append(t.Cells, cells[key])
	}
	slices.SortFunc(sizes, func(a, b lanes.Total) int { return cmp.Compare(a.Key, b.Key) })
	for _, size := range sizes {
		if least, most := trace.SizeClass(size.Key).Bounds(); size.Key == unsizedKey {
			t.Unsized = size.Count
		} else if size.Count > 0 {
			t.Sizes = append(t.Sizes, Size{least, most, size.Count, size.Amount})
		}
	}
	return t
}

// addCalls adds or takes away a thread's calls and time before a moment.
func addCalls(totals *lanes.Totals, lane lanes.Lane, t, sign int64) {
	c := lane.Before(t, func(total lanes.Total) { totals.Add(total.Key, sign*total.Count, sign*total.Amount) })
	for c.Next() && c.Start < t {
		totals.Add(c.ID, sign*flag(c.Begins), sign*(min(c.End, t)-c.Start))
	}
}

func addSends(totals *lanes.Totals, lane lanes.Lane, t, sign int64) {
	c := lane.Before(t, func(total lanes.Total) { totals.Add(total.Key, sign*total.Count, sign*total.Amount) })
	for c.Next() && c.End < t {
		countSend(totals, c.Extra(messagePeer), c.Extra(messageBytes), sign)
	}
}
