package otf2_test

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/trace"
)

var requestField = regexp.MustCompile(`request=\d+`)

// checkDump compares a dump, without its times. Enters and Leaves are left out unless some are wanted. Each rank's
// requests are called a, b, c... as they first appear.
func checkDump(t *testing.T, folder, want string) {
	t.Helper()
	var got []string
	letters, used := map[string]rune{}, map[string]rune{}
	for _, line := range strings.Split(strings.TrimSpace(succeed(t, "dump", folder).stdout), "\n")[1:] {
		fields := strings.Fields(line)
		if rank, kind := fields[1], fields[3]; kind != "enter" && kind != "leave" || strings.Contains(want, " enter ") {
			got = append(got, requestField.ReplaceAllStringFunc(strings.Join(fields[1:], " "), func(id string) string {
				if letters[rank+id] == 0 {
					letters[rank+id] = 'a' + used[rank]
					used[rank]++
				}
				return "request=" + string(letters[rank+id])
			}))
		}
	}
	sameLines(t, got, strings.Split(strings.TrimSpace(want), "\n"))
}

func TestRequestsAreUniqueAndBookedToTheirPosting(t *testing.T) {
	checkDump(t, written(t, `
t, _ = job(2)
region("halo", file="/src/halo.c")
for id in 9, 9, 0:
    with t.call("halo"), t.call("MPI_Issend_c"): t.MpiIsend(1, 0, 5, 64, id)
    with t.call("MPI_Test"): t.MpiRequestTest(id)
    with t.call("MPI_Wait"): t.MpiIsendComplete(id) if id else t.MpiRequestCancelled(id)
with t.call("MPI_Irecv"): t.MpiIrecvRequest(9)
with t.call("MPI_Wait"): t.MpiIrecv(1, 0, 6, 32, 9); t.MpiIrecv(1, 0, 7, 2**64 - 1, 9)
t.MpiSend(2, 0, 1, 8)
t.MpiSend(0, 77, 1, 8)
`), `
0 0 send region=MPI_Issend site=halo.c object=world peer=1 tag=5 bytes=64 request=a flags=synchronous
0 0 complete region=MPI_Issend site=halo.c request=a
0 0 send region=MPI_Issend site=halo.c object=world peer=1 tag=5 bytes=64 request=b flags=synchronous
0 0 complete region=MPI_Issend site=halo.c request=b
0 0 send region=MPI_Issend site=halo.c object=world peer=1 tag=5 bytes=64 request=c flags=synchronous
0 0 cancel region=MPI_Issend site=halo.c peer=1 bytes=64 request=c
0 0 post region=MPI_Irecv request=d
0 0 receive region=MPI_Irecv object=world peer=1 tag=6 bytes=32 request=d
0 0 receive region=MPI_Wait object=world peer=1 tag=7 request=e flags=unsized
0 0 send object=world tag=1 bytes=8
0 0 send tag=1 bytes=8`)
}

func TestManyOpenRequestsMatch(t *testing.T) {
	r := reportOf(t, written(t, `
a, b = job(2)
for i in range(500):
    with a.call("MPI_Irecv"): a.MpiIrecvRequest(2**47 - 8 * i)
for i in range(500):
    with b.call("MPI_Send"): b.MpiSend(0, 0, 1, i)
with a.call("MPI_Waitall"):
    for i in reversed(range(500)): a.MpiIrecv(1, 0, 1, i, 2**47 - 8 * i)
`), "--match")
	if r.Matched != 500 || r.Doubtful != 0 || r.leftOver() != 0 { // a wrong pair would differ in size
		t.Errorf("%+v", r)
	}
}

const communicators = `
ranks = job(3)
pair = comm("pair", 2, 0)
inter = define("InterComm", "inter", group(1), group(2, 0), 0, 0)
own = define("Comm", "self", define("Group", "", 6, 4, 0, []), NONE, 0)
with ranks[0].call("MPI_Comm_split"): ranks[0].CommCreate(pair)
with ranks[0].call("MPI_Intercomm_create"): ranks[0].CommCreate(inter)
ranks[0].MpiSend(0, pair, 1, 8)
ranks[0].MpiSend(0, inter, 2, 8)
ranks[1].MpiRecv(1, inter, 2, 8)
ranks[2].MpiRecv(1, pair, 1, 8)
for t, root in zip(ranks, [NONE - 1, 1, NONE - 2]):
    with t.call("MPI_Bcast"): t.MpiCollectiveBegin(); t.MpiCollectiveEnd(1, inter, root, 4, 0)
for t in ranks[1:]:
    with t.call("MPI_Reduce"): t.MpiCollectiveEnd(12, own, 0, 8, 8)
ranks[0].CommDestroy(pair)
`

