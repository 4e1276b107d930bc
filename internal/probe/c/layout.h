// The bytes of a rank's file. docs/run-folder.md describes them, and internal/format/native reads them.
#pragma once

#include <stdint.h>

enum {
  FORMAT_VERSION = 1,
  HEADER_SIZE = 4096,
  RECORD_LIMIT = 65536,
  REGION_SIZE = HEADER_SIZE + 32 * RECORD_LIMIT,
};

enum flag {
  FLAG_FINISHED = 1 << 0,  // every MPI_Init and MPI_Session_init has had its finalisation
  FLAG_EXITED = 1 << 1,
  FLAG_LOST = 1 << 2,      // some calls were not counted
  FLAG_FOLDED = 1 << 3,    // some calls were counted without their site or peer
  FLAG_UNMAPPED = 1 << 4,  // the file is a copy, as old as the latest checkpoint
  FLAG_SYNC_ASKED = 1 << 5,
  FLAG_SYNC = 1 << 6,
  FLAG_CONCURRENT = 1 << 7,  // several threads may be in MPI at once
};

// Ties the tick counter to CLOCK_MONOTONIC, and says what the process had used by then.
struct checkpoint {
  uint64_t tick;
  int64_t monotonic_ns;
  int64_t cpu_ns;
  int64_t preemptions;
  int64_t runqueue_ns;  // -1 where the kernel does not tell
};

struct header {
  char magic[8];
  uint32_t version;
  uint32_t region_size;
  int32_t rank;
  int32_t ranks;
  uint32_t flags;
  uint32_t records;
  uint32_t depth;
  uint32_t latest;  // which of `checkpoints` is whole: they are written in turn, as a kill can come at any time
  uint64_t unsized_receives;
  uint64_t assumed_receives;  // counted as if they had filled their buffer
  uint64_t untimed_polls;     // see streak.h
  uint64_t unsure_ticks;
  uint64_t paused_ticks;
  uint64_t paused_since;
  int64_t begin_unix_ns;
  struct checkpoint begin;  // on entering MPI_Init
  struct checkpoint ready;  // on leaving it
  struct checkpoint checkpoints[2];
};

// A record's tag is its kind in the top four bits, and the item below in the rest.
enum kind {
  //               item                       count           amount
  KIND_THREAD = 1,  // function last entered      tick of entry   tick of last exit
  KIND_CALL,        // function                   calls           ticks
  KIND_HIT,         // function                   polls that hit  their ticks
  KIND_SYNC,        // function                   barriers added  their ticks
  KIND_SENT,        // function * 256 + size class  transfers     bytes
  KIND_RECEIVED,    // the same
  KIND_MESSAGE,     // world rank                 messages        bytes
  KIND_FRAME,       // depth in the stack         module          return address in the module
};

enum {
  KIND_SHIFT = 28,
  NO_FUNCTION = 0xffff,
  PEER_FOREIGN = (1 << KIND_SHIFT) - 1,  // a process of another job
  PEER_FOLDED = PEER_FOREIGN - 1,
  SITE_FOLDED = 0,
};

struct record {
  uint64_t site;
  uint32_t tag;
  uint16_t thread;
  uint16_t step;  // for site.c only
  uint64_t count;
  uint64_t amount;
};

enum block_kind { BLOCK_PROCESS = 1, BLOCK_FUNCTIONS, BLOCK_MODULE };

struct block_header {
  uint32_t checksum;  // CRC-32C of the rest of the block
  uint32_t kind;
  uint32_t length;
};

static inline uint32_t tag_of(enum kind kind, uint32_t item) { return (uint32_t)kind << KIND_SHIFT | item; }

_Static_assert(sizeof(struct record) == 32, "REGION_SIZE and the reader assume this");
_Static_assert(sizeof(struct header) == 256, "the reader assumes this");
