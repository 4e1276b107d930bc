package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/analysis/waits"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// RootCause is the kind of the findings of RootCauses.
const RootCause = "root_cause"

// RootCauses lists the top causes of waiting that are worth a fix. docs/waits.md has the thresholds.
func RootCauses(r *waits.Result) (found []Finding) {
	for _, cause := range r.Top {
		if IsWorthFixing(r, cause) {
			found = append(found, finding(RootCause, cause.Shares[0].Rank, DescribeCause(r, cause))...)
		}
	}
	return found
}

// IsWorthFixing reports whether a cause makes a finding.
func IsWorthFixing(r *waits.Result, cause *waits.TopCause) bool {
	const leastShare = 0.10 // of the time between starting and ending MPI
	lost := max(r.PerThread(cause.Time), r.Gain(cause))
	return !cause.Doubtful && !cause.MayBeNoise && lost >= noticeable && profile.Share(lost, r.Working) >= leastShare
}

// DescribeCause says who did what, whom that held up, and what a fix would gain.
func DescribeCause(r *waits.Result, cause *waits.TopCause) string {
	culprits := mostOf(cause.Shares)
	who := fmt.Sprintf("Rank %d's", culprits[0])
	if len(culprits) > 1 {
		who = "The"
	}
	what := cause.Kind.Phrase(cause.Name)
	if len(culprits) > 1 {
		what += fmt.Sprintf(", on %s (rank %d most),", units.Numbered("rank", culprits), cause.Shares[0].Rank)
	}
	text := fmt.Sprintf("%s %s caused %s of waiting, %s of all. It made %s late", who, what, units.Duration(cause.Time),
		units.Percent(profile.Share(cause.Time, r.Waiting)), cause.Call.Name)
	if len(cause.HeldUp) > 0 {
		text += ", and held up " + units.Numbered("rank", mostOf(cause.HeldUp))
	}
	return strings.Join(strings.Fields(text+". "+running(cause.Running)+" "+gainFrom(r, cause)+" "+doubtAbout(r, cause)), " ")
}

func running(r *waits.Running) string {
	if r == nil {
		return ""
	}
	function, other := samples.FunctionName(r.Function), "none"
	if r.Line.Line > 0 {
		function += " (" + r.Line.Place() + ")"
	}
	if r.Other == trace.NoRank {
		return fmt.Sprintf("Rank %d spent most CPU time there in %s: %s.", r.Rank, function, units.Duration(r.Time))
	} else if r.OtherTime > 0 {
		other = units.Duration(r.OtherTime)
	}
	return fmt.Sprintf("Rank %d was running %s: %s of CPU time there, against %s on rank %d.", r.Rank, function, units.Duration(r.Time), other, r.Other)
}

func doubtAbout(r *waits.Result, cause *waits.TopCause) string {
	const times = 10 // that the waiting has to be longer than the clocks' error
	switch {
	case cause.Doubtful && cause.Kind == waits.InCall && r.Counts.UnmatchedReceives > 0:
		return "That may itself be waiting, for messages that could not be matched."
	case cause.MayBeNoise:
		return "It may be only the wait for a core, as ranks shared them."
	case times*r.Counts.LargestRepair > r.PerThread(cause.Time):
		return fmt.Sprintf("This is uncertain, as clocks were out by up to %s.", units.Duration(r.Counts.LargestRepair))
	}
	return ""
}

func gainFrom(r *waits.Result, cause *waits.TopCause) string {
	const leastShare, poor = 0.001, 5 // a gain is poor if it is so many times less than a rank's waiting
	if cause.Doubtful {
		return ""
	} else if !cause.Replayed {
		return "That is too little for a fix to gain much."
	}
	gain, text := r.Gain(cause), "Balancing it would save nothing (an estimate)."
	if share := profile.Share(gain, r.Duration); share >= leastShare {
		text = fmt.Sprintf("Balancing it over the ranks would save %s, %s of the %s (an estimate).", units.Duration(gain), units.Percent(share), r.Subject())
	}
	if IsWorthFixing(r, cause) && poor*gain < r.PerThread(cause.Time) {
		text += " Either the ranks do it in turn, and it has to be shortened, or other work is as slow."
	}
	return text
}

// mostOf lists the ranks whose share is not slight beside the largest, ascending.
func mostOf(shares []waits.Share) (ranks []trace.Rank) {
	const slight = 10 // times less
	for _, share := range shares {
		if share.Time >= shares[0].Time/slight {
			ranks = append(ranks, share.Rank)
		}
	}
	slices.Sort(ranks)
	return ranks
}
