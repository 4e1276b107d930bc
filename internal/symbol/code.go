package symbol

import (
	"debug/dwarf"
	"slices"
	"strings"
)

// Place is a frame with what is known of its function.
type Place struct {
	Frame
	// ReturnsBuffer says that the function returns a pointer to void or to numbers, at any depth.
	ReturnsBuffer bool
}

// At describes the instruction that includes an ELF address. Places are innermost first, with
// inlining expanded, and empty if nothing is known.
func (t *Table) At(address uint64) (places []Place) {
	_ = survive(func() {
		for _, f := range t.framesAt(address) {
			places = append(places, Place{Frame: f})
		}
		if function := t.functionAt(address); function != nil && len(places) > 0 {
			for i, s := range append(function.inlinedAt(address), function) {
				places[i].ReturnsBuffer = s.entry().typeOf().isBuffer()
			}
		}
	})
	return places
}

// functionAt returns the scope of the function that includes an address, or nil.
func (t *Table) functionAt(address uint64) *scope {
	if u := t.debug.unitAt(address); u != nil {
		return u.scopeTree().functionAt(address)
	}
	return nil
}

// Unoptimised says whether the code at an ELF address is known to have been compiled so.
func (t *Table) Unoptimised(address uint64) (unoptimised bool) {
	_ = survive(func() {
		function := t.functionAt(address)
		if function == nil {
			return
		}
		producer, _ := t.debug.entryAt(function.unit.start).text(dwarf.AttrProducer)
		level, hasFlags := optimisationFlag(producer)
		switch {
		case level != "":
			unoptimised = level == "-O0"
		case strings.HasPrefix(producer, "GNU "):
			// With link-time optimisation the flags are the linker's.
			unoptimised = hasFlags && !strings.HasPrefix(producer, "GNU GIMPLE")
		case strings.Contains(producer, "clang"):
			unoptimised = function.entry().unoptimisedByClang()
		}
	})
	return unoptimised
}

// optimisationFlag returns the -O flag that counts among those that a compiler recorded.
func optimisationFlag(producer string) (level string, hasFlags bool) {
	for word := range strings.FieldsSeq(producer) {
		hasFlags = hasFlags || strings.HasPrefix(word, "-g")
		if strings.HasPrefix(word, "-O") {
			level = word
		}
	}
	return level, hasFlags
}

// unoptimisedByClang goes by the function's entry, as clang records no flags. From DWARF 4 on, it
// says of all optimised functions that their calls are described, and the others keep a frame pointer.
func (e entry) unoptimisedByClang() bool {
	const attrGNUAllCallSites, opRegisterRBP = 0x2117, 0x56
	base := e.AttrField(dwarf.AttrFrameBase)
	if base == nil || base.Class != dwarf.ClassExprLoc || e.flag(dwarf.AttrCallAllCalls) || e.flag(attrGNUAllCallSites) {
		return false
	}
	_, fromDWARF4 := e.Val(dwarf.AttrHighpc).(int64)
	expression, _ := base.Val.([]byte)
	return fromDWARF4 && slices.Equal(expression, []byte{opRegisterRBP})
}

// functionAround returns the function in whose source an OpenMP region stands that clang moved out.
// Nothing links the two, so it is the last to start before the region in the same file.
func (e entry) functionAround() (around entry) {
	file, line := e.number(dwarf.AttrDeclFile, -1), e.number(dwarf.AttrDeclLine, 0)
	latest := 0
	for _, s := range e.unit.scopeTree().all {
		if s.tag != dwarf.TagSubprogram {
			continue
		}
		function := s.entry()
		if !function.exists() || function.flag(dwarf.AttrDeclaration) || function.flag(dwarf.AttrArtificial) {
			continue
		}
		start := function.inherit(dwarf.AttrDeclLine).numberOr(dwarf.AttrDeclLine, 0)
		if start <= latest || start > line || function.inherit(dwarf.AttrDeclFile).numberOr(dwarf.AttrDeclFile, -1) != file {
			continue
		}
		// A lambda that starts before the region has most likely ended before it too.
		if d, ok := function.declaration(); ok && !strings.HasPrefix(d.name, ".omp") &&
			(d.name != "operator()" || !strings.HasPrefix(d.linkageName, "_ZZ")) {
			around, latest = function, start
		}
	}
	return around
}
