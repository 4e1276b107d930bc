package memory

import (
	"context"
	"flag"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/trace"
	tt "github.com/rankscope/rankscope/internal/trace/tracetest"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func dealt(t rapid.TB, all []trace.Sample, ranks int, c Choice) *Result {
	processes := make([]*trace.Process, ranks)
	for i := range processes {
		processes[i] = tt.Process(time.Second)
	}
	run := tt.New(processes...)
	s := run.Sample(trace.Timer)
	for i, sample := range all {
		s.Add(trace.Rank(i%ranks), 1, sample)
	}
	r, err := c.Compute(context.Background(), run.Open())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestTablesAreSumsOfTheSamplesHoweverTheyAreDealt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) trace.Sample {
			s := tt.Tick(rapid.SampledFrom([]trace.InstructionID{tt.Inner, tt.Outer, tt.Stripped}).Draw(t, "at"),
				rapid.SampledFrom([]trace.VariableID{tt.Block, tt.Matrix, trace.NoVariable}).Draw(t, "on"), rapid.Uint64Range(0, 1<<47).Draw(t, "offset"))
			s.Weight = rapid.Uint64Range(1, 1e9).Draw(t, "weight")
			return s
		}), 0, 200).Draw(t, "samples")
		all = append(all, tt.Tick(tt.Inner, tt.Block, 0))
		sum := func(test func(trace.Sample) bool) (a Amount) {
			for _, s := range all {
				if s.Variable != trace.NoVariable && test(s) {
					a.Samples, a.Weight = a.Samples+1, a.Weight+s.Weight
				}
			}
			return a
		}
		one, r := dealt(t, all, 1, Choice{Variable: "malloc"}), dealt(t, all, rapid.IntRange(2, 9).Draw(t, "ranks"), Choice{Variable: "malloc"})
		if !reflect.DeepEqual(one.Lines, r.Lines) || !reflect.DeepEqual(one.Focus.Ranges, r.Focus.Ranges) || !slices.Equal(one.Variables[0].Hot, r.Variables[0].Hot) {
			t.Errorf("on one rank %+v, on several %+v", one.Tables, r.Tables)
		}
		for _, v := range r.Variables {
			if want := sum(func(s trace.Sample) bool { return r.Sampling.Variables[s.Variable].Name == v.Variable.Name }); v.Amount != want {
				t.Errorf("%s has %v, want %v", v.Variable.Name, v.Amount, want)
			}
		}
		for _, line := range r.Lines {
			if want := sum(func(s trace.Sample) bool { return r.Sampling.Instructions[s.Instruction].Frame.Line == line.Frame.Line }); line.Amount != want {
				t.Errorf("%s has %v, want %v", line.Frame, line.Amount, want)
			}
		}
		var inRanges Amount
		for _, part := range r.Focus.Ranges[0] {
			want := sum(func(s trace.Sample) bool {
				return s.Variable == tt.Block && int64(s.Offset) >= part.First && int64(s.Offset) <= part.Last
			})
			if inRanges.add(part.Amount); part.Amount != want {
				t.Errorf("%+v, want %v", part, want)
			}
		}
		plot, err := r.Plot(t.Context(), 7, 5)
		if err != nil {
			t.Fatal(err)
		}
		var plotted uint64
		for _, weight := range plot.Weights {
			plotted += weight
		}
		if want := sum(func(s trace.Sample) bool { return s.Variable == tt.Block }); inRanges != want || plotted != want.Weight {
			t.Errorf("the ranges have %v and the plot %d, want %v", inRanges, plotted, want)
		}
	})
}

func TestWhereInAVariableTheSamplesFell(t *testing.T) {
	// Each has one sample on every element of b[100][200], and these as well.
	for _, c := range []struct {
		more           int
		element        func(i int) int
		where, hottest string
	}{
		{0, nil, "throughout", ""},
		{100_000, func(i int) int { return 200*40 + i%(200*8) }, "[40..47][*]", ""},
		{100_000, func(i int) int { return 200*(i%100) + 16 + i/100%8 }, "[*][16..23]", ""},
		{5_000, func(int) int { return 200*3 + 9 }, "throughout", "[3][9]"},
	} {
		var all []trace.Sample
		for i := range 20_000 + c.more {
			if i >= 20_000 {
				i = c.element(i)
			}
			all = append(all, tt.Tick(tt.Inner, tt.Matrix, 8*uint64(i)))
		}
		v := dealt(t, all, 3, Choice{}).Variables[0]
		if where, hottest := v.WhereRoughly(), ElementText(v.Variable, v.Element); where != c.where || hottest != c.hottest {
			t.Errorf("%q and %q, want %q and %q", where, hottest, c.where, c.hottest)
		}
	}
}
