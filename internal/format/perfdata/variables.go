package perfdata

import (
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/format/samplenames"
	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/symbol"
	"github.com/rankscope/rankscope/internal/trace"
)

// area names an address, and any others from start up to end. Offsets count from base.
type area struct {
	start, end, base uint64
	id               trace.VariableID
}

// member is a variable within an object, which has several if it is a common block.
type member struct {
	samplenames.Member
	id trace.VariableID // NoVariable until it has a sample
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
		clear(m.recent.data[:])
	}
}

// isOnStack also cuts an area down to the addresses that get the same answer.
func (m *memory) isOnStack(address uint64, a *area) (is bool) {
	for _, stack := range m.stacks {
		switch {
		case address < stack.Start:
			a.end = min(a.end, stack.Start)
		case address >= stack.End:
			a.start = max(a.start, stack.End)
		default:
			a.start, a.end, is = max(a.start, stack.Start), min(a.end, stack.End), true
		}
	}
	return is
}

// variableAt gives an address the most telling name that it has now.
func (n *names) variableAt(m *memory, address uint64) area {
	mapping := m.space.Find(address)
	found := area{base: address}
	if mapping != nil {
		found = area{start: mapping.Start, end: mapping.End, base: mapping.Start}
	}
	named := func(name string, kind trace.VariableKind) area {
		found.id = n.plainVariable(name, kind)
		return found
	}
	if address >= kernelAddresses {
		return named("kernel memory", trace.Unnamed)
	}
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
		case in.placed && address < in.low:
			found.end = min(found.end, in.low)
		case in.placed && address >= in.high: // the kernel may have joined its zero-filled data to the heap
			found.start = max(found.start, in.high)
		case in.placed:
			in.used = true
			return n.staticAt(in, address)
		case mapping == nil:
		case mapping.Path == code.Path:
			in.used = true
			return named("unnamed data of "+path.Base(in.path), trace.Unnamed)
		case code == below && !isFile(mapping.Path) && m.follows(mapping, code.Path): // that data, of unknown size
			in.used = true
			return named("other memory", trace.Unnamed)
		}
	}
	switch {
	case mapping == nil:
		return named("other memory", trace.Unnamed)
	case mapping.Path == "[stack]" || mapping.Path == "" && m.isOnStack(address, &found):
		return named("stack", trace.Stack)
	case mapping.Path == "[heap]" || mapping.Path == "" || strings.HasPrefix(mapping.Path, "/anon_hugepage"):
		n.sawHeap = true
		return named("other heap", trace.Unnamed)
	case strings.HasPrefix(mapping.Path, "/dev/shm/") || strings.HasSuffix(mapping.Path, deleted):
		return named("shared memory", trace.Unnamed)
	}
	return named("mapping of "+path.Base(mapping.Path), trace.Unnamed)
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

func (n *names) staticAt(in *image, address uint64) area {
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
			start := in.bias + object.Start + m.Offset
			return area{start: start, end: start + uint64(m.Variable.Bytes), base: start, id: m.id}
		}
	}
	return area{base: in.low, id: n.plainVariable("unnamed data of "+path.Base(in.path), trace.Unnamed)}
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
