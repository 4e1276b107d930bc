#include "clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include "text.h"

bool clock_is_tsc;
uint64_t clock_cost;

// The kernel keeps time by the TSC only if it has found it steady, and equal on all cores.
static bool may_use_tsc(void) {
  const char *wish = getenv("RANKSCOPE_CLOCK");
  if (wish && strcmp(wish, "monotonic") == 0) return false;
  char source[32];
  read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source, sizeof source);
  return strcmp(source, "tsc\n") == 0;
}

void clock_choose(void) {
  enum { READINGS = 32, TRIES = 4 };
  clock_is_tsc = may_use_tsc();
  clock_cost = UINT64_MAX;
  for (int i = 0; i < TRIES; i++) {
    uint64_t first = clock_tick();
    uint64_t last = first;
    for (int j = 0; j < READINGS; j++) last = clock_tick();
    if ((last - first) / READINGS < clock_cost) clock_cost = (last - first) / READINGS;
  }
}

int64_t clock_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

uint64_t clock_identity(void) {
  struct utsname system = {0};
  uname(&system);
  char boot[64];
  char offsets[256];
  read_file("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
  read_file("/proc/self/timens_offsets", offsets, sizeof offsets);
  return mix_text(mix_text(mix_text(clock_is_tsc, system.nodename), boot), offsets);
}

// Of a few tries, the quickest is the one that no interruption came into.
static void pair_clocks(struct checkpoint *point) {
  uint64_t quickest = UINT64_MAX;
  for (int i = 0; i < 3; i++) {
    uint64_t before = clock_tick();
    int64_t ns = clock_ns(CLOCK_MONOTONIC);
    uint64_t took = clock_tick() - before;
    if (took >= quickest) continue;
    quickest = took;
    point->tick = clock_is_tsc ? before + took / 2 : (uint64_t)ns;
    point->monotonic_ns = ns;
  }
}

static int64_t timeval_ns(struct timeval time) { return time.tv_sec * 1000000000 + time.tv_usec * 1000; }

// How long the main thread has been ready to run with no core to run on.
static int64_t runqueue_ns(void) {
  char text[96];
  read_file("/proc/self/schedstat", text, sizeof text);
  char *rest = NULL;
  bool kept = strtoll(text, &rest, 10) > 0;
  return kept ? strtoll(rest, NULL, 10) : -1;
}

struct checkpoint clock_checkpoint(void) {
  struct rusage usage = {0};
  getrusage(RUSAGE_SELF, &usage);
  struct checkpoint point = {
      .cpu_ns = timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime),
      .preemptions = usage.ru_nivcsw,
      .runqueue_ns = runqueue_ns(),
  };
  pair_clocks(&point);
  return point;
}
