// Its first calls are MPI 4's, which were not in the process when MPI started.
#include "ledger.h"

void run_plugin(void) {
  int out[CAPACITY], in[CAPACITY], sum;
  MPI_Request request;
  join_world(2);
  int peer = 1 - rank;
#if MPI_VERSION >= 4
  EXCHANGE(peer, 6 * INT, 6 * INT,
           MPI_Sendrecv_c(fill(out, 6, rank), 6, MPI_INT, peer, 0, in, CAPACITY, MPI_INT, peer, 0, MPI_COMM_WORLD,
                          MPI_STATUS_IGNORE));
  CHECK(holds(in, 6, peer));
#endif
  COUNT(MPI_Allreduce_init(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request));
  BYTES(INT, INT, MPI_Start(&request));
  COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
  COUNT(MPI_Request_free(&request));
  CHECK(sum == 1);
  EXCHANGE(peer, 4 * INT, 4 * INT,
           MPI_Sendrecv(fill(out, 4, rank), 4, MPI_INT, peer, 0, in, 4, MPI_INT, peer, 0, MPI_COMM_WORLD,
                        MPI_STATUS_IGNORE));
  CHECK(holds(in, 4, peer));
}
