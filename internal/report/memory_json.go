package report

import (
	"io"
	"slices"

	"github.com/rankscope/rankscope/internal/analysis/findings"
	"github.com/rankscope/rankscope/internal/analysis/memory"
	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/trace"
)

// MemoryJSON writes the whole result, as docs/memory-output.md describes it.
func MemoryJSON(w io.Writer, r *memory.Result) error {
	all := memoryTables{&r.Tables, r}
	var focus any
	if f := r.Focus; f != nil {
		t := chosenTables(r)
		focus = slices.Concat(object{{"name", f.Name}}, t.tablesToJSON(), object{{"indices", listOf(f.Slices(), func(s memory.Slice) any {
			return slices.Concat(object{{"dimension", orNull(s.Dimension)}, {"first", s.First}, {"last", s.Last}}, t.amountToJSON(s.Amount))
		})}})
	}
	return writeJSON(w, slices.Concat(object{
		{"schema", 1}, {"method", r.Method}, {"ranks", r.Definitions.Ranks}, {"complete", r.Complete}, {"missing_ranks", neverNull(r.LeftOut)},
	}, slices.DeleteFunc(all.tallyToJSON(r.Total), func(f field) bool { return f.key == "share" || f.key == "latency_share" }), object{
		{"samples_without_address", r.Compute.Samples - r.Total.Samples}, {"samples_in_mpi", r.InMPI.Samples}, {"lost_samples", r.Lost},
		{"compute_cpu_time_ns", nullIf(r.Measured(), r.Compute.Weight)},
		{"findings", plainList(findings.Memory(r))},
		{"variables", listOf(r.Variables, all.variableToJSON)},
	}, all.tablesToJSON(), object{
		{"variable", focus}, {"warnings", plainList(r.Warnings)},
	}))
}

func (t memoryTables) tablesToJSON() object {
	var levels any
	if t.r.Measured() {
		levels = listOf(t.Levels, func(l memory.Level) any {
			_, word := l.Names()
			return slices.Concat(object{{"level", orNull(word)}}, t.rowToJSON(l.Row))
		})
	}
	return object{
		{"lines", listOf(t.Lines, func(p memory.Place) any {
			return slices.Concat(frameFields(p.Frame), t.tallyToJSON(p.Tally), object{{"top_variable", p.Variable.Name}, {"source", p.Source}})
		})},
		{"functions", listOf(t.Functions, func(p memory.Place) any {
			return slices.Concat(object{{"name", orNull(p.Frame.Function)}, {"file", orNull(p.Frame.File)}, {"module", orNull(p.Frame.Module)}}, t.rowToJSON(p.Row))
		})},
		{"processes", listOf(t.Ranks, func(r memory.Rank) any {
			return slices.Concat(object{{"rank", r.Rank}, {"host", orNull(r.Host)}, {"program", orNull(r.Program)}, {"pid", orNull(r.PID)}},
				t.rowToJSON(r.Row), object{{"lost_samples", r.Lost}})
		})},
		{"timers", listOf(t.Timers, func(timer memory.Timer) any {
			var name *string
			if timer.Region != trace.NoTimer {
				name = &t.r.Regions[timer.Region].Name
			}
			return slices.Concat(object{{"name", name}}, t.rowToJSON(timer.Row))
		})},
		{"levels", levels},
	}
}

func frameFields(f trace.Frame) object {
	return object{{"file", orNull(f.File)}, {"line", orNull(f.Line)}, {"function", orNull(f.Function)}, {"module", orNull(f.Module)}, {"offset", orNull(f.Offset)}}
}

func (t memoryTables) amountToJSON(a memory.Amount) object {
	return object{{"share", t.Share(a.Weight)}, {"samples", a.Samples}, {"cpu_time_ns", nullIf(t.r.Measured(), a.Weight)}}
}

func (t memoryTables) tallyToJSON(tally memory.Tally) object {
	o := append(t.amountToJSON(tally.Amount),
		field{"mean_latency_cycles", nullIf(tally.Timed == 0, tally.MeanLatency())}, field{"max_latency_cycles", orNull(tally.MaxLatency)},
		field{"latency_share", nullIf(t.Total.Timed == 0, t.LatencyShare(tally.Latency))})
	for _, part := range memory.Parts {
		o = append(o, field{part.Key, tally.Share(part)})
	}
	return o
}

func (t memoryTables) rowToJSON(r memory.Row) object {
	var variable, line any
	if r.Samples > 0 {
		variable, line = r.Variable.Name, samples.Place(r.Line)
	}
	return append(t.tallyToJSON(r.Tally), field{"top_variable", variable}, field{"top_line", line})
}

func (t memoryTables) variableToJSON(v memory.Variable) any {
	own := v.Variable
	var shape, hot [][2]int64
	if memory.HasShape(own) {
		shape = each(memory.AsWritten(own, own.Shape.Dimensions), func(d trace.Dimension) [2]int64 { return [2]int64{d.Lower, d.Lower + d.Extent - 1} })
	}
	if v.Hot != nil {
		hot = each(memory.AsWritten(own, v.Hot), func(r memory.IndexRange) [2]int64 { return [2]int64{r.First, r.Last} })
	}
	return slices.Concat(object{{"name", own.Name}}, t.tallyToJSON(v.Tally), object{
		{"kind", own.Kind}, {"bytes", orNull(own.Bytes)}, {"element_bytes", orNull(own.Shape.ElementBytes)}, {"shape", shape},
		{"elements", hot}, {"top_element", memory.AsWritten(own, v.Element)}, {"top_line", samples.Place(v.Line)},
	}, frameFields(own.Frame))
}
