// Package samplenames names what samples point at: instructions, static variables and the sites of allocations.
//
// Addresses are ELF virtual addresses of a module. An answer is not sure if a module could not be
// opened, since that may succeed on another host or once the file is back.
package samplenames

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/symbol"
	"github.com/rankscope/rankscope/internal/trace"
	"github.com/rankscope/rankscope/internal/x86"
)

// Namer opens each module once. It is not safe for concurrent use.
type Namer struct {
	modules  map[symbol.Module]*module
	problems []string
}

type module struct {
	table     *symbol.Table // nil if there is no file, or it cannot be used
	failed    bool
	code      *x86.Code // nil unless the very file that ran is there, and is for x86-64
	codeTried bool
	calls     map[uint64][]caller // by return address
}

// New returns a Namer that has nothing open yet.
func New() *Namer { return &Namer{modules: map[symbol.Module]*module{}} }

// Close releases the modules' files.
func (n *Namer) Close() {
	for _, m := range n.modules {
		if m.table != nil {
			m.table.Close()
		}
		if m.code != nil {
			m.code.Close()
		}
	}
	clear(n.modules)
}

// Problems has a sentence, with cause and cure, for each module that could not be opened.
func (n *Namer) Problems() []string { return slices.Clone(n.problems) }

func (n *Namer) open(id symbol.Module) *module {
	if m := n.modules[id]; m != nil {
		return m
	}
	m := &module{calls: map[uint64][]caller{}}
	n.modules[id] = m
	if !isFile(id.Path) {
		return m
	}
	var err error
	if m.table, err = symbol.Open(id, symbol.Options{}); err != nil {
		m.failed = true
		cure := "put back the file that ran, or run the job again"
		if errors.Is(err, fs.ErrNotExist) {
			cure = "put it back, or open the run on a host that has it"
		} else if errors.Is(err, fs.ErrPermission) {
			cure = "get the right to read it"
		}
		problem := fmt.Sprintf("samples in %s have no source lines, because %v; %s", path.Base(id.Path), err, cure)
		if problem = strings.Replace(problem, ": "+fs.ErrNotExist.Error(), "", 1); !slices.Contains(n.problems, problem) {
			n.problems = append(n.problems, problem)
		}
	}
	return m
}

// isFile tells paths from the kernel's names for other code, such as [vdso] and //anon.
func isFile(name string) bool {
	return name != "" && !strings.HasPrefix(name, "[") && !strings.HasPrefix(name, "//anon")
}

// Instruction describes the instruction at an address.
func (n *Namer) Instruction(id symbol.Module, address uint64) (instruction trace.Instruction, sure bool) {
	m := n.open(id)
	instruction.Frame = trace.Frame{Module: id.Path, Offset: address}
	if m.table == nil {
		return instruction, !m.failed
	}
	if places := m.table.At(address); len(places) > 0 {
		own := slices.IndexFunc(places, func(p symbol.Place) bool { return !inSystemHeader(p.File) })
		if own < 0 {
			own = len(places) - 1
		}
		f := &instruction.Frame
		f.Function, f.File, f.Line = places[own].Function, places[own].File, places[own].Line
	}
	instruction.Unoptimised = m.table.Unoptimised(address)
	if !m.codeTried && m.table.HasCode() {
		m.code, _ = x86.Open(id.Path) // other processors' code goes without mnemonics
	}
	if m.codeTried = true; m.code != nil {
		instruction.Mnemonic, instruction.Bytes = m.code.Describe(address)
	}
	return instruction, true
}

// inSystemHeader also knows compilers that are installed elsewhere than in /usr, as on most clusters.
func inSystemHeader(file string) bool {
	file = path.Clean(file)
	return strings.HasPrefix(file, "/usr/include/") || containsAny(file, "/include/c++/", "/sysroot/usr/include/") ||
		strings.Contains(file, "/include") && containsAny(file, "/lib/gcc/", "/lib64/gcc/", "/lib/clang/", "/lib64/clang/")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// Member is a variable within a data object.
type Member struct {
	Offset   uint64
	Variable trace.Variable
}

// Statics returns the variables in an object by ascending offset: one, unless it is a common block.
// Members may have padding between them. Names are not unique across files.
func (n *Namer) Statics(id symbol.Module, o symbol.Object) (members []Member, sure bool) {
	m := n.open(id)
	variables := []symbol.Variable{o.Variable()}
	if m.table != nil {
		variables = m.table.Variables(o)
	}
	for _, v := range variables {
		shape := trace.Shape{ElementBytes: v.Shape.ElementBytes, Fortran: v.Shape.Fortran}
		for _, d := range v.Shape.Dimensions {
			shape.Dimensions = append(shape.Dimensions, trace.Dimension(d))
		}
		members = append(members, Member{v.Offset, trace.Variable{
			Name: v.Name, Kind: trace.Static, Bytes: int64(v.Bytes), Shape: shape, Frame: FrameOf(v.Declared, id, o.Start+v.Offset),
		}})
	}
	return members, !m.failed
}

// FrameOf gives a frame in the model's terms, where one with no line is known by its address.
func FrameOf(f symbol.Frame, id symbol.Module, address uint64) trace.Frame {
	frame := trace.Frame{Function: f.Function, File: f.File, Line: f.Line}
	if f.Line == 0 {
		frame.Module, frame.Offset = id.Path, address
	}
	return frame
}
