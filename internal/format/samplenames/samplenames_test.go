package samplenames

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/symbol"
)

func TestC(t *testing.T) {
	forEach(t, "names.c", 6, []string{
		"gcc -g -O2 -fPIE -pie", "gcc -g -fno-PIE -no-pie", "gcc -gdwarf-4 -O2 -fPIC -shared",
		"clang -g -O2 -fPIC -shared", "clang -g -O0", "gcc -g -O2 -flto",
		"clang -gdwarf-4 -O2 -fno-PIE -no-pie", "clang -gdwarf-4", "gcc -g -O3 -O0 -gz", "gcc -g -Og -fcommon", "gcc -g -O2 -fuse-ld=gold",
		"gcc -g -O2 -mcmodel=medium -mlarge-data-threshold=100", "gcc -g -O2 -Wl,-z,noseparate-code", "clang -g -O2 -fno-omit-frame-pointer",
	}, func(p *program, build string) {
		p.expect(map[int]string{
			1:  "matrix[4][9], 12000 bytes @matrix",
			2:  "primes[3], 16 bytes @primes",
			3:  "rows[2][1][6], 420 bytes @rows",
			4:  "cells[7], 160 bytes @cells",
			5:  "counter, 8 bytes @counter",
			6:  "history[9], 32 bytes remember@history",
			21: "allocate_fields@pressure",
			22: "allocate_fields@density",
		})
		in, sure := p.instruction(7)
		unoptimised := strings.Contains(build, "-O0") || !strings.Contains(build, "-O")
		if !sure || p.marker(in.Frame) != "store@store" || in.Frame.Module != p.path || in.Unoptimised != unoptimised {
			p.t.Errorf("got %+v, sure %t", in, sure)
		}
		if !unoptimised && !strings.Contains(build, "frame-pointer") && runtime.GOARCH == "amd64" && (in.Mnemonic != "mov" || in.Bytes != 8) {
			p.t.Errorf("got %s of %d bytes, want mov of 8", in.Mnemonic, in.Bytes)
		}
	})
}

func TestCPlusPlus(t *testing.T) {
	forEach(t, "names.cc", 1, []string{"g++ -g -O2", "g++ -gdwarf-4 -fPIC -shared", "clang++ -g -O2", "clang++ -g"}, func(p *program, build string) {
		want := map[int]string{
			1:  "mesh::nodes[11][2], 480 bytes @nodes",
			2:  "mesh::Table::slots[5], 32 bytes @slots",
			3:  "weights[5][1], 96 bytes @weights",
			4:  "entries[3], 40 bytes cache@entries",
			21: "main@field",
			22: "main@owned",
			23: "main@plain",
		}
		if strings.HasPrefix(build, "clang") { // it gives a member's line in the class, and no name for a function that was inlined
			want[2] = "mesh::Table::slots[5], 32 bytes @member"
			if strings.Contains(build, "-O2") {
				want[4] = "entries[3], 40 bytes @entries"
			}
		}
		p.expect(want)
	})
}

func TestFortran(t *testing.T) {
	forEach(t, "names.f90", 2, []string{
		"gfortran -g -O2 -fPIE -pie", "gfortran -g -fPIC -shared", "gfortran -gdwarf-4 -O3 -fno-PIE -no-pie", "gfortran -g -O2 -flto",
	}, func(p *program, build string) {
		want := map[int]string{
			1:  "fields::u(3,150), 160000 bytes @u",
			2:  "fields::halo(-1,3,2), 512 bytes @halo",
			3:  "fields::labels(4), 60 bytes @labels",
			4:  "steps in /state/, 4 bytes @steps",
			5:  "flags in /state/(3), 12 bytes @steps",
			6:  "grid in /state/(7,12), 1600 bytes @grid",
			7:  "work in blank common(50), 200 bytes @work",
			8:  "kept(2,5), 576 bytes whole@kept",
			21: "names@allocate",
		}
		if strings.Contains(build, "-flto") { // it leaves out where the members of common blocks are
			want[4], want[5], want[6], want[7] = "state_, 1616 bytes", "state_, 1616 bytes", "state_, 1616 bytes", "blank common, 200 bytes"
		}
		p.expect(want)
	})
}

