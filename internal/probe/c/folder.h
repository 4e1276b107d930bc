// The run folder, through which the ranks of a job agree on things without sending a message.
#pragma once

#include "base.h"

#pragma GCC visibility push(hidden)

// Reads a path from the environment into room for PATH_MAX. False if there is none.
bool folder_path_setting(const char *name, char *path);

// Reads the folder's place from the environment. False if there is none: nothing is to be recorded.
bool folder_find(void);

// Gives a name a path, in room for PATH_MAX, among the files that last only as long as the run.
bool folder_work_path(char *path, const char *name);

// Stands for a rank that is not known yet. Its file is kept where no reader looks.
enum { RANK_UNKNOWN = -1 };

// Creates this rank's file in its launch's subfolder, and returns it open, or -1 with errno set. With a scratch
// folder, `home` is a link to `path`; otherwise the two are the same. Both have room for PATH_MAX.
int folder_create_rank_file(int rank, int ranks, char *home, char *path);

// Whether all ranks of the launch call this for one purpose in time. Every rank that does gets the same answer.
bool folder_all_present(const char *purpose, int rank, int ranks);

// The same, but their balances must also add up to 0. Without a run folder they meet in the working directory.
bool folder_all_balance(const char *purpose, int rank, int ranks, uint64_t balance);

// Prints a message on stderr, unless this or another process of the run has printed one on the same topic.
__attribute__((format(printf, 2, 3))) void warn_once_of(const char *topic, const char *pattern, ...);

// The topic of all failures that leave the profile with gaps.
#define warn_once(...) warn_once_of("warned", __VA_ARGS__)

#pragma GCC visibility pop
