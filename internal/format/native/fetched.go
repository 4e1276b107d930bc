package native

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/format/samplenames"
	"github.com/rankscope/rankscope/internal/trace"
)

// FetchedSample is an access as the sampler hands it back to the program. It is struct rankscope_probe_sample.
type FetchedSample struct {
	IP, Time, Address, Period, DataSource uint64 // as the kernel gives them
	Weight, Offset                        uint64 // as in trace.Sample
	Latency                               uint32
	Instruction, Variable                 uint32 // their numbers in the process's definitions, plus 1; 0 if unknown
	TID, CPU, Node                        int32
	Operation                             trace.AccessOperation
	Level                                 trace.Level
	Snoop                                 trace.Snoop
	TLB                                   trace.TLB
	Missed, Locked, Measured              bool
	_                                     [9]byte
}

// FetchedNames names the samples that one process has fetched.
type FetchedNames struct {
	Sampled      trace.Sampled
	instructions []trace.InstructionID
	variables    [][]part
}

// NameFetched reads files of Definitions. The Sampling is that of them all, and has no Source.
func NameFetched(paths []string) (*trace.Sampling, []FetchedNames) {
	survey, files := newSampleSurvey(), make([]*sampleFile, len(paths))
	for i, path := range paths {
		var err error
		if files[i], err = readSampleFile(path, skipSamples); err != nil {
			files[i] = &sampleFile{facts: SampleFacts{Notes: []string{
				fmt.Sprintf("samples have no lines or variables, which are known only during the run that took them: %v", err)}}}
		}
		survey.add(files[i])
	}
	n := samplenames.New()
	defer n.Close()
	sampling := &trace.Sampling{Memory: true, Limited: true}
	numbers := numberNames(sampling, sampleNames{Instructions: nameAll(n, survey.instructions, map[string]trace.Instruction{}),
		Variables: nameAll(n, survey.variables, map[string][]member{})})
	sampling.Warnings = n.Problems()
	var all []FetchedNames
	for _, f := range files {
		names := FetchedNames{Sampled: trace.Sampled{Method: f.facts.Method, Lost: f.facts.Lost, Notes: f.facts.Notes, PID: f.facts.PID, Machine: f.machine}}
		for _, i := range f.Instructions {
			names.instructions = append(names.instructions, numbers.instructions[f.instructionKey(i)])
		}
		for _, v := range f.Variables {
			names.variables = append(names.variables, numbers.variables[f.variableKey(v)])
		}
		all = append(all, names)
	}
	return sampling, all
}

// Sample gives one in the model's terms, but with the time that its host's clock had.
func (n *FetchedNames) Sample(f *FetchedSample) trace.Sample {
	s := trace.Sample{Time: trace.Time(f.Time), Weight: f.Weight, IP: f.IP, Address: f.Address, Instruction: unknownInstruction,
		Variable: unknownVariable, Timer: trace.NoTimer, Thread: trace.OtherThread, TID: f.TID, CPU: f.CPU, Latency: f.Latency,
		Access: trace.MemoryAccess{Operation: f.Operation, Level: f.Level, Missed: f.Missed, Snoop: f.Snoop, TLB: f.TLB, Locked: f.Locked}}
	if !f.Measured {
		s.Flags = trace.Clocked
	}
	if i := f.Instruction - 1; i < uint32(len(n.instructions)) {
		s.Instruction = n.instructions[i]
	}
	if v := f.Variable - 1; v < uint32(len(n.variables)) {
		within := partAt(n.variables[v], f.Offset)
		s.Variable, s.Offset = within.id, f.Offset-within.offset
	}
	return s
}
