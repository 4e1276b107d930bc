package cli

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/report"
	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

// unreadable fails on rank 1.
type unreadable struct{ trace.Run }

var errUnreadable = errors.New("1.rank: it cannot be read")

func (u unreadable) Process(rank trace.Rank) (*trace.Process, error) {
	if rank == 1 {
		return nil, errUnreadable
	}
	return u.Run.Process(rank)
}

func (u unreadable) Streams(rank trace.Rank) (trace.Streams, error) {
	if rank == 1 {
		return nil, errUnreadable
	}
	return u.Run.Streams(rank)
}

func TestRankThatIsLeftOut(t *testing.T) {
	run := lateSender()
	expectReport(t, unreadable{run.Open()}, reportOptions{match: true}, "Trace leaves out rank 1 In MPI", "!lost events", "!the messages of rank 1",
		"because the trace lacks a rank.")
	run.Recorded = run.Recorded[:1]
	const warning = "there is no recording of rank 1, whose calls and messages are all left out: 1.rank"
	expectReport(t, unreadable{run.Open()}, reportOptions{}, "warning: "+warning, `"warnings": [ "`+warning, "!intact")
	var out, stderr strings.Builder
	if err := writeDump(&out, &stderr, unreadable{run.Open()}, analysisFlags{}); err != nil || strings.Count(stderr.String(), warning) != 1 {
		t.Errorf("%v: %s", err, &stderr)
	}
}

// stuck lives for 0.8 s after its last event: rank 0 outside MPI, and rank 1 in a receive.
func stuck(state trace.State) *tt.Run {
	run := lateSender()
	run.Started = time.Unix(0, 0)
	for rank, p := range run.Processes {
		p.State, p.Origin, p.Alive = state, run.Started, time.UnixMilli(10800)
		p.Threads[0].Last = &trace.Position{Region: tt.Recv, Inside: rank == 1, Since: 10 * second}
	}
	return run
}

func TestTimeAfterTheLastEvent(t *testing.T) {
	const unseen = "800 ms more after a rank's last event, spent in a call still in progress on rank 1, and outside MPI on rank 0"
	live := stuck(trace.Running).Open()
	expectReport(t, live, reportOptions{}, "up to "+unseen, "of the recorded time", "Ranks 0-1 are still running", "!did not finish", "rankscope status", "!Stopped")
	expectReport(t, live, reportOptions{viewFlags: viewFlags{Options: report.Options{By: "rank"}}}, unseen)
	expectReport(t, live, between(10*second+second/2, 20*second), "the last calls of rank 1 were still in progress", "up to 300 ms more")
	expectReport(t, live, between(11*second, 20*second), "!Not shown", "!still in progress")

	run := stuck(trace.Died)
	run.Stop = &trace.Stop{At: time.Unix(10, 0), Signal: "SIGTERM"}
	expectReport(t, run.Open(), reportOptions{}, "at least "+unseen, "Stopped by SIGTERM after 10.0 s", "Ranks 0-1 did not finish")
	run.Stop.OnHang, run.Ending = true, &trace.Ending{At: time.Unix(60, 0)}
	for _, p := range run.Processes {
		p.Died = p.Alive
	}
	expectReport(t, run.Open(), reportOptions{}, "up to "+unseen, "Stopped by rankscope after 10.0 s, because no rank made progress")
}

func TestMatchSaysWhere(t *testing.T) {
	o := reportOptions{match: true}
	for want, post := range map[string]trace.Event{"tag": {Object: 0xab, Tag: 8}, "communicator": {Object: trace.World, Tag: 9}} {
		run := stuck(trace.Died)
		post.Kind, post.Request = trace.Post, 1
		run.Add(0, 0, call(tt.Send, 6*second, 6*second, trace.Event{Kind: trace.Send, Object: 0xab, Peer: 1, Tag: 9})...)
		run.Add(1, 0, call(tt.Recv, 6*second, 6*second, post)...)
		expectReport(t, run.Open(), o, "with tag 9 on communicator 0xab in MPI_Send", "differ only in their "+want, "!because the other rank")
	}

	run := lateSender()
	for number := range int64(3) {
		at := trace.Time(6+number) * second
		run.Add(0, 0, call(tt.Send, at, at, trace.Event{Kind: trace.Collective, Object: trace.World, Number: number, Size: 2})...)
		run.Add(1, 0, call(tt.Allreduce, at, at, trace.Event{Kind: trace.Collective, Object: trace.World, Number: number, Size: 2, Peer: trace.NoRank})...)
	}
	expectReport(t, run.Open(), o, "The first, at 6.00 s: rank 0 called MPI_Send at app.c:7 with root 0; rank 1 called MPI_Allreduce at app.c:7.")

	run = lateSender()
	run.Processes[1].Trace = &trace.Extent{Stopped: "the trace reached --max-size", StoppedAt: second / 2}
	expectReport(t, run.Open(), o, "because the trace ended early.", "!a gap")
}

func TestFlagWithoutItsValue(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"run --scratch --trace": `--scratch takes a path, but is followed by "--trace"`,
		"run -o --trace":        "-o takes a path",
		"report -o --match":     "-o takes a path",
		"run --hang-after 60":   "with its unit",
		"run --depth deep":      "--depth",
		"run -n 4":              "A launcher",
	} {
		var out, stderr strings.Builder
		exit := Main(strings.Fields(line), &out, &stderr)
		if said := stderr.String(); exit != exitUsage || !strings.Contains(said, want) || strings.Contains(said, "A launcher") != (want == "A launcher") {
			t.Errorf("%s: exit %d, %s", line, exit, said)
		}
	}
}
