// From where in the program a call was made.
#pragma once

#include "thread.h"

#pragma GCC visibility push(hidden)

enum { DEPTH_LIMIT = 16 };

extern int site_depth;

struct record *site_search(struct thread *thread, uint16_t function, const word *frame, word return_address);

// The return address beyond the bindings, if the function was reached as it was last time.
INLINE word site_follow_route(const struct thread *thread, uint16_t function, const word *frame, word address) {
  const struct route *route = &thread->routes[function % ROUTE_CACHE_SIZE];
  if (route->addresses[0] != address) return address;
  address = frame[route->ends[0] - 1];
#pragma GCC unroll 3
  for (int i = 1; i < ROUTE_LIMIT; i++) {
    if (route->addresses[i] != address) break;
    address = frame[route->ends[i] - 1];
  }
  return address;
}

// The counter for a function at the site from which it was reached.
INLINE struct record *site_counter(struct thread *thread, uint16_t function, const word *frame, word return_address) {
  word address = site_follow_route(thread, function, frame, return_address);
  struct record *record = counter_find(thread, address, tag_of(KIND_CALL, function));
  return LIKELY(record && !record->step) ? record : site_search(thread, function, frame, return_address);
}

#pragma GCC visibility pop
