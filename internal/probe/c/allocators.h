// What the library of allocators (preload.c) calls in the probe. Neither call changes errno, and a thread is never in
// two at once.
#pragma once

#include <malloc.h>

#include "base.h"

enum allocation { BLOCK, MAPPING };

// `frame` is the stack pointer of the allocator's caller.
EXPORT void rankscope_probe_allocated(enum allocation kind, word address, size_t size, const word *frame,
                                      word return_address);

// A block's size is not given.
EXPORT void rankscope_probe_releasing(enum allocation kind, word address, size_t size);
