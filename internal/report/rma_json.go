package report

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/rma"
	"github.com/rankscope/rankscope/internal/analysis/stats"
	"github.com/rankscope/rankscope/internal/trace"
)

// mostMatrixRanks bounds bytes_by_origin_and_target, which has a number for every two ranks. "targets" has no bound.
const mostMatrixRanks = 8192

// rmaDocument builds the JSON that docs/rma-output.md describes.
type rmaDocument struct {
	*rma.Result
	by string
}

// RMAJSON writes the whole result. By "epoch" and "fence", windows have their epochs or fences too.
func RMAJSON(w io.Writer, r *rma.Result, found []findings.Finding, o Options) error {
	d := rmaDocument{r, o.By}
	runTimes := make([]*time.Duration, r.Definitions.Ranks)
	for _, rank := range r.Ranks {
		runTimes[rank.Rank] = d.time(rank.RunTime)
	}
	_, bytes := r.Costs.Operations()
	missed := r.Omissions
	return writeJSON(w, slices.Concat(
		object{{"schema", 1}, {"ranks", r.Definitions.Ranks}, {"exec_ns", runTimes}, {"bytes", bytesOrNull(bytes)}, {"bytes_by_origin_and_target", d.matrix()}},
		d.costs(r.Costs),
		object{
			{"per_rank", listOf(r.Ranks, d.rank)},
			{"windows", listOf(r.Windows, d.window)},
			{"targets", listOf(r.Pairs, func(p rma.Pair) any {
				return object{{"origin", p.Origin}, {"target", p.Target}, {"calls", p.Calls}, {"bytes", bytesOrNull(p.Bytes)}}
			})},
			{"calls", d.otherCalls(r.Costs)},
			{"complete", r.Complete},
			{"timed", !r.Untimed},
			{"clocks_corrected", nullIf(r.Untimed, !r.HasUncorrectedClocks())},
			{"exact_median_up_to", stats.ExactUpTo},
			{"left_out", object{
				{"no_origin_bound", nullIf(r.Untimed, missed.Unclosed)}, {"no_target_completion", nullIf(r.Untimed, missed.Unpaired)},
				{"negative_bounds", nullIf(r.Untimed, missed.Negative)}, {"unreturned_calls", missed.Unreturned},
				{"calls_without_window", missed.Windowless}, {"without_target", missed.Untargeted}, {"without_size", bytes.Unsized},
			}},
			{"findings", plainList(found)},
			{"warnings", plainList(r.Warnings)},
		}))
}

func bytesOrNull(b rma.Bytes) *int64 { return nullIf(b.Unsized > 0, b.Known) }

func (d rmaDocument) time(t time.Duration) *time.Duration {
	return nullIf(d.Untimed || t == rma.Unknown, t)
}

// reading gives a time as the first rank's clock showed it.
func (d rmaDocument) reading(t trace.Time) *int64 {
	return nullIf(d.Untimed || t == rma.Unknown, d.ClockOrigin+int64(t))
}

func rankOrNull(rank trace.Rank) *trace.Rank { return nullIf(rank < 0, rank) }

// matrix has null for the row of a rank that is not shown, and where a size or a target is unknown.
func (d rmaDocument) matrix() any {
	ranks := d.Definitions.Ranks
	if ranks > mostMatrixRanks {
		return nil
	}
	return list(func(yield func(any) bool) {
		byOrigin := make([][]rma.Pair, ranks)
		for _, p := range d.Pairs {
			byOrigin[p.Origin] = append(byOrigin[p.Origin], p)
		}
		shown := d.Ranks
		for origin, pairs := range byOrigin {
			line := literal("null")
			if len(shown) > 0 && int(shown[0].Rank) == origin {
				_, bytes := shown[0].Costs.Operations()
				line, shown = matrixRow(ranks, pairs, bytes), shown[1:]
			}
			if !yield(line) {
				return
			}
		}
	})
}

func matrixRow(ranks int, pairs []rma.Pair, all rma.Bytes) literal {
	row := slices.Repeat([]string{"0"}, ranks)
	for _, p := range pairs {
		if row[p.Target] = strconv.FormatInt(p.Bytes.Known, 10); p.Bytes.Unsized > 0 {
			row[p.Target] = "null"
		}
		all.Known, all.Unsized = all.Known-p.Bytes.Known, all.Unsized-p.Bytes.Unsized
	}
	if all != (rma.Bytes{}) {
		return "null"
	}
	return literal("[" + strings.Join(row, ",") + "]")
}

func (d rmaDocument) totals(t stats.Totals) any {
	switch {
	case d.Untimed:
		return nil
	case t.N == 0:
		return object{{"n", t.N}}
	}
	return object{{"n", t.N}, {"sum", literal(t.Sum().String())}, {"min", t.Min}, {"max", t.Max}}
}

