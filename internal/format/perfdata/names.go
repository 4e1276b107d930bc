package perfdata

import (
	"path"
	"time"

	"github.com/rankscope/rankscope/internal/format/samplenames"
	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/trace"
)

// A process has no memory below the first of these, and from the second on addresses are the kernel's.
const lowestAddress, kernelAddresses = 64 << 10, 1 << 63

// memory is what a process has mapped. The zero value is empty.
type memory struct {
	space  perf.Space
	code   perf.Space               // the executable parts of files, including any that have since been replaced
	images map[*perf.Mapping]*image // of those, as far as they have been needed
	stacks perf.Stacks
	recent *recent // nil after any change
}

// recent has the last answers, which most samples get again.
type recent struct {
	code  *perf.Mapping
	image *image
	data  [16]area // by instruction
}

// image is a file in one process.
type image struct {
	*file
	placed          bool // the file is there, so the rest is known
	bias, low, high uint64
}

func (m *memory) add(mapping perf.Mapping) {
	m.space.Add(mapping)
	m.recent = nil
	if mapping.Executable && mapping.IsFile() {
		m.code.Add(mapping)
		m.images = nil
	}
}

// names numbers the instructions and variables of all processes.
type names struct {
	namer    *samplenames.Namer
	buildIDs map[string]string
	written  time.Time // when the recording was
	files    map[fileKey]*file
	opened   []*file

	instructions []trace.Instruction
	areas        map[string]trace.InstructionID // code that is in no file counts as one instruction
	variables    samplenames.Variables
	plain        map[string]trace.VariableID // those that have only a name
	sawHeap      bool
}

func newNames(buildIDs map[string]string, written time.Time) *names {
	return &names{namer: samplenames.New(), buildIDs: buildIDs, written: written, files: map[fileKey]*file{},
		areas: map[string]trace.InstructionID{}, plain: map[string]trace.VariableID{}}
}

// name gives a sample its instruction and variable, and by the timer method its address.
func (n *names) name(s *trace.Sample, r *perf.Record, m *memory, p *plan) {
	if m.recent == nil {
		m.recent = &recent{}
	}
	var mapping *perf.Mapping
	var in *image
	if !r.Kernel {
		mapping, in = n.codeAt(m, r.IP)
	}
	guessed := false
	switch {
	case in != nil && in.isMPI:
		s.Flags, s.Address = s.Flags|trace.InMPI, 0
	case in != nil && in.placed && p.method == trace.Timer && r.HasRegisters:
		if m.stacks.Note(r, &m.space) {
			clear(m.recent.data[:])
		}
		blame(s, r, in)
		guessed = true
	}
	switch {
	case in != nil && in.placed:
		s.Instruction = n.instructionIn(in, s.IP-in.bias)
	case in != nil:
		s.Instruction = n.instructionIn(in, s.IP-mapping.Start+mapping.Offset)
	case r.Kernel:
		s.Instruction = n.codeArea("[kernel]")
	case mapping == nil:
		s.Instruction = n.codeArea("")
	case mapping.Path == "":
		s.Instruction = n.codeArea("[generated code]")
	default:
		s.Instruction = n.codeArea(path.Base(mapping.Path))
	}
	if s.Address == 0 {
		return
	}
	known := &m.recent.data[int(s.Instruction)%len(m.recent.data)]
	if s.Address < known.start || s.Address >= known.end {
		// It may be the null at the end of a list, a prefetch past an array, or a wrong guess.
		if guessed && (s.Address < lowestAddress || p.mapsData && m.space.Find(s.Address) == nil) {
			s.Address, s.Access, s.Flags = 0, trace.MemoryAccess{}, trace.Clocked
			return
		}
		*known = n.variableAt(m, s.Address)
	}
	s.Variable, s.Offset = known.id, s.Address-known.base
}

// codeAt gives the mapping of an instruction if there is one, and its image if that is of a file.
func (n *names) codeAt(m *memory, ip uint64) (*perf.Mapping, *image) {
	r := m.recent
	if r.code == nil || ip < r.code.Start || ip >= r.code.End {
		if r.code, r.image = m.space.Find(ip), nil; r.code != nil && r.code.Executable && r.code.IsFile() {
			r.image = n.imageOf(m, r.code)
			r.image.used = true
		}
	}
	return r.code, r.image
}

// blame moves a sample of time to the access that it had been waiting for.
func blame(s *trace.Sample, r *perf.Record, in *image) {
	code := in.machineCode()
	if code == nil {
		return
	}
	access := code.Recover(r.IP, in.bias, &r.Registers)
	if s.IP = access.At; access.Found {
		samplenames.SetAccess(s, access)
	}
}

func (n *names) imageOf(m *memory, code *perf.Mapping) *image {
	if known := m.images[code]; known != nil {
		return known
	}
	in := &image{file: n.fileOf(code)}
	if in.layout != nil {
		in.bias, in.placed = in.layout.Bias(code.Start, code.Offset)
		low, high := in.layout.Extent()
		in.low, in.high = low+in.bias, high+in.bias
	}
	if m.images == nil {
		m.images = map[*perf.Mapping]*image{}
	}
	m.images[code] = in
	return in
}

func (n *names) instructionIn(in *image, address uint64) trace.InstructionID {
	id, known := in.instructions[address]
	if !known {
		instruction := trace.Instruction{Frame: trace.Frame{Module: in.path, Offset: address}}
		if in.placed {
			instruction, _ = n.namer.Instruction(in.layout.Module(), address)
		}
		id, n.instructions = trace.InstructionID(len(n.instructions)), append(n.instructions, instruction)
		in.instructions[address] = id
	}
	return id
}

func (n *names) codeArea(name string) trace.InstructionID {
	id, known := n.areas[name]
	if !known {
		id, n.instructions = trace.InstructionID(len(n.instructions)), append(n.instructions, trace.Instruction{Frame: trace.Frame{Function: name}})
		n.areas[name] = id
	}
	return id
}
