package index

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"runtime"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/cores"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

// Things are merged or thinned out when they would be closer than so many pixels.
const (
	framePixels = 10
	arrowPixels = 15
	mostFrames  = 32 // communicators
)

// ViewQuery is a viewport.
type ViewQuery struct {
	From, Until           int64
	Pixels                int
	Lanes                 []LaneID
	Hidden                [lanes.Kinds]bool
	ByTime                bool
	Messages, Collectives bool
}

func (q *ViewQuery) perPixel() float64 { return float64(q.Until-q.From) / float64(q.Pixels) }

// View is what there is to draw.
type View struct {
	Boxes []Numbers `json:"-"`
	Rest
}

// Rest is the smaller part of a View.
type Rest struct {
	Counters            []List[float64] `json:"counters"`
	Arrows              Numbers         `json:"arrows"`
	Frames              List[Frames]    `json:"frames"`
	HiddenCommunicators int             `json:"hiddenCommunicators"`
}

// Frames are the collectives of one communicator.
type Frames struct {
	Lane    string  `json:"lane"`
	Name    string  `json:"name"`
	Members []int   `json:"members"`
	Boxes   Numbers `json:"boxes"`
}

// JSON spares the boxes a pass through encoding/json, which would take longer than finding them.
func (v *View) JSON() ([]byte, error) {
	data, err := json.Marshal(v.Rest)
	if err != nil {
		return nil, err
	}
	data = append(data[:len(data)-1], `,"boxes":[`...)
	for i, boxes := range v.Boxes {
		if i > 0 {
			data = append(data, ',')
		}
		data = boxes.AppendJSON(data)
	}
	return append(data, "]}"...), nil
}

// readers has one for each stage, for one goroutine.
type readers [stages]*lanes.Reader

func (s *snapshot) readers() (r readers) {
	for stage := range stages {
		if s.built[stage] != nil {
			r[stage] = s.reader(stage)
		}
	}
	return r
}

func (r *readers) lane(id LaneID) lanes.Lane { return r[id.stage()].Lane(id.stored()) }

// overlappedReads is how many rows are read at once even on few cores: an index that is not in memory waits for the disk.
const overlappedReads = 32

// each does some tasks on all cores.
func (s *snapshot) each(count int, work func(r *readers, i int)) error {
	return cores.Share(s.ctx, max(runtime.GOMAXPROCS(0), overlappedReads), count, func(_ context.Context, tasks iter.Seq[int]) error {
		r := s.readers()
		for i := range tasks {
			work(&r, i)
		}
		return nil
	})
}

// View answers for a viewport.
func (x *Index) View(ctx context.Context, q ViewQuery) (*View, error) {
	return ask(ctx, x, func(s *snapshot) (*View, error) {
		v := &View{Boxes: make([]Numbers, len(q.Lanes)), Rest: Rest{Counters: make([]List[float64], len(q.Lanes))}}
		var ranks []int
		for _, id := range q.Lanes {
			if id.hasCalls() {
				ranks = append(ranks, id.rank())
			}
		}
		slices.Sort(ranks)
		ranks = slices.Compact(ranks)
		arrows := make([]Numbers, len(ranks)*int(flag(q.Messages)))
		err := s.each(len(q.Lanes)+len(arrows), func(r *readers, i int) {
			if rank := i - len(q.Lanes); rank >= 0 {
				arrows[rank] = q.arrows(r, ranks, ranks[rank])
			} else if id := q.Lanes[i]; id.letter == metric {
				v.Counters[i] = q.steps(r.lane(s.shownFor(id)))
			} else {
				v.Boxes[i] = q.boxes(r.lane(id), id, q.perPixel())
			}
		})
		if v.Arrows = slices.Concat(arrows...); q.Collectives {
			s.frames(&q, v, ranks)
		}
		return v, err
	})
}

// boxList writes boxes as the page wants them.
type boxList struct {
	numbers     Numbers
	from, until int64
	end         int64 // of the last
}

const single = -1 // in place of a count

