// Calls that a program makes from its callbacks are part of the MPI call that ran them. Two ranks.
#include "ledger.h"

static int callbacks_run;

static void hidden_exchange(void) {
  int out = 1, in = 0;
  UNCOUNTED(MPI_Sendrecv(&out, 1, MPI_INT, 0, 0, &in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
  callbacks_run += in;
}

static void handle_error(MPI_Comm *comm, int *code, ...) {
  CHECK(*comm == MPI_COMM_WORLD && *code != MPI_SUCCESS);
  hidden_exchange();
}

static void error_handler(void) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(handle_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Send(&rank, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
  book("MPI_Send", 1, 0, 0);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
}

// Libraries keep a private communicator in an attribute, and free it along with the attribute.
static int free_private(MPI_Comm comm, int key, void *private_comm, void *state) {
  (void)comm, (void)key, (void)state;
  callbacks_run++;
  return MPI_Comm_free(private_comm);
}

static void attach_private(MPI_Comm comm, MPI_Comm *private_comm) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_private, &key, NULL);
  MPI_Comm_set_attr(comm, key, private_comm);
  MPI_Comm_free_keyval(&key);
}

static void send_to_first(MPI_Comm comm, int world_rank_of_first) {
  int in;
  if (rank == world_rank_of_first) {
    RECEIVE(INT, MPI_Recv(&in, 1, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE));
    CHECK(in == 1 - rank);
  } else {
    SEND(world_rank_of_first, INT, MPI_Send(&rank, 1, MPI_INT, 0, 0, comm));
  }
}

// The handle that was freed out of sight comes back with its ranks in another order.
static void attribute_destructor(void) {
  MPI_Comm outer, inner, reversed[2];
  COUNT(MPI_Comm_dup(MPI_COMM_WORLD, &outer));
  COUNT(MPI_Comm_dup(MPI_COMM_WORLD, &inner));
  send_to_first(inner, 0);
  attach_private(outer, &inner);
  COUNT(MPI_Comm_free(&outer));
  for (int i = 0; i < 2; i++) {
    COUNT(MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed[i]));
    send_to_first(reversed[i], 1);
  }
  for (int i = 0; i < 2; i++) COUNT(MPI_Comm_free(&reversed[i]));
}

static void add_and_poll(void *in, void *inout, int *length, MPI_Datatype *type) {
  MPI_Request nothing = MPI_REQUEST_NULL;
  int done;
  CHECK(*length == 1 && *type == MPI_INT);
  UNCOUNTED(MPI_Test(&nothing, &done, MPI_STATUS_IGNORE));
  *(int *)inout += *(int *)in;
}

static void reduction(void) {
  MPI_Op op;
  int sum, value = 1 + rank;
  MPI_Op_create(add_and_poll, 1, &op);
  BYTES(INT, INT, MPI_Allreduce(&value, &sum, 1, MPI_INT, op, MPI_COMM_WORLD));
  CHECK(sum == 3);
  MPI_Op_free(&op);
}

// A generalized request may claim any size. It is no receive.
static int describe_request(void *state, MPI_Status *status) {
  (void)state;
  MPI_Status_set_cancelled(status, 0);
  return MPI_Status_set_elements(status, MPI_INT, 42);
}

static int free_request(void *state) {
  (void)state;
  hidden_exchange();
  return MPI_SUCCESS;
}

static int cancel_request(void *state, int complete) {
  (void)state, (void)complete;
  return MPI_SUCCESS;
}

static void generalized_request(void) {
  MPI_Request request;
  MPI_Status status;
  COUNT(MPI_Grequest_start(describe_request, free_request, cancel_request, NULL, &request));
  MPI_Grequest_complete(request);
  COUNT(MPI_Wait(&request, &status));
  CHECK(ints_in(&status) == 42);
}

int main(void) {
  MPI_Comm freed_by_finalize;
  start(2);
  error_handler();
  attribute_destructor();
  reduction();
  generalized_request();
  COUNT(MPI_Comm_dup(MPI_COMM_WORLD, &freed_by_finalize));
  attach_private(MPI_COMM_SELF, &freed_by_finalize);
  finish();
  CHECK(callbacks_run == 4);
  return 0;
}
