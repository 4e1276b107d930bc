package otf2_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/export/otf2/otf2test"
	"github.com/rankscope/rankscope/internal/format"
	"github.com/rankscope/rankscope/internal/trace"
)

var (
	blanks    = regexp.MustCompile(` +`)
	locations = regexp.MustCompile(`\("[^"]*" <(\d+)>\)`)
	stringIDs = regexp.MustCompile(`([^"]|[^"]") <\d+>`)
	keys      = regexp.MustCompile(`[A-Z#][A-Za-z. ]*: `)
)

// listing gives the values in those lines of otf2-print that begin with a pattern. A peer is its rank in the
// communicator and @ the location that libotf2 finds for it; what has no name is "" and its number.
func listing(t *testing.T, folder, pattern string, flags ...string) string {
	t.Helper()
	wanted := regexp.MustCompile(`^(` + pattern + `)`)
	var lines []string
	for line := range strings.Lines(otf2test.Print(t, folder, flags...)) {
		if kind, rest, _ := strings.Cut(line, " "); wanted.MatchString(line) {
			rest = stringIDs.ReplaceAllString(locations.ReplaceAllString(rest, "@$1"), "$1")
			lines = append(lines, strings.TrimSpace(blanks.ReplaceAllString(kind+" "+keys.ReplaceAllString(rest, ""), " ")))
		}
	}
	return strings.Join(lines, "\n")
}

// lists demands these lines among the events of one location.
func lists(t *testing.T, folder, location, pattern, want string) {
	t.Helper()
	sameLines(t, "location "+location, listing(t, folder, pattern, "-L", location), strings.TrimSpace(want))
}

func check(t *testing.T, b builder) (folder string, warnings []string) {
	t.Helper()
	folder, warnings = write(t, whole(b.Open()))
	otf2test.Accept(t, folder)
	comesBack(t, folder, whole(b.Open()))
	return folder, warnings
}

func hasWarning(t *testing.T, warnings []string, part string) {
	t.Helper()
	if !slices.ContainsFunc(warnings, func(line string) bool { return strings.Contains(line, part) }) {
		t.Errorf("no warning has %q: %q", part, warnings)
	}
}

const reversed, across, own, win, data trace.ObjectID = 0x7edcba9876543210, 7, 8, 9, 10

// withCommunicators makes three ranks. `reversed` has them from last to first, and `across` joins rank 2 to 0 and 1.
func withCommunicators() builder {
	b := newBuilder(3, 1000)
	b.Names = map[trace.ObjectID]string{reversed: "reversed", across: "across", own: "own", win: "win", data: "/scratch/data"}
	for rank := range trace.Rank(3) {
		b.call(rank, 0, 0, "MPI_Comm_split", E{Kind: trace.Collective, Object: trace.World, Size: 3, Peer: none},
			E{Kind: trace.Create, Op: trace.NewComm, Object: reversed, Number: int64(trace.World), Tag: int32(2 - rank), Size: 3, Peer: none})
		joins := E{Kind: trace.Create, Op: trace.NewComm, Object: across, Tag: int32(rank), Size: 3, Peer: none, Flags: trace.Inter | trace.SecondGroup}
		if rank == 2 {
			joins.Tag, joins.Flags = 0, trace.Inter
		}
		b.call(rank, 0, 10, "MPI_Intercomm_create_from_groups", joins)
	}
	return b
}

