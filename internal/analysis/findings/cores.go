package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// starved reports whether a rank was kept from running for a good part of its time. A rank that sleeps
// has little CPU time too, but gives its core up freely.
func starved(r profile.Rank, leastShare float64) bool {
	const leastPreemptions = 10 // a second
	u := r.Usage
	if u == nil || u.Span < noticeable || float64(u.Preemptions) < leastPreemptions*u.Span.Seconds() {
		return false
	}
	if u.Runqueue != nil {
		return *u.Runqueue >= noticeable && profile.Share(*u.Runqueue, u.Span) >= leastShare
	}
	return profile.Share(u.CPU, u.Span) <= 1-leastShare
}

// confined lists the ranks of a host that can run nowhere but on these CPUs.
func confined(host []profile.Rank, cpus []int) []trace.Rank {
	outside := func(cpu int) bool {
		_, found := slices.BinarySearch(cpus, cpu)
		return !found
	}
	var ranks []trace.Rank
	for _, r := range host {
		if r.Usage != nil && r.Usage.CPUs != nil && !slices.ContainsFunc(r.Usage.CPUs, outside) {
			ranks = append(ranks, r.Rank)
		}
	}
	return ranks
}

func starvation(r profile.Rank) string {
	u := r.Usage
	text := fmt.Sprintf("In %s, rank %d got %s of CPU time and was preempted %s", units.Duration(u.Span), r.Rank,
		units.Duration(u.CPU), units.Plural(u.Preemptions, "time"))
	if u.Runqueue != nil {
		text += fmt.Sprintf(", waiting %s for a core", units.Duration(*u.Runqueue))
	}
	return text + "."
}

// sharedCores looks for more ranks than CPUs to run them on. Where the affinities show no such thing it
// takes stronger evidence, since the cause is then outside what was recorded.
func sharedCores(p *profile.Profile) []Finding {
	const consequence = "Time spent waiting for a core distorts all other figures."
	hosts := map[string][]profile.Rank{}
	for _, rank := range p.Ranks {
		hosts[rank.Host] = append(hosts[rank.Host], rank)
	}
	examined := map[string]bool{}
	for _, rank := range p.Ranks {
		if !starved(rank, 0.10) {
			continue
		}
		cpus := rank.Usage.CPUs
		place := fmt.Sprint(rank.Host, cpus)
		if examined[place] {
			continue
		}
		examined[place] = true
		if sharing := confined(hosts[rank.Host], cpus); len(sharing) > len(cpus) {
			return finding("shared_cores", rank.Rank,
				fmt.Sprintf("Ranks share cores: %s on %s can run only on %s.", units.Numbered("rank", sharing), rank.Host,
					units.Numbered("CPU", cpus)),
				starvation(rank), consequence,
				"Start no more ranks than there are cores, and give each its own (--bind-to core, or srun --cpu-bind=cores).")
		}
	}
	var crowded []profile.Rank
	for _, rank := range p.Ranks {
		if starved(rank, 0.30) && rank.Usage.Runqueue != nil && rank.Usage.Span >= time.Second {
			crowded = append(crowded, rank)
		}
	}
	if len(crowded) == 0 {
		return nil
	}
	first := crowded[0]
	return finding("shared_cores", first.Rank,
		fmt.Sprintf("Rank %d shares its core on %s with other threads or programs.", first.Rank, first.Host),
		andOthers(len(crowded)), starvation(first), consequence,
		"Check that ranks times threads fit the cores that they are bound to, and that nothing else runs on the host.")
}
