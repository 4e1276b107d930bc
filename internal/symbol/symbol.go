// Package symbol turns addresses in an ELF file into functions, files, lines and variables.
//
// It prefers DWARF, from the file or from a separate debug file, and falls back on symbol tables.
// What the files do not establish is left empty: a wrong line costs its reader more than none.
package symbol

import (
	"errors"
	"fmt"
	"strings"
)

// Module identifies an ELF file as it was when the program ran.
type Module struct {
	Path    string
	BuildID string // hex, "" if none
	Size    int64
	ModTime int64 // Unix ns
}

// Frame is a place in the source, with zero values where it is unknown.
type Frame struct {
	Function string
	File     string
	Line     int
}

const systemDebugDir = "/usr/lib/debug"

// Options says where to look for debug information.
type Options struct {
	DebugDirs []string // roots of separate debug files; nil means /usr/lib/debug
}

// Table describes the addresses of one module. It parses on demand and keeps what it parsed, so
// it is not safe for concurrent use.
type Table struct {
	files   []*elfFile
	debug   *debugInfo // nil without usable DWARF
	symbols symbolTable
	hasCode bool
}

// Open finds the debug information and symbols of m. It fails if the file is gone, unreadable,
// not ELF or rebuilt, unless a separate debug file has the recorded build id.
func Open(m Module, o Options) (*Table, error) {
	roots := o.DebugDirs
	if roots == nil {
		roots = []string{systemDebugDir}
	}
	files, err := openModule(m, roots)
	if err != nil {
		return nil, err
	}
	t := &Table{files: files, symbols: symbolTable{files: files}, hasCode: files[0].path == m.Path}
	for _, f := range files {
		if f.hasDWARF() {
			t.debug = loadDebugInfo(f, roots)
			break
		}
	}
	return t, nil
}

// Call describes the call that returns to returnAddress, an ELF virtual address of the module.
// Frames are innermost first, with inlining expanded, and empty if nothing is known.
//
// callee is the MPI function that was reached, or "" for an outer stack frame. With it, functions
// that left the stack by a tail call on the way to callee are restored.
func (t *Table) Call(returnAddress uint64, callee string) (frames []Frame) {
	if returnAddress == 0 {
		return nil
	}
	// On failure frames stays empty, which is the answer for a corrupt file.
	_ = survive(func() {
		// The return address may already belong to the next line, or to the next function.
		found := t.framesAt(returnAddress - 1)
		if callee != "" {
			found = append(t.tailCallFrames(returnAddress, callee), found...)
		}
		frames = withoutBindings(found)
	})
	return frames
}

// HasCode says that the module's path still leads to the file that ran. If not, only its debug file was found.
func (t *Table) HasCode() bool { return t.hasCode }

// Close releases the table's files.
func (t *Table) Close() error {
	var errs []error
	for _, f := range t.files {
		errs = append(errs, f.close())
	}
	*t = Table{}
	return errors.Join(errs...)
}

// framesAt describes the instruction that contains pc.
func (t *Table) framesAt(pc uint64) []Frame {
	var frames []Frame
	var place Frame
	var function *scope
	if u := t.debug.unitAt(pc); u != nil {
		lines := u.lineTable()
		place.File, place.Line = lines.at(pc)
		function = u.scopeTree().functionAt(pc)
		for _, inlined := range function.inlinedAt(pc) {
			place.Function = inlined.entry().qualifiedName()
			frames = append(frames, place)
			place = Frame{File: lines.file(inlined.callFile), Line: inlined.callLine}
		}
	}
	place.Function = t.functionName(function, pc)
	if place == (Frame{}) && frames == nil {
		return nil
	}
	return append(frames, place)
}

// functionName names the function whose code contains pc. Its scope is nil if DWARF has none.
func (t *Table) functionName(function *scope, pc uint64) string {
	name := ""
	if function != nil {
		name = function.entry().qualifiedName()
	}
	if strings.Contains(name, "::") {
		return name
	}
	// With -g1 a static function has neither scopes nor a mangled name in DWARF.
	fromSymbol := SourceName(t.symbols.nameAt(pc))
	if name == "" || strings.HasSuffix(fromSymbol, "::"+name) {
		return fromSymbol
	}
	return name
}

// withoutBindings drops the innermost frames that belong to a C++ layer over MPI, since the line
// worth showing is the user's call into that layer.
func withoutBindings(frames []Frame) []Frame {
	for i, f := range frames {
		if !inBindingLayer(f.Function) {
			return frames[i:]
		}
	}
	return frames
}

func inBindingLayer(function string) bool {
	return strings.HasPrefix(function, "MPI::") || strings.HasPrefix(function, "PMPI::") ||
		strings.HasPrefix(function, "boost::mpi::")
}

// survive turns a panic into an error. debug/elf and debug/dwarf state that malformed input may
// make them panic, and one damaged library must not cost the user a finished run.
func survive(parse func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed contents: %v", cause)
		}
	}()
	parse()
	return nil
}
