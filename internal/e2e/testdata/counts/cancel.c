// Requests that are cancelled or freed, on two ranks.
#include "ledger.h"

static int peer, out[CAPACITY], in[CAPACITY];

static int wait_was_cancelled(MPI_Request *request) {
  MPI_Status status;
  int cancelled;
  COUNT(MPI_Wait(request, &status));
  MPI_Test_cancelled(&status, &cancelled);
  return cancelled;
}

static void send_to_peer(int n, int tag) { SEND(peer, n * INT, MPI_Send(out, n, MPI_INT, peer, tag, MPI_COMM_WORLD)); }

static void cancelled_receives(void) {
  MPI_Request requests[2];
  COUNT(MPI_Irecv(in, 10, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[0]));
  COUNT(MPI_Cancel(&requests[0]));
  CHECK(wait_was_cancelled(&requests[0]));

  COUNT(MPI_Irecv(in + 100, 10, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[0]));
  RECEIVE(3 * INT, MPI_Irecv(in, 10, MPI_INT, peer, 1, MPI_COMM_WORLD, &requests[1]));
  COUNT(MPI_Cancel(&requests[0]));
  send_to_peer(3, 1);
  COUNT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  CHECK(holds(in, 3, peer));
}

// The cancelled start must not repeat the size of the one before, nor spoil the one after.
static void cancelled_start(void) {
  MPI_Request request;
  COUNT(MPI_Recv_init(in, 20, MPI_INT, peer, 2, MPI_COMM_WORLD, &request));
  for (int n = 5; n <= 6; n++) {
    RECEIVE(n * INT, MPI_Start(&request));
    send_to_peer(n, 2);
    CHECK(!wait_was_cancelled(&request) && holds(in, n, peer));
    COUNT(MPI_Start(&request));
    COUNT(MPI_Cancel(&request));
    CHECK(wait_was_cancelled(&request));
    COUNT(MPI_Barrier(MPI_COMM_WORLD));
  }
  COUNT(MPI_Request_free(&request));
}

static void await_arrival(MPI_Request request) {
  MPI_Status status;
  int done;
  POLL(done, MPI_Request_get_status(request, &done, &status));
}

static void cancelled_too_late(void) {
  MPI_Request request;
  RECEIVE(7 * INT, MPI_Irecv(in, 20, MPI_INT, peer, 3, MPI_COMM_WORLD, &request));
  send_to_peer(7, 3);
  await_arrival(request);
  COUNT(MPI_Cancel(&request));
  CHECK(!wait_was_cancelled(&request) && holds(in, 7, peer));
}

// A library may refuse to cancel a send, so the ledger follows what it says that it did.
static void cancelled_send(int to) {
  MPI_Request sending, receiving;
  int arrives;
  UNCOUNTED(MPI_Issend(out, 11, MPI_INT, to, 4, MPI_COMM_WORLD, &sending));
  COUNT(MPI_Cancel(&sending));
  COUNT(MPI_Barrier(MPI_COMM_WORLD));
  UNCOUNTED(MPI_Irecv(in, 20, MPI_INT, to, 4, MPI_COMM_WORLD, &receiving));
  int sent = !wait_was_cancelled(&sending);
  EXCHANGE(to, INT, INT,
           MPI_Sendrecv(&sent, 1, MPI_INT, to, 5, &arrives, 1, MPI_INT, to, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  if (!arrives) COUNT(MPI_Cancel(&receiving));
  CHECK(wait_was_cancelled(&receiving) == !arrives);
  book("MPI_Issend", 1, sent * 11 * INT, 0);
  book("MPI_Irecv", 1, 0, arrives * 11 * INT);
  if (sent) book_messages(to, 1, 11 * INT);
}

static void freed_requests(void) {
  static int never_read[20];
  MPI_Request request;
  SEND(peer, 13 * INT, MPI_Isend(out, 13, MPI_INT, peer, 6, MPI_COMM_WORLD, &request));
  COUNT(MPI_Request_free(&request));
  RECEIVE(13 * INT, MPI_Irecv(in, 20, MPI_INT, peer, 6, MPI_COMM_WORLD, &request));
  await_arrival(request);
  COUNT(MPI_Request_free(&request));
  CHECK(holds(in, 13, peer));

  // Freed before its message is sent, so it has no known size.
  COUNT(MPI_Irecv(never_read, 20, MPI_INT, peer, 7, MPI_COMM_WORLD, &request));
  COUNT(MPI_Request_free(&request));
  COUNT(MPI_Barrier(MPI_COMM_WORLD));
  SEND(peer, 17 * INT, MPI_Ssend(out, 17, MPI_INT, peer, 7, MPI_COMM_WORLD));
  COUNT(MPI_Barrier(MPI_COMM_WORLD));

  // This one is likely to get the freed handle.
  RECEIVE(19 * INT, MPI_Irecv(in, 20, MPI_INT, peer, 8, MPI_COMM_WORLD, &request));
  send_to_peer(19, 8);
  CHECK(!wait_was_cancelled(&request) && holds(in, 19, peer));
}

int main(void) {
  start(2);
  peer = 1 - rank;
  fill(out, CAPACITY, rank);
  cancelled_receives();
  cancelled_start();
  cancelled_too_late();
  cancelled_send(peer);
  cancelled_send(rank);
  freed_requests();
  return finish();
}
