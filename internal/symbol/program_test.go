package symbol

import (
	"debug/elf"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

// scratch holds what several tests share.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "symbol"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func need(t testing.TB, tool string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs a toolchain that makes ELF files")
	}
	if _, err := exec.LookPath(tool); err != nil {
		t.Skipf("needs %s", tool)
	}
}

func run(t testing.TB, command ...string) string {
	t.Helper()
	need(t, command[0])
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, output)
	}
	return string(output)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func move(t testing.TB, from, to string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(to), 0o777))
	check(t, os.Rename(from, to))
}

var buildRecorder = sync.OnceValues(func() (string, error) {
	library := filepath.Join(scratch, "librecorder.so")
	output, err := exec.Command("gcc", "-shared", "-fPIC", "-o", library, "testdata/recorder.c", "-ldl").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building the recorder: %w\n%s", err, output)
	}
	return library, nil
})

// compile runs a compiler's command line, links in the recorder and returns the output's path.
func compile(t testing.TB, commandLine string, more ...string) string {
	t.Helper()
	need(t, "gcc")
	recorder, err := buildRecorder()
	check(t, err)
	output := filepath.Join(t.TempDir(), "app")
	run(t, slices.Concat(strings.Fields(commandLine), more, []string{"-o", output, recorder})...)
	return output
}

// program is a module that has run, with the return address of each call by its id.
type program struct {
	Module
	returns map[int]uint64
}

func execute(t testing.TB, path string) program {
	t.Helper()
	p := program{returns: map[int]uint64{}}
	for line := range strings.Lines(run(t, path)) {
		var id int
		var address uint64
		_, err := fmt.Sscan(line, &id, &address, &path)
		check(t, err)
		p.returns[id] = address
	}
	p.Module = identify(t, path)
	return p
}

func identify(t testing.TB, path string) Module {
	t.Helper()
	stat, err := os.Stat(path)
	check(t, err)
	m := Module{Path: path, Size: stat.Size(), ModTime: stat.ModTime().UnixNano()}
	f, err := elf.Open(path)
	check(t, err)
	defer f.Close()
	if s := f.Section(".note.gnu.build-id"); s != nil {
		note, err := s.Data()
		check(t, err)
		m.BuildID = hex.EncodeToString(note[16:])
	}
	return m
}

// markers maps the names in the test programs' marker comments to their places.
var markers = sync.OnceValue(func() map[string]Frame {
	places := map[string]Frame{}
	marker := regexp.MustCompile(`(?://|!) @(\w+)$`)
	dir, _ := filepath.Abs("testdata")
	files, _ := filepath.Glob(filepath.Join(dir, "*.*"))
	for _, file := range files {
		source, _ := os.ReadFile(file)
		for i, line := range strings.Split(string(source), "\n") {
			if m := marker.FindStringSubmatch(line); m != nil {
				places[filepath.Base(file)+":"+m[1]] = Frame{File: file, Line: i + 1}
			}
		}
	}
	return places
})

// expected lists the frames of each call id, as "function@file:marker" or just "function".
type expected map[int][]string

func parseFrames(t testing.TB, descriptions []string) []Frame {
	t.Helper()
	var frames []Frame
	for _, description := range descriptions {
		function, marker, hasPlace := strings.Cut(description, "@")
		frame, found := markers()[marker]
		if hasPlace && !found {
			t.Fatalf("no marker %s", marker)
		}
		frame.Function = function
		frames = append(frames, frame)
	}
	return frames
}

// edited returns e with each call's frames rewritten.
func (e expected) edited(edit func(innermost, outermost string) string) expected {
	result := expected{}
	for id, frames := range e {
		result[id] = []string{edit(frames[0], frames[len(frames)-1])}
	}
	return result
}

// symbolsOnly is what a symbol table can tell of e.
func (e expected) symbolsOnly() expected {
	return e.edited(func(_, outermost string) string { return strings.Split(outermost, "@")[0] })
}

// symbolsAndLines is what a symbol table and a line table can tell of e.
func (e expected) symbolsAndLines() expected {
	return e.edited(func(innermost, outermost string) string {
		return strings.Split(outermost, "@")[0] + "@" + strings.Split(innermost, "@")[1]
	})
}

func (p program) open(t testing.TB, debugDirs ...string) *Table {
	t.Helper()
	table, err := Open(p.Module, Options{DebugDirs: append([]string{}, debugDirs...)})
	check(t, err)
	t.Cleanup(func() { check(t, table.Close()) })
	return table
}

func (p program) expect(t *testing.T, want expected, debugDirs ...string) {
	t.Helper()
	table := p.open(t, debugDirs...)
	for id, descriptions := range want {
		address, called := p.returns[id]
		if !called {
			t.Fatalf("the program made no call %d", id)
		}
		if got, want := table.Call(address, "MPI_Barrier"), parseFrames(t, descriptions); !slices.Equal(got, want) {
			t.Errorf("call %d:\n got %v\nwant %v", id, got, want)
		}
	}
}

// forEach runs a parallel subtest for each variant of a command line.
func forEach(t *testing.T, variants []string, test func(t *testing.T, variant string)) {
	t.Parallel()
	for _, variant := range variants {
		t.Run(variant, func(t *testing.T) {
			t.Parallel()
			test(t, variant)
		})
	}
}
