package profile

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/hot"
	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/analysis/totals"
	"github.com/rankscope/rankscope/internal/trace"
)

// Choice says what to profile. Its zero value is the whole run.
type Choice struct {
	Ranks trace.RankSet
	Range *trace.Range // if it is set, the figures come from the events in it
	Tree  bool         // also work out the call tree
}

// Compute profiles what is chosen of a run, and looks for damage in its traces.
func (c Choice) Compute(run trace.Run) (*Profile, error) { return c.Sum(run, c.Reader(run)) }

// Reader gives what a profile needs of one rank. Several goroutines may call it.
type Reader func(trace.Rank) (*totals.Reading, error)

// Sum is Compute with the ranks read elsewhere. It asks once for each, roughly in ascending order.
func (c Choice) Sum(run trace.Run, read Reader) (*Profile, error) {
	p := &Profile{Definitions: run.Definitions(), Range: c.Range}
	if c.Tree {
		p.Tree = []Node{}
	}
	return fill(run, p, c.Ranks, read)
}

// Reader reads ranks from the run.
func (c Choice) Reader(run trace.Run) Reader {
	if c.Range != nil || run.Definitions().EventsOnly {
		return totals.Run{Run: run, Range: *cmp.Or(c.Range, &trace.Whole), Tree: c.Tree}.Read
	}
	return func(rank trace.Rank) (*totals.Reading, error) {
		p, err := run.Process(rank)
		if err != nil {
			return nil, err
		}
		reading := &totals.Reading{Process: p, Whole: p}
		if p.Trace != nil {
			reading.StreamDamage = verify(run, rank)
		}
		if c.Tree {
			reading.Paths = totals.TreeOf(p)
		}
		return reading, nil
	}
}

// AddCode adds the functions in which the time outside MPI went, if the run was sampled.
func (p *Profile) AddCode(ctx context.Context) (err error) {
	if p.Sampling == nil {
		return nil
	}
	if p.Code, err = hot.Compute(ctx, p.Sampling, p.RanksWhere(func(Rank) bool { return true }), p.Range); err == nil {
		p.Warnings = append(p.Warnings, p.Code.Warnings...)
	}
	return err
}

// AddMatching adds how matching went. It decodes every event, so it may have found damage that Compute did not.
func (p *Profile) AddMatching(summary *match.Summary) {
	known, leftOut := map[string]bool{}, map[string]bool{}
	for _, line := range p.Trace.Damage {
		known[line] = true
	}
	for _, err := range p.failures {
		leftOut[err.Error()] = true
	}
	// A rank that is left out has its warning already, and has lost no events.
	damage := slices.DeleteFunc(slices.Clone(summary.Warnings), func(line string) bool {
		_, cause, _ := strings.Cut(line, ": ")
		return leftOut[cause]
	})
	p.lostInMatching = len(damage) > 0
	more := TraceWarnings{Damage: slices.DeleteFunc(damage, func(line string) bool { return known[line] })}
	p.Matching, p.Trace.Damage, p.Warnings = summary, append(p.Trace.Damage, more.Damage...), append(p.Warnings, more.Lines()...)
}

func verify(run trace.Run, rank trace.Rank) (damage []string) {
	streams, err := run.Streams(rank)
	if err != nil {
		return []string{err.Error()}
	}
	defer streams.Close()
	streams.Verify()
	return streams.Damage()
}
