// Starting rankscope itself from within a rank.
#pragma once

#pragma GCC visibility push(hidden)

// Starts a process that is no child of ours, with `gift` as its descriptor 3. Returns 0, or an errno.
int helper_start(const char *program, const char *const *arguments, int gift);

#pragma GCC visibility pop
