// Polls in a tight loop. Reading the clock twice costs more than a test that finds nothing, and programs make
// millions of those. So in a streak of them we count every one but time only some.
//
// A streak is consecutive empty polls from one site. Once STREAK_WARM_UP of them have come in quick succession,
// only one in STREAK_STRIDE is timed; each of the others is charged their mean, and all together never more than
// the time that really passed. Any other call, and any poll that finds something, ends the streak.
//
// If the clock, read again, shows more time than the streak's pace explains, nobody knows whether that stall was inside
// a poll. Such time is summed as "unsure", for the report to own up to, and while it is more than a fortieth of the
// run every poll is timed.
#pragma once

#include "call.h"

#pragma GCC visibility push(hidden)

// Tells a streak that a call with this counter is about to be timed.
void streak_interrupt(struct thread *thread, const struct record *counter);

// Follows a poll that was timed.
void streak_note(const struct call *call, bool empty);

// Follows a poll that was not timed, and found something. Returns the call as if it had been.
COLD struct call streak_hit(struct thread *thread, const struct function *function);

// If this call continues a streak and need not be timed, counts it and returns true.
INLINE bool enter_untimed(const struct function *function, const word *frame, word return_address) {
  struct thread *thread = self.thread;
  if (!thread || !thread->streak.allowance || self.frame || LOAD(probe_state) != STATE_ON) return false;
  struct record *counter = thread->streak.counter;
  if (counter->tag != tag_of(KIND_CALL, function->id)) return false;
  if (counter->site != (uint64_t)site_follow_route(thread, function->id, frame, return_address)) return false;
  thread->streak.allowance--;
  counter->count++;
  guard(frame, return_address);
  return true;
}

#pragma GCC visibility pop
