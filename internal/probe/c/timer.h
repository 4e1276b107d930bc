// Nested timers: the one mechanism under GPTL's interface, rankscope.h and -finstrument-functions.
//
// Each thread has its own timers and a stack of those that are open, so starting and stopping take no lock. An entry
// on the stack has up to two uses. It is *counted* in its timer, by name, while GPTL is initialised: that is what
// GPTL's queries and files show. And under `rankscope run` it is *recorded*, by call path, in the rank's file (path.c).
//
// Nothing here is ever freed, so a thread may read another's timers at any time.
#pragma once

#include <string.h>

#include "clock.h"
#include "entry.h"
#include "map.h"
#include "thread.h"
#include "timer_hooks.h"

#pragma GCC visibility push(hidden)

enum { STACK_LIMIT = 1 << 22, TIMER_NAME_LIMIT = 1000, TIMER_NUMBER_LIMIT = 1 << 24 };

// A timer has at most so many frames, so that one that is started in a loop and never stopped cannot fill the stack.
enum { REENTRY_LIMIT = 2 * PATH_DEPTH_LIMIT };

// What all threads know of a timer.
struct name {
  uint32_t number;  // from 1; also GPTL's handle
  bool is_symbol;   // of an instrumented function
  bool is_stored;   // in the rank's file
  char text[];
};

// How often a timer was started directly inside another.
struct edge {
  struct timer *parent;
  uint64_t count;
  struct edge *next;  // of the same child, in order of first use
  uint32_t generation;
};

// What GPTLreset clears.
struct figures {
  uint64_t recursions;
  int64_t bytes;
  int64_t user, system;  // in the unit of times()
  double given;          // seconds that the program has added
  uint64_t count, ticks, latest, longest;
  uint64_t shortest_inverted;  // so that 0 stands for none
};

// What a start or stop needs comes last, in two cache lines.
struct timer {
  struct name *name;
  struct edge *edge, *edges;          // to the latest parent, and to the first
  uint32_t began_user, began_system;  // in the unit of times()
  double given;                       // the latest seconds that the program has added
  struct {
    const struct record *parent;
    struct record *record;    // under that parent
    struct record *untraced;  // set once it is throttled
    uint64_t ticks;           // traced since throttling was last considered
    uint32_t calls, open;
  } path;
  uint32_t index;  // in its thread's list
  struct figures figures;
  struct timer *parent;  // at the latest counted start; null until it is listed
  uint64_t entries;      // since the parent changed, and not yet in `edge`
  uint64_t began;
  uint64_t unstacked;  // its innermost entries, which have no frame
  uint32_t stacked;
  uint32_t running;  // how many of its frames are counted
  uint32_t number;   // its name's
  uint32_t length;
  char text[];
};

enum frame_flag {
  FRAME_COUNTED = 1 << 0,
  FRAME_RECORDED = 1 << 1,
  FRAME_SCOPED = 1 << 2,    // not GPTL's own, so it outlives a reset
  FRAME_FUNCTION = 1 << 3,  // an instrumented function
  FRAME_TRACED = 1 << 4,
};

struct frame {
  struct timer *timer;
  struct timer *holder;  // the parent of what is started next; recursion does not change it
  uint32_t level;        // how many holders there are
  uint16_t flags;
  // The rest is set only if the thread is recorded.
  uint16_t depth;       // of `path`; PATH_DEPTH_LIMIT once entries get no path of their own
  struct record *path;  // the innermost
  struct record *own;   // where this entry's time goes, or null
  uint64_t began;
};

// A thread's timers.
struct timing {
  struct frame *top, *last, *stack;  // the stack's first frame stands for the thread itself
  struct map *by_text;
  struct list *by_number;
  struct thread *recorder;  // null unless it is recorded
  bool stale;               // timers were reset, and the stack may still have them; or `by_address` is outdated
  bool ended;
  int number;
  uint32_t generation;  // of its list
  uint32_t listed_count;
  struct list *listed;  // the timers that GPTL shows, in order of first use
  struct map *by_address, *edges;
  struct list *by_function;  // MPI's, each followed by its sync_ timer
  struct record *call_path;  // of the MPI call in progress
  uint64_t waited;           // by that call, for its sync_ timer
  uint32_t unloads;          // how many `by_address` allows for
};

