#include "sharing.h"

#include <stdlib.h>

// A library has one such handle, or one for each kind of request. A program may never end them, so the oldest
// of a long queue are forgotten.
enum { QUEUES = 8, QUEUE_LENGTH = 65536 };

static struct queue {
  word handle;  // 0 if the queue is free
  uint32_t first, length;
  uint64_t *entries;  // serial number << 16 | origin; 0 for a request with no events
} queues[QUEUES];

static struct queue *queue_of(word handle) {
  for (int i = 0; i < QUEUES; i++) {
    if (queues[i].handle == handle) return &queues[i];
  }
  return NULL;
}

void sharing_push(struct request *slot) {
  struct queue *queue = queue_of(slot->shared ? slot->handle : 0);
  if (queue && !queue->entries) queue->entries = malloc(QUEUE_LENGTH * sizeof *queue->entries);
  if (!queue || !queue->entries) return;
  queue->handle = slot->handle;
  slot->shared = true;
  queue->entries[(queue->first + queue->length) % QUEUE_LENGTH] =
      has_events(slot) ? slot->serial << 16 | slot->origin.record : 0;
  if (queue->length < QUEUE_LENGTH) {
    queue->length++;
  } else {
    queue->first++;
  }
}

struct request sharing_pop(struct request *slot) {
  struct queue *queue = queue_of(slot->handle);
  uint64_t entry = queue->entries[queue->first++ % QUEUE_LENGTH];
  if (--queue->length == 0) sharing_clear(slot);
  return (struct request){.serial = entry >> 16,
                          .origin = {.function = NO_FUNCTION, .record = (uint16_t)entry},
                          .operation = {.actions = ACTION_ACCESS},
                          .active = true};
}

void sharing_clear(struct request *slot) {
  if (!slot->shared) return;
  struct queue *queue = queue_of(slot->handle);
  *queue = (struct queue){.entries = queue->entries};
  slot->shared = false;
}
