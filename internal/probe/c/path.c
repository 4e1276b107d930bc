// Recording timers in the rank's file: a counter for each call path, and events in the trace.
//
// Entering a path takes the time away from its counter, and leaving it adds the time. So a negative counter is a path
// that was open when the process died, and no moment leaves one half updated.
//
// Paths may take half of the file's records. An entry that gets none, for lack of room or for its depth, is *folded*:
// it counts under its name alone, is not traced, and leaves its time in the self time of the innermost path.
#include "call.h"
#include "recording.h"
#include "timer.h"

enum { PATH_RECORDS = RECORD_LIMIT / 2, TIMER_RECORDS = RECORD_LIMIT / 16 * 11 };

// An instrumented function is throttled once THROTTLE_CALLS in a row have lasted less than THROTTLE_NS on average.
enum { THROTTLE_CALLS = 10000, THROTTLE_NS = 10000 };

static struct record *find_or_add(struct thread *thread, uint64_t site, uint32_t item, uint32_t most_records) {
  uint32_t tag = tag_of(KIND_PATH, item);
  struct record *record = counter_find(thread, site, tag);
  if (record || LOAD(header->records) >= most_records) return record;
  int saved_errno = *thread->errno_at;
  record = counter_add(thread, site, tag);
  *thread->errno_at = saved_errno;
  return record != &thread->discard && record->site == site ? record : NULL;
}

static uint64_t under(const struct record *parent) { return (uint64_t)record_number(parent) << PATH_PARENT_SHIFT; }

// Names go into records, since a write for each would be slow on a parallel file system. Two threads may both store
// one.
static COLD bool store_name(struct thread *thread, const struct timer *timer) {
  struct name *name = timer->name;
  if (LOAD(name->is_stored)) return true;
  if (LOAD(header->records) >= TIMER_RECORDS) return false;
  int saved_errno = *thread->errno_at;
  bool whole = true;
  for (size_t done = 0, piece = 0; whole && done <= timer->length; done += TEXT_PIECE, piece++) {
    uint64_t words[3] = {0};
    memcpy(words, timer->text + done, timer->length - done < TEXT_PIECE ? timer->length - done : TEXT_PIECE);
    struct record *record = record_new(thread, words[0], 0);
    record->count = words[1];
    record->amount = words[2];
    record->step = piece | (name->is_symbol ? TEXT_IS_SYMBOL : 0);
    whole = record != &thread->discard;
    if (whole) STORE(record->tag, tag_of(KIND_TEXT, name->number));
  }
  *thread->errno_at = saved_errno;
  if (whole) STORE(name->is_stored, true);
  return whole;
}

static struct record *record_of(struct thread *thread, const struct timer *timer, uint64_t site, uint32_t most) {
  return store_name(thread, timer) ? find_or_add(thread, site, FIRST_TIMER + timer->number, most) : NULL;
}

void path_attach(struct timing *timing) {
  if (!recording_open_for_timers()) return;
  struct thread *thread = self.thread ? self.thread : thread_adopt();
  timing->stack->path = thread ? find_or_add(thread, 0, NO_FUNCTION, TIMER_RECORDS) : NULL;
  if (timing->stack->path) {
    timing->recorder = thread;
  } else {
    store_set_flag(FLAG_TIMERS_LOST, true);
  }
}

// The thread's root has the time of its latest event, up to which its open paths are known to have lasted.
INLINE void note_time(struct timing *timing, uint64_t now) {
  timing->stack->path->amount = now;
  if (LIKELY(now <= LOAD(store_next_checkpoint))) return;
  int saved_errno = *timing->recorder->errno_at;
  store_checkpoint(0);
  *timing->recorder->errno_at = saved_errno;
}

static struct record *folded_record(struct thread *thread, const struct timer *timer) {
  struct record *record = record_of(thread, timer, PATH_FOLDED, TIMER_RECORDS);
  store_set_flag(record ? FLAG_PATHS_FOLDED : FLAG_TIMERS_LOST, true);
  return record;
}

// The trace has an MPI call only once it has returned, so it has no place for what a callback starts inside it.
INLINE bool may_record(void) { return !self.frame && LOAD(probe_state) != STATE_PAUSED; }

