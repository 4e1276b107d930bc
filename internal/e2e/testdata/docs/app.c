// Stands for the reader's program in the commands that the docs show. It has a little of everything.
#include <mpi.h>
#include <rankscope.h>

#include "../memory/walk.h"

static char table[WALKED_BYTES];

int main(int argc, char **argv) {
  int rank, ranks, out = 0, in, exposed;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  rankscope_begin("solve");
  walk(table);
  rankscope_end("solve");
  MPI_Sendrecv(&out, 1, MPI_INT, (rank + 1) % ranks, 0, &in, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Win_fence(0, window);
  for (int epoch = 0; epoch < 3; epoch++) {
    if (ranks > 1) MPI_Put(&out, 1, MPI_INT, (rank + 1) % ranks, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
  }
  MPI_Win_free(&window);
  MPI_Finalize();
}
