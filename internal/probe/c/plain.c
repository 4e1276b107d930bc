// Handlers of calls that move no payload, but tell us something.
#include "plain.h"

#include "link.h"

// Any error code will do where there is no library to say what it means.
enum { NO_SUCH_FUNCTION = 16 };

int pass_on(const struct function *function, enum spelling spelling, const word *args) {
  // Only a program that tests for MPI by weak symbol can get here without the function.
  if (!link_library(function->name) || !function->next[spelling]) return NO_SUCH_FUNCTION;
  return invoke(function, spelling, args);
}

// Handles are also freed in callbacks and during pauses, and all of those outdate what we remember.
int handle_free_handle(HANDLER_PARAMS) {
  (void)frame, (void)return_address;
  if (LOAD(probe_state) != STATE_OFF && ARG(FREED)) outdate(handle_at(POINTER_ARG(FREED), 0));
  return pass_on(function, spelling, args);
}

// mpi4py asks this first, which is our chance to attach to a library that was loaded after us.
int handle_initialized(HANDLER_PARAMS) {
  (void)frame, (void)return_address;
  if (link_library(function->name)) return pass_on(function, spelling, args);
  *(int *)ARG(FLAG) = 0;
  return 0;
}
