#include "handle.h"

#include "world.h"

uint32_t handle_epochs[EPOCHS];
static bool foreigners_expected;

void learn_type_size(struct fact *fact, word type) {
  int64_t size = 0;
  mpi.Type_size_x(type, &size);
  remember(fact, type, 0, size);
}

bool comm_is_inter(word comm) {
  int inter = 0;
  mpi.Comm_test_inter(comm, &inter);
  return inter;
}

word comm_group(word comm, bool remote) {
  word group = 0;
  (remote ? mpi.Comm_remote_group : mpi.Comm_group)(comm, &group);
  return group;
}

int size_of_group(struct thread *thread, word group) {
  if (!group || group == abi.group_null.value) return 0;
  struct fact *fact = comm_fact(thread, group, QUESTION_SIZE);
  if (!is_current(fact, group, QUESTION_SIZE)) {
    int size = 0;
    mpi.Group_size(group, &size);
    remember(fact, group, QUESTION_SIZE, size);
  }
  return (int)fact->answer;
}

int32_t member_of(struct thread *thread, word group, int i) {
  struct fact *fact = comm_fact(thread, group, i);
  if (!is_current(fact, group, i)) remember(fact, group, i, world_translate(group, i));
  return (int32_t)fact->answer;
}

static bool group_is_within_job(word comm, bool remote) {
  word group = comm_group(comm, remote);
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
    bool within = group_is_within_job(comm, false) && (!comm_is_inter(comm) || group_is_within_job(comm, true));
    remember(fact, comm, QUESTION_WITHIN_JOB, within);
  }
  return fact->answer;
}

void expect_foreigners(void) { STORE(foreigners_expected, true); }
