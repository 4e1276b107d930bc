package symbol

import (
	"bufio"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/zlib"

	"github.com/rankscope/rankscope/internal/portable"
)

// elfFile is an open program, library or debug file.
type elfFile struct {
	*elf.File
	path    string
	file    *os.File
	stat    fs.FileInfo
	buildID string // lower-case hex, "" if none
}

func openELF(path string) (*elfFile, error) {
	if portable.NamesHost(path) {
		return nil, fmt.Errorf("%s is not on this machine: %w", path, fs.ErrNotExist)
	}
	// Look before opening: opening a named pipe would block.
	stat, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is gone: %w", path, fs.ErrNotExist)
	case err != nil:
		return nil, fmt.Errorf("%s is unreadable: %w", path, err)
	case !stat.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not ELF: not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s is unreadable: %w", path, err)
	}
	f := &elfFile{path: path, file: file, stat: stat}
	if failure := survive(func() { f.File, err = elf.NewFile(file) }); failure != nil {
		err = failure
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s is not ELF, or is damaged: %w", path, err)
	}
	f.buildID = f.readBuildID()
	return f, nil
}

func (f *elfFile) close() error { return f.file.Close() }

func (f *elfFile) hasDWARF() bool { return f.debugSection("info") != nil }

// debugSection finds .debug_name, or its older compressed form.
func (f *elfFile) debugSection(name string) *elf.Section {
	for _, prefix := range []string{".debug_", ".zdebug_"} {
		if s := f.Section(prefix + name); s != nil && s.Type != elf.SHT_NOBITS {
			return s
		}
	}
	return nil
}

// contents returns a section's bytes, decompressed, or nil if it is absent or damaged.
func (f *elfFile) contents(s *elf.Section) (data []byte) {
	if s == nil || s.Type == elf.SHT_NOBITS || s.FileSize > uint64(f.stat.Size()) {
		return nil
	}
	var err error
	failure := survive(func() {
		// Section.Data distrusts the size and grows its buffer by copying. Open settles the size
		// of a compressed section; for any other it was checked above.
		if r := s.Open(); s.Size == s.FileSize {
			data = make([]byte, s.Size)
			_, err = io.ReadFull(r, data)
		} else if data = f.inflate(s); data == nil {
			data, err = s.Data()
		}
	})
	if failure != nil || err != nil {
		return nil
	}
	return data
}

// inflate is a quicker way to the contents of a section that zlib has compressed, as in all of a
// distribution's debug files. It gives nil for any other, and for one that claims an unusual ratio.
func (f *elfFile) inflate(s *elf.Section) []byte {
	const headerSize, mostRatio = 24, 32
	stored := io.NewSectionReader(f.file, int64(s.Offset), int64(s.FileSize))
	var header [headerSize]byte
	if _, err := io.ReadFull(stored, header[:]); err != nil || s.Flags&elf.SHF_COMPRESSED == 0 || f.Class != elf.ELFCLASS64 ||
		elf.CompressionType(f.ByteOrder.Uint32(header[:])) != elf.COMPRESS_ZLIB || s.Size > mostRatio*s.FileSize {
		return nil
	}
	unpacked, err := zlib.NewReader(bufio.NewReaderSize(stored, 64<<10))
	if err != nil {
		return nil
	}
	data := make([]byte, s.Size)
	if _, err := io.ReadFull(unpacked, data); err != nil {
		return nil
	}
	return data
}

// code returns the address ranges that hold instructions. Debug files keep the section headers of
// their programs, so they give the same answer.
func (f *elfFile) code() spans[struct{}] {
	var all []span[struct{}]
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 {
			all = append(all, span[struct{}]{low: s.Addr, high: s.Addr + s.Size})
		}
	}
	return newSpans(all)
}

// readBuildID tries segments as well as sections, since a program runs without section headers.
func (f *elfFile) readBuildID() string {
	for _, s := range f.Sections {
		if s.Type == elf.SHT_NOTE {
			if id := f.buildIDInNotes(s.Offset, s.FileSize, s.Addralign); id != "" {
				return id
			}
		}
	}
	for _, p := range f.Progs {
		if p.Type == elf.PT_NOTE {
			if id := f.buildIDInNotes(p.Off, p.Filesz, p.Align); id != "" {
				return id
			}
		}
	}
	return ""
}

func (f *elfFile) buildIDInNotes(offset, size, alignment uint64) string {
	const headerSize, buildIDType, maxNotesSize = 12, 3, 1 << 16
	if alignment != 8 {
		alignment = 4
	}
	aligned := func(n uint64) uint64 { return (n + alignment - 1) &^ (alignment - 1) }
	notes := make([]byte, min(size, maxNotesSize))
	if _, err := f.file.ReadAt(notes, int64(offset)); err != nil {
		return ""
	}
	for len(notes) >= headerSize {
		nameEnd := headerSize + uint64(f.ByteOrder.Uint32(notes))
		valueEnd := aligned(nameEnd) + uint64(f.ByteOrder.Uint32(notes[4:]))
		if valueEnd > uint64(len(notes)) {
			break
		}
		if f.ByteOrder.Uint32(notes[8:]) == buildIDType && string(notes[headerSize:nameEnd]) == "GNU\x00" {
			return hex.EncodeToString(notes[aligned(nameEnd):valueEnd])
		}
		notes = notes[min(aligned(valueEnd), uint64(len(notes))):]
	}
	return ""
}
