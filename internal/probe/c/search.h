// The handler of MPI_Probe and its kin.
#pragma once

#include "polling.h"
#include "request.h"

#pragma GCC visibility push(hidden)

// Follows a probe that has found a message.
void book_found(struct call call, const struct function *function, const word *args);

#pragma GCC visibility pop

INLINE int handle_probe(HANDLER_PARAMS) {
  struct call call;
  if (!enter(&call, function, frame, return_address)) return pass_on(function, spelling, args);
  struct status status;
  want_status(&ARG(STATUS), &status);
  struct context *context = context_argument(call.thread, function, args);
  struct operation operation = NO_OPERATION;
  if (context) operation.object = context->identity;
  address_receive(&operation, call.thread, context, INT_ARG(SOURCE), INT_ARG(RECVTAG));
  await(call.thread, &operation);
  int result = timed(&call, function, spelling, args);
  bool empty = ended_empty(call, function, args, result);
  if (result == 0 && !empty) book_found(call, function, args);
  let_go(&operation);
  return leave(&call, result);
}