func TestMessages(t *testing.T) {
	t.Parallel()
	b := withCommunicators()
	b.call(0, 0, 20, "MPI_Send", E{Kind: trace.Send, Object: reversed, Peer: 2, Tag: 7, Bytes: 800})
	b.call(0, 0, 30, "MPI_Issend", E{Kind: trace.Send, Object: trace.World, Peer: 1, Tag: 8, Bytes: 1 << 40, Request: 1, Flags: trace.Synchronous})
	b.call(0, 0, 40, "MPI_Irecv", E{Kind: trace.Post, Object: across, Peer: trace.AnyRank, Tag: trace.AnyTag, Request: 2, Flags: trace.Inter})
	b.call(0, 0, 50, "MPI_Irecv", E{Kind: trace.Post, Object: trace.World, Peer: 1, Tag: 1, Request: 3})
	b.call(0, 0, 60, "MPI_Waitall", E{Kind: trace.Complete, Request: 1, Peer: none},
		E{Kind: trace.Receive, Object: across, Peer: 2, Tag: 9, Bytes: 16, Request: 2, Flags: trace.Inter | trace.AnySourceAsked},
		E{Kind: trace.Cancel, Request: 3, Peer: none})
	b.call(0, 0, 70, "MPI_Mprobe", E{Kind: trace.Probe, Object: reversed, Peer: 0, Tag: 3, Bytes: 4, Request: 4})
	b.call(0, 0, 80, "MPI_Mrecv", E{Kind: trace.Receive, Object: reversed, Peer: 0, Tag: 3, Bytes: 4, Request: 4})
	b.call(0, 0, 90, "MPI_Send", E{Kind: trace.Send, Object: trace.World, Peer: trace.OtherJob, Bytes: 4})
	// The second thread begins what the first ends.
	b.call(1, 1, 20, "MPI_Isend", E{Kind: trace.Send, Object: own, Peer: 1, Tag: 5, Request: 1, Flags: trace.Unsized})
	b.call(1, 0, 30, "MPI_Wait", E{Kind: trace.Complete, Request: 1, Peer: none})
	b.call(1, 0, 40, "MPI_Barrier", E{Kind: trace.Collective, Object: own, Size: 1, Peer: none})
	folder, warnings := check(t, b)
	lists(t, folder, "0", "MPI_[IRS]", `
MPI_SEND 0 20 0 @2, "reversed", 7, 800
MPI_ISEND 0 30 1 @1, "MPI_COMM_WORLD", 8, 1099511627776, 1
MPI_IRECV_REQUEST 0 40 2
MPI_IRECV_REQUEST 0 50 3
MPI_ISEND_COMPLETE 0 65 1
MPI_IRECV 0 65 0 @2, "across", 9, 16, 2
MPI_REQUEST_CANCELLED 0 65 3
MPI_RECV 0 85 2 @0, "reversed", 3, 4`)
	lists(t, folder, "1", "MPI_[IRS]", `MPI_ISEND_COMPLETE 1 35 1`)
	lists(t, folder, "4294967297", "MPI_[IRS]", `MPI_ISEND 4294967297 20 0 @4294967297, "own", 5, 0, 1`)
	hasWarning(t, warnings, "0 bytes for 1 transfer")
	hasWarning(t, warnings, "1 transfer whose peer is unknown or in another job")

	sameLines(t, "what Python finds", otf2test.Python(t, `
for c in trace.definitions.comms:
    print(c.name, c.group.group_type, [l.group.name[-1] for l in c.group.members], c.parent and c.parent.name)
for l, e in trace.events:
    if isinstance(e, otf2.events.MpiSend):
        print(e.communicator.location(e.receiver).group.name, e.msg_tag, e.msg_length)`, folder), `MPI_COMM_WORLD GroupType.COMM_GROUP ['0', '1', '2'] None
unknown GroupType.COMM_GROUP ['0', '1', '2'] None
reversed GroupType.COMM_GROUP ['2', '1', '0'] MPI_COMM_WORLD
across GroupType.COMM_GROUP ['2', '0', '1'] None
own GroupType.COMM_SELF [] None
MPI Rank 2 7 800
`)

	// With rank 0 alone nobody tells the others' places, so its events give world ranks.
	source := export.Source{Run: b.Open(), Ranks: must(trace.ParseRanks("0")), Within: trace.Whole}
	folder, _ = write(t, source)
	otf2test.Accept(t, folder)
	comesBack(t, folder, source)
	lists(t, folder, "0", "MPI_SEND", `MPI_SEND 0 20 2 @2, "reversed", 7, 800`)
}

func TestOrdinaryEventsHaveNoAttributesOfOurs(t *testing.T) {
	t.Parallel()
	b := newBuilder(2, 100)
	b.call(0, 0, 0, "MPI_Send", E{Kind: trace.Send, Object: trace.World, Peer: 1, Tag: 7, Bytes: 800})
	b.call(0, 0, 10, "MPI_Recv", E{Kind: trace.Receive, Object: trace.World, Peer: 1, Tag: 7, Bytes: 800})
	b.call(0, 0, 20, "MPI_Isend", E{Kind: trace.Send, Object: trace.World, Peer: 1, Tag: 7, Bytes: 800, Request: 1})
	wait := E{Kind: trace.Enter, Time: 30, Region: b.region("MPI_Wait"), Peer: none}
	b.Add(0, 0, wait, E{Kind: trace.Complete, Time: 30, Region: b.region("MPI_Isend"), Request: 1, Peer: none})
	wait.Kind = trace.Leave
	b.Add(0, 0, wait)
	folder, _ := check(t, b)
	_, events, _ := strings.Cut(otf2test.Print(t, folder, "-L", "0"), "ENTER")
	events, _, _ = strings.Cut(events, "PROGRAM_END")
	if strings.Contains(events, "rankscope") || strings.Count(events, `SOURCE_CODE_LOCATION; "/src/app.c:7"`) != 4 {
		t.Errorf("want a site for each call, and no other attribute:\n%s", events)
	}
}

