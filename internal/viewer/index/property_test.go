package index

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	wt "github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/viewer/lanes"
)

var names = []string{"MPI_Send", "MPI_Comm_rank", "!$omp for", "!$omp barrier", "solve", "pack", "step"}

// call is one that a random program made, or a stretch of it.
type call struct {
	rank, depth int
	start, end  int64
	name        string
	begins      bool
}

func (c call) kind() int {
	return slices.IndexFunc([]string{"MPI_", "!$omp", ""}, func(prefix string) bool { return strings.HasPrefix(c.name, prefix) })
}

// program knows what it has built.
type program struct {
	*wt.Program
	random           *rand.Rand
	calls, stretches []call
	sends            []call // depth is the receiver, and end the size
}

func randomProgram(random *rand.Rand, ranks int) *program {
	p := &program{Program: wt.New(ranks), random: random}
	for rank := range ranks {
		p.nest(rank, 0, "main", 0, 1<<20)
	}
	return p
}

// nest makes a call, with others in it unless it is of MPI. It gives the call's end.
func (p *program) nest(rank, depth int, name string, start, scale int64) int64 {
	own, now := call{rank, depth, start, 0, name, true}, start
	if name == "MPI_Send" {
		send := wt.Send(trace.Rank(p.random.IntN(p.Ranks)))
		send.Bytes = p.random.Int64N(1 << p.random.IntN(20))
		p.sends = append(p.sends, call{rank: rank, depth: int(send.Peer), start: start, end: send.Bytes})
		p.Rank(rank).Enter(name, start, send)
	} else {
		p.Rank(rank).Enter(name, start)
	}
	inside := 0
	if own.kind() != kindMPI && depth < 3 {
		inside = 8 + p.random.IntN(24)
	}
	for i := 0; i <= inside; i++ {
		stretch := own
		stretch.start, stretch.end, stretch.begins = now, now+1+p.random.Int64N(scale), i == 0
		if p.stretches, now = append(p.stretches, stretch), stretch.end; i < inside {
			now = p.nest(rank, depth+1, names[p.random.IntN(len(names))], now, max(scale>>p.random.IntN(9), 1))
		}
	}
	p.Rank(rank).Leave(name, now)
	own.end = now
	p.calls = append(p.calls, own)
	return now
}

// plainBoxes is the rule of detail, by brute force. Neighbours are not joined.
func plainBoxes(items []call, q ViewQuery, ids map[string]int64) (boxes []box) {
	width := int64(1) << lanes.LevelFor(q.perPixel())
	var short []call
	flush := func() {
		if len(short) == 0 {
			return
		}
		b, times := box{short[0].start, short[len(short)-1].end, 0, 0}, map[string]int64{}
		for _, c := range short {
			b.count, times[c.name] = b.count+flag(c.begins), times[c.name]+c.end-c.start
		}
		b.id = ids[slices.MinFunc(short, func(a, b call) int {
			if q.ByTime {
				return cmp.Or(cmp.Compare(times[b.name], times[a.name]), a.kind()-b.kind(), cmp.Compare(ids[a.name], ids[b.name]))
			}
			return cmp.Or(a.kind()-b.kind(), cmp.Compare(b.end-b.start, a.end-a.start))
		}).name]
		if len(short) == 1 {
			b.count = single
		}
		boxes, short = append(boxes, b), nil
	}
	for _, c := range items {
		if q.Hidden[c.kind()] {
			continue
		} else if len(short) > 0 && short[0].end/width != c.end/width {
			flush()
		}
		if c.end-c.start >= width {
			boxes = append(boxes, box{c.start, c.end, ids[c.name], single})
		} else {
			short = append(short, c)
		}
	}
	flush()
	var joined []box
	for _, b := range boxes {
		if n := len(joined) - 1; b.end < q.From || b.start >= q.Until {
			continue
		} else if n >= 0 && min(b.count, joined[n].count) >= 0 && b.id == joined[n].id && b.start-joined[n].end < width {
			joined[n].end, joined[n].count = b.end, joined[n].count+b.count
		} else {
			joined = append(joined, b)
		}
	}
	return joined
}

func those(all []call, keep func(call) bool) []call {
	return slices.DeleteFunc(slices.Clone(all), func(c call) bool { return !keep(c) })
}

func TestTheIndexAgreesWithBruteForceAtEveryZoom(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 7))
		p := randomProgram(random, 3)
		x := indexOf(t, p.Open())
		layout, ids := must(x.Layout(t.Context())), map[string]int64{}
		for id, r := range layout.Regions {
			ids[r.Name] = int64(id)
		}
		for width := layout.Duration; width > 0; width /= 2 {
			around := p.stretches[random.IntN(len(p.stretches))]
			q := ViewQuery{From: max(around.start-random.Int64N(width), 0), Pixels: 1 + random.IntN(2000), ByTime: random.IntN(2) == 0}
			q.Until = q.From + width
			if random.IntN(2) == 0 {
				q.Hidden[random.IntN(lanes.Kinds)] = true
			}
			rank := around.rank
			q.Lanes = lanesOf(fmt.Sprintf("d.%d.0.0,d.%[1]d.0.1,d.%[1]d.0.2,d.%[1]d.0.3,c.%[1]d.0", rank))
			for depth, numbers := range must(x.View(t.Context(), q)).Boxes {
				items := those(p.calls, func(c call) bool { return c.rank == rank && c.depth == depth })
				if q.Lanes[depth].letter == innermost {
					items = those(p.stretches, func(c call) bool { return c.rank == rank })
				}
				if have, want := boxesOf(numbers, q.From), plainBoxes(items, q, ids); !slices.Equal(have, want) || len(have) > 3*q.Pixels+6 {
					t.Fatalf("seed %d, %v of %+v:\nhave %v\nwant %v", seed, q.Lanes[depth], q, have, want)
				}
			}
			p.checkSummary(t, x, layout, q.From, q.Until)
			p.checkFind(t, x, around)
		}
		p.checkHeat(t, x, layout.Duration)
	}
}

