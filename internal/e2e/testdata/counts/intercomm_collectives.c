// Every collective on an intercommunicator, in all forms. World rank 1 is one group; 3, 2 and 0 are the other.
#include "collective.h"

static MPI_Comm comm;
static int me, local, remote;

static void as_root(void) {
  Blocks all = growing_blocks(remote, 2, 3);
  COLLECTIVE(7, 0, MPI_Bcast, MPI_Ibcast, fill(out, 7, 0), 7, MPI_INT, MPI_ROOT, comm);

  COLLECTIVE(0, 3 * remote, MPI_Gather, MPI_Igather, NULL, 99, MPI_DATATYPE_NULL, in, 3, MPI_INT, MPI_ROOT, comm);
  for (int i = 0; i < remote; i++) CHECK(holds(in + 3 * i, 3, i));
  COLLECTIVE(0, all.total, MPI_Gatherv, MPI_Igatherv, NULL, 99, MPI_DATATYPE_NULL, in, all.counts, all.offsets, MPI_INT,
             MPI_ROOT, comm);
  for (int i = 0; i < remote; i++) CHECK(holds(in + i * STRIDE, all.counts[i], i));

  for (int i = 0; i < remote; i++) fill(out + 6 * i, 6, i);
  COLLECTIVE(6 * remote, 0, MPI_Scatter, MPI_Iscatter, out, 6, MPI_INT, NULL, 99, MPI_DATATYPE_NULL, MPI_ROOT, comm);
  for (int i = 0; i < remote; i++) fill(out + i * STRIDE, all.counts[i], i);
  COLLECTIVE(all.total, 0, MPI_Scatterv, MPI_Iscatterv, out, all.counts, all.offsets, MPI_INT, NULL, 99,
             MPI_DATATYPE_NULL, MPI_ROOT, comm);

  // MPICH 4.0 refuses a null send buffer, though it is ignored.
  COLLECTIVE(0, 9, MPI_Reduce, MPI_Ireduce, out, in, 9, MPI_INT, MPI_SUM, MPI_ROOT, comm);
  CHECK(holds_sum(in, 9, 0, remote));
}

// The other ranks of the root's group pass arguments that would give bytes if they were believed.
static void beside_root(void) {
  const int nobody = MPI_PROC_NULL;
  COLLECTIVE(0, 0, MPI_Bcast, MPI_Ibcast, in, 7, MPI_INT, nobody, comm);
  COLLECTIVE(0, 0, MPI_Gather, MPI_Igather, out, 3, MPI_INT, in, 3, MPI_INT, nobody, comm);
  COLLECTIVE(0, 0, MPI_Gatherv, MPI_Igatherv, out, 3, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, nobody, comm);
  COLLECTIVE(0, 0, MPI_Scatter, MPI_Iscatter, out, 6, MPI_INT, in, 6, MPI_INT, nobody, comm);
  COLLECTIVE(0, 0, MPI_Scatterv, MPI_Iscatterv, NULL, NULL, NULL, MPI_DATATYPE_NULL, in, 6, MPI_INT, nobody, comm);
  COLLECTIVE(0, 0, MPI_Reduce, MPI_Ireduce, out, in, 9, MPI_INT, MPI_SUM, nobody, comm);
}

static void facing_root(int root) {
  int n = 2 + 3 * me;
  fill(out, CAPACITY, me);
  COLLECTIVE(0, 7, MPI_Bcast, MPI_Ibcast, in, 7, MPI_INT, root, comm);
  CHECK(holds(in, 7, 0));
  COLLECTIVE(3, 0, MPI_Gather, MPI_Igather, out, 3, MPI_INT, NULL, 99, MPI_DATATYPE_NULL, root, comm);
  COLLECTIVE(n, 0, MPI_Gatherv, MPI_Igatherv, out, n, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, root, comm);
  COLLECTIVE(0, 6, MPI_Scatter, MPI_Iscatter, NULL, 99, MPI_DATATYPE_NULL, in, 6, MPI_INT, root, comm);
  CHECK(holds(in, 6, me));
  COLLECTIVE(0, n, MPI_Scatterv, MPI_Iscatterv, NULL, NULL, NULL, MPI_DATATYPE_NULL, in, n, MPI_INT, root, comm);
  CHECK(holds(in, n, me));
  COLLECTIVE(9, 0, MPI_Reduce, MPI_Ireduce, out, NULL, 9, MPI_INT, MPI_SUM, root, comm);
}

