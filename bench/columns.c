// Sums a matrix by column and gathers from the heap, for as many seconds of CPU time as the argument says.
#include <mpi.h>
#include <stdlib.h>
#include <time.h>

enum { N = 1024 };
double matrix[N][N];

int main(int count, char **arguments) {
  double seconds = count > 1 ? strtod(arguments[1], NULL) : 0, sum = 0;
  double *table = malloc(sizeof matrix);
  if (!table) return 1;
  MPI_Init(&count, &arguments);
  for (int i = 0; i < N * N; i++) table[i] = matrix[i / N][i % N] = i;
  for (unsigned at = 1; (double)clock() < seconds * CLOCKS_PER_SEC;) {
    for (int column = 0; column < N; column++) {
      for (int row = 0; row < N; row++) sum += matrix[row][column];
    }
    for (int i = 0; i < N * N; i++) {
      at = at * 1664525 + 1013904223;
      sum += table[at >> 12];
    }
  }
  free(table);
  MPI_Finalize();
  return sum < 0;
}
