package symbol

import (
	"cmp"
	"debug/dwarf"
	"slices"
)

// The forms of call sites that gcc and clang emit before DWARF 5.
const (
	tagGNUCallSite  dwarf.Tag  = 0x4109
	attrGNUTailCall dwarf.Attr = 0x2115
)

// scopeTree is what one pass over a unit keeps: how its scopes nest, where their code is, the calls
// in that code, and its static variables. Names are left in the section until a frame needs them.
type scopeTree struct {
	all       []*scope // by offset
	functions spans[*scope]
	calls     map[uint64]callSite    // ordinary calls, by return address
	instances map[reference][]*scope // functions with code, by the entry that they complete
	statics   []static
}

// scope is a namespace, class, Fortran module, common block, function or inlined call.
type scope struct {
	unit   *unit
	offset dwarf.Offset
	tag    dwarf.Tag
	parent *scope

	ranges    [][2]uint64
	inlined   []*scope   // calls inlined directly into this code
	tailCalls []callSite // of a function, with those of the code inlined into it

	callFile, callLine int // where an inlined call was written
}

// callSite is a call instruction or a jump that stands for one.
type callSite struct {
	pc     uint64    // an address within the instruction
	target reference // leads nowhere for a call through a pointer
}

// nesting is the position of the pass within the tree of entries.
type nesting struct {
	scope    *scope // the innermost of any kind
	function *scope // the innermost function, if it has code
}

// read walks the unit with an explicit stack, as the depth of corrupt input has no limit.
func (t *scopeTree) read(u *unit) {
	t.calls, t.instances = map[uint64]callSite{}, map[reference][]*scope{}
	var functions []span[*scope]
	r := u.info.data.Reader()
	r.Seek(u.start)
	if root, err := r.Next(); err != nil || root == nil || !root.Children {
		return
	}
	for stack := []nesting{{}}; len(stack) > 0; {
		e, err := r.Next()
		if err != nil || e == nil || e.Offset >= u.end {
			break
		}
		if e.Tag == 0 {
			stack = stack[:len(stack)-1]
			continue
		}
		inside := t.add(entry{e, u}, stack[len(stack)-1])
		if e.Tag == dwarf.TagSubprogram {
			for _, pcs := range inside.scope.ranges {
				functions = append(functions, span[*scope]{low: pcs[0], high: pcs[1], value: inside.scope})
			}
		}
		if !e.Children {
			continue
		}
		if next, _ := e.Val(dwarf.AttrSibling).(dwarf.Offset); next > e.Offset && next < u.end && holdsNoScopes(e) {
			r.Seek(next)
		} else {
			stack = append(stack, inside)
		}
	}
	t.functions = newSpans(functions)
}

// holdsNoScopes picks out entries whose children, parameters mostly, are many and of no use here.
func holdsNoScopes(e *dwarf.Entry) bool {
	switch e.Tag {
	case dwarf.TagCallSite, tagGNUCallSite, dwarf.TagEnumerationType, dwarf.TagSubroutineType, dwarf.TagArrayType:
		return true
	}
	return false
}

// add records e if it is of interest, and returns the position of its children.
func (t *scopeTree) add(e entry, at nesting) nesting {
	switch e.Tag {
	case dwarf.TagNamespace, dwarf.TagModule, dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType,
		dwarf.TagCommonDwarfBlock:
		return nesting{scope: t.addScope(e, at)}
	case dwarf.TagSubprogram:
		s := t.addScope(e, at)
		if s.ranges = e.unit.info.codeRanges(e.Entry); len(s.ranges) == 0 {
			return nesting{scope: s}
		}
		if origin, ok := e.reference(dwarf.AttrAbstractOrigin, dwarf.AttrSpecification); ok {
			t.instances[origin] = append(t.instances[origin], s)
		}
		return nesting{scope: s, function: s}
	case dwarf.TagInlinedSubroutine:
		if at.function != nil {
			s := t.addScope(e, at)
			s.ranges = e.unit.info.codeRanges(e.Entry)
			s.callFile, s.callLine = e.number(dwarf.AttrCallFile, -1), e.number(dwarf.AttrCallLine, 0)
			at.scope.inlined = append(at.scope.inlined, s)
			at.scope = s
		}
	case dwarf.TagCallSite, tagGNUCallSite:
		if at.function != nil {
			t.addCall(e, at.function)
		}
	case dwarf.TagVariable:
		if address, ok := e.fixedAddress(); ok {
			t.statics = append(t.statics, static{address, e.Offset, at.scope})
		}
	}
	return at
}

func (t *scopeTree) addScope(e entry, at nesting) *scope {
	s := &scope{unit: e.unit, offset: e.Offset, tag: e.Tag, parent: at.scope}
	t.all = append(t.all, s)
	return s
}

func (t *scopeTree) addCall(e entry, function *scope) {
	var site callSite
	site.target, _ = e.reference(dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin)
	after := cmp.Or(e.address(dwarf.AttrCallReturnPC), e.address(dwarf.AttrLowpc))
	if site.pc = e.address(dwarf.AttrCallPC); site.pc == 0 && after != 0 {
		site.pc = after - 1
	}
	if e.flag(dwarf.AttrCallTailCall) || e.flag(attrGNUTailCall) {
		function.tailCalls = append(function.tailCalls, site)
	} else {
		t.calls[after] = site
	}
}

// functionAt returns the function whose code contains pc, or nil.
func (t *scopeTree) functionAt(pc uint64) *scope {
	s, _ := t.functions.at(pc)
	return s
}

// scopeAt returns the scope of the entry at offset, or nil.
func (t *scopeTree) scopeAt(offset dwarf.Offset) *scope {
	i, found := slices.BinarySearchFunc(t.all, offset, func(s *scope, offset dwarf.Offset) int {
		return cmp.Compare(s.offset, offset)
	})
	if !found {
		return nil
	}
	return t.all[i]
}

func (s *scope) entry() entry { return s.unit.info.entryAt(s.offset) }

// enclosing returns the scope around s, or nil. s may be nil.
func (s *scope) enclosing() *scope {
	if s == nil {
		return nil
	}
	return s.parent
}

func (s *scope) contains(pc uint64) bool {
	return slices.ContainsFunc(s.ranges, func(r [2]uint64) bool { return r[0] <= pc && pc < r[1] })
}

// inlinedAt returns the inlined calls in s that contain pc, innermost first. s may be nil.
func (s *scope) inlinedAt(pc uint64) []*scope {
	var calls []*scope
	for s != nil {
		i := slices.IndexFunc(s.inlined, func(call *scope) bool { return call.contains(pc) })
		if i < 0 {
			break
		}
		s = s.inlined[i]
		calls = append(calls, s)
	}
	slices.Reverse(calls)
	return calls
}
