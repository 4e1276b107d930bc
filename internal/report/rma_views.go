package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/rma"
	"github.com/rankscope/rankscope/internal/analysis/stats"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// RMAViews are what `rma --by` takes.
var RMAViews = []string{"rank", "window", "epoch", "fence", "target"}

// rmaTables makes the tables of a result.
type rmaTables struct{ *rma.Result }

// RMACSV writes one view in full; with none chosen, the summary.
func RMACSV(w io.Writer, r *rma.Result, o Options) error {
	t, all := rmaTables{r}, measureColumns("", true, true)
	switch o.By {
	case "rank":
		return measureTable(r.Ranks, t.rankColumns(), all, func(rank *rma.Rank) []measure {
			durations, bounds := measuresOf(r, rank.Costs, true)
			return slices.Concat(rankMeasures(r, []*rma.Rank{rank}), durations, bounds)
		}).writeCSV(w)
	case "window":
		return measureTable(r.Windows, t.windowColumns(), all, func(w *rma.Window) []measure {
			durations, bounds := measuresOf(r, w.Costs, w.Uncorrected)
			return slices.Concat(windowMeasures(r, []*rma.Window{w}), durations, bounds)
		}).writeCSV(w)
	case "epoch":
		return measureTable(t.epochs(false), t.epochColumns(true), all, t.epochMeasures).writeCSV(w)
	case "fence":
		return tableOf[windowEpoch]{t.fenceColumns(), t.epochs(true)}.writeCSV(w)
	case "target":
		return t.targets().writeCSV(w)
	}
	durations, bounds := measuresOf(r, r.Costs, true)
	return tableOf[measure]{all, slices.Concat(rankMeasures(r, r.Ranks), durations, windowMeasures(r, r.Windows), bounds)}.writeCSV(w)
}

func (t rmaTables) time(d time.Duration) cell {
	if t.Untimed || d == rma.Unknown {
		return unknown
	}
	return duration(d)
}

func starred(c cell, uncorrected bool) cell {
	if uncorrected && c != unknown {
		c.text += "*"
	}
	return c
}

func rankCell(rank trace.Rank) cell {
	if rank < 0 {
		return unknown
	}
	return number(rank)
}

func operationColumns[Row, Stats any](costs func(Row) rma.Costs[Stats], prefix string) []column[Row] {
	return []column[Row]{
		{title: "Ops", key: prefix + "_ops", value: func(row Row) cell {
			calls, _ := costs(row).Operations()
			return count(calls)
		}},
		{title: "Bytes", key: prefix + "_bytes", value: func(row Row) cell {
			_, bytes := costs(row).Operations()
			return knownSize(bytes.Known, bytes.Unsized)
		}},
	}
}

func waitedFor(r *rma.Rank) (sum time.Duration) {
	for _, delay := range r.Delays {
		sum += delay.Waited
	}
	return sum
}

func (t rmaTables) rankColumns() []column[*rma.Rank] {
	uncorrected := t.HasUncorrectedClocks()
	ofWaiting := func(c cell) cell {
		if !showsWaiting(t.Result) {
			return unknown
		}
		return starred(c, uncorrected)
	}
	return slices.Concat([]column[*rma.Rank]{
		{title: "Rank", key: "rank", value: func(r *rma.Rank) cell { return number(r.Rank) }},
		{title: "Host", key: "host", left: true, value: func(r *rma.Rank) cell { return cmp.Or(words(r.Host), unknown) }},
		{key: "clock_method", value: func(r *rma.Rank) cell { return onlyIf(!t.Untimed, words(clockToJSON(r.Clock).Method)) }},
		{title: "Clock offset", key: "clock_offset_ns", value: func(r *rma.Rank) cell {
			if t.Untimed || hasNoOffset(r) {
				return unknown
			}
			c := duration(r.Clock.Offset)
			if r.Clock.Offset < 0 {
				c.text = units.Signed(r.Clock.Offset)
			}
			return starred(c, hasGuessedOffset(r))
		}},
		{title: "Run time", value: func(r *rma.Rank) cell { return t.time(r.RunTime) }},
		{title: "In RMA", value: func(r *rma.Rank) cell { return t.time(r.InRMA) }},
	}, operationColumns(func(r *rma.Rank) rma.Costs[stats.Summary] { return r.Costs }, "rank"), []column[*rma.Rank]{
		{title: "Came last", key: "last_at_fences", value: func(r *rma.Rank) cell {
			return ofWaiting(count(r.Delays[rma.FenceEpoch].Times))
		}},
		{title: "Others waited", key: "others_waited_ns", value: func(r *rma.Rank) cell { return ofWaiting(duration(waitedFor(r))) }},
	})
}

// hasNoOffset is true of a clock that was neither measured nor shifted by a guess.
func hasNoOffset(r *rma.Rank) bool { return r.Clock.Method == trace.Unmeasured && r.Clock.Offset == 0 }

