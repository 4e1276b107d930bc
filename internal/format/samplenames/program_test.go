package samplenames

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
	"github.com/rankscope/rankscope/internal/symbol"
	"github.com/rankscope/rankscope/internal/trace"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t testing.TB, command ...string) string {
	t.Helper()
	if _, err := exec.LookPath(command[0]); err != nil || runtime.GOOS != "linux" {
		t.Skipf("needs %s for Linux", command[0])
	}
	return mpitest.Command{Args: command}.Run(t).MustSucceed(t).Stdout
}

// program has run, and said where things were. Its addresses are placed as a sampler would place them.
type program struct {
	t       testing.TB
	path    string // of the file that has the source's code
	source  []string
	shown   map[int][]uint64
	modules []loaded
	namer   *Namer
}

type loaded struct {
	layout *symbol.Layout
	bias   uint64
}

// execute builds a source with a compiler's command line. With -shared, even main is in the library.
func execute(t testing.TB, commandLine, source string) *program {
	t.Helper()
	dir := t.TempDir()
	p := &program{t: t, path: filepath.Join(dir, "app"), shown: map[int][]uint64{}, namer: New()}
	t.Cleanup(p.namer.Close)
	text, err := os.ReadFile("testdata/" + source)
	check(t, err)
	p.source = strings.Split(string(text), "\n")

	witness, app := filepath.Join(dir, "witness.o"), p.path
	run(t, "gcc", "-c", "-fPIC", "-o", witness, "testdata/witness.c")
	compile := append(strings.Fields(commandLine), "testdata/"+source, "-o")
	if compile[0] == "gfortran" {
		compile = slices.Insert(compile, 1, "-J", dir)
	}
	if slices.Contains(compile, "-shared") {
		p.path = filepath.Join(dir, "libapp.so")
		run(t, append(compile, p.path)...)
		run(t, "gcc", "-o", app, witness, p.path)
	} else {
		run(t, append(compile, app, witness)...)
	}
	for line := range strings.Lines(run(t, app)) {
		p.read(strings.Fields(line))
	}
	return p
}

func (p *program) read(words []string) {
	number := func(text string, base int) uint64 {
		n, err := strconv.ParseUint(text, base, 64)
		check(p.t, err)
		return n
	}
	if words[0] == "show" {
		id := int(number(words[1], 10))
		for _, address := range words[2:] {
			p.shown[id] = append(p.shown[id], number(address, 0))
		}
	} else if len(words) == 6 && words[1] == "r-xp" && isFile(words[5]) {
		layout, err := symbol.OpenLayout(words[5])
		check(p.t, err)
		p.t.Cleanup(func() { layout.Close() })
		start, _, _ := strings.Cut(words[0], "-")
		bias, ok := layout.Bias(number(start, 16), number(words[2], 16))
		if !ok {
			p.t.Fatalf("no bias for %v", words)
		}
		p.modules = append(p.modules, loaded{layout, bias})
	}
}

// place returns the module of a run-time address, and the ELF address.
func (p *program) place(address uint64) (*symbol.Layout, uint64) {
	for _, m := range p.modules {
		if low, high := m.layout.Extent(); low <= address-m.bias && address-m.bias < high {
			return m.layout, address - m.bias
		}
	}
	p.t.Fatalf("%#x is in no module", address)
	return nil, 0
}

// marker gives a frame's line by the name in its comment, as "function@name".
func (p *program) marker(f trace.Frame) string {
	if f.Line == 0 {
		return f.Function
	}
	if strings.Contains(f.File, "testdata/names.") && f.Line <= len(p.source) {
		if _, name, found := strings.Cut(p.source[f.Line-1], " @"); found {
			return f.Function + "@" + name
		}
	}
	return fmt.Sprintf("%s@%s:%d", f.Function, f.File, f.Line)
}

// element names what was shown: the variable with indices as its language writes them, its size, and its declaration.
func (p *program) element(id int) string {
	layout, address := p.place(p.shown[id][0])
	object, found := layout.ObjectAt(address)
	if !found {
		return "nothing"
	}
	members, _ := p.namer.Statics(layout.Module(), object)
	for _, m := range members {
		v, offset := m.Variable, address-object.Start-m.Offset
		if offset >= uint64(v.Bytes) {
			continue
		}
		indices := v.Shape.Indices(nil, offset)
		if v.Shape.Fortran {
			v.Name += strings.NewReplacer("[", "(", " ", ",", "]", ")").Replace(fmt.Sprint(indices))
		} else if slices.Reverse(indices); indices != nil {
			v.Name += strings.ReplaceAll(fmt.Sprint(indices), " ", "][")
		}
		return strings.TrimSpace(fmt.Sprintf("%s, %d bytes %s", v.Name, v.Bytes, p.marker(v.Frame)))
	}
	return "padding"
}

func (p *program) allocation(id int) string {
	var stack []Return
	for _, address := range p.shown[id] {
		layout, address := p.place(address)
		stack = append(stack, Return{layout.Module(), address})
	}
	frame, _ := p.namer.Allocation(stack)
	return p.marker(frame)
}

func (p *program) instruction(id int) (trace.Instruction, bool) {
	layout, address := p.place(p.shown[id][0])
	return p.namer.Instruction(layout.Module(), address)
}

// Ids from here on are the marks of allocations.
const firstAllocation = 20

func (p *program) expect(want map[int]string) {
	p.t.Helper()
	for id, want := range want {
		describe := p.element
		if id >= firstAllocation {
			describe = p.allocation
		}
		if got := describe(id); got != want {
			p.t.Errorf("%d: got %q, want %q", id, got, want)
		}
	}
}

// forEach runs a parallel subtest for each build of a source. Those after the first few are left to make test-all.
func forEach(t *testing.T, source string, few int, builds []string, test func(p *program, build string)) {
	t.Parallel()
	if !mpitest.HasConda() {
		builds = builds[:few]
	}
	for _, build := range builds {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			test(execute(t, build, source), build)
		})
	}
}
