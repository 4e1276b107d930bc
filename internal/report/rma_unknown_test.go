package report

import (
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/rma/rmatest"
	"github.com/rankscope/rankscope/internal/trace"
)

// onePut has rank 0 of two put to rank 1 at 3 µs, after the opening fence.
func onePut() (*rmatest.Program, *rmatest.Window) {
	p := rmatest.New(2)
	w := p.Create("MPI_Win_create", p.Threads...)
	w.Fence()
	w.Put(p.Threads[0], 1)
	return p, w
}

func TestRMAWithNoOneSidedCalls(t *testing.T) {
	for _, by := range append([]string{""}, RMAViews...) {
		viewOf(t, rmatest.New(2).Finish(), by).hasText("| Run time 2.00 µs |", "The trace has no one-sided calls").lacksText("No findings").
			hasJSON("exec_ns=[2000,2000]", "ops={}", "windows=[]", `closing_fence_ns={"n":0}`, "warnings=[]")
	}
}

func TestRMAWithNoWallTimes(t *testing.T) {
	p := threeKinds()
	p.Untimed = true
	viewOf(t, p, "").warns("no wall times").hasText("| Times unknown", "| MPI_Put 5 616 B - - - - - - |").lacksText("µs", "%", "bound").
		hasRows("name,measure,calls,bytes,n,sum,mean", "MPI_Put,duration_ns,5,616,,,", "MPI_Put,bound_ns,5,616,,,").
		hasJSON("timed=false", "exec_ns=[null,null,null]", "ops.MPI_Put.bound_ns=null", "per_rank.1.rma_ns=null", "windows.0.lifetime_ns=null",
			`per_rank.1.kept_open.fence={"times":null,"waited_ns":null}`)
	viewOf(t, p, "rank").hasText("| 1 node1 - - - 2 208 B - - |").lacksText("µs")
	viewOf(t, p, "window").hasText("| 0 Lifetime, on a rank 3 - - - - |").lacksText("µs")
	viewOf(t, p, "epoch").hasText("| 0 0 fence - - 3 600 B - - - - |", "| 0 0 exposure 2 - - - - - |").lacksText("µs").
		hasJSON("windows.0.other_epochs.1.kept_open_by=null")
	viewOf(t, p, "fence").hasText("| 0 0 - - - - - - |").hasRows("epoch,range_ns,arrival_order", "0,,").hasJSON("windows.0.fences.0.arrival_order=null")
}

func TestRMAWhereRanksDisagreeOnFences(t *testing.T) {
	p, w := onePut()
	first, second := p.Threads[0], p.Threads[1]
	w.Fence() // ends at 5 µs
	w.Put(first, 1)
	w.Fence(first) // 6-7 µs, and missing on the other
	w.Put(first, 1)
	second.Work(5 * time.Microsecond)
	w.Fence() // ends at 11 µs
	w.Free()
	p.Finish()
	viewOf(t, p, "").warns("fences on window 0: 3 on rank 1, and 4 on rank 0. From epoch 1 on they do not pair up", "no bound at the target for 2 operations").
		hasText("| MPI_Put at target 1 2.00 µs", "| MPI_Put at origin 3 8.00 µs", "Some are unknown").
		hasJSON("bytes=24", "left_out.no_target_completion=2")
	viewOf(t, p, "fence").hasText("| 0 0 0.000003 s 1 0.000004 s 0 1.00 µs 1 0 | 0 1 - - - - - - | 0 2 - - - - - - |").
		hasJSON("windows.0.fences.1.range_ns=null")
}

func TestRMAOfAWindowNeverFreed(t *testing.T) {
	p, w := onePut()
	w.Fence()
	viewOf(t, p.Finish(), "window").warns("not every member was seen to free window 0").hasText("| 0 Lifetime, on a rank - - - - - |").
		hasRows("measure,n,sum", "lifetime_ns,0,", "size_bytes,2,2001", "bound_ns,1,2000").
		hasJSON("windows.0.lifetime_ns=null", "windows.0.size=[1000,1001]", "complete=true")
}

func TestRMAOfAWindowNeverCreated(t *testing.T) {
	p := rmatest.New(2)
	p.Threads[0].Untraced, p.Threads[1].Untraced = true, true
	w := p.Create("MPI_Win_allocate", p.Threads...)
	p.Threads[0].Untraced, p.Threads[1].Untraced = false, false
	w.Fence()
	w.Put(p.Threads[0], 1)
	w.Fence()
	w.Free()
	viewOf(t, p.Finish(), "window").warns("does not have the creation of window 0").hasText("| 0 - 0-1 - 1 8 B 1 fence |").
		hasRows("created_by,measure,n,sum", ",lifetime_ns,0,", ",size_bytes,0,", ",bound_ns,1,2000").
		hasJSON("windows.0.size=null", "windows.0.create_ns=null", "windows.0.lifetime_ns=null", "windows.0.created_by=null", "windows.0.members=[0,1]")
}

