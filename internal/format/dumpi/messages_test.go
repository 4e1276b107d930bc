package dumpi_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/format/dumpi"
	. "github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
	"github.com/rankscope/rankscope/internal/trace"
)

func TestRequestNumbersAreReusedAndShared(t *testing.T) {
	for _, number := range []int{2, 1 << 30} {
		wantLines(t, written(t, 1, func(w *Writer) {
			w.Call(Isend, 1, Int, 0, 1, World, number)
			w.Call(Isend, 1, Int, -1, 1, World, number) // to MPI_PROC_NULL
			w.Call(Isend, 2, Int, 0, 1, World, number)
			w.Call(Waitall, 4, []int{number, 1, number, number}, Ignored)
			w.Call(Wait, number, Ignored) // for an MPI-3 call
			w.Call(Irecv, 9, Int, 0, 1, World, number)
			w.Call(Irecv, 9, Int, 0, 1, World, number) // so the last has ended unseen
			w.Call(Test, number, 0, Ignored)
			w.Call(Waitsome, 2, []int{1, number}, 1, []int{1}, []Status{{Bytes: 8, Tag: 1}})
			w.Call(SendInit, 3, Int, 0, 2, World, number)
			w.Call(Start, number)
			w.Call(Waitany, 1, []int{number}, 0, Ignored)
			w.Call(Waitany, 1, []int{number}, -32766, Ignored)
			w.Call(Start, number)
			w.Call(RequestFree, number)
		}), "0",
			"send Isend peer=0 tag=1 bytes=4 request=1", "send Isend peer=0 tag=1 bytes=8 request=2",
			"complete Isend request=1", "complete Isend request=2",
			"post Irecv peer=0 tag=1 request=3", "abandon Irecv request=3", "post Irecv peer=0 tag=1 request=4",
			"receive Irecv peer=0 tag=1 bytes=8 request=4",
			"send Start peer=0 tag=2 bytes=12 request=5", "complete Start request=5",
			"send Start peer=0 tag=2 bytes=12 request=6", "abandon Start request=6")
	}
}

func TestThreadsShareRequests(t *testing.T) {
	path := written(t, 1, func(w *Writer) {
		w.Call(Irecv, 9, Int, 0, 1, World, 2)
		w.Call(Irecv, 9, Int, 0, 2, World, 2) // the wait has freed the handle, but not yet written its record
		w.Thread, w.Now = 1, w.Now-w.Gap-w.Duration/2
		w.Call(Wait, 2, []Status{{Bytes: 4, Tag: 1}})
		w.Call(Wait, 2, []Status{{Bytes: 8, Tag: 2}})
		w.Thread = 0
	})
	wantLines(t, path, "0", "post Irecv peer=0 tag=1 request=1", "post Irecv peer=0 tag=2 request=2",
		"receive Irecv peer=0 tag=1 bytes=4 request=1", "receive Irecv peer=0 tag=2 bytes=8 request=2")
	if !must(opened(path).Process(0)).Concurrent || must(opened("testdata/many_calls").Process(0)).Concurrent {
		t.Error("only threads whose calls overlap are concurrent")
	}
}

func TestACancelledSendIsTakenBack(t *testing.T) {
	wantLines(t, written(t, 1, func(w *Writer) {
		w.Call(Isend, 1, Int, 0, 1, World, 2)
		w.Call(Wait, 2, []Status{{Cancelled: true}}) // which is stale
		w.Call(Isend, 2, Int, 0, 1, World, 2)
		w.Call(Cancel, 2)
		w.Call(Wait, 2, []Status{{Cancelled: true}})
	}), "0", "send Isend peer=0 tag=1 bytes=4 request=1", "complete Isend request=1",
		"send Isend peer=0 tag=1 bytes=8 request=2", "cancel Isend peer=0 bytes=8 request=2")
}

// arrivalsAt0 lists the sizes that rank 0 received, with ? for an unknown one.
func arrivalsAt0(run trace.Run) string {
	var sizes []string
	for _, e := range eventsOf(run, 0, trace.Receive) {
		if e.Flags&trace.Unsized != 0 && e.Bytes == 0 {
			sizes = append(sizes, "?")
		} else {
			sizes = append(sizes, fmt.Sprint(e.Bytes))
		}
	}
	return strings.Join(sizes, " ")
}