// The root is rank 0 or rank 2 of its group, which tells the groups apart by their size.
static void rooted(int size_of_roots_group) {
  int root = size_of_roots_group - 1;
  if (local != size_of_roots_group) {
    facing_root(root);
  } else if (me == root) {
    as_root();
  } else {
    beside_root();
  }
}

// The two groups send blocks of different lengths.
static void unrooted(void) {
  int ours = 4 + local, theirs = 4 + remote;
  COLLECTIVE(0, 0, MPI_Barrier, MPI_Ibarrier, comm);
  fill(out, CAPACITY, me);
  COLLECTIVE(ours, theirs * remote, MPI_Allgather, MPI_Iallgather, out, ours, MPI_INT, in, theirs, MPI_INT, comm);
  for (int i = 0; i < remote; i++) CHECK(holds(in + i * theirs, theirs, i));

  Blocks all = growing_blocks(remote, theirs, 2);
  COLLECTIVE(ours + 2 * me, all.total, MPI_Allgatherv, MPI_Iallgatherv, out, ours + 2 * me, MPI_INT, in, all.counts,
             all.offsets, MPI_INT, comm);
  for (int i = 0; i < remote; i++) CHECK(holds(in + i * STRIDE, all.counts[i], i));

  for (int i = 0; i < remote; i++) fill(out + i * ours, ours, route(me, i));
  COLLECTIVE(ours * remote, theirs * remote, MPI_Alltoall, MPI_Ialltoall, out, ours, MPI_INT, in, theirs, MPI_INT,
             comm);
  for (int i = 0; i < remote; i++) CHECK(holds(in + i * theirs, theirs, route(i, me)));

  Blocks to = growing_blocks(remote, ours + 3 * me, 1), from = growing_blocks(remote, theirs + me, 3);
  for (int i = 0; i < remote; i++) fill(out + i * STRIDE, to.counts[i], route(me, i));
  COLLECTIVE(to.total, from.total, MPI_Alltoallv, MPI_Ialltoallv, out, to.counts, to.offsets, MPI_INT, in, from.counts,
             from.offsets, MPI_INT, comm);
  for (int i = 0; i < remote; i++) CHECK(holds(in + i * STRIDE, from.counts[i], route(i, me)));
  COLLECTIVE(to.total, from.total, MPI_Alltoallw, MPI_Ialltoallw, out, to.typed_counts, to.byte_offsets, to.types, in,
             from.typed_counts, from.byte_offsets, from.types, comm);
  for (int i = 0; i < remote; i++) CHECK(holds(in + i * STRIDE, from.counts[i], route(i, me)));
}

// Both groups reduce 12 ints, and each divides the other's result among its own ranks.
static void reductions(void) {
  fill(out, 12, me);
  COLLECTIVE(12, 12, MPI_Allreduce, MPI_Iallreduce, out, in, 12, MPI_INT, MPI_SUM, comm);
  CHECK(holds_sum(in, 12, 0, remote));

  int n = 12 / local;
  COLLECTIVE(12, n, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, out, in, n, MPI_INT, MPI_SUM, comm);
  CHECK(holds_sum(in, n, n * me, remote));

  Blocks all = local == 1 ? growing_blocks(1, 12, 0) : growing_blocks(3, 2, 2);
  COLLECTIVE(12, all.counts[me], MPI_Reduce_scatter, MPI_Ireduce_scatter, out, in, all.counts, MPI_INT, MPI_SUM, comm);
  CHECK(holds_sum(in, all.counts[me], me * (me + 1), remote));
}

int main(void) {
  MPI_Comm side;
  start(4);
  COUNT(MPI_Comm_split(MPI_COMM_WORLD, rank == 1, -rank, &side));
  COUNT(MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 1 ? 3 : 1, 0, &comm));
  MPI_Comm_rank(comm, &me);
  MPI_Comm_size(comm, &local);
  MPI_Comm_remote_size(comm, &remote);
  for (form = 0; form < FORMS; form++) {
    rooted(1);
    rooted(3);
    unrooted();
    reductions();
  }
  COUNT(MPI_Comm_free(&comm));
  COUNT(MPI_Comm_free(&side));
  return finish();
}