func TestCollectives(t *testing.T) {
	t.Parallel()
	b := withCommunicators()
	joint := func(number int64, root trace.Rank, sent, received int64) E {
		return E{Kind: trace.Collective, Object: reversed, Size: 3, Number: number, Peer: root, Bytes: sent, Received: received}
	}
	later, started := joint(2, 0, 24, 72), joint(3, none, 8, 8)
	later.Request, started.Request, started.Tag = 1, 2, 1
	b.call(0, 0, 20, "MPI_Bcast", joint(0, 2, 0, 64))
	b.call(0, 0, 30, "MPI_Reduce_scatter_block_c", E{Kind: trace.SyncWait, Bytes: 2, Peer: none}, joint(1, none, 12, 4))
	b.call(0, 0, 40, "MPI_Igatherv", later)
	b.call(0, 0, 50, "MPI_Allreduce_init", joint(3, none, 0, 0))
	b.call(0, 0, 60, "MPI_Start", started)
	b.call(0, 0, 70, "MPI_Waitall", E{Kind: trace.Complete, Request: 2, Peer: none}, E{Kind: trace.Complete, Request: 1, Peer: none})
	b.call(0, 0, 80, "MPI_Neighbor_alltoall", joint(4, none, 8, 8))
	b.call(0, 0, 90, "MPI_Comm_free", joint(5, none, 0, 0), E{Kind: trace.Free, Object: reversed, Peer: none})
	folder, _ := check(t, b)
	lists(t, folder, "0", "MPI_|NON_|COMM_", `
MPI_COLLECTIVE_BEGIN 0 0
COMM_CREATE 0 5 "reversed"
MPI_COLLECTIVE_END 0 5 CREATE_HANDLE, "MPI_COMM_WORLD", NONE, 0, 0
MPI_COLLECTIVE_BEGIN 0 10
COMM_CREATE 0 15 "across"
MPI_COLLECTIVE_END 0 15 CREATE_HANDLE, "across", NONE, 0, 0
MPI_COLLECTIVE_BEGIN 0 20
MPI_COLLECTIVE_END 0 25 BCAST, "reversed", 0 @2, 0, 64
MPI_COLLECTIVE_BEGIN 0 30
MPI_COLLECTIVE_END 0 35 REDUCE_SCATTER_BLOCK, "reversed", NONE, 12, 4
NON_BLOCKING_COLLECTIVE_REQUEST 0 40 1
NON_BLOCKING_COLLECTIVE_REQUEST 0 60 2
NON_BLOCKING_COLLECTIVE_COMPLETE 0 75 ALLREDUCE, "reversed", NONE, 8, 8, 2
NON_BLOCKING_COLLECTIVE_COMPLETE 0 75 GATHERV, "reversed", 2 @0, 24, 72, 1
MPI_COLLECTIVE_BEGIN 0 90
COMM_DESTROY 0 95 "reversed"
MPI_COLLECTIVE_END 0 95 DESTROY_HANDLE, "reversed", NONE, 0, 0`)
}

