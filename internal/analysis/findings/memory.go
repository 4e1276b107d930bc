package findings

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/memory"
	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// enoughSamples give shares that are good to about ten points, 19 times in 20.
const enoughSamples = 100

// Memory lists what the samples of accesses show, after whatever puts them in doubt. docs/memory.md has the thresholds.
func Memory(r *memory.Result) []Finding {
	doubts := MemoryDoubts(r)
	if r.Total.Samples < enoughSamples {
		return doubts
	}
	return slices.Concat(doubts, dominantVariable(r), dominantLine(r), differentRank(r), slowAccesses(r))
}

// MemoryDoubts are the findings without which any table might mislead.
func MemoryDoubts(r *memory.Result) []Finding {
	return slices.Concat(fewSamples(r), lostSamples(r), fewAddresses(r), unoptimised(r), noLines(r))
}

func general(kind, format string, values ...any) []Finding {
	return []Finding{{Kind: kind, Text: fmt.Sprintf(format, values...)}}
}

func fewSamples(r *memory.Result) []Finding {
	const cure = "Sample a longer stretch of compute, or more often."
	switch n := r.Total.Samples; {
	case n == 0:
		return general("too_few_samples", "No sample got an address. %s", cure)
	case n < enoughSamples:
		return general("too_few_samples", "Only %s got an address, so the shares are rough and nothing is concluded from them. %s", units.Plural(n, "sample"), cure)
	}
	return nil
}

func lostSamples(r *memory.Result) []Finding {
	var ranks []trace.Rank
	var most memory.Rank
	for _, rank := range r.Tables.Ranks {
		if 100*rank.Lost > rank.Compute.Samples+rank.InMPI.Samples {
			if ranks = append(ranks, rank.Rank); rank.Lost > most.Lost {
				most = rank
			}
		}
	}
	if len(ranks) == 0 {
		return nil
	}
	return finding("lost_samples", most.Rank, fmt.Sprintf("The kernel dropped %s in the run, above all of %s, so busy stretches may count for too little.",
		units.Plural(r.Lost, "sample"), units.Numbered("rank", ranks)), "Sample less often.")
}

func fewAddresses(r *memory.Result) []Finding {
	share := samples.Part(r.Total.Weight, r.Compute.Weight)
	if r.Measured() || r.Compute.Samples < enoughSamples || share >= 0.25 {
		return nil
	}
	return general("few_addresses", "Only %s of the CPU time outside MPI was at an access whose address is known. The rest went to arithmetic and branches, "+
		"or to accesses that cannot be followed, such as gathers; `rankscope report` lists its functions.", units.Percent(share))
}

func unoptimised(r *memory.Result) []Finding {
	share, effect := r.Share(r.Unoptimised), "It keeps every variable in memory, so many of its accesses would not be there otherwise."
	if share < 0.1 {
		return nil
	} else if !r.Measured() {
		effect = "That blurs the blame: it keeps every variable in memory, and a stall is often charged to the stack or to a neighbouring access."
	}
	return general("unoptimised_code", "%s of the samples are in unoptimised code. %s Build with -O2 -g.", units.Percent(share), effect)
}

func noLines(r *memory.Result) []Finding {
	modules, most := map[string]uint64{}, ""
	for _, line := range r.Lines {
		if module := line.Frame.Module; line.Frame.Line == 0 && module != "" {
			if modules[module] += line.Weight; modules[module] > modules[most] {
				most = module
			}
		}
	}
	if r.Share(r.NoLine) < 0.25 || most == "" {
		return nil
	}
	// A file that is gone or was rebuilt has a warning with its own cure, which -g is not.
	if slices.ContainsFunc(r.Warnings, func(w string) bool { return strings.HasPrefix(w, "samples in "+path.Base(most)+" have no ") }) {
		return nil
	}
	return general("no_debug_information", "%s of the samples have no source line, as no debug information was found for their code, most of all for %s. "+
		"Build it with -g, which does not slow it, or install its debug symbols.", units.Percent(r.Share(r.NoLine)), path.Base(most))
}