func TestCommunicators(t *testing.T) {
	folder := written(t, communicators)
	checkDump(t, folder, `
0 0 create region=MPI_Comm_split op=comm object=pair parent=world member=1 size=2
0 0 create region=MPI_Intercomm_create op=comm object=inter parent=world member=1 size=3 flags=inter,second_group
0 0 send object=pair peer=2 tag=1 bytes=8
0 0 send object=inter peer=1 tag=2 bytes=8 flags=inter,second_group
1 0 receive object=inter peer=0 tag=2 bytes=8 flags=inter
2 0 receive object=pair peer=0 tag=1 bytes=8
0 0 collective region=MPI_Bcast object=inter number=0 size=3 root=0 sent=4 received=0 flags=inter,second_group
1 0 collective region=MPI_Bcast object=inter number=0 size=3 root=0 sent=4 received=0 flags=inter
2 0 collective region=MPI_Bcast object=inter number=0 size=3 sent=4 received=0 flags=inter,second_group
1 0 collective region=MPI_Reduce object=self number=0 size=1 root=1 sent=8 received=8
2 0 collective region=MPI_Reduce object=self number=0 size=1 root=2 sent=8 received=8
0 0 free object=pair`)
	if r := reportOf(t, folder, "--match"); r.Matched != 2 || r.MatchedCollectives != 3 || r.leftOver() != 0 {
		t.Errorf("%+v", r)
	}
	d := opened(t, folder).Definitions()
	groups := map[string]trace.Group{}
	for id, group := range d.Groups {
		groups[d.Names[id]] = group
	}
	want := map[string]trace.Group{"": {Members: []trace.Rank{0, 1, 2}}, "pair": {Members: []trace.Rank{2, 0}},
		"inter": {Members: []trace.Rank{1}, Second: []trace.Rank{2, 0}}}
	if !reflect.DeepEqual(groups, want) {
		t.Errorf("groups %v", groups)
	}
}

const nonblockingCollectives = `
t, = job(1)
with t.call("MPI_Ibarrier"): t.NonBlockingCollectiveRequest(8)
with t.call("MPI_Ibcast"): t.NonBlockingCollectiveRequest(1)
with t.call("MPI_Iallreduce"): t.NonBlockingCollectiveRequest(2)
with t.call("MPI_Barrier"): t.MpiCollectiveEnd(0, 0, NONE, 0, 0)
with t.call("MPI_Wait"): t.NonBlockingCollectiveComplete(11, 0, NONE, 8, 8, 2)
with t.call("MPI_Iscan"): t.NonBlockingCollectiveRequest(2)
with t.call("MPI_Waitall"):
    t.NonBlockingCollectiveComplete(14, 0, NONE, 16, 16, 2)
    t.NonBlockingCollectiveComplete(1, 0, 0, 4, 0, 1)
    t.NonBlockingCollectiveComplete(0, 0, NONE, 0, 0, 3)
`

func TestNonblockingCollectivesCountWhereTheyArePosted(t *testing.T) {
	checkDump(t, written(t, nonblockingCollectives), `
0 0 collective region=MPI_Ibcast object=world number=0 size=1 root=0 sent=4 received=0 request=a
0 0 collective region=MPI_Iallreduce object=world number=1 size=1 sent=8 received=8 request=b
0 0 collective region=MPI_Barrier object=world number=2 size=1 sent=0 received=0
0 0 complete region=MPI_Iallreduce request=b
0 0 collective region=MPI_Iscan object=world number=3 size=1 sent=16 received=16 request=c
0 0 complete region=MPI_Iscan request=c
0 0 complete region=MPI_Ibcast request=a
0 0 collective region=MPI_Waitall object=world number=4 size=1 sent=0 received=0`)
}