// add joins a merged box to a like one that is nearer than a width.
func (l *boxList) add(start, end int64, id int32, count, width int64) {
	if n := len(l.numbers); end < l.from || start >= l.until {
		return
	} else if n > 0 && count != single && l.numbers[n-1] != single && l.numbers[n-2] == int64(id) && start-l.end < width {
		l.numbers[n-3], l.numbers[n-1] = l.numbers[n-3]+end-l.end, l.numbers[n-1]+count
	} else {
		l.numbers = append(l.numbers, start-l.end, end-start, int64(id), count)
	}
	l.end = end
}

// boxes gives each item that is at least as long as a width, and merges the others bucket by bucket.
func (q *ViewQuery) boxes(lane lanes.Lane, id LaneID, width float64) Numbers {
	var hidden [lanes.Kinds]bool
	if id.hasCalls() {
		hidden = q.Hidden
	}
	if id.letter == onlyMPI {
		hidden[kindOpenMP], hidden[kindOther] = true, true
	}
	level, list := lanes.LevelFor(width), boxList{from: q.From, until: q.Until, end: q.From}
	lane.Buckets(level, q.From, q.Until, func(b *lanes.Bucket) {
		if b.HasLong && !hidden[b.Long.Kind] {
			list.add(b.Long.Start, b.Long.End, b.Long.ID, single, 0)
		}
		switch all, name := q.merge(b, hidden); {
		case all.Items == 0, id.letter == waiting && 2*all.Time < 1<<level:
		case all.Items == 1:
			list.add(all.Start, all.End, name, single, 0)
		default:
			list.add(all.Start, all.End, name, all.Calls, 1<<level)
		}
	})
	return list.numbers
}

// merge sums up a bucket's short items, and names them.
func (q *ViewQuery) merge(b *lanes.Bucket, hidden [lanes.Kinds]bool) (all lanes.Part, name int32) {
	for kind := range b.Parts {
		if p := &b.Parts[kind]; p.Items > 0 && !hidden[kind] && all.Items == 0 {
			all = *p
		} else if p.Items > 0 && !hidden[kind] {
			all.Items, all.Calls, all.Time, all.Start, all.End = all.Items+p.Items, all.Calls+p.Calls, all.Time+p.Time, min(all.Start, p.Start), max(all.End, p.End)
			if p.Dominant > all.Dominant {
				all.Dominant, all.DominantID = p.Dominant, p.DominantID
			}
		}
	}
	if q.ByTime {
		return all, all.DominantID
	}
	return all, all.LongestID
}

func (q *ViewQuery) steps(lane lanes.Lane) (steps List[float64]) {
	last := q.From
	add := func(start, end int64, least, most float64) {
		if end >= q.From && start < q.Until {
			steps, last = append(steps, float64(start-last), float64(end-start), least, most), end
		}
	}
	lane.Buckets(lanes.LevelFor(q.perPixel()), q.From, q.Until, func(b *lanes.Bucket) {
		if b.HasLong {
			add(b.Long.Start, b.Long.End, b.Long.Value, b.Long.Value)
		}
		if p := &b.Parts[0]; p.Items > 0 {
			add(p.Start, p.End, b.Least, b.Most)
		}
	})
	return steps
}

// frames prefers the communicators that have the most collectives.
func (s *snapshot) frames(q *ViewQuery, v *View, ranks []int) {
	all := s.facts(Messages).Groups
	var seen []int
	for i := range all {
		if g := &all[i]; g.Start < q.Until && g.End >= q.From && g.hasAny(ranks) {
			seen = append(seen, i)
		}
	}
	slices.SortFunc(seen, func(a, b int) int {
		return cmp.Or(cmp.Compare(all[b].Count, all[a].Count), cmp.Compare(all[a].Object, all[b].Object))
	})
	r := s.readers()
	for n, i := range seen {
		if len(v.Frames) == mostFrames {
			v.HiddenCommunicators = len(seen) - n
			break
		}
		id := laneOf(collectives, i)
		if boxes := q.boxes(r.lane(id), id, framePixels*q.perPixel()); len(boxes) > 0 {
			v.Frames = append(v.Frames, Frames{id.String(), objectName(s.facts(Calls).Names, all[i].Object), all[i].Members, boxes})
		}
	}
}

func (g *communicator) hasAny(ranks []int) bool {
	for pair := range slices.Chunk(g.Members, 2) {
		if i, _ := slices.BinarySearch(ranks, pair[0]); i < len(ranks) && ranks[i] <= pair[1] {
			return true
		}
	}
	return false
}
