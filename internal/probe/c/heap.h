// What the rest of the probe asks of heap.c. The allocators' entries are in allocators.h.
#pragma once

#pragma GCC visibility push(hidden)

// If a block starts at this address, its freeing will be noted, even if its allocation was not.
void heap_watch(const void *address);

#pragma GCC visibility pop
