// A master hands rows of a to its workers, which multiply them by b, walking b by column. The argument limits the rows.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1024 };

double a[N][N], b[N][N], c[N][N];

static void multiply(int rows) {
  for (int i = 0; i < rows; i++) {
    for (int j = 0; j < N; j++) {
      double sum = 0;
      for (int k = 0; k < N; k++) {
        sum += a[i][k] * b[k][j];  // site: inner
      }
      c[i][j] = sum;
    }
  }
}

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  int rows = (argc > 1 ? atoi(argv[1]) : N) / (size - 1);
  if (rank == 0) {
    for (int i = 0; i < N * N; i++) a[i / N][i % N] = b[i / N][i % N] = i % 7;
    for (int worker = 1; worker < size; worker++) {
      MPI_Send(a[(worker - 1) * rows], rows * N, MPI_DOUBLE, worker, 0, MPI_COMM_WORLD);
      MPI_Send(b, N * N, MPI_DOUBLE, worker, 0, MPI_COMM_WORLD);
    }
    for (int worker = 1; worker < size; worker++)
      MPI_Recv(c[(worker - 1) * rows], rows * N, MPI_DOUBLE, worker, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("c[0][0] = %g\n", c[0][0]);
  } else {
    MPI_Recv(a, rows * N, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(b, N * N, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    multiply(rows);
    MPI_Send(c, rows * N, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
