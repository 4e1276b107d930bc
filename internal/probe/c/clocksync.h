// Measuring how far each host's clock is from that of rank 0, when MPI starts and again when it ends.
#pragma once

#include "base.h"

#pragma GCC visibility push(hidden)

// Every rank that is asked to trace calls this after MPI_Init. It sends no message unless all do.
void clocksync_begin(int rank, int ranks);

#pragma GCC visibility pop
