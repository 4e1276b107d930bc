// Does what its arguments say, in order, between MPI_Init and MPI_Finalize.
//
//   early, late  all sleep for 1.5 s, before MPI_Init or after MPI_Finalize
//   busy         all join in a barrier every 10 ms, for 1.5 s
//   pids         each prints "pid N", and then rank 0 prints "ready"
//   deaf         all ignore SIGTERM
//   hold FILE    all wait in a barrier for rank 0, which waits for the file to exist
//   poll         all poll for ever, for a message that never comes
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int is(const char *argument, const char *phase) { return strcmp(argument, phase) == 0; }

static void print_pids(int rank) {
  printf("pid %d\n", getpid());
  fflush(stdout);
  MPI_Barrier(MPI_COMM_WORLD);
  // MPICH takes stdout's buffer away, and puts would then write the newline apart.
  if (rank == 0) fputs("ready\n", stdout);
  fflush(stdout);
}

int main(int argc, char **argv) {
  if (is(argv[1], "early")) usleep(1500000);
  MPI_Init(NULL, NULL);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 1; i < argc; i++) {
    if (is(argv[i], "pids")) print_pids(rank);
    if (is(argv[i], "deaf")) signal(SIGTERM, SIG_IGN);
    for (int step = 0; is(argv[i], "busy") && step < 150; step++) {
      usleep(10000);
      MPI_Barrier(MPI_COMM_WORLD);
    }
    if (is(argv[i], "hold")) {
      while (rank == 0 && access(argv[i + 1], F_OK) != 0) usleep(10000);
      MPI_Barrier(MPI_COMM_WORLD);
    }
    for (int found = 0; is(argv[i], "poll") && !found; usleep(100)) {
      MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
  }
  MPI_Finalize();
  if (is(argv[argc - 1], "late")) usleep(1500000);
  return 0;
}