func hasGuessedOffset(r *rma.Rank) bool {
	return r.Clock.Method == trace.TimeOfDay || r.Clock.Method == trace.Unmeasured && r.Clock.Offset != 0
}

// showsWaiting says whether the trace can tell who waited for whom.
func showsWaiting(r *rma.Result) bool { return !r.Untimed && !r.Unsynchronised }

func joined(ranks []trace.Rank) string {
	return strings.Join(each(ranks, func(rank trace.Rank) string { return rankCell(rank).text }), " ")
}

// extremes writes the least and the greatest value of a measure.
func extremes(m measure) cell {
	least, most := m.whole(m.Min).text, m.whole(m.Max).text
	if least != most {
		least += " to " + most
	}
	return cell{text: least}
}

func (t rmaTables) windowColumns() []column[*rma.Window] {
	epochs := func(key string, kind rma.EpochKind) column[*rma.Window] {
		return column[*rma.Window]{key: key, value: func(w *rma.Window) cell { return count(w.Use[kind].Epochs) }}
	}
	return slices.Concat([]column[*rma.Window]{
		{title: "Window", key: "window", value: func(w *rma.Window) cell { return number(w.ID) }},
		{title: "Made by", key: "created_by", left: true, value: func(w *rma.Window) cell {
			name := w.MadeBy.Name()
			return cell{cmp.Or(name[strings.LastIndex(name, "_")+1:], "-"), name}
		}},
		{title: "Ranks", key: "members", left: true, value: func(w *rma.Window) cell {
			known := slices.DeleteFunc(slices.Sorted(slices.Values(w.Members)), func(rank trace.Rank) bool { return rank < 0 })
			if slices.Equal(known, w.Members) && len(known) > 8 {
				return cell{units.Ranges(known), spans(known, "..", " ")}
			}
			return cell{units.Ranges(known), inert(joined(w.Members))}
		}},
		{title: "Size", value: func(w *rma.Window) cell {
			if w.MadeBy == rma.CreateDynamic && isAttachmentKnown(w) {
				return extremes(measureOver("", "size_bytes", w.Parts, func(p *rma.Part) int64 { return p.Attached }))
			}
			return extremes(measureOver("", "size_bytes", w.Parts, func(p *rma.Part) int64 { return p.Size }))
		}},
	}, operationColumns(func(w *rma.Window) rma.Costs[stats.Totals] { return w.Costs }, "window"), []column[*rma.Window]{
		{title: "Epochs", value: func(w *rma.Window) cell { return count(epochCount(w)) }},
		{title: "Kinds", left: true, value: func(w *rma.Window) cell {
			kinds := slices.DeleteFunc([]rma.EpochKind{rma.FenceEpoch, rma.AccessEpoch, rma.LockEpoch}, func(k rma.EpochKind) bool { return w.Use[k].Epochs == 0 })
			return words(strings.Join(each(kinds, rma.EpochKind.Word), ", "))
		}},
		epochs("fence_epochs", rma.FenceEpoch), epochs("pscw_access_epochs", rma.AccessEpoch),
		epochs("pscw_exposure_epochs", rma.ExposureEpoch), epochs("lock_epochs", rma.LockEpoch),
	})
}

type windowEpoch struct {
	window *rma.Window
	*rma.Epoch
}

func (t rmaTables) epochs(onlyFences bool) (all []windowEpoch) {
	for _, w := range t.Windows {
		for _, e := range w.Epochs {
			if e.Kind == rma.FenceEpoch || !onlyFences {
				all = append(all, windowEpoch{w, e})
			}
		}
	}
	return all
}

// epochMeasures begins with the length, so that an epoch with no calls has a row too.
func (t rmaTables) epochMeasures(e windowEpoch) []measure {
	durations, bounds := measuresOf(t.Result, e.Costs, e.window.Uncorrected)
	length := timesOver(t.Result, "Length", "length_ns", []windowEpoch{e}, func(e windowEpoch) time.Duration { return e.Length })
	length.spread = false
	return slices.Concat([]measure{length}, durations, bounds)
}

var epochNumberColumns = []column[windowEpoch]{
	{title: "Window", key: "window", value: func(e windowEpoch) cell { return number(e.window.ID) }},
	{title: "Epoch", key: "epoch", value: func(e windowEpoch) cell { return number(e.Number) }},
}

