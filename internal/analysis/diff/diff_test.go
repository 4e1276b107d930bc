package diff_test

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/analysis/diff"
	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/hot"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/trace/tracetest"
)

func init() { _ = flag.Set("rapid.seed", "1") }

const ms = time.Millisecond

// job is a program whose ranks start MPI, work, and meet in MPI_Allreduce at app.c:7.
type job struct {
	work           []time.Duration // by rank
	start, network time.Duration
	solve          time.Duration // of each rank's work, the part in a timer
	edit           func(*tracetest.Run)
}

func even(ranks int, work time.Duration) []time.Duration {
	return slices.Repeat([]time.Duration{work}, ranks)
}

func (j job) run(name string) diff.Run {
	const solve = tracetest.Allreduce + 1
	var processes []*trace.Process
	window := slices.Max(j.work) + j.network
	for _, work := range j.work {
		calls := []trace.Calls{tracetest.Spent(tracetest.Init, j.start), tracetest.Spent(tracetest.Allreduce, window-work)}
		if j.solve > 0 {
			calls = append(calls, trace.Calls{Region: solve, Site: trace.NoSite, Count: 1, Time: j.solve})
		}
		processes = append(processes, tracetest.Process(j.start+window, calls...))
	}
	r := tracetest.New(processes...)
	r.Regions = append(r.Regions, trace.Region{Name: "solve"})
	if j.edit != nil {
		j.edit(r)
	}
	return profiled(name, r)
}

func profiled(name string, r *tracetest.Run) diff.Run {
	p, err := profile.Choice{}.Compute(r.Open())
	if err != nil {
		panic(err)
	}
	return diff.Run{Name: name, Profile: p}
}

func runs(name string, jobs ...job) (all []diff.Run) {
	for _, j := range jobs {
		all = append(all, j.run(name))
	}
	return all
}

func must(r *diff.Result, err error) *diff.Result {
	if err != nil {
		panic(err)
	}
	return r
}

func compare(before, after job) *diff.Result {
	return must(diff.Compare(runs("old", before), runs("new", after), false))
}

// expectFindings takes each finding as its kind, a colon and a phrase.
func expectFindings(t *testing.T, r *diff.Result, want ...string) {
	t.Helper()
	if found := findings.Changes(r); !slices.EqualFunc(found, want, func(f findings.Finding, want string) bool {
		kind, phrase, _ := strings.Cut(want, ":")
		return f.Kind == kind && strings.Contains(f.Text, phrase)
	}) {
		t.Errorf("got %v\nwant %q", found, want)
	}
}

var base = job{work: even(4, 1000*ms), start: 50 * ms, network: 100 * ms}

func TestEachCauseIsNamed(t *testing.T) {
	slowNetwork := job{work: base.work, start: 900 * ms, network: 400 * ms}
	expectFindings(t, compare(base, base))
	expectFindings(t, compare(base, slowNetwork), "communication:300 ms more: 100 ms → 400 ms")
	expectFindings(t, compare(slowNetwork, base), "communication:MPI_Allreduce at app.c:7 (400 ms → 100 ms)")
	expectFindings(t, compare(base, job{work: even(4, 1500*ms), network: 100 * ms}), "work:500 ms more")
	expectFindings(t, compare(base, job{work: []time.Duration{800 * ms, 800 * ms, 1600 * ms, 800 * ms}, network: 100 * ms}),
		"load_imbalance:600 ms more: rank 2 has 1.60 s of work against a mean of 1.00 s")
	expectFindings(t, compare(job{work: base.work, solve: 600 * ms}, job{work: even(4, 1400*ms), solve: 900 * ms}),
		"work:The largest part is solve (600 ms → 900 ms)")

	r := compare(base, job{work: even(4, 1500*ms), network: 100 * ms})
	sampled := func(function string, perRank time.Duration) hot.Function {
		return hot.Function{Frame: trace.Frame{Function: function}, Time: 4 * perRank}
	}
	r.First().Code = &hot.Profile{Ranks: 4, Functions: []hot.Function{sampled("relax", 900*ms), sampled("pack", 100*ms)}}
	r.Last().Code = &hot.Profile{Ranks: 4, Functions: []hot.Function{sampled("relax", 900*ms), sampled("pack", 600*ms)}}
	expectFindings(t, r, "work:function pack (about 100 ms → 600 ms")
}

