// Polls in a tight loop. Reading the clock twice costs more than a test that finds nothing, and programs make
// millions of those. So in a streak of them we count every one but time only some.
//
// A streak is consecutive empty polls from one site. Once STREAK_WARM_UP of them have come in quick succession,
// only one in STREAK_STRIDE is timed; each of the others is charged their mean, and all together never more than
// the time that really passed. Any other call, and any poll that finds something, ends the streak.
//
// If the clock, read again, shows a stall, nobody knows whether that was inside a poll. Such time is summed as
// "unsure", for the report to own up to, and while it is more than a 200th of the run every poll is timed.
#pragma once

#include "call.h"

#pragma GCC visibility push(hidden)

// These follow a poll that was timed, and one that was not but found something.
void streak_note(const struct call *call, bool empty);
COLD void streak_hit(const struct call *call);

// Like timed(), for a function that may poll. Follow it with polled().
INLINE int maybe_timed(struct call *call, const struct function *function, enum spelling spelling, const word *args) {
  struct streak *streak = &call->thread->streak;
  call->untimed = function->polls && streak->counter == call->counter && streak->allowance;
  if (!call->untimed) return timed(call, function, spelling, args);
  streak->allowance--;
  streak->untimed++;
  call->counter->count++;
  int result = invoke(function, spelling, args);
  call->saved_errno = *call->thread->errno_at;
  return result;
}

INLINE void polled(const struct call *call, const struct function *function, bool empty) {
  if (!function->polls || (call->untimed && empty)) return;
  struct call copy = *call;  // lets the original stay in registers
  if (call->untimed) {
    streak_hit(&copy);
  } else {
    streak_note(&copy, empty);
  }
}

#pragma GCC visibility pop
