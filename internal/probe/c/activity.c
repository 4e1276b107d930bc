// A thread's lane: its recent history of timers and MPI calls, in which the sampler looks up each sample.
//
// A lane has to reach back further than the sampler lags. So when changes come faster than one in GRID_NS, only the
// state at each multiple of GRID_NS is kept, which favours neither long calls nor short ones.
#include <sys/syscall.h>
#include <unistd.h>

#include "clock.h"
#include "note.h"
#include "sampling.h"
#include "thread.h"

enum { GRID_NS = 2048, WINDOW = 1024 };

static __thread struct {
  struct lane *lane;
  uint32_t tid;  // set even if there was no lane to be had
  uint16_t path;
} mine __attribute__((tls_model("initial-exec")));

static bool taken[LANES];

static COLD void take_lane(void) {
  mine.tid = syscall(SYS_gettid);
  for (uint32_t i = 0; i < LANES && !mine.lane; i++) {
    if (__atomic_exchange_n(&taken[i], true, __ATOMIC_ACQ_REL)) continue;
    mine.lane = &channel->lanes[i];
    uint32_t used = LOAD(channel->lanes_used);
    while (used <= i &&
           !__atomic_compare_exchange_n(&channel->lanes_used, &used, i + 1, false, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
      continue;
  }
}

static void append(struct lane *lane, struct activity activity) {
  uint64_t count = lane->written;
  struct activity *latest = &lane->entries[(count - 1) % LANE_ENTRIES];
  if (count && latest->since >= activity.since) {
    activity.since = latest->since;
    *latest = activity;
    return;
  }
  if (count >= WINDOW &&
      activity.since - lane->entries[(count - WINDOW) % LANE_ENTRIES].since < (int64_t)WINDOW * GRID_NS)
    activity.since = (activity.since / GRID_NS + 1) * GRID_NS;
  lane->entries[count % LANE_ENTRIES] = activity;
  STORE(lane->written, count + 1);
}

void activity_note(uint16_t path, bool in_mpi) {
  if (LOAD(notes_state) != NOTES_SHARED) return;
  if (UNLIKELY(!mine.tid)) take_lane();
  mine.path = path;
  uint16_t thread = (self.thread ? self.thread->number + 1 : 0) | (in_mpi ? ACTIVITY_IN_MPI : 0);
  if (mine.lane) append(mine.lane, (struct activity){clock_ns(CLOCK_MONOTONIC), mine.tid, path, thread});
}

void activity_note_mpi(bool in_mpi) { activity_note(mine.path, in_mpi); }

void activity_retire(void) {
  if (!mine.lane || LOAD(notes_state) != NOTES_SHARED) return;
  append(mine.lane, (struct activity){.since = clock_ns(CLOCK_MONOTONIC)});
  STORE(taken[mine.lane - channel->lanes], false);
  mine.lane = NULL;
}
