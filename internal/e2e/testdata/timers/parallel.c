// GPTL and rankscope.h with MPI.
#include <gptlmpi.h>
#include <pthread.h>
#include <rankscope.h>
#include <signal.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD

static int rank, ranks, out[4000], in[4000];

static void start_mpi(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
}

// On three ranks. Much of this would abort under GPTL.
static void bytes(void) {
  start_mpi();
  OK(GPTLsetoption(GPTLsync_mpi, 1));
  OK(GPTLinitialize());
  int next = (rank + 1) % 3, previous = (rank + 2) % 3, index;
  int counts[] = {1, 2, 4}, starts[] = {0, 10, 20}, own[] = {counts[rank], counts[rank], counts[rank]};
  MPI_Request requests[2];
  MPI_Irecv(in, 1000, MPI_INT, previous, 0, WORLD, &requests[0]);
  MPI_Send(out, 1, MPI_INT, next, 0, WORLD);
  MPI_Waitany(1, requests, &index, MPI_STATUS_IGNORE);
  MPI_Ssend(out, 1000, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  MPI_Recv(in, 1000, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(out, 3, MPI_INT, next, 0, in, 1000, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Gather(out, 10, MPI_INT, in, 10, rank == 1 ? MPI_INT : MPI_DATATYPE_NULL, 1, WORLD);
  MPI_Gatherv(out, counts[rank], MPI_INT, in, counts, starts, MPI_INT, 1, WORLD);
  MPI_Scatter(out, 10, MPI_INT, in, 10, MPI_INT, 1, WORLD);
  MPI_Scatterv(out, counts, starts, MPI_INT, in, counts[rank], MPI_INT, 1, WORLD);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 10, MPI_INT, WORLD);
  MPI_Allgatherv(out, counts[rank], MPI_INT, in, counts, starts, MPI_INT, WORLD);
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 10, MPI_INT, WORLD);
  MPI_Alltoallv(out, counts, starts, MPI_INT, in, own, starts, MPI_INT, WORLD);
  MPI_Scan(out, in, 5, MPI_INT, MPI_SUM, WORLD);
  OK(GPTLbarrier(WORLD, "meeting"));
  OK(GPTLpr(rank));
  MPI_Finalize();
}

// On three ranks, of which the last has no timers.
static void summary(void) {
  FAILS(GPTLpr_summary(WORLD));
  start_mpi();
  MPI_Request wildcard;
  int matched;
  MPI_Irecv(in, 1000, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &wildcard);
  CHECK(GPTLpr_summary_file(WORLD, "nothing") == -1);
  OK(GPTLinitialize());
  OK(GPTLpr_summary_file(WORLD, "empty"));
  for (int i = 0; rank < 2 && i <= rank; i++) OK(GPTLstartstop_val("both", rank ? 2.5 : 2));
  for (int i = 0; rank == 1 && i < 64; i++) {
    char name[16];
    sprintf(name, "own %d", i);
    OK(GPTLstartstop_val(name, i));
  }
  if (rank == 0) OK(GPTLstart("running"));
  OK(GPTLpr_summary(WORLD));
  FAILS(GPTLpr_summary(MPI_COMM_NULL));
  MPI_Test(&wildcard, &matched, MPI_STATUS_IGNORE);
  CHECK(!matched);
  MPI_Cancel(&wildcard);
  MPI_Wait(&wildcard, MPI_STATUS_IGNORE);
  MPI_Finalize();
  FAILS(GPTLpr_summary(WORLD));
}

static void *send_often(void *unused) {
  for (int i = 0; i < 20000; i++) TIMED("sender") MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  return unused;
}

static void threads(void) {
  pthread_t senders[8];
  int level;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
  CHECK(level == MPI_THREAD_MULTIPLE);
  OK(GPTLinitialize());
  for (int i = 0; i < 8; i++) OK(pthread_create(&senders[i], NULL, send_often, NULL));
  for (int i = 0; i < 8; i++) OK(pthread_join(senders[i], NULL));
  OK(GPTLpr(0));
  MPI_Finalize();
}

// A barrier before either broadcast would hang these two.
static void one_syncs(void) {
  start_mpi();
  OK(GPTLsetoption(GPTLsync_mpi, rank == 1));
  OK(GPTLinitialize());
  MPI_Bcast(out, 1, MPI_INT, 0, WORLD);
  MPI_Finalize();
}

static void straddles(void) {
  start_mpi();
  OK(GPTLsetoption(GPTLsync_mpi, 1));
  if (rank == 1) OK(GPTLinitialize());
  MPI_Bcast(out, 1, MPI_INT, 0, WORLD);
  if (rank == 0) OK(GPTLinitialize());
  MPI_Finalize();
}

// On two ranks. Rank 1 makes rank 0 wait, by its timer "physics".
static void steps(void) {
  OK(GPTLinitialize());
  TIMED("total") {
    TIMED("before") usleep(10000);
    start_mpi();
    MPI_Barrier(WORLD);
    for (int i = 0; i < 4; i++) TIMED("step") {
        OK(rankscope_begin("physics"));
        usleep(rank ? 100000 : 1000);
        OK(rankscope_end("physics"));
        TIMED("exchange") MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);  // site: exchange
      }
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Finalize();
    TIMED("after") usleep(10000);
  }
  OK(GPTLpr(rank));
}

// Fills many blocks of the trace inside timers, stops one out of order, and is killed.
static void killed(void) {
  start_mpi();
  OK(GPTLinitialize());
  MPI_Barrier(WORLD);
  OK(GPTLstart("first"));
  OK(GPTLstart("outer"));
  OK(GPTLstop("first"));
  TIMED("middle") for (int i = 0, flag; i < 50000; i++) TIMED("inner") {
    MPI_Iprobe(0, 0, WORLD, &flag, MPI_STATUS_IGNORE);
    if (i % 2) MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
  }
  usleep(30000);
  OK(GPTLstart("last"));
  raise(SIGKILL);
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  SCENARIO(bytes);
  SCENARIO(summary);
  SCENARIO(threads);
  SCENARIO(one_syncs);
  SCENARIO(straddles);
  SCENARIO(steps);
  SCENARIO(killed);
}
