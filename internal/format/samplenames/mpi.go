package samplenames

import (
	"path"
	"regexp"
)

var (
	mpiPart      = regexp.MustCompile(`^(probe-[0-9a-f]+\.so|librankscope-probe|mca_|lib(mpi|mpich|mpifort|mpicxx|open-pal|open-rte|pmix|ucp|uct|ucs|fabric|psm2)[-_.])`)
	mpiInterface = regexp.MustCompile(`^lib(mpi|mpich)[-_.]`)
)

// IsMPI reports whether a file is the probe or a part of an MPI library.
func IsMPI(file string) bool { return mpiPart.MatchString(path.Base(file)) }

// IsMPIInterface reports whether a file has MPI's own functions, which ranks load and launchers do not.
func IsMPIInterface(file string) bool { return mpiInterface.MatchString(path.Base(file)) }