func (d rmaDocument) summary(s stats.Summary) any {
	if d.Untimed || s.N == 0 {
		return d.totals(s.Totals)
	}
	// The median of an odd count is one of the values, and is written as one.
	return append(d.totals(s.Totals).(object),
		field{"median", literal(strconv.FormatFloat(s.Median, 'f', int(1-s.N%2), 64))}, field{"stddev", literal(decimal(s.StdDev))})
}

// decimal writes one to three decimals.
func decimal(value float64) string {
	text := strconv.FormatFloat(value, 'f', 3, 64)
	return text[:len(text)-2] + strings.TrimRight(text[len(text)-2:], "0")
}

func operationsToJSON[Stats any](costs rma.Costs[Stats], write func(Stats) any) object {
	ops := object{}
	for _, c := range costs {
		if c.Function.IsOperation() {
			ops = append(ops, field{c.Function.Name(), object{{"calls", c.Calls}, {"bytes", bytesOrNull(c.Bytes)},
				{"duration_ns", write(c.Duration)}, {"bound_ns", write(c.Bound)}, {"origin_bound_ns", write(c.OriginBound)}}})
		}
	}
	return ops
}

// otherCallsToJSON has the calls that move no data. The fence is one entry, whose duration is that of the closing ones.
func otherCallsToJSON[Stats any](costs rma.Costs[Stats], write func(Stats) any) object {
	calls := object{}
	if opening, closing := costs.Of(rma.OpeningFence), costs.Of(rma.ClosingFence); opening.Calls+closing.Calls > 0 {
		calls = append(calls, field{opening.Function.Name(), object{{"calls", opening.Calls + closing.Calls},
			{"opening_ns", write(opening.Duration)}, {"closing_ns", write(closing.Duration)}}})
	}
	for _, c := range costs {
		if f := c.Function; !f.IsOperation() && f != rma.OpeningFence && f != rma.ClosingFence {
			calls = append(calls, field{f.Name(), object{{"calls", c.Calls}, {"duration_ns", write(c.Duration)}}})
		}
	}
	return calls
}

func (d rmaDocument) costs(costs rma.Costs[stats.Summary]) object {
	return object{{"ops", operationsToJSON(costs, d.summary)},
		{"opening_fence_ns", d.summary(costs.Of(rma.OpeningFence).Duration)}, {"closing_fence_ns", d.summary(costs.Of(rma.ClosingFence).Duration)}}
}

func (d rmaDocument) otherCalls(costs rma.Costs[stats.Summary]) object {
	return otherCallsToJSON(costs, d.summary)
}

func (d rmaDocument) rank(r *rma.Rank) any {
	delays := object{}
	for kind := range rma.EpochKinds {
		delay, hidden := r.Delays[kind], !showsWaiting(d.Result)
		delays = append(delays, field{kind.Word(), object{{"times", nullIf(hidden, delay.Times)}, {"waited_ns", nullIf(hidden, delay.Waited)}}})
	}
	return slices.Concat(object{{"rank", r.Rank}}, d.costs(r.Costs), object{
		{"calls", d.otherCalls(r.Costs)}, {"rma_ns", d.time(r.InRMA)},
		{"empty_tests", object{{"calls", r.EmptyTests.Calls}, {"time_ns", d.time(r.EmptyTests.Time)}}},
		{"kept_open", delays}, {"state", r.State}, {"host", orNull(r.Host)},
		{"clock", nullIf(d.Untimed, clockToJSON(r.Clock))}, {"init_end_ns", d.reading(r.Initialised)},
	})
}

// byMember gives a value for each member of a window, or null if none is known.
func byMember[T any](w *rma.Window, value func(*rma.Part) *T) []*T {
	values := make([]*T, len(w.Members))
	for i, rank := range w.Members {
		if part := w.Part(rank); part != nil {
			values[i] = value(part)
		}
	}
	if !slices.ContainsFunc(values, func(v *T) bool { return v != nil }) {
		return nil
	}
	return values
}

