// The job's ranks: MPI_COMM_WORLD, or the process set "mpi://WORLD" of a program that uses sessions.
#pragma once

#include "base.h"

#pragma GCC visibility push(hidden)

// Stands for MPI_Init where a session's handle is asked for.
enum { WORLD_MODEL = 0 };

void world_join(word session);
void world_leave(word session);

// How many sessions have ended, and taken their groups with them.
uint32_t world_endings(void);

// Whether MPI_Init or a session has yet to be finalised.
bool world_is_open(void);

bool world_position(int *rank, int *ranks);

// The world rank of a member of a group, or PEER_FOREIGN.
uint32_t world_translate(word group, int rank);

#pragma GCC visibility pop
