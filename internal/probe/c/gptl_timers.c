// GPTL's starts and stops. Each has a short way, and a long one with all the checks.
#include "gptl.h"
#include "text.h"

// Null after an error.
static struct timer *checked_timer(const char *function, const char *name, int length) {
  if (!gptl_is_initialised(function) || (length = gptl_name_length(function, name, length)) < 0) return NULL;
  struct timing *timing = timing_ready();
  struct timer *timer = NULL;
  if (length > GPTL_NAME_LIMIT) {
    gptl_error("%s: the name \"%s\" has more than %d characters", function, printable(name, length).text,
               GPTL_NAME_LIMIT);
  } else if (timing && timing->number >= gptl.thread_limit) {
    gptl_error("%s: this is thread %d, and GPTLmaxthreads is %d", function, timing->number, gptl.thread_limit);
  } else if (!timing || !(timer = timer_named(timing, name, length, false))) {
    gptl_error("%s: there is no room for timer \"%s\"", function, printable(name, length).text);
  }
  return timer;
}

static COLD int refuse_depth(const struct timer *timer) {
  return gptl_error("GPTLstart: there is no room to nest \"%s\" deeper", printable(timer->text, timer->length).text);
}

INLINE int start(struct timing *timing, struct timer *timer) {
  return LIKELY(timer_start(timing, timer, FRAME_COUNTED | FRAME_RECORDED)) ? 0 : refuse_depth(timer);
}

static bool is_handle_of(const struct timer *timer, const char *function, const int *handle) {
  if (handle && *handle == (int)timer->number) return true;
  gptl_error("%s: the handle is not that of \"%s\"", function, printable(timer->text, timer->length).text);
  return false;
}

static COLD int start_slowly(const char *function, const char *name, int length, bool has_handle, int *handle) {
  if (timers.disabled) return 0;
  struct timer *timer = checked_timer(function, name, length);
  if (timer && handle && *handle == 0) *handle = (int)timer->number;
  if (!timer || (has_handle && !is_handle_of(timer, function, handle))) return -1;
  return start(self.timing, timer);
}

static COLD int stop_slowly(const char *function, const char *name, int length, bool has_handle, const int *handle) {
  if (timers.disabled) return 0;
  if (!gptl_is_initialised(function) || (length = gptl_name_length(function, name, length)) < 0) return -1;
  struct timing *timing = timing_ready();
  struct timer *timer = timing ? timer_find(timing, name, length) : NULL;
  if (timer && has_handle && !is_handle_of(timer, function, handle)) return -1;
  bool was_in_order = !LOAD(timers.disordered);  // GPTL warns only once
  enum stopping outcome = timer ? timer_stop_anywhere(timing, timer) : NOT_RUNNING;
  if (outcome == NOT_RUNNING) return gptl_error("%s: \"%s\" is not running", function, printable(name, length).text);
  if (outcome == STOPPED_OUT_OF_ORDER && was_in_order) {
    gptl_warn("%s: \"%s\" is stopped before a timer that was started inside it", function,
              printable(name, length).text);
  }
  return 0;
}

INLINE struct timing *timing_if_usual(const char *name) {
  struct timing *timing = self.timing;
  return LIKELY(timers.counting && timing && !LOAD(timing->stale) && name) ? timing : NULL;
}

int rankscope_probe_gptl_start(const char *name, int length) {
  set_busy(true);
  struct timing *timing = timing_if_usual(name);
  struct timer *timer = timing ? timer_find(timing, name, length == TERMINATED ? strlen(name) : (size_t)length) : NULL;
  int result = LIKELY(timer) ? start(timing, timer) : start_slowly("GPTLstart", name, length, false, NULL);
  set_busy(false);
  return result;
}

int rankscope_probe_gptl_start_handle(const char *name, int *handle, int length) {
  set_busy(true);
  struct timing *timing = timing_if_usual(name);
  struct timer *timer = LIKELY(timing && handle) ? list_get(timing->by_number, (uint32_t)*handle) : NULL;
  int result = LIKELY(timer && has_name(timer, name, length))
                   ? start(timing, timer)
                   : start_slowly("GPTLstart_handle", name, length, true, handle);
  set_busy(false);
  return result;
}

INLINE int stop(const char *function, const char *name, int length, bool has_handle, const int *handle) {
  set_busy(true);
  int result = 0;
  struct timing *timing = timing_if_usual(name);
  if (LIKELY(timing && may_stop_top(timing) &&
             (!has_handle || (handle && *handle == (int)timing->top->timer->number)) &&
             has_name(timing->top->timer, name, length))) {
    timer_stop_top(timing);
  } else {
    result = stop_slowly(function, name, length, has_handle, handle);
  }
  set_busy(false);
  return result;
}

int rankscope_probe_gptl_stop(const char *name, int length) { return stop("GPTLstop", name, length, false, NULL); }

int rankscope_probe_gptl_stop_handle(const char *name, const int *handle, int length) {
  return stop("GPTLstop_handle", name, length, true, handle);
}

int rankscope_probe_gptl_init_handle(const char *name, int *handle, int length) {
  static const char function[] = "GPTLinit_handle";
  if ((length = gptl_name_length(function, name, length)) < 0) return -1;
  if (!handle) return gptl_error("%s: the handle is a null pointer", function);
  set_busy(true);
  *handle = length <= GPTL_NAME_LIMIT ? (int)name_number(name, length) : 0;
  set_busy(false);
  return *handle ? 0 : gptl_error("%s: \"%s\" cannot be a timer's name", function, printable(name, length).text);
}

// The total keeps the very seconds that it was given, and only the extremes are rounded to ticks.
static int add(struct timing *timing, struct timer *timer, double seconds) {
  if (timing->top->level >= timers.depth_limit) return 0;
  if (!timer->parent && !timer_note_parent(timing, timer, timing->top->holder)) {
    return gptl_error("GPTLstartstop_val: there is no memory");
  }
  double exact = seconds / timers_seconds(1) + 0.5;
  uint64_t ticks = exact < 0x1p63 ? (uint64_t)exact : 1ULL << 63;
  figures_add(&timer->figures, ticks);
  timer->figures.ticks -= ticks;
  timer->figures.given += seconds;
  timer->figures.latest = GIVEN;
  timer->given = seconds;
  return 0;
}

int rankscope_probe_gptl_add(const char *name, int length, double seconds) {
  static const char function[] = "GPTLstartstop_val";
  if (timers.disabled) return 0;
  if (!gptl.wall) return gptl_error("%s: GPTLwall is off", function);
  if (!(seconds >= 0)) return gptl_error("%s: a time cannot be %g", function, seconds);
  set_busy(true);
  struct timer *timer = checked_timer(function, name, length);
  int result = timer ? add(self.timing, timer, seconds) : -1;
  set_busy(false);
  return result;
}