// dominance says how much of all a weight is, or "" if that is too little for a finding.
func dominance(r *memory.Result, weight uint64) string {
	text, ofCompute := units.Percent(r.Share(weight))+" of the samples", samples.Part(weight, r.Compute.Weight)
	switch {
	case r.Share(weight) < 0.4 || !r.Measured() && ofCompute < 0.1:
		return ""
	case r.Measured():
		return text
	}
	return fmt.Sprintf("%s with an address (%s of the CPU time outside MPI)", text, units.Percent(ofCompute))
}

func dominantVariable(r *memory.Result) []Finding {
	v := r.Variables[0]
	much := dominance(r, v.Weight)
	if much == "" {
		return nil
	}
	text := fmt.Sprintf("%s are on %s", much, variableName(v.Variable))
	if v.Timed > 0 {
		text += fmt.Sprintf(", with a mean latency of %.0f cycles", v.MeanLatency())
	}
	if text += "."; v.Element != nil && 2*v.ElementWeight > v.Weight {
		text += fmt.Sprintf(" Most of them are on %s.", memory.ElementText(v.Variable, v.Element))
	}
	if 2*v.Chased.Weight > v.Weight {
		text += " Most are of loads that follow a pointer, as in p = p->next, so the variable is a guess from where it points."
	} else if 2*v.Distant.Weight > v.Weight {
		text += " Most were taken some instructions after the access, so arithmetic may be what stalled."
	}
	return general("dominant_variable", "%s", text)
}

func variableName(v *trace.Variable) string {
	if v.Kind == trace.Stack {
		return "the stack"
	} else if v.Frame.Line == 0 || strings.Contains(v.Name, v.Frame.Place()) {
		return v.Name
	}
	return fmt.Sprintf("%s (%s)", v.Name, v.Frame.Place())
}

func dominantLine(r *memory.Result) []Finding {
	line := r.Lines[0]
	much := dominance(r, line.Weight)
	if much == "" || line.Frame == (trace.Frame{}) {
		return nil
	}
	if dominance(r, r.Variables[0].Weight) != "" { // that finding has said of what
		much = units.Percent(r.Share(line.Weight))
	}
	text := fmt.Sprintf("%s are at %s", much, samples.LineName(line.Frame))
	if v := line.Variable; 2*line.VariableWeight > line.Weight && v.Kind != trace.Stack {
		text += fmt.Sprintf(", most of them on %s.", v.Name)
		if hasRows := len(v.Shape.Dimensions) > 1; hasRows && v.Shape.Fortran {
			text += " Check that the innermost loop runs over its first index."
		} else if hasRows {
			text += " Check that the innermost loop runs over its last index."
		}
	} else {
		text += "."
	}
	return general("dominant_line", "%s", text)
}

// differentRank compares each rank with the median one: by its share of a variable, or else by its weight.
func differentRank(r *memory.Result) []Finding {
	const apart, mostVariables = 0.3, 32
	ranks := slices.DeleteFunc(slices.Clone(r.Tables.Ranks), func(rank memory.Rank) bool { return rank.Samples < enoughSamples })
	if len(ranks) < 2 {
		return nil
	}
	var candidates []*trace.Variable
	for _, rank := range ranks {
		if len(candidates) < mostVariables && !slices.Contains(candidates, rank.Variable) {
			candidates = append(candidates, rank.Variable)
		}
	}
	var found []Finding
	widest := 0.0
	for _, v := range candidates {
		share := func(rank *memory.Rank) float64 { return rank.Shares[v] }
		median, odd, oddest := outliers(ranks, share, func(value, median float64) bool { return math.Abs(value-median) >= apart })
		if oddest == nil {
			continue
		}
		gap := share(oddest) - median
		if gap < 0 {
			gap /= -4 // what a rank does says more than what it does not
		}
		if gap > widest {
			widest, found = gap, finding("rank_differs", oddest.Rank, fmt.Sprintf("Rank %d has %s of its samples on %s, where %s has %s.",
				oddest.Rank, roughly(share(oddest)), variableName(v), usualRank(ranks), roughly(median)), alike(odd, oddest.Rank))
		}
	}
	if found != nil {
		return found
	}
	weight := func(rank *memory.Rank) float64 { return float64(rank.Weight) }
	median, odd, oddest := outliers(ranks, weight, func(value, median float64) bool { return value >= 1.5*median })
	if oddest == nil {
		return nil
	}
	what := "as many sampled accesses"
	if !r.Measured() {
		what = "as much CPU time at accesses"
	}
	return finding("rank_differs", oddest.Rank, fmt.Sprintf("Rank %d has %.1f times %s as %s, most of all on %s.",
		oddest.Rank, weight(oddest)/median, what, usualRank(ranks), variableName(oddest.Variable)), alike(odd, oddest.Rank))
}

