// What timers need to know of the recording, and of MPI.
#pragma once

#include "base.h"

#pragma GCC visibility push(hidden)

// From now on MPI calls are followed even with no run folder, and none is "usual".
void probe_expect_timers(void);

// The world rank, or -1 until MPI has started.
int probe_rank(void);

// Whether `abi` and `mpi` can be used, and MPI is between MPI_Init and MPI_Finalize.
bool probe_can_use_mpi(void);

#pragma GCC visibility pop
