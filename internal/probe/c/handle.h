// Sizes of datatypes and world ranks of peers, remembered by handle.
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

// A freed handle soon comes back with another meaning. Freeing one advances its epoch, which it shares with a
// few others, and so outdates what any thread remembers of it.
enum { EPOCHS = 256 };
extern uint32_t handle_epochs[EPOCHS];

INLINE uint32_t *epoch_of(word handle) { return &handle_epochs[hash(handle) % EPOCHS]; }

INLINE bool is_current(const struct fact *fact, word handle, int question) {
  return fact->handle == handle && fact->question == question && fact->epoch == LOAD(*epoch_of(handle));
}

COLD void learn_type_size(struct fact *fact, word type);
COLD void learn_world_rank(struct fact *fact, word comm, int peer);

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

// PEER_FOREIGN for a process of another job.
INLINE int32_t world_rank(struct thread *thread, word comm, int peer) {
  if (UNLIKELY(peer < 0)) return BAD_PEER;
  if (comm == abi.comm_world.value) return LIKELY(peer < header->ranks) ? peer : BAD_PEER;
  if (UNLIKELY(is_null_comm(comm))) return BAD_PEER;
  struct fact *fact = comm_fact(thread, comm, peer);
  if (UNLIKELY(!is_current(fact, comm, peer))) learn_world_rank(fact, comm, peer);
  return (int32_t)fact->answer;
}

// Whether every member, on both sides of an intercommunicator, belongs to this job.
bool comm_is_within_job(struct thread *thread, word comm);

// From now on a communicator may hold processes of another job.
void expect_foreigners(void);

#pragma GCC visibility pop
