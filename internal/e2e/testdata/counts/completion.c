// Every way to complete a request, with and without statuses, on two ranks. The bytes always go to the call that
// posted the receive, and only once.
#include "ledger.h"

// A batch mixes the requests that must be told apart: null, inactive, sending, receiving and persistent.
enum { NULL_SLOT, INACTIVE, SENDING, FIRST_RECEIVE, SECOND_RECEIVE, STARTED, SLOTS, ACTIVE = SLOTS - SENDING };

static int peer, length, out[CAPACITY], in[3][CAPACITY];
static MPI_Request batch[SLOTS];

static void post_batch(void) {
  length++;
  fill(out, CAPACITY, rank);
  RECEIVE(length * INT, MPI_Irecv(in[0], CAPACITY, MPI_INT, peer, 0, MPI_COMM_WORLD, &batch[FIRST_RECEIVE]));
  RECEIVE(2 * length * INT,
          MPI_Irecv(in[1], CAPACITY, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &batch[SECOND_RECEIVE]));
  RECEIVE(3 * length * INT, MPI_Start(&batch[STARTED]));
  SEND(peer, 3 * length * INT, MPI_Send(out, 3 * length, MPI_INT, peer, 2, MPI_COMM_WORLD));
  SEND(peer, 2 * length * INT, MPI_Send(out, 2 * length, MPI_INT, peer, 1, MPI_COMM_WORLD));
  SEND(peer, length * INT, MPI_Isend(out, length, MPI_INT, peer, 0, MPI_COMM_WORLD, &batch[SENDING]));
}

static void wait_each(MPI_Status *statuses) {
  for (int i = 0; i < SLOTS; i++) COUNT(MPI_Wait(&batch[i], statuses ? &statuses[i] : MPI_STATUS_IGNORE));
}

static void test_each(MPI_Status *statuses) {
  int done;
  for (int i = 0; i < SLOTS; i++) POLL(done, MPI_Test(&batch[i], &done, statuses ? &statuses[i] : MPI_STATUS_IGNORE));
}

static void wait_all(MPI_Status *statuses) {
  COUNT(MPI_Waitall(SLOTS, batch, statuses ? statuses : MPI_STATUSES_IGNORE));
  CHECK(!statuses || ints_in(&statuses[SECOND_RECEIVE]) == 2 * length);
}

static void test_all(MPI_Status *statuses) {
  int done;
  POLL(done, MPI_Testall(SLOTS, batch, &done, statuses ? statuses : MPI_STATUSES_IGNORE));
  CHECK(!statuses || ints_in(&statuses[STARTED]) == 3 * length);
}

// The four that follow end with a call that finds nothing active.
static void wait_any(MPI_Status *status) {
  int index;
  for (int i = 0; i <= ACTIVE; i++) COUNT(MPI_Waitany(SLOTS, batch, &index, status ? status : MPI_STATUS_IGNORE));
  CHECK(index == MPI_UNDEFINED);
}

static void test_any(MPI_Status *status) {
  int index, done;
  POLL(done && index == MPI_UNDEFINED, MPI_Testany(SLOTS, batch, &index, &done, status ? status : MPI_STATUS_IGNORE));
}

static void wait_some(MPI_Status *statuses) {
  int count, indices[SLOTS];
  POLL(count == MPI_UNDEFINED, MPI_Waitsome(SLOTS, batch, &count, indices, statuses ? statuses : MPI_STATUSES_IGNORE));
}

static void test_some(MPI_Status *statuses) {
  int count, indices[SLOTS];
  POLL(count == MPI_UNDEFINED, MPI_Testsome(SLOTS, batch, &count, indices, statuses ? statuses : MPI_STATUSES_IGNORE));
}

static void inspect_then_wait(MPI_Status *status) {
  int done;
  for (int i = 0; i < SLOTS; i++) {
    POLL(done, MPI_Request_get_status(batch[i], &done, status ? status : MPI_STATUS_IGNORE));
  }
  wait_all(status);
}

#if HAS_MPI41_CALLS
static void inspect_arrays_then_wait(MPI_Status *statuses) {
  int done, count, indices[SLOTS];
  POLL(done, MPI_Request_get_status_any(SLOTS, batch, indices, &done, statuses ? statuses : MPI_STATUS_IGNORE));
  POLL(count > 0,
       MPI_Request_get_status_some(SLOTS, batch, &count, indices, statuses ? statuses : MPI_STATUSES_IGNORE));
  POLL(done, MPI_Request_get_status_all(SLOTS, batch, &done, statuses ? statuses : MPI_STATUSES_IGNORE));
  wait_all(statuses);
}
#endif

// The way to complete is given room for statuses, then null to ignore them.
static void complete_batches(void (*complete)(MPI_Status *)) {
  MPI_Status statuses[SLOTS];
  for (int ignore = 0; ignore < 2; ignore++) {
    post_batch();
    complete(ignore ? NULL : statuses);
    for (int i = 0; i < 3; i++) CHECK(holds(in[i], (i + 1) * length, peer));
  }
}

// The status still describes an earlier message when these tests fail.
static void tests_that_find_nothing(void) {
  MPI_Request request;
  MPI_Status status;
  int done, index;
  EXCHANGE(peer, 9 * INT, 9 * INT,
           MPI_Sendrecv(out, 9, MPI_INT, peer, 8, in[0], 9, MPI_INT, peer, 8, MPI_COMM_WORLD, &status));
  RECEIVE(2 * INT, MPI_Irecv(in[1], CAPACITY, MPI_INT, rank, 9, MPI_COMM_WORLD, &request));
  COUNT(MPI_Test(&request, &done, &status));
  COUNT(MPI_Testany(1, &request, &index, &done, &status));
  COUNT(MPI_Testall(1, &request, &done, &status));
  COUNT(MPI_Testsome(1, &request, &done, &index, &status));
  COUNT(MPI_Request_get_status(request, &done, &status));
  CHECK(!done);
  SEND(rank, 2 * INT, MPI_Send(out, 2, MPI_INT, rank, 9, MPI_COMM_WORLD));
  COUNT(MPI_Wait(&request, &status));
  CHECK(holds(in[1], 2, rank));
  COUNT(MPI_Waitall(0, &request, MPI_STATUSES_IGNORE));
}

int main(void) {
  int unused;
  start(2);
  peer = 1 - rank;
  batch[NULL_SLOT] = MPI_REQUEST_NULL;
  COUNT(MPI_Recv_init(&unused, 1, MPI_INT, peer, 3, MPI_COMM_WORLD, &batch[INACTIVE]));
  COUNT(MPI_Recv_init(in[2], CAPACITY, MPI_INT, peer, 2, MPI_COMM_WORLD, &batch[STARTED]));
  complete_batches(wait_each);
  complete_batches(test_each);
  complete_batches(wait_all);
  complete_batches(test_all);
  complete_batches(wait_any);
  complete_batches(test_any);
  complete_batches(wait_some);
  complete_batches(test_some);
  complete_batches(inspect_then_wait);
#if HAS_MPI41_CALLS
  complete_batches(inspect_arrays_then_wait);
#endif
  tests_that_find_nothing();
  COUNT(MPI_Request_free(&batch[INACTIVE]));
  COUNT(MPI_Request_free(&batch[STARTED]));
  return finish();
}
