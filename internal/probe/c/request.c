// The table of requests, and the handlers that cancel and free them.
#include "request.h"

#include <stdlib.h>

#include "plain.h"

bool cancel_seen;

static struct request first_slots[64];

struct requests requests = {.slots = first_slots, .mask = LENGTH(first_slots) - 1, .lock = PTHREAD_MUTEX_INITIALIZER};

bool requests_grow(void) {
  struct request *old = requests.slots;
  size_t old_size = (size_t)requests.mask + 1;
  struct request *larger = calloc(2 * old_size, sizeof *larger);
  if (!larger) {
    run_out_of_memory();
    return false;
  }
  requests.slots = larger;
  requests.mask = 2 * old_size - 1;
  for (size_t i = 0; i < old_size; i++) {
    if (old[i].handle) *request_slot(old[i].handle) = old[i];
  }
  if (old != first_slots) free(old);
  return true;
}

// Moves back each later entry that a search could no longer reach across the emptied slot.
void request_close_gap(struct request *slot) {
  uint32_t gap = slot - requests.slots;
  for (uint32_t i = (gap + 1) & requests.mask; requests.slots[i].handle; i = (i + 1) & requests.mask) {
    uint32_t distance_from_home = (i - hash(requests.slots[i].handle)) & requests.mask;
    if (distance_from_home < ((i - gap) & requests.mask)) continue;
    requests.slots[gap] = requests.slots[i];
    requests.slots[i].handle = 0;
    gap = i;
  }
}

int handle_cancel(HANDLER_PARAMS) {
  STORE(cancel_seen, true);
  if (LOAD(probe_state) != STATE_OFF && ARG(REQUESTS)) {
    requests_lock();
    request_slot(handle_at(POINTER_ARG(REQUESTS), 0))->cancel_asked = true;
    requests_unlock();
  }
  return handle_plain(HANDLER_ARGS);
}

int handle_free_request(HANDLER_PARAMS) {
  struct request request;
  if (LOAD(probe_state) != STATE_OFF && ARG(REQUESTS) && request_take(handle_at(POINTER_ARG(REQUESTS), 0), &request)) {
    request_book_end(NULL, &request, NULL);
  }
  return handle_plain(HANDLER_ARGS);
}
