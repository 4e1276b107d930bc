// planted SHAPE STEPS DELAY [fixed]: in each step one rank has DELAY milliseconds of extra work,
// which reaches the others in the way that SHAPE names. With "fixed" all ranks share it. Work is
// sleep. A comment marks each call that the work makes late.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BASE_MS = 20 };
#define WORLD MPI_COMM_WORLD

static int rank, size, step, delay, fixed, value, other;
static MPI_Win window;
static MPI_Op slow_sum;

static void work(int late) {
  int extra = fixed ? 1000 * delay / size : 1000 * delay * (rank == late);
  usleep(1000 * BASE_MS + extra);
}

static void direct(void) {
  work(1);
  if (rank != 1) MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
  for (int to = 0; to < size && rank == 1; to++) {
    if (to != 1) MPI_Send(&value, 1, MPI_INT, to, 0, WORLD);  // site: direct
  }
}

// Only rank 1 talks to the culprit.
static void chain(void) {
  work(0);
  if (rank > 0) MPI_Recv(&value, 1, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank < size - 1) MPI_Send(&value, 1, MPI_INT, rank + 1, 0, WORLD);  // site: chain
}

static void moving(void) {
  work(step % size);
  MPI_Barrier(WORLD);  // site: moving
}

static void halo(void) {
  MPI_Request requests[4];
  MPI_Status statuses[4];
  int in[2];
  for (int side = 0; side < 2; side++) {
    MPI_Irecv(&in[side], 1, MPI_INT, (rank + size + 1 - 2 * side) % size, side, WORLD, &requests[side]);
  }
  work(1);
  for (int side = 0; side < 2; side++) {
    int to = (rank + size - 1 + 2 * side) % size;
    MPI_Isend(&value, 1, MPI_INT, to, side, WORLD, &requests[2 + side]);  // site: halo
  }
  MPI_Waitall(4, requests, statuses);
}

static void collective(void) {
  work(2);
  MPI_Allreduce(&value, &other, 1, MPI_INT, MPI_MAX, WORLD);  // site: collective
}

static void add_slowly(void *in, void *out, int *count, MPI_Datatype *type) {
  static int done = -1;
  (void)count, (void)type;
  *(int *)out += *(int *)in;
  if (rank == 0 && done != step) work(0);
  done = step;
}

// The delay is inside the root's call.
static void reduction(void) {
  MPI_Reduce(&value, &other, 1, MPI_INT, slow_sum, 0, WORLD);
  MPI_Barrier(WORLD);  // site: reduction
}

// Rank 1 has the lock for sure before the others ask for it.
static void lock(void) {
  if (rank == 1) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Get(&other, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_flush(0, window);
  }
  MPI_Barrier(WORLD);
  if (rank == 1) {
    work(1);
    MPI_Win_unlock(0, window);  // site: lock
  } else {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_unlock(0, window);
  }
  MPI_Barrier(WORLD);
}

int main(int argc, char **argv) {
  const struct {
    const char *name;
    void (*step)(void);
  } shapes[] = {{"direct", direct},         {"chain", chain},         {"moving", moving}, {"halo", halo},
                {"collective", collective}, {"reduction", reduction}, {"lock", lock}};
  int *memory = NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  MPI_Op_create(add_slowly, 1, &slow_sum);
  int locks = strcmp(argv[1], "lock") == 0;
  if (locks) MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
  delay = atoi(argv[3]), fixed = argc > 4;
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    for (step = 0; step < atoi(argv[2]) && strcmp(argv[1], shapes[i].name) == 0; step++) shapes[i].step();
  }
  if (locks) MPI_Win_free(&window);
  MPI_Op_free(&slow_sum);
  return MPI_Finalize();
}
