// Writing a thread's trace. docs/run-folder.md has the encoding.
//
// Records go into a tail that is mapped from the rank's file, and count as written once one word, its `fill`, says
// so. Whenever the process dies, the file therefore holds every call that had returned. A full tail is appended to
// the file as a block, and used again.
//
// Calls repeat themselves, so an event is written as its differences from the one last seen in its cell, which
// depends on the call and the kind of event. That takes no lookup, and usually one byte. Times, which hardly repeat,
// are kept apart from the codes, which then compress to almost nothing.
#pragma once

#include "thread.h"

#pragma GCC visibility push(hidden)

struct event {
  uint64_t request, object;
  int64_t bytes, received, number;
  int32_t peer, tag, size;
  uint16_t origin;  // the record of the call to which it is booked, if that is not the latest
  uint16_t marks;
  uint8_t op;
};

extern unsigned tape_shift;

// Makes this a traced process, which may write so many bytes of events.
void tape_begin(int64_t cap);

// Changes the cap by so many bytes.
void tape_adjust_cap(int64_t change);

// Takes bytes from the cap. False if there are not so many left.
bool tape_spend(int64_t bytes);

COLD void tape_open(struct thread *thread);
COLD void tape_stop(struct thread *thread, enum stop reason);

// False if tracing has stopped. Were it marked COLD, gcc would take all that follows a check for room as cold too.
bool tape_make_room(struct thread *thread);

// Gives a time to the events that follow, which belong to no call.
void tape_moment(struct thread *thread, uint64_t tick);

// Enters or leaves a timer, outside any call. At most PATH_DEPTH_LIMIT may be open.
void tape_timer(struct thread *thread, enum code code, uint32_t name, uint64_t tick);

// Adds an empty poll, which its counter includes already, to the run that is open.
void tape_fold(struct thread *thread, const struct record *counter, uint64_t start, uint64_t ticks);

// Writes the run of empty polls. If `other` is not null, its latest call, of so many ticks, is not one of them.
void tape_close_folds(struct thread *thread, const struct record *other, uint64_t ticks);

INLINE bool is_traced(const struct thread *thread) { return thread->tape.codes != NULL; }

INLINE uint16_t record_number(const struct record *record) {
  return ((uintptr_t)record - (uintptr_t)records) / sizeof *record;
}

INLINE bool tape_has_room(struct thread *thread) {
  return LIKELY(thread->tape.times - thread->tape.codes > thread->tape.floor) || tape_make_room(thread);
}

INLINE void tape_commit(struct tape *tape) {
  STORE(tape->tail->stretch.fill, tape->fill_base + (uintptr_t)tape->codes - ((uintptr_t)tape->times << 24));
}

INLINE uint8_t *put_up(uint8_t *at, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *at++ = value | 0x80;
  *at++ = value;
  return at;
}

INLINE uint8_t *put_down(uint8_t *at, uint64_t value) {
  for (; UNLIKELY(value >= 0x80); value >>= 7) *--at = value | 0x80;
  *--at = value;
  return at;
}

INLINE void tape_call(struct thread *thread, uint16_t record, uint64_t start, uint64_t end) {
  if (!tape_has_room(thread)) return;
  struct tape *tape = &thread->tape;
  uint8_t *codes = tape->codes;
  uint8_t *times = tape->times;
  start >>= tape_shift;
  end >>= tape_shift;
  uint64_t gap = start - tape->now;
  if (UNLIKELY(record >= 0x8000)) *codes++ = CODE_LONG_CALL;
  codes[0] = CODE_CALL | record >> 8;
  codes[1] = record;
  uint64_t duration = end - start;
  if (LIKELY((gap | duration) < 0x80)) {
    times[-1] = gap;
    times[-2] = duration;
    tape->times = times - 2;
  } else {
    tape->times = put_down(put_down(times, gap), duration);
  }
  tape->codes = codes + 2;
  tape->now = end;
  tape->cell = record;
}

// For the few events that directly follow a call's record, which has made room for them.
INLINE void tape_first_event(struct thread *thread, enum code code, struct event event) {
  struct tape *tape = &thread->tape;
  const uint64_t fields[EVENT_FIELDS] = {
      event.request ? 2 * (event.request - tape->request) + 1 : 0,
      event.origin | (uint64_t)event.marks << 16 | (uint64_t)event.op << 28 | (uint64_t)event.size << 36,
      event.object,
      event.peer,
      event.tag,
      event.bytes,
      event.received,
      event.number,
  };
  if (event.request > tape->request) tape->request = event.request;
  uint64_t *cell = tape->cells[(tape->cell * 5 + code) % CELLS];
  uint8_t *head = tape->codes;
  uint8_t *at = head + 2;
  unsigned changed = 0;
#pragma GCC unroll 8
  for (int i = 0; i < EVENT_FIELDS; i++) {
    uint64_t change = i < SHORT_EVENT_FIELDS || code >= CODE_COLLECTIVE ? fields[i] - cell[i] : 0;
    if (LIKELY(!change)) continue;
    changed |= 1U << i;
    cell[i] = fields[i];
    at = put_up(at, change << 1 ^ -(change >> 63));
  }
  head[0] = changed ? code | CODE_CHANGED : code;
  head[1] = changed;
  tape->codes = changed ? at : head + 1;
}

INLINE void tape_event(struct thread *thread, enum code code, struct event event) {
  if (tape_has_room(thread)) tape_first_event(thread, code, event);
}

// The same, for all but the most frequent events.
void tape_rare_event(struct thread *thread, enum code code, const struct event *event);

#pragma GCC visibility pop
