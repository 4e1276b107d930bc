package timeline

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// watched counts the ranks that are open, and has damage in each.
type watched struct {
	trace.Run
	open, most int
}

type watchedStreams struct {
	trace.Streams
	run *watched
}

func (w *watched) Streams(rank trace.Rank) (trace.Streams, error) {
	w.open++
	w.most = max(w.most, w.open)
	streams, err := w.Run.Streams(rank)
	return watchedStreams{streams, w}, err
}

func (s watchedStreams) Close() error { s.run.open--; return nil }
func (s watchedStreams) Damage() []string {
	return []string{fmt.Sprint("bad block ", s.Process().Rank)}
}

func ranks(n int) *tt.Run {
	processes := make([]*trace.Process, n)
	for i := range processes {
		processes[i] = tt.Process(100)
	}
	return tt.New(processes...)
}

func TestOrderIsThatOfAStableSort(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		number := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "number") }
		run, within := ranks(number(1, 6)), trace.Range{From: trace.Time(number(0, 5)), Until: trace.Time(number(6, 30))}
		var want []Event
		for _, rank := range run.Recorded {
			for thread := range number(1, 4) {
				run.Add(rank, thread)
				var now trace.Time
				for i := range number(0, 10) {
					now += trace.Time(number(0, 3))
					e := trace.Event{Time: now, Kind: []trace.Kind{trace.Send, trace.Polls}[i%2], Received: int64(now + 2), Number: int64(i)}
					run.Add(rank, thread, e)
					if within.Contains(now) || e.Kind == trace.Polls && now+1 == within.From {
						want = append(want, Event{e, rank, int32(thread)})
					}
				}
			}
		}
		slices.SortStableFunc(want, func(a, b Event) int { return cmp.Compare(a.Time, b.Time) })
		events, err := open(run.Open(), nil, within, number(1, 12))
		if err != nil {
			t.Fatal(err)
		}
		defer events.Close()
		var have []Event
		for e := range events.Events() {
			have = append(have, *e)
		}
		if !slices.Equal(have, want) || events.Err() != nil {
			t.Fatalf("have %v\nwant %v\n%v", have, want, events.Err())
		}
	})
}

func TestManyRanksAreNotOpenAtOnce(t *testing.T) {
	const many = 10000
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	run := ranks(many)
	for _, rank := range run.Recorded {
		run.Add(rank, 0, trace.Event{Time: trace.Time(many - rank), Kind: trace.Pause})
	}
	w := &watched{Run: run.Open()}
	events, err := Open(w, nil, trace.Whole)
	if err != nil {
		t.Fatal(err)
	}
	next := trace.Rank(many - 1)
	for e := range events.Events() {
		if e.Rank != next {
			t.Fatalf("rank %d in place of %d", e.Rank, next)
		}
		next--
	}
	warnings := events.Warnings()
	left, _ := os.ReadDir(dir)
	if events.Close(); next != -1 || w.most > MostThreads+1 || w.open != 0 || len(left) > 0 {
		t.Errorf("ended at %d, with %d open at most and %d at the end, and left %v", next, w.most, w.open, left)
	}
	if len(warnings) != 6 || warnings[0] != "bad block 0" || !strings.Contains(warnings[5], "9,995 more") {
		t.Error(warnings)
	}

	t.Setenv("TMPDIR", dir+"/none")
	if _, err := Open(w, nil, trace.Whole); err == nil || !strings.Contains(err.Error(), "TMPDIR") || w.open != 0 {
		t.Errorf("%v, with %d open", err, w.open)
	}
}
