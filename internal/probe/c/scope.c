// The timers of rankscope.h and of -finstrument-functions.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "symbol.h"
#include "text.h"
#include "timer.h"

enum { MESSAGE_LIMIT = 10, REGION_NAME_LIMIT = 255 };

static COLD int complain(const char *function, const char *name, size_t length, const char *problem) {
  static int complaints;
  int saved_errno = errno;
  if (LOAD(complaints) < MESSAGE_LIMIT && __atomic_fetch_add(&complaints, 1, __ATOMIC_RELAXED) < MESSAGE_LIMIT) {
    dprintf(STDERR_FILENO, "rankscope: %s(\"%s\"): %s\n", function, printable(name, length).text, problem);
  }
  errno = saved_errno;
  return -1;
}

static size_t length_of(const char *name, int length) {
  return !name ? 0 : length == TERMINATED ? strlen(name) : (size_t)length;
}

static COLD const char *refuse(const char *name, size_t length, const char *problem) {
  complain("rankscope_begin", name, length, problem);
  return NULL;
}

static const char *begin(const char *name, size_t length) {
  if (UNLIKELY(!length)) return refuse("", 0, "a region needs a name");
  if (UNLIKELY(length > REGION_NAME_LIMIT)) return refuse(name, length, "a name may have at most 255 bytes");
  struct timing *timing = timing_ready();
  struct timer *timer = timing ? timer_find(timing, name, length) : NULL;
  if (UNLIKELY(!timer) && timing) timer = timer_named(timing, name, strnlen(name, length), false);
  if (LIKELY(timer && timer_start(timing, timer, scoped_flags()))) return timer->text;
  return refuse(name, length, "there is no room for another region");
}

static COLD int end_anywhere(struct timing *timing, const char *name, size_t length) {
  static const char function[] = "rankscope_end";
  struct timer *timer = timing && length ? timer_find(timing, name, strnlen(name, length)) : NULL;
  enum stopping outcome = timer ? timer_stop_anywhere(timing, timer) : NOT_RUNNING;
  if (outcome == NOT_RUNNING) return complain(function, name, length, "this thread has no such region open");
  if (outcome == STOPPED_OUT_OF_ORDER) complain(function, name, length, "regions inside it are still open, and go on");
  return 0;
}

const char *rankscope_probe_begin(const char *name, int length) {
  set_busy(true);
  const char *result = begin(name, length_of(name, length));
  set_busy(false);
  return result;
}

int rankscope_probe_end(const char *name, int length) {
  set_busy(true);
  int result = 0;
  struct timing *timing = timing_ready();
  if (LIKELY(timing && name && may_stop_top(timing) && has_name(timing->top->timer, name, length))) {
    timer_stop_top(timing);
  } else {
    result = end_anywhere(timing, name, length_of(name, length));
  }
  set_busy(false);
  return result;
}

static COLD struct timer *name_function(struct timing *timing, void *address) {
  int saved_errno = errno;
  char name[TIMER_NAME_LIMIT + 1];
  symbol_name((word)address, name, sizeof name);
  struct timer *timer = timer_named(timing, name, strlen(name), true);
  if (timer && !map_add(&timing->by_address, (uint64_t)address, timer)) timer = NULL;
  errno = saved_errno;
  return timer;
}

// A signal may interrupt malloc, and a new timer would then wait for ever for the allocator's lock. So a handler, and
// what it calls, get no timers. It is known by being that of a signal that is blocked.
static COLD bool enters_handler(void *address, const void *frame) {
  int saved_errno = errno;
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  for (int signal = 1; signal < NSIG && !self.handled; signal++) {
    struct sigaction action;
    bool may_be = sigismember(&blocked, signal) == 1 && sigaction(signal, NULL, &action) == 0;
    if (may_be && (void *)action.sa_handler == address) self.handled = signal;
  }
  self.handler_frame = frame;
  errno = saved_errno;
  return self.handled;
}

// A return unblocks the signal. A longjmp may not, but shows in the stack.
static COLD bool has_left_handler(const void *frame) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  if ((word)frame > (word)self.handler_frame || sigismember(&blocked, self.handled) != 1) self.handled = 0;
  return !self.handled;
}

// Functions that MPI calls back are part of its call.
INLINE bool may_follow_function(const void *frame) {
  return !self.busy && !self.frame && (LIKELY(!self.handled) || has_left_handler(frame));
}

static COLD struct timer *find_function(void *address, const void *frame) {
  struct timing *timing = enters_handler(address, frame) ? NULL : timing_ready();
  struct timer *timer = timing ? map_get(timing->by_address, (uint64_t)address) : NULL;
  return timer || !timing ? timer : name_function(timing, address);
}

// Unless this gives null, the thread's timers are ready.
INLINE struct timer *function_at(void *address, const void *frame) {
  const struct timing *timing = self.timing;
  struct timer *timer = LIKELY(timing && !LOAD(timing->stale)) ? map_get(timing->by_address, (uint64_t)address) : NULL;
  return LIKELY(timer) ? timer : find_function(address, frame);
}

void rankscope_probe_enter_function(void *address) {
  if (UNLIKELY(!may_follow_function(__builtin_dwarf_cfa()))) return;
  set_busy(true);
  struct timer *timer = function_at(address, __builtin_dwarf_cfa());
  if (LIKELY(timer)) timer_start(self.timing, timer, scoped_flags() | FRAME_FUNCTION);
  set_busy(false);
}

// Functions that are still open inside this one were left by longjmp, or by an exception if clang compiled them.
static COLD void leave_anywhere(struct timing *timing, struct timer *timer) {
  for (const struct frame *frame = timing->top; timer->stacked && !timer->unstacked && frame->timer != timer; frame--) {
    if (!(frame->flags & FRAME_FUNCTION)) continue;
    if (frame->flags & FRAME_COUNTED) STORE(timers.overrun, true);
    if (timing->recorder && frame->own && !(LOAD(header->flags) & FLAG_TIMERS_OVERRUN))
      store_set_flag(FLAG_TIMERS_OVERRUN, true);
    struct timer *left = frame->timer;
    while (left->unstacked) timer_stop_anywhere(timing, left);
    timer_stop_anywhere(timing, left);
  }
  timer_stop_anywhere(timing, timer);
}

void rankscope_probe_leave_function(void *address) {
  if (UNLIKELY(!may_follow_function(__builtin_dwarf_cfa()))) return;
  set_busy(true);
  struct timer *timer = function_at(address, __builtin_dwarf_cfa());
  struct timing *timing = self.timing;
  if (LIKELY(timer && may_stop_top(timing) && timing->top->timer == timer)) {
    timer_stop_top(timing);
  } else if (timer) {
    leave_anywhere(timing, timer);
  }
  set_busy(false);
}
