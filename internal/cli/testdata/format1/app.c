// The program of the stored runs, on two ranks. In each of 10 steps rank 1 works longer than rank 0, they swap 100
// integers, rank 0 puts 10 into rank 1's window, and they meet in a reduction. With an argument, rank 1 is killed after
// the fifth step, once rank 0 waits for it.
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef TIMERS
#include <rankscope.h>
#else
#define rankscope_begin(name)
#define rankscope_end(name)
#endif

enum { SIDE = 1024 };
double table[SIDE][SIDE];

static double work(const double *weights, int columns) {
  double sum = 0;
  for (int j = 0; j < columns; j++)
    for (int i = 0; i < SIDE; i++) sum += table[i][j] + weights[i * SIDE + j];
  return sum;
}

int main(int argc, char **argv) {
  int rank, out[100] = {0}, in[100], exposed[10];
  double *weights = malloc(sizeof table);
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_create(exposed, sizeof exposed, sizeof *exposed, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  for (int i = 0; i < SIDE * SIDE; i++) table[i / SIDE][i % SIDE] = weights[i] = argc;
  MPI_Win_fence(0, window);
  for (int step = 0; step < 10; step++) {
    if (argc > 1 && step == 5 && rank == 1 && usleep(300000) == 0) raise(SIGKILL);
    rankscope_begin("step");
    rankscope_begin("work");
    double sum = work(weights, rank == 1 ? SIDE : SIDE / 4);
    rankscope_end("work");
    MPI_Request requests[2];
    MPI_Irecv(in, 100, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, 100, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (rank == 0) MPI_Put(out, 10, MPI_INT, 1, 0, 10, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    rankscope_end("step");
  }
  MPI_Win_free(&window);
  MPI_Finalize();
}
