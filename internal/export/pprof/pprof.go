// Package pprof exports a run's totals as a profile for pprof. docs/export.md describes it.
package pprof

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Target is this kind of export.
var Target = export.Target{Name: "pprof", Write: write, FromTotals: true}

// mostSamples is how many samples there may be before ranks are put in groups. pprof takes about 2 kB for each.
const mostSamples = 500_000

func write(ctx context.Context, path string, source export.Source) ([]string, error) {
	return writeAtMost(ctx, path, source, mostSamples)
}

func writeAtMost(ctx context.Context, path string, source export.Source, samples int) ([]string, error) {
	source = source.Interruptible(ctx)
	d := source.Run.Definitions()
	r := reader{Source: source, ownRegions: slices.ContainsFunc(d.Regions, func(r trace.Region) bool { return r.Paradigm != trace.MPI })}
	all := newSums(samples)
	warnings, err := source.EachRank(ctx, 0, func(streams trace.Streams) error {
		rank, err := r.read(streams)
		if err != nil || rank == nil {
			return err
		}
		return all.add(rank)
	})
	if err != nil {
		return nil, err
	}
	warnings = append(warnings, all.warnings()...)
	if slices.ContainsFunc(d.Regions, func(r trace.Region) bool { return r.Unrecorded != [2]bool{} }) {
		warnings = append(warnings, "the trace may leave out the payload of some functions, so the bytes shown are only the known ones")
	}
	p, err := build(ctx, d, all)
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		p.Comments = append(p.Comments, "warning: "+text(warning))
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// The library's own Write would not tell of a failure to write the last block.
	if err := writeZipped(file, p); err != nil {
		return nil, err
	}
	return warnings, file.Close()
}

func (s *sums) warnings() []string {
	lines := export.Unfinished(s.unfinished)
	list := func(ranks []trace.Rank, format string) {
		if slices.Sort(ranks); len(ranks) > 0 {
			lines = append(lines, fmt.Sprintf(format, units.Numbered("rank", ranks)))
		}
	}
	list(s.gappy, "some calls of %s were not counted")
	list(s.unsized, "the sizes of some transfers of %s are unknown, so the bytes shown are only the known ones")
	list(s.cut, fmt.Sprintf("regions of %%s nest more than %d deep. Deeper ones are shown side by side, and their cum lacks what they called", maxDepth))
	if s.width > 1 {
		lines = append(lines, fmt.Sprintf("a sample for each rank and stack would be more than pprof can load, so ranks are summed in groups of %d, "+
			"under the label `ranks`. Choose fewer with --ranks to get the label `rank`", s.width))
	}
	return lines
}
