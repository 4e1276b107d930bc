#include "sharing.h"

#include <stdlib.h>

// A library has one such handle, or one for each kind of request. A program may never end them, so the oldest
// of a long queue are forgotten.
enum { QUEUES = 8, QUEUE_LENGTH = 131072 };
// Programs end requests in about the order of their posting, or its reverse, so a search stays near the two ends.
enum { REACH = 32 };

struct entry {
  uint64_t name;  // serial number << 16 | origin, which is 0 for a request with no events
  uint64_t holder;
};

static struct queue {
  word handle;  // 0 if the queue is free
  uint32_t first, length;
  struct entry *entries;
} queues[QUEUES];

static struct queue *queue_of(word handle) {
  for (int i = 0; i < QUEUES; i++) {
    if (queues[i].handle == handle) return &queues[i];
  }
  return NULL;
}

static struct entry *at(const struct queue *queue, uint32_t i) {
  return &queue->entries[(queue->first + i) % QUEUE_LENGTH];
}

static void append(struct queue *queue, const struct request *request) {
  *at(queue, queue->length++) =
      (struct entry){request->serial << 16 | (has_events(request) ? request->origin.record : 0), request->holder};
}

void sharing_push(struct request *slot) {
  struct queue *queue = queue_of(slot->shared ? slot->handle : 0);
  if (queue && !queue->entries) queue->entries = malloc(QUEUE_LENGTH * sizeof *queue->entries);
  if (!queue || !queue->entries) return;
  queue->handle = slot->handle;
  slot->shared = true;
  append(queue, slot);
  if (queue->length < QUEUE_LENGTH) return;
  queue->first++;
  queue->length--;
}

// A variable that was used twice holds the later request.
static uint32_t search(const struct queue *queue, uint64_t holder) {
  uint32_t reach = queue->length < REACH ? queue->length : REACH;
  for (uint32_t i = 0; i < reach; i++) {
    if (at(queue, queue->length - 1 - i)->holder == holder) return queue->length - 1 - i;
    if (at(queue, i)->holder == holder) return i;
  }
  for (uint32_t i = 0; i < 2 * reach && i < queue->length; i++) {
    uint32_t place = i < reach || queue->length < 2 * reach ? i : queue->length - 2 * reach + i;
    if ((uint16_t)at(queue, place)->holder == (uint16_t)holder) return place;
  }
  return 0;
}

static struct entry take_out(struct queue *queue, uint32_t place) {
  struct entry entry = *at(queue, place);
  if (place < queue->length / 2) {
    for (; place > 0; place--) *at(queue, place) = *at(queue, place - 1);
    queue->first++;
  } else {
    for (; place + 1 < queue->length; place++) *at(queue, place) = *at(queue, place + 1);
  }
  queue->length--;
  return entry;
}

static void restore(struct request *request, struct entry entry) {
  request->serial = entry.name >> 16;
  request->holder = entry.holder;
  request->origin = (struct origin){.function = NO_FUNCTION, .record = (uint16_t)entry.name};
  request->operation = (struct operation){.actions = ACTION_ACCESS};  // which has a plain end
}

// Moves the newest of the queue into the slot.
static void refill(struct request *slot, struct queue *queue) {
  restore(slot, take_out(queue, queue->length - 1));
  if (queue->length == 0) sharing_clear(slot);
}

struct request sharing_take(struct request *slot, uint64_t holder) {
  struct queue *queue = queue_of(slot->handle);
  struct request taken = {.active = true};
  append(queue, slot);
  uint32_t place = search(queue, holder);
  bool is_newest = place == queue->length - 1;
  restore(&taken, take_out(queue, place));
  if (is_newest) {
    refill(slot, queue);
  } else if (--queue->length == 0) {  // the slot keeps its own
    sharing_clear(slot);
  }
  return taken;
}

// Serial numbers rise along the queue.
void sharing_remove(struct request *slot, uint64_t serial) {
  struct queue *queue = queue_of(slot->handle);
  if (slot->serial == serial) {
    refill(slot, queue);
    return;
  }
  uint32_t low = 0;
  for (uint32_t high = queue->length; low < high;) {
    uint32_t middle = (low + high) / 2;
    if (at(queue, middle)->name >> 16 < serial) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low < queue->length && at(queue, low)->name >> 16 == serial) take_out(queue, low);
  if (queue->length == 0) sharing_clear(slot);
}

void sharing_clear(struct request *slot) {
  if (!slot->shared) return;
  struct queue *queue = queue_of(slot->handle);
  *queue = (struct queue){.entries = queue->entries};
  slot->shared = false;
}
