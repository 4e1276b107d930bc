// The open requests, by handle. One table serves all threads, since any of them may complete a request.
//
// A handle's entry always describes the newest request that has it. That is enough for the profile although many
// requests may share one handle, because libraries share only the handle that means "already complete", and all that
// there is to count for such a request was counted when it was posted. The trace needs more: see sharing.h.
#pragma once

#include <pthread.h>

#include "booking.h"

#pragma GCC visibility push(hidden)

struct request {
  word handle;      // 0 in an empty slot
  uint64_t serial;  // its number in the trace
  uint64_t holder;  // see holder_of
  struct origin origin;
  struct operation operation;
  uint16_t needs[2];  // these belong to the slot, and not to a copy of it
  bool persistent, active, cancel_asked;
  bool shared;                   // older requests have the same handle
} __attribute__((aligned(16)));  // which makes its size a power of two

struct requests {
  struct request *slots;
  uint32_t mask, used;
  uint64_t serial;
  struct pool needs;
  bool threaded;  // several threads may be in MPI at once
  pthread_mutex_t lock;
};

extern struct requests requests;

// Set by the first MPI_Cancel. Until then no status needs asking whether it was cancelled.
extern bool cancel_seen;

// `call` is null outside any.
INLINE bool is_threaded(const struct call *call) { return !(call && call->usual) && requests.threaded; }

INLINE void requests_lock(const struct call *call) {
  if (is_threaded(call)) pthread_mutex_lock(&requests.lock);
}

INLINE void requests_unlock(const struct call *call) {
  if (is_threaded(call)) pthread_mutex_unlock(&requests.lock);
}

// The handle's slot, or the empty one where it would go. Needs the lock.
INLINE struct request *request_slot(word handle) {
  for (uint32_t i = hash(handle);; i++) {
    struct request *slot = &requests.slots[i & requests.mask];
    if (slot->handle == handle || !slot->handle) return slot;
  }
}

// Who has a request, and in which variable.
INLINE uint64_t holder_of(const struct thread *thread, word variable) {
  return (uint64_t)variable << 16 | (thread ? thread->number : 0);
}

// A message that a probe has claimed is kept like a request, under a key that no request has.
INLINE word message_key(word message) { return ~message; }

COLD bool requests_grow(void);
void request_close_gap(struct request *slot);

// Makes way in a slot for a newer request with its handle.
void request_displace(struct thread *thread, struct request *slot, bool by_sharer);

INLINE bool may_share(const struct operation *operation, bool persistent) {
  return !persistent && operation->arrival == ARRIVAL_KNOWN && !(operation->actions & ACTION_RECEIVE);
}

INLINE uint16_t request_need(struct thread *thread, struct wish wish) {
  uint16_t number = pool_take(&requests.needs, thread);
  wish.need |= NEED_REQUESTED;
  if (LIKELY(number)) need_write(&records[number], wish, UINT64_MAX);
  return number;
}

// Returns the request's serial number, which is a new one unless it is given.
INLINE uint64_t request_open(const struct call *call, word handle, word variable, uint64_t serial,
                             const struct operation *operation, bool persistent, bool active) {
  struct thread *thread = call->thread;
  requests_lock(call);
  if (!serial) {
    serial = requests.serial + 1;
    requests.serial = operation->actions & ACTION_RECEIVE ? receive_request(operation, serial) : serial;
  }
  if (LIKELY(requests.used <= requests.mask / 2) || requests_grow()) {
    struct request *slot = request_slot(handle);
    if (slot->handle) {
      request_displace(thread, slot, may_share(operation, persistent));
    } else {
      requests.used++;
      slot->shared = false;
    }
    slot->handle = handle;
    slot->serial = serial;
    slot->holder = holder_of(thread, variable);
    slot->origin = call->origin;
    slot->operation = *operation;
    slot->persistent = persistent;
    slot->active = active;
    slot->cancel_asked = false;
    slot->needs[0] = active && has_receive_wish(operation) ? request_need(thread, receive_wish(operation)) : 0;
    slot->needs[1] = active && has_other_wish(operation) ? request_need(thread, other_wish(operation)) : 0;
  }
  requests_unlock(call);
  return serial;
}

