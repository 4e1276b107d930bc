// Threads that call MPI at once, on two ranks.
#include <errno.h>
#include <pthread.h>
#include <stdint.h>

#include "ledger.h"

enum { THREADS = 4, NULL_SENDS = 100000, SELF_ROUNDS = 500, PEER_ROUNDS = 5, GENERATIONS = 75 };

static int peer, in[THREADS][CAPACITY];
static MPI_Request handed_over[THREADS];
static MPI_Comm comms[THREADS];

static void run_threads(void *(*work)(void *)) {
  pthread_t threads[THREADS];
  for (intptr_t i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

// All threads add to one row as fast as they can. Booking comes last, since the ledger's lock would space them out.
static void *contend(void *unused) {
  // A recorder sets up a thread during its first call, which needs no system call in the library.
  errno = EDOM;
  int code = MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  CHECK(code == MPI_SUCCESS && errno == EDOM);
  for (int i = 0; i < NULL_SENDS; i++) UNCOUNTED(MPI_Send(&i, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD));
  book("MPI_Send", 1 + NULL_SENDS, 0, 0);
  return unused;
}

// Request and type handles that one thread frees go straight to another.
static void exchange_rounds(int thread, int other, int rounds) {
  int out[CAPACITY];
  for (int round = 0; round < rounds; round++) {
    int n = 1 + 10 * thread + round % 7;
    MPI_Datatype type = contiguous_ints(n);
    MPI_Request requests[2];
    RECEIVE(n * INT, MPI_Irecv(in[thread], CAPACITY, MPI_INT, other, thread, MPI_COMM_WORLD, &requests[0]));
    SEND(other, n * INT, MPI_Isend(fill(out, n, round), 1, type, other, thread, MPI_COMM_WORLD, &requests[1]));
    COUNT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    CHECK(holds(in[thread], n, round));
    MPI_Type_free(&type);
  }
}

static void *exchange(void *argument) {
  int thread = (intptr_t)argument, sum;
  exchange_rounds(thread, rank, SELF_ROUNDS);
  exchange_rounds(thread, peer, PEER_ROUNDS);
  BYTES(INT, INT, MPI_Allreduce(&thread, &sum, 1, MPI_INT, MPI_SUM, comms[thread]));
  CHECK(sum == 2 * thread);
  return NULL;
}

static void *post_receive(void *argument) {
  int thread = (intptr_t)argument;
  RECEIVE((3 + thread) * INT,
          MPI_Irecv(in[thread], CAPACITY, MPI_INT, peer, thread, MPI_COMM_WORLD, &handed_over[thread]));
  return NULL;
}

static void *send_and_complete(void *argument) {
  int thread = (intptr_t)argument, n = 3 + thread, out[CAPACITY];
  SEND(peer, n * INT, MPI_Send(fill(out, n, rank), n, MPI_INT, peer, thread, MPI_COMM_WORLD));
  COUNT(MPI_Wait(&handed_over[thread], MPI_STATUS_IGNORE));
  CHECK(holds(in[thread], n, peer));
  return NULL;
}

static void hand_over_requests(void) {
  // The threads that posted these are gone by the time they complete.
  run_threads(post_receive);
  for (intptr_t i = 0; i < THREADS; i++) send_and_complete((void *)i);

  for (intptr_t i = 0; i < THREADS; i++) post_receive((void *)i);
  run_threads(send_and_complete);
}

static void *live_briefly(void *argument) {
  exchange_rounds((intptr_t)argument, rank, 1);
  return NULL;
}

int main(void) {
  start_with_threads(2, MPI_THREAD_MULTIPLE);
  peer = 1 - rank;
  for (int i = 0; i < THREADS; i++) COUNT(MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]));
  run_threads(contend);
  run_threads(exchange);
  hand_over_requests();
  for (int i = 0; i < GENERATIONS; i++) run_threads(live_briefly);
  for (int i = 0; i < THREADS; i++) COUNT(MPI_Comm_free(&comms[i]));
  return finish();
}
