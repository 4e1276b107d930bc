// The handler of calls that move no payload.
#pragma once

#include "polling.h"
#include "request.h"

INLINE int handle_plain(HANDLER_PARAMS) {
  struct call call;
  if (!enter(&call, function, frame, return_address)) return pass_on(function, spelling, args);
  int result = timed(&call, function, spelling, args);
  ended_empty(call, function, args, result);
  if (result == 0 && function->mode != MODE_BLOCKING) {
    struct operation operation = NO_OPERATION;
    operation.actions = ACTION_OPAQUE;
    settle_apart(call, function, args, &operation);
  }
  return leave(&call, result);
}
