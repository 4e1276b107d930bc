// The handler of calls that move no payload.
#pragma once

#include "request.h"
#include "streak.h"

INLINE int handle_plain(HANDLER_PARAMS) {
  struct call call;
  if (!enter(&call, function, frame, return_address)) return pass_on(function, spelling, args);
  int result = timed(&call, function, spelling, args);
  if (function->polls) streak_note(call, result == 0 && !*(const int *)ARG(FLAG));
  if (result == 0 && function->mode != MODE_BLOCKING) settle(&call, function, args, &NO_TRANSFER);
  return leave(&call, result);
}
