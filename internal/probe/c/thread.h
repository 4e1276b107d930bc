// A thread's counters and caches. No other thread touches them, so counting needs no lock.
#pragma once

#include "base.h"
#include "layout.h"
#include "store.h"

#pragma GCC visibility push(hidden)

enum { TYPE_CACHE_SIZE = 32, ARRIVAL_CACHE_SIZE = 32, ROUTE_CACHE_SIZE = 128, ROUTE_LIMIT = 4 };

// The binding frames through which a function was last reached: see site.c.
struct route {
  word addresses[ROUTE_LIMIT];  // the return address into each, innermost first; 0 after the last
  uint16_t ends[ROUTE_LIMIT];   // where each ends, in words above the call's own frame
};

// What the library said about a handle. It holds until a handle like it is freed: see handle.h.
struct fact {
  word handle;
  uint32_t epoch;
  int32_t question;
  int64_t answer;
};

// Consecutive polls that found nothing: see streak.h.
struct streak {
  struct record *counter;  // null if there is no streak
  uint32_t allowance;      // how many more may go untimed
  uint32_t granted;        // how many could, when the clock was last read
  uint64_t polls, timed, timed_ticks;
  uint64_t begin;
};

// Where the thread's trace is written: see tape.h.
struct tape {
  uint8_t *codes, *times;  // null if the thread is not being traced
  ptrdiff_t floor;         // when the two are this close, it is time to ask for room
  uint64_t now, request;
  uint64_t fill_base;  // all of the tail's fill that does not depend on `codes` and `times`
  uint32_t folds;
  uint32_t cell;  // the record of the latest call in this block
  struct tail *tail;
  uint64_t (*cells)[EVENT_FIELDS];
  int64_t granted;  // how many bytes the cap allows, from the start of this block
};

struct open_timer {
  uint64_t since;  // in the trace's unit
  uint32_t name;
  bool again;
};

enum { NEED_LIMIT = 64 };

struct thread {
  uint16_t *index;  // of this thread's records, by open addressing
  uint32_t index_mask;
  uint32_t index_used;
  struct record *position;  // its KIND_THREAD record
  int *errno_at;
  struct tape tape;
  struct record *polling;  // its KIND_POLLING record
  uint64_t polled_until;
  struct streak streak;
  struct fact *comm_facts;
  uint32_t comm_fact_mask;
  uint32_t next_record, chunk_end;
  uint16_t number;
  void *scratch;
  size_t scratch_size;
  struct thread *next_idle;
  struct record discard;                        // takes what cannot be kept
  struct record *needs[NEED_LIMIT];             // of the blocking call in progress; the first two always exist
  struct record *arrivals[ARRIVAL_CACHE_SIZE];  // by sender
  struct fact type_facts[TYPE_CACHE_SIZE];
  struct route routes[ROUTE_CACHE_SIZE];
  uint32_t open_count;
  struct open_timer open[PATH_DEPTH_LIMIT];  // in the trace, outermost first
};

struct thread_local_state {
  struct thread *thread;
  const word *frame;  // of the MPI call in progress, or null
  word return_address;
  struct timing *timing;  // see timer.h
  bool busy;              // with its timers
  uint8_t handled;        // the signal whose instrumented handler is running, or 0
  const void *handler_frame;
};

extern __thread struct thread_local_state self __attribute__((tls_model("initial-exec")));

// Gives the calling thread its state, or null if there is no memory for it.
COLD struct thread *thread_adopt(void);

// How many threads have had a state at once.
int thread_peak(void);

// Warns, and marks the recording as incomplete.
COLD void run_out_of_memory(void);

// Adds a record that is not in the index, or gives `discard`.
COLD struct record *record_new(struct thread *thread, uint64_t site, uint32_t tag);

// Adds a counter that counter_find did not find. When room runs short it gives a less detailed one.
COLD struct record *counter_add(struct thread *thread, uint64_t site, uint32_t tag);

INLINE uint32_t counter_hash(uint64_t site, uint32_t tag) { return hash(site + tag); }

INLINE struct record *counter_find(const struct thread *thread, uint64_t site, uint32_t tag) {
  for (uint32_t slot = counter_hash(site, tag);; slot++) {
    uint16_t number = thread->index[slot & thread->index_mask];
    struct record *record = &records[number];
    if (LIKELY(record->site == site && record->tag == tag)) return record;
    if (!number) return NULL;
  }
}

INLINE struct record *counter(struct thread *thread, uint64_t site, uint32_t tag) {
  struct record *record = counter_find(thread, site, tag);
  return LIKELY(record) ? record : counter_add(thread, site, tag);
}

// `times` is -1 to take back what was counted. That may be on another thread, whose counter then wraps
// round; the sum over threads is right.
INLINE void count(struct thread *thread, uint64_t site, uint32_t tag, int64_t times, int64_t amount) {
  struct record *record = counter(thread, site, tag);
  record->count += times;
  record->amount += times * amount;
}

#pragma GCC visibility pop
