#include "tape.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "checksum.h"
#include "clock.h"
#include "folder.h"

// Room is asked for before a record, or a run of polls, and the rest of the tail holds the longest of those.
enum { BLOCK_BYTES = TAIL_BYTES - 4096 };
// Threads take their part of the cap in small steps, so that an idle one holds little of it.
enum { GRANT = 1024 };
enum { LONGEST_UNIT_NS = 19 };

unsigned tape_shift;
static int64_t budget;

void tape_begin(int64_t cap) {
  while ((double)(2U << tape_shift) <= store_ticks_per_ns * LONGEST_UNIT_NS) tape_shift++;
  header->time_shift = tape_shift;
  budget = cap;
  store_set_flag(FLAG_TRACED, true);
}

void tape_adjust_cap(int64_t change) { __atomic_add_fetch(&budget, change, __ATOMIC_RELAXED); }

bool tape_spend(int64_t bytes) { return __atomic_sub_fetch(&budget, bytes, __ATOMIC_RELAXED) >= 0; }

static void commit_with_folds(struct tape *tape, uint32_t folds) {
  uintptr_t start = (uintptr_t)tape->tail->bytes;
  tape->folds = folds;
  tape->fill_base = ((start + TAIL_BYTES) << 24) - start + ((uint64_t)folds << 48);
  tape_commit(tape);
}

