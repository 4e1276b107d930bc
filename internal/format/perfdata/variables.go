package perfdata

import (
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
	named := func(v trace.Variable) area {
		found.id = n.plainVariable(v)
		return found
	}
	if address >= kernelAddresses {
		return named(trace.Variable{Name: "kernel memory", Kind: trace.Unnamed})
	}
	below, above := m.code.Around(address)
	for _, code := range [...]*perf.Mapping{below, above} { // a file's constants may lie before its code
		if code == nil || mapping != nil && mapping.IsFile() && mapping.Path != code.Path {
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
			return named(samplenames.UnnamedData(in.path))
		case code == below && !mapping.IsFile() && m.follows(mapping, code.Path): // that data, of unknown size
			in.used = true
			return named(samplenames.OtherMemory)
		}
	}
	switch {
	case mapping == nil:
		return named(samplenames.OtherMemory)
	case mapping.Path == "" && m.isOnStack(address, &found):
		return named(samplenames.Stack)
	}
	v := samplenames.OfMapping(mapping)
	n.sawHeap = n.sawHeap || v.Name == samplenames.OtherHeap.Name
	return named(v)
}

// follows reports whether a mapping starts where one of a file ends.
func (m *memory) follows(mapping *perf.Mapping, path string) bool {
	before := m.space.Find(mapping.Start - 1)
	return before != nil && before.Path == path
}

func (n *names) plainVariable(v trace.Variable) trace.VariableID {
	id, known := n.plain[v.Name]
	if !known {
		id = n.variables.Add(trace.Variable{Name: strings.ToValidUTF8(v.Name, "\uFFFD"), Kind: v.Kind})
		n.plain[v.Name] = id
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
	return area{base: in.low, id: n.plainVariable(samplenames.UnnamedData(in.path))}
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
