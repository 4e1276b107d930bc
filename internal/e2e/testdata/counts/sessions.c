// Three ranks that never call MPI_Init, and so have no MPI_COMM_WORLD.
#include "ledger.h"

static void ring_and_free(MPI_Comm comm, int step, int length) {
  int me, out[CAPACITY], in[CAPACITY], sum, next = (rank + step + 3) % 3, previous = (rank - step + 3) % 3;
  MPI_Request request;
  MPI_Comm_rank(comm, &me);
  RECEIVE((length + previous) * INT, MPI_Irecv(in, CAPACITY, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request));
  SEND(next, (length + rank) * INT, MPI_Send(fill(out, CAPACITY, rank), length + rank, MPI_INT, (me + 1) % 3, 0, comm));
  COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK(holds(in, length + previous, previous));
  BYTES(INT, INT, MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm));
  CHECK(sum == 3);
  COUNT(MPI_Comm_free(&comm));
}

static MPI_Group world_of(MPI_Session session) {
  MPI_Group world;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
  MPI_Group_rank(world, &rank);
  return world;
}

static MPI_Comm comm_of(MPI_Group group, const char *tag) {
  MPI_Comm comm;
  COUNT(MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm));
  return comm;
}

// World rank 0 faces ranks 2 and 1.
static void from_two_groups(MPI_Group world) {
  MPI_Group one, two;
  MPI_Comm inter;
  int data[5];
  MPI_Group_incl(world, 1, (int[]){0}, &one);
  MPI_Group_incl(world, 2, (int[]){2, 1}, &two);
  COUNT(MPI_Intercomm_create_from_groups(rank ? two : one, 0, rank ? one : two, 0, "inter", MPI_INFO_NULL,
                                         MPI_ERRORS_ARE_FATAL, &inter));
  if (rank == 0) SEND(2, 5 * INT, MPI_Send(fill(data, 5, 0), 5, MPI_INT, 0, 0, inter));
  if (rank == 2) RECEIVE(5 * INT, MPI_Recv(data, 5, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE));
  CHECK(rank != 2 || holds(data, 5, 0));
  COUNT(MPI_Comm_free(&inter));
  MPI_Group_free(&one);
  MPI_Group_free(&two);
}

int main(void) {
  MPI_Session first, second;
  MPI_Group reversed;
  COUNT(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &first));
  MPI_Group world = world_of(first);
  ring_and_free(comm_of(world, "world"), 1, 4);
  MPI_Group_incl(world, 3, (int[]){2, 1, 0}, &reversed);
  ring_and_free(comm_of(reversed, "reversed"), -1, 10);
  from_two_groups(world);
  MPI_Group_free(&reversed);
  MPI_Group_free(&world);

  // Recording goes on until the last session ends.
  COUNT(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second));
  COUNT(MPI_Session_finalize(&first));
  world = world_of(second);
  ring_and_free(comm_of(world, "second"), 1, 20);
  MPI_Group_free(&world);
  COUNT(MPI_Session_finalize(&second));
  return 0;
}
