// Late senders of several kinds, on a ring. Rank 0 is late three times, and twice the next rank waits for it.
#include <mpi.h>
#include <unistd.h>

enum { LATE_MICROSECONDS = 50000 };

static void be_late(int rank) {
  if (rank == 0) usleep(LATE_MICROSECONDS);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;
  const int out[3] = {0};
  int in[3];
  MPI_Request requests[2];
  MPI_Status statuses[2];

  be_late(rank);
  MPI_Sendrecv(out, 3, MPI_INT, next, 0, in, 3, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

  // One call ends two receives, and its wait counts once.
  for (int i = 0; i < 2; i++) MPI_Irecv(&in[i], 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &requests[i]);
  be_late(rank);
  for (int i = 0; i < 2; i++) MPI_Send(out, 1, MPI_INT, next, 1, MPI_COMM_WORLD);
  MPI_Waitall(2, requests, statuses);

  // Polling is no wait.
  MPI_Irecv(in, 2, MPI_INT, previous, 2, MPI_COMM_WORLD, &requests[0]);
  be_late(rank);
  MPI_Send(out, 2, MPI_INT, next, 2, MPI_COMM_WORLD);
  for (int done = 0; !done;) MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
  MPI_Finalize();
  return 0;
}
