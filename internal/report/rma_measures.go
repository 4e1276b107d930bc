package report

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/rma"
	"github.com/rankscope/rankscope/internal/analysis/stats"
	"github.com/rankscope/rankscope/internal/units"
)

// A measure is a row of statistics. Every view of `rma` that has several for each thing is a table of these.
type measure struct {
	name, key string // such as "MPI_Put" and "bound"
	function  rma.Function
	calls     int64
	bytes     rma.Bytes
	stats.Summary
	spread      bool // it has a median and a standard deviation
	unknown     bool
	uncorrected bool // it compares clocks that may not agree
}

// The keys of measures.
const (
	durationKey    = "duration_ns"
	boundKey       = "bound_ns"
	originBoundKey = "origin_bound_ns"
)

func fromTotals(t stats.Totals) stats.Summary { return stats.Summary{Totals: t} }

// measuresOf gives the durations, and then the bounds.
func measuresOf[Stats stats.Summary | stats.Totals](r *rma.Result, costs rma.Costs[Stats], uncorrected bool) (durations, bounds []measure) {
	for _, c := range costs {
		one := func(key string, s Stats) measure {
			m := measure{name: c.Function.Name(), key: key, function: c.Function, calls: c.Calls, bytes: c.Bytes, unknown: r.Untimed}
			if m.Summary, m.spread = any(s).(stats.Summary); !m.spread {
				m.Summary = fromTotals(any(s).(stats.Totals))
			}
			return m
		}
		duration := one(durationKey, c.Duration)
		if c.Function == rma.OpeningFence {
			duration.key = "opening_" + durationKey
		}
		if durations = append(durations, duration); c.Function.IsOperation() {
			bound := one(boundKey, c.Bound)
			bound.uncorrected = uncorrected && r.Omissions.Uncorrected > 0 && !c.Function.OnlyReads()
			bounds = append(bounds, bound, one(originBoundKey, c.OriginBound))
		}
	}
	return durations, bounds
}

// measureOver describes the known values of some things.
func measureOver[T any, N ~int64](name, key string, things []T, value func(T) N) measure {
	var series stats.Series
	for _, thing := range things {
		if v := value(thing); v != rma.Unknown {
			series.Add(int64(v))
		}
	}
	return measure{name: name, key: key, Summary: series.Summary(), spread: true}
}

func timesOver[T any](r *rma.Result, name, key string, things []T, value func(T) time.Duration) measure {
	m := measureOver(name, key, things, value)
	m.unknown = r.Untimed
	return m
}

func rankMeasures(r *rma.Result, ranks []*rma.Rank) []measure {
	return []measure{
		timesOver(r, "Run time", "exec_ns", ranks, func(r *rma.Rank) time.Duration { return r.RunTime }),
		timesOver(r, "Time in RMA", "rma_ns", ranks, func(r *rma.Rank) time.Duration { return r.InRMA }),
	}
}

func windowMeasures(r *rma.Result, windows []*rma.Window) []measure {
	var parts []*rma.Part
	for _, w := range windows {
		parts = append(parts, w.Parts...)
	}
	return []measure{
		measureOver("Size, on a rank", "size_bytes", parts, func(p *rma.Part) int64 { return p.Size }),
		measureOver("Bytes moved", "moved_bytes", windows, func(w *rma.Window) int64 {
			if _, bytes := w.Costs.Operations(); bytes.Unsized == 0 {
				return bytes.Known
			}
			return rma.Unknown
		}),
		measureOver("Epochs", "epochs", windows, epochCount),
		lifetimes(r, parts),
	}
}

func lifetimes(r *rma.Result, parts []*rma.Part) measure {
	return timesOver(r, "Lifetime, on a rank", "lifetime_ns", parts, func(p *rma.Part) time.Duration { return p.Lifetime })
}

// epochCount leaves out exposure epochs, which are the other side of access epochs.
func epochCount(w *rma.Window) int64 {
	return w.Use[rma.FenceEpoch].Epochs + w.Use[rma.AccessEpoch].Epochs + w.Use[rma.LockEpoch].Epochs
}