func TestEachCollectiveHasItsOperationAndRole(t *testing.T) {
	t.Parallel()
	b := newBuilder(1, 1000)
	var want string
	for role, names := range map[string]string{
		"BARRIER": "Barrier", "COLL_ONE2ALL": "Bcast Scatter Scatterv", "COLL_ALL2ONE": "Gather Gatherv Reduce", "COLL_OTHER": "Scan Exscan",
		"COLL_ALL2ALL": "Allgather Allgatherv Alltoall Alltoallv Alltoallw Allreduce Reduce_scatter Reduce_scatter_block",
	} {
		for name := range strings.FieldsSeq(names) {
			n := strings.Count(want, "\n")
			b.call(0, 0, trace.Time(10*n), "MPI_"+name, E{Kind: trace.Collective, Object: trace.World, Size: 1, Number: int64(n), Peer: none})
			want += "Paradigm.MPI RegionRole." + role + " CollectiveOp." + strings.ToUpper(name) + "\n"
		}
	}
	folder, _ := check(t, b)
	sameLines(t, "what Python finds", otf2test.Python(t, `
for _, e in trace.events:
    if isinstance(e, otf2.events.Enter):
        print(e.region.paradigm, e.region.region_role, end=' ')
    elif isinstance(e, otf2.events.MpiCollectiveEnd):
        print(e.collective_op)`, folder), want)
}

