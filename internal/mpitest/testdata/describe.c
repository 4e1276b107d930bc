// Prints the size of the job and what mpi.h says of the library.
#include <mpi.h>
#include <stdio.h>

#if defined(OPEN_MPI)
#define FAMILY "openmpi"
#elif defined(MPICH_VERSION)
#define FAMILY "mpich"
#else
#define FAMILY "abi"
#endif

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == 0) printf("%d %s %s\n", size, FAMILY, MPI_VERSION >= 4 ? "true" : "false");
  MPI_Finalize();
  return 0;
}