// epochColumns takes whether there are other epochs than fences'.
func (t rmaTables) epochColumns(withOthers bool) []column[windowEpoch] {
	columns := slices.Clone(epochNumberColumns)
	if withOthers {
		columns = append(columns,
			column[windowEpoch]{title: "Kind", key: "kind", left: true, value: func(e windowEpoch) cell {
				return cell{strings.NewReplacer("lock_e", "e", "lock_s", "s").Replace(epochWord(e.Epoch)), epochWord(e.Epoch)}
			}},
			column[windowEpoch]{title: "Rank", key: "rank", value: func(e windowEpoch) cell { return rankCell(e.Rank) }},
			column[windowEpoch]{title: "Target", key: "target", value: func(e windowEpoch) cell { return rankCell(e.Target) }})
	}
	for _, c := range operationColumns(func(e windowEpoch) rma.Costs[stats.Totals] { return e.Costs }, "epoch") {
		value := c.value // operations belong to their origin's epoch
		c.value = func(e windowEpoch) cell { return onlyIf(e.Kind != rma.ExposureEpoch, value(e)) }
		columns = append(columns, c)
	}
	return slices.Concat(columns, []column[windowEpoch]{
		{title: "Length", value: func(e windowEpoch) cell { return t.time(e.Length) }},
		{title: "Max bound", value: func(e windowEpoch) cell {
			most := time.Duration(rma.Unknown)
			for _, c := range e.Costs {
				if c.Bound.N > 0 {
					most = max(most, time.Duration(c.Bound.Max))
				}
			}
			return starred(t.time(most), e.window.Uncorrected && e.Kind == rma.FenceEpoch)
		}},
		{title: "Held by", key: "kept_open_by", value: func(e windowEpoch) cell { return starred(rankCell(e.Holder), e.window.Uncorrected) }},
		{title: "Waited", key: "waited_ns", value: func(e windowEpoch) cell { return starred(t.time(e.Waited), e.window.Uncorrected) }},
	})
}

func (t rmaTables) fenceColumns() []column[windowEpoch] {
	// Where a member's arrival is missing, only the order of the others is known.
	known := func(value func(windowEpoch) cell) func(windowEpoch) cell {
		return func(e windowEpoch) cell {
			if t.Untimed || e.Partial {
				return unknown
			}
			return value(e)
		}
	}
	moment := func(e windowEpoch, i int) cell {
		at := e.Arrivals[i].Enter
		return starred(cell{fmt.Sprintf("%.6f s", at.Sub(0).Seconds()), fmt.Sprint(t.ClockOrigin + int64(at))}, e.window.Uncorrected)
	}
	return append(slices.Clone(epochNumberColumns), []column[windowEpoch]{
		{title: "Earliest", key: "earliest_ns", value: known(func(e windowEpoch) cell { return moment(e, 0) })},
		{title: "Rank", key: "earliest_rank", value: known(func(e windowEpoch) cell { return number(e.Arrivals[0].Rank) })},
		{title: "Latest", key: "latest_ns", value: known(func(e windowEpoch) cell { return moment(e, len(e.Arrivals)-1) })},
		{title: "Rank", key: "latest_rank", value: known(func(e windowEpoch) cell { return number(e.Arrivals[len(e.Arrivals)-1].Rank) })},
		{title: "Range", key: "range_ns", value: known(func(e windowEpoch) cell { return starred(duration(arrivalRange(e.Epoch)), e.window.Uncorrected) })},
		{key: "waited_ns", value: func(e windowEpoch) cell { return t.time(e.Waited) }},
		{title: "Arrival order", key: "arrival_order", left: true, value: func(e windowEpoch) cell {
			if t.Untimed || len(e.Arrivals) == 0 {
				return unknown
			}
			c := words(joined(each(e.Arrivals, func(a rma.Arrival) trace.Rank { return a.Rank })))
			if absent, unseen := absentFrom(e), len(e.window.Members)-len(e.Arrivals); unseen > len(absent) {
				c.text += "; not seen: " + units.Plural(unseen, "member") // only its own trace says that a rank is one
			} else if len(absent) > 0 {
				c.text += "; not seen: " + units.Ranges(absent)
			}
			return c
		}},
		{key: "absent", value: func(e windowEpoch) cell { return onlyIf(len(e.Arrivals) > 0, words(joined(absentFrom(e)))) }},
		{key: "clocks_corrected", value: func(e windowEpoch) cell { return onlyIf(!t.Untimed, truth(!e.window.Uncorrected)) }},
	}...)
}

func absentFrom(e windowEpoch) []trace.Rank {
	if !e.Partial {
		return nil
	}
	came := map[trace.Rank]bool{trace.NoRank: true}
	for _, a := range e.Arrivals {
		came[a.Rank] = true
	}
	return slices.DeleteFunc(slices.Sorted(slices.Values(e.window.Members)), func(rank trace.Rank) bool { return came[rank] })
}

func (t rmaTables) targets() table {
	return tableOf[rma.Pair]{rows: t.Pairs, columns: []column[rma.Pair]{
		{title: "Origin", key: "origin", value: func(p rma.Pair) cell { return number(p.Origin) }},
		{title: "Target", key: "target", value: func(p rma.Pair) cell { return number(p.Target) }},
		{title: "Operations", key: "calls", value: func(p rma.Pair) cell { return count(p.Calls) }},
		{title: "Bytes", key: "bytes", value: func(p rma.Pair) cell { return knownSize(p.Bytes.Known, p.Bytes.Unsized) }},
		{title: "Mean size", value: func(p rma.Pair) cell { return knownSize(p.Bytes.Known/p.Calls, p.Bytes.Unsized) }},
	}}
}