const sharingThreads = `
a, _ = job(2)
b, idle = Thread(a.process), Thread(a.process)
b.map(6, {5: 0})
with idle.call("work"): pass
with b.call("MPI_Irecv"): b.MpiIrecvRequest(1)
with a.call("MPI_Wait"): a.MpiIrecv(1, 0, 3, 10, 1)
with a.call("MPI_Isend"): a.MpiIsend(1, 0, 4, 20, 1)
with b.call("MPI_Ibsend"): b.MpiIsend(1, 0, 5, 30, 1)
with a.call("MPI_Wait"): a.MpiIsendComplete(1)
with a.call("MPI_Wait"): a.MpiRequestCancelled(1)
with b.call("MPI_Barrier"): b.MpiCollectiveEnd(0, 5, NONE, 0, 0)
with a.call("MPI_Ibcast"): a.NonBlockingCollectiveRequest(2)
with b.call("MPI_Barrier"): b.MpiCollectiveEnd(0, 5, NONE, 0, 0)
with b.call("MPI_Wait"): b.NonBlockingCollectiveComplete(1, 5, 1, 0, 4, 2)
with a.call("MPI_Barrier"): a.MpiCollectiveEnd(0, 0, NONE, 0, 0)
b.MeasurementOnOff(2); a.MeasurementOnOff(2); a.MeasurementOnOff(1); b.MeasurementOnOff(1)
`

func TestThreadsShareRequestsNumbersAndPauses(t *testing.T) {
	folder := written(t, sharingThreads)
	checkDump(t, folder, `
0 1 post region=MPI_Irecv request=a
0 0 receive region=MPI_Irecv object=world peer=1 tag=3 bytes=10 request=a
0 0 send region=MPI_Isend object=world peer=1 tag=4 bytes=20 request=b
0 1 send region=MPI_Ibsend object=world peer=1 tag=5 bytes=30 request=c
0 0 complete region=MPI_Isend request=b
0 0 cancel region=MPI_Ibsend peer=1 bytes=30 request=c
0 1 collective region=MPI_Barrier object=world number=0 size=2 sent=0 received=0
0 0 collective region=MPI_Ibcast object=world number=1 size=2 root=1 sent=0 received=4 request=d
0 1 collective region=MPI_Barrier object=world number=2 size=2 sent=0 received=0
0 1 complete region=MPI_Ibcast request=d
0 0 collective region=MPI_Barrier object=world number=3 size=2 sent=0 received=0
0 1 pause
0 0 resume`)
	if r := reportOf(t, folder); r.Processes[0].Paused != 2000 {
		t.Errorf("paused for %d ns, want 2000", r.Processes[0].Paused)
	}
}

const oneSided = `
t, _, _ = job(3)
w = define("RmaWin", "grid", comm("turned", 2, 0, 1), 1)
others = group(1, 2)
with t.call("MPI_Win_create"): t.RmaCollectiveBegin(); t.RmaWinCreate(w); t.RmaCollectiveEnd(17, 0, w, NONE, 0, 0)
with t.call("MPI_Put"): t.RmaPut(w, 0, 64, 1)
with t.call("MPI_Accumulate"): t.RmaAtomic(w, 2, 0, 8, 0, 2)
with t.call("MPI_Win_fence"): t.RmaOpCompleteBlocking(w, 1); t.RmaCollectiveEnd(0, 3, w, NONE, 0, 0)
for name in "post", "start", "complete", "wait":
    with t.call("MPI_Win_" + name): t.RmaGroupSync(3, w, others)
with t.call("MPI_Win_lock"): t.RmaRequestLock(w, 0, 0, 0); t.RmaAcquireLock(w, 0, 0, 0)
with t.call("MPI_Rget"): t.RmaGet(w, 0, 32, 3)
with t.call("MPI_Compare_and_swap"): t.RmaAtomic(w, 0, 3, 16, 8, 4)
with t.call("MPI_Wait"): t.RmaOpCompleteNonBlocking(w, 3)
with t.call("MPI_Win_flush"): t.RmaSync(w, 0, 0)
with t.call("MPI_Win_unlock"): t.RmaOpCompleteRemote(w, 3); t.RmaReleaseLock(w, 0, 0)
with t.call("MPI_Win_lock_all"): t.RmaAcquireLock(w, NONE, 0, 1)
with t.call("MPI_Win_sync"): t.RmaSync(w, NONE, 0)
with t.call("MPI_Win_free"): t.RmaWinDestroy(w); t.RmaCollectiveEnd(18, 1, w, NONE, 0, 0)
`

