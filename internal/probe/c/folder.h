// The run folder, through which the ranks of a job agree on things without sending a message.
#pragma once

#include "base.h"

#pragma GCC visibility push(hidden)

// Reads the folder's place from the environment. False if there is none: nothing is to be recorded.
bool folder_find(void);

// Creates this rank's file in its launch's subfolder, and returns it open, or -1 with errno set.
int folder_create_rank_file(int rank, int ranks, char *path, size_t size);

// Whether all ranks of the launch call this in time. Every rank that does gets the same answer.
bool folder_all_present(int rank, int ranks);

// Prints a message on stderr, unless this or another process of the run has printed one.
__attribute__((format(printf, 1, 2))) void warn_once(const char *pattern, ...);

#pragma GCC visibility pop
