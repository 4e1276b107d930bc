#include "handle.h"

#include "world.h"

enum { QUESTION_WITHIN_JOB = -1 };

uint32_t handle_epochs[EPOCHS];
static bool foreigners_expected;

static void remember(struct fact *fact, word handle, int question, int64_t answer) {
  *fact = (struct fact){handle, LOAD(*epoch_of(handle)), question, answer};
}

void learn_type_size(struct fact *fact, word type) {
  int64_t size = 0;
  mpi.Type_size_x(type, &size);
  remember(fact, type, 0, size);
}

static bool is_inter(word comm) {
  int inter = 0;
  mpi.Comm_test_inter(comm, &inter);
  return inter;
}

static word group_of(word comm, bool remote) {
  word group = 0;
  (remote ? mpi.Comm_remote_group : mpi.Comm_group)(comm, &group);
  return group;
}

void learn_world_rank(struct fact *fact, word comm, int peer) {
  word group = group_of(comm, is_inter(comm));
  int size = 0;
  mpi.Group_size(group, &size);
  remember(fact, comm, peer, peer < size ? (int64_t)world_translate(group, peer) : BAD_PEER);
  mpi.Group_free(&group);
}

static bool group_is_within_job(word comm, bool remote) {
  word group = group_of(comm, remote);
  int size = 0;
  mpi.Group_size(group, &size);
  int rank = 0;
  while (rank < size && world_translate(group, rank) != PEER_FOREIGN) rank++;
  mpi.Group_free(&group);
  return rank == size;
}

// The search is slow on large communicators, and most jobs never meet another.
bool comm_is_within_job(struct thread *thread, word comm) {
  if (!LOAD(foreigners_expected) || comm == abi.comm_world.value) return true;
  struct fact unkept = {0};
  struct fact *fact = thread ? comm_fact(thread, comm, QUESTION_WITHIN_JOB) : &unkept;
  if (!is_current(fact, comm, QUESTION_WITHIN_JOB)) {
    bool within = group_is_within_job(comm, false) && (!is_inter(comm) || group_is_within_job(comm, true));
    remember(fact, comm, QUESTION_WITHIN_JOB, within);
  }
  return fact->answer;
}

void expect_foreigners(void) { STORE(foreigners_expected, true); }
