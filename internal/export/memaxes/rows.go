package memaxes

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/rankscope/rankscope/internal/analysis/memory"
	"github.com/rankscope/rankscope/internal/analysis/samples"
	"github.com/rankscope/rankscope/internal/export"
	"github.com/rankscope/rankscope/internal/trace"
)

// header is that of Mitos, and two more columns.
const header = "source,line,instruction,bytes,virt_addr_offset,ip,variable,buffer_size,dims,xidx,yidx,zidx,pid,tid,time,addr,cpu,latency," +
	"level,hit_type,op_type,snoop_mode,tlb_access,numa,rank,weight\n"

const unknown, unavailable = "??", "Not Available"

// These are Mitos's words. It has none for L4 or for a cache of no known level.
var (
	levels = [256]string{trace.L1: "L1", trace.FillBuffer: "LFB", trace.L2: "L2", trace.L3: "L3", trace.LocalRAM: "Local RAM",
		trace.RemoteCache: "Remote Cache 1 Hops", trace.FarRemoteCache: "Remote Cache 2 Hops", trace.RemoteRAM: "Remote RAM 1 Hop",
		trace.FarRemoteRAM: "Remote RAM 2 Hops", trace.IOMemory: "I/O Memory", trace.Uncached: "Uncached Memory"}
	operations = [256]string{trace.Load: "Load", trace.Store: "Store", trace.Prefetch: "Prefetch", trace.Execute: "Exec"}
	snoops     = [256]string{trace.SnoopNone: "Snoop None", trace.SnoopMiss: "Snoop Miss", trace.SnoopHit: "Snoop Hit",
		trace.SnoopModified: "Snoop Hit Modified", trace.SnoopForwarded: "Snoop Hit"}
	tlbs = [256]string{trace.TLBHit: "TLB Hit", trace.TLBFirstLevel: "TLB L1", trace.TLBSecondLevel: "TLB L2", trace.TLBMiss: "TLB Miss",
		trace.TLBWalked: "TLB Hardware Walker", trace.TLBFaulted: "TLB OS Fault Handler"}
)

// Field makes a text fit a reader that cuts rows at every comma and knows no quotes, and keeps it from being a spreadsheet's formula.
func Field(text string) string {
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case r == ',':
			return ';'
		case r == '"' || !unicode.IsGraphic(r):
			return '_'
		}
		return r
	}, export.ValidText(text)))
	if strings.IndexAny(text, "=+-@") == 0 {
		return "_" + text
	}
	return cmp.Or(text, unknown)
}

// rows has the parts of rows that are the same for many.
type rows struct {
	*memory.Result
	instructions, variables []string
	shapes                  []trace.Shape
	cpus                    map[int32]bool // that have a row
}

func newRows(r *memory.Result, sources map[string]string) *rows {
	const mostDimensions = 3
	w := &rows{Result: r, cpus: map[int32]bool{}}
	for _, i := range r.Sampling.Instructions {
		w.instructions = append(w.instructions, fmt.Sprintf("%s,%d,%s,%d,", cmp.Or(sources[i.Frame.File], unknown), i.Frame.Line, Field(i.Mnemonic), i.Bytes))
	}
	for _, v := range r.Sampling.Variables {
		shape := trace.Shape{ElementBytes: 1, Dimensions: make([]trace.Dimension, 1)}
		if memory.HasShape(&v) {
			shape = trace.Shape{ElementBytes: v.Shape.ElementBytes, Dimensions: v.Shape.Dimensions[:min(len(v.Shape.Dimensions), mostDimensions)]}
		} else if v.Kind == trace.Stack || v.Kind == trace.Unnamed {
			shape.ElementBytes = 0
		}
		w.shapes, w.variables = append(w.shapes, shape), append(w.variables, fmt.Sprintf("%s,%d,%d,", Field(v.Name), shape.ElementBytes, len(shape.Dimensions)))
	}
	return w
}

func (r *rows) write(ctx context.Context, w *bufio.Writer) error {
	_, _ = w.WriteString(header) // a later write reports a failure
	for _, rank := range r.Tables.Ranks {
		nodes := map[int32]int64{}
		for _, node := range cmp.Or(rank.Machine, &trace.Machine{}).Nodes {
			for _, cpu := range node.CPUs {
				nodes[int32(cpu)] = int64(node.Number)
			}
		}
		_, err := r.Sampling.Source.Samples(rank.Rank, func(batch []trace.Sample) error {
			batch = samples.Within(batch, r.Choice.Range)
			for i := range batch {
				if s := &batch[i]; memory.HasAddress(s) {
					r.cpus[s.CPU] = true
					if _, err := w.Write(r.row(w.AvailableBuffer(), s, &rank, nodes[s.CPU])); err != nil {
						return err
					}
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *rows) row(b []byte, s *trace.Sample, rank *memory.Rank, node int64) []byte {
	signed := func(numbers ...int64) {
		for _, n := range numbers {
			b = append(strconv.AppendInt(b, n, 10), ',')
		}
	}
	unsigned := func(n uint64) { b = append(strconv.AppendUint(b, n, 10), ',') }
	var bias uint64
	if f := &r.Sampling.Instructions[s.Instruction].Frame; f.Module != "" && s.IP >= f.Offset {
		bias = s.IP - f.Offset
	}
	b = append(b, r.instructions[s.Instruction]...)
	unsigned(bias)
	unsigned(s.IP)
	b = append(b, r.variables[s.Variable]...)
	var indices [3]int64
	r.shapes[s.Variable].Indices(indices[:0], s.Offset)
	signed(indices[0], indices[1], indices[2], int64(rank.PID), int64(s.TID), r.ClockOrigin+int64(s.Time))
	unsigned(s.Address)
	signed(int64(s.CPU), int64(s.Latency))
	a, hit := s.Access, ""
	level := levels[a.Level]
	if a.Level != 0 && a.Missed { // MemAxes would take it to have been served there
		level, hit = "", "Miss"
	} else if a.Level != 0 {
		hit = "Hit"
	}
	for _, word := range [...]string{level, hit, operations[a.Operation], snoops[a.Snoop], tlbs[a.TLB]} {
		b = append(append(b, cmp.Or(word, unavailable)...), ',')
	}
	signed(node, int64(rank.Rank))
	return append(strconv.AppendUint(b, s.Weight, 10), '\n')
}