func outliers(ranks []memory.Rank, value func(*memory.Rank) float64, isOdd func(value, median float64) bool) (median float64, odd []trace.Rank, oddest *memory.Rank) {
	values := make([]float64, len(ranks))
	for i := range ranks {
		values[i] = value(&ranks[i])
	}
	median = slices.Sorted(slices.Values(values))[(len(ranks)-1)/2]
	for i, v := range values {
		if isOdd(v, median) {
			if odd = append(odd, ranks[i].Rank); oddest == nil || math.Abs(v-median) > math.Abs(value(oddest)-median) {
				oddest = &ranks[i]
			}
		}
	}
	return median, odd, oddest
}

func usualRank(ranks []memory.Rank) string {
	if len(ranks) == 2 {
		return "the other"
	}
	return "the median rank"
}

// roughly is for Rank.Shares, which leaves the smallest out.
func roughly(share float64) string {
	if share == 0 {
		return "under 1%"
	}
	return units.Percent(share)
}

func alike(odd []trace.Rank, oddest trace.Rank) string {
	if odd = slices.DeleteFunc(odd, func(rank trace.Rank) bool { return rank == oddest }); len(odd) == 0 {
		return ""
	}
	return "The same goes for " + units.Numbered("rank", odd) + "."
}

// slowAccesses finds nothing with the timer, which knows none of these.
func slowAccesses(r *memory.Result) (found []Finding) {
	const leastSamples = 20
	for _, kind := range []struct {
		name         string
		of           func(memory.Tally) memory.Fraction
		least        float64
		what, advice string
	}{
		{"remote_memory", func(t memory.Tally) memory.Fraction { return t.Remote }, 0.05, "were served by another NUMA node's RAM",
			"Bind ranks and threads to cores, and let the thread that uses data be the first to write it."},
		{"tlb_misses", func(t memory.Tally) memory.Fraction { return t.TLBMisses }, 0.1, "missed the TLB", "Try shorter strides, or huge pages."},
		{"shared_cache_lines", func(t memory.Tally) memory.Fraction { return t.Modified }, 0.02, "found their cache line modified in another core",
			"That is true or false sharing: keep what each thread writes on cache lines of its own."},
	} {
		if all := kind.of(r.Total); all.Samples >= leastSamples && all.Share() >= kind.least {
			v := slices.MaxFunc(r.Variables, func(a, b memory.Variable) int { return cmp.Compare(kind.of(a.Tally).Weight, kind.of(b.Tally).Weight) })
			line := slices.MaxFunc(r.Lines, func(a, b memory.Place) int { return cmp.Compare(kind.of(a.Tally).Weight, kind.of(b.Tally).Weight) })
			found = append(found, general(kind.name, "Of the samples that say, %s %s, most of all on %s and at %s. %s",
				units.Percent(all.Share()), kind.what, variableName(v.Variable), samples.Place(line.Frame), kind.advice)...)
		}
	}
	return found
}
