// Heat spreading over a plate: a Jacobi solver whose ranks each own a band of rows, and swap the rows at its
// edges (the halo) before every step. It has one planted fault, which rankscope finds.
//
//   halo [STEPS]
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS = 1024, ROWS_PER_RANK = 256 };

// The fault: rank 1 gets three times the rows of any other.
static int rows_of(int rank) { return rank == 1 ? 3 * ROWS_PER_RANK : ROWS_PER_RANK; }

typedef double row[COLUMNS];

static void exchange_halo(row *plate, int rows, int above, int below) {
  MPI_Request requests[4];
  MPI_Status statuses[4];
  MPI_Irecv(plate[0], COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(plate[rows + 1], COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(plate[1], COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(plate[rows], COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, statuses);
}

// Returns the sum of the squared changes.
static double relax(row *from, row *to, int rows) {
  double change = 0;
  for (int i = 1; i <= rows; i++) {
    for (int j = 1; j < COLUMNS - 1; j++) {
      to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]) / 4;
      change += (to[i][j] - from[i][j]) * (to[i][j] - from[i][j]);
    }
  }
  return change;
}

// A plate at 20 degrees, with its left edge held at 100.
static row *new_plate(int rows) {
  row *plate = malloc((rows + 2) * sizeof(row));
  if (!plate) MPI_Abort(MPI_COMM_WORLD, 1);
  for (int i = 0; plate && i < rows + 2; i++) {
    for (int j = 0; j < COLUMNS; j++) plate[i][j] = j == 0 ? 100 : 20;
  }
  return plate;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 2000;
  int rows = rows_of(rank);
  int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int below = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
  row *plates[2] = {new_plate(rows), new_plate(rows)};

  double residual = 0;
  for (long step = 0; step < steps; step++) {
    exchange_halo(plates[step % 2], rows, above, below);
    double change = relax(plates[step % 2], plates[1 - step % 2], rows);
    if (step % 10 == 9) MPI_Allreduce(&change, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("halo: %ld steps on %d ranks, residual %.4g\n", steps, ranks, residual);
  free(plates[0]);
  free(plates[1]);
  MPI_Finalize();
  return 0;
}
