// The table of requests, and the handlers that cancel and free them.
#include "request.h"

#include <stdlib.h>

#include "plain.h"
#include "sharing.h"

enum { LISTED_LIMIT = 8192 };  // how many requests can have their needs in the file

bool cancel_seen;

static struct request first_slots[64];

struct requests requests = {.slots = first_slots,
                            .mask = LENGTH(first_slots) - 1,
                            .needs = {.left = LISTED_LIMIT},
                            .lock = PTHREAD_MUTEX_INITIALIZER};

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

void request_displace(struct thread *thread, struct request *slot, bool by_sharer) {
  request_drop_needs(slot);
  if (by_sharer && slot->active && may_share(&slot->operation, slot->persistent) && is_traced(thread)) {
    sharing_push(slot);
  } else {
    sharing_clear(slot);
  }
}

void settle_apart(struct call call, const struct function *function, const word *args,
                  const struct operation *operation) {
  settle(&call, function, args, operation, 0);
}

bool request_take(word handle, struct request *copy) {
  requests_lock(NULL);
  struct request *slot = request_slot(handle);
  bool found = slot->handle != 0;
  if (found) {
    sharing_clear(slot);
    *copy = *slot;
    request_end(slot, false);
  }
  requests_unlock(NULL);
  return found;
}

static bool was_cancelled(const struct operation *operation, const void *status) {
  int cancelled = 0;
  bool has_status = operation->arrival == ARRIVAL_MESSAGE || (operation->actions & ACTION_SEND);
  if (status && has_status && LOAD(cancel_seen)) mpi.Test_cancelled(status, &cancelled);
  return cancelled;
}

void request_book_rare_end(struct thread *thread, const struct request *request, const void *status) {
  const struct operation *operation = &request->operation;
  struct origin origin = request->origin;
  enum code code = !status ? CODE_ABANDON : was_cancelled(operation, status) ? CODE_CANCEL : CODE_COMPLETE;
  bool receives = operation->actions & ACTION_RECEIVE;
  struct event event = {.request = request->serial, .origin = origin.record, .peer = PEER_NONE};
  if (code == CODE_ABANDON && operation->arrival != ARRIVAL_KNOWN && !request->cancel_asked) count_unsized(origin);
  if (code == CODE_CANCEL) count_start(thread, origin, operation, -1);
  if (code == CODE_CANCEL && (operation->actions & ACTION_SEND)) {
    event.peer = operation->peer;
    event.bytes = operation->sent;
  }
  if (code == CODE_COMPLETE && operation->arrival == ARRIVAL_FILE) {
    event.op = OP_READ;
    event.bytes = count_read(thread, origin, status);
  }
  if (!receives || (operation->actions & ACTION_SEND)) tape_rare_event(thread, code, &event);
  if (!receives) return;

  uint64_t serial = receive_request(operation, request->serial);
  if (code == CODE_COMPLETE && operation->arrival == ARRIVAL_MESSAGE) {
    book_message(thread, origin, operation, serial, false, status);
    return;
  }
  if (code == CODE_COMPLETE) count_arrival(thread, operation->source);
  trace_end(thread, code, serial, origin.record);
}

int handle_cancel(HANDLER_PARAMS) {
  STORE(cancel_seen, true);
  if (LOAD(probe_state) != STATE_OFF && ARG(REQUESTS)) {
    requests_lock(NULL);
    request_slot(handle_at(POINTER_ARG(REQUESTS), 0))->cancel_asked = true;
    requests_unlock(NULL);
  }
  return handle_plain(HANDLER_ARGS);
}

// Takes out a request that is being freed.
static bool take_freed(const void *variable, struct request *request) {
  word handle = handle_at(variable, 0);
  requests_lock(NULL);
  struct request *slot = request_slot(handle);
  bool shared = slot->handle && slot->shared;
  if (shared) *request = sharing_take(slot, holder_of(self.thread, (word)variable));
  requests_unlock(NULL);
  return shared || request_take(handle, request);
}

int handle_free_request(HANDLER_PARAMS) {
  struct request request;
  bool known = LOAD(probe_state) != STATE_OFF && ARG(REQUESTS) && take_freed(POINTER_ARG(REQUESTS), &request);
  if (known && request.persistent) let_go(&request.operation);
  struct call call;
  if (!enter(&call, function, frame, return_address)) {
    if (known && request.active && request.operation.arrival != ARRIVAL_KNOWN) count_unsized(request.origin);
    return pass_on(function, spelling, args);
  }
  int result = timed(&call, function, spelling, args);
  if (known) request_book_end(&call, &request, NULL);
  return leave(&call, result);
}
