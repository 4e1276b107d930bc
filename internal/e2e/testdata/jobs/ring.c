// Each rank sends 10 messages of 100 ints to the next, and all join in 3 reductions and a broadcast.
//
//   ring [HOW [RANK]]
//
// HOW is the way in which RANK (1 by default) then ends, while the others wait for a message from it.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void end_badly(const char *how) {
  if (strcmp(how, "kill") == 0) raise(SIGKILL);
  if (strcmp(how, "segv") == 0) raise(SIGSEGV);
  if (strcmp(how, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 7);
  if (strcmp(how, "exit") == 0) exit(5);
  fputs("hanging\n", stdout);
  fflush(stdout);
  for (;;) pause();
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int out[100] = {rank};
  int in[100];
  for (int i = 0; i < 10; i++) {
    MPI_Sendrecv(out, 100, MPI_INT, (rank + 1) % size, 0, in, 100, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
  int sum = 0;
  for (int i = 0; i < 3; i++) MPI_Allreduce(in, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);  // site: allreduce
  MPI_Bcast(&sum, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (argc > 1) {
    int victim = argc > 2 ? atoi(argv[2]) : 1;
    if (rank != victim) {
      // The victim goes on only when this rank is inside its last call, so all before that is certain.
      MPI_Sendrecv(out, 1, MPI_INT, victim, 1, in, 1, MPI_INT, victim, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = 1; i < size; i++) MPI_Recv(in, 1, MPI_INT, (rank + i) % size, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    end_badly(argv[1]);
  }
  if (rank == 0) printf("sum %d\n", sum);
  MPI_Finalize();
  return 0;
}
