// The open requests, by handle. One table serves all threads, since any of them may complete a request.
//
// A handle's entry always describes the newest request that has it. That is enough although many requests may
// share one handle, because libraries share only the handle that means "already complete", and all that there
// is to book for such a request was booked when it was posted.
#pragma once

#include <pthread.h>

#include "booking.h"

#pragma GCC visibility push(hidden)

struct request {
  word handle;  // 0 in an empty slot
  uint64_t serial;
  struct origin origin;
  struct transfer transfer;
  bool persistent, active, cancel_asked;
};

struct requests {
  struct request *slots;
  uint32_t mask, used;
  uint64_t serial;
  bool threaded;  // several threads may be in MPI at once
  pthread_mutex_t lock;
};

extern struct requests requests;

// Set by the first MPI_Cancel. Until then no status needs asking whether it was cancelled.
extern bool cancel_seen;

INLINE void requests_lock(void) {
  if (requests.threaded) pthread_mutex_lock(&requests.lock);
}

INLINE void requests_unlock(void) {
  if (requests.threaded) pthread_mutex_unlock(&requests.lock);
}

// The handle's slot, or the empty one where it would go. Needs the lock.
INLINE struct request *request_slot(word handle) {
  for (uint32_t i = hash(handle);; i++) {
    struct request *slot = &requests.slots[i & requests.mask];
    if (slot->handle == handle || !slot->handle) return slot;
  }
}

COLD bool requests_grow(void);
void request_close_gap(struct request *slot);

INLINE void request_open(word handle, struct origin origin, const struct transfer *transfer, bool persistent,
                         bool active) {
  requests_lock();
  if (LIKELY(requests.used <= requests.mask / 2) || requests_grow()) {
    struct request *slot = request_slot(handle);
    requests.used += !slot->handle;
    *slot = (struct request){handle, ++requests.serial, origin, *transfer, persistent, active, false};
  }
  requests_unlock();
}

// Books a call that has succeeded, and remembers the request if it returned one.
INLINE void settle(const struct call *call, const struct function *function, const word *args,
                   const struct transfer *transfer) {
  if (UNLIKELY(transfer->sent < 0 || transfer->received < 0 || transfer->peer == BAD_PEER)) return;
  if (function->mode != MODE_PERSISTENT) book_start(call->thread, call->origin, transfer, 1);
  if (function->mode == MODE_BLOCKING) {
    book_arrival(call->thread, call->origin, transfer->arrival, POINTER_ARG(STATUS));
    return;
  }
  // A file has at most one split operation open, so its handle serves as the request.
  word handle = ARG(NEWREQUEST) ? handle_at(POINTER_ARG(NEWREQUEST), 0) : ARG(FILE);
  if (UNLIKELY(!handle)) return;
  bool persistent = function->mode == MODE_PERSISTENT;
  request_open(handle, call->origin, transfer, persistent, !persistent);
}

// Marks a request as done with. Unless it lives on, its slot is emptied. Needs the lock.
INLINE void request_end(struct request *slot, bool lives_on) {
  slot->active = false;
  if (lives_on) return;
  slot->handle = 0;
  requests.used--;
  if (requests.slots[(slot - requests.slots + 1) & requests.mask].handle) request_close_gap(slot);
}

// Takes a request out of the table. False if there is none.
INLINE bool request_take(word handle, struct request *copy) {
  requests_lock();
  struct request *slot = request_slot(handle);
  bool found = slot->handle != 0;
  if (found) {
    *copy = *slot;
    request_end(slot, false);
  }
  requests_unlock();
  return found;
}

// Books the end of a request. `status` is null if it failed, or if the program will never learn how it ended.
INLINE void request_book_end(struct thread *thread, const struct request *request, const void *status) {
  if (!request->active) return;
  const struct transfer *transfer = &request->transfer;
  if (UNLIKELY(!status)) {
    if (transfer->arrival != ARRIVAL_KNOWN && !request->cancel_asked) book_unsized(request->origin);
    return;
  }
  int cancelled = 0;
  bool cancellable =
      transfer->arrival == ARRIVAL_MESSAGE || (transfer->arrival == ARRIVAL_KNOWN && transfer->peer != NO_PEER);
  if (UNLIKELY(LOAD(cancel_seen)) && cancellable) mpi.Test_cancelled(status, &cancelled);
  if (UNLIKELY(cancelled)) {
    book_start(thread, request->origin, transfer, -1);
  } else {
    book_arrival(thread, request->origin, transfer->arrival, status);
  }
}

#pragma GCC visibility pop
