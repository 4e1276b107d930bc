package samplenames

import (
	"path"
	"strings"

	"github.com/rankscope/rankscope/internal/perf"
	"github.com/rankscope/rankscope/internal/trace"
)

// These stand for memory that no symbol, allocation or registration names. docs/sampling.md lists them.
var (
	Stack       = trace.Variable{Name: "stack", Kind: trace.Stack}
	OtherHeap   = unnamed("other heap")
	OtherMemory = unnamed("other memory")
)

func unnamed(name string) trace.Variable { return trace.Variable{Name: name, Kind: trace.Unnamed} }

// UnnamedData stands for what lies between the symbols of a program or library.
func UnnamedData(file string) trace.Variable { return unnamed("unnamed data of " + path.Base(file)) }

// OfMapping names memory by its mapping alone. The stacks of further threads look like heap, so the caller has to know them.
func OfMapping(m *perf.Mapping) trace.Variable {
	switch {
	case m.Path == "[stack]":
		return Stack
	case m.Path == "[heap]" || m.IsAnonymous():
		return OtherHeap
	case strings.HasPrefix(m.Path, "/dev/shm/") || strings.HasSuffix(m.Path, perf.Deleted): // with names that differ on each host
		return unnamed("shared memory")
	}
	return unnamed("mapping of " + path.Base(m.Path))
}
