// Package mpitest lets tests compile and run programs with each MPI library on the machine.
package mpitest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// CondaVariable names a folder with conda-forge's Open MPI 5 in ompi5/ and MPICH 5 in mpich5/.
const CondaVariable = "RANKSCOPE_TEST_CONDA"

// Family is a binary interface. Libraries of one family agree on handles and constants.
type Family string

const (
	OpenMPI     Family = "openmpi"
	MPICH       Family = "mpich"
	StandardABI Family = "abi"
)

// MPI describes one installation.
type MPI struct {
	Name   string // openmpi4, mpich4, openmpi5, mpich5 or abi
	Family Family

	Fortran        bool   // has mpif.h
	FortranModules bool   // has modules mpi and mpi_f08 that the system's gfortran can read
	CXXBindings    bool   // has namespace MPI
	MPI4           bool   // has all of MPI 4, large counts included; Open MPI 5 has only a part
	Sessions       bool   // has MPI_Session_init
	Python         string // an interpreter whose mpi4py uses this library, or empty

	cc, cxx, fortran string
	linkFlags        []string
	launcher         []string
	settings         []string
}

// HasConda reports whether the long suite, with conda-forge's libraries, was asked for.
func HasConda() bool { return os.Getenv(CondaVariable) != "" }

// All returns Debian's two libraries and, if CondaVariable is set, three more. A missing one fails the test.
func All(t testing.TB) []MPI {
	t.Helper()
	all := debianLibraries()
	if HasConda() {
		all = append(all, condaLibraries(os.Getenv(CondaVariable))...)
	}
	for _, m := range all {
		for _, program := range []string{m.cc, m.launcher[0]} {
			if _, err := exec.LookPath(program); err != nil {
				t.Fatalf("%s is not installed: %v", m.Name, err)
			}
		}
	}
	return all
}

// Each runs test as a subtest for every library.
func Each(t *testing.T, test func(t *testing.T, m MPI)) {
	t.Helper()
	for _, m := range All(t) {
		t.Run(m.Name, func(t *testing.T) { test(t, m) })
	}
}

// debianOpenMPI is version 4 up to Debian 12 and Ubuntu 24.04, and 5 after them.
var debianOpenMPI = sync.OnceValue(func() MPI {
	m := MPI{
		Name: "openmpi4", Family: OpenMPI,
		Fortran: true, FortranModules: true, CXXBindings: true, Python: "/usr/bin/python3",
		cc: "mpicc.openmpi", cxx: "mpicxx.openmpi", fortran: "mpifort.openmpi",
		launcher: []string{"mpirun.openmpi"},
		settings: openMPI4Settings(),
	}
	if version, _ := exec.Command(m.cc, "--showme:version").CombinedOutput(); bytes.Contains(version, []byte("Open MPI 5.")) {
		m.Name, m.CXXBindings, m.Sessions, m.settings = "openmpi5", false, true, openMPI5Settings()
	}
	return m
})

func debianLibraries() []MPI {
	return []MPI{debianOpenMPI(), {
		Name: "mpich4", Family: MPICH,
		Fortran: true, FortranModules: true, CXXBindings: true, MPI4: true, Sessions: true,
		cc: "mpicc.mpich", cxx: "mpicxx.mpich", fortran: "mpifort.mpich",
		launcher: hydra("mpirun.mpich"),
		settings: mpichSettings(),
	}}
}

func condaLibraries(root string) []MPI {
	openMPI := func(program string) string { return filepath.Join(root, "ompi5", "bin", program) }
	mpich := func(program string) string { return filepath.Join(root, "mpich5", "bin", program) }
	// MPICH's wrappers were built to add no run path.
	mpichRunPath := []string{"-Wl,-rpath," + filepath.Join(root, "mpich5", "lib")}
	return []MPI{{
		Name: "openmpi5", Family: OpenMPI,
		Fortran: true, FortranModules: true, Sessions: true, Python: openMPI("python3"),
		cc: openMPI("mpicc"), cxx: openMPI("mpicxx"), fortran: openMPI("mpifort"),
		launcher: []string{openMPI("mpirun")},
		settings: openMPI5Settings(),
	}, {
		Name: "mpich5", Family: MPICH,
		Fortran: true, CXXBindings: true, MPI4: true, Sessions: true, Python: mpich("python3"),
		cc: mpich("mpicc"), cxx: mpich("mpicxx"), fortran: mpich("mpifort"), linkFlags: mpichRunPath,
		launcher: hydra(mpich("mpirun")),
		settings: mpichSettings(),
	}, {
		Name: "abi", Family: StandardABI,
		MPI4: true, Sessions: true,
		cc: mpich("mpicc_abi"), cxx: mpich("mpicxx_abi"), linkFlags: mpichRunPath,
		launcher: hydra(mpich("mpirun")),
		settings: mpichSettings(),
	}}
}
