// Finding the MPI library in the process, and getting between it and the program.
#pragma once

#include "function.h"

#pragma GCC visibility push(hidden)

// Fills in every function's `next`, once a loaded library defines `name`. False until then.
bool link_library(const char *name);

// The library's definition of a symbol, or null.
void *link_symbol(const char *name);

// Links a library that the loader finds before us, as it may if timers have brought us in. Its calls would pass us by.
void link_leading_library(void);

// The row of the table that has this name, or null.
const struct function *function_named(const char *name);

// Sends calls to the wrappers that the loader does not: the unexported ones and, if the library may come first, all.
void attach_wrappers(bool library_may_lead);

#pragma GCC visibility pop
