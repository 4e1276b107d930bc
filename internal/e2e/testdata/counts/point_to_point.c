// Every way to send and receive, on two ranks. Rank 1's messages are one int longer than rank 0's, and receive
// buffers are longer than either.
#include "ledger.h"

#define WORLD MPI_COMM_WORLD

static int peer, out[CAPACITY], in[CAPACITY];
static MPI_Request incoming;

// Posts the receive for the peer's next message, early enough for a ready send, and returns our own length.
static int open_round(int length) {
  fill(out, length + rank, rank);
  RECEIVE((length + peer) * INT, WIDE(MPI_Irecv)(in, CAPACITY, MPI_INT, peer, length, WORLD, &incoming));
  COUNT(MPI_Barrier(WORLD));
  return length + rank;
}

static void close_round(int length) {
  COUNT(MPI_Wait(&incoming, MPI_STATUS_IGNORE));
  CHECK(holds(in, length + peer, peer));
}

#define SEND_MODE(length, blocking, nonblocking, persistent)                                  \
  do {                                                                                        \
    MPI_Request request;                                                                      \
    int n = open_round(length);                                                               \
    SEND(peer, (n * INT), WIDE(blocking)(out, n, MPI_INT, peer, length, WORLD));              \
    close_round(length);                                                                      \
    open_round(length);                                                                       \
    SEND(peer, (n * INT), WIDE(nonblocking)(out, n, MPI_INT, peer, length, WORLD, &request)); \
    COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));                                             \
    close_round(length);                                                                      \
    COUNT(WIDE(persistent)(out, n, MPI_INT, peer, length, WORLD, &request));                  \
    for (int i = 0; i < 2; i++) {                                                             \
      open_round(length);                                                                     \
      SEND(peer, (n * INT), MPI_Start(&request));                                             \
      COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));                                           \
      close_round(length);                                                                    \
    }                                                                                         \
    COUNT(MPI_Request_free(&request));                                                        \
  } while (0)

static void send_modes(void) {
  void *buffer;
  Count size = 1 << 16;
  MPI_Alloc_mem(size, MPI_INFO_NULL, &buffer);
  WIDE(MPI_Buffer_attach)(buffer, size);
  SEND_MODE(3, MPI_Send, MPI_Isend, MPI_Send_init);
  SEND_MODE(11, MPI_Bsend, MPI_Ibsend, MPI_Bsend_init);
  SEND_MODE(29, MPI_Ssend, MPI_Issend, MPI_Ssend_init);
  SEND_MODE(71, MPI_Rsend, MPI_Irsend, MPI_Rsend_init);
  COUNT(WIDE(MPI_Buffer_detach)(&buffer, &size));
  MPI_Free_mem(buffer);
}

static void blocking_receives(void) {
  MPI_Status status;
  if (rank == 0) {
    for (int n = 0; n < 4; n++) SEND(1, 5 * n * INT, WIDE(MPI_Send)(fill(out, 5 * n, n), 5 * n, MPI_INT, 1, n, WORLD));
    SEND(1, 0, WIDE(MPI_Send)(NULL, 0, MPI_BYTE, 1, 4, WORLD));
    SEND(1, 7, WIDE(MPI_Send)("seven.", 7, MPI_CHAR, 1, 5, WORLD));
    return;
  }
  RECEIVE(0, WIDE(MPI_Recv)(in, CAPACITY, MPI_INT, 0, 0, WORLD, &status));
  RECEIVE(5 * INT, WIDE(MPI_Recv)(in, CAPACITY, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status));
  CHECK(status.MPI_SOURCE == 0 && status.MPI_TAG == 1 && ints_in(&status) == 5 && holds(in, 5, 1));
  RECEIVE(10 * INT, WIDE(MPI_Recv)(in, CAPACITY, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, MPI_STATUS_IGNORE));
  CHECK(holds(in, 10, 2));
  RECEIVE(15 * INT, WIDE(MPI_Recv)(in, 15, MPI_INT, 0, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE));
  CHECK(holds(in, 15, 3));
  RECEIVE(0, WIDE(MPI_Recv)(NULL, 0, MPI_BYTE, 0, 4, WORLD, MPI_STATUS_IGNORE));
  RECEIVE(7, WIDE(MPI_Recv)(in, CAPACITY, MPI_CHAR, 0, 5, WORLD, MPI_STATUS_IGNORE));
  CHECK(strcmp((char *)in, "seven.") == 0);
}

// Long enough that no library sends it eagerly.
static void long_message(void) {
  enum { LENGTH = 100003 };
  static int data[LENGTH];
  if (rank == 1) {
    SEND(0, LENGTH * INT, WIDE(MPI_Send)(fill(data, LENGTH, 9), LENGTH, MPI_INT, 0, 0, WORLD));
  } else {
    RECEIVE(LENGTH * INT, WIDE(MPI_Recv)(data, LENGTH, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE));
    CHECK(holds(data, LENGTH, 9));
  }
}