// quantity writes one of a measure's statistics in its unit.
func (m measure) quantity(value float64, exact string) cell {
	if m.unknown || m.N == 0 {
		return unknown
	}
	c := cell{exact: exact}
	switch m.key {
	case "size_bytes", "moved_bytes":
		c.text = units.Bytes(int64(min(math.Round(value), 1<<62)))
	case "epochs":
		if c.text = units.Count(int64(value)); value != math.Trunc(value) {
			c.text = strconv.FormatFloat(value, 'f', 1, 64)
		}
	default:
		if c.text = units.Duration(time.Duration(math.Round(value))); value > 1<<62 {
			c.text = strconv.FormatFloat(value/1e9, 'g', 3, 64) + " s"
		}
	}
	if m.uncorrected {
		c.text += "*"
	}
	return c
}

func (m measure) whole(n int64) cell { return m.quantity(float64(n), strconv.FormatInt(n, 10)) }

func (m measure) ofSpread(value float64) cell {
	if !m.spread {
		return unknown
	}
	return m.quantity(value, decimal(value))
}

func (m measure) label() string {
	switch {
	case m.function == rma.OpeningFence:
		return m.name + ", opening"
	case m.function == rma.ClosingFence:
		return m.name + ", closing"
	case m.key == originBoundKey || m.key == boundKey && m.function.OnlyReads():
		return m.name + " at origin"
	case m.key == boundKey:
		return m.name + " at target"
	}
	return m.name
}

// forText leaves out a read's second bound, which is the same as its first.
func forText(bounds []measure) []measure {
	return slices.DeleteFunc(slices.Clone(bounds), func(m measure) bool { return m.key == originBoundKey && m.function.OnlyReads() })
}

// measureColumns takes the title of the first. The bytes are in text only if the measures are of calls.
func measureColumns(title string, withBytes, withSpread bool) []column[measure] {
	return []column[measure]{
		{title: title, left: true, value: func(m measure) cell { return words(m.label()) }},
		{key: "name", value: func(m measure) cell { return words(m.function.Name()) }},
		{key: "measure", value: func(m measure) cell { return words(m.key) }},
		{key: "calls", value: func(m measure) cell { return onlyIf(m.function != 0, count(m.calls)) }},
		{title: "Count", value: func(m measure) cell {
			if m.function != 0 && (m.unknown || m.key != boundKey && m.key != originBoundKey) {
				return count(m.calls)
			} else if m.function == 0 && m.N == 0 { // "Run time 0" would read as a result
				return unknown
			}
			return count(m.N)
		}},
		{title: titleIf(withBytes, "Bytes"), key: "bytes", value: func(m measure) cell {
			return onlyIf(m.function.IsOperation(), knownSize(m.bytes.Known, m.bytes.Unsized))
		}},
		{key: "n", value: func(m measure) cell { return onlyIf(!m.unknown, count(m.N)) }},
		{title: "Total", key: "sum", value: func(m measure) cell { return m.quantity(m.Total(), m.Sum().String()) }},
		{title: "Min", key: "min", value: func(m measure) cell { return m.whole(m.Min) }},
		{title: "Max", key: "max", value: func(m measure) cell { return m.whole(m.Max) }},
		{title: "Mean", key: "mean", value: func(m measure) cell { return m.quantity(m.Mean(), decimal(m.Mean())) }},
		{title: titleIf(withSpread, "Median"), key: "median", value: func(m measure) cell { return m.ofSpread(m.Median) }},
		{title: titleIf(withSpread, "Std dev"), key: "stddev", value: func(m measure) cell { return m.ofSpread(m.StdDev) }},
		{key: "clocks_corrected", value: func(m measure) cell { return onlyIf(m.key == boundKey && !m.unknown, truth(!m.uncorrected)) }},
	}
}

// of is a measure of one of several things.
type of[Thing any] struct {
	thing Thing
	measure
}

// measureTable has the columns of each thing before those of each of its measures.
func measureTable[Thing any](things []Thing, first []column[Thing], rest []column[measure], measures func(Thing) []measure) table {
	var columns []column[of[Thing]]
	for _, c := range first {
		columns = append(columns, column[of[Thing]]{c.title, c.key, func(row of[Thing]) cell { return c.value(row.thing) }, c.left})
	}
	for _, c := range rest {
		columns = append(columns, column[of[Thing]]{c.title, c.key, func(row of[Thing]) cell { return c.value(row.measure) }, c.left})
	}
	return lazyTable[of[Thing]]{columns, func(yield func(of[Thing]) bool) {
		for _, thing := range things {
			for _, m := range measures(thing) {
				if !yield(of[Thing]{thing, m}) {
					return
				}
			}
		}
	}}
}
