// Heat spreading over a plate, of which each rank owns a band of rows. It has two faults, which docs/tutorial.md finds.
#include <mpi.h>
#include <stdio.h>

enum { ROWS = 2048, COLUMNS = 1024, STEPS = 50 };

static double plate[ROWS + 2][COLUMNS], next[ROWS + 2][COLUMNS];

static int first_row(int rank, int ranks) { return 1 + ROWS * rank * rank / (ranks * ranks); }

static void swap_edges(int first, int end, int above, int below) {
  MPI_Sendrecv(plate[first], COLUMNS, MPI_DOUBLE, above, 0, plate[end], COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Sendrecv(plate[end - 1], COLUMNS, MPI_DOUBLE, below, 0, plate[first - 1], COLUMNS, MPI_DOUBLE, above, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void relax(int first, int end) {
  for (int i = first; i < end; i++)
    for (int j = 1; j < COLUMNS - 1; j++)
      next[i][j] = (plate[i - 1][j] + plate[i + 1][j] + plate[i][j - 1] + plate[i][j + 1]) / 4;
}

static void copy_back(int first, int end) {
  for (int j = 1; j < COLUMNS - 1; j++) {
    for (int i = first; i < end; i++) {
      plate[i][j] = next[i][j];
    }
  }
}

int main(int argc, char **argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int first = first_row(rank, ranks);
  int end = first_row(rank + 1, ranks);
  for (int i = first; i < end; i++) plate[i][0] = 100;

  for (int step = 0; step < STEPS; step++) {
    swap_edges(first, end, rank > 0 ? rank - 1 : MPI_PROC_NULL, rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL);
    relax(first, end);
    copy_back(first, end);
  }

  double own = 0;
  double all = 0;
  for (int i = first; i < end; i++) own += plate[i][8];
  MPI_Reduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("mean temperature of column 8: %.6f\n", all / ROWS);
  MPI_Finalize();
  return 0;
}
