// Opening the rank's file, which timers may need before MPI has said which rank this is, and closing it.
#pragma once

#include "base.h"
#include "layout.h"

#pragma GCC visibility push(hidden)

// Looks at the environment and chooses the clock, the first time. True if there is a run folder.
bool recording_prepare(void);

// Follows the first start of MPI, which began at `begin`. Without a run folder the counters are in private memory.
bool recording_join_mpi(int rank, int ranks, struct checkpoint begin);

// Whether this process records timers. Its file is opened if need be.
bool recording_open_for_timers(void);

#pragma GCC visibility pop
