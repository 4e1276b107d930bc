// Each rank works on an array, sends 10 messages of 100 ints to the next, and joins in 3 sums. The tests know the lines
// of the allocation and of the sum.
#include <gnu/libc-version.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { LENGTH = 1 << 22 };

static int work(void) {
  int *values = calloc(LENGTH, sizeof *values);
  int total = 0;
  for (unsigned i = 0; i < 8 * LENGTH; i++) total |= ++values[i * 4099 % LENGTH];
  free(values);
  return total;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int data[100] = {work()};
  for (int i = 0; i < 10; i++) {
    MPI_Sendrecv_replace(data, 100, MPI_INT, !rank, 0, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  for (int i = 0; i < 3; i++) MPI_Allreduce(data, data + 1, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("glibc %s\n", gnu_get_libc_version());
  return MPI_Finalize();
}
