package dumpi_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/rankscope/rankscope/internal/format/dumpi/dumpitest"
	"github.com/rankscope/rankscope/internal/trace"
)

// ifIn gives the handle that a constructor returns: the null one unless the rank is among some.
func ifIn(w *Writer, handle Handle, ranks ...int) Handle {
	if slices.Contains(ranks, w.Rank) {
		return handle
	}
	return NullComm
}

// halves makes an intercommunicator, 5, between the even ranks and the odd ones, each of which have 4.
func halves(w *Writer) {
	w.Call(CommSplit, World, w.Rank%2, 0, Handle(4))
	w.Call(IntercommCreate, Handle(4), 1, World, 3-w.Rank%2, 7, Handle(5))
}

// onGroup makes a communicator of group 9, which a function derives from the world's, 3.
func onGroup(members []int, derive func(w *Writer, world, result Handle)) func(*Writer) {
	return func(w *Writer) {
		w.Call(CommGroup, World, Handle(3))
		w.Call(GroupIncl, Handle(3), 3, []int{4, 0, 2}, Handle(4))
		w.Call(GroupIncl, Handle(3), 3, []int{2, 5, 4}, Handle(5))
		derive(w, 3, 9)
		w.Call(CommCreate, World, Handle(9), ifIn(w, 8, members...))
	}
}

