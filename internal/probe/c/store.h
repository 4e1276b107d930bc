// The rank's file: a mapped region of counters, which outlives the process however it ends, and then blocks.
#pragma once

#include <sys/uio.h>

#include "base.h"
#include "layout.h"

#pragma GCC visibility push(hidden)

enum { CHUNK_RECORDS = 32 };

extern struct header *header;
extern struct record *records;
extern double store_ticks_per_ns;
extern uint64_t store_next_checkpoint;  // in ticks

// Whether there is to be a file, and when it takes its place in the run folder.
enum placing { PLACE_NOW, PLACE_LATER, PLACE_NEVER };

// Sets up the region. If there can be no file it warns and uses private memory, so that the rest of the
// probe works as ever. False only if there is no memory either.
bool store_open(int rank, int ranks, struct checkpoint begin, enum placing placing);

// Gives a file its place, or another.
void store_place(int rank, int ranks);

// Hands out CHUNK_RECORDS zeroed records, by the index of the first; 0 if there are no more.
uint32_t store_take_chunk(void);

// Whether what is left must be kept for totals.
bool store_is_crowded(void);

void store_append(enum block_kind kind, const void *payload, size_t length);

// These two are for the trace, and refuse before the disk is full. They set errno if they fail.
bool store_append_events(const struct iovec parts[3]);
struct tail *store_add_tail(void);

void store_set_flag(enum flag flag, bool on);

// `progress` is the tick at which the calling thread last did more than poll in vain, or 0.
void store_checkpoint(uint64_t progress);

// Makes the region and the tails visible to other hosts.
void store_flush(void);

// Flushes, and moves the file from a scratch disk. Recording can go on.
void store_close(void);

#pragma GCC visibility pop
