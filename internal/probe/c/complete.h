// Handlers of calls that start, wait for or test an array of requests.
//
// Completing a request overwrites its handle, so the handles are saved first. With several threads in MPI that
// is not enough: the library may give a completed request's handle to another thread before we have looked it
// up. Then the entries themselves are copied beforehand.
#pragma once

#include <errno.h>
#include <stdlib.h>

#include "polling.h"
#include "search.h"
#include "sharing.h"

enum { FEW = 8 };

// A call's requests as they were before it.
struct batch {
  int length;
  const void *variables;  // where the program has them
  word *handles;
  struct request *copies;  // with threads only
  char *statuses;          // for a program that ignores them
  void *borrowed;
  size_t borrowed_size;
  uint32_t first_slot;  // where the first was found; the table never shrinks
};

struct few {
  word handles[FEW];
  struct request copies[FEW];
  struct status statuses[FEW];
};

// The thread's scratch memory is taken away while in use, in case the library switches to another user-level
// thread inside the call.
static __attribute__((noinline)) bool borrow(struct batch *batch, struct thread *thread) {
  size_t length = batch->length;
  size_t copies = requests.threaded ? length : 0;
  size_t size = length * (sizeof(word) + sizeof(struct status)) + copies * sizeof(struct request);
  batch->borrowed = thread->scratch;
  batch->borrowed_size = thread->scratch_size;
  thread->scratch = NULL;
  thread->scratch_size = 0;
  if (batch->borrowed_size < size) {
    int saved_errno = errno;
    free(batch->borrowed);
    batch->borrowed_size = size + size / 2;
    batch->borrowed = malloc(batch->borrowed_size);
    if (!batch->borrowed) run_out_of_memory();
    errno = saved_errno;
  }
  if (!batch->borrowed) return false;
  batch->handles = batch->borrowed;
  batch->copies = (struct request *)(batch->handles + length);
  batch->statuses = (char *)(batch->copies + copies);
  return true;
}

INLINE void give_back(const struct batch *batch, struct thread *thread) {
  if (LIKELY(!batch->borrowed)) return;
  free(thread->scratch);
  thread->scratch = batch->borrowed;
  thread->scratch_size = batch->borrowed_size;
}

// A batch that cannot be saved is left empty.
INLINE struct batch save(struct few *few, const struct call *call, const struct function *function, const word *args) {
  struct thread *thread = call->thread;
  const void *handles = HAS(REQUESTS) ? POINTER_ARG(REQUESTS) : &ARG(REQUEST);
  struct batch batch = {
      HAS(LENGTH) ? INT_ARG(LENGTH) : 1, handles, few->handles, few->copies, (char *)few->statuses, NULL, 0, 0};
  if (UNLIKELY(!handles || batch.length < 0)) batch.length = 0;
  if (batch.length > FEW) {
    struct batch large = batch;
    if (!borrow(&large, thread)) large.length = 0;
    batch = large;
  }
  if (LIKELY(!is_threaded(call))) batch.copies = NULL;
  requests_lock(call);
  for (int i = 0; i < batch.length; i++) {
    batch.handles[i] = handle_at(handles, i);
    const struct request *slot = request_slot(batch.handles[i]);
    if (batch.copies) batch.copies[i] = *slot;
    if (i == 0) batch.first_slot = slot - requests.slots;
    if (!slot->handle) continue;
    need_stamp(thread, slot->needs[0]);
    need_stamp(thread, slot->needs[1]);
  }
  requests_unlock(call);
  return batch;
}

static __attribute__((noinline)) void finish_sharer(struct call call, struct request *slot, word variable,
                                                    const void *status) {
  struct request taken = sharing_take(slot, holder_of(call.thread, variable));
  if (!has_events(&taken)) return;
  time_events(&call);
  trace_end(call.thread, status ? CODE_COMPLETE : CODE_ABANDON, taken.serial, taken.origin.record);
}

