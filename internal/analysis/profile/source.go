package profile

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/match"
	"github.com/rankscope/rankscope/internal/analysis/totals"
	"github.com/rankscope/rankscope/internal/trace"
)

// Compute profiles the chosen ranks of a run from their totals, and looks for damage in their traces.
func Compute(run trace.Run, chosen trace.RankSet) (*Profile, error) {
	if run.Definitions().EventsOnly {
		return fill(run, &Profile{Definitions: run.Definitions()}, chosen, totals.Run{Run: run, Range: trace.Whole}.Read)
	}
	return fill(run, &Profile{Definitions: run.Definitions()}, chosen, func(rank trace.Rank) (*totals.Reading, error) {
		p, err := run.Process(rank)
		if err != nil {
			return nil, err
		}
		reading := &totals.Reading{Process: p, Whole: p}
		if p.Trace != nil {
			reading.StreamDamage = verify(run, rank)
		}
		return reading, nil
	})
}

// ComputeRange profiles the chosen ranks from their events in a range.
func ComputeRange(run trace.Run, chosen trace.RankSet, within trace.Range) (*Profile, error) {
	return fill(run, &Profile{Definitions: run.Definitions(), Range: &within}, chosen, totals.Run{Run: run, Range: within}.Read)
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
