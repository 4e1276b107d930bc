// Walks `before`, `during` and `after` in turn. The argument says what happens in between:
//   region  only `during` is in a region of sampling
//   crash   the rank is killed after `during`
//   hurry   blocks come and go at full speed while `during` is walked
//   orphan  a registered array from a site that has been given up is freed, and its block is used again and walked
#include <mpi.h>
#include <rankscope.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "walk.h"

enum { SMALL_BYTES = 2048 };

char before[WALKED_BYTES], during[WALKED_BYTES], after[WALKED_BYTES];

static __attribute__((noinline)) void *small_zeros(void) {
  void *volatile block = calloc(SMALL_BYTES, 1);
  return block;
}

static void orphan_an_array(void) {
  for (int i = 0; i < 100000; i++) free(small_zeros());
  void *block = small_zeros();
  rankscope_register_array("orphan", block, 1, 1, (size_t[]){SMALL_BYTES});
  free(block);
  walk_for(0.02, small_zeros(), SMALL_BYTES);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const char *how = argc > 1 ? argv[1] : "";
  walk(before);
  if (strcmp(how, "region") == 0) rankscope_sampling_begin();
  for (int i = 0; strcmp(how, "hurry") == 0 && i < 3000000; i++) {
    void *volatile block = malloc(32 + i % 2);
    free(block);
  }
  if (strcmp(how, "orphan") == 0) orphan_an_array();
  walk(during);
  if (strcmp(how, "region") == 0) rankscope_sampling_end();
  MPI_Barrier(MPI_COMM_WORLD);
  if (strcmp(how, "crash") == 0) raise(SIGKILL);
  char *late = calloc(WALKED_BYTES, 1);  // site: late
  walk(after);
  walk(late);
  MPI_Finalize();
}
