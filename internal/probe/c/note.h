// Writing notes to the sampler. Until there is one they gather in private memory.
#pragma once

#include "channel.h"

#pragma GCC visibility push(hidden)

enum notes { NOTES_UNOPENED, NOTES_EARLY, NOTES_SHARED, NOTES_CLOSED };

// How badly a note is needed. One of the last kind is never dropped without the sampler's knowing.
enum urgency { SMALL_BLOCK, LARGE_BLOCK, ESSENTIAL };

extern int notes_state;
extern struct channel *channel;  // once they are open; it has lanes once they are shared

COLD bool notes_open(void);

INLINE bool notes_are_open(void) {
  int state = LOAD(notes_state);
  return LIKELY(state == NOTES_SHARED) || state == NOTES_EARLY || (state == NOTES_UNOPENED && notes_open());
}

// Moves the notes so far to the sampler's memory. `bell` is what it sleeps on.
bool notes_share(struct channel *shared, uint32_t *bell);

void notes_close(void);

// A cheap guess at whether note_write would succeed.
bool notes_have_room(enum urgency urgency);

// `text` may be null. These two may change errno.
bool note_write(enum urgency urgency, enum note kind, const uint64_t *words, size_t count, const char *text,
                size_t length);

// Writes a note and waits for its answer. Only one thread at a time may ask.
bool note_ask(enum note kind, const uint64_t *words, size_t count, const char *text);

#pragma GCC visibility pop