static void note_stop(enum stop reason, uint64_t tick) {
  uint64_t never = 0;
  if (!__atomic_compare_exchange_n(&header->stop_tick, &never, tick, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return;
  STORE(header->stop, reason);
  static const char *const causes[] = {
      [STOP_CAP] = "has written its share of --max-size",
      [STOP_DISK_FULL] = "finds the disk nearly full",
      [STOP_UNWRITABLE] = "cannot write its trace",
      [STOP_NO_ROOM] = "is out of memory or counters",
  };
  warn_once_of("trace-stopped", "rank %d %s, so its trace ends here. The job and its profile go on.", header->rank,
               causes[reason]);
}

// The call in progress may lack events, so the trace is whole only up to its start.
void tape_stop(struct thread *thread, enum stop reason) {
  struct tape *tape = &thread->tape;
  if (!is_traced(thread)) return;
  int saved_errno = errno;
  uint64_t whole_until = thread->position->count;
  if (!self.frame && tape->now << tape_shift > whole_until) whole_until = tape->now << tape_shift;  // a timer's
  if (tape->folds) whole_until = tape->tail->folds[0].first << tape_shift;
  note_stop(reason, whole_until ? whole_until : clock_tick());
  commit_with_folds(tape, 0);
  tape->codes = tape->times = NULL;
  tape->floor = 0;
  errno = saved_errno;
}

static enum stop why_unwritten(void) { return errno == ENOSPC || errno == EDQUOT ? STOP_DISK_FULL : STOP_UNWRITABLE; }

// The tail is emptied before it takes the next number, so that it never passes for a block that it is not.
static void rewind_tail(struct tape *tape, uint64_t sequence) {
  struct stretch *stretch = &tape->tail->stretch;
  tape->codes = tape->tail->bytes;
  tape->times = tape->tail->bytes + TAIL_BYTES;
  tape->cell = 0;
  commit_with_folds(tape, tape->folds);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  stretch->first = tape->now;
  stretch->request = tape->request;
  STORE(stretch->sequence, sequence);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  memset(tape->cells, 0, CELLS * sizeof *tape->cells);
}

void tape_open(struct thread *thread) {
  if (!(LOAD(header->flags) & FLAG_TRACED) || LOAD(header->stop_tick)) return;
  struct tape *tape = &thread->tape;
  tape->cells = aligned_alloc(sizeof *tape->cells, CELLS * sizeof *tape->cells);
  tape->tail = tape->cells ? store_add_tail() : NULL;
  if (!tape->tail) {
    note_stop(tape->cells ? why_unwritten() : STOP_NO_ROOM, thread->number ? clock_tick() : header->begin.tick);
    return;
  }
  tape->tail->stretch.thread = thread->number;
  tape->now = header->begin.tick >> tape_shift;
  tape->floor = TAIL_BYTES;
  rewind_tail(tape, 0);
}

// A stretch has to be readable alone.
static void restate_timers(struct thread *thread) {
  struct tape *tape = &thread->tape;
  for (const struct open_timer *open = thread->open; open < thread->open + thread->open_count; open++) {
    *tape->codes++ = CODE_OPEN;
    tape->codes = put_up(tape->codes, 2 * (uint64_t)open->name + open->again);
    tape->times = put_down(tape->times, tape->now - open->since);
  }
  tape_commit(tape);
}

static bool write_block(struct thread *thread) {
  struct tape *tape = &thread->tape;
  struct tail *tail = tape->tail;
  tape_commit(tape);
  struct stretch stretch = tail->stretch;
  uint64_t polled_until = thread->polled_until >> tape_shift;
  stretch.last = tape->now > polled_until ? tape->now : polled_until;
  stretch.fill &= (1ULL << 48) - 1;
  stretch.checksum = checksum(0, &stretch.thread, sizeof stretch - sizeof stretch.checksum);
  struct iovec parts[] = {{&stretch, sizeof stretch},
                          {tail->bytes, tape->codes - tail->bytes},
                          {tape->times, tail->bytes + TAIL_BYTES - tape->times}};
  if (!store_append_events(parts)) return false;
  rewind_tail(tape, stretch.sequence + 1);
  restate_timers(thread);
  return true;
}

static enum stop find_room(struct thread *thread) {
  struct tape *tape = &thread->tape;
  int64_t used = TAIL_BYTES - (tape->times - tape->codes);
  if (LOAD(header->stop_tick)) return STOP_CAP;  // another thread has noted the true reason
  while (tape->granted <= used) {
    if (!tape_spend(GRANT)) return STOP_CAP;
    tape->granted += GRANT;
  }
  if (used >= BLOCK_BYTES) {
    if (!write_block(thread)) return why_unwritten();
    tape->granted -= used;
  }
  tape->floor = TAIL_BYTES - (tape->granted < BLOCK_BYTES ? tape->granted : BLOCK_BYTES);
  return 0;
}

bool tape_make_room(struct thread *thread) {
  if (!is_traced(thread)) return false;
  int saved_errno = errno;
  enum stop reason = find_room(thread);
  if (reason) tape_stop(thread, reason);
  errno = saved_errno;
  return !reason;
}

void tape_rare_event(struct thread *thread, enum code code, const struct event *event) {
  if (is_traced(thread)) tape_event(thread, code, *event);
}

static void advance(struct tape *tape, enum code code, uint64_t time) {
  *tape->codes++ = code;
  tape->times = put_down(tape->times, time - tape->now);
  tape->now = time;
}

void tape_moment(struct thread *thread, uint64_t tick) {
  if (tape_has_room(thread)) advance(&thread->tape, CODE_MOMENT, tick >> tape_shift);
}

// For a hang's sake the run of polls goes on, though the trace has to break it.
void tape_timer(struct thread *thread, enum code code, uint32_t name, uint64_t tick) {
  struct tape *tape = &thread->tape;
  if (UNLIKELY(tape->folds)) tape_close_folds(thread, NULL, 0);
  if (!tape_has_room(thread) || !is_traced(thread)) return;
  advance(tape, code, tick >> tape_shift);
  tape->codes = put_up(tape->codes, name);
  if (code < CODE_LEAVE) {
    thread->open[thread->open_count++] = (struct open_timer){tape->now, name, code == CODE_ENTER_AGAIN};
  } else {
    thread->open_count--;
  }
  tape_commit(tape);
}

// An open run is kept in the tail as each counter's state at its start. Further polls then cost the trace nothing,
// timed or not, and yet none is lost if the process is killed.
void tape_fold(struct thread *thread, const struct record *counter, uint64_t start, uint64_t ticks) {
  struct tape *tape = &thread->tape;
  for (uint32_t i = 0; i < tape->folds; i++) {
    if (tape->tail->folds[i].record == record_number(counter)) return;
  }
  if (tape->folds == FOLD_LIMIT) tape_close_folds(thread, NULL, 0);
  if (!is_traced(thread)) return;
  tape->tail->folds[tape->folds] =
      (struct fold){record_number(counter), start >> tape_shift, counter->count - 1, counter->amount - ticks};
  commit_with_folds(tape, tape->folds + 1);
}

void tape_close_folds(struct thread *thread, const struct record *other, uint64_t ticks) {
  struct tape *tape = &thread->tape;
  if (!tape->folds || !tape_has_room(thread)) return;
  for (uint32_t i = 0; i < tape->folds; i++) {
    const struct fold *fold = &tape->tail->folds[i];
    const struct record *counter = &records[fold->record];
    advance(tape, CODE_POLLS, fold->first);
    tape->times = put_down(tape->times, (thread->polled_until >> tape_shift) - fold->first);
    tape->times = put_down(tape->times, counter->amount - fold->ticks_before - (counter == other ? ticks : 0));
    tape->codes = put_up(tape->codes, fold->record);
    tape->codes = put_up(tape->codes, counter->count - fold->calls_before - (counter == other));
  }
  commit_with_folds(tape, 0);
}