func TestWithoutDebugInformation(t *testing.T) {
	t.Parallel()
	p := execute(t, "gcc -O2", "names.c")
	p.expect(map[int]string{1: "matrix, 12000 bytes", 2: "primes, 16 bytes", 6: "history, 32 bytes", 22: "allocate_fields"})
	if in, sure := p.instruction(7); !sure || p.marker(in.Frame) != "store" || in.Unoptimised {
		t.Errorf("got %+v, sure %t", in, sure)
	}
	execute(t, "gfortran -O2", "names.f90").expect(map[int]string{
		1: "fields::u, 160000 bytes", 6: "state_, 1616 bytes", 7: "blank common, 200 bytes", 8: "kept, 576 bytes",
	})
	// A stripped library still has what it exports.
	execute(t, "gcc -O2 -s -fPIC -shared", "names.c").expect(map[int]string{1: "matrix, 12000 bytes", 3: "nothing"})
}

// The other build has its variables and lines elsewhere, so any answer from it would be wrong.
func TestRebuiltOrRemovedProgram(t *testing.T) {
	t.Parallel()
	p := execute(t, "gcc -g -O2", "names.c")
	p.element(1) // as when the job ran
	run(t, "gcc", "-g", "-o", p.path, "testdata/witness.c", "testdata/names.c")
	for _, want := range []string{"rebuilt.*run the job again", "put it back"} {
		p.namer = New()
		p.expect(map[int]string{1: "matrix, 12000 bytes", 21: ""})
		if in, sure := p.instruction(7); sure || p.marker(in.Frame) != "" || in.Mnemonic != "" || in.Frame.Module != p.path {
			t.Errorf("got %+v, sure %t", in, sure)
		}
		if problems := p.namer.Problems(); len(problems) != 1 || !regexp.MustCompile(want).MatchString(problems[0]) {
			t.Errorf("got %q, want one problem with %q", problems, want)
		}
		p.namer.Close()
		os.Remove(p.path)
	}
}

func TestWrappersAreToldByName(t *testing.T) {
	for _, name := range strings.Fields("xmalloc safe_calloc PetscMallocA LAMMPS_NS::Memory::create<double> my_alloc alloc_2d Pool::allocate") {
		if !isWrapper(name, false) {
			t.Errorf("%s is not taken for a wrapper", name)
		}
	}
	for _, name := range strings.Fields("main allocate_fields malloc_arrays memory::allocate_fields PairLJCut::allocate setup") {
		if isWrapper(name, false) {
			t.Errorf("%s is taken for a wrapper", name)
		}
	}
	if !isWrapper("new_matrix", true) || isWrapper("new_matrix", false) {
		t.Error("new_matrix is a wrapper just if it returns the block")
	}
}

// FuzzNames overwrites part of a real program. Any names are allowed, but members must lie apart and within their object.
func FuzzNames(f *testing.F) {
	programs := []*program{execute(f, "gcc -g -O2", "names.c"), execute(f, "gfortran -g -O2", "names.f90")}
	var contents [][]byte
	for i, p := range programs {
		data, err := os.ReadFile(p.path)
		check(f, err)
		contents = append(contents, data)
		file, err := elf.NewFile(bytes.NewReader(data))
		check(f, err)
		for _, name := range []string{".debug_info", ".debug_abbrev", ".symtab"} {
			s := file.Section(name)
			for part := range uint64(4) {
				f.Add(uint8(i), uint32(s.Offset+s.FileSize*part/4), []byte{0xff, 0x7f})
			}
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, offset uint32, damage []byte) {
		i := int(choice) % len(programs)
		data, path := slices.Clone(contents[i]), filepath.Join(t.TempDir(), "damaged")
		copy(data[offset%uint32(len(data)):], damage)
		check(t, os.WriteFile(path, data, 0o666))
		layout, err := symbol.OpenLayout(path)
		if err != nil {
			return
		}
		defer layout.Close()
		namer := New()
		defer namer.Close()
		for _, addresses := range programs[i].shown {
			address := addresses[0] - programs[i].modules[0].bias
			namer.Instruction(layout.Module(), address)
			namer.Allocation([]Return{{layout.Module(), address}})
			object, found := layout.ObjectAt(address)
			if !found {
				continue
			}
			members, _ := namer.Statics(layout.Module(), object)
			end := uint64(0)
			for _, m := range members {
				if m.Offset < end || m.Variable.Name == "" {
					t.Errorf("%+v has the members %+v", object, members)
				}
				end = m.Offset + uint64(m.Variable.Bytes)
			}
			if end == 0 || end > object.Size {
				t.Errorf("%+v has the members %+v", object, members)
			}
		}
	})
}
