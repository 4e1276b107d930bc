// A program that wraps MPI in a layer of its own, whose frames vary in size.
#include <alloca.h>
#include <mpi.h>

__attribute__((noinline)) void layer_sum(int count) {
  int *values = alloca(count * sizeof(int));
  for (int i = 0; i < count; i++) values[i] = i;
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);  // site: layer
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  for (int i = 1; i <= 5; i++) layer_sum(100 * i);  // site: five
  for (int i = 1; i <= 2; i++) layer_sum(7 * i);    // site: two
  MPI_Finalize();
  return 0;
}