static void exchanges(void) {
  MPI_Status status;
  int n = 6 + rank, arriving = 6 + peer;
  fill(out, n, rank);
  EXCHANGE(peer, n * INT, arriving * INT,
           WIDE(MPI_Sendrecv)(out, n, MPI_INT, peer, 1, in, CAPACITY, MPI_INT, peer, 1, WORLD, &status));
  CHECK(ints_in(&status) == arriving && holds(in, arriving, peer));
  EXCHANGE(
      rank, n * INT, n * INT,
      WIDE(MPI_Sendrecv)(out, n, MPI_INT, rank, 2, in, CAPACITY, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, MPI_STATUS_IGNORE));
  CHECK(holds(in, n, rank));
  EXCHANGE(peer, 9 * INT, 9 * INT,
           WIDE(MPI_Sendrecv_replace)(fill(in, 9, rank), 9, MPI_INT, peer, 3, peer, 3, WORLD, MPI_STATUS_IGNORE));
  CHECK(holds(in, 9, peer));
}

// A shift along an open line: each rank has only one half of the exchange.
static void shifts(void) {
  const int nobody = MPI_PROC_NULL;
  if (rank == 0) {
    fill(out, 4, 0);
    SEND(1, 4 * INT, WIDE(MPI_Sendrecv)(out, 4, MPI_INT, 1, 0, in, 8, MPI_INT, nobody, 0, WORLD, MPI_STATUS_IGNORE));
    SEND(1, 4 * INT, WIDE(MPI_Sendrecv_replace)(out, 4, MPI_INT, 1, 0, nobody, 0, WORLD, MPI_STATUS_IGNORE));
    return;
  }
  RECEIVE(4 * INT, WIDE(MPI_Sendrecv)(out, 5, MPI_INT, nobody, 0, in, 8, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
  CHECK(holds(in, 4, 0));
  RECEIVE(4 * INT, WIDE(MPI_Sendrecv_replace)(in, 8, MPI_INT, nobody, 0, 0, 0, WORLD, MPI_STATUS_IGNORE));
  CHECK(holds(in, 4, 0));
}

static void probes(void) {
  MPI_Message message;
  MPI_Status status;
  int found;
  COUNT(MPI_Iprobe(peer, 99, WORLD, &found, MPI_STATUS_IGNORE));
  CHECK(!found);
  COUNT(MPI_Improbe(peer, 99, WORLD, &found, &message, &status));
  CHECK(!found);
  if (rank == 0) {
    for (int n = 21; n <= 23; n++) SEND(1, n * INT, WIDE(MPI_Send)(fill(out, n, n), n, MPI_INT, 1, n, WORLD));
    return;
  }
  COUNT(MPI_Probe(MPI_ANY_SOURCE, 21, WORLD, &status));
  CHECK(ints_in(&status) == 21);
  POLL(found, MPI_Iprobe(0, 21, WORLD, &found, &status));
  RECEIVE(21 * INT, WIDE(MPI_Recv)(in, 21, MPI_INT, 0, 21, WORLD, &status));
  CHECK(holds(in, 21, 21));
  COUNT(MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE));
  RECEIVE(22 * INT, WIDE(MPI_Mrecv)(in, CAPACITY, MPI_INT, &message, MPI_STATUS_IGNORE));
  CHECK(holds(in, 22, 22));
  POLL(found, MPI_Improbe(0, 23, WORLD, &found, &message, &status));
  RECEIVE(23 * INT, WIDE(MPI_Imrecv)(in, CAPACITY, MPI_INT, &message, &incoming));
  COUNT(MPI_Wait(&incoming, MPI_STATUS_IGNORE));
  CHECK(holds(in, 23, 23));
}

static void persistent_pair(void) {
  MPI_Request requests[2];
  int n = 13 + rank, arriving = 13 + peer;
  COUNT(WIDE(MPI_Recv_init)(in, CAPACITY, MPI_INT, MPI_ANY_SOURCE, 7, WORLD, &requests[0]));
  COUNT(WIDE(MPI_Send_init)(fill(out, n, rank), n, MPI_INT, peer, 7, WORLD, &requests[1]));
  for (int i = 0; i < 3; i++) {
    EXCHANGE(peer, n * INT, arriving * INT, MPI_Startall(2, requests));
    COUNT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    CHECK(holds(in, arriving, peer));
  }
  // Each start of the one receive gets a message of another length.
  for (int length = 0; length < 3; length++) {
    RECEIVE(length * INT, MPI_Start(&requests[0]));
    SEND(peer, length * INT, WIDE(MPI_Send)(out, length, MPI_INT, peer, 7, WORLD));
    COUNT(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
    CHECK(holds(in, length, peer));
  }
  for (int i = 0; i < 2; i++) COUNT(MPI_Request_free(&requests[i]));
}

static void null_process(void) {
  MPI_Request requests[3];
  MPI_Message message;
  COUNT(WIDE(MPI_Send)(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD));
  COUNT(WIDE(MPI_Recv)(in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE));
  COUNT(WIDE(MPI_Isend)(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]));
  COUNT(WIDE(MPI_Irecv)(in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]));
  COUNT(MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE));
  COUNT(WIDE(MPI_Imrecv)(in, 5, MPI_INT, &message, &requests[2]));
  COUNT(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
  COUNT(WIDE(MPI_Send_init)(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]));
  COUNT(WIDE(MPI_Recv_init)(in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[1]));
  COUNT(MPI_Startall(2, requests));
  COUNT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  for (int i = 0; i < 2; i++) COUNT(MPI_Request_free(&requests[i]));
}

int main(void) {
  start(2);
  peer = 1 - rank;
  send_modes();
  blocking_receives();
  long_message();
  exchanges();
  shifts();
  probes();
  persistent_pair();
  null_process();
  return finish();
}
