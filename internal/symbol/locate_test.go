package symbol

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// separate moves p's DWARF and symbols into a file beside it, and returns that file.
func (p *program) separate(t *testing.T) string {
	debug := filepath.Join(filepath.Dir(p.Path), "app.dbg")
	run(t, "objcopy", "--only-keep-debug", "--compress-debug-sections", p.Path, debug)
	run(t, "objcopy", "--strip-all", "--add-gnu-debuglink="+debug, p.Path)
	p.Module = identify(t, p.Path)
	return debug
}

func (p program) expectOpenError(t *testing.T, cause string) {
	t.Helper()
	_, err := Open(p.Module, Options{})
	if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), p.Path) {
		t.Errorf("got error %v, want one with the path and %q", err, cause)
	}
}

func TestOpenNamesTheCause(t *testing.T) {
	t.Parallel()
	p := execute(t, compile(t, "gcc -g -Wl,--build-id"+callsSources))
	for cause, change := range map[string]func(*Module){
		"rebuilt since the run: its build id":          func(m *Module) { m.BuildID = "abcdef" },
		"rebuilt since the run: its size":              func(m *Module) { m.BuildID, m.Size = "", m.Size+1 },
		"rebuilt since the run: its modification time": func(m *Module) { m.BuildID, m.ModTime = "", m.ModTime+1 },
		"is gone":            func(m *Module) { m.Path += ".removed" },
		"is unreadable":      func(m *Module) { m.Path += strings.Repeat("x", 5000) },
		"is not ELF":         func(m *Module) { m.Path = "testdata/calls.c" },
		"not a regular file": func(m *Module) { m.Path = "testdata" },
	} {
		changed := p
		change(&changed.Module)
		changed.expectOpenError(t, cause)
	}

	// A copy has another time, but its build id shows that it is the same program.
	p.ModTime++
	p.BuildID = strings.ToUpper(p.BuildID)
	p.expect(t, callsFrames)
}

func TestDebugFileByBuildID(t *testing.T) {
	t.Parallel()
	p, root := execute(t, compile(t, "gcc -g -O2 -Wl,--build-id"+callsSources)), t.TempDir()
	debug := filepath.Join(root, ".build-id", p.BuildID[:2], p.BuildID[2:]+".debug")
	move(t, p.separate(t), debug)
	p.expect(t, expected{1: nil})
	p.expect(t, callsFrames, t.TempDir(), root)

	move(t, compile(t, "gcc -g -O0 -Wl,--build-id"+callsSources), p.Path)
	p.expectOpenError(t, "rebuilt")
	p.expect(t, callsFrames, root)

	check(t, os.Remove(p.Path))
	p.expectOpenError(t, "gone")
	p.expect(t, callsFrames, root)
}

func TestDebugFileByLink(t *testing.T) {
	forEach(t, []string{"-Wl,--build-id", "-Wl,--build-id=none"}, func(t *testing.T, flag string) {
		p, root := execute(t, compile(t, "gcc -g -O2 "+flag+callsSources)), t.TempDir()
		debug, dir := p.separate(t), filepath.Dir(p.Path)
		for _, place := range []string{dir, filepath.Join(dir, ".debug"), filepath.Join(root, dir), root} {
			moved := filepath.Join(place, filepath.Base(debug))
			move(t, debug, moved)
			debug = moved
			p.expect(t, callsFrames, root)
		}
		move(t, compile(t, "gcc -g -O0 "+flag+callsSources), debug)
		p.expect(t, expected{1: nil, 2: nil}, root)
	})
}

func TestDWZ(t *testing.T) {
	forEach(t, []string{"-gdwarf-4", "-gdwarf-5"}, func(t *testing.T, flag string) {
		need(t, "dwz")
		p := execute(t, compile(t, "g++ -O2 testdata/names.cpp "+flag))
		twin, root := filepath.Join(t.TempDir(), "twin"), t.TempDir()
		check(t, os.WriteFile(twin, readFile(t, p.Path), 0o666))
		shared := filepath.Join(root, "shared.debug")
		run(t, "dwz", "-m", shared, "-M", "/nowhere/.dwz/shared.debug", p.Path, twin)
		p.Module = identify(t, p.Path)

		// Without the shared file inlined functions may lose their names, but nothing is wrong.
		table := p.open(t)
		for id, descriptions := range cppFrames {
			got, want := table.Call(p.returns[id], ""), parseFrames(t, descriptions)
			if len(got) < len(want) || got[len(got)-1].Function == "" {
				t.Fatalf("call %d: got %v, want %v", id, got, want)
			}
			for i, g := range got[len(got)-len(want):] {
				if w := want[i]; g.Line != w.Line || !strings.HasSuffix(w.File, g.File) ||
					g.Function != "" && g.Function != w.Function {
					t.Errorf("call %d: got %v, want %v", id, g, w)
				}
			}
		}

		move(t, shared, filepath.Join(root, ".dwz", "shared.debug"))
		p.expect(t, cppFrames, root)
	})
}
