// MPI 4.1's ways to flush and detach the buffers of buffered sends, on two ranks.
#include "ledger.h"

static void buffered_exchange(MPI_Comm comm) {
  int peer = 1 - rank, out[8], in[8];
  SEND(peer, 8 * INT, MPI_Bsend(fill(out, 8, rank), 8, MPI_INT, peer, 0, comm));
  RECEIVE(8 * INT, MPI_Recv(in, 8, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE));
  CHECK(holds(in, 8, peer));
}

static void flush_buffers(void) {
  static char buffer[4096];
  void *detached;
  Count size;
  MPI_Request request;
  MPI_Session session;

  MPI_Buffer_attach(buffer, sizeof buffer);
  buffered_exchange(MPI_COMM_WORLD);
  COUNT(MPI_Buffer_flush());
  COUNT(MPI_Buffer_iflush(&request));
  COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
  COUNT(WIDE(MPI_Buffer_detach)(&detached, &size));

  MPI_Comm_attach_buffer(MPI_COMM_WORLD, buffer, sizeof buffer);
  buffered_exchange(MPI_COMM_WORLD);
  COUNT(MPI_Comm_flush_buffer(MPI_COMM_WORLD));
  COUNT(MPI_Comm_iflush_buffer(MPI_COMM_WORLD, &request));
  COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
  COUNT(WIDE(MPI_Comm_detach_buffer)(MPI_COMM_WORLD, &detached, &size));

  COUNT(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session));
  MPI_Session_attach_buffer(session, buffer, sizeof buffer);
  COUNT(MPI_Session_flush_buffer(session));
  COUNT(MPI_Session_iflush_buffer(session, &request));
  COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
  COUNT(WIDE(MPI_Session_detach_buffer)(session, &detached, &size));
  CHECK(detached == buffer);
  COUNT(MPI_Session_finalize(&session));

  // Ending the session did not end MPI.
  COUNT(MPI_Barrier(MPI_COMM_WORLD));
}

int main(void) {
  start(2);
  flush_buffers();
  return finish();
}