func TestTimersOfOneRunAreNoChange(t *testing.T) {
	r := compare(base, job{work: base.work, start: 50 * ms, network: 101 * ms, solve: 900 * ms})
	if last := r.Functions[len(r.Functions)-1]; last.Name != "solve" || !last.First().Unknown || r.Rest.Effect != 0 || r.Own()[0].Name != "MPI_Allreduce" {
		t.Errorf("got %+v, and the rest %+v", r.Functions, r.Rest)
	}
}

func TestFinalizeCountsOnlyAsAWait(t *testing.T) {
	ending := func(late, finalize time.Duration) []diff.Run {
		const id = tracetest.Allreduce + 1
		span := 1000*ms + late + finalize
		r := tracetest.New(tracetest.Process(span, tracetest.Spent(id, late+finalize)), tracetest.Process(span, tracetest.Spent(id, finalize)))
		r.Regions = append(r.Regions, trace.Region{Name: "MPI_Finalize", Paradigm: trace.MPI})
		return []diff.Run{profiled("run", r)}
	}
	if r := must(diff.Compare(ending(0, 50*ms), ending(0, 500*ms), false)); r.TotalEffect() != 0 || len(r.Own()) != 1 {
		t.Errorf("a slow end has the effect %v, in %+v", r.TotalEffect(), r.Own())
	}
	expectFindings(t, must(diff.Compare(ending(0, 50*ms), ending(600*ms, 60*ms), false)),
		"work:300 ms more", "load_imbalance:The waiting shows in MPI_Finalize")
}

func TestEffectsAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spent := rapid.Map(rapid.IntRange(1, 5000), func(n int) time.Duration { return time.Duration(n) * ms })
		draw := func() job {
			return job{work: rapid.SliceOfN(spent, 1, 3).Draw(t, "work"), start: spent.Draw(t, "start"), network: spent.Draw(t, "network"), solve: ms}
		}
		r := compare(draw(), draw())
		var rows time.Duration
		for _, row := range r.Own() {
			rows += row.SelfEffect
		}
		a, _ := r.First().Parts()
		b, _ := r.Last().Parts()
		if parts, _ := r.Parts(); (rows-r.TotalEffect()).Abs() > 20 || (parts.Communication-r.Effect(a.Communication, b.Communication)).Abs() > 20 {
			t.Errorf("the rows make %v of %v, and the parts are %+v", rows, r.TotalEffect(), parts)
		}
	})
}

func TestScaling(t *testing.T) {
	// Every rank repeats 200 ms of the work, and 800 ms are shared.
	amdahl := func(ranks int) job {
		return job{work: even(ranks, 200*ms+800*ms/time.Duration(ranks)), solve: 200 * ms}
	}
	r := must(diff.Series(runs("run", amdahl(8), amdahl(1), amdahl(2), job{work: even(2, 5000*ms)}), false))
	for i, speedUp := range []float64{1, 1 / 0.6, 1 / 0.3} {
		s := r.Scale(r.Sides[i])
		if efficiency := speedUp / float64(r.Sides[i].Size()); math.Abs(s.SpeedUp-speedUp)+math.Abs(s.Efficiency-efficiency)+math.Abs(s.Computation-efficiency) > 1e-9 {
			t.Errorf("%d ranks: got %+v, want a speed-up of %g", r.Sides[i].Size(), s, speedUp)
		}
	}
	expectFindings(t, r, "work:loses 175 ms at 8 ranks: 1.00 s → 300 ms on a mean rank, where an even split would leave 125 ms. The largest part is solve")

	small, large := job{work: even(2, 1000*ms)}, job{work: even(8, 1000*ms), network: 250 * ms}
	expectFindings(t, compare(small, job{work: even(8, 250*ms)}))
	expectFindings(t, compare(small, large), "work:add --weak", "communication:loses 250 ms")
	r = must(diff.Compare(runs("large", large), runs("small", small), true))
	if s := r.Scale(r.Last()); s != (diff.Scale{SpeedUp: 3.2, Efficiency: 0.8, Computation: 1}) || r.Sides[r.Before].Name != "large" {
		t.Errorf("got %+v, and before is %s", s, r.Sides[r.Before].Name)
	}
	expectFindings(t, r, "communication:largest loss is in MPI_Allreduce at app.c:7")

	large.edit = killed
	if r = compare(small, large); r.Scale(r.Last()) != (diff.Scale{}) {
		t.Errorf("a killed run is rated %+v", r.Scale(r.Last()))
	}
}

