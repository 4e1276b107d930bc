package sampler

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/format/native"
	"github.com/rankscope/rankscope/internal/format/samplenames"
	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/symbol"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/x86"
)

// elfFile is shared by all ranks. It is opened as soon as it is mapped, since it may be rebuilt while the job runs.
type elfFile struct {
	layout *symbol.Layout
	code   *x86.Code // nil for another architecture, and for ours and MPI's
	isMPI  bool      // its threads make no MPI calls, and not every call is seen by the probe
	isOurs bool
}

type fileKey struct {
	path  string
	inode uint64
}

type elfFiles map[fileKey]*elfFile

var errDescriptors = errors.New("file descriptors ran short")

// hasSpareDescriptors keeps some for the ranks' calls and files, which matter more than another library.
func hasSpareDescriptors() bool {
	const spare = 10
	var limit unix.Rlimit
	lowest, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	unix.Close(lowest)
	return unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || uint64(lowest)+spare < limit.Cur
}

// open gives nil for a file that cannot be used.
func (files elfFiles) open(m *perf.Mapping) (*elfFile, error) {
	key := fileKey{m.Path, m.Inode}
	if file, tried := files[key]; tried {
		return file, nil
	}
	if !hasSpareDescriptors() {
		return nil, errDescriptors
	}
	files[key] = nil
	layout, err := symbol.OpenLayout(m.Path)
	if err != nil {
		return nil, err
	}
	file := &elfFile{layout: layout, isMPI: samplenames.IsMPI(m.Path), isOurs: samplenames.IsOurs(m.Path)}
	if files[key] = file; !file.isOurs && !file.isMPI {
		file.code, _ = x86.Open(m.Path)
	}
	return file, nil
}

// module is an ELF file in one rank.
type module struct {
	*elfFile
	path            string
	bias, low, high uint64
	text            uint64          // an address of its code
	id              native.ModuleID // 0 until it has been written
	instructions    map[uint64]trace.InstructionID
	statics         map[uint64]trace.VariableID // by where they start
}

// code is what a rank has mapped.
type code struct {
	space   *perf.Space
	modules []*module // ascending, and apart
	areas   map[string]trace.InstructionID
}

func newCode(space *perf.Space) code {
	return code{space: space, areas: map[string]trace.InstructionID{}}
}

// noteCode adds the module of a mapping, in place of any that were there before.
func (r *rank) noteCode(mapping *perf.Mapping) {
	if !mapping.Executable || !mapping.IsFile() {
		return
	}
	file, err := r.files.open(mapping)
	if errors.Is(err, errDescriptors) {
		r.remark("The sampler ran short of file descriptors, so some libraries' samples have no lines or variables. Raise `ulimit -n`.")
		return
	}
	if gone, deleted := strings.CutSuffix(mapping.Path, perf.Deleted); file == nil && deleted && !strings.HasPrefix(gone, "/dev/") {
		r.remark(fmt.Sprintf("%s was rebuilt or removed as the job started, so its samples have no lines or addresses. Run it again.", gone))
	}
	if file == nil {
		return
	}
	bias, known := file.layout.Bias(mapping.Start, mapping.Offset)
	if present := r.moduleAt(mapping.Start); !known || present != nil && present.elfFile == file && present.bias == bias {
		return
	}
	low, high := file.layout.Extent()
	m := &module{elfFile: file, path: mapping.Path, bias: bias, low: low + bias, high: high + bias, text: mapping.Start,
		instructions: map[uint64]trace.InstructionID{}, statics: map[uint64]trace.VariableID{}}
	replaced := func(old *module) bool { return old != nil && old.low < m.high && m.low < old.high }
	if slices.ContainsFunc(r.modules, replaced) { // sites are known by their addresses, which now mean other code
		maps.DeleteFunc(r.sites, func(_ stack, s *site) bool {
			return slices.ContainsFunc(s.frames, func(f frame) bool { return replaced(f.module) })
		})
	}
	r.modules = slices.DeleteFunc(r.modules, replaced)
	r.modules = slices.Insert(r.modules, r.modulesBelow(m.low), m)
}

// modulesBelow counts those that end at an address or before it.
func (c *code) modulesBelow(address uint64) int {
	count, _ := slices.BinarySearchFunc(c.modules, address, func(m *module, address uint64) int {
		if m.high <= address {
			return -1
		}
		return 1
	})
	return count
}

// moduleAt gives the module whose code or data has an address, or nil. The kernel does not tell of unloading, but it
// does of whatever takes a module's place.
func (c *code) moduleAt(address uint64) *module {
	i := c.modulesBelow(address)
	if i == len(c.modules) || address < c.modules[i].low {
		return nil
	}
	if text := c.space.Find(c.modules[i].text); text == nil || strings.TrimSuffix(text.Path, perf.Deleted) != c.modules[i].path {
		return nil
	}
	return c.modules[i]
}

func (r *rank) codeAddress(m *module, address uint64) native.CodeAddress {
	if m == nil || m.isOurs {
		return native.CodeAddress{}
	}
	if m.id == 0 {
		m.id = r.writer.Module(m.layout.Module())
	}
	return native.CodeAddress{Module: m.id, Offset: address - m.bias}
}

// instructionAt takes all code of a mapping that is no module as one instruction.
func (r *rank) instructionAt(m *module, ip uint64) trace.InstructionID {
	if m != nil && !m.isOurs {
		return defined(m.instructions, ip, func() trace.InstructionID {
			return r.writer.Instruction(native.RawInstruction{CodeAddress: r.codeAddress(m, ip), IP: ip})
		})
	}
	area := "[generated code]"
	if m != nil {
		area = "[rankscope]"
	} else if mapping := r.space.Find(ip); mapping != nil && mapping.Path != "" {
		area = path.Base(mapping.Path)
	}
	return defined(r.areas, area, func() trace.InstructionID { return r.writer.Instruction(native.RawInstruction{IP: ip, Area: area}) })
}

// defined looks a key up, and defines it the first time.
func defined[K comparable, V any](known map[K]V, key K, define func() V) V {
	value, has := known[key]
	if !has {
		value = define()
		known[key] = value
	}
	return value
}
