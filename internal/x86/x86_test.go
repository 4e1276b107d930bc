package x86

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Stepping checks addresses. These cases check which instruction is blamed, and when none is.
// Each is a function, with a label at the sampled instruction and one at the instruction to take the line from.
var blameCases = []struct {
	name, code string
	registers  map[register]uint64 // the others are someRegisters
	want       Access              // without At
}{
	{"the predecessor", "blamed: addsd 8(%rdi,%rax,8), %xmm0; sampled: mov (%rsi), %rdx",
		map[register]uint64{rdi: 0x10000, rax: 3}, Access{Address: 0x10020, Found: true, Distance: 1}},
	{"a store, with the pointer stepped since", "blamed: movsd %xmm0, (%rdi); add $4096, %rdi; cmp %rdi, %rsi; sampled: nop",
		map[register]uint64{rdi: 0x11000}, Access{Address: 0x10000, Found: true, Store: true, Distance: 3}},
	{"an update is a load", "blamed: incl (%rdi); sampled: nop",
		map[register]uint64{rdi: 0x10000}, Access{Address: 0x10000, Found: true, Distance: 1}},
	{"round a loop", "xor %eax, %eax; sampled: inc %rax; blamed: cmp (%rdi,%rax,8), %rdx; jne sampled",
		map[register]uint64{rdi: 0x10000, rax: 2}, Access{Address: 0x10010, Found: true, Distance: 2}},
	{"a list", "blamed: mov 8(%rdi), %rdi; sampled: test %rdi, %rdi; jne blamed",
		map[register]uint64{rdi: 0x10000}, Access{Address: 0x10000, Found: true, Chased: true, Distance: 1}},
	{"a copy under way", "nop; blamed: sampled: rep movsb",
		map[register]uint64{rsi: 0x10000, rcx: 5}, Access{Address: 0x10000, Found: true}},
	{"a pointer to another object", "blamed: mov 8(%rdi), %rdi; sampled: nop", map[register]uint64{rdi: 0x10000}, Access{}},
	{"a divide", "movsd (%rdi), %xmm1; blamed: divsd %xmm1, %xmm0; sampled: nop", map[register]uint64{rdi: 0x10000}, Access{}},
	{"a spin", "mov (%rdi), %eax; blamed: pause; sampled: nop", map[register]uint64{rdi: 0x10000}, Access{}},
	{"a call", "mov (%rbx), %eax; blamed: call *%rdx; sampled: nop", map[register]uint64{rbx: 0x10000}, Access{}},
	{"thread-local data", "blamed: mov %fs:(%rdi), %rax; sampled: nop", map[register]uint64{rdi: 0x10000}, Access{}},
	{"a gather", "blamed: vgatherdpd %ymm2, (%rdi,%xmm1,8), %ymm0; sampled: nop", map[register]uint64{rdi: 0x10000}, Access{}},
	{"too far back", "mov (%rdi), %eax; .rept 3; mulsd %xmm0, %xmm0; .endr; blamed: mulsd %xmm0, %xmm0; sampled: nop",
		map[register]uint64{rdi: 0x10000}, Access{}},
	{"either of two ways", "je 1f; mov (%rdi), %eax; jmp sampled; 1: mov (%rsi), %eax; blamed: sampled: nop",
		map[register]uint64{rdi: 0x10000, rsi: 0x20000}, Access{}},
}

// buildBlameCases returns a library of them all, and the addresses of its labels.
func buildBlameCases(t testing.TB) (path string, labels map[string]uint64) {
	var source strings.Builder
	for i, c := range blameCases {
		code := strings.NewReplacer("blamed", fmt.Sprint("blamed", i), "sampled", fmt.Sprint("sampled", i)).Replace(c.code)
		fmt.Fprintf(&source, ".cfi_startproc; %s; ret; .cfi_endproc\n", code)
	}
	path = filepath.Join(t.TempDir(), "cases.s")
	check(t, os.WriteFile(path, []byte(source.String()), 0o666))
	path = compile(t, "gcc -shared -nostdlib -Wl,-z,noexecstack", path)
	f, err := elf.Open(path)
	check(t, err)
	defer f.Close()
	symbols, err := f.Symbols()
	check(t, err)
	labels = map[string]uint64{}
	for _, s := range symbols {
		labels[s.Name] = s.Value
	}
	return path, labels
}

