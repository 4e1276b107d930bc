// The table of wrapped functions. Its enumerations and rows are generated from internal/mpi.
#pragma once

#include "base.h"
#include "table.gen.h"

#pragma GCC visibility push(hidden)

enum spelling { SPELLING_MPI, SPELLING_PMPI, SPELLINGS };
enum mode { MODE_BLOCKING, MODE_NONBLOCKING, MODE_PERSISTENT, MODE_SPLIT };

// A large-count form has a row of its own, with the id of its base function.
struct function {
  void **next;  // by spelling: the library's function, or another tool's
  uint16_t id;
  uint8_t arity;
  uint8_t rule;
  uint8_t mode;
  bool wide_counts;
  bool polls;
  bool joint;  // all members of its communicator, window or file call it
  bool synchronous;
  uint8_t at[ROLES];  // which argument plays each role, from 1; 0 if none does
  const char *name;
  void *unexported[SPELLINGS];  // our wrappers, for functions newer than MPI 3.1
};

extern const struct function functions[FUNCTIONS];      // sorted by name
extern const char function_names[FUNCTION_NAMES_SIZE];  // by id, each ended by a NUL

// What a wrapper hands to the handler of its rule. `args` starts with a 0, which absent roles read.
// `frame` is the caller's stack pointer at the call.
#define HANDLER_PARAMS \
  const struct function *function, enum spelling spelling, word *args, const word *frame, word return_address
#define HANDLER_ARGS function, spelling, args, frame, return_address

// The other handlers are inline functions, in complete.h, plain.h, search.h and transfer.h. The wrappers of the most
// frequent calls get their own copy for the usual case, which the compiler cuts down to that function's row of the
// table.
int handle_abort(HANDLER_PARAMS);
int handle_cancel(HANDLER_PARAMS);
int handle_collective(HANDLER_PARAMS);
int handle_create(HANDLER_PARAMS);
int handle_finalize(HANDLER_PARAMS);
int handle_free_context(HANDLER_PARAMS);
int handle_free_handle(HANDLER_PARAMS);
int handle_free_request(HANDLER_PARAMS);
int handle_init(HANDLER_PARAMS);
int handle_initialized(HANDLER_PARAMS);
int handle_joint(HANDLER_PARAMS);
int handle_pcontrol(HANDLER_PARAMS);
int handle_window(HANDLER_PARAMS);

#pragma GCC visibility pop
