// Package samples has what the analyses of samples share: reading ranks in parallel, saying what was not sampled, and numbering
// the lines and functions of instructions.
package samples

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/cores"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Rank says how one was sampled. If its samples could not be read to their end, Failure says why.
type Rank struct {
	Rank trace.Rank
	trace.Sampled
	Count int64 // of its samples, in the range or not
}

// Visitor takes one rank after another, on one goroutine.
type Visitor interface {
	Begin(trace.Rank)
	// Visit takes samples in order of time, and must not keep them.
	Visit([]trace.Sample)
	End(*Rank)
}

// Read gives the ranks' samples in a range, which may be nil, to a visitor for each core. It calls start for each of those in turn.
func Read(ctx context.Context, s *trace.Sampling, ranks []trace.Rank, within *trace.Range, start func() Visitor) (Coverage, error) {
	coverage := make(Coverage, len(ranks))
	visitors := make(chan Visitor, min(runtime.GOMAXPROCS(0), len(ranks)))
	for range cap(visitors) {
		visitors <- start()
	}
	return coverage, cores.Share(ctx, cap(visitors), len(ranks), func(ctx context.Context, tasks iter.Seq[int]) error {
		visitor := <-visitors
		for i := range tasks {
			rank := &coverage[i]
			rank.Rank = ranks[i]
			visitor.Begin(rank.Rank)
			sampled, err := s.Source.Samples(rank.Rank, func(batch []trace.Sample) error {
				rank.Count += int64(len(batch))
				visitor.Visit(Within(batch, within))
				return ctx.Err()
			})
			if err != nil {
				rank.Failure = err.Error()
			} else {
				rank.Sampled = *sampled
			}
			visitor.End(rank)
		}
		return nil
	})
}

// Within cuts a batch to a range, which may be nil. One from 0 also has what came before the run's first event.
func Within(batch []trace.Sample, within *trace.Range) []trace.Sample {
	if within == nil {
		return batch
	}
	before := func(t trace.Time) int {
		n, _ := slices.BinarySearchFunc(batch, t, func(s trace.Sample, t trace.Time) int { return cmp.Compare(s.Time, t) })
		return n
	}
	if batch = batch[:before(within.Until)]; within.From > 0 {
		batch = batch[before(within.From):]
	}
	return batch
}

// Coverage has the ranks that were read, ascending.
type Coverage []Rank

// Where lists the ranks for which something is true.
func (c Coverage) Where(test func(*Rank) bool) (ranks []trace.Rank) {
	for i := range c {
		if test(&c[i]) {
			ranks = append(ranks, c[i].Rank)
		}
	}
	return ranks
}

// Lost counts the samples that the kernel dropped, in the whole run.
func (c Coverage) Lost() (lost int64) {
	for i := range c {
		lost += c[i].Lost
	}
	return lost
}

// Failure says why no rank has samples, or is nil if one has.
func (c Coverage) Failure() error {
	if slices.ContainsFunc(c, func(r Rank) bool { return r.Count > 0 && r.Failure == "" }) {
		return nil
	}
	if failures := c.failures("%s: %s"); len(failures) > 0 {
		text := "there are no samples of " + failures[0]
		for _, more := range failures[1:] {
			text += "; nor of " + more
		}
		return errors.New(text)
	}
	text := "no sample was taken: the job used too little CPU time, or entered no region that it chose to sample"
	for _, note := range c.notes() {
		text += "; " + note
	}
	return errors.New(text)
}

// Warnings gives each failure and note once, with its ranks.
func (c Coverage) Warnings() []string {
	all := slices.Concat(c.failures("there are no samples of %s: %s"), c.notes())
	if cut := c.Where(func(r *Rank) bool { return r.Cut && r.Failure == "" }); len(cut) > 0 {
		all = append(all, units.Numbered("rank", cut)+": the sampler did not see the end, so the last samples may be missing. It was killed, or the disk or quota was full")
	}
	return all
}

func (c Coverage) failures(format string) []string {
	return c.distinct(format, func(r *Rank) []string { return []string{r.Failure} })
}

func (c Coverage) notes() []string {
	return c.distinct("%s: %s", func(r *Rank) []string { return r.Notes })
}

// distinct writes each text after the ranks that have it. Texts that name a rank's file all differ, so their number is bounded.
func (c Coverage) distinct(format string, texts func(*Rank) []string) (lines []string) {
	const most = 8
	var order []string
	ranks := map[string][]trace.Rank{}
	for i := range c {
		for _, text := range texts(&c[i]) {
			if text != "" && ranks[text] == nil {
				order = append(order, text)
			}
			ranks[text] = append(ranks[text], c[i].Rank)
		}
	}
	var rest []trace.Rank
	for i, text := range order {
		if i < most {
			lines = append(lines, fmt.Sprintf(format, units.Numbered("rank", slices.Compact(ranks[text])), text))
		} else {
			rest = append(rest, ranks[text]...)
		}
	}
	if slices.Sort(rest); len(rest) > 0 {
		lines = append(lines, fmt.Sprintf(format, units.Numbered("rank", slices.Compact(rest)), units.Plural(len(order)-most, "other cause")))
	}
	return lines
}
