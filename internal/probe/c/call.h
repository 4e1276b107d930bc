// The steps that every handler takes: see whether the call is the program's own, count it, time it, pass it on.
#pragma once

#include "abi.h"
#include "clock.h"
#include "function.h"
#include "sampling.h"
#include "site.h"
#include "tape.h"
#include "timer_hooks.h"

#pragma GCC visibility push(hidden)

enum state { STATE_OFF, STATE_ON, STATE_PAUSED };
extern int probe_state;
extern bool probe_is_simple;  // it is on, only one thread at a time is in MPI, and there are no timers or samples

// The call to which bytes are booked. Its function is NO_FUNCTION, and its record 0, if it was made during a pause.
struct origin {
  uint64_t site;
  uint16_t function;
  uint16_t record;  // the number of its counter, by which the trace names it
  uint32_t ticket;  // for GPTL's bytes, or 0: see timer_mpi.c
};

struct call {
  struct thread *thread;
  struct record *counter;
  struct origin origin;
  uint64_t start, ticks;
  int saved_errno;
  bool usual;  // see is_usual
};

// These read an argument by its role, from the handler's `function` and `args`.
#define HAS(role) (function->at[ROLE_##role] != 0)
#define ARG(role) args[function->at[ROLE_##role]]
#define INT_ARG(role) ((int)ARG(role))
#define HANDLE_ARG(role) (ARG(role) & mpi.handle_mask)
#define POINTER_ARG(role) ((void *)ARG(role))

// Calls the real function, for a call that is not recorded.
int pass_on(const struct function *function, enum spelling spelling, const word *args);

INLINE int invoke(const struct function *function, enum spelling spelling, const word *a) {
  void *next = function->next[spelling];
  INVOKE_BY_ARITY(function->arity, next, a);
}

// Libraries call their own MPI functions, by either spelling. Such a call lies deeper in the stack than the one
// in progress. An error handler may have left that one by longjmp or an exception, though, which shows in the
// stack: we are no deeper, or its return address has been overwritten.
INLINE bool is_nested(const word *frame) {
  if (LIKELY(!self.frame) || frame >= self.frame) return false;
#if defined(__x86_64__)
  return self.frame[-1] == self.return_address;
#else
  return true;
#endif
}

INLINE void guard(const word *frame, word return_address) {
  self.frame = frame;
  self.return_address = return_address;
}

INLINE struct origin origin_of(const struct record *counter, const struct function *function) {
  return (struct origin){counter->site, function->id, record_number(counter), 0};
}

// Traces the thread's latest call, if that never came back.
COLD void note_unreturned(struct thread *thread);

// Whether a call is the program's own, recorded, and alone in MPI. A wrapper that has checked this once gives its
// handler a constant, which rids that of a dozen tests.
INLINE bool is_usual(void) { return LOAD(probe_is_simple) && self.thread && !self.frame; }

// False if the call is only to be passed on.
INLINE bool enter_as(bool usual, struct call *call, const struct function *function, const word *frame,
                     word return_address) {
  int state = usual ? STATE_ON : LOAD(probe_state);
  struct thread *thread = self.thread;
  if (!usual) {
    if (UNLIKELY(state == STATE_OFF || is_nested(frame))) return false;
    if (UNLIKELY(!thread) && !(thread = thread_adopt())) return false;
    if (UNLIKELY(self.frame)) note_unreturned(thread);
  }
  call->usual = usual;
  guard(frame, return_address);
  call->thread = thread;
  if (LIKELY(state == STATE_ON)) {
    call->counter = site_counter(thread, function->id, frame, return_address);
    call->origin = origin_of(call->counter, function);
  } else {
    call->counter = &thread->discard;
    call->origin = (struct origin){SITE_FOLDED, NO_FUNCTION, 0, 0};
  }
  return true;
}

INLINE bool enter(struct call *call, const struct function *function, const word *frame, word return_address) {
  return enter_as(false, call, function, frame, return_address);
}

// False during a pause.
INLINE bool is_recorded(const struct call *call) { return call->usual || call->origin.record; }

INLINE bool has_timers(const struct call *call) { return !call->usual && UNLIKELY(timers.linked) && is_recorded(call); }

// A call that is itself not traced, for a pause, has to give a time to the events that it writes all the same.
INLINE void time_events(const struct call *call) {
  if (UNLIKELY(!is_recorded(call))) tape_moment(call->thread, call->thread->position->amount);
}

// Tells a run of empty polls that a call is about to be timed. Unless that is a poll, the run ends.
void polling_interrupt(struct thread *thread, const struct record *counter, bool polls);

INLINE void start_clock(struct call *call, const struct function *function) {
  struct thread *thread = call->thread;
  struct record *position = thread->position;
  if (UNLIKELY(thread->polling->count)) {
    polling_interrupt(thread, call->counter, function->polls);
  } else if (function->polls) {
    thread->polling->amount = position->amount;
  }
  call->counter->count++;
  if (has_timers(call)) timers_call_begins(function);
  if (!call->usual && UNLIKELY(sampling_is_on)) activity_note_mpi(true);
  position->site = call->origin.site;
  position->tag = tag_of(KIND_THREAD, function->id);
  call->start = position->count = clock_tick();
}

// A poll is traced by poll_ended, since that depends on what it found.
INLINE void stop_clock(struct call *call, const struct function *function) {
  uint64_t now = clock_tick();
  struct thread *thread = call->thread;
  call->ticks = now - call->start;
  call->counter->amount += call->ticks;
  thread->position->amount = now;
  call->saved_errno = *thread->errno_at;
  if (!call->usual && UNLIKELY(sampling_is_on)) activity_note_mpi(false);
  if (has_timers(call)) call->origin.ticket = timers_call_ends(function, call->ticks);
  if (!function->polls && is_traced(thread) && is_recorded(call))
    tape_call(thread, call->origin.record, call->start, now);
  if (UNLIKELY(now > LOAD(store_next_checkpoint)))
    store_checkpoint(thread->polling->count ? thread->polling->count : now);
}

INLINE int timed(struct call *call, const struct function *function, enum spelling spelling, const word *args) {
  start_clock(call, function);
  int result = invoke(function, spelling, args);
  stop_clock(call, function);
  return result;
}

INLINE int leave(const struct call *call, int result) {
  if (is_traced(call->thread)) tape_commit(&call->thread->tape);
  *call->thread->errno_at = call->saved_errno;
  self.frame = NULL;
  return result;
}

// Counts a part of a call's time: KIND_HIT or KIND_SYNC.
INLINE void count_part(const struct call *call, enum kind kind, uint64_t ticks) {
  if (call->origin.function == NO_FUNCTION) return;
  count(call->thread, call->origin.site, tag_of(kind, call->origin.function), 1, (int64_t)ticks);
}

#pragma GCC visibility pop
