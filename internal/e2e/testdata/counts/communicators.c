// Every communicator constructor, on four ranks. Messages on each must appear under world ranks.
#include "ledger.h"

static const int world_order[] = {0, 1, 2, 3};

// Passes a message round the communicator, whose members are given by world rank, and frees it. Handles are reused,
// so the next communicator is likely to get the same one with other members.
static void ring_and_free(MPI_Comm comm, int size, const int *members) {
  static int calls;
  int me, out[CAPACITY], in[CAPACITY], length = 5 * ++calls;
  if (comm == MPI_COMM_NULL) return;
  MPI_Comm_rank(comm, &me);
  CHECK(members[me] == rank);
  int next = (me + 1) % size, previous = members[(me + size - 1) % size];
  fill(out, length + rank, rank);
  EXCHANGE(members[next], (length + rank) * INT, (length + previous) * INT,
           MPI_Sendrecv(out, length + rank, MPI_INT, next, 0, in, CAPACITY, MPI_INT, MPI_ANY_SOURCE, 0, comm,
                        MPI_STATUS_IGNORE));
  CHECK(holds(in, length + previous, previous));
  COUNT(MPI_Comm_free(&comm));
}

static MPI_Comm reversed_world(void) {
  MPI_Comm comm;
  COUNT(MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm));
  return comm;
}

static const int reversed_order[] = {3, 2, 1, 0};

static void splits(void) {
  MPI_Comm comm, parent = reversed_world();
  COUNT(MPI_Comm_split(parent, rank % 2, 0, &comm));
  ring_and_free(comm, 2, rank % 2 ? (int[]){3, 1} : (int[]){2, 0});
  COUNT(MPI_Comm_split(parent, rank == 2 ? MPI_UNDEFINED : 0, (rank + 1) % 4, &comm));
  ring_and_free(comm, 3, (int[]){3, 0, 1});
  COUNT(MPI_Comm_split_type(parent, MPI_COMM_TYPE_SHARED, rank ^ 1, MPI_INFO_NULL, &comm));
  ring_and_free(comm, 4, (int[]){1, 0, 3, 2});
  ring_and_free(parent, 4, reversed_order);
}

static void duplicates(void) {
  MPI_Comm comm, parent = reversed_world();
  MPI_Request request;
  MPI_Info info;
  MPI_Info_create(&info);
  COUNT(MPI_Comm_dup(MPI_COMM_SELF, &comm));
  ring_and_free(comm, 1, &rank);
  COUNT(MPI_Comm_dup_with_info(parent, info, &comm));
  COUNT(MPI_Comm_set_info(comm, info));
  ring_and_free(comm, 4, reversed_order);
  COUNT(MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request));
  COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
  ring_and_free(comm, 4, world_order);
#if HAS_MPI4_CALLS
  COUNT(MPI_Comm_idup_with_info(parent, info, &comm, &request));
  COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
  ring_and_free(comm, 4, reversed_order);
#endif
  MPI_Info_free(&info);
  COUNT(MPI_Comm_disconnect(&parent));
}

static void from_groups(void) {
  const int members[] = {2, 0, 3};
  MPI_Group world, group;
  MPI_Comm comm;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 3, members, &group);
  COUNT(MPI_Comm_create(MPI_COMM_WORLD, group, &comm));
  ring_and_free(comm, 3, members);
  comm = MPI_COMM_NULL;
  if (rank != 1) COUNT(MPI_Comm_create_group(MPI_COMM_WORLD, group, 5, &comm));
  ring_and_free(comm, 3, members);
  MPI_Group_free(&group);
  MPI_Group_free(&world);
}

static void topologies(void) {
  MPI_Comm grid, comm, parent = reversed_world();
  COUNT(MPI_Cart_create(parent, 2, (int[]){2, 2}, (int[]){0, 1}, 0, &grid));
  COUNT(MPI_Cart_sub(grid, (int[]){0, 1}, &comm));
  ring_and_free(comm, 2, rank >= 2 ? (int[]){3, 2} : (int[]){1, 0});
  ring_and_free(grid, 4, reversed_order);
  COUNT(MPI_Graph_create(parent, 3, (int[]){1, 3, 4}, (int[]){1, 0, 2, 1}, 0, &comm));
  ring_and_free(comm, 3, reversed_order);
  int next = (rank + 1) % 4, one = 1;
  COUNT(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &rank, &one, &next, &one, MPI_INFO_NULL, 0, &comm));
  ring_and_free(comm, 4, world_order);
  COUNT(MPI_Comm_free(&parent));
}

// Rank 0 of the reversed world, which is world rank 3, receives from the three others.
static void freed_while_in_use(void) {
  int data[3][4];
  MPI_Request requests[3];
  MPI_Comm comm = reversed_world();
  if (rank == 3) {
    for (int i = 0; i < 3; i++) RECEIVE(4 * INT, MPI_Irecv(data[i], 4, MPI_INT, 3 - i, 0, comm, &requests[i]));
    COUNT(MPI_Comm_free(&comm));
    COUNT(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; i < 3; i++) CHECK(holds(data[i], 4, i));
    return;
  }
  COUNT(MPI_Send_init(fill(data[0], 4, rank), 4, MPI_INT, 0, 0, comm, requests));
  COUNT(MPI_Comm_free(&comm));
  SEND(3, 4 * INT, MPI_Start(requests));
  COUNT(MPI_Wait(requests, MPI_STATUS_IGNORE));
  COUNT(MPI_Request_free(requests));
}

// World rank 1 is one group; 3, 2 and 0, in that order, are the other. Peers are named by rank in the remote group.
static void across(MPI_Comm inter) {
  const int others[] = {3, 2, 0};
  int data[CAPACITY];
  if (rank != 1) {
    RECEIVE((2 + rank) * INT, MPI_Recv(data, CAPACITY, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE));
    SEND(1, (1 + rank) * INT, MPI_Send(data, 1 + rank, MPI_INT, 0, 0, inter));
    return;
  }
  for (int i = 0; i < 3; i++) {
    int n = 2 + others[i];
    SEND(others[i], n * INT, MPI_Send(fill(data, n, i), n, MPI_INT, i, 0, inter));
    RECEIVE((n - 1) * INT, MPI_Recv(data + n, n, MPI_INT, MPI_ANY_SOURCE, 0, inter, MPI_STATUS_IGNORE));
    CHECK(holds(data + n, n - 1, i));
  }
}

static void intercommunicators(void) {
  MPI_Comm side, inter, comm;
  COUNT(MPI_Comm_split(MPI_COMM_WORLD, rank == 1, -rank, &side));
  COUNT(MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 1 ? 3 : 1, 7, &inter));
  across(inter);
  COUNT(MPI_Comm_dup(inter, &comm));
  across(comm);
  COUNT(MPI_Comm_free(&comm));
  COUNT(MPI_Intercomm_merge(inter, rank == 1, &comm));
  ring_and_free(comm, 4, (int[]){3, 2, 0, 1});
  COUNT(MPI_Comm_free(&inter));
  COUNT(MPI_Comm_free(&side));
}

int main(void) {
  start(4);
  splits();
  duplicates();
  from_groups();
  topologies();
  freed_while_in_use();
  intercommunicators();
  return finish();
}
