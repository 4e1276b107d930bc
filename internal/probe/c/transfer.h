// Handlers of point-to-point, one-sided and file transfers. docs/counting.md has the rules.
#pragma once

#include "request.h"

INLINE void add_send(struct transfer *transfer, struct thread *thread, const struct function *function,
                     const word *args) {
  if (INT_ARG(DEST) == abi.proc_null) return;
  transfer->sent = SEND_BYTES(thread);
  transfer->peer = world_rank(thread, HANDLE_ARG(COMM), INT_ARG(DEST));
}

INLINE struct transfer measure(struct thread *thread, const struct function *function, const word *args) {
  struct transfer transfer = NO_TRANSFER;
  bool has_source = INT_ARG(SOURCE) != abi.proc_null;
  bool has_target = INT_ARG(DEST) != abi.proc_null;
  switch (function->rule) {
    case RULE_SEND:
      add_send(&transfer, thread, function, args);
      break;
    case RULE_RECEIVE:
      if (has_source) transfer.arrival = ARRIVAL_MESSAGE;
      break;
    case RULE_SENDRECV:
      add_send(&transfer, thread, function, args);
      if (has_source && (function->mode == MODE_BLOCKING || mpi.isendrecv_fills_status)) {
        transfer.arrival = ARRIVAL_MESSAGE;
      } else if (has_source) {
        transfer.received = RECEIVE_BYTES(thread);
        __atomic_add_fetch(&header->assumed_receives, 1, __ATOMIC_RELAXED);
      }
      break;
    case RULE_PSEND:
      add_send(&transfer, thread, function, args);
      transfer.sent *= INT_ARG(PARTITIONS);
      break;
    case RULE_PRECV:  // the two ends must agree on the size
      if (has_source) transfer.received = RECEIVE_BYTES(thread) * INT_ARG(PARTITIONS);
      break;
    case RULE_PUT:
    case RULE_FILE_WRITE:
      if (has_target) transfer.sent = SEND_BYTES(thread);
      break;
    case RULE_GET:
      if (has_target) transfer.received = RECEIVE_BYTES(thread);
      break;
    case RULE_GET_ACCUMULATE:
      if (has_target && HANDLE_ARG(OP) != abi.no_op.value) transfer.sent = SEND_BYTES(thread);
      if (has_target) transfer.received = RECEIVE_BYTES(thread);
      break;
    case RULE_COMPARE_AND_SWAP:
      if (has_target) transfer.received = RECEIVE_BYTES(thread);
      transfer.sent = 2 * transfer.received;
      break;
    case RULE_FILE_READ:
      transfer.arrival = ARRIVAL_FILE;
      break;
    default:
      break;
  }
  return transfer;
}

INLINE int handle_transfer(HANDLER_PARAMS) {
  enum rule rule = function->rule;
  struct call call;
  if (!enter(&call, function, frame, return_address)) return pass_on(function, spelling, args);
  struct status status;
  bool receives = rule == RULE_RECEIVE || rule == RULE_SENDRECV || rule == RULE_FILE_READ;
  if (receives && HAS(STATUS)) {
    status = (struct status){0};  // some libraries leave it untouched when they read nothing
    want_status(&ARG(STATUS), &status);
  }
  bool early = requests.threaded;  // see handle.h
  struct transfer transfer = UNLIKELY(early) ? measure(call.thread, function, args) : NO_TRANSFER;
  int result = timed(&call, function, spelling, args);
  if (LIKELY(result == 0)) {
    if (LIKELY(!early)) transfer = measure(call.thread, function, args);
    settle(&call, function, args, &transfer);
  } else if (receives && function->mode == MODE_BLOCKING) {
    book_unsized(call.origin);
  }
  return leave(&call, result);
}

INLINE int handle_file_end(HANDLER_PARAMS) {
  struct call call;
  if (!enter(&call, function, frame, return_address)) return pass_on(function, spelling, args);
  struct status status = {0};
  want_status(&ARG(STATUS), &status);
  int result = timed(&call, function, spelling, args);
  struct request request;
  if (request_take(ARG(FILE), &request)) {
    request_book_end(call.thread, &request, result == 0 ? POINTER_ARG(STATUS) : NULL);
  }
  return leave(&call, result);
}
