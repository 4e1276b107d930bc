// Package hot profiles the compute between MPI calls, from the samples of the CPU clock.
package hot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Profile says in which functions the CPU time outside MPI went. Its times are estimates.
type Profile struct {
	Failure   error // why no rank has samples, or nil
	Ranks     int   // that were sampled
	Samples   int64 // outside MPI
	Lost      int64 // in the whole run
	Time      time.Duration
	Functions []Function // largest first
	Warnings  []string
}

// Function has the time in a function itself, over all threads.
type Function struct {
	trace.Frame
	Samples int64
	Time    time.Duration
	// Line is its hottest. Without debug information it is an instruction.
	Line     trace.Frame
	LineTime time.Duration
	// The spread over the sampled ranks; one with no sample in it counts as 0.
	Min, Mean, Max   time.Duration
	MinRank, MaxRank trace.Rank
}

// Compute takes recorded ranks of a sampled run, ascending, and a range that may be nil.
func Compute(ctx context.Context, s *trace.Sampling, ranks []trace.Rank, within *trace.Range) (*Profile, error) {
	code := samples.NewCode(s)
	var readers []*reader
	coverage, err := samples.Read(ctx, s, ranks, within, func() samples.Visitor {
		readers = append(readers, &reader{Code: code, own: make([]amount, len(code.LineOf)), all: make([]amount, len(code.LineOf)),
			spent: make([]time.Duration, len(code.Functions)), spreads: make([]spread, len(code.Functions))})
		return readers[len(readers)-1]
	})
	if err != nil {
		return nil, err
	}
	p := &Profile{Failure: coverage.Failure(), Lost: coverage.Lost()}
	if p.Failure != nil {
		p.Warnings = slices.Concat([]string{p.Failure.Error()}, s.Warnings)
		return p, nil
	}
	p.Warnings = slices.Concat(s.Warnings, coverage.Warnings())
	p.gather(code, readers)
	if 100*p.Lost > p.Samples {
		p.Warnings = append(p.Warnings, fmt.Sprintf("the kernel dropped %s, so the CPU times of functions may be too low", units.Plural(p.Lost, "sample")))
	}
	return p, nil
}

type amount struct {
	samples int64
	time    time.Duration
}

// spread is that of one function over one reader's ranks, which come in ascending order.
type spread struct {
	min, max         time.Duration
	minRank, maxRank trace.Rank
	// unbroken is how many of the reader's first ranks all have samples in it.
	unbroken int
}

type reader struct {
	*samples.Code
	own, all []amount // by instruction: of the rank in hand, and of those before
	touched  []trace.InstructionID
	spent    []time.Duration // by function, of the rank in hand
	spreads  []spread
	ranks    []trace.Rank
}

func (r *reader) Begin(trace.Rank) { r.touched = r.touched[:0] }

func (r *reader) Visit(batch []trace.Sample) {
	for i := range batch {
		if s := &batch[i]; s.Flags&(trace.Clocked|trace.InMPI) == trace.Clocked {
			a := &r.own[s.Instruction]
			if a.samples == 0 {
				r.touched = append(r.touched, s.Instruction)
			}
			a.samples, a.time = a.samples+1, a.time+time.Duration(s.Weight)
		}
	}
}

func (r *reader) End(rank *samples.Rank) {
	for _, i := range r.touched {
		if own := r.own[i]; rank.Failure == "" {
			r.all[i] = amount{r.all[i].samples + own.samples, r.all[i].time + own.time}
			r.spent[r.FunctionOf[i]] += own.time
		}
		r.own[i] = amount{}
	}
	for _, i := range r.touched {
		s, spent := &r.spreads[r.FunctionOf[i]], r.spent[r.FunctionOf[i]]
		if r.spent[r.FunctionOf[i]] = 0; spent == 0 {
			continue
		}
		if s.max == 0 || spent < s.min {
			s.min, s.minRank = spent, rank.Rank
		}
		if spent > s.max {
			s.max, s.maxRank = spent, rank.Rank
		}
		if s.unbroken == len(r.ranks) {
			s.unbroken++
		}
	}
	if rank.Failure == "" {
		r.ranks = append(r.ranks, rank.Rank)
	}
}

// gather takes the lowest rank of any that tie, so the result does not depend on which reader had which.
func (p *Profile) gather(code *samples.Code, readers []*reader) {
	readers = slices.DeleteFunc(readers, func(r *reader) bool { return len(r.ranks) == 0 })
	functions, lines := make([]Function, len(code.Functions)), map[[2]int32]time.Duration{}
	for i, number := range code.FunctionOf {
		f, line := &functions[number], [2]int32{number, code.LineOf[i]}
		for _, r := range readers {
			if a := r.all[i]; a.samples > 0 {
				f.Samples, f.Time, lines[line] = f.Samples+a.samples, f.Time+a.time, lines[line]+a.time
			}
		}
		if lines[line] > f.LineTime {
			f.Line, f.LineTime = code.Lines[line[1]], lines[line]
		}
	}
	for _, r := range readers {
		p.Ranks += len(r.ranks)
	}
	for number, f := range functions {
		if f.Samples == 0 {
			continue
		}
		for i, r := range readers {
			s := r.spreads[number]
			if s.unbroken < len(r.ranks) {
				s.min, s.minRank = 0, r.ranks[s.unbroken]
			}
			if i == 0 || cmp.Or(cmp.Compare(s.min, f.Min), cmp.Compare(s.minRank, f.MinRank)) < 0 {
				f.Min, f.MinRank = s.min, s.minRank
			}
			if i == 0 || cmp.Or(cmp.Compare(f.Max, s.max), cmp.Compare(s.maxRank, f.MaxRank)) < 0 {
				f.Max, f.MaxRank = s.max, s.maxRank
			}
		}
		f.Frame, f.Mean = code.Functions[number], f.Time/time.Duration(p.Ranks)
		p.Functions, p.Samples, p.Time = append(p.Functions, f), p.Samples+f.Samples, p.Time+f.Time
	}
	slices.SortStableFunc(p.Functions, func(a, b Function) int { return cmp.Compare(b.Time, a.Time) })
}
