package symbol

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const callsSources = " testdata/calls.c testdata/calls_other.c"

// Many test functions have the same code. Folded into one, they would share its name and lines.
const linkTimeOptimised = " -flto -fno-ipa-icf"

var callsFrames = expected{
	1: {"plain@calls.c:plain"},
	2: {"in_header@recorder.h:in_header", "middle@calls.c:middle", "nested@calls.c:nested"},
	3: {"cloned@calls.c:cloned"},
	4: {"split@calls.c:split"},
	5: {"in_header@recorder.h:in_header", "other_unit@calls_other.c:other_unit"},
}

func TestC(t *testing.T) {
	forEach(t, []string{
		"gcc -g -O0",
		"gcc -gdwarf-5 -O3 -fPIE -pie",
		"gcc -gdwarf-4 -O3 -fno-PIE -no-pie",
		"gcc -gdwarf-3 -O2",
		"gcc -g -gdwarf64 -O2",
		"gcc -g1 -O2",
		"gcc -g -O2 -gz=zlib",
		"gcc -g -O2 -gz=zlib-gnu",
		"gcc -g -O2" + linkTimeOptimised,
		"gcc -gdwarf-5 -O2 -ffunction-sections -Wl,--gc-sections",
		"gcc -gdwarf-4 -O2 -ffunction-sections -Wl,--gc-sections",
	}, func(t *testing.T, compiler string) {
		execute(t, compile(t, compiler+callsSources)).expect(t, callsFrames)
	})
}

// clang numbers strings, addresses and ranges through index tables, and lists absolute file names.
func TestClang(t *testing.T) {
	t.Parallel()
	found, _ := filepath.Glob("/usr/bin/clang-[0-9]*")
	if len(found) == 0 {
		t.Skip("needs clang")
	}
	sources, err := filepath.Abs("testdata")
	check(t, err)
	compiler := found[0] + " -gdwarf-5 -O2"
	execute(t, compile(t, compiler, "-fdebug-compilation-dir=/elsewhere",
		filepath.Join(sources, "calls.c"), filepath.Join(sources, "calls_other.c"))).expect(t, callsFrames)
	execute(t, compileTail(t, compiler)).expect(t, expected{1: tailFrames[1], 3: tailFrames[3]})
}

func TestSharedLibrary(t *testing.T) {
	t.Parallel()
	library := compile(t, "gcc -g -O3 -shared -fPIC"+callsSources)
	p := execute(t, compile(t, "gcc", library))
	p.expect(t, callsFrames)

	// Stripped, the library has names only for what it exports. The static function and the cold
	// piece must not take the name of a neighbour.
	run(t, "strip", library)
	p.expect(t, expected{1: {"plain"}, 2: {"nested"}, 3: nil, 4: nil, 5: {"other_unit"}})
}

func TestWithoutDWARF(t *testing.T) {
	t.Parallel()
	path := compile(t, "gcc -O3"+callsSources)
	symbols := run(t, "nm", path)
	if !strings.Contains(symbols, "split.cold") || !strings.Contains(symbols, "cloned.") {
		t.Errorf("the compiler made no cold piece or no clone to test with:\n%s", symbols)
	}
	execute(t, path).expect(t, callsFrames.symbolsOnly())
}

func TestSplitDWARF(t *testing.T) {
	forEach(t, []string{"gcc -gdwarf-4", "gcc -gdwarf-5"}, func(t *testing.T, compiler string) {
		execute(t, compile(t, compiler+" -O2 -gsplit-dwarf"+callsSources)).expect(t, callsFrames.symbolsAndLines())
	})
}

var cppFrames = expected{
	1:  {"ns::Solver<double>::exchange@names.cpp:exchange"},
	2:  {"ns::Solver<double>::step@names.cpp:step", "main@names.cpp:main_step"},
	3:  {"ns::Solver<double>::Halo::Halo@names.cpp:constructor"},
	4:  {"ns::local@names.cpp:local"},
	5:  {"ns::local_inlined@names.cpp:local_inlined", "main@names.cpp:main_local"},
	6:  {"ns::generic<int>@names.cpp:generic"},
	7:  {"ns::lambdas::{lambda}::operator()@names.cpp:outlined_lambda"},
	8:  {"ns::lambdas::{lambda}::operator()@names.cpp:inlined_lambda", "ns::lambdas@names.cpp:lambdas"},
	9:  {"(anonymous namespace)::Hidden::run@names.cpp:hidden"},
	10: {"main@names.cpp:main_binding"},
	11: {"MPI::Comm::Outlined@names.cpp:binding"},
	12: {
		"Callback::operator()@names.cpp:callback", "boost::mpi::apply<Callback>@names.cpp:apply",
		"main@names.cpp:main_apply",
	},
}

func TestCPlusPlus(t *testing.T) {
	forEach(t, []string{"-g -O0", "-g -O2", "-gdwarf-4 -O2", "-g -O2" + linkTimeOptimised}, func(t *testing.T, flags string) {
		execute(t, compile(t, "g++ testdata/names.cpp "+flags)).expect(t, cppFrames)
	})
}

