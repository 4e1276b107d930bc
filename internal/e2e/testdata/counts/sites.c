// Calls from known lines, on two ranks. A marker names the function and its calls over all ranks.
#include "ledger.h"

static inline __attribute__((always_inline)) void inlined_barrier(void) {
  MPI_Barrier(MPI_COMM_WORLD);  // site: MPI_Barrier 4
  book("MPI_Barrier", 1, 0, 0);
}

static __attribute__((noinline)) void ping(int *data) {
  if (rank == 0) {
    MPI_Send(fill(data, 4, 0), 4, MPI_INT, 1, 0, MPI_COMM_WORLD);  // site: MPI_Send 3
    book("MPI_Send", 1, 4 * INT, 0);
    book_messages(1, 1, 4 * INT);
  } else {
    MPI_Recv(data, 4, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);  // site: MPI_Recv 3
    book("MPI_Recv", 1, 0, 4 * INT);
    CHECK(holds(data, 4, 0));
  }
}

int main(void) {
  int data[4];
  MPI_Request request;
  MPI_Init(NULL, NULL);  // site: MPI_Init 2
  book("MPI_Init", 1, 0, 0);
  join_world(2);
  inlined_barrier();
  for (int i = 0; i < 3; i++) ping(data);
  inlined_barrier();
  MPI_Barrier(MPI_COMM_WORLD);  // site: MPI_Barrier 2
  book("MPI_Barrier", 1, 0, 0);
  MPI_Ibarrier(MPI_COMM_WORLD, &request);  // site: MPI_Ibarrier 2
  book("MPI_Ibarrier", 1, 0, 0);
  MPI_Wait(&request, MPI_STATUS_IGNORE);  // site: MPI_Wait 2
  book("MPI_Wait", 1, 0, 0);
#if MPI_VERSION >= 4
#define BROADCAST MPI_Bcast_c
#else
#define BROADCAST MPI_Bcast
#endif
  BROADCAST(data, 1, MPI_INT, 0, MPI_COMM_WORLD);  // site: MPI_Bcast 2
  book("MPI_Bcast", 1, rank == 0 ? INT : 0, rank == 0 ? 0 : INT);
  MPI_Finalize();  // site: MPI_Finalize 2
  book("MPI_Finalize", 1, 0, 0);
  return 0;
}
