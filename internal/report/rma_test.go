package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/rma"
	"github.com/rankscope/rankscope/internal/analysis/rma/rmatest"
	"github.com/rankscope/rankscope/internal/trace"
)

// threeKinds has these calls, in microseconds. MPI_Init is 0-1, the creation 1-2 and the opening fence 2-3.
//
//	rank  put to next  fence    get from 2  fence    from 111, 1 µs each
//	0     3-4, 100 B   4-101    101-102     102-111  exclusive lock on 1, put of 8 B, unlock
//	1     3-4, 200 B   100-101              101-111  start, put of 8 B to 2, complete
//	2     3-4, 300 B   10-101               110-111  post, and a wait of 2 µs
//
// MPI_Win_free is 114-115, and MPI_Finalize 115-116.
func threeKinds() *rmatest.Program {
	p := rmatest.New(3)
	r := p.Threads
	w := p.Create("MPI_Win_create", r...)
	w.Fence()
	for _, t := range r {
		w.Access(t, "MPI_Put", (t.Rank+1)%3, 100*int64(t.Rank+1), 0)
	}
	r[1].Work(96 * time.Microsecond)
	r[2].Work(6 * time.Microsecond)
	w.Fence()
	w.Access(r[0], "MPI_Get", 2, 40, 0)
	r[2].Work(9 * time.Microsecond)
	w.Fence()
	w.Sync(r[0], "lock_exclusive", 1)
	w.Put(r[0], 1)
	w.Sync(r[0], "unlock", 1)
	w.Sync(r[2], "post", 1)
	w.Sync(r[1], "start", 2)
	w.Put(r[1], 2)
	r[2].Until(r[1].Now, func() { w.Sync(r[2], "wait") })
	w.Sync(r[1], "complete")
	w.Free()
	return p.Finish()
}

// rmaOutput is one view in each format.
type rmaOutput struct {
	*testing.T
	text, warnings string
	rows           [][]string
	document       any
}

func showRMA(t *testing.T, p *rmatest.Program, by string, choice rma.Choice) rmaOutput {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatalf("--by %s: %v", by, err)
		}
	}
	choice.Epochs = by == "epoch" || by == "fence"
	r, err := choice.Compute(t.Context(), p.Open())
	check(err)
	var text, table, document strings.Builder
	o := Options{By: by, Top: 40}
	check(RMAText(&text, r, findings.OneSided(r), o))
	check(RMACSV(&table, r, o))
	check(RMAJSON(&document, r, findings.OneSided(r), o))
	out := rmaOutput{T: t, text: text.String(), warnings: strings.Join(r.Warnings, "\n")}
	out.rows, err = csv.NewReader(strings.NewReader(table.String())).ReadAll()
	check(err)
	check(json.Unmarshal([]byte(document.String()), &out.document))
	for line := range strings.Lines(out.text) {
		if width(strings.TrimSuffix(line, "\n")) > screenWidth {
			t.Errorf("--by %s has a line too wide: %s", by, line)
		}
	}
	return out
}

func viewOf(t *testing.T, p *rmatest.Program, by string) rmaOutput {
	t.Helper()
	return showRMA(t, p, by, rma.Choice{})
}

func (o rmaOutput) hasText(lines ...string) rmaOutput {
	o.Helper()
	expectLines(o.T, "\n"+o.text, lines...)
	return o
}

func (o rmaOutput) lacksText(parts ...string) rmaOutput {
	o.Helper()
	for _, part := range parts {
		if strings.Contains(o.text, part) {
			o.Errorf("%q is in\n%s", part, o.text)
		}
	}
	return o
}

func (o rmaOutput) warns(parts ...string) rmaOutput {
	o.Helper()
	expectLines(o.T, o.warnings, parts...)
	return o
}

// hasRows looks for rows of the CSV, given by some of their columns.
func (o rmaOutput) hasRows(columns string, want ...string) rmaOutput {
	o.Helper()
	var got []string
	for _, row := range o.rows[1:] {
		got = append(got, strings.Join(each(strings.Split(columns, ","), func(name string) string { return row[slices.Index(o.rows[0], name)] }), ","))
	}
	for _, row := range want {
		if !slices.Contains(got, row) {
			o.Errorf("no row %s in\n%s\n%s", row, columns, strings.Join(got, "\n"))
		}
	}
	return o
}

// hasJSON takes values such as "windows.0.size=[8,8]". Objects have their keys sorted.
func (o rmaOutput) hasJSON(values ...string) rmaOutput {
	o.Helper()
	for _, value := range values {
		path, want, _ := strings.Cut(value, "=")
		at := o.document
		for key := range strings.SplitSeq(path, ".") {
			var found bool
			if i, err := strconv.Atoi(key); err == nil {
				at = at.([]any)[i]
			} else if at, found = at.(map[string]any)[key]; !found {
				o.Fatalf("there is no %s", path)
			}
		}
		if got, _ := json.Marshal(at); string(got) != want {
			o.Errorf("%s is %s, want %s", path, got, want)
		}
	}
	return o
}

