package e2e

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/mpitest"
)

// siteMarker is a comment that names the function called on its line, and the calls over all ranks.
var siteMarker = regexp.MustCompile(`(?://|!) site: (MPI_\w+) (\d+)$`)

// checkMarkedSites demands a site for every marker in the source.
func checkMarkedSites(t *testing.T, source string, sites []siteRow) {
	t.Helper()
	text, err := os.ReadFile(source)
	if err != nil {
		t.Fatal(err)
	}
	markers := 0
	for i, line := range strings.Split(string(text), "\n") {
		marker := siteMarker.FindStringSubmatch(line)
		if marker == nil {
			continue
		}
		markers++
		ofFunction := slices.DeleteFunc(slices.Clone(sites), func(site siteRow) bool { return site.Name != marker[1] })
		var calls int64
		for _, site := range ofFunction {
			if site.File == source && site.Line == i+1 {
				calls += site.Calls
			}
		}
		if strconv.FormatInt(calls, 10) != marker[2] {
			t.Errorf("line %d has %d calls of %s, want %s; its sites are %+v", i+1, calls, marker[1], marker[2], ofFunction)
		}
	}
	if markers == 0 {
		t.Errorf("%s marks no site", source)
	}
}

// checkCountsAndSites builds a program for two ranks with and without optimisation.
func checkCountsAndSites(t *testing.T, m mpitest.MPI, name string, compilerFlags ...string) {
	source := countsSource(t, name)
	for _, level := range []string{"O0", "O2"} {
		t.Run(level, func(t *testing.T) {
			program := m.Compile(t, source, append([]string{"-g", "-" + level}, compilerFlags...)...)
			sites := func(t *testing.T, got report, _ mpitest.Result) { checkMarkedSites(t, source, got.Sites) }
			countedJob{ranks: 2, program: []string{program}, also: sites}.check(t, m)
		})
	}
}

func TestCountsAndSitesInC(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) { checkCountsAndSites(t, m, "sites.c") })
}

func TestCountsAndSitesInCXX(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) { checkCountsAndSites(t, m, "c_interface.cc") })
}

func TestCountsAndSitesInCXXBindings(t *testing.T) {
	hasBindings := func(m mpitest.MPI) bool { return m.CXXBindings }
	eachThat(t, hasBindings, func(t *testing.T, m mpitest.MPI) { checkCountsAndSites(t, m, "bindings.cc") })
}

func TestCountsAndSitesInFortran(t *testing.T) {
	hasFortran := func(m mpitest.MPI) bool { return m.Fortran }
	eachThat(t, hasFortran, func(t *testing.T, m mpitest.MPI) {
		// Without interfaces, gfortran objects to MPI_IN_PLACE where another call has an array.
		bindings := map[string]string{"mpif.h": "-fallow-argument-mismatch"}
		if m.FortranModules {
			bindings["mpi"], bindings["mpi_f08"] = "-DUSE_MPI", "-DUSE_MPI_F08"
		}
		for _, name := range slices.Sorted(maps.Keys(bindings)) {
			t.Run(name, func(t *testing.T) { checkCountsAndSites(t, m, "bindings.F90", bindings[name]) })
		}
	})
}

func TestCountsInPython(t *testing.T) {
	hasPython := func(m mpitest.MPI) bool { return m.Python != "" }
	eachThat(t, hasPython, func(t *testing.T, m mpitest.MPI) {
		countedJob{ranks: 2, program: []string{m.Python, countsSource(t, "mpi4py_buffers.py")}}.check(t, m)
	})
}