// Books a call that has succeeded, and remembers the request if it returned one. `claim` is the serial number of a
// claimed message, or 0.
INLINE void settle(const struct call *call, const struct function *function, const word *args,
                   const struct operation *operation, uint64_t claim) {
  struct thread *thread = call->thread;
  if (UNLIKELY(is_bad(operation))) return;
  if (function->mode == MODE_BLOCKING) {
    book_start(thread, call->origin, operation, 0);
    if (operation->arrival == ARRIVAL_KNOWN || call->origin.function == NO_FUNCTION) return;
    if (operation->arrival == ARRIVAL_FILE) {
      trace_rare_start(thread, *operation, 0, count_read(thread, call->origin, POINTER_ARG(STATUS)));
    } else if (LIKELY(ARG(STATUS))) {
      book_message(thread, call->origin, operation, claim, true, POINTER_ARG(STATUS));
    }
    return;
  }
  // A file has at most one split operation open, so its handle serves as the request.
  word handle = ARG(NEWREQUEST) ? handle_at(POINTER_ARG(NEWREQUEST), 0) : ARG(FILE);
  if (UNLIKELY(!handle)) return;
  bool persistent = function->mode == MODE_PERSISTENT;
  uint64_t serial = request_open(call, handle, ARG(NEWREQUEST), claim, operation, persistent, !persistent);
  if (!persistent) {
    book_start(thread, call->origin, operation, serial);
  } else if (operation->actions & ACTION_JOIN) {  // making it is a collective call too
    struct operation making = *operation;
    making.sent = making.received = 0;
    book_start(thread, call->origin, &making, 0);
  }
}

// The same, for calls that are not worth a copy of their own.
void settle_apart(struct call call, const struct function *function, const word *args,
                  const struct operation *operation);

// Needs the lock.
INLINE void request_drop_needs(struct request *slot) {
  pool_give_back(&requests.needs, slot->needs[0]);
  pool_give_back(&requests.needs, slot->needs[1]);
  slot->needs[0] = slot->needs[1] = 0;
}

// Marks a request as done with. Unless it lives on, its slot is emptied. Needs the lock.
INLINE void request_end(struct request *slot, bool lives_on) {
  slot->active = false;
  request_drop_needs(slot);
  if (lives_on) return;
  slot->handle = 0;
  requests.used--;
  if (requests.slots[(slot - requests.slots + 1) & requests.mask].handle) request_close_gap(slot);
}

// Takes a request out of the table. False if there is none.
bool request_take(word handle, struct request *copy);

INLINE bool has_events(const struct request *request) {
  return request->origin.record && (request->operation.actions & ~ACTION_OPAQUE);
}

// Traces the end of a request with an event that only names it.
INLINE void trace_end(struct thread *thread, enum code code, uint64_t serial, uint16_t origin) {
  if (is_traced(thread))
    tape_event(thread, code, (struct event){.request = serial, .origin = origin, .peer = PEER_NONE});
}

// Books the end of a request that failed, was cancelled or freed, or is more than one plain action.
void request_book_rare_end(struct thread *thread, const struct request *request, const void *status);

// Books the end of a request. `status` is null if it failed, or if the program will never learn how it ended.
INLINE void request_book_end(const struct call *call, const struct request *request, const void *status) {
  struct thread *thread = call->thread;
  const struct operation *operation = &request->operation;
  if (!request->active) return;
  if (has_events(request)) {
    time_events(call);
    bool plain = status && !LOAD(cancel_seen);
    if (plain && operation->actions == ACTION_RECEIVE && operation->arrival == ARRIVAL_MESSAGE) {
      struct origin origin = request->origin;
      if (call->usual) origin.ticket = 0;  // which it is, but the compiler cannot know
      book_message(thread, origin, operation, request->serial, false, status);
    } else if (plain && may_share(operation, false)) {
      trace_end(thread, CODE_COMPLETE, request->serial, request->origin.record);
    } else {
      request_book_rare_end(thread, request, status);
    }
  }
  if (!request->persistent) let_go(operation);
}

#pragma GCC visibility pop
