package report

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/profile"
	"github.com/rankscope/rankscope/internal/analysis/waits"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// WaitsViews are what `waits --by` takes.
var WaitsViews = []string{"cause", "pattern", "site", "rank", "path"}

// waitsTables makes the tables of a result.
type waitsTables struct{ *waits.Result }

// WaitsCSV writes one view in full; with none chosen, the causes.
func WaitsCSV(w io.Writer, r *waits.Result, o Options) error {
	return waitsTables{r}.view(o.By, true).writeCSV(w)
}

func (t waitsTables) view(by string, inFull bool) table {
	switch {
	case by == "pattern":
		return t.patterns(inFull)
	case by == "site" && inFull:
		return t.sitesByRank()
	case by == "site":
		return t.sites()
	case by == "rank":
		return t.ranks(inFull)
	case by == "path":
		return t.path()
	}
	return t.causes()
}

// placeOf gives where a call is, as far as that is known.
func (t waitsTables) placeOf(call *waits.Activity) trace.Frame { return t.Frames(call.Site)[0] }

func callColumns[Row any](t waitsTables, call func(Row) *waits.Activity) []column[Row] {
	return []column[Row]{
		{key: "call", value: func(row Row) cell { return words(waits.Function(t.Definitions, call(row))) }},
		{key: "file", value: func(row Row) cell { return words(t.placeOf(call(row)).File) }},
		{key: "line", value: func(row Row) cell { return orUnknown(t.placeOf(call(row)).Line) }},
		{key: "region", value: func(row Row) cell { return words(regionAround(call(row))) }},
	}
}

func timeColumnOf[Row any](title, key string, d func(Row) time.Duration) column[Row] {
	return column[Row]{title: title, key: key, value: func(row Row) cell { return duration(d(row)) }}
}

func shareColumnOf[Row any](whole time.Duration, d func(Row) time.Duration) column[Row] {
	return column[Row]{title: "Share", value: func(row Row) cell { return share(profile.Share(d(row), whole)) }}
}

func (t waitsTables) causes() table {
	type col = column[waits.Cause]
	return tableOf[waits.Cause]{rows: t.Causes, columns: slices.Concat([]col{
		{title: "Rank", key: "rank", value: func(c waits.Cause) cell { return number(c.Rank) }},
		{title: "Cause", key: "name", left: true, value: func(c waits.Cause) cell { return words(c.Activity.Name) }},
		{key: "kind", value: func(c waits.Cause) cell { return words(c.Activity.Kind.Word()) }},
		{title: "Made late", left: true, value: func(c waits.Cause) cell {
			// The name of work between two calls mostly says where the second is.
			if strings.HasSuffix(c.Activity.Name, " and "+c.Call.Name) || strings.HasSuffix(c.Activity.Name, " and "+t.placeOf(c.Call).Place()) {
				return words(waits.Function(t.Definitions, c.Call))
			}
			return words(c.Call.Name)
		}},
	}, callColumns(t, func(c waits.Cause) *waits.Activity { return c.Call }), []col{
		timeColumnOf("Waiting", "time_ns", waits.Cause.Time),
		shareColumnOf(t.Waiting, waits.Cause.Time),
		timeColumnOf("", "short_term_ns", func(c waits.Cause) time.Duration { return c.ShortTerm }),
		timeColumnOf("", "long_term_ns", func(c waits.Cause) time.Duration { return c.LongTerm }),
	})}
}

// patternsByTime leaves out Completion, which is no wait.
func (t waitsTables) patternsByTime() (all []waits.Pattern) {
	for p := range waits.Completion {
		all = append(all, p)
	}
	slices.SortStableFunc(all, func(a, b waits.Pattern) int { return cmp.Compare(t.Patterns[b].Time, t.Patterns[a].Time) })
	return all
}

// withParts lists the patterns that occurred, each followed by its parts.
func (t waitsTables) withParts(belongs func(waits.Pattern) bool) (list []waits.Pattern) {
	for _, p := range t.patternsByTime() {
		if belongs(p) && t.Patterns[p].Time > 0 {
			list = append(append(list, p), t.withParts(func(part waits.Pattern) bool {
				whole, isPart := part.PartOf()
				return isPart && whole == p
			})...)
		}
	}
	return list
}

func partOf(p waits.Pattern) *string {
	whole, isPart := p.PartOf()
	return nullIf(!isPart, whole.Word())
}

func patternCell(p waits.Pattern) cell { return cell{p.Phrase(), p.Word()} }

func partOfColumn[Row any](pattern func(Row) waits.Pattern) column[Row] {
	return column[Row]{key: "part_of", value: func(row Row) cell { return words(*cmp.Or(partOf(pattern(row)), new(""))) }}
}

func (t waitsTables) patterns(inFull bool) tableOf[waits.Pattern] {
	rows := t.patternsByTime()
	if !inFull {
		rows = t.withParts(waits.Pattern.AddsUp)
	}
	worst := map[waits.Pattern]*siteWaits{}
	for _, site := range slices.Backward(t.overRanks()) {
		worst[site.Pattern] = site
	}
	spent := func(p waits.Pattern) time.Duration { return t.Patterns[p].Time }
	return tableOf[waits.Pattern]{rows: rows, columns: []column[waits.Pattern]{
		{title: "Pattern", key: "name", left: true, value: func(p waits.Pattern) cell {
			c := patternCell(p)
			for whole, isPart := p.PartOf(); isPart; whole, isPart = whole.PartOf() {
				c.text = "  " + strings.TrimPrefix(c.text, patternCell(whole).text+" ")
			}
			return c
		}},
		partOfColumn(func(p waits.Pattern) waits.Pattern { return p }),
		timeColumnOf("Time", "time_ns", spent),
		shareColumnOf(t.Waiting, spent),
		{title: "Waits", key: "count", value: func(p waits.Pattern) cell { return count(t.Patterns[p].Count) }},
		{title: "Most in", left: true, value: func(p waits.Pattern) cell { return words(worst[p].Call.Name) }},
	}}
}