void path_count_folded(struct timing *timing, const struct timer *timer) {
  struct record *record = may_record() ? folded_record(timing->recorder, timer) : NULL;
  if (record) record->count++;
}

static COLD void enter_folded(struct thread *thread, struct frame *frame, uint64_t now, bool again) {
  struct timer *timer = frame->timer;
  struct record *record = folded_record(thread, timer);
  frame->depth = PATH_DEPTH_LIMIT;
  if (!record) return;
  record->count += !again;
  if (timer->path.open) return;  // recursion counts once
  timer->path.open++;
  record->amount -= now;
  frame->own = record;
}

void path_enter(struct timing *timing, struct frame *frame, uint64_t now, bool again) {
  struct thread *thread = timing->recorder;
  struct timer *timer = frame->timer;
  struct record *parent = frame[-1].path;
  frame->path = parent;
  frame->depth = frame[-1].depth;
  frame->own = NULL;
  if (UNLIKELY(!may_record())) frame->flags &= ~FRAME_RECORDED;
  if (UNLIKELY(!(frame->flags & FRAME_RECORDED))) return;
  note_time(timing, now);
  if (UNLIKELY(timer->path.parent != parent) && frame->depth < PATH_DEPTH_LIMIT) {
    timer->path.record = record_of(thread, timer, under(parent), PATH_RECORDS);
    timer->path.parent = parent;
  }
  struct record *record = timer->path.record;
  if (UNLIKELY(!record || frame->depth == PATH_DEPTH_LIMIT)) {
    enter_folded(thread, frame, now, again);
    return;
  }
  frame->path = frame->own = record;
  frame->depth++;
  if (UNLIKELY(sampling_is_on)) activity_note(record_number(record), false);
  timer->path.open++;
  record->count += !again;
  record->amount -= now;
  if (!is_traced(thread)) return;
  // The record may be of an earlier thread that had these timers.
  if (timer->path.untraced && (frame->flags & FRAME_FUNCTION) && timer->path.untraced->thread == thread->number) {
    timer->path.untraced->count += !again;
    return;
  }
  frame->flags |= FRAME_TRACED;
  frame->began = now;
  tape_timer(thread, again ? CODE_ENTER_AGAIN : CODE_ENTER, timer->number, now);
}

static void consider_throttling(struct thread *thread, struct timer *timer, uint64_t ticks) {
  timer->path.ticks += ticks;
  if (++timer->path.calls < THROTTLE_CALLS) return;
  if ((double)timer->path.ticks < store_ticks_per_ns * THROTTLE_NS * THROTTLE_CALLS) {
    timer->path.untraced = record_of(thread, timer, PATH_UNTRACED, TIMER_RECORDS);
  }
  timer->path.calls = timer->path.ticks = 0;
}

void path_leave(struct timing *timing, struct frame *frame, uint64_t now, bool for_now) {
  struct thread *thread = timing->recorder;
  if (UNLIKELY(!frame->own)) return;
  if (UNLIKELY(self.frame)) {  // it ends where the MPI call began
    uint64_t latest = timing->stack->path->amount;
    now = thread->position->count > latest ? thread->position->count : latest;
  }
  note_time(timing, now);
  // A negative counter would pass for an open path.
  int64_t ticks = (int64_t)(frame->own->amount + now);
  frame->own->amount = LIKELY(ticks > 0) ? ticks : 0;
  frame->timer->path.open--;
  if (UNLIKELY(sampling_is_on))
    activity_note(frame[-1].path == timing->stack->path ? 0 : record_number(frame[-1].path), self.frame);
  if (!(frame->flags & FRAME_TRACED)) return;
  frame->flags &= ~FRAME_TRACED;
  tape_timer(thread, for_now ? CODE_LEAVE_FOR_NOW : CODE_LEAVE, frame->timer->number, now);
  if (frame->flags & FRAME_FUNCTION) consider_throttling(thread, frame->timer, ticks_between(frame->began, now));
}

// Calls outside any timer need no path: they are what the others leave of the totals.
struct record *path_of_call(struct timing *timing, uint16_t function) {
  const struct record *parent = timing->top->path;
  if (parent == timing->stack->path) return NULL;
  struct record *record = find_or_add(timing->recorder, under(parent), function, TIMER_RECORDS);
  if (!record) store_set_flag(FLAG_PATHS_FOLDED, true);
  return record;
}
