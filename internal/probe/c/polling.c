#include "polling.h"

void polling_interrupt(struct thread *thread, const struct record *counter, bool polls) {
  if (thread->streak.counter) streak_interrupt(thread, counter);
  if (polls) return;
  tape_close_folds(thread, NULL, 0);
  thread->polling->count = 0;
}

void poll_ended(struct call call, bool empty) {
  struct thread *thread = call.thread;
  bool traced = is_traced(thread) && call.origin.record;
  streak_note(&call, empty);
  if (empty) {
    if (!thread->polling->count) thread->polling->count = call.start;
    if (traced) tape_fold(thread, call.counter, call.start, call.ticks);
    if (traced) thread->polled_until = call.start + call.ticks;
    return;
  }
  count_part(&call, KIND_HIT, call.ticks);
  tape_close_folds(thread, call.counter, call.ticks);
  thread->polling->count = 0;
  if (traced) tape_call(thread, call.origin.record, call.start, call.start + call.ticks);
}
