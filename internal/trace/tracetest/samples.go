package tracetest

import (
	"slices"

	"github.com/rankscope/rankscope/internal/trace"
)

// The instructions and variables of a built run's samples.
const (
	Inner    trace.InstructionID = iota // app.c:12 in multiply
	Outer                               // app.c:10 in multiply
	Setup                               // setup.f90:5 in fill
	Stripped                            // libblas.so+0x1234
)

const (
	Matrix trace.VariableID = iota // double b[100][200]
	Field                          // real(8) :: u(0:9, 20)
	Block                          // 4096 bytes of the heap
	Stack
)

// Samples are those of all ranks, held in memory.
type Samples struct {
	Of      map[trace.Rank][]trace.Sample
	Sampled map[trace.Rank]*trace.Sampled
}

// Sample makes the run one that was sampled by a method, or by the clock alone if that is "".
func (r *Run) Sample(method trace.SampleMethod) *Samples {
	s := &Samples{map[trace.Rank][]trace.Sample{}, map[trace.Rank]*trace.Sampled{}}
	for _, rank := range r.Recorded {
		s.Sampled[rank] = &trace.Sampled{Method: method, PID: 1000 + int(rank)}
	}
	r.Sampling = &trace.Sampling{Memory: method != "", Source: s,
		Instructions: []trace.Instruction{
			{Frame: trace.Frame{Function: "multiply", File: "/src/app.c", Line: 12, Module: "/bin/app", Offset: 0x40}, Mnemonic: "mulsd", Bytes: 8},
			{Frame: trace.Frame{Function: "multiply", File: "/src/app.c", Line: 10, Module: "/bin/app", Offset: 0x20}},
			{Frame: trace.Frame{Function: "fill", File: "/src/init/setup.f90", Line: 5, Module: "/bin/app", Offset: 0x80}},
			{Frame: trace.Frame{Module: "/lib/libblas.so", Offset: 0x1234}},
		},
		Variables: []trace.Variable{
			{Name: "b", Kind: trace.Static, Bytes: 160000, Frame: trace.Frame{File: "/src/app.c", Line: 3},
				Shape: trace.Shape{ElementBytes: 8, Dimensions: []trace.Dimension{{Extent: 200}, {Extent: 100}}}},
			{Name: "grid::u", Kind: trace.Static, Bytes: 1600,
				Shape: trace.Shape{ElementBytes: 8, Dimensions: []trace.Dimension{{Extent: 10}, {Lower: 1, Extent: 20}}, Fortran: true}},
			{Name: "malloc at app.c:20", Kind: trace.Heap, Bytes: 4096, Frame: trace.Frame{File: "/src/app.c", Line: 20}},
			{Name: "stack", Kind: trace.Stack},
		}}
	return s
}

// Tick is a clock sample of a millisecond.
func Tick(at trace.InstructionID, on trace.VariableID, offset uint64) trace.Sample {
	return trace.Sample{Weight: 1e6, Instruction: at, Variable: on, Offset: offset, Address: 0x10000 + offset, Timer: trace.NoTimer, Flags: trace.Clocked}
}

// Measure is a hardware sample of a load.
func Measure(at trace.InstructionID, on trace.VariableID, level trace.Level, latency uint32) trace.Sample {
	return trace.Sample{Weight: 1, Instruction: at, Variable: on, Address: 0x10000, Timer: trace.NoTimer, Latency: latency,
		Access: trace.MemoryAccess{Operation: trace.Load, Level: level}}
}

// Add appends copies of a sample to a rank's. The one with index i is taken in the middle of millisecond i.
func (s *Samples) Add(rank trace.Rank, copies int, sample trace.Sample) {
	for range copies {
		sample.Time = trace.Time(len(s.Of[rank]))*1e6 + 5e5
		s.Of[rank] = append(s.Of[rank], sample)
	}
}

// Samples gives small batches in one buffer, to catch a reader that holds on to them.
func (s *Samples) Samples(rank trace.Rank, visit func([]trace.Sample) error) (*trace.Sampled, error) {
	var buffer [7]trace.Sample
	for batch := range slices.Chunk(s.Of[rank], len(buffer)) {
		if err := visit(buffer[:copy(buffer[:], batch)]); err != nil {
			return nil, err
		}
	}
	return s.Sampled[rank], nil
}
