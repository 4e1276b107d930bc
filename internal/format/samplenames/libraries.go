package samplenames

import (
	"path"
	"regexp"
)

// probeNames are those of the probe in the cache, and in an SDK.
const probeNames = `probe-[0-9a-f]+\.so|librankscope-probe`

var (
	ownLibrary   = regexp.MustCompile(`^(` + probeNames + `|allocators-[0-9a-f]+\.so)`)
	mpiPart      = regexp.MustCompile(`^(` + probeNames + `|mca_|lib(mpi|mpich|mpifort|mpicxx|open-pal|open-rte|pmix|ucp|uct|ucs|fabric|psm2)[-_.])`)
	mpiInterface = regexp.MustCompile(`^lib(mpi|mpich)[-_.]`)
)

// IsOurs reports whether a file is a library that rankscope loads into ranks. Those are gone by the time that samples are named.
func IsOurs(file string) bool { return ownLibrary.MatchString(path.Base(file)) }

// IsMPI reports whether a file is the probe or a part of an MPI library.
func IsMPI(file string) bool { return mpiPart.MatchString(path.Base(file)) }

// IsMPIInterface reports whether a file has MPI's own functions, which ranks load and launchers do not.
func IsMPIInterface(file string) bool { return mpiInterface.MatchString(path.Base(file)) }
