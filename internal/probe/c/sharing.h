// Requests that share a handle. A library gives the same one to all that were complete when posted, and the trace
// has to end each. They cannot be told apart, so they end in the order of their posting.
#pragma once

#include "request.h"

#pragma GCC visibility push(hidden)

// These need the requests' lock.

// Queues the request in a slot, which is about to take a newer one.
void sharing_push(struct request *slot);

// Takes the oldest of the requests behind a shared slot. It has only what its last event needs.
struct request sharing_pop(struct request *slot);

void sharing_clear(struct request *slot);

#pragma GCC visibility pop