// Whether a copy is of the caller's own request, and not of a later one that shared its handle.
INLINE bool is_own(const struct request *copy, const struct request *slot, uint64_t holder) {
  if (!copy->handle || !copy->shared || copy->holder == holder) return true;
  return !slot->handle || (!slot->shared && slot->serial > copy->serial);  // the handle has gone on to others
}

// Ends request `i` of a batch. One that was only inspected lives on.
INLINE void finish(const struct batch *batch, const struct call *call, int i, const void *status, bool inspected) {
  if (i < 0 || i >= batch->length) return;
  requests_lock(call);
  word variable = (word)batch->variables + (word)i * abi.handle_size;
  struct request *slot = &requests.slots[batch->first_slot];
  if (i > 0 || UNLIKELY(slot->handle != batch->handles[0])) slot = request_slot(batch->handles[i]);
  bool copied = batch->copies && is_own(&batch->copies[i], slot, holder_of(call->thread, variable));
  const struct request *request = copied ? &batch->copies[i] : slot;
  bool shared = slot->handle && slot->shared;
  if (shared && !copied) {
    if (!inspected) finish_sharer(*call, slot, variable, status);
  } else if (request->handle && !(shared && inspected)) {
    request_book_end(call, request, status);
    if (shared) {
      sharing_remove(slot, request->serial);
    } else if (slot->handle && slot->serial == request->serial) {
      request_end(slot, inspected || slot->persistent);
    }
  }
  requests_unlock(call);
}

// After an error the statuses of a multiple completion may say which requests succeeded. Any other request
// that the library has freed has failed.
static COLD void finish_failed(struct batch batch, struct call call, const struct function *function, const word *args,
                               int result) {
  int error_class = 0;
  mpi.Error_class(result, &error_class);
  bool inspected = function->rule == RULE_INSPECT;
  if (HAS(STATUSES) && error_class == abi.err_in_status) {
    int done = HAS(OUTCOUNT) ? *(const int *)ARG(OUTCOUNT) : batch.length;
    for (int k = 0; k < done && k < batch.length; k++) {
      const char *status = (const char *)ARG(STATUSES) + (size_t)k * abi.status_size;
      int i = HAS(INDICES) ? ((const int *)ARG(INDICES))[k] : k;
      if (status_field(status, abi.error_offset) != 0 || i < 0 || i >= batch.length) continue;
      finish(&batch, &call, i, status, inspected);
      batch.handles[i] = 0;
    }
  }
  for (int i = 0; i < batch.length && !inspected; i++) {
    bool freed = batch.handles[i] && handle_at(POINTER_ARG(REQUESTS), i) != batch.handles[i];
    if (freed) finish(&batch, &call, i, NULL, false);
  }
}

INLINE word *statuses_argument(const struct function *function, word *args) {
  return HAS(STATUS) ? &ARG(STATUS) : &ARG(STATUSES);
}

// A test of requests that are all null or inactive succeeds, and yet has found nothing.
static __attribute__((noinline, unused)) bool is_idle(struct batch batch) {
  bool idle = true;
  requests_lock(NULL);
  for (int i = 0; idle && i < batch.length; i++) {
    const struct request *request = batch.copies ? &batch.copies[i] : request_slot(batch.handles[i]);
    idle = batch.handles[i] == abi.request_null.value || (request->handle && request->persistent && !request->active);
  }
  requests_unlock(NULL);
  return idle;
}

INLINE bool found_nothing(const struct batch *batch, const struct function *function, const word *args, int result) {
  return result == 0 && (!*(const int *)(HAS(FLAG) ? ARG(FLAG) : ARG(OUTCOUNT)) || is_idle(*batch));
}

