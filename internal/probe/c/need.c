#include "need.h"

// The profile comes first: these never take the records that are kept for its totals.
static struct record *spare_record(struct thread *thread, bool allowed) {
  struct record *record = allowed && !store_is_crowded() ? record_new(thread, 0, 0) : &thread->discard;
  if (record != &thread->discard) return record;
  store_set_flag(FLAG_UNLISTED, true);
  return NULL;
}

uint16_t pool_grow(struct pool *pool, struct thread *thread) {
  struct record *record = spare_record(thread, pool->left > 0);
  if (!record) return 0;
  pool->left--;
  return record - records;
}

struct record *need_add(struct thread *thread, int i) {
  if (i >= NEED_LIMIT) return spare_record(thread, false);
  if (!thread->needs[i]) thread->needs[i] = spare_record(thread, true);
  return thread->needs[i];
}
