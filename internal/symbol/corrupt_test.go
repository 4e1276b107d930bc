package symbol

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// withContents returns p with its file replaced by data.
func (p program) withContents(t *testing.T, data []byte) program {
	path := filepath.Join(t.TempDir(), "damaged")
	check(t, os.WriteFile(path, data, 0o666))
	stat, err := os.Stat(path)
	check(t, err)
	p.Module = Module{Path: path, Size: stat.Size(), ModTime: stat.ModTime().UnixNano()}
	return p
}

// sectionIn returns the part of an ELF file's bytes that holds a section.
func sectionIn(t *testing.T, data []byte, name string) []byte {
	f, err := elf.NewFile(bytes.NewReader(data))
	check(t, err)
	s := f.Section(name)
	return data[s.Offset : s.Offset+s.FileSize]
}

func TestDamagedDWARFLeavesSymbols(t *testing.T) {
	t.Parallel()
	p := execute(t, compile(t, "gcc -gdwarf-5 -O2"+callsSources))
	for _, name := range []string{".debug_info", ".debug_abbrev", ".debug_line"} {
		for _, filler := range []byte{0, 0x80, 0xff} {
			data := readFile(t, p.Path)
			section := sectionIn(t, data, name)
			copy(section, bytes.Repeat([]byte{filler}, len(section)))
			p.withContents(t, data).expect(t, expected{1: {"plain"}, 3: {"cloned"}})
		}
	}
}

// Left to debug/dwarf, this count would exhaust memory, which no recover can catch.
func TestHugeDirectoryCount(t *testing.T) {
	t.Parallel()
	p := execute(t, compile(t, "gcc -gdwarf-5 -O2"+callsSources))
	data := readFile(t, p.Path)
	header := sectionIn(t, data, ".debug_line")
	const opcodeBaseOffset = 17
	columnCountOffset := opcodeBaseOffset + int(header[opcodeBaseOffset])
	binary.PutUvarint(header[columnCountOffset+1+2*int(header[columnCountOffset]):], 1<<40)
	p.withContents(t, data).expect(t, expected{1: {"plain"}, 5: callsFrames[5]})
}

func TestTruncatedFile(t *testing.T) {
	t.Parallel()
	p := execute(t, compile(t, "gcc -g"+callsSources))
	data := readFile(t, p.Path)
	for _, size := range []int{0, 3, 40, len(data) / 2, len(data) - 1} {
		p.withContents(t, data[:size]).expectOpenError(t, "not ELF, or is damaged")
	}
}

// FuzzCall overwrites part of a real program, which reaches far more of the parsers than bytes made
// from nothing would. Any answer is allowed, but it must come, and be the same when asked again.
func FuzzCall(f *testing.F) {
	var programs []program
	var contents [][]byte
	for i, path := range []string{
		compileTail(f, "gcc -gdwarf-5 -O2"),
		compile(f, "g++ -gdwarf-4 -O2 testdata/names.cpp"),
		compile(f, "gcc -g -O2 -gz"+callsSources),
	} {
		programs, contents = append(programs, execute(f, path)), append(contents, readFile(f, path))
		file, err := elf.NewFile(bytes.NewReader(contents[i]))
		check(f, err)
		for _, s := range file.Sections {
			if s.Flags&elf.SHF_ALLOC == 0 || s.Type == elf.SHT_NOTE {
				f.Add(uint8(i), uint32(s.Offset), []byte{0xff, 0xff, 0xff, 0x7f})
				f.Add(uint8(i), uint32(s.Offset+s.FileSize/2), []byte{0x80, 1})
			}
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, offset uint32, damage []byte) {
		i := int(choice) % len(programs)
		data := slices.Clone(contents[i])
		copy(data[offset%uint32(len(data)):], damage)
		table, err := Open(programs[i].withContents(t, data).Module, Options{DebugDirs: []string{}})
		if err != nil {
			return
		}
		defer table.Close()
		for _, address := range programs[i].returns {
			first := table.Call(address, "MPI_Barrier")
			if again := table.Call(address, "MPI_Barrier"); !slices.Equal(first, again) {
				t.Errorf("address %#x: got %v, then %v", address, first, again)
			}
		}
	})
}
