// The rankscope process that watches this host's ranks, if there is one.
#pragma once

#include "base.h"

#pragma GCC visibility push(hidden)

// Tells it where this process records. That never waits, and may fail unnoticed.
void keeper_greet(const char *rank_file);

#pragma GCC visibility pop
