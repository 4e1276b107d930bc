// An error handler that leaves by longjmp, on two ranks. The call never returns; those after it must still count.
#include <setjmp.h>

#include "ledger.h"

static jmp_buf recovery;

static void jump_out(MPI_Comm *comm, int *code, ...) {
  CHECK(*comm == MPI_COMM_WORLD && *code != MPI_SUCCESS);
  longjmp(recovery, 1);
}

static void fail(void) {
  book("MPI_Send", 1, 0, 0);
  MPI_Send(&rank, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
  CHECK(!"the handler returned");
}

static void exchange(void) {
  int peer = 1 - rank, in;
  EXCHANGE(peer, INT, INT,
           MPI_Sendrecv(&rank, 1, MPI_INT, peer, 0, &in, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  CHECK(in == peer);
}

// Runs the action further down the stack, where a call could be taken for one nested in the abandoned call.
static void descend(int frames, void (*action)(void)) {
  volatile char padding[1024] = {0};
  if (frames == 0) {
    action();
  } else {
    descend(frames - 1, action);
  }
  CHECK(padding[0] == 0);
}

static void fail_then_exchange(int depth_of_failure, int depth_of_exchange) {
  if (setjmp(recovery) == 0) descend(depth_of_failure, fail);
  descend(depth_of_exchange, exchange);
}

int main(void) {
  MPI_Errhandler handler;
  start(2);
  MPI_Comm_create_errhandler(jump_out, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  fail_then_exchange(8, 0);
  fail_then_exchange(0, 0);
  fail_then_exchange(0, 8);
  MPI_Errhandler_free(&handler);
  return finish();
}