func TestRMASummary(t *testing.T) {
	viewOf(t, threeKinds(), "").
		hasText("| Ranks 3 on 1 host (node1) |", "| Windows 1, with 2 fence epochs, 1 access epoch, 1 exposure epoch, 1 lock epoch |",
			"| Calls 27, among them 6 operations that moved 656 B |", "| In RMA 63.8% of the time", // 222 of 348 µs
			"| Run time 3 348 µs 116 µs 116 µs 116 µs 116 µs 0 |", "| Time in RMA 3 222 µs 15.0 µs 111 µs 74.0 µs 96.0 µs 42.2 µs |",
			"| MPI_Put 5 616 B 5.00 µs 1.00 µs 1.00 µs 1.00 µs 1.00 µs 0 |", "| Size, on a rank 3 3.00 kB", "| Epochs 1 4 4 4 4 4 0 |",
			"| MPI_Put at target 5 298 µs 2.00 µs 98.0 µs 59.6 µs 98.0 µs 47.0 µs |", "| MPI_Get at origin 1 10.0 µs",
			"| No findings. |", "rankscope rma run --by fence |").
		hasRows("name,measure,calls,bytes,n,sum,min,max,median", ",exec_ns,,,3,348000,116000,116000,116000.0", ",size_bytes,,,3,3003,1000,1002,1001.0",
			"MPI_Win_fence,duration_ns,6,,6,209000,1000,97000,9500.0", "MPI_Win_fence,opening_duration_ns,3,,3,3000,1000,1000,1000.0",
			"MPI_Put,origin_bound_ns,5,616,5,298000,2000,98000,98000.0", ",lifetime_ns,,,3,342000,114000,114000,114000.0").
		hasJSON("exec_ns=[116000,116000,116000]", "bytes=656", "ops.MPI_Put.bound_ns.sum=298000", "calls.MPI_Win_fence.calls=9",
			"complete=true", "timed=true", "clocks_corrected=true", "findings=[]", "warnings=[]")
}

func TestRMAByRank(t *testing.T) {
	p := threeKinds()
	p.Processes[2].Host, p.Processes[2].Clock = "node2", trace.Clock{Method: trace.MeasuredTwice, Offset: -5 * time.Millisecond}
	// Ranks 0 and 2 wait 96 and 90 µs for rank 1 at a fence, and rank 2 another 1 µs for its MPI_Win_complete.
	viewOf(t, p, "rank").
		hasText("| 0 node1 0 116 µs 111 µs 3 148 B 0 0 |", "| 1 node1 0 116 µs 15.0 µs 2 208 B 1 187 µs |",
			"| 2 node2 -5.00 ms 116 µs 96.0 µs 1 300 B 1 17.0 µs |", "| 0 MPI_Put at target 2 100 µs 2.00 µs 98.0 µs 50.0 µs 50.0 µs 48.0 µs |").
		lacksText("*").
		hasRows("rank,host,clock_offset_ns,rank_ops,rank_bytes,last_at_fences,others_waited_ns,measure,sum",
			"1,node1,0,2,208,1,187000,rma_ns,15000", "2,node2,-5000000,1,300,1,17000,bound_ns,98000").
		hasJSON(`per_rank.1.kept_open.fence={"times":1,"waited_ns":186000}`, `per_rank.1.kept_open.exposure={"times":1,"waited_ns":1000}`,
			"per_rank.0.rma_ns=111000", `per_rank.2.host="node2"`, "per_rank.2.clock.offset_ns=-5000000", "per_rank.2.init_end_ns=1000")
}

func TestRMAByWindow(t *testing.T) {
	viewOf(t, threeKinds(), "window").
		hasText("| 0 create 0-2 1.00 kB 6 656 B 4 fence, access, lock |", "| 0 Lifetime, on a rank 3 342 µs 114 µs 114 µs 114 µs |",
			"| 0 MPI_Get at origin 1 10.0 µs 10.0 µs 10.0 µs 10.0 µs |").
		hasRows("window,created_by,members,window_ops,window_bytes,fence_epochs,pscw_access_epochs,pscw_exposure_epochs,lock_epochs,measure,sum",
			"0,MPI_Win_create,0 1 2,6,656,2,1,1,1,size_bytes,3003", "0,MPI_Win_create,0 1 2,6,656,2,1,1,1,bound_ns,298000").
		hasJSON("windows.0.size=[1000,1001,1002]", "windows.0.lifetime_ns=[114000,114000,114000]", "windows.0.fence_epoch_count=2",
			"windows.0.empty_epochs=0", "windows.0.attached_bytes=null")
}

