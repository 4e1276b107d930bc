// Communicators, windows and files, here called contexts, with identities that agree on all ranks.
//
// No message is needed for that. All members make the collective calls on a context in the same order, so the call
// that creates another has the same number for each. The new identity is a hash of the parent's, that number and,
// since one call may make many communicators, the world rank of the first member. Where there is no common parent
// it is a hash of the members, and of how many such there have been before.
#pragma once

#include "handle.h"

#pragma GCC visibility push(hidden)

enum { LOCK_LIMIT = 16 };

// The group of MPI_Win_post or MPI_Win_start, as world ranks.
struct epoch {
  int32_t *ranks;
  int length, capacity;
};

// Contexts are used again but never given back to the allocator, so a stale pointer does no harm.
struct context {
  uint64_t identity;
  struct record *record;  // its `count` numbers the collective calls
  int32_t size, member;
  int32_t partners;  // how many ranks can be addressed
  uint16_t marks;
  uint8_t op;
  bool like_world;  // it numbers its ranks as MPI_COMM_WORLD does
  word handle;
  word group;        // of the partners, or 0 until it is needed
  uint32_t endings;  // world_endings() when it got that
  uint32_t users;
  struct context *next;
  struct record unlisted;
  struct epoch exposure, access;
  uint16_t locks[LOCK_LIMIT];
};

extern struct context world_context;

// What a context is made from. Without a parent, or a number in it, `salt` tells like ones apart.
struct birth {
  enum op op;
  const struct context *parent;
  bool copies_parent, numbered;
  uint64_t number, salt;
};

void context_join_world(struct thread *thread);

// The handle has to be valid, unless the context copies its parent. Null if there is no memory.
struct context *context_create(struct thread *thread, word handle, struct birth birth);

// Adds a valid communicator whose creation we did not see, such as one made in a callback.
COLD struct context *context_adopt(struct thread *thread, word comm);

// One of these comes before the library frees a handle, which it may hand out again at once. A detached context is
// to be released afterwards, or attached again if the library refused.
void context_forget(word handle);
void context_detach(struct context *context);
void context_attach(struct context *context);

COLD struct context *context_search(struct fact *fact, word handle);
COLD void context_translate(struct fact *fact, struct context *context, int rank);

// Keeps a context's ranks translatable after it is freed, for a wildcard receive.
void context_hold(struct context *context);
void context_release(struct context *context);

void context_note_lock(struct thread *thread, struct context *window, int32_t target, bool exclusive);
void context_note_unlock(struct context *window, int32_t target);
bool context_holds_exclusively(const struct context *window, int32_t target);

// The ranks' balances add up to 0 if, on each context, all members have entered equally many collective calls.
uint64_t context_balance(void);

// Null for a handle that we do not know, which may be a bad one.
INLINE struct context *context_find(struct thread *thread, word handle) {
  if (LIKELY(handle == world_context.handle)) return &world_context;
  struct fact *fact = comm_fact(thread, handle, QUESTION_CONTEXT);
  return LIKELY(is_current(fact, handle, QUESTION_CONTEXT)) ? (struct context *)fact->answer
                                                            : context_search(fact, handle);
}

// PEER_FOREIGN for a process of another job, and BAD_PEER for a rank that there is not.
INLINE int32_t context_world_rank(struct thread *thread, struct context *context, int rank) {
  if (UNLIKELY((uint32_t)rank >= (uint32_t)context->partners)) return BAD_PEER;
  if (LIKELY(context->like_world)) return rank;
  struct fact *fact = comm_fact(thread, (word)context->identity, rank);
  if (UNLIKELY(fact->handle != (word)context->identity || fact->question != rank))
    context_translate(fact, context, rank);
  return (int32_t)fact->answer;
}

#pragma GCC visibility pop
