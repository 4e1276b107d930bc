package perfdata

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/format/samplenames"
	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/symbol"
	"github.com/rankscope/rankscope/internal/trace"
)

const (
	stackPointer = 4 // among the registers
	// A process has no memory below the first of these, and from the second on addresses are the kernel's.
	lowestAddress, kernelAddresses = 64 << 10, 1 << 63
)

// memory is what a process has mapped. The zero value is empty.
type memory struct {
	space  perf.Space
	code   perf.Space               // the executable parts of files, including any that have since been replaced
	images map[*perf.Mapping]*image // of those, as far as they have been needed
	stacks map[int32]*perf.Mapping  // by thread
}

// image is a file in one process.
type image struct {
	*file
	placed          bool // the file is there, so the rest is known
	bias, low, high uint64
}

func (m *memory) add(mapping perf.Mapping) {
	m.space.Add(mapping)
	if mapping.Executable && isFile(mapping.Path) {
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

// member is a variable within an object, which has several if it is a common block.
type member struct {
	samplenames.Member
	id trace.VariableID // NoVariable until it has a sample
}

func newNames(buildIDs map[string]string, written time.Time) *names {
	return &names{namer: samplenames.New(), buildIDs: buildIDs, written: written, files: map[fileKey]*file{},
		areas: map[string]trace.InstructionID{}, plain: map[string]trace.VariableID{}}
}

// name gives a sample its instruction and variable, and by the timer method its address.
func (n *names) name(s *trace.Sample, r *perf.Record, m *memory, p *plan) {
	var mapping *perf.Mapping
	var in *image
	if !r.Kernel {
		mapping = m.space.Find(r.IP)
	}
	if mapping != nil && mapping.Executable && isFile(mapping.Path) {
		in = n.imageOf(m, mapping)
		in.used = true
	}
	switch {
	case in != nil && in.isMPI:
		s.Flags, s.Address = s.Flags|trace.InMPI, 0
	case in != nil && in.placed && p.method == trace.Timer && r.HasRegisters:
		m.noteStack(r.TID, r.Registers[stackPointer])
		blame(s, r, in)
		// It may be the null at the end of a list, a prefetch past an array, or a wrong guess.
		if s.Address < lowestAddress || s.Address >= kernelAddresses || p.mapsData && m.space.Find(s.Address) == nil {
			s.Address, s.Access, s.Flags = 0, trace.MemoryAccess{}, trace.Clocked
		}
	}
	if s.Address != 0 {
		s.Variable, s.Offset = n.variableAt(m, s.Address)
	}
	switch {
	case in != nil && in.placed:
		s.Instruction = n.instructionIn(in, s.IP-in.bias)
	case in != nil:
		s.Instruction = n.instructionIn(in, s.IP-mapping.Start+mapping.Offset)
	case r.Kernel:
		s.Instruction = n.area("[kernel]")
	case mapping == nil:
		s.Instruction = n.area("")
	case mapping.Path == "":
		s.Instruction = n.area("[generated code]")
	default:
		s.Instruction = n.area(path.Base(mapping.Path))
	}
}

// blame moves a sample of time to the access that it had been waiting for.
func blame(s *trace.Sample, r *perf.Record, in *image) {
	code := in.machineCode()
	if code == nil {
		return
	}
	access := code.Recover(r.IP, in.bias, &r.Registers)
	if s.IP = access.At; access.Found {
		s.Address, s.Access.Operation = access.Address, trace.Load
		if access.Store {
			s.Access.Operation = trace.Store
		}
		if access.Chased {
			s.Flags |= trace.Chased
		}
		if access.Distance > 1 {
			s.Flags |= trace.Distant
		}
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

func (n *names) area(name string) trace.InstructionID {
	id, known := n.areas[name]
	if !known {
		id, n.instructions = trace.InstructionID(len(n.instructions)), append(n.instructions, trace.Instruction{Frame: trace.Frame{Function: name}})
		n.areas[name] = id
	}
	return id
}

// noteStack learns which mapping is a thread's stack.
func (m *memory) noteStack(tid int32, pointer uint64) {
	if known := m.stacks[tid]; known != nil && known.Start <= pointer && pointer < known.End {
		return
	}
	if mapping := m.space.Find(pointer); mapping != nil && mapping.Path == "" {
		if m.stacks == nil {
			m.stacks = map[int32]*perf.Mapping{}
		}
		m.stacks[tid] = mapping
	}
}

func (m *memory) isOnStack(address uint64) bool {
	for _, stack := range m.stacks {
		if stack.Start <= address && address < stack.End {
			return true
		}
	}
	return false
}

// variableAt gives an address the most telling name that it has now.
func (n *names) variableAt(m *memory, address uint64) (id trace.VariableID, offset uint64) {
	if address >= kernelAddresses {
		return n.plainVariable("kernel memory", trace.Unnamed), 0
	}
	mapping := m.space.Find(address)
	below, above := m.code.Around(address)
	for _, code := range [...]*perf.Mapping{below, above} { // a file's constants may lie before its code
		if code == nil || mapping != nil && isFile(mapping.Path) && mapping.Path != code.Path {
			continue
		}
		// The kernel does not tell of unloading, but it does of whatever takes a file's place.
		if now := m.space.Find(code.Start); now == nil || now.Path != code.Path {
			continue
		}
		in := n.imageOf(m, code)
		switch {
		case in.placed && in.low <= address && address < in.high:
			in.used = true
			return n.staticAt(in, address)
		case in.placed || mapping == nil:
		case mapping.Path == code.Path:
			in.used = true
			return n.plainVariable("unnamed data of "+path.Base(in.path), trace.Unnamed), address - mapping.Start
		case code == below && !isFile(mapping.Path) && m.follows(mapping, code.Path): // its zero-filled data, of unknown size
			in.used = true
			return n.plainVariable("other memory", trace.Unnamed), address - mapping.Start
		}
	}
	name, kind := "other heap", trace.Unnamed
	switch {
	case mapping == nil:
		return n.plainVariable("other memory", kind), 0
	case mapping.Path == "[stack]" || mapping.Path == "" && m.isOnStack(address):
		name, kind = "stack", trace.Stack
	case mapping.Path == "[heap]" || mapping.Path == "" || strings.HasPrefix(mapping.Path, "/anon_hugepage"):
		n.sawHeap = true
	case strings.HasPrefix(mapping.Path, "/dev/shm/") || strings.HasSuffix(mapping.Path, deleted):
		name = "shared memory"
	default:
		name = "mapping of " + path.Base(mapping.Path)
	}
	return n.plainVariable(name, kind), address - mapping.Start
}

// follows reports whether a mapping starts where one of a file ends.
func (m *memory) follows(mapping *perf.Mapping, path string) bool {
	before := m.space.Find(mapping.Start - 1)
	return before != nil && before.Path == path
}

func (n *names) plainVariable(name string, kind trace.VariableKind) trace.VariableID {
	id, known := n.plain[name]
	if !known {
		id = n.variables.Add(trace.Variable{Name: strings.ToValidUTF8(name, "\uFFFD"), Kind: kind})
		n.plain[name] = id
	}
	return id
}

func (n *names) staticAt(in *image, address uint64) (id trace.VariableID, offset uint64) {
	if object, known := in.layout.ObjectAt(address - in.bias); known {
		members, offset := n.membersOf(in.file, object), address-in.bias-object.Start
		after, _ := slices.BinarySearchFunc(members, offset, func(m member, offset uint64) int {
			if m.Offset <= offset {
				return -1
			}
			return 1
		})
		if after > 0 {
			m := &members[after-1]
			if m.id == trace.NoVariable {
				m.id = n.variables.Add(m.Variable)
			}
			return m.id, offset - m.Offset
		}
	}
	return n.plainVariable("unnamed data of "+path.Base(in.path), trace.Unnamed), address - in.low
}

func (n *names) membersOf(f *file, object symbol.Object) []member {
	members, known := f.objects[object.Start]
	if !known {
		found, _ := n.namer.Statics(f.layout.Module(), object)
		for _, m := range found {
			members = append(members, member{m, trace.NoVariable})
		}
		f.objects[object.Start] = members
	}
	return members
}
