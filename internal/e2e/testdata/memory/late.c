// Both ranks walk for 180 ms of CPU time, and rank 1 also refines for 120 ms.
#include <mpi.h>

#include "walk.h"

static char grid[WALKED_BYTES];
static volatile double sum;

static __attribute__((noinline)) void refine(double seconds) {
  for (double end = thread_seconds() + seconds; thread_seconds() < end;) {
    for (int i = 0; i < 100000; i++) sum += i;
  }
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < 9; i++) walk(grid);
  if (rank == 1) refine(0.12);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
