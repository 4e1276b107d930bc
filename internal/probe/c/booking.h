// Booking the start and the end of an operation, in the profile and in the trace.
#pragma once

#include "operation.h"

#pragma GCC visibility push(hidden)

// Class k holds the sizes from 2^(k-1) to 2^k - 1, and class 0 the empty message.
INLINE void count_bytes(struct thread *thread, struct origin origin, enum kind kind, int64_t times, int64_t bytes) {
  uint32_t size_class = 63 - __builtin_clzll(2 * (uint64_t)bytes + 1);
  count(thread, origin.site, tag_of(kind, (uint32_t)origin.function << 8 | size_class), times, bytes);
  if (UNLIKELY(origin.ticket)) timers_add_bytes(origin.ticket, origin.function, times * bytes);
}

// Counts all that is known when an operation begins; with `times` -1, takes it back.
INLINE void count_start(struct thread *thread, struct origin origin, const struct operation *operation, int64_t times) {
  bool sends = operation->actions & ACTION_SEND;
  if (operation->sent || sends) count_bytes(thread, origin, KIND_SENT, times, operation->sent);
  if (operation->received) count_bytes(thread, origin, KIND_RECEIVED, times, operation->received);
  if (sends) count(thread, 0, tag_of(KIND_MESSAGE, operation->peer), times, operation->sent);
}

INLINE void count_arrival(struct thread *thread, int32_t source) {
  if (UNLIKELY((uint32_t)source >= PEER_NONE)) return;
  struct record **recent = &thread->arrivals[(uint32_t)source % ARRIVAL_CACHE_SIZE];
  uint32_t tag = tag_of(KIND_ARRIVAL, source);
  if (UNLIKELY(!*recent || (*recent)->tag != tag)) *recent = counter(thread, 0, tag);
  (*recent)->count++;
}

INLINE void count_unsized(struct origin origin) {
  if (origin.function != NO_FUNCTION) __atomic_add_fetch(&header->unsized_receives, 1, __ATOMIC_RELAXED);
}

INLINE int64_t status_bytes(const void *status) {
  int small = ABI_UNDEFINED;
  mpi.Get_count(status, abi.byte.value, &small);
  if (LIKELY(small >= 0)) return small;
  int64_t large = -1;
  mpi.Get_elements_x(status, abi.byte.value, &large);
  return large;
}

// An exchange has two requests in the trace, and its receive the second.
INLINE uint64_t receive_request(const struct operation *operation, uint64_t request) {
  return request && (operation->actions & ACTION_SEND) ? request + 1 : request;
}

INLINE struct event send_event(const struct operation *operation, uint64_t request) {
  return (struct event){.request = request,
                        .object = operation->object,
                        .peer = operation->peer,
                        .tag = operation->tag,
                        .bytes = operation->sent,
                        .marks = operation->marks & ~MARK_ASSUMED};
}

// The message that a status describes.
INLINE struct event message_event(struct thread *thread, const struct operation *operation, const void *status) {
  struct event event = {.object = operation->object,
                        .peer = operation->source,
                        .tag = operation->source_tag,
                        .bytes = status_bytes(status),
                        .marks = operation->marks};
  if (UNLIKELY(event.peer == PEER_ANY)) {
    int source = status_field(status, abi.source_offset);
    event.peer = operation->held     ? context_world_rank(thread, operation->held, source)
                 : operation->object ? source
                                     : PEER_NONE;
    event.marks |= MARK_ANY_SOURCE;
  }
  if (UNLIKELY(event.tag == TAG_ANY)) {
    event.tag = status_field(status, abi.tag_offset);
    event.marks |= MARK_ANY_TAG;
  }
  return event;
}

// Traces the start of what is not a message. `read` is what a blocking read got.
void trace_rare_start(struct thread *thread, struct operation operation, uint64_t request, int64_t read);

// A one-sided transfer to MPI_PROC_NULL moves nothing, but is a call of its window's epoch.
void trace_null_access(struct call call, uint64_t window, uint8_t op);

// `request` is 0 for a blocking call. A call that starts many has to make room in the trace for each.
INLINE void book_start(struct thread *thread, struct origin origin, const struct operation *operation,
                       uint64_t request) {
  if (origin.function == NO_FUNCTION) return;
  count_start(thread, origin, operation, 1);
  if (!is_traced(thread)) return;
  if (operation->actions & ACTION_SEND) tape_first_event(thread, CODE_SEND, send_event(operation, request));
  if ((operation->actions & ACTION_RECEIVE) && request) {
    tape_first_event(thread, CODE_POST,
                     (struct event){.request = receive_request(operation, request),
                                    .object = operation->object,
                                    .peer = operation->source,
                                    .tag = operation->source_tag,
                                    .bytes = operation->received,
                                    .marks = operation->marks});
  }
  bool rare = operation->actions & (ACTION_JOIN | ACTION_ACCESS | ACTION_IO);
  if (rare && (request || operation->arrival != ARRIVAL_FILE)) trace_rare_start(thread, *operation, request, 0);
}

// Books the message of a receive, which may be the blocking call in progress.
INLINE void book_message(struct thread *thread, struct origin origin, const struct operation *operation,
                         uint64_t request, bool blocking, const void *status) {
  struct event event = message_event(thread, operation, status);
  if (LIKELY(!(operation->actions & ACTION_CLAIMED))) count_arrival(thread, event.peer);
  if (LIKELY(event.bytes >= 0)) {
    count_bytes(thread, origin, KIND_RECEIVED, 1, event.bytes);
  } else {
    count_unsized(origin);
    event.bytes = 0;
    event.marks |= MARK_FAILED;
  }
  event.request = request;
  event.origin = blocking ? 0 : origin.record;
  if (is_traced(thread)) tape_event(thread, CODE_RECEIVE, event);
}

// Counts what a file gave, and returns it.
int64_t count_read(struct thread *thread, struct origin origin, const void *status);

// A receive that was too short for its message has still taken it, which matching has to know.
COLD void book_failure(struct call call, struct operation operation, uint64_t request, int error, const void *status);

struct status {
  _Alignas(8) char bytes[ABI_MAX_STATUS_SIZE];
};

// A program that ignores a status gets ours in its place.
INLINE void want_status(word *argument, void *ours) {
  if (*argument == abi.status_ignore) *argument = (word)ours;
}

// An operation with no count, such as MPI_Fetch_and_op, moves one element.
INLINE int64_t count_argument(const struct function *function, const word *args, enum role role) {
  word value = args[function->at[role]];
  return !function->at[role] ? 1 : function->wide_counts ? value : (int)value;
}

#define SEND_BYTES(thread) payload_bytes(thread, count_argument(function, args, ROLE_SENDCOUNT), HANDLE_ARG(SENDTYPE))
#define RECEIVE_BYTES(thread) \
  payload_bytes(thread, count_argument(function, args, ROLE_RECVCOUNT), HANDLE_ARG(RECVTYPE))

#pragma GCC visibility pop
