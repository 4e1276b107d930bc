// Sizes of datatypes and members of groups, remembered by handle.
//
// A question about a bad handle would raise an error that is not the program's, so we ask after the library has
// accepted a call. With several threads in MPI we have to ask before: another thread may free the handle while the call
// waits. And MPICH 5 reports success for a call that it has rejected, once an error handler of the program has
// returned. So arguments that are plainly bad never get a question, and give BAD_BYTES or BAD_PEER.
#pragma once

#include "abi.h"
#include "thread.h"

#pragma GCC visibility push(hidden)

static const int64_t BAD_BYTES = -(1LL << 40);  // keeps a sum or a multiple negative
enum { BAD_PEER = -2 };

// A question from 0 on asks for the world rank of that member.
enum { QUESTION_WITHIN_JOB = -1, QUESTION_CONTEXT = -2, QUESTION_SIZE = -3 };

// A freed handle soon comes back with another meaning. Freeing one advances its epoch, which it shares with a
// few others, and so outdates what any thread remembers of it.
enum { EPOCHS = 256 };
extern uint32_t handle_epochs[EPOCHS];

INLINE uint32_t *epoch_of(word handle) { return &handle_epochs[hash(handle) % EPOCHS]; }

INLINE void outdate(word handle) { __atomic_add_fetch(epoch_of(handle), 1, __ATOMIC_RELEASE); }

INLINE void remember(struct fact *fact, word handle, int question, int64_t answer) {
  *fact = (struct fact){handle, LOAD(*epoch_of(handle)), question, answer};
}

INLINE bool is_current(const struct fact *fact, word handle, int question) {
  return fact->handle == handle && fact->question == question && fact->epoch == LOAD(*epoch_of(handle));
}

COLD void learn_type_size(struct fact *fact, word type);

INLINE int64_t payload_bytes(struct thread *thread, int64_t elements, word type) {
  if (elements == 0) return 0;  // the type may then be a null one
  if (UNLIKELY(elements < 0 || !type || type == abi.type_null.value)) return BAD_BYTES;
  struct fact *fact = &thread->type_facts[hash(type) % TYPE_CACHE_SIZE];
  if (UNLIKELY(!is_current(fact, type, 0))) learn_type_size(fact, type);
  return elements * fact->answer;
}

INLINE struct fact *comm_fact(struct thread *thread, word comm, int question) {
  return &thread->comm_facts[(hash(comm) + question) & thread->comm_fact_mask];
}

INLINE bool is_null_comm(word comm) { return !comm || comm == abi.comm_null.value; }

bool comm_is_inter(word comm);

// The caller frees it.
word comm_group(word comm, bool remote);

int size_of_group(struct thread *thread, word group);

// A world rank, or PEER_FOREIGN.
int32_t member_of(struct thread *thread, word group, int i);

// Whether every member, on both sides of an intercommunicator, belongs to this job.
bool comm_is_within_job(struct thread *thread, word comm);

// From now on a communicator may hold processes of another job.
void expect_foreigners(void);

#pragma GCC visibility pop
