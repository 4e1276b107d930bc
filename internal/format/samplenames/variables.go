package samplenames

import (
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/rankscope/rankscope/internal/trace"
)

// Variables numbers those of a run, and gives each a name of its own. The zero value is empty.
type Variables struct {
	all   []trace.Variable
	ids   map[string]trace.VariableID // by what makes two the same
	taken map[string]int              // how many have asked for a name
}

// All lists them by their ids.
func (l *Variables) All() []trace.Variable { return l.all }

// sameness leaves out an array's slowest extent, which often differs between ranks and does not change its indices.
func sameness(v trace.Variable) string {
	dimensions := slices.Clone(v.Shape.Dimensions)
	if len(dimensions) > 0 {
		dimensions[len(dimensions)-1].Extent = 0
	}
	return fmt.Sprintf("%q %s %q %d %q %d %v %t", v.Name, v.Kind, v.Frame.File, v.Frame.Line, v.Frame.Module, v.Shape.ElementBytes, dimensions, v.Shape.Fortran)
}

// Add gives the id of a variable, which may have been added before.
func (l *Variables) Add(v trace.Variable) trace.VariableID {
	if l.ids == nil {
		l.ids, l.taken = map[string]trace.VariableID{}, map[string]int{}
	}
	same := sameness(v)
	if id, known := l.ids[same]; known {
		if first := &l.all[id]; v.Bytes > first.Bytes {
			first.Bytes, first.Shape = v.Bytes, v.Shape
		}
		return id
	}
	name := v.Name
	if l.taken[name] > 0 && v.Kind == trace.Static && v.Frame.File != "" {
		v.Name = fmt.Sprintf("%s (%s:%d)", name, path.Base(v.Frame.File), v.Frame.Line)
	}
	for l.taken[v.Name] > 0 {
		l.taken[name]++
		v.Name = name + " #" + strconv.Itoa(l.taken[name])
	}
	l.ids[same], l.taken[v.Name] = trace.VariableID(len(l.all)), 1
	l.all = append(l.all, v)
	return l.ids[same]
}
