// Mitos.h: regions, and the handing of their samples to the program.
#include "Mitos.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "entry.h"
#include "mitos_output.h"

enum { BATCH = 1024 };

struct handler {
  sample_handler_fn_t call;
  void *args;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct handler handler;
static bool wants_other_process;
static _Thread_local bool in_region;

void Mitos_set_pid(pid_t pid) {
  int saved_errno = errno;
  bool is_ours = pid == 0 || syscall(SYS_tgkill, getpid(), pid, 0) == 0;
  __atomic_store_n(&wants_other_process, !is_ours, __ATOMIC_RELAXED);
  errno = saved_errno;
}

void Mitos_set_sample_event_period(uint64_t period) { rankscope_probe_sample_rate(period, 0, 0); }
void Mitos_set_sample_time_frequency(uint64_t hertz) { rankscope_probe_sample_rate(0, hertz, 0); }
void Mitos_set_sample_latency_threshold(uint64_t cycles) { rankscope_probe_sample_rate(0, 0, cycles); }

void Mitos_set_handler_fn(sample_handler_fn_t call, void *args) {
  pthread_mutex_lock(&lock);
  handler = (struct handler){call, args};
  pthread_mutex_unlock(&lock);
}

// Without samples this still succeeds, so that the program carries on.
int Mitos_begin_sampler(void) {
  if (rankscope_probe_expect_accesses() && __atomic_load_n(&wants_other_process, __ATOMIC_RELAXED)) {
    rankscope_probe_warn("mitos-pid", "Mitos_set_pid names another process, but a program can sample only itself");
    return 1;
  }
  if (!in_region) rankscope_probe_sample_region(1, THIS_THREAD_FETCHED);
  in_region = true;
  return 0;
}

static const char *word(const char *const *words, size_t count, size_t number) {
  return number < count && words[number] ? words[number] : "Not Available";
}

#define WORD(words, number) word(words, sizeof(words) / sizeof *(words), number)

// The words are those of the folder's table (internal/export/memaxes), by the numbers of internal/trace/sample.go.
static struct perf_event_sample translate(const struct rankscope_probe_sample *s, pid_t pid) {
  static const char *const levels[] = {NULL,
                                       "L1",
                                       "LFB",
                                       "L2",
                                       "L3",
                                       NULL,
                                       "Local RAM",
                                       "Remote Cache 1 Hops",
                                       "Remote Cache 2 Hops",
                                       "Remote RAM 1 Hop",
                                       "Remote RAM 2 Hops",
                                       NULL,
                                       NULL,
                                       "I/O Memory",
                                       "Uncached Memory"};
  static const char *const hits[] = {NULL, "Hit", "Miss"};
  static const char *const operations[] = {NULL, "Load", "Store", "Prefetch", "Exec"};
  static const char *const snoops[] = {NULL,        "Snoop None",         "Snoop Miss",
                                       "Snoop Hit", "Snoop Hit Modified", "Snoop Hit"};
  static const char *const locks[] = {NULL, "Locked"};
  static const char *const tlbs[] = {
      NULL, "TLB Hit", "TLB L1", "TLB L2", "TLB Miss", "TLB Hardware Walker", "TLB OS Fault Handler"};
  struct perf_event_sample sample = {.ip = s->ip,
                                     .pid = pid,
                                     .tid = s->tid,
                                     .time = s->time,
                                     .addr = s->address,
                                     .cpu = s->cpu,
                                     .period = s->period,
                                     .weight = s->latency,
                                     .data_src = s->data_source,
                                     .mem_hit = WORD(hits, s->level ? 1 + s->missed : 0),
                                     .mem_lvl = WORD(levels, s->missed ? 0 : s->level),
                                     .mem_op = WORD(operations, s->operation),
                                     .mem_snoop = WORD(snoops, s->snoop),
                                     .mem_lock = WORD(locks, s->locked),
                                     .mem_tlb = WORD(tlbs, s->tlb),
                                     .numa_node = s->node};
  _Static_assert(sizeof sample.rankscope_private == sizeof *s, "a sample carries its original");
  memcpy(sample.rankscope_private, s, sizeof *s);
  Mitos_resolve_symbol(&sample);
  return sample;
}

// With no handler the samples are fetched all the same, or the next region would get them.
static void hand_over(struct rankscope_probe_sample *batch) {
  pthread_mutex_lock(&lock);
  struct handler present = handler;
  pthread_mutex_unlock(&lock);
  pid_t pid = getpid();
  for (int count = BATCH; count == BATCH;) {
    count = rankscope_probe_fetch_samples(batch, BATCH);
    for (int i = 0; i < count && present.call; i++) {
      struct perf_event_sample sample = translate(&batch[i], pid);
      present.call(&sample, present.args);
    }
  }
}

void Mitos_end_sampler(void) {
  if (!in_region) return;
  in_region = false;
  rankscope_probe_sample_region(0, THIS_THREAD_FETCHED);
  if (!rankscope_probe_is_sampled()) return;
  int saved_errno = errno;
  struct rankscope_probe_sample *batch = malloc(BATCH * sizeof *batch);
  if (batch) {
    output_gather();
    hand_over(batch);
    output_release();
  } else {
    rankscope_probe_warn("mitos-memory", "there is no memory left to hand samples to the program's handler");
  }
  free(batch);
  errno = saved_errno;
}
