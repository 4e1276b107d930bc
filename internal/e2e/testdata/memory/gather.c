// Gathers at random from a large block of the heap, through a small one, for a fixed amount of CPU time.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { VALUES = 1 << 22, PICKS = 1 << 18 };

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  double *values = malloc(VALUES * sizeof *values);  // site: values
  unsigned *picks = malloc(PICKS * sizeof *picks);
  for (int i = 0; i < VALUES; i++) values[i] = argc;
  for (int i = 0; i < PICKS; i++) picks[i] = rand();
  double total = 0;
  for (clock_t end = clock() + CLOCKS_PER_SEC * 6 / 10; clock() < end;) {
    unsigned shift = rand();
    for (int i = 0; i < PICKS; i++) {
      total += values[(picks[i] + shift) % VALUES];  // site: inner
    }
  }
  printf("%g\n", total);
  MPI_Finalize();
}
