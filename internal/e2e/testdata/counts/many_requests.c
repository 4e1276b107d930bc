// Thousands of open requests, on two ranks. Small sends and calls with MPI_PROC_NULL all return one shared handle.
#include "ledger.h"

enum { MANY = 5000, LONGEST = 7 };

static int peer, out[LONGEST], in[MANY][LONGEST];
static MPI_Request receives[MANY], sends[MANY];

static int length_of(int message) { return message % (LONGEST + 1); }

static void send_all(void) {
  for (int i = 0; i < MANY; i++) {
    SEND(peer, length_of(i) * INT, MPI_Isend(out, length_of(i), MPI_INT, peer, 0, MPI_COMM_WORLD, &sends[i]));
  }
}

static void post_and_send_all(void) {
  for (int i = 0; i < MANY; i++) {
    RECEIVE(length_of(i) * INT, MPI_Irecv(in[i], LONGEST, MPI_INT, peer, 0, MPI_COMM_WORLD, &receives[i]));
  }
  send_all();
}

static void check_all(void) {
  COUNT(MPI_Waitall(MANY, sends, MPI_STATUSES_IGNORE));
  for (int i = 0; i < MANY; i++) CHECK(holds(in[i], length_of(i), peer));
}

static void complete_at_once(void) {
  post_and_send_all();
  COUNT(MPI_Waitall(MANY, receives, MPI_STATUSES_IGNORE));
  check_all();
}

static void complete_as_they_come(void) {
  static int indices[MANY];
  int count;
  post_and_send_all();
  POLL(count == MPI_UNDEFINED, MPI_Waitsome(MANY, receives, &count, indices, MPI_STATUSES_IGNORE));
  check_all();
}

// A request is its value, not the place where it was first stored.
static void complete_copies_out_of_order(void) {
  post_and_send_all();
  for (int i = 0; i < MANY; i++) {
    MPI_Request copy = receives[i * 1237 % MANY];
    COUNT(MPI_Wait(&copy, MPI_STATUS_IGNORE));
  }
  check_all();
}

static void persistent_receives(void) {
  long bytes = 0;
  for (int i = 0; i < MANY; i++) {
    COUNT(MPI_Recv_init(in[i], LONGEST, MPI_INT, peer, 0, MPI_COMM_WORLD, &receives[i]));
    bytes += length_of(i) * INT;
  }
  RECEIVE(bytes, MPI_Startall(MANY, receives));
  send_all();
  COUNT(MPI_Waitall(MANY, receives, MPI_STATUSES_IGNORE));
  for (int i = 0; i < MANY; i++) COUNT(MPI_Request_free(&receives[i]));
  COUNT(MPI_Waitall(MANY, sends, MPI_STATUSES_IGNORE));
}

static void shared_handles(void) {
  enum { ROUNDS = 100 };
  MPI_Request requests[ROUNDS][4];
  for (int i = 0; i < ROUNDS; i++) {
    COUNT(MPI_Irecv(in[MANY - 1], LONGEST, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[i][0]));
    SEND(rank, 3 * INT, MPI_Isend(out, 3, MPI_INT, rank, 1, MPI_COMM_WORLD, &requests[i][1]));
    COUNT(MPI_Isend(out, 2, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &requests[i][2]));
    RECEIVE(3 * INT, MPI_Irecv(in[i], LONGEST, MPI_INT, rank, 1, MPI_COMM_WORLD, &requests[i][3]));
  }
  for (int i = ROUNDS - 1; i >= 0; i--) {
    COUNT(MPI_Waitall(4, requests[i], MPI_STATUSES_IGNORE));
    CHECK(holds(in[i], 3, rank));
  }
}

int main(void) {
  start(2);
  peer = 1 - rank;
  fill(out, LONGEST, rank);
  complete_at_once();
  complete_as_they_come();
  complete_copies_out_of_order();
  persistent_receives();
  shared_handles();
  return finish();
}