func TestOneSided(t *testing.T) {
	checkDump(t, written(t, oneSided), `
0 0 create region=MPI_Win_create op=window object=grid parent=turned member=1 size=3 flags=unsized
0 0 collective region=MPI_Win_create object=turned number=0 size=3 sent=0 received=0
0 0 access region=MPI_Put op=put object=grid peer=2 sent=64 received=0
0 0 access region=MPI_Accumulate op=accumulate object=grid peer=1 sent=8 received=0
0 0 collective region=MPI_Win_fence object=grid number=0 size=3 sent=0 received=0
0 0 synchronise region=MPI_Win_post op=post object=grid peer=1
0 0 synchronise region=MPI_Win_post op=post object=grid peer=2
0 0 synchronise region=MPI_Win_start op=start object=grid peer=1
0 0 synchronise region=MPI_Win_start op=start object=grid peer=2
0 0 synchronise region=MPI_Win_complete op=complete object=grid peer=all
0 0 synchronise region=MPI_Win_wait op=wait object=grid peer=all
0 0 synchronise region=MPI_Win_lock op=lock_exclusive object=grid peer=2
0 0 access region=MPI_Rget op=get object=grid peer=2 sent=0 received=32 request=a
0 0 access region=MPI_Compare_and_swap op=atomic object=grid peer=2 sent=16 received=8
0 0 complete region=MPI_Rget request=a
0 0 synchronise region=MPI_Win_flush op=flush object=grid peer=2
0 0 synchronise region=MPI_Win_unlock op=unlock object=grid peer=2
0 0 synchronise region=MPI_Win_lock_all op=lock_shared object=grid peer=all
0 0 synchronise region=MPI_Win_sync op=sync object=grid peer=all
0 0 free region=MPI_Win_free object=grid
0 0 collective region=MPI_Win_free object=grid number=1 size=3 sent=0 received=0`)
}

// The records are those that Score-P 9 writes. It numbers a target's puts alike, and its gets.
const flushes = `
t, _, _ = job(3)
w = define("RmaWin", "grid", comm("turned", 2, 0, 1), 1)
local, remote = t.RmaOpCompleteNonBlocking, t.RmaOpCompleteRemote
with t.call("MPI_Put"): t.RmaPut(w, 0, 8, 1)
with t.call("MPI_Get"): t.RmaGet(w, 0, 8, 2)
with t.call("MPI_Win_flush_local"): local(w, 1); local(w, 2); remote(w, 2)
with t.call("MPI_Win_flush"): remote(w, 1)
with t.call("MPI_Win_flush"): pass
with t.call("MPI_Rput"): t.RmaPut(w, 2, 8, 3)
with t.call("MPI_Wait"): local(w, 3)
with t.call("MPI_Win_flush"): remote(w, 3)
with t.call("MPI_Put"): t.RmaPut(w, 0, 8, 4)
with t.call("MPI_Rput"): t.RmaPut(w, 2, 8, 5)
with t.call("MPI_Win_flush_local_all"): local(w, 4); local(w, 5)
with t.call("MPI_Win_flush_all"): remote(w, 4); remote(w, 5)
with t.call("MPI_Win_flush"): remote(w, 99)
with t.call("MPI_Win_test"): t.RmaGroupSync(0, w, group(1))
with t.call("MPI_Win_test"): t.RmaGroupSync(3, w, group(1))
`

