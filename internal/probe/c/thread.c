#include "thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "folder.h"
#include "sampling.h"
#include "tape.h"
#include "timer_hooks.h"

enum { FIRST_INDEX_SIZE = 512, FEWEST_COMM_FACTS = 64, MOST_COMM_FACTS = 16384 };

__thread struct thread_local_state self;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static uint16_t thread_count;
// The state of a thread that has ended serves the next, so that short-lived threads cost no memory.
static struct thread *idle;

static void retire(void *state) {
  struct thread *thread = state;
  timers_retire();  // they write to its records
  activity_retire();
  self.thread = NULL;
  thread->position->step = THREAD_ENDED;
  pthread_mutex_lock(&lock);
  thread->next_idle = idle;
  idle = thread;
  pthread_mutex_unlock(&lock);
}

int thread_peak(void) {
  pthread_mutex_lock(&lock);
  int peak = thread_count;
  pthread_mutex_unlock(&lock);
  return peak;
}

void run_out_of_memory(void) {
  warn_once("rank %d is out of memory; its profile will have gaps.", header->rank);
  store_set_flag(FLAG_LOST, true);
}

static struct thread *create(void) {
  if (thread_count == 0 && pthread_key_create(&exit_key, retire) != 0) return NULL;
  uint32_t facts = FEWEST_COMM_FACTS;
  while (facts < MOST_COMM_FACTS && facts < 2 * (uint32_t)header->ranks) facts *= 2;
  struct thread *thread = calloc(1, sizeof *thread + facts * sizeof(struct fact));
  uint16_t *index = calloc(FIRST_INDEX_SIZE, sizeof *index);
  if (!thread || !index) {
    free(thread);
    free(index);
    return NULL;
  }
  thread->index = index;
  thread->index_mask = FIRST_INDEX_SIZE - 1;
  thread->comm_facts = (struct fact *)(thread + 1);
  thread->comm_fact_mask = facts - 1;
  thread->number = thread_count++;
  thread->position = record_new(thread, 0, tag_of(KIND_THREAD, NO_FUNCTION));
  thread->polling = record_new(thread, 0, tag_of(KIND_POLLING, 0));
  for (int i = 0; i < 2; i++) thread->needs[i] = record_new(thread, 0, 0);
  if (thread->position != &thread->discard) tape_open(thread);
  return thread;
}

struct thread *thread_adopt(void) {
  int saved_errno = errno;
  pthread_mutex_lock(&lock);
  struct thread *thread = idle ? idle : create();
  if (thread) idle = thread->next_idle;
  pthread_mutex_unlock(&lock);
  if (thread) {
    thread->errno_at = &errno;
    thread->position->step = 0;
    pthread_setspecific(exit_key, thread);
  } else {
    run_out_of_memory();
  }
  self.thread = thread;
  errno = saved_errno;
  return thread;
}

struct record *record_new(struct thread *thread, uint64_t site, uint32_t tag) {
  if (thread->next_record == thread->chunk_end) {
    uint32_t first = store_take_chunk();
    if (!first) return &thread->discard;
    thread->next_record = first;
    thread->chunk_end = first + CHUNK_RECORDS;
  }
  struct record *record = &records[thread->next_record++];
  record->site = site;
  record->thread = thread->number;
  STORE(record->tag, tag);
  return record;
}

static void insert(uint16_t *index, uint32_t mask, uint16_t number) {
  uint32_t slot = counter_hash(records[number].site, records[number].tag);
  while (index[slot & mask]) slot++;
  index[slot & mask] = number;
}

// The index stays at most a quarter full, so that nearly every lookup ends at its first slot.
static bool make_room(struct thread *thread) {
  uint32_t size = thread->index_mask + 1;
  if (thread->index_used < size / 4) return true;
  uint16_t *larger = calloc(2 * (size_t)size, sizeof *larger);
  if (!larger) {
    run_out_of_memory();
    return false;
  }
  for (uint32_t slot = 0; slot < size; slot++) {
    if (thread->index[slot]) insert(larger, 2 * size - 1, thread->index[slot]);
  }
  free(thread->index);
  thread->index = larger;
  thread->index_mask = 2 * size - 1;
  return true;
}

struct record *counter_add(struct thread *thread, uint64_t site, uint32_t tag) {
  if (store_is_crowded()) {
    store_set_flag(FLAG_FOLDED, true);
    site = SITE_FOLDED;
    enum kind kind = tag >> KIND_SHIFT;
    if (kind == KIND_MESSAGE || kind == KIND_ARRIVAL) tag = tag_of(kind, PEER_FOLDED);
    struct record *folded = counter_find(thread, site, tag);
    if (folded) return folded;
  }
  struct record *record = make_room(thread) ? record_new(thread, site, tag) : &thread->discard;
  if (record != &thread->discard) {
    insert(thread->index, thread->index_mask, record - records);
    thread->index_used++;
  } else {
    tape_stop(thread, STOP_NO_ROOM);  // it names calls by their records
  }
  return record;
}
