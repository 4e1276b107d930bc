package index

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	wt "github.com/rankscope/rankscope/internal/analysis/waits/waitstest"
	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

func sourceOf(run trace.Run) Source {
	return Source{Path: "/run", Stamp: func() string { return "" }, Open: func() (trace.Run, error) { return run, nil }}
}

func start(t testing.TB, source Source, cache string) *Index {
	x := Open(t.Context(), source, cache, Windows)
	t.Cleanup(x.Stopped)
	return x
}

func finish(t testing.TB, x *Index) *Index {
	t.Helper()
	for stage := range stages {
		if err := x.Await(stage, func(float64) {}); err != nil {
			t.Fatal(stage, err)
		}
	}
	return x
}

func indexOf(t testing.TB, run trace.Run) *Index {
	return finish(t, start(t, sourceOf(run), t.TempDir()))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func lanesOf(names string) (ids []LaneID) {
	for name := range strings.SplitSeq(names, ",") {
		ids = append(ids, must(ParseLane(name)))
	}
	return ids
}

// box is a box with its own times.
type box struct{ start, end, id, count int64 }

func boxesOf(numbers Numbers, from int64) (boxes []box) {
	for n := range slices.Chunk(numbers, 4) {
		boxes = append(boxes, box{from + n[0], from + n[0] + n[1], n[2], n[3]})
		from += n[0] + n[1]
	}
	return boxes
}

func sketch(x *Index, q ViewQuery, names string) string {
	q.Lanes = lanesOf(names)
	regions := must(x.Layout(context.Background())).Regions
	var parts []string
	for i, numbers := range must(x.View(context.Background(), q)).Boxes {
		for _, b := range boxesOf(numbers, q.From) {
			part := fmt.Sprintf("%d-%d", b.start, b.end)
			if q.Lanes[i].hasCalls() {
				part = regions[b.id].Name + " " + part
			}
			if b.count != single {
				part += fmt.Sprint(" x", b.count)
			}
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ", ")
}

// chain has rank 0 hold up rank 1, and that rank 2.
func chain() *wt.Program {
	p := wt.New(3)
	p.Unit = time.Microsecond
	p.Rank(0).Enter("main", 0).Work("work", 0, 9).Call("MPI_Send at a.c:5", 9, 10, wt.Send(1)).Leave("main", 10)
	p.Rank(1).Work("work", 0, 3).Call("MPI_Recv at a.c:7", 3, 10, wt.Receive(0)).Call("MPI_Send at a.c:8", 11, 11, wt.Send(2))
	p.Rank(2).Work("work", 0, 3).Call("MPI_Recv at a.c:7", 3, 12, wt.Receive(1)).Work("out", 12, 15)
	return p
}

func TestEveryLaneOfAChain(t *testing.T) {
	x, all := indexOf(t, chain().Open()), ViewQuery{Until: 15000, Pixels: 1000, Messages: true}
	for names, want := range map[string]string{
		"c.0.0":             "main 0-0, work 0-9000, MPI_Send 9000-10000",
		"d.0.0.0,d.0.0.1":   "main 0-10000, work 0-9000, MPI_Send 9000-10000",
		"c.1.0":             "work 0-3000, MPI_Recv 3000-10000, outside any region 10000-11000, MPI_Send 11000-11000",
		"m.2.0":             "MPI_Recv 3000-12000",
		"w.0.0,w.1.0,w.2.0": "3000-9000, 3000-11000",
		"p.0.0,p.1.0,p.2.0": "0-9000, 9000-11000, 11000-15000",
		"c.9.0,f.0":         "",
	} {
		if have := sketch(x, all, names); have != want {
			t.Errorf("%s: %s, want %s", names, have, want)
		}
	}
	for names, want := range map[string]Numbers{
		"c.0.0,c.1.0,c.2.0": {0, 0, 9000, 1, 0, 10000, 1, 1, 0, 11000, 2, 0, 12000, 1},
		"c.2.0":             {1, 0, 11000, 2, 0, 12000, 1}, // from a rank that is off the screen
	} {
		if all.Lanes = lanesOf(names); !slices.Equal(must(x.View(t.Context(), all)).Arrows, want) {
			t.Errorf("%s: %v", names, must(x.View(t.Context(), all)).Arrows)
		}
	}
	through := ViewQuery{From: 9400, Until: 9500, Pixels: 100, Messages: true, Lanes: lanesOf("c.0.0")}
	if arrows := must(x.View(t.Context(), through)).Arrows; !slices.Equal(arrows, Numbers{0, 0, -400, 1, 0, 600, 1}) {
		t.Error(arrows)
	}
}

func TestDetailsAndOriginOfAChain(t *testing.T) {
	x := indexOf(t, chain().Open())
	item := must(x.Item(t.Context(), laneOf(innermost, 1, 0), 5000, none))
	if m := item.Messages; item.Title != "MPI_Recv" || item.Start != 3000 || item.End != 10000 || item.Facts[0] != (Fact{"Site", "a.c:7"}) ||
		len(m) != 1 || m[0].Sent || m[0].Communicator != "MPI_COMM_WORLD" || *m[0].Partner != (Partner{Place{"c.0.0", 9000, 10000}, "MPI_Send", "a.c:5"}) ||
		item.Wait.Place != (Place{"w.1.0", 3000, 9000}) {
		t.Errorf("%+v", item)
	}
	if item := must(x.Item(t.Context(), laneOf(innermost, 0, 0), 9500, none)); len(item.Callers) != 1 || item.Callers[0].Place != (Place{"d.0.0.0", 0, 10000}) {
		t.Errorf("%+v", item)
	}
	if item := must(x.Item(t.Context(), laneOf(innermost, 1, 0), 11000, none)); item.Title != "MPI_Send" || len(item.Messages) != 1 {
		t.Errorf("a call that took no time: %+v", item)
	}
	if _, err := x.Item(t.Context(), laneOf(innermost, 0, 0), 14000, none); !errors.Is(err, ErrNotFound) {
		t.Error(err)
	}
	want := []Step{{Place{"w.2.0", 3000, 11000}, "Rank 2 waited 8.00 µs for rank 1 (late sender)."},
		{Place{"w.1.0", 3000, 9000}, "Rank 1 waited 6.00 µs for rank 0 (late sender)."},
		{Place{"c.0.0", 0, 9000}, "Rank 0's work in work took 9.00 µs longer than on rank 1."}}
	// Rank 0's work is in main, and so another call path than rank 1's.
	if steps := must(x.Origin(t.Context(), laneOf(waiting, 2, 0), 4000)); !slices.Equal(steps, want) {
		t.Errorf("%+v", steps)
	}
	if cause := must(x.Layout(t.Context())).Waits.Causes[0]; !strings.HasPrefix(cause.Text, "Rank 0's work in work") || cause.Worst.Lane != "w.1.0" {
		t.Errorf("%+v", cause)
	}
}

func TestWhatATraceLacksIsShown(t *testing.T) {
	p := wt.New(1)
	test, _ := p.Place("MPI_Test")
	p.Rank(0).Enter("main", 0).Event(10, trace.Event{Kind: trace.Polls, Region: test, Site: trace.NoSite, Number: 7, Bytes: 3, Received: 20}).
		Event(30, trace.Event{Kind: trace.Pause}).Event(40, trace.Event{Kind: trace.Resume}).Event(50, trace.Event{Kind: trace.Lost, Received: 60}).
		Leave("main", 65).Enter("MPI_Recv", 70)
	x := indexOf(t, p.Open())
	want := "main 0-10, MPI_Test (polling loop) 10-20, main 20-30, not traced 30-40, main 40-50, not traced 50-60, outside any region 60-70, MPI_Recv 70-70"
	if have := sketch(x, ViewQuery{Until: 100, Pixels: 100}, "c.0.0"); have != want {
		t.Error(have)
	}
	if l := must(x.Layout(t.Context())); l.Regions[l.Processes[0].Threads[0].StuckIn].Name != "MPI_Recv" {
		t.Errorf("%+v", l.Processes)
	}
	if item := must(x.Item(t.Context(), laneOf(innermost, 0, 0), 15, none)); !slices.Contains(item.Facts, Fact{"Polls", "7 calls that found nothing, and took 3 ns"}) {
		t.Errorf("%+v", item)
	}
}

// What falls is no running total, whatever the trace says.
func TestMetricsAreLevelsOrRates(t *testing.T) {
	p := wt.New(1)
	p.Metrics = []trace.MetricDefinition{{Name: "heat", Unit: "K", Accumulated: true}, {Name: "flops", Accumulated: true}}
	for i, value := range []int64{5, 9, 2} {
		p.Rank(0).Event(1000*int64(i), trace.Event{Kind: trace.Metric, Number: value}).Event(1000*int64(i), trace.Event{Kind: trace.Metric, Tag: 1, Number: int64(i * i)})
	}
	x := indexOf(t, p.Open())
	v := must(x.View(t.Context(), ViewQuery{Until: 2001, Pixels: 100, Lanes: lanesOf("x.0.0.0,x.0.0.1")}))
	if have := fmt.Sprint(v.Counters); have != "[[0 1000 5 5 0 1000 9 9 0 0 2 2] [0 1000 1e+06 1e+06 0 1000 3e+06 3e+06]]" {
		t.Error(have)
	}
	if v := must(x.View(t.Context(), ViewQuery{Until: 4096, Pixels: 1, Lanes: lanesOf("x.0.0.0")})); fmt.Sprint(v.Counters) != "[[0 2000 2 9]]" {
		t.Error(v.Counters)
	}
}

func TestCollectivesMergeOnlyWithinACommunicator(t *testing.T) {
	p := wt.New(4)
	groups := []trace.ObjectID{p.Group(0, 2), p.Group(1, 3)}
	for rank := range 4 {
		for i := range int64(100) {
			p.Rank(rank).Call("MPI_Barrier", 10*i+int64(rank), 10*i+5, wt.Op{Kind: trace.Collective, Object: groups[rank%2], Peer: trace.NoRank})
		}
	}
	x := indexOf(t, p.Open())
	frames := func(q ViewQuery, names string) (sketches []string) {
		q.Collectives, q.Lanes = true, lanesOf(names)
		for _, f := range must(x.View(t.Context(), q)).Frames {
			for _, b := range boxesOf(f.Boxes, q.From) {
				sketches = append(sketches, fmt.Sprint(f.Members, b.start, b.end, b.count))
			}
		}
		return sketches
	}
	if have := frames(ViewQuery{Until: 1000, Pixels: 100}, "c.0.0,c.1.0"); !slices.Equal(have, []string{"[0 0 2 2] 0 995 100", "[1 1 3 3] 1 995 100"}) {
		t.Error(have)
	}
	if have := frames(ViewQuery{From: 18, Until: 28, Pixels: 100}, "c.3.0"); !slices.Equal(have, []string{"[1 1 3 3] 21 25 -1"}) {
		t.Error(have)
	}
}

func dumpiSource(t *testing.T, folder string, program func(*dumpitest.Writer)) Source {
	location := must(format.Locate(must(dumpitest.Write(folder, 3, program))))
	return Source{Path: location.RealPath(), Stamp: location.Stamp, Open: location.Open}
}

func TestEpochsOfWindows(t *testing.T) {
	x := finish(t, start(t, dumpiSource(t, t.TempDir(), dumpitest.Fences(300)), t.TempDir()))
	l := must(x.Layout(t.Context()))
	boxes := boxesOf(must(x.View(t.Context(), ViewQuery{Until: l.Duration, Pixels: 1000, Lanes: lanesOf("f.0")})).Boxes[0], 0)
	if len(l.Windows) != 1 || l.Windows[0].Members != "0-2" || len(boxes) != 3 {
		t.Fatal(l.Windows, boxes)
	}
	// An epoch is 100 operations and a fence, each of which takes 1 µs and is followed by as much.
	item := must(x.Item(t.Context(), laneOf(fences, 0), boxes[1].start+1, none))
	if item.Title != "Fence epoch 1 of window 0" || item.End-item.Start != 202000 || len(item.Arrivals) != 3 || item.Arrivals[0].Time != item.End-1000 ||
		!slices.Contains(item.Facts, Fact{"Operations", "300"}) {
		t.Errorf("%+v", item)
	}
	put := must(x.Find(t.Context(), FindQuery{Name: "put", Rank: none})).Call
	if item := must(x.Item(t.Context(), laneOf(innermost, 0, 0), put.Start, none)); !strings.Contains(fmt.Sprint(item.Facts), "Put at rank 1, 128 B out") {
		t.Errorf("%+v", item)
	}
	x = finish(t, start(t, dumpiSource(t, t.TempDir(), dumpitest.Locks(4)), t.TempDir()))
	if have := sketch(x, ViewQuery{Until: 20000, Pixels: 1000}, "e.1.0"); have != "4000-9000, 10000-15000, 16000-21000" {
		t.Error(have)
	}
}

func TestTheCacheIsUsedOnlyWhileItIsSound(t *testing.T) {
	folder, cache := t.TempDir(), t.TempDir()
	source := dumpiSource(t, folder, dumpitest.Ring(600, true))
	calls := func(x *Index) int64 {
		return must(x.Find(t.Context(), FindQuery{Name: "MPI_Allreduce", Rank: none})).Total
	}
	if n := calls(finish(t, start(t, source, cache))); n != 300 {
		t.Fatal(n)
	}
	unopened := source
	unopened.Open = func() (trace.Run, error) { return nil, errors.New("the run was opened") }
	if n := calls(finish(t, start(t, unopened, cache))); n != 300 {
		t.Error(n)
	}

	file := must(filepath.Glob(filepath.Join(cache, "*", "calls")))[0]
	spoil := func(change func(data []byte) []byte) *Index {
		must(0, os.WriteFile(file, change(must(os.ReadFile(file))), 0o600))
		return start(t, source, cache)
	}
	if n := calls(finish(t, spoil(func(data []byte) []byte { return data[:len(data)/2] }))); n != 300 {
		t.Error("cut short:", n)
	}
	x := spoil(func(data []byte) []byte { clear(data[:len(data)/2]); return data })
	if _, err := x.Find(t.Context(), FindQuery{Name: "MPI", Rank: none}); !errors.Is(err, ErrNotReady) || calls(finish(t, x)) != 300 {
		t.Error("overwritten:", err)
	}
	if n := calls(finish(t, start(t, dumpiSource(t, folder, dumpitest.Ring(60, true)), cache))); n != 30 {
		t.Error("stale:", n)
	}
	if n := calls(finish(t, start(t, source, filepath.Join(file, "not a folder")))); n != 30 {
		t.Error("with no cache:", n)
	}
}

func TestStagesOfDifferentRecordingsNeverMix(t *testing.T) {
	cache, stamp, source := t.TempDir(), "first", sourceOf(chain().Open())
	source.Stamp = func() string { return stamp }
	must(0, Open(t.Context(), source, cache, Calls).Await(Calls, func(float64) {}))
	replaced := source
	replaced.Open = func() (trace.Run, error) { stamp = "second"; return source.Open() }
	if err := start(t, replaced, cache).Await(Messages, func(float64) {}); err == nil || !strings.Contains(err.Error(), "have changed") {
		t.Error(err)
	}

	running := chain()
	running.Processes[0].State = trace.Running
	source = sourceOf(running.Open())
	x := finish(t, start(t, source, cache))
	for stage := range stages {
		if x.cache.load(stage, source.stamp()) != nil {
			t.Error("it kept the", stage, "of a running job")
		}
	}
}

func TestTheOverviewSharesTimeByKind(t *testing.T) {
	p := wt.New(40)
	p.Unit = time.Millisecond
	for rank := range 40 {
		if r := p.Rank(rank).Work("read", 0, 100); rank < 10 {
			r.Call("MPI_Barrier", 100, 200).Work("write", 300, 400)
		} else {
			r.Work("!$omp for", 100, 200).Work("solve", 300, 400)
		}
	}
	l := must(indexOf(t, p.Open()).Layout(t.Context()))
	for quarter, want := range []string{"[0 0 1] read", "[0.25 0.75 0] outside any region", "[0 0 1] outside any region", "[0 0 1] solve"} {
		if m := l.Overview[len(l.Overview)*(2*quarter+1)/8]; fmt.Sprint(m.Shares, " ", l.Regions[m.Region].Name) != want {
			t.Errorf("quarter %d is %v, want %s", quarter, m, want)
		}
	}
}

func TestOnlyOldIndexesLeaveTheCache(t *testing.T) {
	cache, longAgo := t.TempDir(), time.Now().Add(-2*longestUnused)
	for name, used := range map[string]time.Time{"index-" + ID("old"): longAgo, "index-" + ID("new"): time.Now(), "index-of-mine": longAgo} {
		must(0, errors.Join(os.Mkdir(filepath.Join(cache, name), 0o700), os.Chtimes(filepath.Join(cache, name), used, used)))
	}
	finish(t, start(t, sourceOf(chain().Open()), cache))
	if left := must(filepath.Glob(filepath.Join(cache, "*"))); len(left) != 3 || slices.Contains(left, filepath.Join(cache, "index-"+ID("old"))) {
		t.Error(left)
	}
}

// stalled is a run whose ranks cannot be read until the context ends.
type stalled struct {
	trace.Run
	ctx   context.Context
	asked chan<- bool
}

func (s stalled) Streams(rank trace.Rank) (trace.Streams, error) {
	s.asked <- true
	<-s.ctx.Done()
	return s.Run.Streams(rank)
}

func TestAnInterruptedBuildLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cache, asked := t.TempDir(), make(chan bool, 3)
	x := Open(ctx, sourceOf(stalled{chain().Open(), ctx, asked}), cache, Windows)
	<-asked
	_, err := x.Layout(ctx)
	cancel()
	if x.Stopped(); !errors.Is(err, ErrNotReady) || len(must(filepath.Glob(filepath.Join(cache, "*", "*")))) > 0 {
		t.Error(err, must(filepath.Glob(filepath.Join(cache, "*", "*"))))
	}
}

func TestPublicTracesAreIndexed(t *testing.T) {
	for _, name := range []string{"otf2/hip-metrics", "otf2/deep-recursion", "otf2/made-all-records", "otf2/made-eztrace-ring", "otf2/stencil4d-32",
		"otf2/thread-multiple", "dumpi/synthetic_all_functions", "dumpi/many_calls", "dumpi/pscw"} {
		t.Run(name, func(t *testing.T) { askEverything(t, indexOf(t, must(format.Open(tracetest.Shared(t, name))))) })
	}
}

// askEverything looks at each lane, and at the details of its boxes.
func askEverything(t *testing.T, x *Index) {
	l := must(x.Layout(t.Context()))
	q := ViewQuery{Until: l.Duration + 1, Pixels: 200, Messages: true, Collectives: true}
	for _, p := range l.Processes[:min(len(l.Processes), 3)] {
		for i, thread := range p.Threads {
			for _, letter := range []byte{innermost, waiting, onPath, atDepth} {
				q.Lanes = append(q.Lanes, laneOf(letter, p.Rank, i))
			}
			for _, m := range thread.Metrics {
				q.Lanes = append(q.Lanes, laneOf(metric, p.Rank, i, m))
			}
		}
		q.Lanes = append(q.Lanes, laneOf(fences, 0), laneOf(epochs, p.Rank, 0), laneOf(collectives, 0))
	}
	v, boxes := must(x.View(t.Context(), q)), 0
	must(v.JSON())
	must(x.Summary(t.Context(), 0, l.Duration))
	for i, id := range q.Lanes {
		all := boxesOf(v.Boxes[i], 0)
		for _, b := range all[:min(len(all), 5)] {
			if item, err := x.Item(t.Context(), id, b.end, none); err != nil || item.Start > b.end || item.End < b.end {
				t.Errorf("%v at %d: %+v, %v", id, b.end, item, err)
			}
			if boxes++; id.letter == waiting {
				must(x.Origin(t.Context(), id, b.end))
			}
		}
	}
	if boxes == 0 {
		t.Error("nothing is drawn")
	}
}