func TestWindows(t *testing.T) {
	t.Parallel()
	b := withCommunicators()
	for rank := range trace.Rank(3) {
		b.call(rank, 0, 20, "MPI_Win_allocate", E{Kind: trace.Collective, Object: reversed, Size: 3, Peer: none},
			E{Kind: trace.Create, Op: trace.NewWindow, Object: win, Number: int64(reversed), Tag: int32(2 - rank), Size: 3, Bytes: 64, Peer: none})
	}
	access := func(op trace.Op, peer trace.Rank, sent, received int64) E {
		return E{Kind: trace.Access, Op: op, Object: win, Peer: peer, Bytes: sent, Received: received}
	}
	sync := func(op trace.Op, peer trace.Rank) E {
		return E{Kind: trace.Synchronise, Op: op, Object: win, Peer: peer}
	}
	requested := access(trace.Get, 1, 0, 48)
	requested.Request = 77
	b.call(0, 0, 30, "MPI_Put", access(trace.Put, 2, 8, 0))
	b.call(0, 0, 40, "MPI_Get", access(trace.Get, 2, 0, 16))
	b.call(0, 0, 50, "MPI_Win_fence", E{Kind: trace.Collective, Object: win, Size: 3, Peer: none})
	b.call(0, 0, 60, "MPI_Win_post", sync(trace.WinPost, 1))
	b.call(0, 0, 70, "MPI_Win_start", sync(trace.WinStart, 2), sync(trace.WinStart, 1))
	b.call(0, 0, 80, "MPI_Accumulate", access(trace.Accumulate, 1, 24, 0))
	b.call(0, 0, 90, "MPI_Win_complete", sync(trace.WinComplete, trace.AnyRank))
	b.call(0, 0, 100, "MPI_Win_wait", sync(trace.WinWait, trace.AnyRank))
	b.call(0, 0, 110, "MPI_Win_lock", sync(trace.LockExclusive, 2))
	b.call(0, 0, 120, "MPI_Compare_and_swap", access(trace.Atomic, 2, 8, 4))
	b.call(0, 0, 130, "MPI_Win_flush_local", sync(trace.FlushLocal, 2))
	b.call(0, 0, 140, "MPI_Win_unlock", sync(trace.Unlock, 2))
	b.call(0, 0, 150, "MPI_Win_lock_all", sync(trace.LockShared, trace.AnyRank))
	b.call(0, 0, 160, "MPI_Rget", requested)
	b.call(0, 0, 170, "MPI_Wait", E{Kind: trace.Complete, Request: 77, Peer: none})
	b.call(0, 0, 180, "MPI_Win_sync", sync(trace.WinSync, trace.AnyRank))
	requested = access(trace.Put, 1, 56, 0)
	requested.Request = 78
	b.call(0, 0, 190, "MPI_Rput", requested)
	b.call(0, 0, 200, "MPI_Win_flush_local_all", sync(trace.FlushLocal, trace.AnyRank))
	b.call(0, 0, 210, "MPI_Wait", E{Kind: trace.Complete, Request: 78, Peer: none})
	b.call(0, 0, 220, "MPI_Win_flush", sync(trace.Flush, 1))
	b.call(0, 0, 230, "MPI_Win_unlock_all", sync(trace.Unlock, trace.AnyRank))
	b.call(0, 0, 240, "MPI_Win_free", E{Kind: trace.Collective, Object: win, Number: 1, Size: 3, Peer: none}, E{Kind: trace.Free, Object: win, Peer: none})
	folder, _ := check(t, b)
	lists(t, folder, "0", "RMA_", `
RMA_COLLECTIVE_BEGIN 0 20
RMA_WIN_CREATE 0 25 "win"
RMA_COLLECTIVE_END 0 25 CREATE_HANDLE_AND_ALLOCATE, "win", {PROCESS}, NONE, 0, 0
RMA_PUT 0 30 "win", 0 @2, 8, 1
RMA_GET 0 40 "win", 0 @2, 16, 2
RMA_COLLECTIVE_BEGIN 0 50
RMA_OP_COMPLETE_NON_BLOCKING 0 55 "win", 1
RMA_OP_COMPLETE_NON_BLOCKING 0 55 "win", 2
RMA_OP_COMPLETE_REMOTE 0 55 "win", 2
RMA_COLLECTIVE_END 0 55 BARRIER, "win", {PROCESS, MEMORY}, NONE, 0, 0
RMA_GROUP_SYNC 0 65 {PROCESS}, "win", "" <4>
RMA_GROUP_SYNC 0 75 {PROCESS}, "win", "" <5>
RMA_ATOMIC 0 80 "win", 1 @1, ACCUMULATE, 24, 0, 3
RMA_OP_COMPLETE_NON_BLOCKING 0 95 "win", 3
RMA_GROUP_SYNC 0 95 {PROCESS, MEMORY}, "win", "" <5>
RMA_GROUP_SYNC 0 105 {PROCESS, MEMORY}, "win", "" <4>
RMA_REQUEST_LOCK 0 110 "win", 0 @2, 0, EXCLUSIVE
RMA_ATOMIC 0 120 "win", 0 @2, COMPARE_AND_SWAP, 8, 4, 4
RMA_OP_COMPLETE_NON_BLOCKING 0 135 "win", 4
RMA_OP_COMPLETE_REMOTE 0 145 "win", 4
RMA_RELEASE_LOCK 0 145 "win", 0 @2, 0
RMA_REQUEST_LOCK 0 150 "win", UNDEFINED, 0, SHARED
RMA_GET 0 160 "win", 1 @1, 48, 5
RMA_OP_COMPLETE_NON_BLOCKING 0 175 "win", 5
RMA_OP_COMPLETE_REMOTE 0 175 "win", 5
RMA_PUT 0 190 "win", 1 @1, 56, 6
RMA_OP_COMPLETE_NON_BLOCKING 0 205 "win", 6
RMA_OP_COMPLETE_REMOTE 0 225 "win", 6
RMA_RELEASE_LOCK 0 235 "win", UNDEFINED, 0
RMA_COLLECTIVE_BEGIN 0 240
RMA_WIN_DESTROY 0 245 "win"
RMA_COLLECTIVE_END 0 245 DESTROY_HANDLE_AND_DEALLOCATE, "win", {PROCESS}, NONE, 0, 0`)
	sameLines(t, "what Python finds", otf2test.Python(t, `print([w.comm.name for w in trace.definitions.rma_wins],
    [[l.group.name[-1] for l in e.group.members] for _, e in trace.events if isinstance(e, otf2.events.RmaGroupSync)])`, folder),
		"['reversed'] [['1'], ['2', '1'], ['2', '1'], ['1']]\n")

	// Without its mark the archive is read as another tool's, by its records alone. MPI_Win_sync has none.
	anchor := filepath.Join(folder, "traces.otf2")
	if err := os.WriteFile(anchor, bytes.Replace(must(os.ReadFile(anchor)), []byte("RANKSCOPE::"), []byte("SOMEWHERE::"), 2), 0o666); err != nil {
		t.Fatal(err)
	}
	steps := func(run trace.Run) (text string) {
		for _, e := range eventsOf(must(run.Streams(0)), 0) {
			if e.Kind == trace.Access || e.Kind == trace.Synchronise && e.Op != trace.WinSync {
				text += fmt.Sprintln(e.Op.Word(), e.Peer, e.Bytes, e.Received, e.Request != 0)
			}
		}
		return text
	}
	sameLines(t, "what the records say", steps(must(format.Open(folder))), steps(b.Open()))
}

