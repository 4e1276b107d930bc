// From where in the program a call was made.
#pragma once

#include "thread.h"

#pragma GCC visibility push(hidden)

enum { DEPTH_LIMIT = 16 };

// A call record's `step` is 0 at a site. At an address in a binding it is the size of that frame in words,
// or STEP_UNWIND if the unwinder has to be asked.
enum { STEP_UNWIND = 0xffff };

extern int site_depth;

COLD struct record *site_discover(struct thread *thread, uint32_t tag, word return_address);

// The counter for a function at the site from which it was reached.
INLINE struct record *site_counter(struct thread *thread, uint16_t function, const word *frame, word return_address) {
  uint32_t tag = tag_of(KIND_CALL, function);
  for (word address = return_address;; address = frame[-1]) {
    struct record *record = counter_find(thread, address, tag);
    if (LIKELY(record && !record->step)) return record;
    if (!record || record->step == STEP_UNWIND) return site_discover(thread, tag, return_address);
    frame += record->step;
  }
}

#pragma GCC visibility pop
