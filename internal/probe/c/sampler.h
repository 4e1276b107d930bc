// Reaching this host's sampler, and starting it if this rank is the first.
#pragma once

#include "channel.h"

#pragma GCC visibility push(hidden)

struct welcome {
  struct channel *channel;  // null if this process is not sampled
  uint32_t *bell;
  char message[900];  // for the user: why not, or else how
};

void sampler_join(struct welcome *welcome);

#pragma GCC visibility pop
