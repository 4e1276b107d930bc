package symbol

// DWARF has no index from data addresses to units, and parsing every unit of a large program takes
// minutes. But the entry of a static variable holds its address, or an index to it. So a plain
// search for those bytes finds the few units that are worth parsing.

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"regexp"
	"slices"
	"strings"
)

// Variable is a static variable, or a member of a common block. Fields that are unknown are zero.
type Variable struct {
	Name          string
	Offset, Bytes uint64 // within the object
	Declared      Frame  // with the function that it is local to, if any
	Shape         Shape
}

// static is the entry of a variable with a fixed address.
type static struct {
	address uint64
	offset  dwarf.Offset
	scope   *scope // nil at the top of the unit
}

const (
	opAddr       = 0x03
	opPlusUconst = 0x23
	opAddrx      = 0xa1
)

// Variables returns what the source declares in an object, by ascending offset and with no overlap.
// There is always one at least: without DWARF it is named after the symbol.
func (t *Table) Variables(o Object) (best []Variable) {
	// Each procedure declares a common block anew, perhaps only in part, and the fullest account serves best.
	const maxUnits = 16
	covered := uint64(0)
	_ = survive(func() {
		for _, u := range t.debug.unitsThatMention(o.Start, maxUnits) {
			for _, group := range u.staticsIn(o) {
				if variables, bytes := u.describe(group, o); bytes > covered {
					best, covered = variables, bytes
				}
				if covered == o.Size {
					return
				}
			}
		}
	})
	if best == nil {
		return []Variable{o.Variable()}
	}
	return best
}

var intelModuleVariable = regexp.MustCompile(`^([a-z][a-z0-9_]*)_mp_([a-z][a-z0-9_]*)_$`)

// Variable is what the symbol alone tells of an object.
func (o Object) Variable() Variable {
	name := strings.ReplaceAll(SourceName(o.Symbol), "(anonymous namespace)::", "")
	if parts := intelModuleVariable.FindStringSubmatch(name); parts != nil {
		name = parts[1] + "::" + parts[2]
	} else if name == blankCommon {
		name = "blank common"
	}
	return Variable{Name: cmp.Or(name, o.Symbol), Bytes: o.Size}
}

const blankCommon = "__BLNK__"

// unitsThatMention returns units that may have a variable at an address. d may be nil.
func (d *debugInfo) unitsThatMention(address uint64, limit int) (units []*unit) {
	if d == nil || len(d.units) == 0 {
		return nil
	}
	pattern := make([]byte, 8)
	if d.units[0].addressSize() == 4 {
		pattern = pattern[:4]
		d.order.PutUint32(pattern, uint32(address))
	} else {
		d.order.PutUint64(pattern, address)
	}
	for from := 0; len(units) < limit; {
		i := bytes.Index(d.addr[from:], pattern)
		if i < 0 {
			break
		}
		if u := d.unitOfAddressSlot(from + i); u != nil && !slices.Contains(units, u) {
			units = append(units, u)
		}
		from += i + 1
	}
	// Optimised code also mentions the address where it passes it on, so the limit cannot count such units.
	pattern = append([]byte{opAddr}, pattern...)
	for _, u := range d.units {
		if len(units) < limit && bytes.Contains(d.info[u.start:u.end], pattern) &&
			slices.ContainsFunc(u.scopeTree().statics, func(s static) bool { return s.address == address }) {
			units = append(units, u)
		}
	}
	return units
}

// unitOfAddressSlot returns the unit that owns an offset of .debug_addr, or nil.
func (d *debugInfo) unitOfAddressSlot(offset int) (owner *unit) {
	for _, u := range d.units {
		if u.addrBase > 0 && u.addrBase <= offset && (owner == nil || u.addrBase > owner.addrBase) {
			owner = u
		}
	}
	return owner
}

func (u *unit) addressSize() int {
	r := u.info.data.Reader()
	r.Seek(u.start)
	return r.AddressSize()
}

// fixedAddress returns where a variable is, unless that depends on a frame or thread.
func (e entry) fixedAddress() (address uint64, ok bool) {
	expression, _ := e.Val(dwarf.AttrLocation).([]byte)
	if len(expression) == 0 || expression[0] != opAddr && expression[0] != opAddrx {
		return 0, false
	}
	info, size := e.unit.info, uint64(e.unit.addressSize())
	c := cursor{rest: expression[1:], order: info.order}
	if expression[0] == opAddr {
		address = c.fixed(size)
	} else {
		slots := cursor{rest: info.addr, order: info.order}
		slots.take(uint64(e.unit.addrBase) + c.varint()*size)
		address = slots.fixed(size)
	}
	if len(c.rest) > 0 && c.rest[0] == opPlusUconst {
		c.take(1)
		address += c.varint()
	}
	return address, address != 0 && len(c.rest) == 0 && !c.failed
}

