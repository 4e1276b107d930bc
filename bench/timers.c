// What a start and a stop of a GPTL timer cost together, in ns, beside what they are compared with. The cases take
// turns in short bursts, and the best burst of each counts.
#include <gptl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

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

static double read_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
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
  double start = read_ns(CLOCK_THREAD_CPUTIME_ID);
  burst();
  return (read_ns(CLOCK_THREAD_CPUTIME_ID) - start) / PAIRS;
}

// Shared with the thread or the process that works beside the first.
static struct {
  _Alignas(LINE) atomic_long pairs;
  _Alignas(LINE) atomic_bool is_over;
} * beside;

static void *work_beside(void *unused) {
  for (long pairs = STEP; !beside->is_over; pairs += STEP) {
    repeat_by_name(STEP);
    beside->pairs = pairs;
  }
  return unused;
}

// Twice the wall time over the pairs of both, so that two that had to take turns would show twice the cost.
static double time_both(void) {
  double best = 1e9;
  for (int i = 0; i < 2 * BURSTS; i++) {
    double start = read_ns(CLOCK_MONOTONIC);
    long before = beside->pairs;
    repeat_by_name(PAIRS / 4);
    long pairs = PAIRS / 4 + beside->pairs - before;
    double ns = 2 * (read_ns(CLOCK_MONOTONIC) - start) / (double)pairs;
    if (ns < best) best = ns;
  }
  beside->is_over = true;
  return best;
}

// Two processes can share no lock, and so show what the hardware alone makes of running two at once.
static double time_two(bool processes) {
  beside = mmap(NULL, sizeof *beside, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pthread_t thread;
  pid_t child = processes ? fork() : 1;
  if (beside == MAP_FAILED || child < 0) exit(1);
  if (child == 0) _exit(work_beside(NULL) != NULL);
  if (!processes && pthread_create(&thread, NULL, work_beside, NULL) != 0) exit(1);
  double ns = time_both();
  processes ? waitpid(child, NULL, 0) : pthread_join(thread, NULL);
  return ns;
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
  double two[2] = {1e9, 1e9};
  for (int i = 0; i < 2 * BURSTS; i++) {
    double ns = time_two(i % 2);
    if (ns < two[i % 2]) two[i % 2] = ns;
  }
  printf("threads %.2f\nprocesses %.2f\n", two[0], two[1]);
  GPTLstop("total");
  return GPTLpr(0) != 0 || GPTLnum_errors() != 0;
}
