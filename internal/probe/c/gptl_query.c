// GPTL's questions about timers.
#include <limits.h>

#include "gptl.h"
#include "text.h"

double gptl_seconds(uint64_t ticks) { return gptl.wall && gptl.clock != UTR_PLACEBO ? timers_seconds(ticks) : 0; }

double gptl_total(const struct figures *figures) { return gptl_seconds(figures->ticks) + figures->given; }

int gptl_threads(void) {
  int least = gptl.openmp_threads < gptl.thread_limit ? gptl.openmp_threads : gptl.thread_limit;
  int count = timing_count();
  while (count > 1 && !timing_listed(timing_numbered(count - 1))) count--;
  return count > least ? count : least;
}

// A thread that has never had a timer is null. False after an error.
static bool find_thread(const char *function, int thread, const struct timing **timing) {
  if (!gptl_is_initialised(function)) return false;
  int end = gptl.thread_limit == INT_MAX ? gptl_threads() : gptl.thread_limit;
  *timing = thread < 0 ? self.timing : timing_numbered(thread);
  if (thread >= end && !*timing) gptl_error("%s: there is no thread %d", function, thread);
  return thread < end || *timing;
}

// Null after an error.
static const struct timer *find_timer(const char *function, const char *name, int length, int thread) {
  const struct timing *timing = NULL;
  if (!find_thread(function, thread, &timing) || (length = gptl_name_length(function, name, length)) < 0) return NULL;
  const struct timer *timer = timer_listed(timing, name, length);
  if (!timer) gptl_error("%s: the thread has no timer \"%s\"", function, printable(name, length).text);
  return timer;
}

int rankscope_probe_gptl_query(const char *name, int length, int thread, int *count, int *running, double *wall,
                               double *user, double *system) {
  const struct timer *timer = find_timer(running ? "GPTLquery" : "GPTLget_count", name, length, thread);
  if (!timer) return -1;
  if (count) *count = timer->figures.count < INT_MAX ? (int)timer->figures.count : INT_MAX;
  if (running) *running = timer->running > 0;
  if (wall) *wall = gptl_total(&timer->figures);
  if (user) *user = gptl_cpu_seconds(timer->figures.user);
  if (system) *system = gptl_cpu_seconds(timer->figures.system);
  return 0;
}

int rankscope_probe_gptl_seconds(const char *name, int length, int thread, enum gptl_figure figure, double *seconds) {
  const char *function = figure == FIGURE_TOTAL ? "GPTLget_wallclock" : "GPTLget_wallclock_latest";
  if (!gptl.wall) return gptl_error("%s: GPTLwall is off", function);
  const struct timer *timer = find_timer(function, name, length, thread);
  if (!timer) return -1;
  const struct figures *figures = &timer->figures;
  double latest = figures->latest == GIVEN ? timer->given : gptl_seconds(figures->latest);
  if (seconds) *seconds = figure == FIGURE_TOTAL ? gptl_total(figures) : latest;
  return 0;
}

int rankscope_probe_gptl_thread_work(const char *name, int length, double *most, double *imbalance) {
  static const char function[] = "GPTLget_threadwork";
  if (timers.disabled) return 0;
  if (!gptl_is_initialised(function) || (length = gptl_name_length(function, name, length)) < 0) return -1;
  if (!gptl.wall) return gptl_error("%s: GPTLwall is off", function);
  if (!self.timing || self.timing->number != 0) return gptl_error("%s: only thread 0 may call it", function);
  int threads = gptl_threads();
  double largest = -1;
  double sum = 0;
  for (int thread = 0; thread < threads; thread++) {
    const struct timer *timer = timer_listed(timing_numbered(thread), name, length);
    double total = timer ? gptl_total(&timer->figures) : 0;
    if (timer && total > largest) largest = total;
    sum += total;
  }
  if (largest < 0) return gptl_error("%s: no thread has a timer \"%s\"", function, printable(name, length).text);
  if (most) *most = largest;
  if (imbalance) *imbalance = largest > sum / threads ? largest - sum / threads : 0;
  return 0;
}

int rankscope_probe_gptl_timer_count(int thread, int *count) {
  const struct timing *timing = NULL;
  if (!find_thread("GPTLget_nregions", thread, &timing)) return -1;
  if (count) *count = (int)timing_listed(timing);
  return 0;
}

int rankscope_probe_gptl_timer_name(int thread, int index, char *name, int room, char padding) {
  static const char function[] = "GPTLget_regionname";
  const struct timing *timing = NULL;
  if (!find_thread(function, thread, &timing)) return -1;
  if ((uint32_t)index >= timing_listed(timing)) return gptl_error("%s: the thread has no timer %d", function, index);
  if (!name || room < 0) return gptl_error("%s: there is no room for the name", function);
  const struct timer *timer = timing_timer(timing, index);
  size_t length = timer->length < (uint32_t)room ? timer->length : (size_t)room;
  size_t rest = room - length;
  memcpy(name, timer->text, length);
  memset(name + length, padding, padding ? rest : rest > 0);
  return 0;
}
