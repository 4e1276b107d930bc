// Requests that share a handle. A library gives the same one to all that were complete when posted, and the trace
// has to end each. The newest is in the table's slot, and the others in a queue behind it.
//
// They are told apart by the address of the variable that the program keeps them in. Where that has changed, as it
// does in Open MPI's Fortran bindings, a thread's own oldest ends first.
#pragma once

#include "request.h"

#pragma GCC visibility push(hidden)

// These need the requests' lock.

// Queues the request in a slot, which is about to take a newer one.
void sharing_push(struct request *slot);

// Takes one of the requests of a shared slot, which keeps the rest. It has only what its last event needs.
struct request sharing_take(struct request *slot, uint64_t holder);

// Takes a request out of a shared slot, if it is there.
void sharing_remove(struct request *slot, uint64_t serial);

void sharing_clear(struct request *slot);

#pragma GCC visibility pop