func TestBlame(t *testing.T) {
	t.Parallel()
	const bias = 0x7f00_0000_0000
	path, labels := buildBlameCases(t)
	code := open(t, path)
	for i, c := range blameCases {
		registers := someRegisters
		for r, value := range c.registers {
			registers[r] = value
		}
		c.want.At = bias + labels[fmt.Sprint("blamed", i)]
		if got := code.Recover(bias+labels[fmt.Sprint("sampled", i)], bias, &registers); got != c.want {
			t.Errorf("%s:\n got %+v\nwant %+v", c.name, got, c.want)
		}
	}
	if got := code.Recover(5, bias, &someRegisters); got != (Access{At: 5}) {
		t.Errorf("outside the code: got %+v", got)
	}
	if mnemonic, size := code.Describe(labels["blamed0"]); mnemonic != "addsd" || size != 8 {
		t.Errorf("got %s of %d bytes, want addsd of 8", mnemonic, size)
	}
}

func TestOpenNamesTheCause(t *testing.T) {
	t.Parallel()
	path, _ := buildBlameCases(t)
	library, err := os.ReadFile(path)
	check(t, err)
	const machineOffset = 18
	foreign := slices.Clone(library)
	le.PutUint16(foreign[machineOffset:], uint16(elf.EM_AARCH64))
	for cause, contents := range map[string][]byte{
		"another processor (EM_AARCH64": foreign, "not ELF": []byte("#!/bin/sh\n"), "damaged": library[:len(library)/2],
	} {
		check(t, os.WriteFile(path, contents, 0o666))
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

// FuzzDecode holds that an instruction is decided by its own bytes, and all of them.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"\x48\x8b\x44\xc7\x08", "\xc5\xfb\x10\x0c\xc6", "\x62\xf1\xfd\x48\x58\x47\x01", "\xf3\x48\xa5"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		length, in := parse(code, 0x1000).length, decode(code, 0x1000)
		if length == 0 {
			if !in.barrier || in.accesses {
				t.Errorf("no instruction, and yet %+v", in)
			}
		} else if alone := decode(code[:length], 0x1000); alone != in {
			t.Errorf("got %+v, and without what follows %+v", in, alone)
		} else if length > maxLength || parse(code[:length-1], 0x1000).length != 0 {
			t.Errorf("the length cannot be %d", length)
		}
	})
}

// FuzzRecover overwrites part of a real library. Any address is allowed, but the answer must come, and hold together.
func FuzzRecover(f *testing.F) {
	path, labels := buildBlameCases(f)
	library, err := os.ReadFile(path)
	check(f, err)
	parsed, err := elf.NewFile(bytes.NewReader(library))
	check(f, err)
	for _, s := range parsed.Sections {
		f.Add(uint32(s.Offset), []byte{0xff, 0xff, 0xff, 0x7f})
		f.Add(uint32(s.Offset+s.FileSize/2), []byte{0xeb, 0xfe})
	}
	f.Fuzz(func(t *testing.T, offset uint32, damage []byte) {
		data := slices.Clone(library)
		copy(data[offset%uint32(len(data)):], damage)
		file, err := newFile(bytes.NewReader(data))
		if err != nil {
			return
		}
		code := newCode(file)
		registers := someRegisters
		for r := range registers {
			registers[r] >>= 20 // as addresses are
		}
		for _, ip := range labels {
			access := code.Recover(ip, 0, &registers)
			if mnemonic, _ := code.Describe(access.At); access.Found && (mnemonic == "" || access.Distance > maxDistance) ||
				!access.Found && access != (Access{At: access.At}) || access != code.Recover(ip, 0, &registers) {
				t.Errorf("at %#x: %+v, which is %q", ip, access, mnemonic)
			}
		}
	})
}