func TestRMAByEpoch(t *testing.T) {
	viewOf(t, threeKinds(), "epoch").
		hasText("| 0 0 fence - - 3 600 B 98.0 µs 98.0 µs 1 186 µs |", "| 0 1 fence - - 1 40 B 10.0 µs 10.0 µs 2 17.0 µs |",
			"| 0 0 access 1 - 1 8 B 3.00 µs 2.00 µs - 0 |", "| 0 0 exposure 2 - 3.00 µs - 1 1.00 µs |", "| 0 0 exclusive 0 1 1 8 B 3.00 µs 2.00 µs - 0 |").
		hasRows("epoch,kind,rank,target,epoch_ops,epoch_bytes,kept_open_by,waited_ns,measure,sum", "0,fence,,,3,600,1,186000,bound_ns,294000",
			"0,exposure,2,,,,1,1000,length_ns,3000", "0,lock_exclusive,0,1,1,8,,0,origin_bound_ns,2000").
		hasJSON("windows.0.fence_epochs.1.ops_by_target=[0,0,1]", "windows.0.fence_epochs.0.length_ns=98000", "windows.0.other_epochs.0.bytes=8",
			`windows.0.other_epochs.1={"bytes":null,"epoch":0,"kept_open_by":1,"kind":"exposure","length_ns":3000,"ops":null,"rank":2,"target":null,"waited_ns":1000}`)
}

func TestRMAByFence(t *testing.T) {
	p := threeKinds()
	p.ClockOrigin = 7e9
	viewOf(t, p, "fence").
		hasText("| 0 0 0.000004 s 0 0.000100 s 1 96.0 µs 0 2 1 |", "| 0 1 0.000101 s 1 0.000110 s 2 9.00 µs 1 0 2 |").
		hasRows("window,epoch,earliest_ns,earliest_rank,latest_ns,latest_rank,range_ns,waited_ns,arrival_order,absent,clocks_corrected",
			"0,0,7000004000,0,7000100000,1,96000,186000,0 2 1,,true").
		hasJSON(`windows.0.fences.1={"arrival_ns":[7000102000,7000101000,7000110000],"arrival_order":[1,0,2],"epoch":1,"fence_ns":[9000,10000,1000],"range_ns":9000}`)
}

func TestRMAByTarget(t *testing.T) {
	viewOf(t, threeKinds(), "target").
		hasText("| 0 . 108 B 40 B |", "| 2 300 B . . |", "| 2 0 1 300 B 300 B | 1 2 2 208 B 104 B | 0 1 2 108 B 54 B | 0 2 1 40 B 40 B |").
		hasRows("origin,target,calls,bytes", "2,0,1,300", "1,2,2,208", "0,1,2,108", "0,2,1,40").
		hasJSON("bytes_by_origin_and_target=[[0,108,40],[0,0,208],[300,0,0]]", `targets.1={"bytes":208,"calls":2,"origin":1,"target":2}`)
}

func TestRMAOfManyRanksFitsTheScreenAndStaysText(t *testing.T) {
	const ranks = 120
	p := rmatest.New(ranks)
	for _, t := range p.Threads {
		p.Processes[t.Rank].Host = fmt.Sprint("=1+1\x1b[2J", strings.Repeat("長い名前", 20), t.Rank)
		p.Processes[t.Rank].Clock = trace.Clock{Method: trace.Unmeasured, Offset: -123 * time.Millisecond}
	}
	w := p.Create("MPI_Win_allocate", p.Threads...)
	w.Fence()
	for _, t := range p.Threads {
		t.Work(time.Duration(t.Rank) * time.Minute)
		w.Access(t, "MPI_Compare_and_swap", ranks-1-t.Rank, 123e9, 0)
	}
	w.Fence()
	for _, t := range p.Threads {
		w.Sync(t, "lock_exclusive", ranks-1)
		w.Access(t, "MPI_Get_accumulate", ranks-1, 123e9, 0)
		t.Work(time.Hour)
		w.Sync(t, "unlock", ranks-1)
	}
	for _, by := range append([]string{""}, RMAViews...) {
		o := showRMA(t, p, by, rma.Choice{Numbers: numbers(t, "0")}).lacksText("\x1b")
		if lines := strings.Count(o.text, "\n"); lines > 500 {
			t.Errorf("--by %s has %d lines", by, lines)
		}
		if slices.ContainsFunc(slices.Concat(o.rows...), func(field string) bool { return strings.HasPrefix(field, "=") }) {
			t.Errorf("--by %s has a formula", by)
		}
	}
}

func numbers(t *testing.T, list string) trace.NumberSet {
	set, err := trace.ParseNumbers(list, "epoch")
	if err != nil {
		t.Fatal(err)
	}
	return set
}
