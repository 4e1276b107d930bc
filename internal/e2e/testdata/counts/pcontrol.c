// Pausing and resuming, on two ranks.
#include <pthread.h>

#include "ledger.h"

static int peer, out[CAPACITY], in[CAPACITY];

static void counted_barrier(void) { COUNT(MPI_Barrier(MPI_COMM_WORLD)); }

static void *uncounted_barrier(void *unused) {
  UNCOUNTED(MPI_Barrier(MPI_COMM_WORLD));
  return unused;
}

static void levels(void) {
  pthread_t thread;
  MPI_Pcontrol(2);
  counted_barrier();
  MPI_Pcontrol(0);
  MPI_Pcontrol(0);  // Pauses do not nest.
  uncounted_barrier(NULL);
  MPI_Pcontrol(2);
  MPI_Pcontrol(-1);
  CHECK(pthread_create(&thread, NULL, uncounted_barrier, NULL) == 0);
  pthread_join(thread, NULL);
  MPI_Pcontrol(1);
  counted_barrier();
  MPI_Pcontrol(1);
  counted_barrier();
}

static void receives_belong_to_their_posting(void) {
  MPI_Request request;
  RECEIVE(3 * INT, MPI_Irecv(in, CAPACITY, MPI_INT, peer, 0, MPI_COMM_WORLD, &request));
  MPI_Pcontrol(0);
  UNCOUNTED(MPI_Send(out, 3, MPI_INT, peer, 0, MPI_COMM_WORLD));
  UNCOUNTED(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK(holds(in, 3, peer));

  UNCOUNTED(MPI_Irecv(in, CAPACITY, MPI_INT, peer, 1, MPI_COMM_WORLD, &request));
  MPI_Pcontrol(1);
  SEND(peer, 5 * INT, MPI_Send(out, 5, MPI_INT, peer, 1, MPI_COMM_WORLD));
  COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK(holds(in, 5, peer));
}

// Programs pause for their set-up, and what they make then is used later.
static void handles_made_while_paused(void) {
  MPI_Comm comm;
  MPI_Request requests[2];
  MPI_Datatype type = contiguous_ints(2);
  COUNT(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  EXCHANGE(peer, 2 * INT, 2 * INT, MPI_Sendrecv(out, 1, type, peer, 0, in, 1, type, peer, 0, comm, MPI_STATUS_IGNORE));

  MPI_Pcontrol(0);
  MPI_Type_free(&type);
  UNCOUNTED(MPI_Comm_free(&comm));
  type = contiguous_ints(7);
  // With the order reversed, our world rank is the peer's rank here.
  UNCOUNTED(MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm));
  UNCOUNTED(MPI_Recv_init(in, 2, type, rank, 0, comm, &requests[0]));
  UNCOUNTED(MPI_Send_init(out, 1, type, rank, 0, comm, &requests[1]));
  UNCOUNTED(MPI_Startall(2, requests));
  MPI_Pcontrol(1);

  COUNT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  EXCHANGE(peer, 7 * INT, 7 * INT, MPI_Startall(2, requests));
  COUNT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  CHECK(holds(in, 7, peer));

  MPI_Pcontrol(0);
  UNCOUNTED(MPI_Startall(2, requests));
  MPI_Pcontrol(1);
  COUNT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  for (int i = 0; i < 2; i++) COUNT(MPI_Request_free(&requests[i]));
  MPI_Type_free(&type);
  COUNT(MPI_Comm_free(&comm));
}

// With --sync, the paused rank must still join the barrier that the other adds.
static void only_one_rank_paused(void) {
  int sum;
  MPI_Pcontrol(rank);
  UNCOUNTED(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
  if (rank == 1) book("MPI_Allreduce", 1, INT, INT);
  CHECK(sum == 1);
}

int main(void) {
  start_with_threads(2, MPI_THREAD_SERIALIZED);
  peer = 1 - rank;
  fill(out, CAPACITY, rank);
  levels();
  receives_belong_to_their_posting();
  handles_made_while_paused();
  only_one_rank_paused();
  return finish();  // It counts on rank 0 too, which is still paused.
}