// Ends the requests that a call has completed.
INLINE void conclude(const struct batch *batch, const struct call *call, const struct function *function, word *args,
                     int result) {
  if (UNLIKELY(result != 0)) {
    finish_failed(*batch, *call, function, args, result);
    return;
  }
  int done = HAS(STATUS) ? 1 : HAS(OUTCOUNT) ? *(const int *)ARG(OUTCOUNT) : batch->length;
  const int *indices = HAS(INDEX) ? POINTER_ARG(INDEX) : POINTER_ARG(INDICES);
  for (int k = 0; k < done; k++) {
    const char *status = (const char *)*statuses_argument(function, args) + (size_t)k * abi.status_size;
    finish(batch, call, indices ? indices[k] : k, status, function->rule == RULE_INSPECT);
  }
}

INLINE int handle_complete(HANDLER_PARAMS, bool usual) {
  struct call call;
  if (!enter_as(usual, &call, function, frame, return_address)) return pass_on(function, spelling, args);
  struct few few;
  struct batch batch = save(&few, &call, function, args);
  if (LIKELY(batch.length)) want_status(statuses_argument(function, args), batch.statuses);
  int result = timed(&call, function, spelling, args);
  bool empty = function->polls && found_nothing(&batch, function, args, result);
  if (function->polls) poll_ended(call, empty);
  if (!empty) conclude(&batch, &call, function, args, result);
  give_back(&batch, call.thread);
  return leave(&call, result);
}

static COLD void conclude_untimed(struct batch batch, const struct function *function, word *args, int result) {
  if (HAS(REQUESTS) && found_nothing(&batch, function, args, result)) return;
  struct call call = streak_hit(self.thread, function);
  poll_ended(call, false);
  if (HAS(REQUESTS)) {
    conclude(&batch, &call, function, args, result);
  } else if (result == 0) {
    book_found(call, function, args);
  }
  leave(&call, result);
}

// The short way through MPI_Test, MPI_Testany and MPI_Iprobe, for a poll that need not be timed. False if this one
// is to go to its handler.
INLINE bool poll_untimed(int *result, HANDLER_PARAMS) {
  int length = HAS(LENGTH) ? INT_ARG(LENGTH) : HAS(REQUESTS);
  if (HAS(REQUESTS) && (length < 1 || length > FEW || !ARG(REQUESTS))) return false;
  if (!enter_untimed(function, frame, return_address)) return false;
  word handles[FEW];
  struct status status;
  if (length) handles[0] = handle_at(POINTER_ARG(REQUESTS), 0);
  for (int i = 1; UNLIKELY(i < length); i++) handles[i] = handle_at(POINTER_ARG(REQUESTS), i);
  want_status(&ARG(STATUS), &status);
  *result = invoke(function, spelling, args);
  if (UNLIKELY(*result != 0 || *(const int *)ARG(FLAG))) {
    conclude_untimed((struct batch){.length = length, .variables = POINTER_ARG(REQUESTS), .handles = handles}, function,
                     args, *result);
  }
  self.frame = NULL;
  return true;
}

// Open MPI may hand back a new request in place of the one that it was asked to start.
static void start(const struct call *call, word before, word after) {
  struct request request;
  if (!request_take(before, &request)) return;
  request_book_end(call, &request, NULL);  // still active if its last start ended in an error
  struct operation *operation = &request.operation;
  if (operation->actions & ACTION_JOIN) operation->tag++;
  tape_has_room(call->thread);
  book_start(call->thread, call->origin, operation, request_open(call, after, 0, 0, operation, true, true));
}

INLINE int handle_start(HANDLER_PARAMS) {
  struct call call;
  if (!enter(&call, function, frame, return_address)) return pass_on(function, spelling, args);
  struct few few;
  struct batch batch = save(&few, &call, function, args);
  int result = timed(&call, function, spelling, args);
  for (int i = 0; result == 0 && i < batch.length; i++) {
    start(&call, batch.handles[i], handle_at(POINTER_ARG(REQUESTS), i));
  }
  give_back(&batch, call.thread);
  return leave(&call, result);
}
