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
  FLAG_TRACED = 1 << 8,
  FLAG_UNLISTED = 1 << 9,       // some needs, contexts or locks got no record
  FLAG_PATHS_FOLDED = 1 << 10,  // some timers or calls were counted without their path
  FLAG_TIMERS_LOST = 1 << 11,
  FLAG_TIMERS_OVERRUN = 1 << 12,  // some functions were left unnoticed, and their timers ran on
};

// Why tracing stopped before the end.
enum stop { STOP_CAP = 1, STOP_DISK_FULL, STOP_UNWRITABLE, STOP_NO_ROOM };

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
  int64_t alive_unix_ns, died_unix_ns;  // the keeper writes these two
  uint64_t file_end;                    // of the last whole block
  uint32_t time_shift;                  // the trace's unit of time is 2 to this power ticks
  uint32_t stop;
  uint64_t stop_tick;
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
  KIND_ARRIVAL,     // world rank                 receives completed
  KIND_POLLING,     // nothing                    tick of the first empty poll, or 0; tick of the exit before it
  // The site of these three is a context's identity, and their `step` has flags.
  KIND_CONTEXT,  // rank in it                    collective calls  size
  KIND_NEED,     // peer                          tag, or instance  stamp: see need.h
  KIND_LOCK,     // target                        whether exclusive
  KIND_PATH,     // function, or FIRST_TIMER + name  entries      ticks: see path.c
  KIND_TEXT,     // name                      with the site, TEXT_PIECE bytes of it; `step` says which
};

// The site of a path is its parent's record number, shifted, or one of these. A thread's root has site 0, the item
// NO_FUNCTION, and the tick of the latest start or stop for its amount.
enum { PATH_FOLDED = 1, PATH_UNTRACED, PATH_PARENT_SHIFT = 32 };
enum { FIRST_TIMER = 1 << 16, PATH_DEPTH_LIMIT = 256, TEXT_PIECE = 24, TEXT_IS_SYMBOL = 1 << 15 };

enum need {
  NEED_SEND = 1,
  NEED_RECEIVE,
  NEED_JOIN,
  NEED_LOCK,
  NEED_ACCESS,
  NEED_EXPOSE,
  NEED_ENTER,
  NEED_OPAQUE,
  // These add to one of the above.
  NEED_SYNCHRONOUS = 1 << 4,
  NEED_PARTITIONED = 1 << 5,
  NEED_REQUESTED = 1 << 6,
  NEED_EXCLUSIVE = 1 << 7,
  NEED_RESTARTED = 1 << 8,  // a start of a persistent collective
};

enum {
  KIND_SHIFT = 28,
  NO_FUNCTION = 0xffff,
  PEER_FOREIGN = (1 << KIND_SHIFT) - 1,  // a process of another job
  PEER_FOLDED = PEER_FOREIGN - 1,
  PEER_ANY = PEER_FOREIGN - 2,
  PEER_NONE = PEER_FOREIGN - 3,
  PEER_NULL = PEER_FOREIGN - 4,  // the target of a one-sided transfer to MPI_PROC_NULL
  TAG_ANY = -1,
  SITE_FOLDED = 0,
  WORLD_IDENTITY = 1,
  FUNCTION_SHIFT = 48,  // of a collective's function, beside its instance
  CONTEXT_OP_SHIFT = 12,
  THREAD_ENDED = 1,  // in the `step` of its record
};

struct record {
  uint64_t site;
  uint32_t tag;
  uint16_t thread;
  uint16_t step;  // of a call: see site.c
  uint64_t count;
  uint64_t amount;
};

enum block_kind {
  BLOCK_PROCESS = 1,
  BLOCK_FUNCTIONS,
  BLOCK_MODULE,
  BLOCK_EVENTS = 7,
  BLOCK_TAIL,
  BLOCK_OFFSET,
  BLOCK_NAME
};

struct block_header {
  uint32_t checksum;  // CRC-32C of the rest of the block
  uint32_t kind;
  uint32_t length;
};

// What a record of a trace is. The first byte of a call's record has CODE_CALL set instead.
enum code {
  CODE_LONG_CALL = 1,
  CODE_MOMENT,
  CODE_POLLS,
  // The rest are events, with six fields.
  CODE_SEND,
  CODE_POST,
  CODE_RECEIVE,
  CODE_PROBE,
  CODE_FREE,
  CODE_SYNCHRONISE,
  CODE_COMPLETE,
  CODE_CANCEL,
  CODE_ABANDON,
  CODE_SYNC_WAIT,
  CODE_PAUSE,
  CODE_RESUME,
  // From here on they have eight.
  CODE_COLLECTIVE,
  CODE_CREATE,
  CODE_ACCESS,
  CODE_IO,
  // These are a timer's. A stop out of order leaves the timers inside it for now, and enters them again.
  CODE_ENTER,
  CODE_ENTER_AGAIN,
  CODE_LEAVE,
  CODE_LEAVE_FOR_NOW,
  CODE_OPEN,  // a stretch begins with one for each timer that is open
  CODE_CHANGED = 0x40,
  CODE_CALL = 0x80,
};

enum op {
  OP_NEW_COMM = 1,
  OP_NEW_WINDOW,
  OP_NEW_FILE,
  OP_PUT,
  OP_GET,
  OP_ACCUMULATE,
  OP_ATOMIC,
  OP_WIN_POST,
  OP_WIN_START,
  OP_WIN_COMPLETE,
  OP_WIN_WAIT,
  OP_LOCK_SHARED,
  OP_LOCK_EXCLUSIVE,
  OP_UNLOCK,
  OP_FLUSH,
  OP_FLUSH_LOCAL,
  OP_WIN_SYNC,
  OP_WIN_ATTACH,
  OP_READ,
  OP_WRITE,
};

enum mark {
  MARK_SYNCHRONOUS = 1 << 0,
  MARK_PARTITIONED = 1 << 1,
  MARK_ANY_SOURCE = 1 << 2,
  MARK_ANY_TAG = 1 << 3,
  MARK_FAILED = 1 << 4,
  MARK_ASSUMED = 1 << 5,
  MARK_INTER = 1 << 6,
  MARK_SECOND_GROUP = 1 << 7,
  MARK_GUESSED = 1 << 8,
};

enum { EVENT_FIELDS = 8, SHORT_EVENT_FIELDS = 6, CELLS = 256, FOLD_LIMIT = 64, TAIL_ALIGNMENT = 64 };

// Begins a block of events, with all that is needed to read it alone. Times are in the trace's unit.
struct stretch {
  uint32_t checksum;  // of the rest of this, so that it can be trusted without reading the block
  uint32_t thread;
  uint64_t sequence;
  uint64_t first, last;
  uint64_t request;  // the highest before this block
  uint64_t fill;     // bytes of codes, bytes of times << 24 and, in a tail, open folds << 48
};

// One site of a run of empty polls that is still going on. Its counter tells how many there have been since.
struct fold {
  uint64_t record;
  uint64_t first;
  uint64_t calls_before, ticks_before;
};

enum { TAIL_BYTES = 132 * 1024 };

// The block that a thread is filling, mapped from the file.
struct tail {
  struct stretch stretch;
  struct fold folds[FOLD_LIMIT];
  uint8_t bytes[TAIL_BYTES];  // codes from the start upwards, times from the end downwards
};

static inline uint32_t tag_of(enum kind kind, uint32_t item) { return (uint32_t)kind << KIND_SHIFT | item; }

_Static_assert(sizeof(struct record) == 32, "REGION_SIZE and the reader assume this");
_Static_assert(sizeof(struct header) == 296, "the reader assumes this");
