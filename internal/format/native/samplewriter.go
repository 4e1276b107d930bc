package native

import (
	"encoding/json"
	"slices"

	"github.com/rankscope/rankscope/internal/symbol"
	"github.com/rankscope/rankscope/internal/trace"
)

// SampleWriter turns a rank's samples into the bytes of its file.
type SampleWriter struct {
	data                             []byte
	facts                            []byte
	fresh, earlier                   sampleDefinitions
	modules, instructions, variables int32
	block                            sampleCoder
}

// NewSampleWriter begins a file.
func NewSampleWriter(machine *trace.Machine) *SampleWriter {
	w := &SampleWriter{data: order.AppendUint64([]byte(samplesMagic), Version)}
	w.appendJSON(blockMachine, machine)
	return w
}

func (w *SampleWriter) appendJSON(kind uint32, value any) {
	text, _ := json.Marshal(value) // all are plain data
	w.data = appendBlock(w.data, kind, packer().EncodeAll(text, nil))
}

// Module defines a module.
func (w *SampleWriter) Module(m symbol.Module) ModuleID {
	w.fresh.Modules = append(w.fresh.Modules, module{m.Path, m.BuildID, m.Size, m.ModTime})
	w.modules++
	return ModuleID(w.modules)
}

// Instruction defines an instruction, with a number that holds in this file.
func (w *SampleWriter) Instruction(i RawInstruction) trace.InstructionID {
	w.fresh.Instructions = append(w.fresh.Instructions, i)
	w.instructions++
	return trace.InstructionID(w.instructions - 1)
}

// Variable defines a variable, likewise. Several may come to have one name.
func (w *SampleWriter) Variable(v RawVariable) trace.VariableID {
	w.fresh.Variables = append(w.fresh.Variables, v)
	w.variables++
	return trace.VariableID(w.variables - 1)
}

// Add takes a sample in the rank's terms: its Time is that of CLOCK_MONOTONIC, its Timer the number of a path's record
// or 0, and its Thread the probe's number or OtherThread. Its IP is not stored, but its instruction's.
func (w *SampleWriter) Add(s *trace.Sample, inRegion bool) {
	if w.block.encode(s, inRegion); w.block.count == samplesInBlock {
		w.endBlock()
	}
}

func (w *SampleWriter) endBlock() {
	if len(w.fresh.Modules)+len(w.fresh.Instructions)+len(w.fresh.Variables) > 0 {
		w.appendJSON(blockDefinitions, w.fresh)
		w.earlier.add(w.fresh)
		w.fresh = sampleDefinitions{}
	}
	if w.block.count > 0 {
		w.data = appendBlock(w.data, blockSamples, packer().EncodeAll(w.block.data, order.AppendUint32(nil, uint32(w.block.count))))
		w.block = sampleCoder{data: w.block.data[:0]}
	}
}

// Take gives what is to be appended to the file.
func (w *SampleWriter) Take(facts SampleFacts) []byte {
	w.endBlock()
	if text, _ := json.Marshal(facts); !slices.Equal(text, w.facts) {
		w.facts = text
		w.appendJSON(blockFacts, facts)
	}
	data := w.data
	w.data = nil
	return data
}

// Defined counts the definitions so far.
func (w *SampleWriter) Defined() int { return int(w.modules + w.instructions + w.variables) }

// Definitions gives a file with all that has been defined so far, and no samples.
func (w *SampleWriter) Definitions(machine *trace.Machine, facts SampleFacts) []byte {
	file := NewSampleWriter(machine)
	file.fresh.add(w.earlier)
	file.fresh.add(w.fresh)
	return file.Take(facts)
}
