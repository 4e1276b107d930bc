// Preloaded into bare and profiled runs alike. Prints rank 0's time from the end of MPI_Init to the start of
// MPI_Finalize, and its peak memory.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double start;

int MPI_Init(int *argc, char ***argv) {
  int result = PMPI_Init(argc, argv);
  PMPI_Barrier(MPI_COMM_WORLD);
  start = PMPI_Wtime();
  return result;
}

static long peak_kib(void) {
  char line[256];
  long kib = 0;
  FILE *status = fopen("/proc/self/status", "r");
  while (status && fgets(line, sizeof line, status)) {
    if (strncmp(line, "VmHWM:", 6) == 0) kib = strtol(line + 6, NULL, 10);
  }
  if (status) fclose(status);
  return kib;
}

int MPI_Finalize(void) {
  double seconds = PMPI_Wtime() - start;
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) printf("\ninside_seconds %.6f\npeak_kib %ld\n", seconds, peak_kib());
  return PMPI_Finalize();
}
