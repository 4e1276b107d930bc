// The memory that a rank shares with its host's sampler. internal/sampler/channel.go mirrors it.
//
// The sampler looks at a sample some milliseconds after it was taken. So the rank keeps two kinds of history for it,
// timed by CLOCK_MONOTONIC as samples are: one log of notes, of which none may be lost, and for each thread a lane that
// says what it was doing, and is simply overwritten.
#pragma once

#include "base.h"
#include "entry.h"

enum { LOG_WORDS = 1 << 19, SITE_KEYS = 1 << 16, BATCH_SAMPLES = 1024, LANES = 128, LANE_ENTRIES = 1 << 16 };

// A note's first word is its kind, and from bit 8 its length in words. The second is its time, and the rest are below.
// A text comes last, padded with NULs.
enum note {
  NOTE_ALLOCATED = 1,  // address, size, the site's key, return addresses
  NOTE_FREED,          // address
  NOTE_MAPPED,         // as NOTE_ALLOCATED
  NOTE_UNMAPPED,       // address, size
  NOTE_FORGET,         // some of the last two kinds have been lost
  NOTE_REGISTER,       // address, element size, whether in Fortran's order, dimensions, their extents, name
  NOTE_UNREGISTER,     // name
  NOTE_BEGIN,          // a thread whose samples are to be fetched, or 0 for a region of all threads
  NOTE_END,            // the same
  NOTE_PAUSE,          // whether
  NOTE_FILE,           // the path of the rank's file
  // The sampler counts each of the rest in `answers` when it has done it, or closes the channel.
  NOTE_CONFIGURE,  // period, frequency, least latency; 0 keeps one
  NOTE_DESCRIBE,   // the path of a file for the definitions so far
  NOTE_FETCH,      // thread, how many samples at most
  NOTE_EXIT,
};

enum { ACTIVITY_IN_MPI = 1 << 15 };

struct activity {
  int64_t since;
  uint32_t tid;
  uint16_t path;    // the record of the innermost timer, or 0
  uint16_t thread;  // its number + 1, or 0; and ACTIVITY_IN_MPI
};

struct lane {
  _Alignas(64) uint64_t written;
  struct activity entries[LANE_ENTRIES];
};

struct channel {
  // The sampler writes these.
  uint64_t read;
  uint32_t answers;
  uint32_t batch_length;
  uint32_t closed;      // it takes no more notes
  uint32_t is_crowded;  // it has no room for more small blocks
  // And the rank these.
  _Alignas(64) uint64_t written;
  uint32_t lanes_used;
  uint32_t skipped;   // some blocks have not been noted, for lack of room
  int64_t abandoned;  // when it gave up waiting for the sampler and stopped noting, or 0

  _Alignas(64) bool muted[SITE_KEYS];  // by the sampler, for allocating too often
  uint64_t log[LOG_WORDS];
  struct rankscope_probe_sample batch[BATCH_SAMPLES];
  struct lane lanes[];
};