func TestEveryRequestOfALongEpochCompletes(t *testing.T) {
	t.Parallel()
	const puts = 1500
	b := newBuilder(1, 20*puts)
	for i := range trace.Time(puts) {
		b.call(0, 0, 10*i, "MPI_Rput", E{Kind: trace.Access, Op: trace.Put, Object: win, Request: trace.RequestID(i + 1)})
	}
	for i := range trace.Time(puts) {
		b.call(0, 0, 10*(puts+i), "MPI_Wait", E{Kind: trace.Complete, Request: trace.RequestID(i + 1), Peer: none})
	}
	folder, _ := write(t, whole(b.Open()))
	if got := strings.Count(otf2test.Print(t, folder), "RMA_OP_COMPLETE_NON_BLOCKING"); got != puts {
		t.Errorf("%d of %d puts complete", got, puts)
	}
}

func TestAParentThatIsOnlyNamedIsKept(t *testing.T) {
	t.Parallel()
	b := newBuilder(1, 10)
	b.Names = map[trace.ObjectID]string{reversed: "parent"}
	b.call(0, 0, 0, "MPI_Comm_dup", E{Kind: trace.Create, Op: trace.NewComm, Object: win, Number: int64(reversed), Size: 1, Peer: none})
	if folder, _ := check(t, b); must(format.Open(folder)).Definitions().Names[reversed] != "parent" {
		t.Error("it has lost its name")
	}
}

func TestFiles(t *testing.T) {
	t.Parallel()
	b := withCommunicators()
	b.call(0, 0, 20, "MPI_File_open", E{Kind: trace.Create, Op: trace.NewFile, Object: data, Size: 1, Peer: none})
	b.call(0, 0, 30, "MPI_File_write_all", E{Kind: trace.Collective, Object: data, Size: 1, Peer: none},
		E{Kind: trace.IO, Op: trace.Write, Object: data, Bytes: 100, Peer: none})
	b.call(0, 0, 40, "MPI_File_iread", E{Kind: trace.IO, Op: trace.Read, Object: data, Request: 9, Peer: none})
	b.call(0, 0, 50, "MPI_Wait", E{Kind: trace.Complete, Op: trace.Read, Received: 60, Request: 9, Peer: none})
	b.call(0, 0, 60, "MPI_File_close", E{Kind: trace.Free, Object: data, Peer: none})
	folder, _ := check(t, b)
	lists(t, folder, "0", "IO_", `
IO_CREATE_HANDLE 0 25 "/scratch/data", READ_WRITE, NONE, NONE
IO_OPERATION_BEGIN 0 30 "/scratch/data", WRITE, {COLLECTIVE}, 100, 1
IO_OPERATION_COMPLETE 0 35 "/scratch/data", 100, 1
IO_OPERATION_BEGIN 0 40 "/scratch/data", READ, {NON_BLOCKING}, 18446744073709551615, 2
IO_OPERATION_ISSUED 0 40 "/scratch/data", 2
IO_OPERATION_COMPLETE 0 55 "/scratch/data", 60, 2
IO_DESTROY_HANDLE 0 65 "/scratch/data"`)
}

func TestALoopOfPollsIsOneCallAsLongAsTheyTook(t *testing.T) {
	t.Parallel()
	b := newBuilder(1, 1000)
	polls := func(name string, from, until trace.Time, spent int64) E {
		return E{Kind: trace.Polls, Region: b.region(name), Time: from, Received: int64(until), Bytes: spent, Number: 9, Peer: none}
	}
	b.Add(0, 0, polls("MPI_Test", 0, 100, 30), polls("MPI_Iprobe", 4, 104, 20))
	b.call(0, 0, 110, "MPI_Test")
	b.Add(0, 0, polls("MPI_Testany", 200, 300, 7))
	folder, warnings := check(t, b)
	lists(t, folder, "0", "ENTER|LEAVE", `
ENTER 0 0 "MPI_Test"
LEAVE 0 30 "MPI_Test"
ENTER 0 30 "MPI_Iprobe"
LEAVE 0 50 "MPI_Iprobe"
ENTER 0 110 "MPI_Test"
LEAVE 0 115 "MPI_Test"
ENTER 0 200 "MPI_Testany"
LEAVE 0 207 "MPI_Testany"`)
	hasWarning(t, warnings, "one call for each loop of them (3 loops)")
}

