// Every way to make a communicator, on three ranks. Each is freed at once and made again, so handles are reused.
#include "expect.h"

static int round_number;

// Uses a new communicator and frees it.
static void try_out(MPI_Comm comm, const Object *parent, const char *name) {
  if (comm == MPI_COMM_NULL) return;
  Object made = expect_comm(comm, parent, text("@%s_%d", name, round_number));
  barrier(&made);
  free_comm(&made);
}

// For a constructor that is collective over its parent, and puts its result in `comm`.
#define DERIVE(parent, name, call) (CALL(call), expect_joint(parent), try_out(comm, parent, name))

static MPI_Group group_of(int first, int second) {
  MPI_Group all, two;
  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, 2, (int[]){first, second}, &two);
  return two;
}

static void duplicates(Object *parent, const char *name) {
  MPI_Comm comm;
  MPI_Request request;
  DERIVE(parent, text("dup_%s", name), MPI_Comm_dup(parent->comm, &comm));
  DERIVE(parent, text("info_%s", name), MPI_Comm_dup_with_info(parent->comm, MPI_INFO_NULL, &comm));

  // The copy may not be asked anything yet, but it is like its parent.
  CALL(MPI_Comm_idup(parent->comm, &comm, &request));
  expect_collective(parent, 0, 0, "request=idup");
  Object copy = expect_comm(parent->comm, parent, text("@idup_%s_%d", name, round_number));
  CALL(MPI_Wait(&request, IGNORE));
  expect("complete request=idup");
  copy.comm = comm;
  free_comm(&copy);
}

static void subsets(void) {
  MPI_Comm comm;
  DERIVE(&world, text("split_%d", rank % 2), MPI_Comm_split(WORLD, rank % 2, -rank, &comm));
  DERIVE(&world, "undefined", MPI_Comm_split(WORLD, rank ? 0 : MPI_UNDEFINED, 0, &comm));
  DERIVE(&world, "shared", MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &comm));
  DERIVE(&world, "create", MPI_Comm_create(WORLD, group_of(2, 0), &comm));
  // Only members call this, so the ranks do so unequally often. All calls have one tag.
  for (int other = 1; other <= 2; other++) {
    if (rank != 0 && rank != other) continue;
    CALL(MPI_Comm_create_group(WORLD, group_of(0, other), 5, &comm));
    try_out(comm, &world, text("group_%d", other));
  }
}

static void topologies(void) {
  MPI_Comm comm;
  int next = (rank + 1) % 3, previous = (rank + 2) % 3, one = 1;
  CALL(MPI_Cart_create(WORLD, 2, (int[]){3, 1}, (int[]){1, 0}, 0, &comm));
  expect_joint(&world);
  Object grid = expect_comm(comm, &world, text("@grid_%d", round_number));
  DERIVE(&grid, text("row_%d", rank), MPI_Cart_sub(grid.comm, (int[]){0, 1}, &comm));
  free_comm(&grid);
  DERIVE(&world, "graph", MPI_Graph_create(WORLD, 2, (int[]){1, 2}, (int[]){1, 0}, 0, &comm));
  DERIVE(&world, "dist", MPI_Dist_graph_create(WORLD, 1, &rank, &one, &next, &one, MPI_INFO_NULL, 0, &comm));
  DERIVE(&world, "adjacent",
         MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, &one, 1, &next, &one, MPI_INFO_NULL, 0, &comm));
}

static void intercommunicators(void) {
  MPI_Comm comm;
  Object inter = make_intercomm(text("inter_%d", round_number));
  duplicates(&inter, "inter");
  DERIVE(&inter, "merged", MPI_Intercomm_merge(inter.comm, rank == 0, &comm));
  DERIVE(&inter, "inter_split", MPI_Comm_split(inter.comm, 0, rank, &comm));
  free_comm(&inter);
}

#if HAS_MPI4_CALLS
static void from_session(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  CALL(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session));
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  for (round_number = 0; round_number < 2; round_number++) {
    CALL(MPI_Comm_create_from_group(group, "same", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm));
    try_out(comm, NULL, "session");
  }
  MPI_Group_free(&group);
  CALL(MPI_Session_finalize(&session));
}
#endif

int main(void) {
  begin(3, MPI_THREAD_SINGLE);
  Object self = {text("@self_%d", rank), 1, "", 0, MPI_COMM_SELF};
  for (round_number = 0; round_number < 2; round_number++) {
    barrier(&self);
    duplicates(&self, text("self_%d", rank));
    duplicates(&world, "world");
    subsets();
    topologies();
    intercommunicators();
  }
#if HAS_MPI4_CALLS
  from_session();
#endif
  return end();
}
