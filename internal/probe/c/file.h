// Writing the rank's file, wherever it is. The caller sees to it that only one thread changes it at a time.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include "base.h"

#pragma GCC visibility push(hidden)

// All of these set errno if they fail.

// Creates the file with a size, most of it a hole.
bool file_create(int rank, int ranks, off_t size);
void file_remove(void);

// Makes it the file of this rank.
bool file_move(int rank, int ranks);

bool file_write(const void *data, size_t length, off_t offset);
bool file_write_parts(struct iovec *parts, int count, off_t offset);

// Touching a mapped page for which the disk has no room raises SIGBUS, so pages are written before use.
bool file_write_zeros(size_t length, off_t offset);

// Gives back what a failed write took.
void file_cut(off_t size);

// Null if the file system refuses.
void *file_map(size_t length, off_t offset);

// Whether the trace may grow to this size, and leave room for the job's own files and for the profile.
bool file_has_room_for(off_t size, int ranks);

// Where the file is in the run folder.
const char *file_home(void);

// Shows other hosts that the rank has made progress, or has finished.
void file_show_progress(bool finished);

// Moves a file from the scratch disk to the run folder, leaving out a hole. False if it has not moved.
bool file_bring_home(off_t hole_start, off_t hole_end, off_t size);

void file_warn_unwritable(void);

#pragma GCC visibility pop