func TestRMAOfAKilledRun(t *testing.T) {
	p, w := onePut()
	w.Fence()
	w.Put(p.Threads[0], 1)
	p.Threads[0].Enter("MPI_Win_fence", w.Joint(p.Threads[0]))
	viewOf(t, p, "").warns("did not finish", "no duration for 1 call that never returned", "no bound at the origin for 1 operation").
		hasText("INCOMPLETE", "| Run time - - - - - - - |", "rankscope status", "| MPI_Put 2 16 B 2.00 µs", "| MPI_Put at target 1 2.00 µs").lacksText("%").
		hasRows("name,measure,calls,n,sum", "MPI_Win_fence,duration_ns,3,2,3000").
		hasJSON("complete=false", "exec_ns=[null,null]", "left_out.unreturned_calls=1", "left_out.no_origin_bound=1")
	viewOf(t, p, "epoch").hasText("| 0 1 1 8 B - - - - |")
	viewOf(t, p, "fence").hasText("| 0 1 - - - - - 0; not seen: 1 |").hasRows("epoch,range_ns,waited_ns,arrival_order,absent", "1,,,0,1").
		hasJSON("windows.0.fences.1.arrival_ns=[6000,null]", "windows.0.fences.1.fence_ns=[null,null]")
}

func TestRMAWithARankMissing(t *testing.T) {
	p := rmatest.New(3)
	w := p.Create("MPI_Win_create", p.Threads...)
	w.Fence()
	p.Threads[1].Work(time.Second)
	w.Put(p.Threads[1], 2)
	w.Fence()
	p.Finish().Recorded = []trace.Rank{0, 1}
	viewOf(t, p, "").warns("nothing to read of rank 2").hasText("of the ranks that were seen there").
		hasJSON("complete=false", "exec_ns.2=null", "bytes_by_origin_and_target=[[0,0,0],[0,0,8],null]", `ops.MPI_Put.bound_ns={"n":0}`)
	viewOf(t, p, "fence").hasText("| 0 0 - - - - - 0 1; not seen: 1 member |")
	viewOf(t, p, "target").hasText("leaves out the operations of 1 rank")
}

func TestRMAMarksClocksThatCannotBeCorrected(t *testing.T) {
	p := threeKinds()
	p.Processes[2].Host, p.Processes[2].Clock.Method = "node2", trace.Unmeasured
	const note = "| * This compares the clocks of different hosts"
	viewOf(t, p, "").hasText("| MPI_Put at target 5 298 µs* 2.00 µs*", "| MPI_Put at origin 5 298 µs 2.00 µs 98", "| MPI_Get at origin 1 10.0 µs 10", note).
		hasRows("name,measure,clocks_corrected", "MPI_Put,bound_ns,false", "MPI_Get,bound_ns,true").hasJSON("clocks_corrected=false")
	viewOf(t, p, "fence").hasText("96.0 µs* 0 2 1 |", note).hasRows("epoch,clocks_corrected", "0,false")
	viewOf(t, p, "rank").hasText("| 2 node2 - 116 µs").hasRows("rank,clock_method,clock_offset_ns", "2,unmeasured,")
	for _, by := range []string{"rank", "window", "epoch"} {
		viewOf(t, p, by).hasText("µs*", note)
	}
}

func TestRMAGivesNoNegativeBound(t *testing.T) {
	p, w := onePut()
	p.Threads[0].Work(time.Second) // as if its clock had jumped
	w.Put(p.Threads[0], 1)
	w.Fence(p.Threads[0])
	w.Fence(p.Threads[1]) // ends at 4 µs
	viewOf(t, p.Finish(), "").warns("no bound at the target for 1 operation whose target seems to have closed the epoch beforehand").
		hasText("| MPI_Put at target 1 1.00 µs 1.00 µs").hasJSON("left_out.negative_bounds=1", "ops.MPI_Put.origin_bound_ns.n=2")
}

func TestRMAOfOperationsAlone(t *testing.T) {
	p := rmatest.New(2)
	p.Regions[p.Region("MPI_Put")].Unrecorded = [2]bool{true}
	p.Threads[0].Call("MPI_Put")
	p.Finish()
	viewOf(t, p, "").warns("no call that synchronises them", "no bound at the origin for 1 operation").lacksText("%").
		hasText("| Windows unknown |", "an unknown number of bytes", "| MPI_Put 1 - 1.00 µs", "| MPI_Put at target 0 - - - - - - |").
		hasJSON("bytes=null", "bytes_by_origin_and_target=[null,[0,0]]", "per_rank.0.kept_open.fence.waited_ns=null")
	viewOf(t, p, "rank").hasText("| 0 node1 0 3.00 µs 1.00 µs 1 - - - |")
	viewOf(t, p, "target").hasText("No operation has a known target.")
}