func TestFlushesAndTestsAsScorePWritesThem(t *testing.T) {
	checkDump(t, written(t, flushes), `
0 0 access region=MPI_Put op=put object=grid peer=2 sent=8 received=0
0 0 access region=MPI_Get op=get object=grid peer=2 sent=0 received=8
0 0 synchronise region=MPI_Win_flush_local op=flush_local object=grid peer=2
0 0 synchronise region=MPI_Win_flush op=flush object=grid peer=2
0 0 access region=MPI_Rput op=put object=grid peer=1 sent=8 received=0 request=a
0 0 complete region=MPI_Rput request=a
0 0 synchronise region=MPI_Win_flush op=flush object=grid peer=1
0 0 access region=MPI_Put op=put object=grid peer=2 sent=8 received=0
0 0 access region=MPI_Rput op=put object=grid peer=1 sent=8 received=0 request=b
0 0 synchronise region=MPI_Win_flush_local_all op=flush_local object=grid peer=all
0 0 complete region=MPI_Rput request=b
0 0 synchronise region=MPI_Win_flush_all op=flush object=grid peer=all
0 0 synchronise region=MPI_Win_flush op=flush object=grid
0 0 synchronise region=MPI_Win_test op=wait object=grid peer=all`)
}

const files = `
_, t = job(2)
f = define("IoHandle", "fh", define("IoRegularFile", "/data/out", 0), 0, 0, 0, NONE)
stdin = define("IoHandle", "stdin", NONE, 0, 1, NONE, NONE)
with t.call("MPI_File_open"): t.IoCreateHandle(f, 2, 0, 0)
with t.call("MPI_File_write_all"): t.IoOperationBegin(f, 1, 2, 100, 1); t.IoOperationComplete(f, 100, 1)
with t.call("MPI_File_iread"): t.IoOperationBegin(f, 0, 1, 100, 1); t.IoOperationIssued(f, 1)
with t.call("MPI_File_iwrite"): t.IoOperationBegin(f, 1, 1, 30, 2); t.IoOperationIssued(f, 2)
with t.call("read"): t.IoOperationBegin(stdin, 0, 0, 4096, 1); t.IoOperationComplete(stdin, 5, 1)
with t.call("MPI_Waitall"): t.IoOperationComplete(f, 60, 1); t.IoOperationComplete(f, 30, 2)
with t.call("MPI_File_sync"): t.IoOperationBegin(f, 2, 0, 0, 3); t.IoOperationComplete(f, 0, 3)
with t.call("MPI_File_close"): t.IoDestroyHandle(f)
`

func TestFiles(t *testing.T) {
	checkDump(t, written(t, files), `
1 0 create region=MPI_File_open op=file object=/data/out parent=world member=1 size=2
1 0 collective region=MPI_File_write_all object=/data/out number=0 size=2 sent=0 received=0
1 0 io region=MPI_File_write_all op=write object=/data/out bytes=100
1 0 io region=MPI_File_iread op=read object=/data/out request=a
1 0 io region=MPI_File_iwrite op=write object=/data/out bytes=30 request=b
1 0 io region=read op=read object=stdin bytes=5
1 0 complete region=MPI_File_iread op=read bytes=60 request=a
1 0 complete region=MPI_File_iwrite request=b
1 0 free region=MPI_File_close object=/data/out`)
}

const callingContexts = `
t, = job(1)
timer = define("InterruptGenerator", "timer", 0, 1, -6, 100)
main, solve, send = region("main"), region("solve"), region("MPI_Send")
def at(function, line, parent): return define("CallingContext", function, define("SourceCodeLocation", "app.c", line), parent)
main10, main20 = at(main, 10, NONE), at(main, 20, NONE)
solve31, solve32, again = at(solve, 31, main10), at(solve, 32, main10), at(solve, 31, main20)
sending = define("CallingContext", send, NONE, solve32)
t.CallingContextSample(solve31, 3, timer)
t.CallingContextSample(solve31, 0, timer)
t.CallingContextEnter(sending, 2); t.MpiSend(0, 0, 1, 8); t.CallingContextLeave(sending)
t.CallingContextSample(solve31, 1, timer)
t.CallingContextSample(again, 2, timer)
t.CallingContextSample(again, 2, timer)
t.CallingContextSample(main20, 1, timer)
`