// siteWaits is the waiting of one pattern at one call, over all ranks.
type siteWaits struct {
	waits.SiteWait
	ranks []trace.Rank
	most  waits.SiteWait
}

func (t waitsTables) overRanks() (sums []*siteWaits) {
	type key struct {
		pattern waits.Pattern
		name    string
		site    trace.SiteID
	}
	byKey := map[key]*siteWaits{}
	for _, w := range t.Sites {
		k := key{w.Pattern, w.Call.Name, w.Call.Site}
		if sum := byKey[k]; sum != nil {
			sum.Count, sum.Time, sum.ranks = sum.Count+w.Count, sum.Time+w.Time, append(sum.ranks, w.Rank)
		} else {
			byKey[k] = &siteWaits{w, []trace.Rank{w.Rank}, w}
			sums = append(sums, byKey[k])
		}
	}
	slices.SortStableFunc(sums, func(a, b *siteWaits) int { return cmp.Compare(b.Time, a.Time) })
	return sums
}

func (t waitsTables) sites() table {
	spent := func(w *siteWaits) time.Duration { return w.Time }
	rows := slices.DeleteFunc(t.overRanks(), func(w *siteWaits) bool { return !w.Pattern.AddsUp() })
	return tableOf[*siteWaits]{rows: rows, columns: []column[*siteWaits]{
		{title: "Call", left: true, value: func(w *siteWaits) cell { return words(w.Call.Name) }},
		{title: "Pattern", left: true, value: func(w *siteWaits) cell { return patternCell(w.Pattern) }},
		timeColumnOf("Time", "", spent),
		shareColumnOf(t.Waiting, spent),
		{title: "Ranks", left: true, value: func(w *siteWaits) cell { return words(units.Ranges(slices.Sorted(slices.Values(w.ranks)))) }},
		{title: "Max (rank)", value: func(w *siteWaits) cell { return onRank(duration(w.most.Time), w.most.Rank) }},
	}}
}

func (t waitsTables) sitesByRank() table {
	type col = column[waits.SiteWait]
	pattern := func(w waits.SiteWait) waits.Pattern { return w.Pattern }
	return tableOf[waits.SiteWait]{rows: t.Sites, columns: slices.Concat([]col{
		{key: "pattern", value: func(w waits.SiteWait) cell { return patternCell(w.Pattern) }},
		partOfColumn(pattern),
		{key: "rank", value: func(w waits.SiteWait) cell { return number(w.Rank) }},
	}, callColumns(t, func(w waits.SiteWait) *waits.Activity { return w.Call }), []col{
		timeColumnOf("", "time_ns", func(w waits.SiteWait) time.Duration { return w.Time }),
		{key: "count", value: func(w waits.SiteWait) cell { return count(w.Count) }},
	})}
}

func regionAround(call *waits.Activity) string {
	if call.Parent == nil {
		return ""
	}
	return call.Parent.Name
}

// ranks puts the culprits first for people, who may see only the first rows.
func (t waitsTables) ranks(inFull bool) table {
	rows := t.Ranks
	if !inFull {
		rows = slices.SortedStableFunc(slices.Values(rows), func(a, b waits.Rank) int { return cmp.Compare(b.Caused, a.Caused) })
	}
	worst := map[trace.Rank]string{}
	for _, w := range slices.Backward(t.Sites) {
		if w.Pattern.AddsUp() {
			worst[w.Rank] = w.Call.Name
		}
	}
	return tableOf[waits.Rank]{rows: rows, columns: []column[waits.Rank]{
		{title: "Rank", key: "rank", value: func(r waits.Rank) cell { return number(r.Rank) }},
		timeColumnOf("Caused", "caused_ns", func(r waits.Rank) time.Duration { return r.Caused }),
		timeColumnOf("On critical path", "critical_path_ns", func(r waits.Rank) time.Duration { return r.OnPath }),
		timeColumnOf("Waited", "waiting_ns", func(r waits.Rank) time.Duration { return r.Waiting }),
		{title: "Most in", left: true, value: func(r waits.Rank) cell { return words(worst[r.Rank]) }},
	}}
}

func (t waitsTables) path() table {
	spent := func(a waits.PathActivity) time.Duration { return a.Time }
	return tableOf[waits.PathActivity]{rows: t.CriticalPath.Profile, columns: []column[waits.PathActivity]{
		{title: "On the critical path", key: "name", left: true, value: func(a waits.PathActivity) cell { return words(a.Activity.Name) }},
		{key: "kind", value: func(a waits.PathActivity) cell { return words(a.Activity.Kind.Word()) }},
		timeColumnOf("Time", "time_ns", spent),
		shareColumnOf(t.CriticalPath.Length, spent),
		timeColumnOf("Mean rank", "mean_ns", func(a waits.PathActivity) time.Duration { return a.Mean }),
		timeColumnOf("Imbalance", "imbalance_ns", waits.PathActivity.Imbalance),
		{title: "Most on", key: "rank", value: func(a waits.PathActivity) cell { return number(a.Rank) }},
	}}
}
