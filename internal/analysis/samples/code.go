package samples

import (
	"path"

	"github.com/rankscope/rankscope/internal/trace"
)

// Code numbers the lines and functions of a run's instructions, so that samples can be summed in slices.
type Code struct {
	LineOf, FunctionOf []int32 // by instruction
	// Lines has an instruction's own place where its line is unknown.
	Lines []trace.Frame
	// Functions have no line or offset. All nameless code of a module is one.
	Functions []trace.Frame
}

// NewCode takes lines as one wherever they were inlined, and tells functions of one name apart by their files.
func NewCode(s *trace.Sampling) *Code {
	c := &Code{}
	lines, functions := map[trace.Frame]int32{}, map[trace.Frame]int32{}
	number := func(known map[trace.Frame]int32, list *[]trace.Frame, key, frame trace.Frame) int32 {
		n, seen := known[key]
		if !seen {
			n, known[key], *list = int32(len(*list)), int32(len(*list)), append(*list, frame)
		}
		return n
	}
	for i := range s.Instructions {
		f := s.Instructions[i].Frame
		line, function := f, trace.Frame{Function: f.Function, File: f.File, Module: f.Module}
		if f.Line > 0 {
			line, f.Offset = trace.Frame{File: f.File, Line: f.Line}, 0
		}
		if f.Function == "" {
			function.File = ""
		}
		c.LineOf = append(c.LineOf, number(lines, &c.Lines, line, f))
		c.FunctionOf = append(c.FunctionOf, number(functions, &c.Functions, function, function))
	}
	return c
}

// FunctionName is never empty.
func FunctionName(f trace.Frame) string {
	switch {
	case f.Function != "":
		return f.Function
	case f.Module != "":
		return "unnamed code in " + path.Base(f.Module)
	}
	return "unknown code"
}

// Place is where a frame is, or for code that has no place, such as the kernel's, its name.
func Place(f trace.Frame) string {
	if f.Function != "" && f == (trace.Frame{Function: f.Function, Offset: f.Offset}) {
		return f.Function
	}
	return f.Place()
}

// LineName writes "halo.c:88 in exchange".
func LineName(f trace.Frame) string {
	if Place(f) == f.Function {
		return f.Function
	}
	return f.String()
}

// Part divides two weights, giving 0 to 1.
func Part(part, whole uint64) float64 {
	if whole == 0 {
		return 0
	}
	return min(float64(part)/float64(whole), 1)
}
