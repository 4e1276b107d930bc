package sampler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/format/samplenames"
	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/trace"
)

const mostArrays = 4096

// memory is what is known of a rank's data, beyond its mappings.
type memory struct {
	blocks
	arrays   []array // latest last
	stacks   perf.Stacks
	ordinary map[string]trace.VariableID // those that are known by name and shape alone
}

func newMemory() memory {
	return memory{blocks: newBlocks(), ordinary: map[string]trace.VariableID{}}
}

// array is one that the program has registered.
type array struct {
	trace.Variable
	start uint64
	id    trace.VariableID // NoVariable until it has a sample
}

func (r *rank) register(n note) {
	dimensions := int(min(n.word(3), uint64(len(n.words))))
	v := trace.Variable{Name: strings.ToValidUTF8(n.text(4+dimensions), "\uFFFD"), Kind: trace.Registered, Bytes: int64(n.word(1)),
		Shape: trace.Shape{ElementBytes: int64(n.word(1)), Fortran: n.word(2) != 0}}
	for i := range dimensions {
		extent := int64(n.word(4 + i))
		v.Bytes *= extent
		v.Shape.Dimensions = append(v.Shape.Dimensions, trace.Dimension{Lower: int64(n.word(2)), Extent: extent})
	}
	if !v.Shape.Fortran {
		slices.Reverse(v.Shape.Dimensions)
	}
	r.arrays = slices.DeleteFunc(r.arrays, func(a array) bool { return a.start == n.word(0) && a.Name == v.Name })
	if len(r.arrays) == mostArrays {
		r.remark(fmt.Sprintf("More than %d arrays were registered at once, so the oldest lost their names.", mostArrays))
		r.arrays = slices.Delete(r.arrays, 0, 1)
	}
	r.arrays = append(r.arrays, array{v, n.word(0), trace.NoVariable})
}

func (m *memory) unregister(name string) {
	name = strings.ToValidUTF8(name, "\uFFFD")
	m.arrays = slices.DeleteFunc(m.arrays, func(a array) bool { return a.Name == name })
}

// endArrays ends those in memory that has been given back.
func (m *memory) endArrays(start, size uint64) {
	m.arrays = slices.DeleteFunc(m.arrays, func(a array) bool { return a.start-start < size })
}

// isMapped asks the blocks too, since the kernel does not tell of mremap, which realloc uses.
func (r *rank) isMapped(address uint64) bool {
	if r.space.Find(address) != nil {
		return true
	}
	_, _, from := r.blockAt(address)
	return from != nil
}

func (r *rank) plainVariable(v trace.Variable) trace.VariableID {
	key := v.Name
	if v.Kind == trace.Registered {
		key = fmt.Sprint(v)
	}
	return defined(r.ordinary, key, func() trace.VariableID { return r.writer.Variable(native.RawVariable{Variable: v}) })
}

// variableAt gives an address the most telling name that it has now.
func (r *rank) variableAt(address uint64) (id trace.VariableID, offset uint64) {
	for i := len(r.arrays) - 1; i >= 0; i-- {
		if a := &r.arrays[i]; address-a.start < uint64(a.Bytes) {
			if a.id == trace.NoVariable {
				a.id = r.plainVariable(a.Variable)
			}
			return a.id, address - a.start
		}
	}
	if start, size, from := r.blockAt(address); from != nil {
		return r.heapVariable(from, size), address - start
	}
	if m := r.moduleAt(address); m != nil && !m.isOurs {
		return r.staticAt(m, address)
	}
	switch mapping := r.space.Find(address); {
	case mapping == nil:
		return r.plainVariable(samplenames.OtherMemory), 0
	case r.isOnStack(address):
		return r.plainVariable(samplenames.Stack), address - mapping.Start
	case mapping.IsFile() && samplenames.IsOurs(mapping.Path):
		return r.plainVariable(samplenames.OtherMemory), address - mapping.Start
	default:
		return r.plainVariable(samplenames.OfMapping(mapping)), address - mapping.Start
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

func (r *rank) staticAt(m *module, address uint64) (id trace.VariableID, offset uint64) {
	object, known := m.layout.ObjectAt(address - m.bias)
	if !known {
		return r.plainVariable(samplenames.UnnamedData(m.path)), address - m.low
	}
	return defined(m.statics, object.Start, func() trace.VariableID {
		return r.writer.Variable(native.RawVariable{Variable: trace.Variable{Kind: trace.Static, Bytes: int64(object.Size)},
			CodeAddress: r.codeAddress(m, object.Start+m.bias), Symbol: object.Symbol})
	}), address - m.bias - object.Start
}