func TestReceivesWithoutStatuses(t *testing.T) {
	receive := func(w *Writer, source, tag int) { w.Call(Recv, 100, Byte, source, tag, World, Ignored) }
	post := func(w *Writer, source, tag, request int) { w.Call(Irecv, 100, Byte, source, tag, World, request) }
	// Rank 1 sends 1, 2 and 3 bytes with tag 1, and rank 2 sends 5 bytes twice with tag 2.
	for name, c := range map[string]struct {
		receiver func(*Writer)
		want     string
	}{
		"in order of posting": {func(w *Writer) {
			post(w, 1, 1, 2)
			post(w, 1, 1, 3)
			receive(w, 1, 1)
			w.Call(Waitall, 2, []int{3, 2}, Ignored)
		}, "3 2 1"},
		"persistent": {func(w *Writer) {
			w.Call(RecvInit, 100, Byte, 1, 1, World, 2)
			for range 4 {
				w.Call(Start, 2)
				w.Call(Wait, 2, Ignored)
			}
		}, "1 2 3 ?"},
		"behind a wildcard that ends later": {func(w *Writer) {
			post(w, Any, Any, 2)
			receive(w, 1, 1)
			w.Call(Wait, 2, []Status{{Bytes: 1, Source: 1, Tag: 1}})
			receive(w, 1, 1)
		}, "2 1 3"},
		"behind an unknown wildcard": {func(w *Writer) {
			receive(w, 1, 1)
			receive(w, Any, Any)
			receive(w, 1, 1)
			receive(w, 2, 2)
		}, "1 ? ? 5"},
		"behind one that went elsewhere": {func(w *Writer) {
			receive(w, Any, Any)
			for range 3 {
				receive(w, 1, 1)
			}
		}, "? 1 2 3"},
		"behind a cancelled one": {func(w *Writer) {
			post(w, 1, 1, 2)
			w.Call(Cancel, 2)
			receive(w, 1, 1)
			w.Call(Wait, 2, []Status{{Cancelled: true}})
		}, "1"},
		"behind one that may be cancelled": {func(w *Writer) {
			post(w, 1, 1, 2)
			w.Call(Cancel, 2)
			w.Call(Wait, 2, Ignored)
			receive(w, 1, 1)
		}, "?"},
		"behind an unrecorded one": {func(w *Writer) { w.Ignore(Recv); receive(w, 1, 1); receive(w, 1, 1) }, "? ?"},
		"too large for the buffer": {func(w *Writer) { receive(w, 1, 1); w.Call(Recv, 1, Byte, 1, 1, World, Ignored) }, "1 ?"},
		"MPICH's MPI_PROC_NULL": {func(w *Writer) {
			receive(w, Any, 2)
			post(w, Any, 2, 2)
			w.Call(Wait, 2, Ignored)
			receive(w, 2, 2)
			receive(w, 2, 2)
			w.Call(Recv, 100, Byte, Any, 1, World, []Status{{Source: -1, Tag: -1}})
			receive(w, Any, 1)
		}, "5 5 ?"},
	} {
		run := opened(written(t, 3, func(w *Writer) {
			for _, size := range [][]int{nil, {1, 2, 3}, {5, 5}}[w.Rank] {
				w.Call(Send, size, Byte, 0, w.Rank, World)
			}
			if w.Rank == 0 {
				c.receiver(w)
				for range 5 { // or else the messages that are left over would seem to have been received unseen
					post(w, 1, 9, 9)
				}
			}
		}))
		if got := arrivalsAt0(run); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// MPICH 4.0.2 ends MPI_Irecv from MPI_PROC_NULL with a status of zeros.
func TestBlankStatuses(t *testing.T) {
	for _, c := range []struct {
		tag    int
		isSent bool
		want   string
	}{{5, false, "4"}, {0, false, "4"}, {Any, false, "4"}, {0, true, "0 4"}, {Any, true, "0 4"}} {
		path := written(t, 1, func(w *Writer) {
			if c.isSent {
				w.Call(Send, 0, Int, 0, 0, World)
			}
			w.Call(Send, 1, Int, 0, 0, World)
			w.Call(Irecv, 1, Int, Any, c.tag, World, 2)
			w.Call(Irecv, 1, Int, 0, 0, World, 3)
			w.Call(Waitall, 2, []int{2, 3}, []Status{{}, {Bytes: 4}})
		})
		if got, s := arrivalsAt0(opened(path)), reportOf(t, path); got != c.want || s.UnmatchedReceives+s.UnmatchedSends+s.Doubtful != 0 {
			t.Errorf("%+v: got %s, and %+v", c, got, s)
		}
	}
}

func TestSizesBeyondTheMemoryOrTheFilesAreUnknown(t *testing.T) {
	const messages = 2000
	path := written(t, 2, func(w *Writer) {
		for i := range messages {
			if w.Rank == 0 {
				w.Call(Recv, messages, Byte, 1, 0, World, Ignored)
			} else {
				w.Call(Send, i, Byte, 0, 0, World)
			}
		}
	})
	run := must(dumpi.OpenWithin(path, 1000))
	sizes := strings.Fields(arrivalsAt0(run))
	known := slices.Index(sizes, "?")
	for i, size := range sizes {
		if known < 100 || i < known && size != fmt.Sprint(i) || i >= known && size != "?" {
			t.Fatalf("message %d has the size %s, and %d are known", i, size, known)
		}
	}
	wantWarning(t, run.Definitions().Warnings, "rank 1: too many messages")

	check(os.Remove(strings.TrimSuffix(path, ".meta") + "-0001.bin"))
	if got := arrivalsAt0(opened(path)); got+" " != strings.Repeat("? ", messages) {
		t.Errorf("with no sender: %.40s", got)
	}
}

// Rank 0 receives random messages in random ways. A size is never wrong, and is unknown only after a wildcard that has
// no status.
func TestArrivalsOfRandomPrograms(t *testing.T) {
	type receive struct {
		got          Status
		source, tag  int
		hasStatus    bool
		request, end int
	}
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		receives, blind := make([]receive, 40), seed%2 == 0
		for i := range receives {
			r := &receives[i]
			r.got = Status{Bytes: 1 + random.IntN(3), Source: 1 + random.IntN(2), Tag: random.IntN(3)}
			r.source, r.tag, r.hasStatus, r.request, r.end = r.got.Source, r.got.Tag, random.IntN(3) == 0, 2+i, i+random.IntN(8)
			if random.IntN(8) == 0 {
				r.source, r.tag, r.hasStatus = Any, []int{Any, r.tag}[random.IntN(2)], r.hasStatus || !blind
			}
		}
		events := eventsOf(opened(written(t, 3, func(w *Writer) {
			for now := range len(receives) + 8 {
				if now < len(receives) {
					if r := receives[now]; w.Rank == 0 {
						w.Call(Irecv, 9, Byte, r.source, r.tag, World, r.request)
					} else if w.Rank == r.got.Source {
						w.Call(Send, r.got.Bytes, Byte, 0, r.got.Tag, World)
					}
				}
				for _, r := range receives {
					if w.Rank == 0 && r.end == now {
						w.Call(Wait, r.request, map[bool][]Status{true: {r.got}}[r.hasStatus])
					}
				}
			}
		})), 0, trace.Receive)
		if len(events) != len(receives) {
			t.Fatalf("seed %d: %d receives", seed, len(events))
		}
		doubt := slices.IndexFunc(receives, func(r receive) bool { return r.source == Any && !r.hasStatus })
		for _, e := range events {
			i := int(e.Request) - 1
			if isUnsized := e.Flags&trace.Unsized != 0; isUnsized && (doubt < 0 || i < doubt) || !isUnsized && int(e.Bytes) != receives[i].got.Bytes {
				t.Fatalf("seed %d: %+v for %+v", seed, e, receives[i])
			}
		}
	}
}

func TestWorkloadsGiveTheirTotals(t *testing.T) {
	ring := moved{"MPI_Isend": {8000, 4000 * 900, 0}, "MPI_Irecv": {8000, 0, 4000 * 900}, "MPI_Allreduce": {4000, 32000, 32000}}
	for name, c := range map[string]struct {
		program func(*Writer)
		want    moved
	}{
		"fences":   {Fences(3000), moved{"MPI_Put": {6000, 6000 * 128, 0}, "MPI_Get": {3600, 0, 3600 * 64}, "MPI_Accumulate": {2400, 2400 * 16, 0}}},
		"statuses": {Ring(6000, true), ring},
		"ignored":  {Ring(6000, false), ring},
	} {
		s := reportOf(t, must(Write(t.TempDir(), 4, c.program)))
		for function, want := range c.want {
			if got := s.moved()[function]; got != want || s.UnmatchedSends+s.Doubtful+s.Mismatched != 0 {
				t.Errorf("%s: %s has %v, want %v; %+v", name, function, got, want, s)
			}
		}
	}
}

func TestReceivesWithNoOutcomeAreCounted(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*Writer)
		want int64
	}{
		"freed":            {func(w *Writer) { w.Call(RequestFree, 2) }, 3},
		"with no record":   {func(w *Writer) { w.Ignore(Wait) }, 3},
		"maybe cancelled":  {func(w *Writer) { w.Call(Cancel, 2); w.Call(Wait, 2, Ignored) }, 3},
		"surely cancelled": {func(w *Writer) { w.Call(Cancel, 2); w.Call(Wait, 2, []Status{{Cancelled: true}}) }, 0},
		"waited for":       {func(w *Writer) { w.Ignore(Test); w.Call(Wait, 2, Ignored) }, 0},
	} {
		path := written(t, 1, func(w *Writer) {
			for range 3 {
				w.Call(Isend, 1, Int, 0, 1, World, 3)
				w.Call(RequestFree, 3)
				w.Call(Irecv, 1, Int, 0, 1, World, 2)
				c.end(w)
			}
		})
		if got := must(opened(path).Process(0)).Gaps.UnsizedReceives; got != c.want {
			t.Errorf("%s: %d, want %d", name, got, c.want)
		} else if got > 0 {
			wantWarning(t, reportOf(t, path).Warnings, "whose bytes are not counted: 3")
		}
	}
}

