// Handlers of point-to-point, one-sided and file transfers. docs/counting.md has the rules.
#pragma once

#include "request.h"

// Says what a call does and with whom, which needs no question to the library about an argument that may be bad.
INLINE struct operation address(struct thread *thread, struct context *context, const struct function *function,
                                const word *args) {
  struct operation operation = NO_OPERATION;
  enum rule rule = function->rule;
  bool has_target = HAS(DEST) && INT_ARG(DEST) != abi.proc_null;
  if (LIKELY(context)) operation.object = context->identity;
  if (has_target) operation.peer = peer_argument(thread, context, INT_ARG(DEST));
  if (HAS(FILE)) {
    if (function->joint) join(&operation, context, function);
    operation.actions |= ACTION_IO;
    operation.op = rule == RULE_FILE_READ ? OP_READ : OP_WRITE;
  } else if (HAS(WIN)) {
    if (has_target) operation.actions = ACTION_ACCESS;
    operation.op = rule == RULE_GET ? OP_GET : rule != RULE_PUT ? OP_ATOMIC : HAS(OP) ? OP_ACCUMULATE : OP_PUT;
  } else {
    if (has_target) operation.actions = ACTION_SEND;
    operation.tag = INT_ARG(TAG);
    operation.marks = (function->synchronous ? MARK_SYNCHRONOUS : 0) | (HAS(PARTITIONS) ? MARK_PARTITIONED : 0);
    if (HAS(SOURCE)) address_receive(&operation, thread, context, INT_ARG(SOURCE), INT_ARG(RECVTAG));
  }
  return operation;
}

// The message that MPI_Mrecv or MPI_Imrecv is to get. Returns the serial number that its probe gave it.
static __attribute__((noinline, unused)) uint64_t take_claim(struct operation *operation, const void *message) {
  struct request claim;
  if (message && handle_at(message, 0) == abi.message_no_proc.value) return 0;
  if (!message || !request_take(message_key(handle_at(message, 0)), &claim)) {
    operation->actions = ACTION_RECEIVE | ACTION_CLAIMED;  // a probe in a callback took it
    operation->source_tag = TAG_ANY;
    return 0;
  }
  *operation = claim.operation;
  return claim.serial;
}

INLINE void measure(struct operation *operation, struct thread *thread, const struct function *function,
                    const word *args) {
  bool receives = operation->actions & ACTION_RECEIVE;
  if (operation->actions & ACTION_SEND) operation->sent = SEND_BYTES(thread);
  if (!operation->actions) return;
  switch (function->rule) {
    case RULE_RECEIVE:
      operation->arrival = ARRIVAL_MESSAGE;
      break;
    case RULE_SENDRECV:
      if (receives && (function->mode == MODE_BLOCKING || mpi.isendrecv_fills_status)) {
        operation->arrival = ARRIVAL_MESSAGE;
      } else if (receives) {
        operation->received = RECEIVE_BYTES(thread);
        operation->marks |= MARK_ASSUMED;
        __atomic_add_fetch(&header->assumed_receives, 1, __ATOMIC_RELAXED);
      }
      break;
    case RULE_PSEND:
      operation->sent *= INT_ARG(PARTITIONS);
      break;
    case RULE_PRECV:  // the two ends must agree on the size
      operation->received = RECEIVE_BYTES(thread) * INT_ARG(PARTITIONS);
      operation->marks |= MARK_ASSUMED;
      break;
    case RULE_PUT:
    case RULE_FILE_WRITE:
      operation->sent = SEND_BYTES(thread);
      break;
    case RULE_GET:
      operation->received = RECEIVE_BYTES(thread);
      break;
    case RULE_GET_ACCUMULATE:
      if (HANDLE_ARG(OP) != abi.no_op.value) operation->sent = SEND_BYTES(thread);
      operation->received = RECEIVE_BYTES(thread);
      break;
    case RULE_COMPARE_AND_SWAP:
      operation->received = RECEIVE_BYTES(thread);
      operation->sent = 2 * operation->received;
      break;
    case RULE_FILE_READ:
      operation->arrival = ARRIVAL_FILE;
      break;
    default:
      break;
  }
}

// For a call that has succeeded on a communicator that we did not know.
static COLD __attribute__((unused)) void settle_late(struct call call, const struct function *function,
                                                     const word *args) {
  struct context *context = context_accepted(call.thread, function, args);
  if (!context) return;
  struct operation operation = address(call.thread, context, function, args);
  measure(&operation, call.thread, function, args);
  settle_apart(call, function, args, &operation);
  if (function->mode == MODE_BLOCKING) let_go(&operation);
}

INLINE int handle_transfer(HANDLER_PARAMS, bool usual) {
  enum rule rule = function->rule;
  struct call call;
  if (!enter_as(usual, &call, function, frame, return_address)) return pass_on(function, spelling, args);
  struct thread *thread = call.thread;
  struct status status;
  bool receives = rule == RULE_RECEIVE || rule == RULE_SENDRECV || rule == RULE_FILE_READ;
  if (receives && HAS(STATUS)) {
    status = (struct status){0};  // some libraries leave it untouched when they read nothing
    want_status(&ARG(STATUS), &status);
  }
  bool early = is_threaded(&call);  // see handle.h
  struct context *context = HAS(MESSAGE) ? NULL : context_argument(thread, function, args);
  if (UNLIKELY(early && !context) && HAS(COMM)) context = context_adopt(thread, HANDLE_ARG(COMM));
  struct operation operation = address(thread, context, function, args);
  uint64_t claim = 0;
  if (HAS(MESSAGE)) {
    struct operation claimed = operation;
    claim = take_claim(&claimed, POINTER_ARG(MESSAGE));
    operation = claimed;
  }
  if (UNLIKELY(early)) measure(&operation, thread, function, args);
  if (function->mode == MODE_BLOCKING) await(thread, &operation);

  start_clock(&call, function);
  if (has_timers(&call) && rule == RULE_RECEIVE && function->mode == MODE_BLOCKING && context) {
    timers_await_message(function, args, context->partners, call.start);
  }
  int result = invoke(function, spelling, args);
  stop_clock(&call, function);
  if (UNLIKELY(!context) && HAS(COMM) && result == 0) {
    settle_late(call, function, args);
  } else if (LIKELY(result == 0)) {
    if (LIKELY(!early)) measure(&operation, thread, function, args);
    settle(&call, function, args, &operation, claim);
    if (HAS(WIN) && UNLIKELY(!operation.actions)) trace_null_access(call, operation.object, operation.op);
  } else if (receives && function->mode == MODE_BLOCKING) {
    book_failure(call, operation, claim, result, POINTER_ARG(STATUS));
  }
  if (function->mode == MODE_BLOCKING || UNLIKELY(result != 0)) let_go(&operation);
  return leave(&call, result);
}

INLINE int handle_file_end(HANDLER_PARAMS) {
  struct call call;
  if (!enter(&call, function, frame, return_address)) return pass_on(function, spelling, args);
  struct status status = {0};
  want_status(&ARG(STATUS), &status);
  struct request request;
  bool known = request_take(ARG(FILE), &request);
  if (known) await(call.thread, &request.operation);
  int result = timed(&call, function, spelling, args);
  if (known) request_book_end(&call, &request, result == 0 ? POINTER_ARG(STATUS) : NULL);
  return leave(&call, result);
}
