package symbol

import (
	"debug/dwarf"
	"strings"
)

// entry is a DWARF entry together with its unit, so that its references can be followed into other
// units and into the supplement. The zero entry stands for one that cannot be read.
type entry struct {
	*dwarf.Entry
	unit *unit
}

// attrMIPSLinkageName is what compilers used before DWARF 4 had AttrLinkageName.
const attrMIPSLinkageName dwarf.Attr = 0x2007

// entryAt reads one entry. d may be nil.
func (d *debugInfo) entryAt(offset dwarf.Offset) entry {
	if d == nil {
		return entry{}
	}
	u := d.unitOf(offset)
	if u == nil {
		return entry{}
	}
	r := d.data.Reader()
	r.Seek(offset)
	e, err := r.Next()
	if err != nil || e == nil || e.Tag == 0 {
		return entry{}
	}
	return entry{e, u}
}

func (e entry) exists() bool { return e.Entry != nil }

func (e entry) flag(attr dwarf.Attr) bool {
	set, _ := e.Val(attr).(bool)
	return set
}

func (e entry) address(attr dwarf.Attr) uint64 {
	address, _ := e.Val(attr).(uint64)
	return address
}

func (e entry) number(attr dwarf.Attr, ifAbsent int) int {
	if n, ok := e.Val(attr).(int64); ok {
		return int(n)
	}
	return ifAbsent
}

// text returns a string attribute, "" if there is none. It fails if the string is out of reach.
func (e entry) text(attr dwarf.Attr) (text string, ok bool) {
	field := e.AttrField(attr)
	if field == nil {
		return "", true
	}
	supplement := e.unit.info.supplement
	if offset, ok := field.Val.(int64); ok && field.Class == dwarf.ClassStringAlt && supplement != nil {
		return stringAt(supplement.str, uint64(offset))
	}
	text, ok = field.Val.(string)
	return text, ok
}

// reference is an attribute that points at an entry.
type reference struct {
	info   *debugInfo // nil if the entry is out of reach
	offset dwarf.Offset
}

func (r reference) entry() entry { return r.info.entryAt(r.offset) }

// reference returns the first of attrs that e has.
func (e entry) reference(attrs ...dwarf.Attr) (r reference, found bool) {
	for _, attr := range attrs {
		field := e.AttrField(attr)
		if field == nil {
			continue
		}
		if offset, ok := field.Val.(dwarf.Offset); ok {
			return reference{e.unit.info, offset}, true
		}
		if offset, ok := field.Val.(int64); ok && field.Class == dwarf.ClassReferenceAlt {
			return reference{e.unit.info.supplement, dwarf.Offset(offset)}, true
		}
		return reference{}, true
	}
	return reference{}, false
}

// declaration is what DWARF says of a function or scope, gathered from all entries about it.
type declaration struct {
	name, linkageName string
	external          bool
	first             entry // the entry that stands where the source first declared it
}

// declaration follows e from a copy of a function to its abstract form, and from a definition to
// the declaration in its class or namespace. It fails if any link is out of reach, as a name taken
// from half of the chain could lack its scope.
func (e entry) declaration() (d declaration, ok bool) {
	const maxLinks = 16 // real chains have up to four; a corrupt one may be a circle
	for links := 0; e.exists() && links < maxLinks; links++ {
		if !e.fill(&d.name, dwarf.AttrName) || !e.fill(&d.linkageName, dwarf.AttrLinkageName) ||
			!e.fill(&d.linkageName, attrMIPSLinkageName) {
			break
		}
		d.external = d.external || e.flag(dwarf.AttrExternal)
		next, found := e.reference(dwarf.AttrAbstractOrigin, dwarf.AttrSpecification, dwarf.AttrSignature)
		if !found {
			d.first = e
			return d, true
		}
		e = next.entry()
	}
	return declaration{}, false
}

// fill sets an empty string from an attribute.
func (e entry) fill(text *string, attr dwarf.Attr) (ok bool) {
	if *text != "" {
		return true
	}
	*text, ok = e.text(attr)
	return ok
}

// symbol returns the name by which the linker knows the function.
func (d declaration) symbol() string {
	if d.linkageName != "" {
		return d.linkageName
	}
	return d.name
}

// qualifiedName returns the full source name of the function that e describes, or "".
//
// A mangled name says it all. But gcc gives none to static functions and lambdas, and Fortran has
// none, so then the name is put together from the enclosing scopes, outward until one of them has
// a mangled name or the unit is reached.
func (e entry) qualifiedName() string {
	const maxScopes = 64
	inner := ""
	for range maxScopes {
		d, ok := e.declaration()
		if !ok {
			return ""
		}
		if name, ok := demangled(d.symbol()); ok && d.first.Tag == dwarf.TagSubprogram {
			return name + inner
		}
		parent := d.first.unit.scopeTree().scopeAt(d.first.Offset).enclosing()
		// OpenMP moves a parallel region into a function of its own, nested in the user's.
		if parent != nil && parent.tag == dwarf.TagSubprogram && strings.Contains(d.name, "._omp_fn.") {
			e = parent.entry()
			continue
		}
		if strings.HasPrefix(d.name, ".omp") {
			if around := d.first.functionAround(); around.exists() {
				e = around
				continue
			}
		}
		name := d.localName(inner)
		if name == "" {
			return ""
		}
		if parent == nil {
			return name + inner
		}
		e, inner = parent.entry(), "::"+name+inner
	}
	return ""
}

// localName names one scope of a qualified name, of which inner is the rest.
func (d declaration) localName(inner string) string {
	switch {
	case strings.HasPrefix(d.name, "<lambda"):
		return lambdaName
	case d.name != "":
		return SourceName(d.name)
	case d.first.Tag == dwarf.TagSubprogram:
		return ""
	case d.first.Tag == dwarf.TagNamespace:
		return "(anonymous namespace)"
	case strings.HasPrefix(inner, "::operator()"):
		return lambdaName
	}
	return "{unnamed type}"
}
