package symbol

// debug/dwarf has a reader of types, but it knows neither Fortran's bounds and order nor dwz.

import (
	"debug/dwarf"
	"math"
	"slices"
	"strings"
)

// maxTypeDepth is far above real types; a corrupt one may be a circle.
const maxTypeDepth = 64

// Shape is that of an array, and zero for anything else.
type Shape struct {
	ElementBytes int64
	Dimensions   []Dimension // the fastest varying first
	Fortran      bool
}

// Dimension has the indices from Lower to Lower + Extent - 1.
type Dimension struct{ Lower, Extent int64 }

// inherit returns the first entry with attr on the way from e to its declaration, or the zero entry.
func (e entry) inherit(attr dwarf.Attr) entry {
	for links := 0; e.exists() && links < maxTypeDepth; links++ {
		if e.AttrField(attr) != nil {
			return e
		}
		next, _ := e.reference(dwarf.AttrAbstractOrigin, dwarf.AttrSpecification)
		e = next.entry()
	}
	return entry{}
}

// numberOr is number for an entry that may not exist.
func (e entry) numberOr(attr dwarf.Attr, ifAbsent int) int {
	if !e.exists() {
		return ifAbsent
	}
	return e.number(attr, ifAbsent)
}

// dataType is a type without its typedefs and qualifiers. If it does not exist it is void or out of reach.
type dataType struct {
	entry
	void bool
}

func (e entry) typeOf() dataType {
	for depth := 0; e.exists() && depth < maxTypeDepth; depth++ {
		if e = e.inherit(dwarf.AttrType); !e.exists() {
			return dataType{void: true}
		}
		next, _ := e.reference(dwarf.AttrType)
		if e = next.entry(); !e.exists() {
			break
		}
		switch e.Tag {
		case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType:
		default:
			return dataType{entry: e}
		}
	}
	return dataType{}
}

func (t dataType) is(tag dwarf.Tag) bool { return t.exists() && t.Tag == tag }

func (t dataType) isBuffer() bool {
	depth := 0
	for ; depth < maxTypeDepth && (t.is(dwarf.TagPointerType) || t.is(dwarf.TagArrayType)); depth++ {
		t = t.typeOf()
	}
	return depth > 0 && (t.void || t.is(dwarf.TagBaseType))
}

// children returns the entries directly below e that have a tag.
func (e entry) children(tag dwarf.Tag) (found []entry) {
	r := e.unit.info.data.Reader()
	r.Seek(e.Offset)
	if _, err := r.Next(); err != nil || !e.Children {
		return nil
	}
	for last := e.Offset; ; r.SkipChildren() {
		child, err := r.Next()
		if err != nil || child == nil || child.Tag == 0 || child.Offset <= last {
			return found
		}
		if last = child.Offset; child.Tag == tag {
			found = append(found, entry{child, e.unit})
		}
	}
}

// layout returns a type's size and shape, each zero if unknown. room is the size of the variable
// if that is known, and stands in for an element type that is out of reach.
func (t dataType) layout(room int64, fortran bool) (bytes int64, shape Shape) {
	elements := int64(1)
	for range maxTypeDepth {
		if t = t.withoutStdArray(); !t.is(dwarf.TagArrayType) {
			break
		}
		dimensions, ok := t.dimensions(fortran)
		if !ok {
			return 0, Shape{}
		}
		for _, d := range dimensions {
			if d.Extent > math.MaxInt64/elements {
				return 0, Shape{}
			}
			elements *= d.Extent
		}
		shape.Dimensions, t = append(dimensions, shape.Dimensions...), t.typeOf()
	}
	size := int64(t.numberOr(dwarf.AttrByteSize, 0))
	if size == 0 && t.is(dwarf.TagPointerType) {
		size = int64(t.unit.addressSize())
	} else if size == 0 && room%elements == 0 {
		size = room / elements
	}
	if size <= 0 || size > math.MaxInt64/elements {
		return 0, Shape{}
	}
	if len(shape.Dimensions) > 0 {
		shape.ElementBytes, shape.Fortran = size, fortran
	}
	return size * elements, shape
}

// withoutStdArray returns the plain array that is all there is to a std::array.
func (t dataType) withoutStdArray() dataType {
	if !t.is(dwarf.TagStructType) && !t.is(dwarf.TagClassType) {
		return t
	}
	if name, _ := t.text(dwarf.AttrName); strings.HasPrefix(name, "array<") {
		if members := t.children(dwarf.TagMember); len(members) == 1 {
			if inner := members[0].typeOf(); inner.is(dwarf.TagArrayType) {
				return inner
			}
		}
	}
	return t
}

// dimensions fails for an array whose bounds are known only at run time, as an allocatable's are.
func (t dataType) dimensions(fortran bool) (dimensions []Dimension, ok bool) {
	const rowMajor, columnMajor = 0, 1
	order, firstIndex := rowMajor, int64(0)
	if fortran {
		order, firstIndex = columnMajor, 1
	}
	for _, r := range t.children(dwarf.TagSubrangeType) {
		d := Dimension{Lower: firstIndex}
		if r.AttrField(dwarf.AttrLowerBound) != nil {
			if d.Lower, ok = r.Val(dwarf.AttrLowerBound).(int64); !ok {
				return nil, false
			}
		}
		if upper, ok := r.Val(dwarf.AttrUpperBound).(int64); ok {
			d.Extent = upper - d.Lower + 1
		} else {
			d.Extent, _ = r.Val(dwarf.AttrCount).(int64)
		}
		if d.Extent <= 0 {
			return nil, false
		}
		dimensions = append(dimensions, d)
	}
	if t.number(dwarf.AttrOrdering, order) == rowMajor {
		slices.Reverse(dimensions)
	}
	return dimensions, len(dimensions) > 0 && t.AttrField(dwarf.AttrDataLocation) == nil
}
