// Keeps a thread stalled on one block, so that a test knows where its samples belong.
#pragma once

#include <stddef.h>
#include <time.h>

enum { WALKED_BYTES = 1 << 20 };

static double thread_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

// Each load waits for the one before. The block has to hold zeros.
static __attribute__((noinline)) void walk_for(double seconds, const void *block, size_t bytes) {
  const volatile unsigned char *cells = (const volatile unsigned char *)block;
  size_t at = 0;
  for (double end = thread_seconds() + seconds; thread_seconds() < end;) {
    for (int i = 0; i < 100000; i++) {
      size_t cell = cells[at];  // site: walk
      at = (at + cell + 4096 + 64) & (bytes - 1);
    }
  }
}

static void walk(const void *block) { walk_for(0.02, block, WALKED_BYTES); }
