package mpitest

import (
	"slices"
	"strconv"
	"testing"
)

// Launcher returns the command line that starts the program on n ranks of this host. It needs Env.
func (m MPI) Launcher(n int, program ...string) []string {
	return slices.Concat(m.launcher, []string{"-n", strconv.Itoa(n)}, program)
}

// Env returns the variables to add for this library's compilers and launcher. They let a job run as root and on
// fewer cores than ranks, and keep its traffic on shared memory and loopback. Each launcher still listens for its
// own daemons on every address, which none of them has a setting to prevent.
func (m MPI) Env() []string { return slices.Clone(m.settings) }

// Run runs the program on n ranks, without rankscope.
func (m MPI) Run(t testing.TB, n int, program ...string) Result {
	t.Helper()
	return Command{Args: m.Launcher(n, program...), Env: m.Env()}.Run(t)
}

func hydra(launcher string) []string { return []string{launcher, "-iface", "lo"} }

func openMPISettings() []string {
	return []string{
		// conda-forge's wrappers name compilers that are not installed with them.
		"OMPI_CC=gcc", "OMPI_CXX=g++", "OMPI_FC=gfortran",
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_mpi_yield_when_idle=1",
		"OMPI_MCA_pml=ob1", "OMPI_MCA_osc=^ucx",
	}
}

func openMPI4Settings() []string {
	return append(openMPISettings(),
		"OMPI_MCA_rmaps_base_oversubscribe=1",
		"OMPI_MCA_hwloc_base_binding_policy=none",
		"OMPI_MCA_btl=self,vader",
		// Containers often forbid reading another process's memory.
		"OMPI_MCA_btl_vader_single_copy_mechanism=none",
		"OMPI_MCA_oob_tcp_if_include=lo")
}

// Open MPI 5's launcher refuses to start when limited to loopback. On one host it has no daemon to talk to.
func openMPI5Settings() []string {
	return append(openMPISettings(),
		"PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
		"PRTE_MCA_hwloc_default_binding_policy=none",
		"OMPI_MCA_btl=self,sm")
}

// These builds of MPICH spin while they wait, whatever their settings for yielding say.
func mpichSettings() []string {
	return []string{
		"MPICH_CC=gcc", "MPICH_CXX=g++", "MPICH_FC=gfortran",
		"MPIR_CVAR_CH4_NETMOD=ucx", "UCX_TLS=self,sm",
	}
}
