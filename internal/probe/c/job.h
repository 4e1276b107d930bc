// Which job this process belongs to, and where it runs.
#pragma once

#include "text.h"

#pragma GCC visibility push(hidden)

// Notes what the launcher left in the environment. Call it before MPI starts, which changes some of that.
void job_identify(void);

// Whether the launcher is one that we know, and names its jobs.
bool job_is_identified(void);

// This process's place as the launcher tells it, or else rank 0 of 1.
void job_guess_position(int *rank, int *ranks);

// A text that is the same on all ranks of a job and, under the launchers that we know, differs between jobs.
void job_key(int ranks, char *key, size_t size);

void job_describe_process(struct fields *fields, int ranks);

#pragma GCC visibility pop
