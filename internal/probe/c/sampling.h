// What the rest of the probe sees of sampling, which a process beside the ranks does: see internal/sampler.
#pragma once

#include "text.h"

#pragma GCC visibility push(hidden)

// While this is set no MPI call is "usual" (call.h), so runs that are not sampled pay nothing for these hooks.
extern bool sampling_is_on;

// Has this process sampled, if the run asks for that and it is not yet. The fewer threads it has, the cheaper.
void sampling_start(void);

// Adds what was asked for, and why it failed.
void sampling_describe(struct fields *fields);

void sampling_name_file(const char *rank_file);
void sampling_pause(bool paused);

// Waits until the samples are stored.
void sampling_stop(void);

// These are in activity.c. The first follows each change of the calling thread's innermost timer, and each entry into
// MPI and return from it.
void activity_note(uint16_t path, bool in_mpi);
void activity_note_mpi(bool in_mpi);
void activity_retire(void);

#pragma GCC visibility pop
