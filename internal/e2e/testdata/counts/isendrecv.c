// MPI 4's nonblocking exchanges, on two ranks.
#include "ledger.h"

int main(void) {
  int out[CAPACITY], in[CAPACITY];
  MPI_Request request;
  MPI_Status status;
  start(2);
  int peer = 1 - rank, n = 5 + rank, arriving = 5 + peer;
  fill(out, n, rank);

  EXCHANGE(peer, n * INT, arriving * INT,
           WIDE(MPI_Isendrecv)(out, n, MPI_INT, peer, 0, in, arriving, MPI_INT, peer, 0, MPI_COMM_WORLD, &request));
  COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK(holds(in, arriving, peer));

  EXCHANGE(peer, 9 * INT, 9 * INT,
           WIDE(MPI_Isendrecv_replace)(fill(in, 9, rank), 9, MPI_INT, peer, 1, peer, 1, MPI_COMM_WORLD, &request));
  COUNT(MPI_Wait(&request, &status));
  CHECK(holds(in, 9, peer));

#ifdef OPEN_MPI  // MPICH leaves the status of these calls empty, so nobody can learn the size of a short message.
  EXCHANGE(peer, n * INT, arriving * INT,
           WIDE(MPI_Isendrecv)(out, n, MPI_INT, peer, 2, in, CAPACITY, MPI_INT, peer, 2, MPI_COMM_WORLD, &request));
  COUNT(MPI_Wait(&request, &status));
  CHECK(ints_in(&status) == arriving && holds(in, arriving, peer));
#endif
  return finish();
}
