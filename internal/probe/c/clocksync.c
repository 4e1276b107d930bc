// One rank of each clock is its leader. In round k the first 2^k leaders, who know their offset already, each serve
// one more, so the rounds are as many as the logarithm of the number of hosts. A leader asks its server for the time
// again and again. The server read its clock between question and answer, so each exchange bounds the offset from both
// sides. The middle of the tightest bounds is wrong by at most half their distance, plus the server's own error.
//
// The second measurement runs as the destructor of an attribute of MPI_COMM_SELF. MPI_Finalize calls those in reverse
// order, so ours comes after the program's, which may still have to talk to ranks that have not got so far.
#include "clocksync.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "abi.h"
#include "clock.h"
#include "folder.h"
#include "store.h"
#include "text.h"

enum { MOST_QUESTIONS = 100, PATIENCE_NS = 200000000 };

struct offset {
  int64_t at, ahead, error;
};

static word sharers;  // the ranks that have this rank's clock
static word leaders;  // null on the others

static void send_to(int leader, const void *data, int length) {
  mpi.Send(data, length, abi.byte.value, leader, 0, leaders);
}

// Two leaders that share a core would otherwise take a time slice for each answer.
static void receive_from(int leader, void *data, int length) {
  for (int there = 0; mpi.Iprobe(leader, 0, leaders, &there, abi.status_ignore) == 0 && !there;) sched_yield();
  mpi.Recv(data, length, abi.byte.value, leader, 0, leaders, abi.status_ignore);
}

static void serve(int client, struct offset own) {
  for (bool wanted = true;;) {
    receive_from(client, &wanted, sizeof wanted);
    if (!wanted) return;
    struct offset answer = {.at = clock_ns(CLOCK_MONOTONIC) - own.ahead, .error = own.error};
    send_to(client, &answer, sizeof answer);
  }
}

// The first answer may be long in coming, as the server may be busy or not yet there.
static struct offset ask(int server) {
  struct offset answer = {0};
  int64_t least = INT64_MIN;
  int64_t most = INT64_MAX;
  int64_t deadline = INT64_MAX;
  for (int i = 0;; i++) {
    int64_t asked = clock_ns(CLOCK_MONOTONIC);
    bool wanted = i < MOST_QUESTIONS && asked < deadline;
    send_to(server, &wanted, sizeof wanted);
    if (!wanted) return (struct offset){asked, least + (most - least) / 2, llabs(most - least) / 2 + 1 + answer.error};
    receive_from(server, &answer, sizeof answer);
    int64_t answered = clock_ns(CLOCK_MONOTONIC);
    if (asked - answer.at > least) least = asked - answer.at;
    if (answered - answer.at < most) most = answered - answer.at;
    if (i == 0) deadline = answered + PATIENCE_NS;
  }
}

// A rank that spun here, or went on to the program, might take the core of one that is still measuring.
static void sleep_until_done(word *request) {
  for (int done = 0; mpi.Test(request, &done, abi.status_ignore) == 0 && !done;) usleep(100);
}

static void measure(void) {
  static struct fields fields;
  struct offset own = {.at = clock_ns(CLOCK_MONOTONIC)};
  int index = 0;
  int count = 0;
  if (leaders != abi.comm_null.value) {
    mpi.Comm_rank(leaders, &index);
    mpi.Comm_size(leaders, &count);
  }
  for (int known = 1; known < count; known *= 2) {
    if (index < known && index + known < count) serve(index + known, own);
    if (index >= known && index < 2 * known) own = ask(index - known);
  }
  word all_measured = 0;
  word shared = 0;
  if (count > 1 && mpi.Ibarrier(leaders, &all_measured) == 0) sleep_until_done(&all_measured);
  if (mpi.Ibcast(&own, sizeof own, abi.byte.value, 0, sharers, &shared) == 0) sleep_until_done(&shared);
  fields.length = 0;
  add_field(&fields, "at=%ld", own.at);
  add_field(&fields, "ahead=%ld", own.ahead);
  add_field(&fields, "error=%ld", own.error);
  store_append(BLOCK_OFFSET, fields.text, fields.length);
}

static int copy_nothing(word comm, int key, void *state, void *value, void *copy, int *copied) {
  (void)comm, (void)key, (void)state, (void)value, (void)copy;
  *copied = 0;
  return 0;
}

static int measure_at_end(word comm, int key, void *value, void *state) {
  (void)comm, (void)key, (void)value, (void)state;
  measure();
  if (leaders != abi.comm_null.value) mpi.Comm_free(&leaders);
  mpi.Comm_free(&sharers);
  return 0;
}

// Where the launcher says so, there is nothing to measure and no need to wait for anybody.
static bool is_one_host(int ranks) {
  if (getenv("OMPI_COMM_WORLD_LOCAL_SIZE")) return setting("OMPI_COMM_WORLD_LOCAL_SIZE") == ranks;
  if (getenv("MPI_LOCALNRANKS")) return setting("MPI_LOCALNRANKS") == ranks;
  return ranks == 1 || setting("SLURM_STEP_NUM_NODES") == 1;
}

void clocksync_begin(int rank, int ranks) {
  if (is_one_host(ranks) || !folder_all_present("clocks", rank, ranks)) return;
  word host = 0;
  int index = 0;
  int key = 0;
  mpi.Comm_split_type(abi.comm_world.value, abi.comm_type_shared, rank, abi.info_null.value, &host);
  mpi.Comm_split(host, (int)(clock_identity() >> 33), rank, &sharers);  // containers may have clocks of their own
  mpi.Comm_free(&host);
  mpi.Comm_rank(sharers, &index);
  mpi.Comm_split(abi.comm_world.value, index == 0 ? 0 : ABI_UNDEFINED, rank, &leaders);
  measure();
  mpi.Comm_create_keyval(copy_nothing, measure_at_end, &key, NULL);
  mpi.Comm_set_attr(abi.comm_self.value, key, NULL);
}
