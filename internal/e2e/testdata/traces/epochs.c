// Every kind of window and epoch on three ranks, with three planted delays. rma_test.go has the totals.
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

enum { RANKS = 3, INTS = 256, DELAY = 200000 };

static int rank, next, previous, out[INTS], in[INTS];

static void put(int ints, int target, MPI_Aint at, MPI_Win win) {
  MPI_Put(out, ints, MPI_INT, target, at, ints, MPI_INT, win);
}

// Rank 1 is late in all three epochs.
static void fences(MPI_Win win) {
  MPI_Win_fence(0, win);
  for (int epoch = 0; epoch < 3; epoch++) {
    if (rank == 1) usleep(DELAY);
    put(16, next, 0, win);
    put(16, MPI_PROC_NULL, 0, win);
    MPI_Get(in, 8, MPI_INT, previous, 16, 8, MPI_INT, win);
    MPI_Accumulate(out, 2, MPI_INT, 0, 24, 2, MPI_INT, MPI_SUM, win);
    MPI_Win_fence(epoch == 2 ? MPI_MODE_NOSUCCEED : 0, win);  // site: fence
  }
}

// Rank 2 posts late in the second epoch, which ends by polling.
static void groups(MPI_Win win) {
  MPI_Group all, origins, targets;
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  MPI_Group_incl(all, 1, &previous, &origins);
  MPI_Group_incl(all, 1, &next, &targets);
  for (int epoch = 0; epoch < 2; epoch++) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 2 && epoch == 1) usleep(DELAY);
    MPI_Win_post(origins, 0, win);
    MPI_Win_start(targets, 0, win);
    put(5, next, 0, win);
    MPI_Win_complete(win);
    if (epoch == 0) MPI_Win_wait(win);
    for (int done = epoch == 0; !done;) MPI_Win_test(win, &done);
  }
}

// Rank 0 sleeps on a lock that rank 1 wants.
static void contended_lock(MPI_Win win) {
  if (rank != 0) MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 2) return;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, win);
  put(1, 2, 100, win);
  MPI_Win_flush(2, win);
  if (rank == 0) {
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(DELAY);
  }
  MPI_Win_unlock(2, win);
}

static void atomics_and_requests(MPI_Win win) {
  MPI_Request requests[5];
  MPI_Win_lock_all(0, win);
  MPI_Fetch_and_op(out, in, MPI_INT, next, 0, MPI_SUM, win);
  MPI_Win_flush_local(next, win);
  MPI_Compare_and_swap(out, out + 1, in + 1, MPI_INT, next, 1, win);
  MPI_Get_accumulate(out, 3, MPI_INT, in + 2, 3, MPI_INT, next, 2, 3, MPI_INT, MPI_SUM, win);
  MPI_Win_flush_local_all(win);
  MPI_Win_flush_all(win);
  MPI_Rput(out, 6, MPI_INT, next, 10, 6, MPI_INT, win, &requests[0]);
  MPI_Rget(in + 10, 7, MPI_INT, next, 20, 7, MPI_INT, win, &requests[1]);
  MPI_Raccumulate(out, 8, MPI_INT, next, 30, 8, MPI_INT, MPI_SUM, win, &requests[2]);
  MPI_Rget_accumulate(out, 9, MPI_INT, in + 20, 9, MPI_INT, next, 40, 9, MPI_INT, MPI_SUM, win, &requests[3]);
  MPI_Rput(out, 6, MPI_INT, MPI_PROC_NULL, 10, 6, MPI_INT, win, &requests[4]);
  for (int i = 0; i < 5; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  MPI_Win_sync(win);
  MPI_Win_unlock_all(win);
}

static void attached(MPI_Win win) {
  static _Alignas(64) int memory[INTS];
  MPI_Aint own, addresses[RANKS];
  MPI_Win_attach(win, memory, sizeof memory);
  MPI_Get_address(memory, &own);
  MPI_Allgather(&own, 1, MPI_AINT, addresses, 1, MPI_AINT, MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
  put(11, next, addresses[next], win);
  MPI_Win_unlock(next, win);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_detach(win, memory);
}

// Ranks 2 and 0, in that order, put to each other.
static void shared_by_two(void) {
  MPI_Comm pair;
  MPI_Win win;
  void *base;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 1 ? MPI_UNDEFINED : 0, -rank, &pair);
  if (rank == 1) return;
  MPI_Win_allocate_shared(512, sizeof(int), MPI_INFO_NULL, pair, &base, &win);
  MPI_Win_fence(0, win);
  put(13, rank == 2, 0, win);
  MPI_Win_fence(0, win);
  MPI_Win_free(&win);
}

int main(void) {
  MPI_Win win, dynamic;
  void *base;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  next = (rank + 1) % RANKS;
  previous = (rank + RANKS - 1) % RANKS;
  MPI_Win_allocate(1024 + 64 * rank, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &dynamic);
  fences(win);
  attached(dynamic);
  groups(win);
  MPI_Barrier(MPI_COMM_WORLD);
  contended_lock(win);
  MPI_Barrier(MPI_COMM_WORLD);
  atomics_and_requests(win);
  shared_by_two();
  MPI_Win_free(&dynamic);
  MPI_Win_free(&win);
  return MPI_Finalize();
}
