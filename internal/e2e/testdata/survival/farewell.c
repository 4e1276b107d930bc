// One of two ranks sends a message from inside MPI_Finalize, which the other needs before it can call that.
//
//   farewell SENDER
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int rank;

static int say_farewell(MPI_Comm comm, int key, void *value, void *state) {
  (void)comm, (void)key, (void)value, (void)state;
  return MPI_Ssend(&rank, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == atoi(argv[1])) {
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_farewell, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  } else {
    int sender = -1;
    MPI_Recv(&sender, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("farewell from %d\n", sender);
  }
  MPI_Finalize();
  return 0;
}