func (d rmaDocument) window(w *rma.Window) any {
	_, bytes := w.Costs.Operations()
	o := object{
		{"members", each(w.Members, rankOrNull)},
		{"size", byMember(w, func(p *rma.Part) *int64 { return nullIf(p.Size == rma.Unknown, p.Size) })},
		{"create_ns", byMember(w, func(p *rma.Part) *time.Duration { return d.time(p.Creation) })},
		{"lifetime_ns", byMember(w, func(p *rma.Part) *time.Duration { return d.time(p.Lifetime) })},
		{"bytes", bytesOrNull(bytes)}, {"lock_epochs", w.Use[rma.LockEpoch].Epochs}, {"pscw_access_epochs", w.Use[rma.AccessEpoch].Epochs},
		{"ops", operationsToJSON(w.Costs, d.totals)},
	}
	fences, others := splitEpochs(w)
	switch d.by {
	case "epoch":
		o = append(o, field{"fence_epochs", listOf(fences, func(e *rma.Epoch) any { return d.fenceEpoch(w, e) })},
			field{"other_epochs", listOf(others, d.otherEpoch)})
	case "fence":
		o = append(o, field{"fences", listOf(fences, func(e *rma.Epoch) any { return append(object{{"epoch", e.Number}}, d.arrivals(w, e)...) })})
	}
	var empty int64
	for _, use := range w.Use {
		empty += use.Empty
	}
	return append(o, object{
		{"id", w.ID}, {"created_by", orNull(w.MadeBy.Name())},
		{"attached_bytes", byMember(w, func(p *rma.Part) *int64 {
			return nullIf(w.MadeBy != rma.CreateDynamic || !isAttachmentKnown(w), p.Attached)
		})},
		{"fence_epoch_count", w.Use[rma.FenceEpoch].Epochs}, {"pscw_exposure_epochs", w.Use[rma.ExposureEpoch].Epochs}, {"empty_epochs", empty},
		{"calls", otherCallsToJSON(w.Costs, d.totals)}, {"clocks_corrected", nullIf(d.Untimed, !w.Uncorrected)},
	}...)
}

// isAttachmentKnown is false for a source that does not say how much MPI_Win_attach added.
func isAttachmentKnown(w *rma.Window) bool {
	return slices.ContainsFunc(w.Parts, func(p *rma.Part) bool { return p.Attached > 0 })
}

func splitEpochs(w *rma.Window) (fences, others []*rma.Epoch) {
	i, _ := slices.BinarySearchFunc(w.Epochs, rma.FenceEpoch+1, func(e *rma.Epoch, kind rma.EpochKind) int { return cmp.Compare(e.Kind, kind) })
	return w.Epochs[:i], w.Epochs[i:]
}

func (d rmaDocument) arrivals(w *rma.Window, e *rma.Epoch) object {
	if d.Untimed || len(e.Arrivals) == 0 {
		return object{{"arrival_ns", nil}, {"arrival_order", nil}, {"range_ns", nil}, {"fence_ns", nil}}
	}
	byRank := map[trace.Rank]rma.Arrival{}
	for _, a := range e.Arrivals {
		byRank[a.Rank] = a
	}
	times, durations := make([]*int64, len(w.Members)), make([]*time.Duration, len(w.Members))
	for i, rank := range w.Members {
		if a, came := byRank[rank]; came {
			times[i], durations[i] = d.reading(a.Enter), nullIf(a.Leave == rma.Unknown, a.Leave.Sub(a.Enter))
		}
	}
	return object{{"arrival_ns", times}, {"arrival_order", each(e.Arrivals, func(a rma.Arrival) trace.Rank { return a.Rank })},
		{"range_ns", d.time(arrivalRange(e))}, {"fence_ns", durations}}
}

func arrivalRange(e *rma.Epoch) time.Duration {
	if e.Partial {
		return rma.Unknown
	}
	return e.Arrivals[len(e.Arrivals)-1].Enter.Sub(e.Arrivals[0].Enter)
}

func (d rmaDocument) holding(e *rma.Epoch) object {
	return object{{"length_ns", d.time(e.Length)}, {"kept_open_by", rankOrNull(e.Holder)}, {"waited_ns", d.time(e.Waited)}}
}

func (d rmaDocument) fenceEpoch(w *rma.Window, e *rma.Epoch) any {
	_, bytes := e.Costs.Operations()
	return slices.Concat(object{{"epoch", e.Number}, {"bytes", bytesOrNull(bytes)}}, d.arrivals(w, e),
		object{{"ops", operationsToJSON(e.Costs, d.totals)}, {"ops_by_target", each(w.Members, func(rank trace.Rank) *int64 { return nullIf(rank < 0, e.Aimed[rank]) })}},
		d.holding(e))
}

func (d rmaDocument) otherEpoch(e *rma.Epoch) any {
	_, bytes := e.Costs.Operations()
	moved := object{{"bytes", bytesOrNull(bytes)}, {"ops", operationsToJSON(e.Costs, d.totals)}}
	if e.Kind == rma.ExposureEpoch { // operations belong to their origin's epoch
		moved = object{{"bytes", nil}, {"ops", nil}}
	}
	return slices.Concat(object{{"kind", epochWord(e)}, {"epoch", e.Number}, {"rank", e.Rank}, {"target", rankOrNull(e.Target)}}, moved, d.holding(e))
}

func epochWord(e *rma.Epoch) string {
	switch {
	case e.Kind != rma.LockEpoch:
		return e.Kind.Word()
	case e.Exclusive:
		return "lock_exclusive"
	case e.Target == trace.AnyRank:
		return "lock_all"
	}
	return "lock_shared"
}
