// Walks `before`, `during` and `after` in turn. The argument says what happens in between:
//   region  only `during` is in a region of sampling
//   crash   the rank is killed after `during`
//   hurry   blocks come and go at full speed while `during` is walked
#include <mpi.h>
#include <rankscope.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "walk.h"

char before[WALKED_BYTES], during[WALKED_BYTES], after[WALKED_BYTES];

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const char *how = argc > 1 ? argv[1] : "";
  walk(before);
  if (strcmp(how, "region") == 0) rankscope_sampling_begin();
  for (int i = 0; strcmp(how, "hurry") == 0 && i < 3000000; i++) {
    void *volatile block = malloc(32 + i % 2);
    free(block);
  }
  walk(during);
  if (strcmp(how, "region") == 0) rankscope_sampling_end();
  MPI_Barrier(MPI_COMM_WORLD);
  if (strcmp(how, "crash") == 0) raise(SIGKILL);
  char *late = calloc(WALKED_BYTES, 1);  // site: late
  walk(after);
  walk(late);
  MPI_Finalize();
}
