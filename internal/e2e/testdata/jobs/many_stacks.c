// Calls MPI from 2^15 different stacks, more than the probe has room for, twice over.
#include <mpi.h>

static void descend(int levels) {
  static char byte;
  if (levels == 0) {
    MPI_Send(&byte, 1, MPI_CHAR, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Bcast(&byte, 1, MPI_CHAR, 0, MPI_COMM_SELF);
    return;
  }
  descend(levels - 1);
  descend(levels - 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  for (int i = 0; i < 2; i++) descend(15);
  MPI_Finalize();
  return 0;
}
