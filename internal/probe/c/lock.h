// A lock that may be held across input and output.
#pragma once

#include <pthread.h>

#include "base.h"

// A thread that holds it cannot be cancelled. Nor does it wait for itself, as it would if a signal interrupted it
// and the program's handler called exit.
struct lock {
  pthread_mutex_t mutex;
  int cancel_state;
};

#define LOCK_INITIALIZER \
  { PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP, 0 }

static inline bool lock_was_taken(struct lock *lock, int error) {
  if (!error) pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &lock->cancel_state);
  return !error;
}

// False if this thread has it already.
static inline bool lock_take(struct lock *lock) { return lock_was_taken(lock, pthread_mutex_lock(&lock->mutex)); }

static inline bool lock_try(struct lock *lock) { return lock_was_taken(lock, pthread_mutex_trylock(&lock->mutex)); }

static inline void lock_give_up(struct lock *lock) {
  int state = lock->cancel_state;
  pthread_mutex_unlock(&lock->mutex);
  pthread_setcancelstate(state, &state);
}
