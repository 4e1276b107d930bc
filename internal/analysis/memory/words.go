package memory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/units"
)

// MethodName fits into a sentence.
func MethodName(m trace.SampleMethod) string {
	return map[trace.SampleMethod]string{trace.PEBS: "Intel PEBS", trace.IBS: "AMD IBS", trace.Timer: "the timer"}[m]
}

// OutsideTimers names trace.NoTimer.
const OutsideTimers = "(outside timers)"

// Whole says what shares are of.
func (r *Result) Whole() string {
	if r.Measured() {
		return "the sampled accesses"
	}
	return "the CPU time at accesses"
}

// AboutMethod says what the figures can and cannot tell.
func (r *Result) AboutMethod() string {
	switch r.Method {
	case trace.PEBS:
		return "Intel PEBS: Share is of the sampled accesses, Latency their mean in cycles, and Cycles the share of all latencies"
	case trace.IBS:
		return "AMD IBS: Share is of the sampled accesses, Latency the mean in cycles of the loads that missed L1, and Cycles the share of all latencies"
	}
	return "the timer: shares are of the CPU time at accesses; it measures no latency or cache level"
}

// AboutSamples says how many there are, and how many are not in the tables.
func (r *Result) AboutSamples() string {
	text := units.Count(r.Total.Samples) + " with an address"
	if without := r.Compute.Samples - r.Total.Samples; !r.Measured() && r.Compute.Weight > 0 {
		text += fmt.Sprintf(", for %s of the %s of CPU time outside MPI",
			units.Percent(samples.Part(r.Total.Weight, r.Compute.Weight)), units.Duration(time.Duration(r.Compute.Weight)))
	} else if without > 0 {
		text += ", and " + units.Count(without) + " without"
	}
	if r.Sampling.Limited {
		text += ", in the regions that the program chose"
	}
	if r.Lost > 0 {
		text += "; " + units.Count(r.Lost) + " lost"
	}
	if !r.Complete {
		text += "; INCOMPLETE"
	}
	return text
}

// Figure is a column for people, beside the share.
type Figure struct {
	Title  string
	Text   func(*Tally) string
	IsPart bool // one of Parts
}

// Figures lists those that the method measured, and that tell something in these tables.
func (r *Result) Figures(t *Tables) []Figure {
	if !r.Measured() {
		return []Figure{{Title: "CPU time", Text: func(t *Tally) string { return units.Duration(time.Duration(t.Weight)) }}}
	}
	figures := []Figure{{Title: "Samples", Text: func(t *Tally) string { return units.Count(t.Samples) }}}
	if t.Total.Timed > 0 {
		figures = append(figures, Figure{Title: "Latency", Text: func(t *Tally) string {
			if t.Timed == 0 {
				return "-"
			}
			return fmt.Sprintf("%.0f", t.MeanLatency())
		}}, Figure{Title: "Cycles", Text: func(own *Tally) string { return units.Percent(t.LatencyShare(own.Latency)) }})
	}
	for _, part := range Parts {
		if part.Title != "" && part.Of(&t.Total).Samples > 0 {
			figures = append(figures, Figure{part.Title, func(t *Tally) string {
				if share := t.Share(part); share != nil {
					return units.Percent(*share)
				}
				return "-"
			}, true})
		}
	}
	return figures
}

// AboutVariable writes "static, [100][200] of 8 B, 160 kB, declared at app.c:3".
func AboutVariable(v *trace.Variable) string {
	parts := []string{string(v.Kind)}
	if HasShape(v) {
		parts = append(parts, ShapeText(v)+" of "+units.Bytes(v.Shape.ElementBytes))
	}
	if v.Bytes > 0 && v.Kind == trace.Heap {
		parts = append(parts, "in blocks of up to "+units.Bytes(v.Bytes))
	} else if v.Bytes > 0 {
		parts = append(parts, units.Bytes(v.Bytes))
	}
	if v.Frame.Line > 0 {
		parts = append(parts, cmp.Or(map[trace.VariableKind]string{trace.Static: "declared ", trace.Heap: "allocated "}[v.Kind], "named ")+"at "+v.Frame.String())
	}
	return strings.Join(parts, ", ")
}

var levelNames = [...][2]string{
	0: {"unknown", ""}, trace.L1: {"L1", "l1"}, trace.FillBuffer: {"fill buffer", "fill_buffer"}, trace.L2: {"L2", "l2"}, trace.L3: {"L3", "l3"},
	trace.L4: {"L4", "l4"}, trace.LocalRAM: {"local RAM", "local_ram"}, trace.RemoteCache: {"remote cache", "remote_cache"},
	trace.FarRemoteCache: {"far remote cache", "far_remote_cache"}, trace.RemoteRAM: {"remote RAM", "remote_ram"},
	trace.FarRemoteRAM: {"far remote RAM", "far_remote_ram"}, trace.PersistentMemory: {"persistent memory", "persistent_memory"},
	trace.CXLMemory: {"CXL memory", "cxl_memory"}, trace.IOMemory: {"I/O memory", "io_memory"}, trace.Uncached: {"uncached", "uncached"},
	trace.SomeCache: {"some cache", "some_cache"},
}

