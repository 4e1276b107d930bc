// A library that looks like an MPI which rankscope does not know or, with -DSERIAL, like a serial build's stubs.
// With -DPROGRAM, a program that uses it.
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Barrier(int comm);

#ifdef PROGRAM
int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  printf("barrier gave %d\n", MPI_Barrier(41));
  return 0;
}
#else
int MPI_Init(int *argc, char ***argv) { return !argc || !argv; }
int MPI_Barrier(int comm) { return comm + 1; }
#ifndef SERIAL
int PMPI_Init(int *argc, char ***argv) { return !argc || !argv; }
int PMPI_Get_library_version(char *text, int *length) {
  *length = snprintf(text, 32, "Strange MPI 1.0");
  return 0;
}
#endif
#endif