func (p *program) checkSummary(t *testing.T, x *Index, layout Layout, from, until int64) {
	have, want := map[string]int64{}, map[string]int64{}
	summary := must(x.Summary(t.Context(), from, until))
	for _, f := range summary.Functions {
		have["calls of "+layout.Regions[f.Region].Name], have["time in "+layout.Regions[f.Region].Name] = f.Calls, f.Time
	}
	for _, c := range summary.Traffic.Cells {
		have[fmt.Sprint("sends ", c.From, c.To)], have[fmt.Sprint("bytes ", c.From, c.To)] = c.Count, c.Bytes
	}
	for _, s := range summary.Traffic.Sizes {
		have[fmt.Sprint("from size ", s.Least)] = s.Count
	}
	for _, c := range p.stretches {
		if c.start < until && c.end > from {
			want["calls of "+c.name] += flag(c.begins && c.start >= from)
			want["time in "+c.name] += min(c.end, until) - max(c.start, from)
		}
	}
	for _, c := range those(p.sends, func(c call) bool { return from <= c.start && c.start < until }) {
		want[fmt.Sprint("sends ", c.rank, c.depth)]++
		want[fmt.Sprint("bytes ", c.rank, c.depth)] += c.end
		want[fmt.Sprint("from size ", int64(math.Exp2(math.Floor(math.Log2(float64(c.end))))))]++
	}
	if fmt.Sprint(have) != fmt.Sprint(want) {
		t.Fatalf("%d to %d:\nhave %v\nwant %v", from, until, have, want)
	}
}

func (p *program) checkFind(t *testing.T, x *Index, from call) {
	order := func(a, b call) int { return cmp.Or(cmp.Compare(a.start, b.start), a.rank-b.rank) }
	matches := those(p.calls, func(c call) bool { return c.kind() == kindOpenMP })
	slices.SortFunc(matches, order)
	at, isOne := slices.BinarySearchFunc(matches, from, order)
	for previous, n := range map[bool]int{true: at - 1, false: at + int(flag(isOne))} {
		n = (n + len(matches)) % len(matches)
		found := must(x.Find(t.Context(), FindQuery{"$OMP", from.start, from.rank, 0, previous}))
		if c, want := found.Call, matches[n]; found.Total != int64(len(matches)) || found.Position != int64(n+1) || c.Rank != want.rank || c.Start != want.start || c.End != want.end {
			t.Fatalf("from %v: %+v %+v, want %d: %v", from, found, c, n+1, want)
		}
	}
}

// A bucket may be 0.7 of a cell wide and its time is spread over it, so a cell is only near.
func (p *program) checkHeat(t *testing.T, x *Index, duration int64) {
	const columns = 50
	heat := must(x.Heat(t.Context(), HeatQuery{Until: duration, Columns: columns, Rows: 100, Last: 100}))
	width := float64(duration) / columns
	for i, cell := range heat.Cells {
		from := float64(i%columns) * width
		var inMPI, all float64
		for _, c := range p.stretches {
			if overlap := min(float64(c.end), from+width) - max(float64(c.start), from); overlap > 0 && c.rank == i/columns {
				inMPI, all = inMPI+overlap*float64(flag(c.kind() == kindMPI)), all+overlap
			}
		}
		if heat.Rows != p.Ranks || (cell == noHeat) != (all == 0) || all > 0.9*width && math.Abs(float64(cell)/fullHeat-inMPI/all) > 0.35 {
			t.Fatalf("cell %d is %d, for %v of %v", i, cell, inMPI, all)
		}
	}
}

func TestMessagesThinOutForEachSender(t *testing.T) {
	p := wt.New(3)
	for i := range int64(3000) {
		p.Rank(0).Call("MPI_Send", 10*i, 10*i+1, wt.Send(2))
		p.Rank(2).Call("MPI_Recv", 10*i+2, 10*i+3, wt.Receive(0))
	}
	p.Rank(1).Call("MPI_Send", 77, 78, wt.Send(2))
	p.Rank(2).Call("MPI_Recv", 30000, 30001, wt.Receive(1))
	v := must(indexOf(t, p.Open()).View(t.Context(), ViewQuery{Until: 30000, Pixels: 300, Messages: true, Lanes: lanesOf("c.0.0,c.1.0,c.2.0")}))
	var want Numbers
	for i := range int64(20) { // 15 pixels are 1,500 ns
		want = append(want, 0, 0, 1500*i, 2, 0, 1500*i+3, 150)
	}
	if want = append(want, 1, 0, 77, 2, 0, 30001, 1); !slices.Equal(v.Arrows, want) {
		t.Error(v.Arrows)
	}
}
