// Two parents spawn two children. Each parent sends one int to the child of its rank, and all four reduce together.
#include <mpi.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm other;
  MPI_Comm all;
  int rank = 0;
  int value = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_get_parent(&other);
  int is_child = other != MPI_COMM_NULL;
  if (is_child) {
    MPI_Recv(&value, 1, MPI_INT, rank, 0, other, MPI_STATUS_IGNORE);
  } else {
    MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    MPI_Send(&value, 1, MPI_INT, rank, 0, other);
  }
  MPI_Intercomm_merge(other, is_child, &all);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, all);
  MPI_Comm_free(&all);
  MPI_Comm_disconnect(&other);
  MPI_Finalize();
  return value != 4;
}