func killed(r *tracetest.Run) { r.Processes[1].State = trace.Died }

func TestDoubts(t *testing.T) {
	taking := func(work time.Duration) job { return job{work: even(4, work)} }
	expectFindings(t, compare(taking(1000*ms), taking(1010*ms)), "noise:10.0 ms between single runs")
	expectFindings(t, compare(base, job{work: even(4, 100*ms), edit: killed}), "incomplete_run:new was not recorded to its end on rank 1")
	expectFindings(t, must(diff.Compare(runs("old", taking(1300*ms), taking(1000*ms)), runs("new", taking(1200*ms), taking(1250*ms)), false)),
		"noise:200 ms is no more than the 300 ms")
	with := func(command ...string) job {
		return job{work: base.work, edit: func(r *tracetest.Run) { r.Processes[0].Command = command }}
	}
	expectFindings(t, compare(with("old/app", "-n", "5"), with("new/app", "-n", "5")))
	expectFindings(t, compare(with("app", "-n", "5"), with("app", "-n", "9")), "different_setup:the program's arguments (-n 5 / -n 9)")
}

func TestCheck(t *testing.T) {
	taking := func(work, solve time.Duration) job { return job{work: even(4, work), solve: solve, start: work} }
	edited := func(edit func(*tracetest.Run)) []job { return []job{{work: even(4, 10*ms), edit: edit}} }
	before := taking(1000*ms, 100*ms)
	for _, c := range []struct {
		after []job
		name  string
		want  string
	}{
		{[]job{taking(1100*ms, 900*ms)}, "", "false"},
		{[]job{taking(1100*ms+1, 100*ms)}, "", "true"},
		{[]job{{work: even(4, 1000*ms), start: 9000 * ms}}, "", "false"},
		{[]job{taking(2000*ms, 100*ms), taking(1000*ms, 100*ms)}, "", "false"},
		{[]job{taking(900*ms, 111*ms)}, "solve", "true"},
		{[]job{taking(900*ms, 0)}, "solve", `new has no function or timer "solve"`},
		{[]job{{work: even(2, 10*ms)}}, "", "old has 4 ranks and new has 2"},
		{edited(killed), "", "new was not recorded to its end on rank 1"},
		{append(edited(killed), before), "", "new was not recorded to its end on rank 1"},
		{edited(func(r *tracetest.Run) { r.Recorded = r.Recorded[:3] }), "", "new lacks rank 3"},
		{edited(func(r *tracetest.Run) { r.Processes[0].Gaps.Lost = true }), "", "new has lost some of its calls"},
		{edited(func(r *tracetest.Run) { r.Ending = &trace.Ending{ExitCode: 2} }), "", "new exited with status 2"},
		{edited(func(r *tracetest.Run) { r.Untimed = true }), "", "new was recorded without wall times"},
	} {
		checks, err := must(diff.Compare(runs("old", before), runs("new", c.after...), false)).Check([]diff.Limit{{Name: c.name, Percent: 10}})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(checks[0].Failed())
		}
		if got != c.want {
			t.Errorf("%+v: got %s, want %s", c.after, got, c.want)
		}
	}
}
