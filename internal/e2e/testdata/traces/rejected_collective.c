// A collective that the library rejects on one of two ranks has not taken place, and so has no number.
#include "expect.h"

int main(void) {
  begin(2, MPI_THREAD_SINGLE);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (rank == 0) FAIL(MPI_Bcast(&rank, -1, MPI_INT, 0, WORLD));
  barrier(&world);
  Object all = split(&world, 0, 0, "all");
  barrier(&all);
  return end();
}