// Names gives what people call it, and what JSON and CSV do. That is "" if the level is unknown.
func (l Level) Names() (phrase, word string) {
	names := levelNames[0]
	if int(l.Level) < len(levelNames) {
		names = levelNames[l.Level]
	}
	if l.Missed && names[1] != "" {
		return names[0] + " miss", names[1] + "_miss"
	}
	return names[0], names[1]
}

// Subscript takes a text for each dimension, the fastest varying first, and writes them as the variable's language does.
func Subscript(v *trace.Variable, parts []string) string {
	switch {
	case len(parts) == 0:
		return ""
	case !HasShape(v) && strings.Contains(parts[0], ".."):
		return "bytes " + parts[0]
	case !HasShape(v):
		return "byte " + parts[0]
	case v.Shape.Fortran:
		return "(" + strings.Join(parts, ",") + ")"
	}
	return "[" + strings.Join(AsWritten(v, parts), "][") + "]"
}

// AsWritten takes something for each dimension, the fastest varying first, and orders it as the variable's language does.
func AsWritten[T any](v *trace.Variable, parts []T) []T {
	if parts = slices.Clone(parts); !v.Shape.Fortran {
		slices.Reverse(parts)
	}
	return parts
}

// Where writes the ranges of Hot, as in "[0..9][16..31]".
func (v *Variable) Where() string {
	var parts []string
	for _, r := range v.Hot {
		parts = append(parts, RangeText(v.Variable, r))
	}
	return Subscript(v.Variable, parts)
}

// WhereRoughly is for a table. It leaves an index free if its samples span nine tenths of it, and is "" if they are too few to tell.
func (v *Variable) WhereRoughly() string {
	const enough, manyBytes = 10, 10_000
	own := v.Variable
	if v.Hot == nil || v.Samples < enough {
		return ""
	}
	parts, anyNarrow := make([]string, len(v.Hot)), false
	for i, r := range v.Hot {
		extent := own.Bytes
		if HasShape(own) {
			extent = own.Shape.Dimensions[i].Extent
		}
		if parts[i] = freeIndex(own); extent <= 0 || r.Last-r.First+1 < extent-extent/10 {
			parts[i], anyNarrow = RangeText(own, r), true
		}
	}
	first, last := units.Bytes(v.Hot[0].First), units.Bytes(v.Hot[0].Last)
	switch {
	case !anyNarrow:
		return "throughout"
	case !HasShape(own) && v.Hot[0].Last >= manyBytes && first != last:
		return first + " to " + last
	}
	return Subscript(own, parts)
}

func freeIndex(v *trace.Variable) string {
	if v.Shape.Fortran {
		return ":"
	}
	return "*"
}

// Slice is a range of one index, with the others free.
type Slice struct {
	IndexRange
	Dimension int    // from 1, in the order in which indices are written; 0 for a range of bytes
	Text      string // as in "[*][16..31]" or "(:,3:4)"
}

// SliceText writes one index, of which 0 varies fastest, and leaves the others free.
func SliceText(v *trace.Variable, dimension int, index string) string {
	parts := []string{index}
	if HasShape(v) {
		parts = slices.Repeat([]string{freeIndex(v)}, len(v.Shape.Dimensions))
		parts[dimension] = index
	}
	return Subscript(v, parts)
}

// Slices lists the Ranges of one dimension after another.
func (f *Focus) Slices() (all []Slice) {
	dimensions := make([]int, len(f.Ranges))
	for i := range dimensions {
		dimensions[i] = i
	}
	for written, dimension := range AsWritten(f.Variable, dimensions) {
		for _, r := range f.Ranges[dimension] {
			s := Slice{IndexRange: r, Text: SliceText(f.Variable, dimension, RangeText(f.Variable, r))}
			if HasShape(f.Variable) {
				s.Dimension = written + 1
			}
			all = append(all, s)
		}
	}
	return all
}

// RangeText writes "3:7" for Fortran, and else "3..7".
func RangeText(v *trace.Variable, r IndexRange) string {
	switch {
	case r.First == r.Last:
		return fmt.Sprint(r.First)
	case HasShape(v) && v.Shape.Fortran:
		return fmt.Sprintf("%d:%d", r.First, r.Last)
	}
	return fmt.Sprintf("%d..%d", r.First, r.Last)
}

// ElementText writes "[3][7]", "(7,3)" or "byte 64".
func ElementText(v *trace.Variable, indices []int64) string {
	var parts []string
	for _, index := range indices {
		parts = append(parts, fmt.Sprint(index))
	}
	return Subscript(v, parts)
}

// ShapeText writes a variable's dimensions as they are declared, or "".
func ShapeText(v *trace.Variable) string {
	if !HasShape(v) {
		return ""
	}
	var parts []string
	for _, d := range v.Shape.Dimensions {
		switch {
		case d.Extent <= 0:
			parts = append(parts, "*")
		case v.Shape.Fortran && d.Lower != 1:
			parts = append(parts, fmt.Sprintf("%d:%d", d.Lower, d.Lower+d.Extent-1))
		default:
			parts = append(parts, fmt.Sprint(d.Extent))
		}
	}
	return Subscript(v, parts)
}
