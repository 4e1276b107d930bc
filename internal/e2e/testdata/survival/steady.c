// Makes calls in a fixed order as fast as it can, and counts those that have returned in a file that outlives it.
// steady_test.go makes that file, and has the same order of calls.
//
//   steady FILE THREADS ROUNDS [segv|abort RANK CALL]
//
// Most messages go to the sender itself, so that ranks which share a core seldom wait for each other.
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { IRECV, TEST, IPROBE, SEND, WAIT, SENDRECV, ALLREDUCE, ISEND, TESTALL, BCAST, FUNCTIONS };
enum { RANKS = 2, THREADS = 2, TIMED_ROUNDS = 65536, EXCHANGE_EVERY = 2048, LONGEST = 13, UNUSED_TAG = 32767 };

static volatile struct tally {
  int64_t allowed;  // rounds, which the test raises
  struct {
    int64_t pid;
    struct {
      int64_t rounds, returned[FUNCTIONS], ended_ns[TIMED_ROUNDS];
    } threads[THREADS];
  } ranks[RANKS];
} * tally;

static int rank, ranks, rounds;
static const char *fault;
static long calls_to_fault = -1;

// The segfault is inside a call, since the library cannot read this buffer.
static void fail(void) {
  char in[8];
  if (strcmp(fault, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 7);
  void *unreadable = mmap(NULL, sizeof in, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MPI_Gather(unreadable, sizeof in, MPI_BYTE, in, sizeof in, MPI_BYTE, 0, MPI_COMM_SELF);
}

static void returned(int thread, int function) {
  tally->ranks[rank].threads[thread].returned[function]++;
  if (thread == 0 && calls_to_fault-- == 0) fail();
}

#define CALL(function, call) ((void)(call), returned(thread, function))

static void exchange(int thread, int tag, int count) {
  int out[LONGEST] = {0};
  int in[LONGEST];
  MPI_Request requests[2];
  MPI_Status statuses[2];
  CALL(IRECV, MPI_Irecv(in, count, MPI_INT, ranks - 1 - rank, tag, MPI_COMM_WORLD, &requests[0]));
  CALL(ISEND, MPI_Isend(out, count, MPI_INT, ranks - 1 - rank, tag, MPI_COMM_WORLD, &requests[1]));
  for (int done = 0, polls = 1; !done; polls++) {
    CALL(TESTALL, MPI_Testall(2, requests, &done, statuses));
    if (polls % 1000 == 0) sched_yield();
  }
  CALL(BCAST, MPI_Bcast(out, count, MPI_INT, 0, MPI_COMM_WORLD));
}

static void play_round(int thread, int round) {
  int tag = round % 10007 * THREADS + thread;
  int count = 1 + round % LONGEST;
  int out[LONGEST] = {0};
  int in[LONGEST];
  int found = 0;
  MPI_Request request;
  CALL(IRECV, MPI_Irecv(in, count, MPI_INT, rank, tag, MPI_COMM_WORLD, &request));
  int tests = round % 128 == 0 ? 300 : round % 3;
  for (int i = 0; i < tests; i++) CALL(TEST, MPI_Test(&request, &found, MPI_STATUS_IGNORE));
  if (round % 4 == 0) CALL(IPROBE, MPI_Iprobe(rank, UNUSED_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
  CALL(SEND, MPI_Send(out, count, MPI_INT, rank, tag, MPI_COMM_WORLD));
  CALL(WAIT, MPI_Wait(&request, MPI_STATUS_IGNORE));
  CALL(SENDRECV,
       MPI_Sendrecv(out, count, MPI_INT, rank, tag, in, count, MPI_INT, rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  if (thread != 0) return;
  CALL(ALLREDUCE, MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, MPI_COMM_SELF));
  // Not in the first round: MPI makes no progress while we wait to be allowed more, and may still hold a message.
  if (round % EXCHANGE_EVERY == EXCHANGE_EVERY / 2) exchange(thread, tag, count);
}

static void *play(void *number) {
  int thread = (int)(intptr_t)number;
  for (int round = 0; round < rounds; round++) {
    while (round >= tally->allowed) usleep(200);
    play_round(thread, round);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (round < TIMED_ROUNDS)
      tally->ranks[rank].threads[thread].ended_ns[round] = now.tv_sec * 1000000000 + now.tv_nsec;
    tally->ranks[rank].threads[thread].rounds = round + 1;
  }
  return NULL;
}

int main(int argc, char **argv) {
  alarm(180);  // a rank may outlive all who could end it
  tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
  int threaded = atoi(argv[2]) > 1;
  rounds = atoi(argv[3]);
  int level = 0;
  MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc > 6 && atoi(argv[5]) == rank) {
    fault = argv[4];
    calls_to_fault = atol(argv[6]);
  }
  tally->ranks[rank].pid = getpid();
  pthread_t second;
  if (threaded) pthread_create(&second, NULL, play, (void *)1);
  play(0);
  if (threaded) pthread_join(second, NULL);
  MPI_Finalize();
  if (rank == 0) printf("played %d rounds\n", rounds);
  return 0;
}
