// Time, in ticks of the cheapest trustworthy clock. Checkpoints let the reader turn them into nanoseconds.
#pragma once

#include <time.h>

#include "base.h"
#include "layout.h"

#pragma GCC visibility push(hidden)

extern bool clock_is_tsc;
extern uint64_t clock_cost;  // the ticks between two readings with nothing between them

void clock_choose(void);
int64_t clock_ns(clockid_t clock);
struct checkpoint clock_checkpoint(void);

// A number that is the same for processes whose ticks and CLOCK_MONOTONIC agree.
uint64_t clock_identity(void);

INLINE uint64_t clock_tick(void) {
#if defined(__x86_64__)
  if (LIKELY(clock_is_tsc)) return __builtin_ia32_rdtsc();
#endif
  return clock_ns(CLOCK_MONOTONIC);
}

#pragma GCC visibility pop
