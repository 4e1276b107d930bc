package symbol

import (
	"bytes"
	"debug/elf"
	"strings"
)

// Layout says where a module's segments and data objects lie. It reads no DWARF, and no symbols
// until ObjectAt needs them. It is not safe for concurrent use.
type Layout struct {
	file    *elfFile
	roots   []string
	objects spans[*elf.Symbol]
	loaded  bool
}

// Object is a variable or common block, by the linker's name and at an ELF virtual address.
type Object struct {
	Symbol      string
	Start, Size uint64
}

// OpenLayout opens the file that is at path now.
func OpenLayout(path string) (*Layout, error) {
	f, err := openELF(path)
	if err != nil {
		return nil, err
	}
	return &Layout{file: f, roots: []string{systemDebugDir}}, nil
}

// Module identifies the file, so that Open can tell later whether it was rebuilt.
func (l *Layout) Module() Module {
	f := l.file
	return Module{Path: f.path, BuildID: f.buildID, Size: f.stat.Size(), ModTime: f.stat.ModTime().UnixNano()}
}

// Bias returns the run-time address minus the ELF address, given an executable mapping of the file.
//
// Linkers may put the end of one segment and the start of the next on one page of the file, and
// map that page twice. So an offset alone does not tell the segment: it must be an executable one.
func (l *Layout) Bias(mappingStart, fileOffset uint64) (bias uint64, ok bool) {
	const smallestPage, largestPage = 4 << 10, 64 << 10
	for _, p := range l.file.Progs {
		if p.Type != elf.PT_LOAD || p.Flags&elf.PF_X == 0 || fileOffset >= p.Off+p.Filesz {
			continue
		}
		page := min(max(p.Align, smallestPage), largestPage)
		startsHere := fileOffset == p.Off&^(smallestPage-1)
		if startsHere || !ok && fileOffset >= p.Off&^(page-1) {
			bias, ok = mappingStart-fileOffset+p.Off-p.Vaddr, true
		}
		if startsHere {
			break
		}
	}
	return bias, ok
}

// Extent returns the ELF addresses that the loaded module spans, with its zero-filled data.
func (l *Layout) Extent() (low, high uint64) {
	for _, p := range l.file.Progs {
		if p.Type != elf.PT_LOAD || p.Memsz == 0 {
			continue
		}
		if high == 0 || p.Vaddr < low {
			low = p.Vaddr
		}
		high = max(high, p.Vaddr+p.Memsz)
	}
	return low, high
}

// ObjectAt returns the data object that includes an ELF address.
func (l *Layout) ObjectAt(address uint64) (Object, bool) {
	if !l.loaded {
		l.loadObjects()
	}
	best := tightest(l.objects, address)
	if best == nil {
		return Object{}, false
	}
	return Object{Symbol: best.Name, Start: best.Value, Size: best.Size}, true
}

// Close releases the file.
func (l *Layout) Close() error { return l.file.close() }

func (l *Layout) loadObjects() {
	all := l.file.dataSymbols()
	if l.file.SectionByType(elf.SHT_SYMTAB) == nil {
		if debug := l.file.openDebugFile(l.roots); debug != nil {
			all = append(all, debug.dataSymbols()...)
			debug.close()
		}
	}
	l.objects, l.loaded = newSpans(all), true
}

// objectSymbols yields at least the symbols of data. It passes over the far more numerous functions without naming them,
// which debug/elf cannot do, because the sampler reads these while the job runs.
func (f *elfFile) objectSymbols(yield func(*elf.Symbol) bool) {
	if f.Class != elf.ELFCLASS64 {
		f.allSymbols(yield)
		return
	}
	for _, kind := range []elf.SectionType{elf.SHT_SYMTAB, elf.SHT_DYNSYM} {
		var entries, names []byte
		if table := f.SectionByType(kind); table != nil && int(table.Link) < len(f.Sections) {
			_ = survive(func() {
				entries, _ = table.Data()
				names, _ = f.Sections[table.Link].Data()
			})
		}
		for ; len(entries) >= elf.Sym64Size; entries = entries[elf.Sym64Size:] {
			start, info := uint64(f.ByteOrder.Uint32(entries)), entries[4]
			if elf.ST_TYPE(info) == elf.STT_FUNC || start >= uint64(len(names)) {
				continue
			}
			name, _, _ := bytes.Cut(names[start:], []byte{0})
			if !yield(&elf.Symbol{Name: string(name), Info: info, Section: elf.SectionIndex(f.ByteOrder.Uint16(entries[6:])),
				Value: f.ByteOrder.Uint64(entries[8:]), Size: f.ByteOrder.Uint64(entries[16:])}) {
				return
			}
		}
	}
}

func (f *elfFile) dataSymbols() (all []span[*elf.Symbol]) {
	for s := range f.objectSymbols {
		kind := elf.ST_TYPE(s.Info)
		if kind != elf.STT_OBJECT && kind != elf.STT_COMMON || s.Size == 0 || s.Name == "" ||
			int(s.Section) >= len(f.Sections) || f.Sections[s.Section].Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		name, _, _ := strings.Cut(s.Name, "@")
		all = append(all, span[*elf.Symbol]{
			low: s.Value, high: s.Value + s.Size, value: &elf.Symbol{Name: name, Value: s.Value, Size: s.Size},
		})
	}
	return all
}
