package mpitest

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// CC returns the command line of the C compiler, which finds this library's mpi.h. It needs Env.
func (m MPI) CC(args ...string) []string { return append([]string{m.cc}, args...) }

// Compile builds a C, C++ or Fortran source, told apart by extension, into a temporary folder and returns the
// program's path. The flags follow the source, so they may name more sources and libraries.
func (m MPI) Compile(t testing.TB, source string, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	extension := filepath.Ext(source)
	program := filepath.Join(dir, strings.TrimSuffix(filepath.Base(source), extension))
	var compiler []string
	switch strings.ToLower(extension) {
	case ".c":
		compiler = m.CC()
	case ".cc", ".cpp":
		compiler = []string{m.cxx}
	case ".f", ".f90":
		if !m.Fortran {
			t.Fatalf("%s has no Fortran bindings for %s", m.Name, source)
		}
		compiler = []string{m.fortran, "-J", dir}
	default:
		t.Fatalf("no compiler for %s", source)
	}
	args := slices.Concat(compiler, []string{"-o", program, source}, flags, m.linkFlags)
	Command{Args: args, Env: m.Env()}.Run(t).MustSucceed(t)
	return program
}