// Gives the calling thread its timers, or brings them up to date. Null if there is no memory.
COLD struct timing *timing_prepare(void);

// To be called as the program is loaded: fork handlers that it registers, which may have timers, then run outside ours.
void timers_watch_forks(void);

// Threads are numbered from 0. A number may have no thread, and a thread nothing listed.
int timing_count(void);
struct timing *timing_numbered(int number);
uint32_t timing_listed(const struct timing *timing);
void timing_make_first(struct timing *timing);

// Zeroes and stops the timers of this name on all threads, or all if it is null.
void timers_reset(const char *text, size_t length);

// Empties every thread's list.
void timers_forget(void);

double timers_seconds(uint64_t ticks);
double timers_now(void);

// How many ticks a start and a stop take together.
double timers_pair_cost(void);

// What a function of the program's OpenMP library answers, or 0 if it has none.
int openmp_answer(const char *function);

// The number of a name, or 0 if there is no room for it.
uint32_t name_number(const char *text, size_t length);

// Finds or makes a timer; null if there is no room.
COLD struct timer *timer_named(struct timing *timing, const char *text, size_t length, bool is_symbol);

// A timer that GPTL shows, of any thread, or null.
struct timer *timer_listed(const struct timing *timing, const char *text, size_t length);

COLD bool timer_change_parent(struct timing *timing, struct timer *timer, struct timer *parent);
COLD bool stack_grow(struct timing *timing);

// Notes a start that gets no frame. False if it cannot be counted either.
COLD bool timer_start_unstacked(struct timing *timing, struct timer *timer, unsigned flags);

enum stopping { STOPPED, STOPPED_OUT_OF_ORDER, NOT_RUNNING };

// Stops a timer wherever it is on the stack. Those above it go on.
enum stopping timer_stop_anywhere(struct timing *timing, struct timer *timer);

// These are in path.c.
void path_attach(struct timing *timing);
void path_enter(struct timing *timing, struct frame *frame, uint64_t now, bool again);
void path_leave(struct timing *timing, struct frame *frame, uint64_t now, bool for_now);
void path_count_folded(struct timing *timing, const struct timer *timer);
struct record *path_of_call(struct timing *timing, uint16_t function);

// CPU time and growth of memory, if GPTL's options ask for them.
void gptl_measure_more(struct timer *timer, bool starting);

INLINE struct timer *timing_timer(const struct timing *timing, uint32_t i) { return list_get(LOAD(timing->listed), i); }

INLINE struct timing *timing_ready(void) {
  struct timing *timing = self.timing;
  return LIKELY(timing && !LOAD(timing->stale)) ? timing : timing_prepare();
}

INLINE uint64_t eight_bytes(const char *at) {
  uint64_t value;
  memcpy(&value, at, sizeof value);
  return value;
}

// All of a text that is shorter than eight bytes.
INLINE uint64_t few_bytes(const char *text, size_t length) {
  if (length < 4)
    return length ? (uint8_t)text[0] | (uint8_t)text[length / 2] << 8 | (uint8_t)text[length - 1] << 16 : 0;
  uint32_t first;
  uint32_t last;
  memcpy(&first, text, sizeof first);
  memcpy(&last, text + length - sizeof last, sizeof last);
  return first | (uint64_t)last << 32;
}

// Where two texts have the same key, the later takes the next one that is free.
INLINE uint64_t text_key(const char *text, size_t length) {
  uint64_t key = length;
  for (size_t i = 0; i + 8 < length; i += 8) key = mix(key, eight_bytes(text + i));
  key += length < 8 ? few_bytes(text, length) : eight_bytes(text + length - 8);
  key = (key ^ key >> 32) * 0xd6e8feb86659fd93U;
  return (key ^ key >> 32) + length;
}

INLINE bool has_text(const struct timer *timer, const char *text, size_t length) {
  if (timer->length != length) return false;
  if (length < 8) return few_bytes(timer->text, length) == few_bytes(text, length);
  for (size_t i = 0; i + 8 < length; i += 8) {
    if (eight_bytes(timer->text + i) != eight_bytes(text + i)) return false;
  }
  return eight_bytes(timer->text + length - 8) == eight_bytes(text + length - 8);
}

