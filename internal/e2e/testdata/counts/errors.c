// Calls that fail, on two ranks. They count, with no bytes. Rank 0 prints all that it can see of them, which must be
// the same with and without rankscope.
#include <errno.h>

#include "ledger.h"

#define WORLD MPI_COMM_WORLD

enum { NO_SUCH_RANK = 99, MARK = 4242 };

static int peer, out[CAPACITY], in[CAPACITY];

static int class_of(int code) {
  int error_class;
  MPI_Error_class(code, &error_class);
  return error_class;
}

#define SHOW(...) (rank == 0 ? printf(__VA_ARGS__) : 0)

static void book_failure(const char *call, int code) {
  CHECK(code != MPI_SUCCESS);
  book(call, 1, 0, 0);
  SHOW("%s: class %d\n", call, class_of(code));
}

#define FAIL(call) book_failure(#call, call)

static void bad_arguments(void) {
  MPI_Request request;
  MPI_File file;
  FAIL(MPI_Send(out, 1, MPI_INT, NO_SUCH_RANK, 0, WORLD));
  FAIL(MPI_Send(out, -1, MPI_INT, peer, 0, WORLD));
  FAIL(MPI_Send(out, 1, MPI_INT, peer, -7, WORLD));
  FAIL(MPI_Send(out, 1, MPI_DATATYPE_NULL, peer, 0, WORLD));
  FAIL(MPI_Send(out, 1, MPI_INT, peer, 0, MPI_COMM_NULL));
  FAIL(MPI_Isend(out, 1, MPI_INT, NO_SUCH_RANK, 0, WORLD, &request));
  FAIL(MPI_Isend(out, 1, MPI_INT, peer, 0, WORLD, NULL));
  FAIL(MPI_Send_init(out, 1, MPI_DATATYPE_NULL, peer, 0, WORLD, &request));
  FAIL(MPI_Recv(in, 1, MPI_INT, NO_SUCH_RANK, 0, WORLD, MPI_STATUS_IGNORE));
  FAIL(MPI_Irecv(in, 1, MPI_DATATYPE_NULL, peer, 0, WORLD, &request));
  FAIL(MPI_Irecv(in, 1, MPI_INT, peer, 0, MPI_COMM_NULL, &request));
  FAIL(MPI_Wait(NULL, MPI_STATUS_IGNORE));
  FAIL(MPI_Waitall(-1, &request, MPI_STATUSES_IGNORE));
  FAIL(MPI_Barrier(MPI_COMM_NULL));
  FAIL(MPI_Bcast(out, 1, MPI_INT, NO_SUCH_RANK, WORLD));
  FAIL(MPI_Allreduce(out, in, 1, MPI_INT, MPI_OP_NULL, WORLD));
  FAIL(MPI_Allgather(out, 1, MPI_DATATYPE_NULL, in, 1, MPI_INT, WORLD));
  FAIL(MPI_Comm_free(&(MPI_Comm){MPI_COMM_NULL}));
  FAIL(MPI_Put(out, 1, MPI_INT, peer, 0, 1, MPI_INT, MPI_WIN_NULL));
  FAIL(MPI_File_open(MPI_COMM_SELF, "missing", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
#ifndef MPI_ABI  // MPICH's layer for the standard ABI crashes on these.
  FAIL(MPI_Waitall(2, NULL, MPI_STATUSES_IGNORE));
  FAIL(MPI_File_write(MPI_FILE_NULL, out, 1, MPI_INT, MPI_STATUS_IGNORE));
#endif
}

static void send_eight(int tag) { SEND(peer, 8 * INT, MPI_Send(out, 8, MPI_INT, peer, tag, WORLD)); }

// The receive that fits keeps its bytes, though the call that completes it fails.
static void truncation_among_others(MPI_Status *statuses) {
  MPI_Request requests[2];
  RECEIVE(8 * INT, MPI_Irecv(in, 10, MPI_INT, peer, 3, WORLD, &requests[0]));
  COUNT(MPI_Irecv(in + 100, 2, MPI_INT, peer, 4, WORLD, &requests[1]));
  COUNT(MPI_Barrier(WORLD));
  send_eight(3);
  send_eight(4);
  // Messages keep their order, so the two above have arrived once this one has.
  EXCHANGE(peer, 0, 0, MPI_Sendrecv(NULL, 0, MPI_INT, peer, 5, NULL, 0, MPI_INT, peer, 5, WORLD, MPI_STATUS_IGNORE));
  int code = MPI_Waitall(2, requests, statuses ? statuses : MPI_STATUSES_IGNORE);
  book("MPI_Waitall", 1, 0, 0);
  SHOW("MPI_Waitall after truncation: class %d\n", class_of(code));
  for (int i = 0; i < 2; i++) {
    SHOW("request %d: %s\n", i, requests[i] == MPI_REQUEST_NULL ? "null" : "kept");
    if (statuses) SHOW("status %d: class %d\n", i, class_of(statuses[i].MPI_ERROR));
  }
  CHECK(requests[0] == MPI_REQUEST_NULL && holds(in, 8, peer));
}

static void truncations(void) {
  MPI_Request request;
  MPI_Status statuses[2];
  send_eight(1);
  FAIL(MPI_Recv(in, 2, MPI_INT, peer, 1, WORLD, MPI_STATUS_IGNORE));
  COUNT(MPI_Irecv(in, 2, MPI_INT, peer, 2, WORLD, &request));
  send_eight(2);
  FAIL(MPI_Wait(&request, MPI_STATUS_IGNORE));
  truncation_among_others(statuses);
#if OMPI_MAJOR_VERSION != 5  // It reports this failure only if it is given statuses: see docs/recording.md.
  truncation_among_others(NULL);
#endif
}

// A call that returns one status leaves its error field alone.
static void success_after_failures(void) {
  MPI_Status status = {.MPI_ERROR = MARK};
  MPI_Request request;
  RECEIVE(8 * INT, MPI_Irecv(in, 10, MPI_INT, peer, 6, WORLD, &request));
  send_eight(6);
  COUNT(MPI_Wait(&request, &status));
  SHOW("status: source %d, tag %d, error %d\n", status.MPI_SOURCE, status.MPI_TAG, status.MPI_ERROR);
  CHECK(holds(in, 8, peer));
}

static void show_errno(const char *call) {
  SHOW("%s: errno %d\n", call, errno);
  book(call, 1, 0, 0);
}

#define WATCH_ERRNO(call) (errno = MARK, call, show_errno(#call))

// These calls need no system call in the library, but a recorder has set-up to do for each of them.
static void watch_errno(void) {
  MPI_Request request;
  WATCH_ERRNO(MPI_Send(out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD));
  WATCH_ERRNO(MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, &request));
  WATCH_ERRNO(MPI_Wait(&request, MPI_STATUS_IGNORE));
  WATCH_ERRNO(MPI_Send(out, 1, MPI_INT, NO_SUCH_RANK, 0, WORLD));
}

static void note_error(MPI_Comm *comm, int *code, ...) {
  SHOW("handler: %s, class %d\n", *comm == WORLD ? "world" : "another communicator", class_of(*code));
  errno = EDOM;
}

// A recorder that asks the library about a bad argument would run the handler a second time. MPICH 5 makes that easy
// to do: once a handler of the program has run, the call returns MPI_SUCCESS.
static void handler_runs_once(void) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(note_error, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  WATCH_ERRNO(MPI_Send(out, 1, MPI_DATATYPE_NULL, peer, 0, WORLD));
  WATCH_ERRNO(MPI_Send(out, 1, MPI_INT, peer, 0, MPI_COMM_NULL));
  WATCH_ERRNO(MPI_Bcast(out, 1, MPI_INT, 0, MPI_COMM_NULL));
  MPI_Errhandler_free(&handler);
}

int main(void) {
  // Once threads are asked for, Open MPI 4.1 hangs in MPI_Waitall on a request that has failed.
  start(2);
  peer = 1 - rank;
  fill(out, CAPACITY, rank);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  bad_arguments();
  truncations();
  success_after_failures();
  watch_errno();
  handler_runs_once();
  return finish();
}
