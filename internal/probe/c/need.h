// What a rank is waiting for, kept in its file so that a hang can be explained from outside.
//
// Each open request has a record, and each thread a few for its blocking call. A call stamps those that it waits
// for with the time of the thread's last exit, which stays in the thread's own record until the call returns. So
// nothing has to be cleared afterwards.
#pragma once

#include "thread.h"

#pragma GCC visibility push(hidden)

struct wish {
  enum need need;
  uint64_t object;
  int32_t peer;
  int64_t detail;  // a tag, or an instance with its function
};

// Records that are used again and again. The owner of a pool locks it.
struct pool {
  uint16_t first_free;
  uint16_t left;  // how many more it may take from the table
};

COLD uint16_t pool_grow(struct pool *pool, struct thread *thread);

// The number of a record, or 0 if there are none left.
INLINE uint16_t pool_take(struct pool *pool, struct thread *thread) {
  uint16_t number = pool->first_free;
  if (UNLIKELY(!number)) return pool_grow(pool, thread);
  pool->first_free = records[number].count;
  return number;
}

INLINE void pool_give_back(struct pool *pool, uint16_t number) {
  if (!number) return;
  records[number].tag = 0;
  records[number].count = pool->first_free;
  pool->first_free = number;
}

INLINE void need_write(struct record *record, struct wish wish, uint64_t stamp) {
  record->site = wish.object;
  record->tag = tag_of(KIND_NEED, wish.peer & PEER_FOREIGN);
  record->step = wish.need;
  record->count = wish.detail;
  record->amount = stamp;
}

COLD struct record *need_add(struct thread *thread, int i);

// Notes the i-th thing for which the coming call may block.
INLINE void need_await(struct thread *thread, int i, struct wish wish) {
  struct record *record = i < 2 ? thread->needs[i] : need_add(thread, i);
  if (i < 2 || record) need_write(record, wish, thread->position->amount);
}

// Notes that the coming call waits for a request that has this record.
INLINE void need_stamp(const struct thread *thread, uint16_t number) {
  if (!number) return;
  records[number].thread = thread->number;
  records[number].amount = thread->position->amount;
}

#pragma GCC visibility pop