func TestAWaitDoesNotEndWhatAnUnrecordedTestHas(t *testing.T) {
	wantLines(t, written(t, 1, func(w *Writer) {
		w.Call(Irecv, 9, Int, Any, 1, World, 2)
		w.Ignore(Test)
		w.Call(Irecv, 9, Int, Any, 2, World, 2)
		w.Call(Wait, 2, []Status{{Bytes: 8, Tag: 2}})
	}), "0", "post Irecv peer=any tag=1 request=1", "abandon Irecv request=1", "post Irecv peer=any tag=2 request=2",
		"receive Irecv peer=0 tag=2 bytes=8 request=2 flags=any_source")
}

// MPI_Mrecv leaves no record, and is not counted.
func TestMessagesThatWereReceivedUnseen(t *testing.T) {
	run := opened(written(t, 2, func(w *Writer) {
		if w.Rank == 1 {
			for _, m := range []struct{ size, tag int }{{1, 1}, {2, 1}, {3, 2}, {4, 2}, {5, 3}, {5, 3}} {
				w.Call(Send, m.size, Byte, 0, m.tag, World)
			}
			return
		}
		w.Call(RecvInit, 9, Byte, 1, 2, World, 2)
		w.Call(Recv, 9, Byte, 1, 1, World, Ignored)
		for range 2 {
			w.Call(Start, 2)
			w.Call(Wait, 2, Ignored)
			w.Call(Recv, 9, Byte, -2, 1, World, Ignored) // from MPI_PROC_NULL
		}
		w.Call(Recv, 9, Byte, 1, 3, World, Ignored)
	}))
	if got := arrivalsAt0(run); got != "? 3 4 5" {
		t.Errorf("got %s", got)
	}
}
