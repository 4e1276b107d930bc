// Package memory sums the samples of memory accesses by variable, line, function, rank, timer and level. docs/memory.md says
// what the figures mean.
//
// Each core sums the ranks that it reads into cells, one for each combination that occurs of instruction, variable, timer and
// kind of access (read.go). All tables are sums of those (tables.go). Where in a variable the samples fell is kept in
// histograms of a fixed size (indices.go). So memory follows the size of the program, and not the length of the run.
package memory

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// Choice says what to analyse. Its zero value is the whole run.
type Choice struct {
	Ranks    trace.RankSet
	Range    *trace.Range
	Variable string // one to look at closely: its name, or a part that no other name has
}

// Sampled reports whether a run's samples were searched for addresses.
func Sampled(d *trace.Definitions) bool { return d.Sampling != nil && d.Sampling.Memory }

// Compute analyses a run that was Sampled. It fails if no chosen rank has samples.
func (c Choice) Compute(ctx context.Context, run trace.Run) (*Result, error) {
	d := run.Definitions()
	present, missing, err := profile.Choose(d, c.Ranks)
	if err != nil {
		return nil, err
	}
	j := &job{Definitions: d, run: run, code: samples.NewCode(d.Sampling), within: c.Range, focus: trace.NoVariable}
	if c.Variable != "" {
		if j.focus, err = find(d.Sampling.Variables, c.Variable); err != nil {
			return nil, err
		}
	}
	sums, coverage, err := j.read(ctx, present)
	if err != nil {
		return nil, err
	} else if err := coverage.Failure(); err != nil {
		return nil, err
	}
	r := &Result{Definitions: d, Choice: c, Method: commonestMethod(coverage), Warnings: slices.Concat(d.Warnings, d.Sampling.Warnings)}
	if r.Method == "" {
		return nil, fmt.Errorf("%s: no addresses were sought; every rank has to be run with --memory", units.Numbered("rank", present))
	}
	if len(missing) > 0 {
		r.Warnings = append(r.Warnings, "there is no recording of "+units.Numbered("rank", missing))
	}
	r.Warnings = slices.Concat(r.Warnings, coverage.Warnings(), otherMethods(coverage, r.Method))
	// A rank's method is known only once it has been read, and it is rare that any has to be left out.
	counts := func(rank *samples.Rank) bool { return rank.Method == r.Method && rank.Failure == "" }
	r.LeftOut = slices.Sorted(slices.Values(append(missing, coverage.Where(func(rank *samples.Rank) bool { return !counts(rank) })...)))
	if slices.ContainsFunc(coverage, func(rank samples.Rank) bool { return rank.Count > 0 && !counts(&rank) }) {
		if sums, coverage, err = j.read(ctx, coverage.Where(counts)); err != nil {
			return nil, err
		}
	}
	sums.ranks = slices.DeleteFunc(sums.ranks, func(rank rankSums) bool { return !counts(&rank.Rank) })
	r.Complete = len(r.LeftOut) == 0 && !slices.ContainsFunc(coverage, func(rank samples.Rank) bool { return rank.Cut || rank.Lost > 0 })
	j.gather(r, sums)
	if c.Range != nil && r.Compute.Samples+r.InMPI.Samples == 0 {
		r.Warnings = append(r.Warnings, "there is no sample in this range")
	}
	return r, nil
}

// commonestMethod goes by the number of ranks that have samples, and then prefers the hardware's.
func commonestMethod(coverage samples.Coverage) (commonest trace.SampleMethod) {
	most := 0
	for _, method := range []trace.SampleMethod{trace.PEBS, trace.IBS, trace.Timer} {
		if ranks := coverage.Where(func(r *samples.Rank) bool { return r.Method == method && r.Count > 0 && r.Failure == "" }); len(ranks) > most {
			commonest, most = method, len(ranks)
		}
	}
	return commonest
}

func otherMethods(coverage samples.Coverage, chosen trace.SampleMethod) (warnings []string) {
	for _, method := range []trace.SampleMethod{trace.PEBS, trace.IBS, trace.Timer, ""} {
		ranks := coverage.Where(func(r *samples.Rank) bool { return r.Method == method && r.Failure == "" })
		if who := units.Numbered("rank", ranks); len(ranks) > 0 && method == "" {
			warnings = append(warnings, who+": left out, as no addresses were sought there")
		} else if len(ranks) > 0 && method != chosen {
			warnings = append(warnings, fmt.Sprintf("%s: left out, as samples of %s do not add up with those of %s; --ranks shows them alone",
				who, MethodName(method), MethodName(chosen)))
		}
	}
	return warnings
}

// NoSuchVariable is the error for a Choice.Variable that names none, or several.
type NoSuchVariable struct{ error }

// find tries the whole name, then that in either case, as Fortran has none, and then a part.
func find(variables []trace.Variable, name string) (trace.VariableID, error) {
	const mostNamed = 5
	lower := strings.ToLower(name)
	for _, fits := range []func(string) bool{
		func(whole string) bool { return whole == name },
		func(whole string) bool { return strings.EqualFold(whole, name) },
		func(whole string) bool { return strings.HasSuffix(strings.ToLower(whole), "::"+lower) },
		func(whole string) bool { return strings.Contains(strings.ToLower(whole), lower) },
	} {
		var names []string
		var last int
		for i := range variables {
			if fits(variables[i].Name) {
				names, last = append(names, fmt.Sprintf("%q", variables[i].Name)), i
			}
		}
		if len(names) == 1 {
			return trace.VariableID(last), nil
		} else if len(names) > mostNamed {
			names = append(names[:mostNamed], "…")
		}
		if len(names) > 0 {
			return 0, NoSuchVariable{fmt.Errorf("%q fits several variables: %s", name, strings.Join(names, ", "))}
		}
	}
	return 0, NoSuchVariable{fmt.Errorf("no variable that has a sample is named %q; --by variable lists them", name)}
}

// job is what the readers share.
type job struct {
	*trace.Definitions
	run    trace.Run
	code   *samples.Code
	within *trace.Range
	focus  trace.VariableID
}

func (j *job) read(ctx context.Context, ranks []trace.Rank) (*sums, samples.Coverage, error) {
	var readers []*reader
	coverage, err := samples.Read(ctx, j.Sampling, ranks, j.within, func() samples.Visitor {
		readers = append(readers, newReader(j))
		return readers[len(readers)-1]
	})
	all := &readers[0].sums
	for _, r := range readers[1:] {
		all.merge(&r.sums)
	}
	slices.SortFunc(all.ranks, func(a, b rankSums) int { return cmp.Compare(a.Rank.Rank, b.Rank.Rank) })
	return all, coverage, err
}

// whose gives a rank's host and program, as far as they are known.
func (j *job) whose(rank trace.Rank) (host, program string) {
	p, err := j.run.Process(rank)
	if err != nil {
		return "", ""
	} else if len(p.Command) > 0 {
		program = path.Base(p.Command[0])
	}
	return p.Host, program
}
