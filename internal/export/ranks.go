package export

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/cores"
	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
)

// Chosen lists the chosen ranks that were recorded.
func (s Source) Chosen() ([]trace.Rank, error) {
	present, _, err := profile.Choose(s.Run.Definitions(), s.Ranks)
	return present, err
}

// EachRank opens the chosen ranks, in ascending order and on up to `workers` goroutines (0 for one a core), and
// gives each to visit. A rank that cannot be opened is left out. The warnings say what the trace lacks, as far as
// the visits read it.
func (s Source) EachRank(ctx context.Context, workers int, visit func(trace.Streams) error) (warnings []string, err error) {
	present, err := s.Chosen()
	if err != nil {
		return nil, err
	}
	outcomes, err := s.Visit(ctx, present, workers, visit)
	if err != nil {
		return nil, err
	}
	return s.WarningsOf(outcomes)
}

// Outcome is what the warnings need to know of one rank's visit.
type Outcome struct {
	Process *trace.Process // without its totals; nil if it could not be opened
	Damage  []string
	Failure string
}

// Sound reports whether the rank was read with no fault.
func (o Outcome) Sound() bool { return o.Process != nil && len(o.Process.Damage)+len(o.Damage) == 0 }

// Visit is the first half of EachRank, for some of the chosen ranks.
func (s Source) Visit(ctx context.Context, ranks []trace.Rank, workers int, visit func(trace.Streams) error) ([]Outcome, error) {
	outcomes := make([]Outcome, len(ranks))
	return outcomes, cores.Share(ctx, cmp.Or(workers, runtime.GOMAXPROCS(0)), len(ranks), func(_ context.Context, next iter.Seq[int]) error {
		for i := range next {
			if err := outcomes[i].visit(s.Run, ranks[i], visit); err != nil {
				return err
			}
		}
		return nil
	})
}

func (o *Outcome) visit(run trace.Run, rank trace.Rank, visit func(trace.Streams) error) error {
	streams, err := run.Streams(rank)
	if err != nil {
		o.Failure = err.Error()
		return nil
	}
	defer streams.Close()
	err = visit(streams)
	p := *streams.Process()
	p.Threads, p.Transfers, p.Messages, p.Unsized, p.Pending, p.Usage, p.Command = nil, nil, nil, nil, nil, nil, nil
	o.Process, o.Damage = &p, streams.Damage()
	return err
}

// WarningsOf is the second half. It takes the outcomes of all chosen ranks, in order.
func (s Source) WarningsOf(outcomes []Outcome) ([]string, error) {
	d := s.Run.Definitions()
	_, missing, err := profile.Choose(d, s.Ranks)
	if err != nil {
		return nil, err
	}
	var faults profile.TraceWarnings
	var failures []error
	var end trace.Time
	for _, o := range outcomes {
		if o.Process == nil {
			failures = append(failures, errors.New(o.Failure))
		} else {
			faults.Add(o.Process, o.Damage...)
			end = max(end, o.Process.End)
		}
	}
	if len(failures) == len(outcomes) {
		return nil, failures[0]
	}
	if s.Within.From > end {
		return nil, errors.New(profile.EmptyRange(s.Within, end))
	}
	return slices.Concat(d.Warnings, profile.Absent(s.Run, missing), profile.LeftOut(failures), faults.Lines(), faults.ClockLines()), nil
}