func TestSystemMetricsAndProgram(t *testing.T) {
	t.Parallel()
	b := newBuilder(3, 100)
	b.Origin = time.Unix(1700000000, 5)
	b.Metrics = []trace.MetricDefinition{{Name: "cycles", Accumulated: true}, {Name: "power", Unit: "W", Real: true}}
	outside := func(kind trace.Kind, at trace.Time, tag int32, number int64) E {
		return E{Kind: kind, Time: at, Tag: tag, Number: number, Region: trace.NoRegion, Site: trace.NoSite, Peer: none}
	}
	b.Add(1, 0, outside(trace.Metric, 1, 0, -1), outside(trace.Pause, 2, 0, 0), outside(trace.Resume, 3, 0, 0))
	b.call(1, 1, 10, "kernel")
	b.Add(1, 2, outside(trace.Metric, 20, 1, 0x4004000000000000))
	p := b.Processes[1]
	p.Host, p.Command, p.Threads[1], p.Threads[2].Kind = "node2", []string{"./app", "-n", "two words"}, trace.Thread{Kind: trace.DeviceStream, Name: "GPU 0"}, trace.MetricSource
	folder, _ := check(t, b)
	lists(t, folder, "1", "PROGRAM|MEAS", `
PROGRAM_BEGIN 1 0 "./app", 2 "-n", "two words"
MEASUREMENT_ON_OFF 1 2 OFF
MEASUREMENT_ON_OFF 1 3 ON
PROGRAM_END 1 100 UNDEFINED`)
	sameLines(t, "what Python finds", otf2test.Python(t, `c = trace.definitions.clock_properties
print(c.timer_resolution, c.global_offset, c.trace_length, [p.name for p in trace.definitions.paradigms])
for l in trace.definitions.locations:
    print(l.group.system_tree_parent.name, l.group.name, l.name, l.type, l.number_of_events)
for l, e in trace.events:
    if isinstance(e, otf2.events.Metric):
        print(l.name, e.member.name, e.member.unit, e.member.metric_mode, e.value)`, folder), `1000000000 0 100 ['MPI']
node1 MPI Rank 0 Master thread LocationType.CPU_THREAD 2
node2 MPI Rank 1 Master thread LocationType.CPU_THREAD 5
node2 MPI Rank 1 GPU 0 LocationType.GPU 2
node2 MPI Rank 1 Thread 2 LocationType.METRIC 1
node1 MPI Rank 2 Master thread LocationType.CPU_THREAD 2
Master thread cycles  MetricMode.ACCUMULATED_START -1
Thread 2 power W MetricMode.ABSOLUTE_POINT 2.5
`)
}

func TestARangeCutsItsCalls(t *testing.T) {
	t.Parallel()
	b := withCommunicators()
	b.call(0, 0, 100, "MPI_Send", E{Kind: trace.Send, Object: reversed, Peer: 2, Bytes: 1})
	b.call(0, 0, 110, "MPI_Send", E{Kind: trace.Send, Object: reversed, Peer: 2, Bytes: 2})
	b.call(0, 0, 120, "MPI_Recv", E{Kind: trace.Receive, Object: reversed, Peer: 2, Bytes: 3})
	b.call(2, 0, 100, "MPI_Allreduce", E{Kind: trace.SyncWait, Bytes: 3, Peer: none})
	b.Add(1, 0, E{Kind: trace.Pause, Time: 50, Region: trace.NoRegion, Site: trace.NoSite, Peer: none})
	folder, _ := write(t, export.Source{Run: b.Open(), Within: trace.Range{From: 102, Until: 123}})
	otf2test.Accept(t, folder)
	// The communicator was made before the range, and still has its members.
	lists(t, folder, "0", "ENTER|LEAVE|MPI", `
ENTER 0 102 "MPI_Send"
LEAVE 0 105 "MPI_Send"
ENTER 0 110 "MPI_Send"
MPI_SEND 0 110 0 @2, "reversed", 0, 2
LEAVE 0 115 "MPI_Send"
ENTER 0 120 "MPI_Recv"
LEAVE 0 123 "MPI_Recv"`)
	lists(t, folder, "1", "MEAS", `MEASUREMENT_ON_OFF 1 102 OFF`)
	back := must(profile.Choice{}.Compute(must(format.Open(folder))))
	if row := back.Functions[len(back.Functions)-1]; row.Calls != 0 || row.Time != 3 || row.SyncWait != 1 || back.Ranks[1].Paused != 21 {
		t.Errorf("got %+v and %+v", back.Functions, back.Ranks[1])
	}
	hasWarning(t, back.Warnings, "from 102 ns to 123 ns")
}
