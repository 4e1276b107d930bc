package x86

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"

	"github.com/rankscope/rankscope/internal/portable"
)

var le = binary.LittleEndian

// file reads an ELF file by virtual address.
type file struct {
	elf    *elf.File
	closer io.Closer

	// The sorted table of .eh_frame_hdr, which even stripped files have, is searched where it lies.
	header, table uint64
	entries       int

	symbols       []extent // by start; read only if the table lacks a function
	symbolsLoaded bool
}

type extent struct{ start, size uint64 }

func openFile(path string) (*file, error) {
	if portable.NamesHost(path) {
		return nil, fmt.Errorf("%s is not on this machine: %w", path, os.ErrNotExist)
	}
	// Opening a named pipe would block.
	if stat, err := os.Stat(path); err == nil && !stat.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not ELF: not a regular file", path)
	}
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := newFile(opened)
	if err != nil {
		opened.Close()
		return nil, fmt.Errorf("%s %w", path, err)
	}
	f.closer = opened
	return f, nil
}

func newFile(contents io.ReaderAt) (f *file, err error) {
	defer func() { // debug/elf says that malformed input may make it panic
		if cause := recover(); cause != nil {
			f, err = nil, fmt.Errorf("is damaged: %v", cause)
		}
	}()
	parsed, err := elf.NewFile(contents)
	if err != nil {
		return nil, fmt.Errorf("is not ELF, or is damaged: %w", err)
	}
	if parsed.Machine != elf.EM_X86_64 || parsed.Class != elf.ELFCLASS64 {
		return nil, fmt.Errorf("is for another processor (%v, %v): addresses can be worked out only for x86-64",
			parsed.Machine, parsed.Class)
	}
	f = &file{elf: parsed}
	f.findTable()
	return f, nil
}

// findTable accepts the one encoding that linkers write, and that the unwinder can search.
func (f *file) findTable() {
	const version1, signed4, unsigned4, fromHeader, headerSize = 1, 0x0b, 0x03, 0x30, 12
	for _, p := range f.elf.Progs {
		if p.Type != elf.PT_GNU_EH_FRAME || p.Filesz < headerSize {
			continue
		}
		h := f.read(p.Vaddr, headerSize)
		if len(h) == headerSize && h[0] == version1 && h[1]&7 == unsigned4 && h[2] == unsigned4 && h[3] == fromHeader|signed4 {
			f.header, f.table = p.Vaddr, p.Vaddr+headerSize
			f.entries = int(min(uint64(le.Uint32(h[8:])), (p.Filesz-headerSize)/8))
		}
	}
}

// segment returns the loaded segment with these flags whose contents include an address, or nil.
func (f *file) segment(address uint64, flags elf.ProgFlag) *elf.Prog {
	for _, p := range f.elf.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&flags == flags && address-p.Vaddr < p.Filesz {
			return p
		}
	}
	return nil
}

// read returns up to size bytes: fewer if the segment or the file ends.
func (f *file) read(address, size uint64) []byte {
	p := f.segment(address, 0)
	if p == nil {
		return nil
	}
	data := make([]byte, min(size, p.Filesz-(address-p.Vaddr)))
	n, _ := p.ReadAt(data, int64(address-p.Vaddr))
	return data[:n]
}

func (f *file) isCode(address uint64) bool { return f.segment(address, elf.PF_X) != nil }

func (f *file) readCode(address, size uint64) []byte {
	if !f.isCode(address) {
		return nil
	}
	return f.read(address, size)
}

func signed32(b []byte) uint64 { return uint64(int32(le.Uint32(b))) }

func (f *file) functionAt(address uint64) (start, size uint64, found bool) {
	if !f.isCode(address) {
		return 0, 0, false
	}
	e := f.unwoundBefore(address)
	if address-e.start >= e.size {
		e = f.symbolBefore(address)
	}
	return e.start, e.size, address-e.start < e.size
}

// unwoundBefore returns the last function of the unwinding table to start at or before an address.
func (f *file) unwoundBefore(address uint64) extent {
	row := func(i int) (start, description uint64) {
		b := f.read(f.table+8*uint64(i), 8)
		if len(b) < 8 {
			return ^uint64(0), 0
		}
		return f.header + signed32(b), f.header + signed32(b[4:])
	}
	after := sort.Search(f.entries, func(i int) bool {
		start, _ := row(i)
		return start > address
	})
	if after == 0 {
		return extent{}
	}
	// After two words, the description has the start and the size in one encoding. As the start is
	// known, it gives that encoding away.
	start, description := row(after - 1)
	at := description + 8
	b := f.read(at, 16)
	switch {
	case len(b) == 16 && (at+le.Uint64(b) == start || le.Uint64(b) == start):
		return extent{start, le.Uint64(b[8:])}
	case len(b) >= 8 && (at+signed32(b) == start || signed32(b) == start):
		return extent{start, uint64(le.Uint32(b[4:]))}
	}
	return extent{}
}

// symbolBefore serves code without unwinding tables, and static programs, which have no index to theirs.
func (f *file) symbolBefore(address uint64) extent {
	if !f.symbolsLoaded {
		f.symbolsLoaded = true
		f.loadSymbols()
	}
	after := sort.Search(len(f.symbols), func(i int) bool { return f.symbols[i].start > address })
	if after == 0 {
		return extent{}
	}
	return f.symbols[after-1]
}

func (f *file) loadSymbols() {
	defer func() { _ = recover() }() // a damaged table is as good as none
	symbols, err := f.elf.Symbols()
	if err != nil {
		symbols, _ = f.elf.DynamicSymbols()
	}
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF && s.Size > 0 {
			f.symbols = append(f.symbols, extent{s.Value, s.Size})
		}
	}
	slices.SortFunc(f.symbols, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
}
