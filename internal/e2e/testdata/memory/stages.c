// Walks `before`, `during` and `after` in turn. The argument says what happens in between:
//   region  only `during` is in a region of sampling
//   crash   the rank is killed after `during`
//   hurry   blocks come and go at full speed while `during` is walked
//   orphan  a registered array from a site that has been given up is freed, and its block is used again and walked
//   loader  a block is allocated while another thread, which holds the loader's lock, waits for that
#define _GNU_SOURCE
#include <link.h>
#include <mpi.h>
#include <pthread.h>
#include <rankscope.h>
#include <semaphore.h>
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

static sem_t is_listing, has_allocated;

// As a callback in Python waits for the interpreter's lock.
static int await_allocation(struct dl_phdr_info *object, size_t size, void *data) {
  (void)object, (void)size, (void)data;
  sem_post(&is_listing);
  if (sem_timedwait(&has_allocated, &(struct timespec){.tv_sec = time(NULL) + 10}) != 0) abort();
  return 1;
}

static void *list_libraries(void *data) {
  dl_iterate_phdr(await_allocation, NULL);
  return data;
}

static void allocate_beside_the_loader(void) {
  pthread_t thread;
  sem_init(&is_listing, 0, 0);
  sem_init(&has_allocated, 0, 0);
  pthread_create(&thread, NULL, list_libraries, NULL);
  sem_wait(&is_listing);
  free(small_zeros());
  sem_post(&has_allocated);
  pthread_join(thread, NULL);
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
  if (strcmp(how, "loader") == 0) allocate_beside_the_loader();
  walk(during);
  if (strcmp(how, "region") == 0) rankscope_sampling_end();
  MPI_Barrier(MPI_COMM_WORLD);
  if (strcmp(how, "crash") == 0) raise(SIGKILL);
  char *late = calloc(WALKED_BYTES, 1);  // site: late
  walk(after);
  walk(late);
  MPI_Finalize();
}
