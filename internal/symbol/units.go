package symbol

import (
	"debug/dwarf"
	"encoding/binary"
	"slices"
	"sort"
)

// debugInfo is the DWARF of one file. Loading reads only the first entry of each unit, to learn
// which addresses it covers; a unit's scopes and lines are parsed when an address needs them.
type debugInfo struct {
	data               *dwarf.Data
	order              binary.ByteOrder
	str, line, lineStr []byte
	info, addr         []byte
	supplement         *debugInfo // what dwz moved to a shared file, or nil

	code       spans[struct{}]
	units      []*unit // by offset
	byAddress  spans[*unit]
	rangesLeft int // bounds the work when corrupt entries all point at one long range list
}

// unit is a compilation unit, or a partial unit that others refer into.
type unit struct {
	info       *debugInfo
	start, end dwarf.Offset // of its entries
	addrBase   int          // where its part of .debug_addr starts, or 0
	scopes     *scopeTree
	lines      *lineTable
}

// loadDebugInfo reads f's DWARF and that of its supplement. Damage leaves it with fewer units.
func loadDebugInfo(f *elfFile, roots []string) *debugInfo {
	d := readDebugInfo(f)
	if supplement := f.openSupplement(roots); supplement != nil {
		d.supplement = readDebugInfo(supplement)
		supplement.close()
	}
	_ = survive(d.indexAddresses)
	return d
}

// readDebugInfo stands in for elf.File.DWARF, which also reads and decompresses the location lists
// and macros, often half of the bytes.
func readDebugInfo(f *elfFile) *debugInfo {
	section := func(name string) []byte { return f.contents(f.debugSection(name)) }
	d := &debugInfo{
		order: f.ByteOrder, code: f.code(),
		str: section("str"), line: section("line"), lineStr: section("line_str"),
	}
	info, ranges, rangeLists := section("info"), section("ranges"), section("rnglists")
	d.info, d.addr = info, section("addr")
	d.rangesLeft = len(info) + 4*(len(ranges)+len(rangeLists))
	_ = survive(func() {
		data, err := dwarf.New(section("abbrev"), nil, nil, info, d.line, nil, ranges, d.str)
		if err != nil {
			return
		}
		for name, contents := range map[string][]byte{
			".debug_addr": d.addr, ".debug_str_offsets": section("str_offsets"),
			".debug_line_str": d.lineStr, ".debug_rnglists": rangeLists,
		} {
			if data.AddSection(name, contents) != nil {
				return
			}
		}
		d.data = data
		d.findUnits(info)
	})
	return d
}

// findUnits steps from header to header, where dwarf.Reader would decode whole units to pass them.
func (d *debugInfo) findUnits(info []byte) {
	const compileUnit, partialUnit, skeletonUnit = 1, 3, 4
	for c := (cursor{rest: info, order: d.order}); len(c.rest) > 0; {
		header := c.unit()
		kind := uint64(compileUnit)
		if version := header.fixed(2); version >= 5 {
			kind = header.fixed(1)
		}
		header.take(1 + header.offsetSize) // address size and abbreviation offset, in either order
		if kind == skeletonUnit {
			header.take(8) // id of the split unit
		}
		if len(header.rest) > 0 && (kind == compileUnit || kind == partialUnit || kind == skeletonUnit) {
			end := dwarf.Offset(len(info) - len(c.rest))
			d.units = append(d.units, &unit{info: d, start: end - dwarf.Offset(len(header.rest)), end: end})
		}
	}
}

func (d *debugInfo) indexAddresses() {
	var all []span[*unit]
	for _, u := range d.units {
		if root := d.entryAt(u.start); root.exists() {
			u.addrBase = root.number(dwarf.AttrAddrBase, 0)
			for _, r := range d.codeRanges(root.Entry) {
				all = append(all, span[*unit]{low: r[0], high: r[1], value: u})
			}
		}
	}
	d.byAddress = newSpans(all)
}

// codeRanges returns the addresses of an entry's instructions.
func (d *debugInfo) codeRanges(e *dwarf.Entry) [][2]uint64 {
	if d.rangesLeft <= 0 {
		return nil
	}
	ranges, err := d.data.Ranges(e)
	if err != nil {
		return nil
	}
	d.rangesLeft -= len(ranges)
	return slices.DeleteFunc(ranges, func(r [2]uint64) bool { return r[0] >= r[1] || !d.isCode(r[0]) })
}

// isCode tells live functions from those that the linker discarded. These stay in DWARF at address
// zero, from where a long one overlaps the real code of a position-independent file.
func (d *debugInfo) isCode(address uint64) bool {
	_, found := d.code.at(address)
	return found
}

// unitAt returns the unit whose code contains pc, or nil. d may be nil.
func (d *debugInfo) unitAt(pc uint64) *unit {
	if d == nil {
		return nil
	}
	u, _ := d.byAddress.at(pc)
	return u
}

// unitOf returns the unit that holds the entry at offset, or nil.
func (d *debugInfo) unitOf(offset dwarf.Offset) *unit {
	i := sort.Search(len(d.units), func(i int) bool { return d.units[i].end > offset })
	if i == len(d.units) || d.units[i].start > offset {
		return nil
	}
	return d.units[i]
}

// scopeTree parses the unit's entries on first use. If they are corrupt it keeps those before the
// damage.
func (u *unit) scopeTree() *scopeTree {
	if u.scopes == nil {
		u.scopes = &scopeTree{}
		_ = survive(func() { u.scopes.read(u) })
	}
	return u.scopes
}

// lineTable parses the unit's line program on first use.
func (u *unit) lineTable() *lineTable {
	if u.lines == nil {
		u.lines = &lineTable{}
		_ = survive(func() { u.lines.read(u) })
	}
	return u.lines
}