func TestCallingContexts(t *testing.T) {
	folder := written(t, callingContexts)
	checkDump(t, folder, `
0 0 enter region=main
0 0 enter region=solve site=app.c:10
0 0 enter region=MPI_Send site=app.c:32
0 0 send region=MPI_Send site=app.c:32 object=world peer=0 tag=1 bytes=8
0 0 leave region=MPI_Send site=app.c:32
0 0 leave region=solve site=app.c:10
0 0 enter region=solve site=app.c:20
0 0 leave region=solve site=app.c:20
0 0 enter region=solve site=app.c:20
0 0 leave region=solve site=app.c:20
0 0 leave region=main`)
	if r := reportOf(t, folder); len(r.Warnings) != 1 || !r.warns("samples") {
		t.Errorf("warnings %q", r.Warnings)
	}
}

const metrics = `
t, = job(1)
def member(name, mode, kind, base, exponent, unit): return define("MetricMember", name, "", 0, mode, kind, base, exponent, unit)
all = define("MetricClass", [member("memory", 1, 4, 0, 10, "B"), member("energy", 0, 8, 1, -3, "J"), member("load", 1, 10, 1, 0, "")], 2, 1)
t.Metric(all, *values(unsigned_int=3, signed_int=-1700, floating_point=0.25))
cycles = define("MetricInstance", define("MetricClass", [member("cycles", 0, 4, 1, 0, "")], 2, 0), t.id, 0, t.id)
t.Metric(cycles, *values(unsigned_int=2**60 + 1))
`

func TestMetricsAreScaled(t *testing.T) {
	folder := written(t, metrics)
	checkDump(t, folder, `
0 0 metric name=memory value=3072 unit=B
0 0 metric name=energy value=-1.7 unit=J
0 0 metric name=load value=0.25
0 0 metric name=cycles value=1152921504606846977`)
	if all := opened(t, folder).Definitions().Metrics; all[0].Accumulated || !all[1].Accumulated {
		t.Errorf("%+v", all)
	}
}

func TestUnbalancedRegionsStayAsTheyAre(t *testing.T) {
	folder := written(t, `
t, = job(1)
region("outer", file="outer.c"); region("inner", file="inner.c")
t.enter("outer"); t.enter("inner"); t.leave("never")
with t.call("MPI_Barrier"): pass
t.leave("outer"); t.leave("inner")
with t.call("MPI_Barrier"): pass
`)
	checkDump(t, folder, `
0 0 enter region=outer
0 0 enter region=inner
0 0 leave region=never
0 0 enter region=MPI_Barrier site=inner.c
0 0 leave region=MPI_Barrier site=inner.c
0 0 leave region=outer
0 0 leave region=inner
0 0 enter region=MPI_Barrier
0 0 leave region=MPI_Barrier`)
	if r := reportOf(t, folder); !r.warns("out of order") {
		t.Errorf("warnings %q", r.Warnings)
	}
}

func TestProducerThatMarksNoRegionAsMPI(t *testing.T) {
	folder := written(t, `
a, b = job(2)
creator("APEX version 2.6\nBuilt on: 12:48:25 Apr 25 2017")
for name in "mpi_send_", "MPI_Send", "int MPI_Recv(void*)", "MPI_Comm_rank", "mpi_helper", "MPI_Setup_Phase": region(name, paradigm=1)
with a.call("mpi_send_"): a.MpiSend(1, 0, 0, 80)
with b.call("int MPI_Recv(void*)"): b.MpiRecv(0, 0, 0, 12345)
`)
	want := []trace.Region{{Name: "MPI_Send", Paradigm: trace.MPI}, {Name: "MPI_Recv", Paradigm: trace.MPI},
		{Name: "MPI_Comm_rank", Paradigm: trace.MPI}, {Name: "mpi_helper"}, {Name: "MPI_Setup_Phase"}}
	if got := opened(t, folder).Definitions().Regions; !slices.Equal(got, want) {
		t.Errorf("regions %v", got)
	}
	if got := opened(t, folder).Definitions().Producer; got != "APEX version 2.6" {
		t.Errorf("producer %q", got)
	}
	checkDump(t, folder, `
0 0 send region=MPI_Send object=world peer=1 tag=0 bytes=80
1 0 receive region=MPI_Recv object=world peer=0 tag=0 flags=unsized`)
	if r := reportOf(t, folder, "--match"); !r.warns("APEX") || r.Matched != 1 || r.Doubtful != 0 {
		t.Errorf("%+v", r)
	}
}