func TestCPlusPlusWithLittleDWARF(t *testing.T) {
	t.Parallel()
	p := execute(t, compile(t, "g++ -g1 -O2 testdata/names.cpp"))
	p.expect(t, expected{1: cppFrames[1], 4: cppFrames[4], 7: cppFrames[7], 9: cppFrames[9], 10: cppFrames[10]})
	run(t, "strip", "--strip-debug", p.Path)
	p.expect(t, cppFrames.symbolsOnly())
}

func TestFortran(t *testing.T) {
	forEach(t, []string{"-O0", "-O2 -fno-inline"}, func(t *testing.T, flags string) {
		p := execute(t, compile(t, "gfortran -g testdata/names.f90 "+flags, "-J", t.TempDir()))
		want := expected{
			1: {"halo::exchange@names.f90:exchange"},
			2: {"free_standing@names.f90:free_standing"},
			3: {"heat@names.f90:heat"},
			4: {"heat::contained@names.f90:contained"},
			5: {"halo::finish@names.f90:finish"},
		}
		if flags != "-O0" {
			want[5] = append(want[5], "heat@names.f90:heat_finish")
		}
		p.expect(t, want)
		run(t, "strip", "--strip-debug", p.Path)
		p.expect(t, expected{1: {"halo::exchange"}, 2: {"free_standing_"}})
	})
}

func TestInlinedFortran(t *testing.T) {
	t.Parallel()
	p := execute(t, compile(t, "gfortran -g -O3 testdata/names.f90 -J", t.TempDir()))
	table := p.open(t)
	for id, descriptions := range (expected{
		1: {"halo::exchange@names.f90:exchange", "heat@names.f90:heat_exchange"},
		4: {"heat::contained@names.f90:contained", "heat@names.f90:heat_contained"},
	}) {
		// The program may itself be inlined into the C main that gfortran generates.
		got, want := table.Call(p.returns[id], "MPI_Barrier"), parseFrames(t, descriptions)
		if len(got) < len(want) || !slices.Equal(got[:len(want)], want) {
			t.Errorf("call %d:\n got %v\nwant %v", id, got, want)
		}
	}
}

func TestOpenMPRegionTakesItsFunctionsName(t *testing.T) {
	forEach(t, []string{"gcc -O0", "g++ -O2"}, func(t *testing.T, compiler string) {
		execute(t, compile(t, compiler+" -g -fopenmp testdata/openmp.c")).
			expect(t, expected{1: {"main@openmp.c:parallel"}})
	})
}

func TestAddressesOutsideCode(t *testing.T) {
	t.Parallel()
	table := execute(t, compile(t, "gcc -g -ffunction-sections -Wl,--gc-sections"+callsSources)).open(t)
	for _, address := range []uint64{0, 1, 64, 1 << 40, 1<<64 - 1} {
		if frames := table.Call(address, "MPI_Barrier"); len(frames) > 0 {
			t.Errorf("address %#x: got %v, want nothing", address, frames)
		}
	}
}

func TestOnlyNeededUnitsAreParsed(t *testing.T) {
	t.Parallel()
	p := execute(t, compile(t, "gcc -g -O2"+callsSources))
	table := p.open(t)
	table.Call(p.returns[1], "MPI_Barrier")
	needed, other := table.debug.units[0], table.debug.units[1]
	first := *needed
	table.Call(p.returns[2], "MPI_Barrier")
	if first.scopes == nil || first.lines == nil || *needed != first {
		t.Error("the unit of the calls was not parsed exactly once")
	}
	if other.scopes != nil || other.lines != nil {
		t.Error("a unit without a call was parsed")
	}
}

func TestEveryInstructionAgreesWithAddr2line(t *testing.T) {
	t.Parallel()
	p := execute(t, compile(t, "gcc -gdwarf-4 -O2"+callsSources))
	table := p.open(t)
	command := []string{"addr2line", "--addresses", "--functions", "--inlines", "-e", p.Path}
	for _, symbol := range []string{"plain", "nested", "split", "main"} {
		s := table.symbols.named(symbol)[0]
		for pc := s.Value; pc < s.Value+s.Size; pc++ {
			command = append(command, fmt.Sprintf("%#x", pc))
		}
	}
	for _, answer := range strings.Split("\n"+run(t, command...), "\n0x")[1:] {
		lines := strings.Split(strings.TrimSpace(answer), "\n")
		var pc uint64
		_, err := fmt.Sscanf(lines[0], "%x", &pc)
		check(t, err)
		var got, want []string
		for _, line := range lines[1:] {
			want = append(want, strings.Split(line, " (discriminator")[0])
		}
		for _, f := range table.Call(pc+1, "") {
			got = append(got, f.Function, fmt.Sprintf("%s:%d", f.File, f.Line))
		}
		if !slices.Equal(got, want) {
			t.Errorf("address %#x: got %v, addr2line says %v", pc, got, want)
		}
	}
}

// BenchmarkLargeLibrary is the work at the end of a job: open a library and name 200 calls in it.
func BenchmarkLargeLibrary(b *testing.B) {
	found, _ := filepath.Glob("/usr/lib/*/liblammps.so.0")
	if len(found) == 0 {
		b.Skip("needs LAMMPS")
	}
	module := identify(b, found[0])
	for b.Loop() {
		table, err := Open(module, Options{})
		check(b, err)
		text := table.files[0].Section(".text")
		for i := range uint64(200) {
			table.Call(text.Addr+text.Size*i/200, "MPI_Send")
		}
		check(b, table.Close())
	}
}
