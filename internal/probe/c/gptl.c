// GPTL's options and errors, and its beginning and end.
#include "gptl.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

#include "lifecycle.h"

enum { MESSAGE_LIMIT = 10 };

enum option {
  OPTION_SYNC,
  OPTION_WALL,
  OPTION_CPU,
  OPTION_ABORT,
  OPTION_OVERHEAD,
  OPTION_DEPTH_LIMIT,
  OPTION_VERBOSE,
  OPTION_PERCENT = 9,
  OPTION_PREAMBLE = 12,
  OPTION_BY_TIMER,
  OPTION_PARENTS,
  OPTION_COLLISIONS,
  OPTION_METHOD,
  OPTION_GROWTH = 27,
  OPTION_TABLE_SIZE = 50,
  OPTION_THREAD_LIMIT,
  OPTION_ONLY_RANK_0,
  OPTION_GROWTH_PERCENT,
};

#define DEFAULTS                                                                                                 \
  {                                                                                                              \
    .wall = true, .overhead = true, .method = METHOD_MOST_FREQUENT, .preamble = true, .by_timer = true,          \
    .parents = true, .depth_limit = 99999, .table_size = 1023, .thread_limit = INT_MAX, .clock = UTR_TIME_OF_DAY \
  }

struct gptl gptl = DEFAULTS;

static void (*quit_program)(int);

void rankscope_probe_link(void (*quit)(int)) {
  timers_watch_forks();
  if (quit) quit_program = quit;
  if (quit || getenv("RANKSCOPE_FOLDER")) probe_expect_timers();  // only GPTL has a use for MPI calls without a run
}

static void say(const char *kind, int *count, const char *pattern, va_list values) {
  int earlier = LOAD(*count) < INT_MAX / 2 ? __atomic_fetch_add(count, 1, __ATOMIC_RELAXED) : INT_MAX;
  if (earlier >= MESSAGE_LIMIT || (gptl.only_rank_0 && probe_rank() > 0)) return;
  int saved_errno = errno;
  char message[512];
  vsnprintf(message, sizeof message, pattern, values);
  fprintf(stderr, "GPTL %s: %s%s\n", kind, message, earlier == MESSAGE_LIMIT - 1 ? " (no more will be shown)" : "");
  errno = saved_errno;
}

int gptl_error(const char *pattern, ...) {
  va_list values;
  va_start(values, pattern);
  say("error", &gptl.errors, pattern, values);
  va_end(values);
  if (gptl.abort_on_error && quit_program) quit_program(-1);
  return -1;
}

void gptl_warn(const char *pattern, ...) {
  va_list values;
  va_start(values, pattern);
  say("warning", &gptl.warnings, pattern, values);
  va_end(values);
}

int rankscope_probe_gptl_errors(void) { return LOAD(gptl.errors); }
int rankscope_probe_gptl_warnings(void) { return LOAD(gptl.warnings); }

int rankscope_probe_gptl_without_papi(const char *function) { return gptl_error("%s: there is no PAPI", function); }

bool gptl_is_initialised(const char *function) {
  if (!LOAD(gptl.initialised)) gptl_error("%s: call GPTLinitialize first", function);
  return LOAD(gptl.initialised);
}

int gptl_name_length(const char *function, const char *name, int length) {
  if (!name) return gptl_error("%s: the name is a null pointer", function);
  return (int)strnlen(name, length == TERMINATED ? INT_MAX : length);
}

static int set_number(int *option, const char *name, int value, int least, int most) {
  if (value < least || value > most) return gptl_error("GPTLsetoption: %s cannot be %d", name, value);
  *option = value;
  return 0;
}

