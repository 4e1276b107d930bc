// What a start and a stop of a GPTL timer cost together, in ns, beside what they are compared with. The cases take
// turns in short bursts, and the best burst of each counts.
#include <gptl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { PAIRS = 40000, BURSTS = 20, STEP = 200, MANY = 10000, LINE = 64 };

// About as much memory as MANY timers take with their names and tables.
enum { CHAIN_LINES = MANY * 5 };

static const char name[] = "advect_tracers";

static struct {
  int handle;
  char name[28];
} many[MANY];

static _Alignas(LINE) struct link {
  struct link *next;
  char rest[LINE - sizeof(void *)];
} chain[CHAIN_LINES];

static volatile unsigned long long sink;

static double read_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static void read_tsc(void) {
#ifdef __x86_64__
  for (int i = 0; i < 2 * PAIRS; i++) sink = __builtin_ia32_rdtsc();
#endif
}

static void read_monotonic(void) {
  struct timespec now;
  for (int i = 0; i < 2 * PAIRS; i++) clock_gettime(CLOCK_MONOTONIC, &now);
}

static void by_handle(void) {
  int handle = 0;
  for (int i = 0; i < PAIRS; i++) {
    GPTLstart_handle(name, &handle);
    GPTLstop_handle(name, &handle);
  }
}

static void repeat_by_name(int pairs) {
  for (int i = 0; i < pairs; i++) {
    GPTLstart(name);
    GPTLstop(name);
  }
}

static void by_name(void) { repeat_by_name(PAIRS); }

static int order[PAIRS];

static void many_by_handle(void) {
  for (int i = 0; i < PAIRS; i++) {
    GPTLstart_handle(many[order[i]].name, &many[order[i]].handle);
    GPTLstop_handle(many[order[i]].name, &many[order[i]].handle);
  }
}

static void many_by_name(void) {
  for (int i = 0; i < PAIRS; i++) {
    GPTLstart(many[order[i]].name);
    GPTLstop(many[order[i]].name);
  }
}

static void miss_cache(void) {
  static struct link *at = chain;
  for (int i = 0; i < PAIRS; i++) at = at->next;
  sink = at == chain;
}

// Sattolo's shuffle leaves one cycle through all lines.
static void prepare(void) {
  for (int i = 0; i < CHAIN_LINES; i++) chain[i].next = &chain[i];
  for (int i = CHAIN_LINES - 1; i > 0; i--) {
    struct link *other = &chain[rand() % i], *next = other->next;
    other->next = chain[i].next;
    chain[i].next = next;
  }
  for (int i = 0; i < MANY; i++) snprintf(many[i].name, sizeof many[i].name, "advect_%07d", i);
  for (int i = 0; i < PAIRS; i++) order[i] = rand() % MANY;
}

static double time_burst(void (*burst)(void)) {
  double start = read_ns();
  burst();
  return (read_ns() - start) / PAIRS;
}

static _Alignas(LINE) atomic_long pairs_beside;
static _Alignas(LINE) atomic_bool is_over;

static void *work_beside(void *unused) {
  for (long pairs = STEP; !is_over; pairs += STEP) {
    repeat_by_name(STEP);
    pairs_beside = pairs;
  }
  return unused;
}

// Twice the time over the pairs of both threads, so that threads that had to take turns would show twice the cost.
static double time_threads(void) {
  pthread_t other;
  if (pthread_create(&other, NULL, work_beside, NULL) != 0) exit(1);
  double best = 1e9;
  for (int i = 0; i < 10 * BURSTS; i++) {
    double start = read_ns();
    long before = pairs_beside;
    by_name();
    long pairs = PAIRS + pairs_beside - before;
    double ns = 2 * (read_ns() - start) / (double)pairs;
    if (ns < best) best = ns;
  }
  is_over = true;
  pthread_join(other, NULL);
  return best;
}

int main(void) {
  struct {
    const char *name;
    void (*burst)(void);
    double best;
  } cases[] = {
      {"tsc", read_tsc, 1e9},         {"monotonic", read_monotonic, 1e9},      {"by_handle", by_handle, 1e9},
      {"by_name", by_name, 1e9},      {"many_by_handle", many_by_handle, 1e9}, {"many_by_name", many_by_name, 1e9},
      {"cache_miss", miss_cache, 1e9}};
  const int count = sizeof cases / sizeof *cases;
  prepare();
  GPTLinitialize();
  GPTLstart("total");
  for (int i = 0; i < BURSTS * count; i++) {
    cases[i % count].burst();  // each case finds the caches as it leaves them
    double ns = time_burst(cases[i % count].burst);
    if (ns < cases[i % count].best) cases[i % count].best = ns;
  }
  for (int i = 0; i < count; i++) printf("%s %.2f\n", cases[i].name, cases[i].best);
  printf("threads %.2f\n", time_threads());
  GPTLstop("total");
  return GPTLpr(0) != 0 || GPTLnum_errors() != 0;
}
