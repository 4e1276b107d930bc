// While a thread's handler is being called, what it writes is gathered, so that files are opened once for many samples.
#pragma once

#pragma GCC visibility push(hidden)

void output_gather(void);

// Returns when other hosts can read what has been gathered.
void output_release(void);

#pragma GCC visibility pop
