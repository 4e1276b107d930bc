#include "streak.h"

#include "request.h"

enum {
  STREAK_WARM_UP = 8,
  STREAK_STRIDE = 127,  // a prime, so as not to keep step with the program or the library
  QUICK_NS = 500,       // from one poll to the next, at most; in slower loops the clock costs little
  // A delay is a stall if it is this long, or longer than one part in JITTER_SHARE of the streak.
  STALL_NS = 100000,
  JITTER_SHARE = 4,
  UNSURE_SHARE = 40,  // interrupts alone come to a hundredth on a virtual machine
};

static uint64_t ticks(int ns) { return (uint64_t)(store_ticks_per_ns * ns); }

static uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

// Charges the untimed polls since the clock was last read. Returns by how much they took longer than the streak's pace.
static uint64_t settle_untimed(struct thread *thread, uint64_t now) {
  struct streak *streak = &thread->streak;
  uint64_t untimed = streak->granted - streak->allowance;
  uint64_t before = thread->position->amount - streak->begin;
  uint64_t passed = now - thread->position->amount;
  uint64_t mean = streak->timed_ticks / streak->timed;
  uint64_t expected = smaller(passed, untimed * before / streak->polls);
  streak->counter->amount += smaller(expected, untimed * (mean > clock_cost ? mean - clock_cost : 0));
  streak->polls += untimed;
  thread->polled_until = thread->position->amount + expected;
  streak->granted = streak->allowance = 0;
  __atomic_add_fetch(&header->untimed_polls, untimed, __ATOMIC_RELAXED);

  uint64_t excess = passed - expected;
  if (excess > smaller(ticks(STALL_NS), (before + expected) / JITTER_SHARE)) {
    __atomic_add_fetch(&header->unsure_ticks, excess, __ATOMIC_RELAXED);
  }
  return excess;
}

void streak_interrupt(struct thread *thread, const struct record *counter) {
  struct streak *streak = &thread->streak;
  bool stalled = streak->allowance < streak->granted && settle_untimed(thread, clock_tick()) > ticks(STALL_NS);
  if (stalled || counter != streak->counter) *streak = (struct streak){0};
}

// A poll that completes a request often does the transfer itself, so a delay just before its end is taken as its own.
struct call streak_hit(struct thread *thread, const struct function *function) {
  struct record *counter = thread->streak.counter;
  uint64_t now = clock_tick();
  uint64_t delay = settle_untimed(thread, now);
  counter->amount += delay;
  thread->position->amount = now;
  return (struct call){thread, counter, origin_of(counter, function), now - delay, delay, *thread->errno_at, true};
}

// With several threads in MPI a poll needs locks, beside which the clock costs little. Timers have to see each one.
void streak_note(const struct call *call, bool empty) {
  struct streak *streak = &call->thread->streak;
  bool exact = requests.threaded || timers.linked;
  if (!empty || exact || call->counter == &call->thread->discard || call->ticks > ticks(STALL_NS)) {
    *streak = (struct streak){0};
    return;
  }
  uint64_t now = call->thread->position->amount;
  if (!streak->counter) *streak = (struct streak){.counter = call->counter, .begin = now - call->ticks};
  streak->polls++;
  streak->timed++;
  streak->timed_ticks += call->ticks;
  if (streak->timed < STREAK_WARM_UP) return;
  bool slow = streak->timed == STREAK_WARM_UP && now - streak->begin > STREAK_WARM_UP * ticks(QUICK_NS);
  if (slow || LOAD(header->unsure_ticks) > (now - header->begin.tick) / UNSURE_SHARE) {
    *streak = (struct streak){0};
  } else {
    streak->granted = streak->allowance = STREAK_STRIDE - 1;
  }
}