// `length` may be TERMINATED.
INLINE bool has_name(const struct timer *timer, const char *name, int length) {
  return length == TERMINATED ? strcmp(timer->text, name) == 0 : has_text(timer, name, length);
}

INLINE struct timer *timer_find(const struct timing *timing, const char *text, size_t length) {
  for (uint64_t key = text_key(text, length);; key++) {
    struct timer *timer = map_get(LOAD(timing->by_text), key);
    if (UNLIKELY(!timer) || LIKELY(has_text(timer, text, length))) return timer;
  }
}

// Notes a counted start inside the thread's innermost timer.
INLINE bool timer_note_parent(struct timing *timing, struct timer *timer, struct timer *parent) {
  if (UNLIKELY(timer->parent != parent) && !timer_change_parent(timing, timer, parent)) return false;
  timer->entries++;
  return true;
}

INLINE void figures_add(struct figures *figures, uint64_t ticks) {
  figures->count++;
  figures->ticks += ticks;
  figures->latest = ticks;
  if (UNLIKELY(ticks > figures->longest)) figures->longest = ticks;
  if (UNLIKELY(~ticks > figures->shortest_inverted)) figures->shortest_inverted = ~ticks;
}

// A thread may have moved to a core whose counter is a little behind.
INLINE uint64_t ticks_between(uint64_t from, uint64_t until) { return LIKELY(until > from) ? until - from : 0; }

// The uses of an entry that is not GPTL's own.
INLINE unsigned scoped_flags(void) {
  return FRAME_SCOPED | (timers.counting ? FRAME_COUNTED : 0) | (timers.disabled ? 0 : FRAME_RECORDED);
}

// False if the stack has no room.
INLINE bool timer_start(struct timing *timing, struct timer *timer, unsigned flags) {
  if (UNLIKELY(timer->stacked == REENTRY_LIMIT) || (UNLIKELY(timing->top == timing->last) && !stack_grow(timing))) {
    return timer_start_unstacked(timing, timer, flags);
  }
  timer->stacked++;
  struct frame *frame = timing->top + 1;
  struct timer *holder = frame[-1].holder;
  uint32_t level = frame[-1].level;
  bool outermost = false;
  if (flags & FRAME_COUNTED) {
    if (UNLIKELY(level >= timers.depth_limit)) {
      flags &= ~(FRAME_COUNTED | FRAME_RECORDED);
    } else if (UNLIKELY(timer->running)) {
      timer->running++;
    } else if (LIKELY(timer_note_parent(timing, timer, holder))) {
      timer->running = 1;
      holder = timer;
      level++;
      outermost = true;
    } else {
      flags &= ~FRAME_COUNTED;
    }
  }
  frame->timer = timer;
  frame->holder = holder;
  frame->level = level;
  frame->flags = flags;
  timing->top = frame;
  if (UNLIKELY(timers.measures_more) && outermost) gptl_measure_more(timer, true);
  uint64_t now = clock_tick();
  if (outermost) timer->began = now;
  if (timing->recorder) path_enter(timing, frame, now, false);
  return true;
}

INLINE void timer_count_stop(struct timer *timer, uint64_t now) {
  if (UNLIKELY(timer->running != 1)) {
    if (!timer->running) return;  // another thread has just reset it
    timer->running--;
    timer->figures.count++;
    timer->figures.recursions++;
    return;
  }
  timer->running = 0;
  figures_add(&timer->figures, ticks_between(timer->began, now));
  if (UNLIKELY(timers.measures_more)) gptl_measure_more(timer, false);
}

// Whether a stop of the innermost timer is no more than timer_stop_top.
INLINE bool may_stop_top(const struct timing *timing) { return !timing->top->timer->unstacked; }

INLINE void timer_stop_top(struct timing *timing) {
  uint64_t now = clock_tick();
  struct frame *frame = timing->top;
  if (LIKELY(frame->flags & FRAME_COUNTED)) timer_count_stop(frame->timer, now);
  if (timing->recorder) path_leave(timing, frame, now, false);
  frame->timer->stacked--;
  timing->top = frame - 1;
}

// Keeps instrumented code that interrupts us, such as a signal handler or the program's own malloc, out of the timers.
INLINE void set_busy(bool busy) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  self.busy = busy;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

#pragma GCC visibility pop
