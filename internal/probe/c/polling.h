// Runs of polls that find nothing. Any other call ends one. A run is one step in the trace, and no progress.
#pragma once

#include "streak.h"

#pragma GCC visibility push(hidden)

// Follows every poll that was timed or found something, before the events of what it found.
void poll_ended(struct call call, bool empty);

#pragma GCC visibility pop

// Follows a call that may be a poll with a flag, and tells whether it was one that found nothing.
INLINE bool ended_empty(struct call call, const struct function *function, const word *args, int result) {
  if (!function->polls) return false;
  bool empty = result == 0 && !*(const int *)ARG(FLAG);
  poll_ended(call, empty);
  return empty;
}
