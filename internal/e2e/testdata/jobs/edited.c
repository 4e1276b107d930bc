// Two versions of a program. With -DEDITED its lines have moved, it has a further barrier, and rank 1 is late for the
// last one. With an argument, rank 1 dies at once.
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (argc > 1 && rank == 1) raise(SIGKILL);
#ifdef EDITED
#line 100
  for (int i = 0; i < 3; i++) MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < 2; i++) MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) usleep(900000);
  MPI_Barrier(MPI_COMM_WORLD);
#else
#line 50
  for (int i = 0; i < 2; i++) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
#endif
  MPI_Finalize();
  return 0;
}
