// What a call moves, and how that is booked.
#pragma once

#include "call.h"
#include "handle.h"

#pragma GCC visibility push(hidden)

enum { NO_PEER = -1 };

// Where the size of what arrives is to be found.
enum arrival {
  ARRIVAL_KNOWN,    // in `received`
  ARRIVAL_MESSAGE,  // in the status of a receive
  ARRIVAL_FILE,     // in the status of a read
};

struct transfer {
  int64_t sent, received;
  int32_t peer;  // the world rank to which a message goes, or NO_PEER
  uint8_t arrival;
};

#define NO_TRANSFER ((struct transfer){.peer = NO_PEER})

// Class k holds the sizes from 2^(k-1) to 2^k - 1, and class 0 the empty message.
INLINE void book_bytes(struct thread *thread, struct origin origin, enum kind kind, int64_t times, int64_t bytes) {
  uint32_t size_class = 63 - __builtin_clzll(2 * (uint64_t)bytes + 1);
  count(thread, origin.site, tag_of(kind, (uint32_t)origin.function << 8 | size_class), times, bytes);
}

// Books all that is known when an operation begins; with `times` -1, takes it back.
INLINE void book_start(struct thread *thread, struct origin origin, const struct transfer *transfer, int64_t times) {
  if (origin.function == NO_FUNCTION) return;
  if (transfer->sent || transfer->peer != NO_PEER) book_bytes(thread, origin, KIND_SENT, times, transfer->sent);
  if (transfer->received) book_bytes(thread, origin, KIND_RECEIVED, times, transfer->received);
  if (transfer->peer != NO_PEER) count(thread, 0, tag_of(KIND_MESSAGE, transfer->peer), times, transfer->sent);
}

INLINE void book_unsized(struct origin origin) {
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

// Books what an operation's status says has arrived.
INLINE void book_arrival(struct thread *thread, struct origin origin, enum arrival arrival, const void *status) {
  if (arrival == ARRIVAL_KNOWN || origin.function == NO_FUNCTION || UNLIKELY(!status)) return;
  if (arrival == ARRIVAL_MESSAGE && status_field(status, abi.source_offset) == abi.proc_null) return;
  int64_t bytes = status_bytes(status);
  if (LIKELY(bytes >= 0)) {
    book_bytes(thread, origin, KIND_RECEIVED, 1, bytes);
  } else {
    book_unsized(origin);
  }
}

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
