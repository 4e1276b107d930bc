// Two ranks send each other 10 messages of 100 ints, exchange one more, and join in a reduction.
#include <mpi.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int out[100] = {rank};
  int in[100];
  MPI_Status status;
  for (int i = 0; i < 20; i++) {
    if (i % 2 == rank) {
      MPI_Send(out, 100, MPI_INT, 1 - rank, i, MPI_COMM_WORLD);
    } else {
      MPI_Recv(in, 100, MPI_INT, 1 - rank, i, MPI_COMM_WORLD, &status);
    }
  }
  MPI_Sendrecv(out, 1, MPI_INT, 1 - rank, 0, in, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &status);
  MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