// staticsIn returns the unit's variables within an object, grouped by the scope that declares them.
func (u *unit) staticsIn(o Object) (groups [][]static) {
	numbers := map[*scope]int{}
	for _, s := range u.scopeTree().statics {
		if s.address-o.Start >= o.Size {
			continue
		}
		if _, known := numbers[s.scope]; !known {
			numbers[s.scope], groups = len(groups), append(groups, nil)
		}
		groups[numbers[s.scope]] = append(groups[numbers[s.scope]], s)
	}
	return groups
}

// describe names the statics of one scope. Of those that share memory it keeps the first and largest.
func (u *unit) describe(group []static, o Object) (kept []Variable, covered uint64) {
	var all []Variable
	for _, s := range group {
		e := u.info.entryAt(s.offset)
		d, ok := e.declaration()
		if !ok || d.name == "" {
			continue
		}
		v := Variable{Name: s.name(d.name, o), Offset: s.address - o.Start, Declared: e.declaredAt()}
		if function := s.function(); function != nil {
			v.Declared.Function = function.entry().qualifiedName()
		}
		room := o.Size - v.Offset
		exactRoom := int64(0)
		if len(group) == 1 && !s.inCommon() {
			exactRoom = int64(room)
		}
		size, shape := e.typeOf().layout(exactRoom, d.first.unit.isFortran() || u.isFortran())
		if size > 0 && uint64(size) <= room {
			v.Bytes, v.Shape = uint64(size), shape
		}
		// A descriptor or a flexible array takes more than its type says.
		if exactRoom > 0 && len(v.Shape.Dimensions) == 0 {
			v.Bytes = room
		}
		all = append(all, v)
	}
	slices.SortStableFunc(all, func(a, b Variable) int {
		return cmp.Or(cmp.Compare(a.Offset, b.Offset), cmp.Compare(b.Bytes, a.Bytes))
	})
	end := uint64(0)
	for i, v := range all {
		if v.Bytes == 0 {
			v.Bytes = o.Size - v.Offset
			if i+1 < len(all) {
				v.Bytes = all[i+1].Offset - v.Offset
			}
		}
		if v.Offset >= end && v.Bytes > 0 {
			kept, end, covered = append(kept, v), v.Offset+v.Bytes, covered+v.Bytes
		}
	}
	return kept, covered
}

func (s static) inCommon() bool { return s.scope != nil && s.scope.tag == dwarf.TagCommonDwarfBlock }

// function returns the function that the variable is local to, or nil.
func (s static) function() *scope {
	if s.scope != nil && (s.scope.tag == dwarf.TagSubprogram || s.scope.tag == dwarf.TagInlinedSubroutine) {
		return s.scope
	}
	return nil
}

// name qualifies a variable's name as its user would.
func (s static) name(plain string, o Object) string {
	var around declaration
	if s.scope != nil {
		around, _ = s.scope.entry().declaration()
	}
	switch {
	case s.inCommon() && (around.name == blankCommon || around.name == ""):
		return plain + " in blank common"
	case s.inCommon():
		return plain + " in /" + around.name + "/"
	case s.function() != nil || strings.HasPrefix(o.Symbol, "_ZZ"):
		return plain
	case around.name != "" && s.scope.tag == dwarf.TagModule:
		return around.name + "::" + plain
	}
	if name := o.Variable().Name; strings.Contains(name, "::"+plain) {
		return name
	}
	return plain
}

func (e entry) declaredAt() (f Frame) {
	if holder := e.inherit(dwarf.AttrDeclFile); holder.exists() {
		f.File = holder.unit.lineTable().file(holder.number(dwarf.AttrDeclFile, -1))
	}
	if f.File != "" {
		f.Line = e.inherit(dwarf.AttrDeclLine).numberOr(dwarf.AttrDeclLine, 0)
	}
	return f
}

func (u *unit) isFortran() bool {
	const fortran77, fortran90, fortran95, fortran03, fortran08, fortran18 = 0x07, 0x08, 0x0e, 0x22, 0x23, 0x2d
	switch u.info.entryAt(u.start).numberOr(dwarf.AttrLanguage, 0) {
	case fortran77, fortran90, fortran95, fortran03, fortran08, fortran18:
		return true
	}
	return false
}