static int set_option(int option, int value) {
  static bool *const switches[] = {
      [OPTION_SYNC] = &gptl.sync,
      [OPTION_WALL] = &gptl.wall,
      [OPTION_CPU] = &gptl.cpu,
      [OPTION_ABORT] = &gptl.abort_on_error,
      [OPTION_OVERHEAD] = &gptl.overhead,
      [OPTION_VERBOSE] = &gptl.verbose,
      [OPTION_PERCENT] = &gptl.percent,
      [OPTION_PREAMBLE] = &gptl.preamble,
      [OPTION_BY_TIMER] = &gptl.by_timer,
      [OPTION_PARENTS] = &gptl.parents,
      [OPTION_COLLISIONS] = &gptl.collisions,
      [OPTION_GROWTH] = &gptl.reports_growth,
      [OPTION_ONLY_RANK_0] = &gptl.only_rank_0,
  };
  switch (option) {
    case OPTION_DEPTH_LIMIT:
      return set_number(&gptl.depth_limit, "GPTLdepthlimit", value, INT_MIN, INT_MAX);
    case OPTION_METHOD:
      return set_number(&gptl.method, "GPTLprint_method", value, METHOD_FIRST_PARENT, METHOD_FULL_TREE);
    case OPTION_TABLE_SIZE:
      return set_number(&gptl.table_size, "GPTLtablesize", value, 2, INT_MAX);
    case OPTION_THREAD_LIMIT:
      return set_number(&gptl.thread_limit, "GPTLmaxthreads", value, 1, INT_MAX);
    case OPTION_GROWTH_PERCENT:
      return set_number(&gptl.growth_percent, "GPTLmem_growth", value, 0, 100);
    default:
      if ((size_t)option >= LENGTH(switches) || !switches[option]) {
        return gptl_error("GPTLsetoption: option %d is unknown, or needs PAPI", option);
      }
      *switches[option] = value;
      return 0;
  }
}

int rankscope_probe_gptl_set_option(int option, int value) {
  if (gptl.initialised) return gptl_error("GPTLsetoption: call it before GPTLinitialize");
  int result = set_option(option, value);
  if (result == 0 && gptl.verbose) printf("GPTLsetoption: option %d is now %d\n", option, value);
  return result;
}

int rankscope_probe_gptl_set_clock(int clock) {
  if (gptl.initialised) return gptl_error("GPTLsetutr: call it before GPTLinitialize");
  if (clock < UTR_TIME_OF_DAY || clock == UTR_AIX || (clock > UTR_CLOCK_GETTIME && clock != UTR_PLACEBO)) {
    return gptl_error("GPTLsetutr: there is no clock %d", clock);
  }
  gptl.clock = clock;
  return 0;
}

static void publish(void) {
  timers.depth_limit = gptl.depth_limit > 0 ? gptl.depth_limit : 0;
  timers.measures_more = gptl.initialised && (gptl.cpu || gptl.reports_growth);
  timers.syncs = gptl.initialised && gptl.sync;
  STORE(timers.counting, gptl.initialised && !timers.disabled);
}

int rankscope_probe_gptl_initialize(void) {
  if (gptl.initialised) return gptl_error("GPTLinitialize: it has been called already");
  struct timing *timing = timing_ready();
  if (!timing) return gptl_error("GPTLinitialize: there is no memory");
  int saved_errno = errno;
  set_busy(true);
  timing_make_first(timing);
  gptl.openmp_threads = openmp_answer("omp_get_max_threads");
  STORE(gptl.initialised, true);
  publish();
  timers_agree_on_sync();
  if (gptl.verbose) printf("GPTLinitialize: the timers are rankscope's\n");
  set_busy(false);
  errno = saved_errno;
  return 0;
}

int rankscope_probe_gptl_finalize(void) {
  if (!gptl_is_initialised("GPTLfinalize")) return -1;
  STORE(gptl.initialised, false);
  timers.disabled = false;
  publish();
  struct gptl fresh = DEFAULTS;
  memcpy(&fresh.sync, &gptl.sync, offsetof(struct gptl, verbose) - offsetof(struct gptl, sync));
  fresh.resets = gptl.resets + 1;
  gptl = fresh;
  timers_forget();
  timing_ready();
  return 0;
}

int rankscope_probe_gptl_enable(int on) {
  timers.disabled = !on;
  publish();
  return 0;
}

int rankscope_probe_gptl_reset(void) {
  if (!gptl_is_initialised("GPTLreset")) return -1;
  gptl.resets++;
  timers_reset(NULL, 0);
  timing_ready();
  return 0;
}

int rankscope_probe_gptl_reset_timer(const char *name, int length) {
  static const char function[] = "GPTLreset_timer";
  if (!gptl_is_initialised(function) || (length = gptl_name_length(function, name, length)) < 0) return -1;
  const struct timing *timing = timing_ready();
  if (!timing || timing->number != 0) return gptl_error("%s: only thread 0 may call it", function);
  timers_reset(name, length);
  timing_ready();
  return 0;
}
