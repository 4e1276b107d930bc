package profile

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

func init() { _ = flag.Set("rapid.seed", "1") }

const s = time.Second

func compute(t interface{ Fatal(...any) }, processes ...*trace.Process) *Profile {
	p, err := Choice{}.Compute(tt.New(processes...).Open())
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Rank 0 computes for 4 and rank 1 for 6, in a run of 10. Starting MPI and a pause come on top of that.
func TestEfficiencies(t *testing.T) {
	second := tt.Process(15*s, tt.Spent(tt.Init, 2*s), tt.Spent(tt.Recv, 4*s))
	second.Paused = 3 * s
	e := compute(t, tt.Process(6*s, tt.Spent(tt.Init, 2*s), tt.Spent(tt.Send, 0)), second).Efficiency
	if math.Abs(e.LoadBalance-5.0/6) > 1e-9 || e.Communication != 0.6 || e.Parallel != 0.5 || e.Busiest != 1 {
		t.Errorf("%+v", e)
	}
}

func TestRankCutOffEarlyHasNoEfficiency(t *testing.T) {
	for span, want := range map[time.Duration]bool{2 * s: false, 99 * s / 10: true} {
		dead := tt.Process(span)
		dead.State = trace.Died
		if p := compute(t, tt.Process(10*s), dead); (p.Efficiency != nil) != want || p.Complete() {
			t.Errorf("a rank that died after %v: %+v", span, p.Efficiency)
		}
	}
}

func TestThreadsNeverExceedTheirRank(t *testing.T) {
	process := tt.Process(10*s, tt.Spent(tt.Recv, 8*s))
	process.Concurrent = true
	process.Threads = append(process.Threads, trace.Thread{Calls: []trace.Calls{tt.Spent(tt.Recv, 7*s)}})
	if p := compute(t, process); p.Functions[0].Time != 15*s || p.Ranks[0].Work() != 2*s || p.Ranks[0].MPIShare() != 0.8 || p.Efficiency != nil {
		t.Errorf("%+v\n%+v", p.Functions[0], p.Ranks[0])
	}
}

func TestUnmeasuredClocksAreNotCompared(t *testing.T) {
	late, far := tt.Process(11*s), tt.Process(5009*s)
	late.Begin = trace.Time(2 * s)
	far.Host, far.Begin, far.Clock.Method = "node2", trace.Time(5000*s), trace.TimeOfDay
	if p := compute(t, tt.Process(10*s), late, far); p.Duration != 11*s {
		t.Error(p.Duration)
	}
}

func TestSpreadOverRanks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// 0 stands for a rank that makes no such call.
		times := append(rapid.SliceOfN(rapid.Int64Range(0, 9), 0, 2*batchSize).Draw(t, "times"), 5)
		var processes []*trace.Process
		var sum int64
		for _, d := range times {
			p := tt.Process(s)
			if d > 0 {
				p = tt.Process(s, tt.Spent(tt.Send, time.Duration(d)))
			}
			processes, sum = append(processes, p), sum+d
		}
		row := compute(t, processes...).Functions[0]
		least, most := slices.Min(times), slices.Max(times)
		if int64(row.Time) != sum || int64(row.Mean) != sum/int64(len(times)) || int64(row.Min) != least || int64(row.Max) != most ||
			int(row.MinRank) != slices.Index(times, least) || int(row.MaxRank) != slices.Index(times, most) {
			t.Fatalf("%+v", row)
		}
	})
}

func TestThreadsThatTakeTurnsAddUp(t *testing.T) {
	process := tt.Process(10*s, tt.Spent(tt.Recv, 3*s))
	process.Threads = append(process.Threads, trace.Thread{Calls: []trace.Calls{tt.Spent(tt.Recv, 5*s)}})
	if p := compute(t, process); p.Ranks[0].Work() != 2*s || p.Efficiency.Parallel != 0.2 {
		t.Errorf("%+v", p.Ranks[0])
	}
}

func TestHungOrPartlyRecordedRunHasNoEfficiency(t *testing.T) {
	hung := tt.Process(s)
	hung.State, hung.Origin = trace.Died, time.Unix(1000, 0)
	run := tt.New(hung)
	run.Ending = &trace.Ending{At: time.Unix(1060, 0)}
	if p, err := (Choice{}).Compute(run.Open()); err != nil || p.Unseen != 59*s || p.Efficiency != nil {
		t.Errorf("%+v, %v", p, err)
	}
	run = tt.New(tt.Process(s))
	run.Ranks = 2
	if p, err := (Choice{}).Compute(partial{run.Open()}); err != nil || p.Efficiency != nil {
		t.Errorf("%+v, %v", p, err)
	}
}

// partial has only rank 0.
type partial struct{ trace.Run }

func (r partial) Process(rank trace.Rank) (*trace.Process, error) {
	if rank > 0 {
		return nil, fmt.Errorf("no %d.rank", rank)
	}
	return r.Run.Process(rank)
}

func TestFirstAbsentFilesAreNamed(t *testing.T) {
	run := tt.New(tt.Process(s))
	run.Ranks = 1000
	p, err := Choice{}.Compute(partial{run.Open()})
	if err != nil || len(p.Warnings) != 1 || !strings.HasSuffix(p.Warnings[0], "left out: no 1.rank; no 2.rank; no 3.rank; …") {
		t.Errorf("%+v, %v", p, err)
	}
}
