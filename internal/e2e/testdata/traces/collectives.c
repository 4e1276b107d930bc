// Roots and instances, on three ranks.
#include "expect.h"

static int out[CAPACITY], in[CAPACITY];

// The root is `root` on the communicator, and `world_root` in the world.
static void rooted(Object *on, int root, int world_root) {
  MPI_Request request;
  int is_root = rank == world_root;
  CALL(MPI_Bcast(out, 5, MPI_INT, root, on->comm));
  expect_collective(on, is_root * 5 * INT, !is_root * 5 * INT, text("root=%d", world_root));
  CALL(MPI_Igather(out, 2, MPI_INT, in, 2, MPI_INT, root, on->comm, &request));
  expect_collective(on, 2 * INT, is_root * on->size * 2 * INT, text("root=%d request=g", world_root));
  CALL(MPI_Wait(&request, IGNORE));
  expect("complete request=g");
}

// Each communicator counts for itself, so the ranks may interleave two as they like.
static void interleaved(Object *a, Object *b) {
  MPI_Request requests[2];
  for (int i = 0; i < 2; i++) {
    Object *on = (i + rank) % 2 ? a : b;
    CALL(MPI_Iallreduce(out, in + 10 * i, 3, MPI_INT, MPI_SUM, on->comm, &requests[i]));
    expect_collective(on, 3 * INT, 3 * INT, text("request=%d", i));
  }
  for (int i = 1; i >= 0; i--) {
    CALL(MPI_Wait(&requests[i], IGNORE));
    expect("complete request=%d", i);
  }
}

// Rank 2, which passes MPI_PROC_NULL, cannot know the root.
static void across(Object *inter) {
  CALL(MPI_Bcast(out, 4, MPI_INT, rank == 0 ? MPI_ROOT : 0, inter->comm));
  expect_collective(inter, (rank == 0) * 4 * INT, (rank != 0) * 4 * INT, "root=0");
  CALL(MPI_Reduce(out, in, 6, MPI_INT, MPI_SUM, rank == 0 ? 1 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL, inter->comm));
  expect_collective(inter, (rank == 0) * 6 * INT, (rank == 1) * 6 * INT, rank == 2 ? "" : "root=1");
}

#if HAS_MPI4_CALLS
static void persistent(Object *reversed) {
  MPI_Request request;
  int number = reversed->collectives;
  CALL(MPI_Bcast_init(out, 7, MPI_INT, 0, reversed->comm, MPI_INFO_NULL, &request));
  expect_collective(reversed, 0, 0, "root=2");
  for (int round = 1; round <= 3; round++) {
    CALL(MPI_Start(&request));
    expect("collective object=%s number=%d start=%d size=3 root=2 sent=%d received=%d request=p", reversed->label,
           number, round, (rank == 2) * 7 * INT, (rank != 2) * 7 * INT);
    CALL(MPI_Wait(&request, IGNORE));
    expect("complete request=p");
    barrier(reversed);
  }
  CALL(MPI_Request_free(&request));
}
#endif

int main(void) {
  begin(3, MPI_THREAD_SINGLE);
  rooted(&world, 1, 1);
  Object reversed = split(&world, 0, -rank, "reversed");
  rooted(&reversed, 0, 2);
  Object parity = split(&world, rank % 2, rank, "parity");
  rooted(&parity, rank == 1 ? 0 : 1, rank == 1 ? 1 : 2);
  interleaved(&world, &reversed);
  Object inter = make_intercomm("inter");
  across(&inter);
#if HAS_MPI4_CALLS
  persistent(&reversed);
#endif
  return end();
}
