// Programs for two ranks, each with one planted fault or none. Work is sleep.
#include <mpi.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank, value;

static void work(int milliseconds) { usleep(1000 * milliseconds); }

static void steps(int extra_on_rank_1) {
  for (int step = 0; step < 4; step++) {
    work(100 + (rank == 1 ? extra_on_rank_1 : 0));
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);  // site: step
  }
}

static void flood(void) {
  for (int i = 0; i < 200000; i++) {
    if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);  // site: flood
    if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

// Rank 1 makes 10,000,000 tests that cannot succeed, since rank 0 sends only when told to.
static void spin(void) {
  if (rank == 0) {
    MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    return;
  }
  MPI_Request request;
  int in = 0;
  int done = 0;
  MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
  for (int i = 0; i < 10000000; i++) MPI_Test(&request, &done, MPI_STATUS_IGNORE);  // site: spin
  MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Bursts of polls with real work between them, which must not be taken for time in MPI.
static void bursts(void) {
  int found = 0;
  for (int burst = 0; burst < 5; burst++) {
    for (int i = 0; i < 1000; i++) MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    work(100);
  }
}

// A generalised request is queried inside the test that completes it. This takes 50 microseconds.
static int slow_query(void *state, MPI_Status *status) {
  for (double end = MPI_Wtime() + 50e-6; MPI_Wtime() < end;) continue;
  MPI_Status_set_cancelled(status, state != NULL);
  return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int release(void *state) { return state ? MPI_ERR_OTHER : MPI_SUCCESS; }
static int cancel(void *state, int complete) { return complete ? MPI_SUCCESS : release(state); }

static void slow_hits(void) {
  for (int i = 0; i < 2000; i++) {
    MPI_Request request;
    MPI_Grequest_start(slow_query, release, cancel, NULL, &request);
    for (int tests = 0, done = 0; !done; tests++) {
      if (tests == 20) MPI_Grequest_complete(request);
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
  }
}

static void compute(void) {
  while (clock() < CLOCKS_PER_SEC / 2) continue;
}

static void paused(void) {
  MPI_Pcontrol(0);
  steps(100);
  MPI_Pcontrol(1);
  steps(0);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "healthy") == 0) steps(0);
  if (strcmp(argv[1], "imbalance") == 0) steps(200);
  if (strcmp(argv[1], "flood") == 0) flood();
  if (strcmp(argv[1], "spin") == 0) spin();
  if (strcmp(argv[1], "bursts") == 0) bursts();
  if (strcmp(argv[1], "slow_hits") == 0) slow_hits();
  if (strcmp(argv[1], "compute") == 0) compute();
  if (strcmp(argv[1], "paused") == 0) paused();
  MPI_Finalize();
  return 0;
}
