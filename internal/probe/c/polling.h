// Runs of polls that find nothing. Any other call ends one. A run is one step in the trace, and no progress.
#pragma once

#include "streak.h"

#pragma GCC visibility push(hidden)

// Follows every poll that was timed or found something, before the events of what it found.
void poll_ended(struct call call, bool empty);

#pragma GCC visibility pop