func TestProcessesThreadsAndClocks(t *testing.T) {
	run := opened(t, written(t, `
ranks = job(4, hosts=3)
sensor = Thread(process(1), kind=3, name="sensor")
stream = Thread(process(0, kind=2, parent=ranks[1].process), kind=2, name="stream")
worker, helper = Thread(ranks[1].process, name="worker"), Thread(process(0))
ranks[1].offset(0, -500); ranks[1].offset(10**6, -1500)
ranks[0].ProgramBegin(string("app"), [string("-v")])
for t in ranks[1:] + [sensor, stream, worker, helper]: t.ThreadFork(3, 2)
ranks[0].ProgramEnd(0)
`))
	d := run.Definitions()
	if d.Ranks != 5 || !slices.Equal(d.Command, []string{"app", "-v"}) || d.ClockOrigin != 1e12 || !d.Origin.Equal(time.Unix(17e8, 0)) {
		t.Errorf("%+v", d)
	}
	var got []string
	for _, rank := range d.Recorded {
		p, err := run.Process(rank)
		must(t, err)
		line := fmt.Sprint(p.Host, " ", p.State, " ", p.Begin, p.End, p.Clock)
		for _, thread := range p.Threads {
			line += fmt.Sprint(" ", thread.Name, thread.Kind)
		}
		got = append(got, line)
	}
	same := trace.Clock{Method: trace.SameClock}
	sameLines(t, got, []string{
		fmt.Sprint("node0 finished 0 8000 ", same, " thread0"),
		fmt.Sprint("node1 finished 499 6000 ", trace.Clock{Method: trace.MeasuredTwice, Offset: 501, Drift: 0.001}, " thread0 worker0 stream1 sensor2"),
		fmt.Sprint("node2 finished 2000 2000 ", trace.Clock{Method: trace.Unmeasured}, " thread0"),
		fmt.Sprint("node0 finished 3000 3000 ", same, " thread0"),
		fmt.Sprint("node0 finished 7000 7000 ", same, " thread0"),
	})
}

func TestThreadsThatAreInMPIAtOnceCountOnce(t *testing.T) {
	// Rank 0's threads wait from 0 to 2 and from 1 to 3 microseconds. Rank 1 has one thread, and a device.
	folder := written(t, `
ranks = job(2)
worker, idle = Thread(ranks[0].process), Thread(ranks[1].process)
stream = Thread(process(0, kind=2, parent=ranks[1].process), kind=2)
ranks[0].enter("MPI_Recv"); worker.enter("MPI_Recv"); ranks[0].leave("MPI_Recv"); worker.leave("MPI_Recv")
with ranks[1].call("MPI_Recv"), stream.call("kernel"): pass
`)
	for _, path := range []string{folder, exported(t, folder)} {
		run := opened(t, path)
		for rank, want := range []bool{true, false} {
			if p, err := run.Process(trace.Rank(rank)); err != nil || p.Concurrent != want {
				t.Errorf("rank %d of %s: %+v, %v", rank, path, p, err)
			}
		}
		if got := reportOf(t, path).Processes[0].InMPI; got != 2000 {
			t.Errorf("rank 0 of %s is in MPI for %d ns of 3000", path, got)
		}
	}
}

func TestManyLocationsNeedFewDescriptors(t *testing.T) {
	ranks := 1000
	if mpitest.HasConda() {
		ranks = 10000
	}
	folder := written(t, fmt.Sprintf(`
ranks = job(%d)
for rank, t in enumerate(ranks):
    t.MpiSend((rank + 1) %% len(ranks), 0, 0, rank)
    t.close()
`, ranks))
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 256, Max: limit.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()

	if r := reportOf(t, folder); r.Ranks != ranks || len(r.Messages) != ranks || len(r.Warnings) != 0 {
		t.Errorf("%d ranks, %d pairs, warnings %q", r.Ranks, len(r.Messages), r.Warnings)
	}
	var want strings.Builder
	for rank := range ranks {
		fmt.Fprintf(&want, "%d 0 send object=world peer=%d tag=0 bytes=%d\n", rank, (rank+1)%ranks, rank)
	}
	checkDump(t, folder, want.String())
}
