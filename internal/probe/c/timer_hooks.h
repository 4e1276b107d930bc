// What the rest of the probe sees of timers. In a program that has them no MPI call is "usual" (call.h), so the
// frequent wrappers of other programs pay nothing for these hooks.
#pragma once

#include "function.h"

#pragma GCC visibility push(hidden)

struct timers {
  bool linked;    // the program has timers
  bool counting;  // GPTL is initialised and enabled
  bool disabled;
  bool measures_more;
  bool syncs;       // GPTLsync_mpi
  bool agreeing;    // on barriers, which no collective call may pass
  bool disordered;  // a counted timer was stopped out of order
  bool overrun;     // a counted function was left unnoticed
  uint32_t depth_limit;
  uint32_t generation;  // how often GPTL has been finalised
};

extern struct timers timers;

// Follow the start and the stop of an MPI call's clock. The second returns a ticket for the call's bytes, or 0.
void timers_call_begins(const struct function *function);
uint32_t timers_call_ends(const struct function *function, uint64_t ticks);
void timers_add_bytes(uint32_t ticket, uint16_t function, int64_t bytes);

// Gives the first ticks of the call in progress to its sync_ timer.
void timers_call_waited(const struct function *function, uint64_t ticks);

// With GPTLsync_mpi, waits for the message of MPI_Recv, whose communicator is a good one of so many partners.
void timers_await_message(const struct function *function, const word *args, int partners, uint64_t start);

// With GPTLsync_mpi, has the ranks agree on barriers, once both MPI and GPTL have started.
void timers_agree_on_sync(void);

// Closes what the calling thread has open, as it ends.
void timers_retire(void);

#pragma GCC visibility pop
