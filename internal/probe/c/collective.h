#pragma once

#include "base.h"

#pragma GCC visibility push(hidden)

// Whether all ranks of the job put a barrier before each blocking collective (--sync, GPTLsync_mpi).
extern bool sync_agreed;

#pragma GCC visibility pop
