package report

import (
	"io"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/waits"
	"github.com/rankscope/rankscope/internal/trace"
)

// WaitsJSON writes the whole result, as docs/waits-output.md describes it.
func WaitsJSON(w io.Writer, r *waits.Result) error {
	t, c := waitsTables{r}, r.Counts
	isCompletion := func(w waits.SiteWait) bool { return w.Pattern == waits.Completion }
	return writeJSON(w, object{
		{"schema", 1}, {"ranks", r.Definitions.Ranks}, {"complete", r.Complete},
		{"duration_ns", r.Duration}, {"rank_time_ns", r.RankTime}, {"waiting_ns", r.Waiting}, {"unexplained_ns", r.Unexplained},
		{"findings", plainList(findings.RootCauses(r))},
		{"matched_messages", c.Matched}, {"unmatched_sends", c.UnmatchedSends}, {"unmatched_receives", c.UnmatchedReceives},
		{"matched_collectives", c.Collectives}, {"partial_collectives", c.PartialCollectives},
		{"mismatched_collectives", c.MismatchedCollectives}, {"unreturned_calls", c.Unreturned},
		{"clocks", object{{"backward_messages", c.Backwards}, {"backward_collective_calls", c.BackwardsCollectives},
			{"repairs", c.Repairs}, {"largest_repair_ns", c.LargestRepair}}},
		{"efficiency", t.efficiencyToJSON()},
		{"estimates", object{{"ideal_network_ns", r.IdealNetwork}, {"what_if_ns", r.AsAsked}}},
		{"top_causes", listOf(r.Top, t.topCauseToJSON)},
		{"patterns", listOf(t.patternsByTime(), func(p waits.Pattern) any {
			return object{{"name", p.Word()}, {"part_of", partOf(p)}, {"time_ns", r.Patterns[p].Time}, {"count", r.Patterns[p].Count}}
		})},
		{"causes", listOf(r.Causes, func(c waits.Cause) any {
			return slices.Concat(object{{"rank", c.Rank}, {"name", c.Activity.Name}, {"kind", c.Activity.Kind.Word()}}, t.callToJSON(c.Call),
				object{{"time_ns", c.Time()}, {"short_term_ns", c.ShortTerm}, {"long_term_ns", c.LongTerm}})
		})},
		{"sites", listOf(slices.DeleteFunc(slices.Clone(r.Sites), isCompletion), t.siteToJSON)},
		{"completion", object{{"time_ns", r.Patterns[waits.Completion].Time},
			{"sites", listOf(slices.DeleteFunc(slices.Clone(r.Sites), func(w waits.SiteWait) bool { return !isCompletion(w) }), t.siteToJSON)}}},
		{"processes", listOf(r.Ranks, func(r waits.Rank) any {
			return object{{"rank", r.Rank}, {"waiting_ns", r.Waiting}, {"caused_ns", r.Caused}, {"critical_path_ns", r.OnPath}}
		})},
		{"critical_path", t.pathToJSON()},
		{"warnings", plainList(r.Warnings)},
	})
}

func (t waitsTables) efficiencyToJSON() any {
	e := t.Efficiency
	if e == nil {
		return nil
	}
	return object{{"parallel", e.Parallel()}, {"load_balance", e.LoadBalance}, {"communication", e.Communication()},
		{"serialisation", e.Serialisation}, {"transfer", e.Transfer}}
}

func (t waitsTables) callToJSON(call *waits.Activity) object {
	place := t.placeOf(call)
	return object{{"call", waits.Function(t.Definitions, call)}, {"file", orNull(place.File)}, {"line", orNull(place.Line)},
		{"region", orNull(regionAround(call))}}
}

func (t waitsTables) siteToJSON(w waits.SiteWait) any {
	return slices.Concat(object{{"pattern", w.Pattern.Word()}, {"part_of", partOf(w.Pattern)}, {"rank", w.Rank}}, t.callToJSON(w.Call),
		object{{"time_ns", w.Time}, {"count", w.Count}})
}

func (t waitsTables) topCauseToJSON(c *waits.TopCause) any {
	shares := func(all []waits.Share) list {
		return listOf(all, func(s waits.Share) any { return object{{"rank", s.Rank}, {"time_ns", s.Time}} })
	}
	var heldUp any
	if c.Replayed {
		heldUp = shares(c.HeldUp)
	}
	return slices.Concat(object{{"name", c.Name}, {"kind", c.Kind.Word()}}, t.callToJSON(c.Call),
		object{{"time_ns", c.Time}, {"balanced_ns", nullIf(!c.Replayed || c.Doubtful, c.Balanced)}, {"ranks", shares(c.Shares)}, {"held_up", heldUp},
			{"running", runningToJSON(c.Running)}})
}

func runningToJSON(r *waits.Running) any {
	if r == nil {
		return nil
	}
	alone := r.Other == trace.NoRank
	return object{{"rank", r.Rank}, {"function", orNull(r.Function.Function)}, {"file", orNull(r.Line.File)}, {"line", orNull(r.Line.Line)},
		{"module", orNull(r.Function.Module)}, {"cpu_time_ns", r.Time}, {"other_rank", nullIf(alone, r.Other)}, {"other_cpu_time_ns", nullIf(alone, r.OtherTime)}}
}

func (t waitsTables) pathToJSON() object {
	p := t.CriticalPath
	return object{{"length_ns", p.Length}, {"last_rank", p.EndRank}, {"ends_at_finalize", p.EndsAtFinalize},
		{"profile", listOf(p.Profile, func(a waits.PathActivity) any {
			return object{{"name", a.Activity.Name}, {"kind", a.Activity.Kind.Word()}, {"time_ns", a.Time}, {"mean_ns", a.Mean},
				{"imbalance_ns", a.Imbalance()}, {"rank", a.Rank}}
		})}}
}