func TestCommunicatorsAreRebuilt(t *testing.T) {
	const made = Handle(8)
	ofTwo := func(f Function, members ...int) func(*Writer) {
		return onGroup(members, func(w *Writer, _, result Handle) { w.Call(f, Handle(4), Handle(5), result) })
	}
	grid := func(w *Writer, reorder int) {
		w.Call(CartCreate, World, 2, []int{2, 3}, []int{0, 0}, reorder, Handle(4))
	}
	for name, c := range map[string]struct {
		program func(*Writer)
		want    string // the groups of the last communicators that the six ranks made
	}{
		"split": {func(w *Writer) { w.Call(CommSplit, World, w.Rank%2, -w.Rank/4, made) }, "[4 0 2] [5 1 3]"},
		"split of a split": {func(w *Writer) {
			w.Call(CommSplit, World, w.Rank/4, -w.Rank, Handle(4+w.Rank))
			w.Call(CommSplit, Handle(4+w.Rank), w.Rank%2, 0, Handle(20))
		}, "[2 0] [3 1] [4] [5]"},
		"undefined colour": {func(w *Writer) { w.Call(CommSplit, World, -32766*(w.Rank/2), 0, ifIn(w, made, 0, 1)) }, "[0 1]"},
		"reused handle": {func(w *Writer) {
			w.Call(CommSplit, World, w.Rank%2, 0, made)
			w.Call(CommFree, made)
			w.Call(CommSplit, World, w.Rank/3, 0, made)
		}, "[0 1 2] [3 4 5]"},
		"self":         {func(w *Writer) { w.Call(CommDup, Self, made) }, "[0] [1] [2] [3] [4] [5]"},
		"union":        {ofTwo(GroupUnion, 4, 0, 2, 5), "[4 0 2 5]"},
		"intersection": {ofTwo(GroupIntersection, 4, 2), "[4 2]"},
		"difference":   {ofTwo(GroupDifference, 0), "[0]"},
		"exclusion": {onGroup([]int{0, 2, 3, 5}, func(w *Writer, world, result Handle) {
			w.Call(GroupExcl, world, 2, []int{4, 1}, result)
		}), "[0 2 3 5]"},
		"ranges": {onGroup([]int{5, 3, 1, 0}, func(w *Writer, world, result Handle) {
			w.Call(GroupRangeIncl, world, 2, [][]int{{5, 0, -2}, {0, 0, 1}}, result)
		}), "[5 3 1 0]"},
		"excluded ranges": {onGroup([]int{0, 2, 3, 5}, func(w *Writer, world, result Handle) {
			w.Call(GroupRangeExcl, world, 1, [][]int{{1, 5, 3}}, result)
		}), "[0 2 3 5]"},
		"disjoint groups": {func(w *Writer) {
			w.Call(CommSplit, World, w.Rank%2, -w.Rank, Handle(4))
			w.Call(CommGroup, Handle(4), Handle(3))
			w.Call(CommCreate, World, Handle(3), made)
		}, "[4 2 0] [5 3 1]"},
		"small grid": {func(w *Writer) { w.Call(CartCreate, World, 2, []int{2, 2}, []int{0, 0}, 1, ifIn(w, made, 0, 1, 2, 3)) }, "[0 1 2 3]"},
		"graph":      {func(w *Writer) { w.Call(GraphCreate, 2, World, 2, []int{1, 2}, []int{1, 0}, 0, ifIn(w, made, 0, 1)) }, "[0 1]"},
		"rows":       {func(w *Writer) { grid(w, 0); w.Call(CartSub, 2, Handle(4), []int{0, 1}, made) }, "[0 1 2] [3 4 5]"},
		"columns of a copy": {func(w *Writer) {
			grid(w, 0)
			w.Call(CommDup, Handle(4), Handle(5))
			w.Call(CartSub, 2, Handle(5), []int{1, 0}, made)
		}, "[0 3] [1 4] [2 5]"},
		"reordered grid": {func(w *Writer) {
			grid(w, 1)
			w.Call(CommRank, Handle(4), 5-w.Rank)
			w.Call(CartSub, 2, Handle(4), []int{0, 1}, made)
		}, "[2 1 0] [5 4 3]"},
		"reordered in secret": {func(w *Writer) {
			if grid(w, 1); w.Rank == 0 {
				w.Call(CommRank, Handle(4), 3)
			}
		}, "[]"},
		"intercommunicator": {halves, "[0 2 4]/[1 3 5]"},
		"second of two alike": {func(w *Writer) {
			halves(w)
			w.Call(IntercommCreate, Handle(4), 1, World, 3-w.Rank%2, 7, Handle(6))
		}, "[0 2 4]/[1 3 5]"},
		"merge":           {func(w *Writer) { halves(w); w.Call(IntercommMerge, Handle(5), 1-w.Rank%2, made) }, "[1 3 5 0 2 4]"},
		"merge of equals": {func(w *Writer) { halves(w); w.Call(IntercommMerge, Handle(5), 0, made) }, "[0 2 4 1 3 5]"},
		"merge as told": {func(w *Writer) {
			halves(w)
			w.Call(IntercommMerge, Handle(5), 0, made)
			w.Call(CommRank, made, w.Rank/2+3*(1-w.Rank%2))
		}, "[1 3 5 0 2 4]"},
		"split of two groups": {func(w *Writer) { halves(w); w.Call(CommSplit, Handle(5), w.Rank/4, -w.Rank, made) }, "[2 0]/[3 1] [4]/[5]"},
		"remote group": {func(w *Writer) {
			halves(w)
			w.Call(CommRemoteGroup, Handle(5), Handle(3))
			w.Call(CommGroup, World, Handle(4))
			w.Call(GroupDifference, Handle(4), Handle(3), Handle(5))
			w.Call(CommCreate, World, Handle(5), made)
		}, "[0 2 4] [1 3 5]"},
	} {
		t.Run(name, func(t *testing.T) {
			run := opened(written(t, 6, c.program))
			var got []string
			ids := map[string]trace.ObjectID{}
			for rank := range trace.Rank(6) {
				events := eventsOf(run, rank, trace.Create, trace.Collective)
				e := events[len(events)-2] // before MPI_Finalize
				if e.Kind != trace.Create {
					continue
				}
				g := run.Definitions().Groups[e.Object]
				text, own := strings.TrimSuffix(fmt.Sprintf("%v/%v", g.Members, g.Second), "/[]"), g.Members
				if e.Flags&trace.SecondGroup != 0 {
					own = g.Second
				}
				if ids[text] == 0 {
					got, ids[text] = append(got, text), e.Object
				}
				if own != nil && (ids[text] != e.Object || own[e.Tag] != rank || int(e.Size) != len(g.Members)+len(g.Second)) {
					t.Errorf("rank %d has %+v for %s", rank, e, text)
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %v, want %s", got, c.want)
			}
		})
	}
}

func TestThreadsMayCreateInDifferentOrders(t *testing.T) {
	path := written(t, 2, func(w *Writer) {
		w.Call(CommDup, World, Handle(4))
		w.Call(CommDup, World, Handle(5))
		for i := range 2 {
			w.Thread = uint16(i ^ w.Rank)
			w.Call(CommSplit, Handle(4+w.Thread), 0, -w.Rank*int(w.Thread), Handle(6+i))
			w.Call(Bcast, 1, Int, 0, Handle(6+i))
		}
	})
	if s := reportOf(t, path); s.Partial+s.Mismatched != 0 || len(s.Warnings) > 0 {
		t.Errorf("%+v", s)
	}
}

func TestPeersOnAnIntercommunicator(t *testing.T) {
	path := written(t, 4, func(w *Writer) {
		halves(w)
		w.Call(Send, 1, Int, 0, 9, Handle(5))
		root := []int{-1, 1, -3, 1}[w.Rank] // rank 2, as MPICH spells it
		w.Call(Bcast, 2, Int, root, Handle(5))
		w.Call(Reduce, 3, Int, Sum, root, Handle(5))
		w.Call(Allgather, 1+w.Rank%2, Int, 2-w.Rank%2, Int, Handle(5))
	})
	run := opened(path)
	for rank, want := range []string{"1 4 0, -1 0 0, -1 0 0, -1 4 16", "0 4 0, 2 0 8, 2 12 0, -1 8 8", "1 4 0, 2 8 0, 2 0 12, -1 4 16"} {
		var got []string
		for _, e := range eventsOf(run, trace.Rank(rank), trace.Send, trace.Collective)[2:6] {
			got = append(got, fmt.Sprint(e.Peer, e.Bytes, e.Received))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("rank %d has peers and bytes of %q, want %s", rank, got, want)
		}
	}
}

func TestPeersOfAnotherJob(t *testing.T) {
	wantLines(t, written(t, 2, func(w *Writer) {
		w.Call(CommConnect, "port", NoInfo, 0, World, Handle(4))
		w.Call(Send, 1, Int, 1, 9, Handle(4))
	}), "1",
		"collective Comm_connect number=0 size=2 sent=0 received=0",
		"create Comm_connect op=comm parent=world member=1 size=2 flags=inter",
		"send Send peer=other_job tag=9 bytes=4")
}

func TestUnseenCommunicatorsHaveNoPeers(t *testing.T) {
	path := written(t, 2, func(w *Writer) {
		w.Call(CommDup, World, Handle(4))
		w.Call(CommFree, Handle(4)) // and MPI_Comm_split_type gives its handle out again
		w.Call(Send, 1, Int, 0, 9, Handle(4))
		w.Call(Alltoall, 1, Int, 1, Int, Handle(4))
		w.Call(WinCreate, 64, 1, NoInfo, Handle(4), Handle(1))
		w.Call(Put, 1, Int, 0, 0, 1, Int, Handle(1))
	})
	wantLines(t, path, "1",
		"collective Comm_dup number=0 size=2 sent=0 received=0", "create Comm_dup op=comm parent=world member=1 size=2",
		"collective Comm_free number=0 size=2 sent=0 received=0", "free Comm_free",
		"send Send tag=9 bytes=4 flags=guessed",
		"collective Alltoall number=0 size=0 flags=guessed,unsized",
		"collective Win_create number=1 size=0 sent=0 received=0 flags=guessed",
		"create Win_create op=window member=0 size=0 bytes=64 flags=guessed",
		"access Put op=put sent=4 received=0 flags=guessed")
	wantWarning(t, opened(path).Definitions().Warnings, "ranks 0-1: the members of a communicator are unknown")
}

func TestAnUnseenWindowOnSomeRanksIsNotOnTheWorld(t *testing.T) {
	wantLines(t, written(t, 3, func(w *Writer) {
		if w.Rank > 0 {
			w.Call(Put, 1, Int, 0, 0, 1, Int, Handle(1))
		}
	}), "2", "access Put op=put sent=4 received=0 flags=guessed")
}

func TestASplitWithAMissingFile(t *testing.T) {
	for _, asksSize := range []bool{false, true} {
		path := written(t, 4, func(w *Writer) {
			if w.Call(CommSplit, World, w.Rank%2, 0, Handle(4)); asksSize {
				w.Call(CommSize, Handle(4), 2)
			}
			w.Call(Send, 1, Int, 0, 9, Handle(4))
		})
		check(os.Remove(strings.TrimSuffix(path, ".meta") + "-0001.bin"))
		run, even := opened(path), trace.NoRank
		if asksSize {
			even = 0
		}
		if a, b := eventsOf(run, 2, trace.Send)[0].Peer, eventsOf(run, 3, trace.Send)[0].Peer; a != even || b != trace.NoRank {
			t.Errorf("the peers are %d and %d, want %d and none", a, b, even)
		}
	}
}

func TestDatatypeSizes(t *testing.T) {
	const derived, block, cyclic, whole, byDefault = Handle(28), 1, 2, 3, -49767
	darray := func(rank int, ways []byte, blocks ...int) func(*Writer) {
		return func(w *Writer) {
			w.Call(TypeCreateDarray, 6, rank, 2, []int{10, 7}, ways, blocks, []int{3, 2}, byte(1), Byte, derived)
		}
	}
	for name, c := range map[string]struct {
		program func(*Writer)
		want    int64 // -1 if unknown
	}{
		"table":  {func(w *Writer) {}, 12},
		"killed": {func(w *Writer) { w.Killed = true }, -1},
		"nested": {func(w *Writer) {
			w.Killed = true
			w.Call(TypeContiguous, 3, Double, Handle(29))
			w.Call(TypeVector, 2, 5, 100, Handle(29), derived)
			w.Call(TypeFree, Handle(29))
		}, 240},
		"reused unseen":   {func(w *Writer) { w.Call(TypeFree, derived) }, -1},
		"asked for":       {func(w *Writer) { w.Call(TypeFree, derived); w.Call(TypeSize, derived, 40) }, 40},
		"overflowing":     {func(w *Writer) { w.Call(TypeVector, 1<<30, 1<<30, 1, Double, derived) }, -1},
		"last block":      {darray(5, []byte{block, block}, byDefault, byDefault), 2 * 3},
		"cyclic":          {darray(1, []byte{cyclic, cyclic}, byDefault, 2), 4 * 3},
		"not distributed": {darray(2, []byte{cyclic, whole}, 3, byDefault), 3 * 4},
	} {
		e := eventsOf(opened(written(t, 1, func(w *Writer) {
			w.Sizes = append(make([]int, derived), 12)
			c.program(w)
			w.Call(Send, 1, derived, 0, 0, World)
		})), 0, trace.Send)[0]
		if e.Bytes != max(c.want, 0) || e.Flags&trace.Unsized != 0 != (c.want < 0) {
			t.Errorf("%s: %+v, want %d bytes", name, e, c.want)
		}
	}
}

func TestCollectivesInPlace(t *testing.T) {
	wantLines(t, written(t, 3, func(w *Writer) {
		w.Call(Allgather, 0, NullType, 2, Int, World)
		w.Call(Allgatherv, 3, 0, NullType, []int{1, 2, 3}, []int{0, 1, 3}, Int, World)
		w.Call(Alltoall, 0, NullType, 1, Double, World)
		w.Call(Alltoallv, 3, []int{}, []int{}, NullType, []int{1, 2, 3}, []int{0, 1, 3}, Int, World)
		w.Call(Gather, w.Rank, 0, NullType, w.Rank, World, 5, Int)
		w.Call(Scatter, w.Rank, 0, NullType, w.Rank, World, 7, Int)
	}), "1",
		"collective Allgather number=0 size=3 sent=8 received=24", "collective Allgatherv number=1 size=3 sent=8 received=24",
		"collective Alltoall number=2 size=3 sent=24 received=24", "collective Alltoallv number=3 size=3 sent=24 received=24",
		"collective Gather number=4 size=3 root=1 sent=20 received=60", "collective Scatter number=5 size=3 root=1 sent=84 received=28")
}

func TestFileReadsAreBookedToTheCallThatBeganThem(t *testing.T) {
	const file = Handle(1)
	wantLines(t, written(t, 1, func(w *Writer) {
		w.Call(FileOpen, World, "in", byte(1), NoInfo, file)
		w.Call(FileIread, file, 10, Int, 2)
		w.Call(FileReadAllBegin, file, 10, Int)
		w.Call(Wait, 2, []Status{{Bytes: 24}})
		w.Call(FileReadAllEnd, file, []Status{{Bytes: 8}})
		w.Call(FileRead, file, 10, Int, Ignored)
	}), "0",
		"collective File_open number=0 size=1 sent=0 received=0", "create File_open op=file object=in parent=world member=0 size=1",
		"io File_iread op=read object=in request=1",
		"collective File_read_all_begin object=in number=0 size=1 sent=0 received=0", "io File_read_all_begin op=read object=in request=2",
		"complete File_iread op=read bytes=24 request=1", "complete File_read_all_begin op=read bytes=8 request=2",
		"io File_read op=read object=in flags=unsized")
}

func TestUnseenWindowsAreToldApartByTheOrderOfFreeing(t *testing.T) {
	run := opened(written(t, 2, func(w *Writer) {
		for i := range 2 {
			window := 1 + (i+w.Rank)%2
			w.Call(Put, window, Byte, 0, 0, window, Byte, Handle(window))
		}
		w.Call(WinFree, Handle(1))
		w.Call(WinFree, Handle(2))
	}))
	own, other := eventsOf(run, 0, trace.Access), eventsOf(run, 1, trace.Access)
	if own[0].Object != other[1].Object || own[1].Object != other[0].Object || own[0].Object == own[1].Object {
		t.Errorf("rank 0 has %+v, and rank 1 %+v", own, other)
	}
}

func TestAnUnknownGroupIsNotAnEmptyOne(t *testing.T) {
	const window, unseenComm, group, empty = Handle(1), Handle(4), Handle(3), Handle(2)
	wantLines(t, written(t, 1, func(w *Writer) {
		w.Call(WinCreate, 8, 1, NoInfo, World, window)
		w.Call(CommGroup, unseenComm, group)
		w.Call(WinPost, group, NoAssertion, window)
		w.Call(WinPost, empty, NoAssertion, window)
	}), "0", "collective Win_create number=0 size=1 sent=0 received=0", "create Win_create op=window parent=world member=0 size=1 bytes=8",
		"synchronise Win_post op=post flags=guessed", "synchronise Win_post op=post")
}

func TestGroupsOfAHugeWorldTakeBoundedWork(t *testing.T) {
	const window, all, none, epochs = Handle(1), Handle(3), Handle(4), 1000
	path := written(t, 1, func(w *Writer) {
		w.Call(WinCreate, 8, 1, NoInfo, World, window)
		w.Call(CommGroup, World, all)
		for range epochs {
			w.Call(GroupDifference, all, all, none)
			w.Call(WinPost, none, NoAssertion, window)
		}
	})
	check(os.WriteFile(path, Meta(trace.MaxRanks), 0o666))
	if posts := eventsOf(opened(path), 0, trace.Synchronise); posts[0].Flags != 0 || posts[epochs-1].Flags != trace.Guessed {
		t.Errorf("the first is %+v, and the last %+v", posts[0], posts[epochs-1])
	}
}

func TestUnrecordedChangesOfHandlesAreWarnedOf(t *testing.T) {
	for _, c := range []struct {
		ignored []Function
		want    string
	}{
		{[]Function{TypeFree}, "sizes"},
		{[]Function{CommFree, CommSplit}, "peers"},
		{[]Function{CommSplit}, "peers"},
		{[]Function{TypeSize, CommFree}, ""},
	} {
		warnings := opened(written(t, 2, func(w *Writer) {
			for _, function := range c.ignored[:w.Rank*len(c.ignored)] {
				w.Ignore(function)
			}
		})).Definitions().Warnings
		if c.want != "" {
			wantWarning(t, warnings, c.want+" may be wrong")
		} else if slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, "may be wrong") }) {
			t.Errorf("%v gives %q", c.ignored, warnings)
		}
	}
}

// A rank's block for itself is the same on both sides, unless what it gave to send is not meant.
func TestStaleArgumentsOfAnExchangeInPlace(t *testing.T) {
	got := reportOf(t, written(t, 2, func(w *Writer) {
		places, counts, types := []int{0, 0}, []int{2, 2}, []Handle{Int, Double}
		w.Call(Alltoallv, 2, []int{9, 9}, places, Int, counts, places, Int, World)
		w.Call(Alltoallw, 2, places, places, types, counts, places, types, World)
		w.Call(Alltoallv, 2, []int{1, 1 + 4*(1-w.Rank)}, places, Byte, []int{1 + 4*w.Rank, 1}, places, Byte, World)
	})).moved()
	if got["MPI_Alltoallv"] != [3]int64{4, 40, 40} || got["MPI_Alltoallw"] != [3]int64{2, 48, 48} {
		t.Errorf("got %v", got)
	}
}
