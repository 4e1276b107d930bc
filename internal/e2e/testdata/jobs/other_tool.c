// An ordinary MPI tool, which counts reductions.
#include <mpi.h>
#include <stdio.h>

static int reductions;

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  int result = PMPI_Allreduce(in, out, count, type, op, comm);
  reductions++;
  return result;
}

int MPI_Finalize(void) {
  printf("tool saw %d\n", reductions);
  return PMPI_Finalize();
}
