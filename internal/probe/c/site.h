// From where in the program a call was made.
#pragma once

#include "thread.h"

#pragma GCC visibility push(hidden)

enum { DEPTH_LIMIT = 16 };

extern int site_depth;

struct record *site_search(struct thread *thread, uint16_t function, const word *frame, word return_address);

// The counter for a function at the site from which it was reached.
INLINE struct record *site_counter(struct thread *thread, uint16_t function, const word *frame, word return_address) {
  const struct route *route = &thread->routes[function % ROUTE_CACHE_SIZE];
  word address = return_address;
  for (int i = 0; i < ROUTE_LIMIT && route->addresses[i] == address; i++) address = frame[route->ends[i] - 1];
  struct record *record = counter_find(thread, address, tag_of(KIND_CALL, function));
  return LIKELY(record && !record->step) ? record : site_search(thread, function, frame, return_address);
}

#pragma GCC visibility pop
