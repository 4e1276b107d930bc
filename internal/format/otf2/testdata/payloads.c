// Two ranks move payload in each of the calls for which EZTrace has no record of it.
#include <mpi.h>

static int out[8], in[8], exposed[8];
static const int counts[2] = {1, 1}, places[2] = {0, 1};
static MPI_Request request;
static MPI_Status status;

static void await(void) { MPI_Wait(&request, &status); }

static void messages(MPI_Comm comm, int other) {
  MPI_Sendrecv(out, 1, MPI_INT, other, 0, in, 1, MPI_INT, other, 0, comm, &status);
  MPI_Sendrecv_replace(out, 1, MPI_INT, other, 0, other, 0, comm, &status);
  MPI_Request both[2];
  MPI_Status statuses[2];
  MPI_Send_init(out, 1, MPI_INT, other, 0, comm, &both[0]);
  MPI_Recv_init(in, 1, MPI_INT, other, 0, comm, &both[1]);
  MPI_Request copies[2] = {both[0], both[1]};
  MPI_Startall(2, copies);
  MPI_Waitall(2, copies, statuses);
  MPI_Start(&copies[0]);
  MPI_Start(&copies[1]);
  MPI_Waitall(2, copies, statuses);
}

static void collectives(MPI_Comm comm) {
  MPI_Scan(out, in, 1, MPI_INT, MPI_SUM, comm);
  MPI_Iscan(out, in, 1, MPI_INT, MPI_SUM, comm, &request);
  await();
  MPI_Ibcast(out, 1, MPI_INT, 0, comm, &request);
  await();
  MPI_Igather(out, 1, MPI_INT, in, 1, MPI_INT, 0, comm, &request);
  await();
  MPI_Igatherv(out, 1, MPI_INT, in, counts, places, MPI_INT, 0, comm, &request);
  await();
  MPI_Iscatter(out, 1, MPI_INT, in, 1, MPI_INT, 0, comm, &request);
  await();
  MPI_Iscatterv(out, counts, places, MPI_INT, in, 1, MPI_INT, 0, comm, &request);
  await();
  MPI_Iallgather(out, 1, MPI_INT, in, 1, MPI_INT, comm, &request);
  await();
  MPI_Iallgatherv(out, 1, MPI_INT, in, counts, places, MPI_INT, comm, &request);
  await();
  MPI_Ialltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm, &request);
  await();
  MPI_Ialltoallv(out, counts, places, MPI_INT, in, counts, places, MPI_INT, comm, &request);
  await();
  MPI_Ireduce(out, in, 1, MPI_INT, MPI_SUM, 0, comm, &request);
  await();
  MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, comm, &request);
  await();
  MPI_Ireduce_scatter(out, in, counts, MPI_INT, MPI_SUM, comm, &request);
  await();
}

static void one_sided(MPI_Comm comm, int other) {
  MPI_Win window;
  MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, comm, &window);
  MPI_Win_fence(0, window);
  MPI_Put(out, 1, MPI_INT, other, 0, 1, MPI_INT, window);
  MPI_Get(in, 1, MPI_INT, other, 1, 1, MPI_INT, window);
  MPI_Accumulate(out, 1, MPI_INT, other, 2, 1, MPI_INT, MPI_SUM, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  messages(MPI_COMM_WORLD, 1 - rank);
  collectives(MPI_COMM_WORLD);
  one_sided(MPI_COMM_WORLD, 1 - rank);
  MPI_Finalize();
  return 0;
}
