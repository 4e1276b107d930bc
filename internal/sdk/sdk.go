// Package sdk writes the headers and libraries with which a program marks its own regions.
//
// The libraries are thin: each turns a public interface into calls of the probe's entry.h. files/ is copied as it is,
// c/ has the libraries' sources and fortran/ those that need the user's Fortran compiler.
package sdk

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/probe"
)

//go:embed c files fortran
var embedded embed.FS

// libraries lists the shared libraries, with their sources in c/.
var libraries = map[string][]string{
	"librankscope.so": {"rankscope.c", "functions.c"},
	"libgptl.so":      {"gptl.c", "gptl_fortran.c", "functions.c"},
	"libmitos.so":     {"mitos.c", "mitos_output.c", "mitos_symbols.c"},
}

// Options says how to build an SDK.
type Options struct {
	Fortran string // the Fortran compiler's command; "" takes the first that works, or none
	Say     func(string)
}

// Write puts an SDK into a folder, or renews the one that is there. It returns the Fortran compiler that it used, or "".
func Write(dir string, o Options) (fortran string, err error) {
	if dir, err = portable.Abs(dir); err != nil {
		return "", err
	}
	if strings.Contains(dir, "$") {
		return "", fmt.Errorf("%s cannot hold libraries: the loader gives $ a meaning of its own. Choose another folder", dir)
	}
	compiler, err := probe.Compiler()
	if err != nil {
		return "", errors.New("no C compiler (gcc, cc or clang) is on PATH to build the libraries with")
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	// Files are built beside their places and renamed, since a running job may have the old ones loaded.
	work, err := os.MkdirTemp(dir, ".build-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	if err := os.CopyFS(work, embedded); err != nil {
		return "", err
	}
	if fortran, err = buildFortran(work, o.Fortran); err != nil {
		return "", err
	}
	if err := buildLibraries(work, dir, compiler, o.Say); err != nil {
		return "", err
	}
	return fortran, install(filepath.Join(work, "files"), dir)
}

// buildLibraries gives each its whole path for a name, which is what a program then asks the loader for. The probe
// is only their dependency: on a link line it would satisfy the program's MPI calls, and the linker would drop MPI.
func buildLibraries(work, dir, compiler string, say func(string)) error {
	built, err := probe.Library(say)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(built)
	if err != nil {
		return err
	}
	lib := filepath.Join("files", "lib")
	if err := errors.Join(os.WriteFile(filepath.Join(work, lib, probe.Soname), data, 0o777),
		os.WriteFile(filepath.Join(work, "c", "entry.h"), []byte(probe.EntryHeader), 0o666)); err != nil {
		return err
	}
	for name, sources := range libraries {
		command := []string{compiler, "-std=gnu11", "-D_GNU_SOURCE", "-O2", "-fPIC", "-fno-plt", "-shared", "-Ifiles/include", "-o", filepath.Join(lib, name),
			"-Wl,-z,defs", "-Wl,-Bsymbolic-functions", "-Wl,-rpath,$ORIGIN", "-Xlinker", "-soname=" + filepath.Join(dir, "lib", name)}
		for _, source := range sources {
			command = append(command, filepath.Join("c", source))
		}
		if err := runIn(work, append(command, filepath.Join(lib, probe.Soname), "-ldl")...); err != nil {
			return fmt.Errorf("cannot build %s: %w", name, err)
		}
	}
	return nil
}

func runIn(dir string, args ...string) error {
	command := exec.Command(args[0], args[1:]...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err == nil {
		return nil
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	cause := lines[max(0, slices.IndexFunc(lines, func(line string) bool { return strings.Contains(strings.ToLower(line), "error") }))]
	return errors.New(strings.TrimSuffix(fmt.Sprintf("%s: %v: %s", args[0], err, cause), ": "))
}

// install replaces files only in a folder that has our probe, so that it never overwrites a real GPTL.
func install(from, to string) error {
	mark := filepath.Join("lib", probe.Soname)
	names := []string{mark}
	err := fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != mark {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	taken := func(name string) bool { _, err := os.Lstat(filepath.Join(to, name)); return err == nil }
	if i := slices.IndexFunc(names, taken); i > 0 {
		return fmt.Errorf("%s is not from rankscope, and would be overwritten. Choose another folder", filepath.Join(to, names[i]))
	}
	for _, name := range names {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o777); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}
