// Every collective on an intracommunicator, on four ranks: in all forms, with separate buffers and in place.
#include <stdint.h>

#include "collective.h"

static MPI_Comm comm;
static int me, size, root;

// What is passed where the standard says that an argument is ignored.
enum { IGNORED_COUNT = 12345 };
static MPI_Datatype ignored_type;
static void *ignored_array;

// One side of a call whose blocks are all alike.
typedef struct {
  void *buffer;
  int count;
  MPI_Datatype type;
} Side;

static Side ignored(void *buffer) { return (Side){buffer, IGNORED_COUNT, ignored_type}; }
static Side ints(int *buffer, int n) { return (Side){buffer, n, MPI_INT}; }
static Side one_element(int *buffer, int n) { return (Side){buffer, 1, type_of_ints(n)}; }

#define SIDE(side) side.buffer, side.count, side.type

// The arguments of a v form that only the root must give.
#define AT_ROOT(buffer, blocks)                                                                                        \
  me == root ? buffer : NULL, me == root ? blocks.counts : ignored_array, me == root ? blocks.offsets : ignored_array, \
      me == root ? MPI_INT : ignored_type

static void broadcast(void) {
  COLLECTIVE(0, 0, MPI_Barrier, MPI_Ibarrier, comm);
  if (me == root) fill(in, 7, root);
  COLLECTIVE(me == root ? 7 : 0, me == root ? 0 : 7, MPI_Bcast, MPI_Ibcast, in, 7, MPI_INT, root, comm);
  CHECK(holds(in, 7, root));
}

// This rank's block of a gather: in place it already lies where it belongs.
static Side contribution(int is_in_place, int n, int offset) {
  if (!is_in_place) return one_element(fill(out, n, me), n);
  fill(in + offset, n, me);
  return ignored(MPI_IN_PLACE);
}

static void gathers(void) {
  Side send = contribution(in_place && me == root, 3, 3 * me), receive = me == root ? ints(in, 3) : ignored(NULL);
  COLLECTIVE(3, me == root ? 3 * size : 0, MPI_Gather, MPI_Igather, SIDE(send), SIDE(receive), root, comm);
  for (int i = 0; me == root && i < size; i++) CHECK(holds(in + 3 * i, 3, i));

  Blocks all = growing_blocks(size, 2, 3);
  int n = all.counts[me];
  send = contribution(in_place && me == root, n, me * STRIDE);
  COLLECTIVE(n, me == root ? all.total : 0, MPI_Gatherv, MPI_Igatherv, SIDE(send), AT_ROOT(in, all), root, comm);
  for (int i = 0; me == root && i < size; i++) CHECK(holds(in + i * STRIDE, all.counts[i], i));

  send = contribution(in_place, 5, 5 * me);
  COLLECTIVE(5, 5 * size, MPI_Allgather, MPI_Iallgather, SIDE(send), in, 5, MPI_INT, comm);
  for (int i = 0; i < size; i++) CHECK(holds(in + 5 * i, 5, i));

  send = contribution(in_place, n, me * STRIDE);
  // Open MPI hangs if the ranks' send types differ in size.
  if (!in_place) send = ints(out, n);
  COLLECTIVE(n, all.total, MPI_Allgatherv, MPI_Iallgatherv, SIDE(send), in, all.counts, all.offsets, MPI_INT, comm);
  for (int i = 0; i < size; i++) CHECK(holds(in + i * STRIDE, all.counts[i], i));
}

static void scatters(void) {
  int stays = in_place && me == root;
  for (int i = 0; i < size; i++) fill(out + 6 * i, 6, i);
  Side send = me == root ? one_element(out, 6) : ignored(NULL), receive = stays ? ignored(MPI_IN_PLACE) : ints(in, 6);
  COLLECTIVE(me == root ? 6 * size : 0, 6, MPI_Scatter, MPI_Iscatter, SIDE(send), SIDE(receive), root, comm);
  CHECK(stays || holds(in, 6, me));

  Blocks all = growing_blocks(size, 1, 4);
  int n = all.counts[me];
  for (int i = 0; i < size; i++) fill(out + i * STRIDE, all.counts[i], i);
  receive = stays ? ignored(MPI_IN_PLACE) : one_element(in, n);
  COLLECTIVE(me == root ? all.total : 0, n, MPI_Scatterv, MPI_Iscatterv, AT_ROOT(out, all), SIDE(receive), root, comm);
  CHECK(stays || holds(in, n, me));
}

static void fill_for_all(const Blocks *blocks) {
  for (int i = 0; i < size; i++) fill((in_place ? in : out) + i * STRIDE, blocks->counts[i], route(me, i));
}

static void check_from_all(const Blocks *blocks) {
  for (int i = 0; i < size; i++) CHECK(holds(in + i * STRIDE, blocks->counts[i], route(i, me)));
}

static void all_to_alls(void) {
  for (int i = 0; i < size; i++) fill((in_place ? in : out) + 4 * i, 4, route(me, i));
  Side send = in_place ? ignored(MPI_IN_PLACE) : one_element(out, 4);
  COLLECTIVE(4 * size, 4 * size, MPI_Alltoall, MPI_Ialltoall, SIDE(send), in, 4, MPI_INT, comm);
  for (int i = 0; i < size; i++) CHECK(holds(in + 4 * i, 4, route(i, me)));

  if (in_place) {
    Blocks both = growing_blocks(size, 1 + me, 1);
    fill_for_all(&both);
    COLLECTIVE(both.total, both.total, MPI_Alltoallv, MPI_Ialltoallv, MPI_IN_PLACE, ignored_array, ignored_array,
               ignored_type, in, both.counts, both.offsets, MPI_INT, comm);
    check_from_all(&both);
#ifdef MPICH_4_0  // Its nonblocking forms mix up the types when in place.
    for (int i = 0; i < size; i++) both.types[i] = MPI_INT, both.typed_counts[i] = both.counts[i];
#endif
    fill_for_all(&both);
    COLLECTIVE(both.total, both.total, MPI_Alltoallw, MPI_Ialltoallw, MPI_IN_PLACE, ignored_array, ignored_array,
               ignored_array, in, both.typed_counts, both.byte_offsets, both.types, comm);
    check_from_all(&both);
    return;
  }
  // Rank a has 3 a + b ints for rank b.
  Blocks to = growing_blocks(size, 3 * me, 1), from = growing_blocks(size, me, 3);
  fill_for_all(&to);
  COLLECTIVE(to.total, from.total, MPI_Alltoallv, MPI_Ialltoallv, out, to.counts, to.offsets, MPI_INT, in, from.counts,
             from.offsets, MPI_INT, comm);
  check_from_all(&from);
  COLLECTIVE(to.total, from.total, MPI_Alltoallw, MPI_Ialltoallw, out, to.typed_counts, to.byte_offsets, to.types, in,
             from.typed_counts, from.byte_offsets, from.types, comm);
  check_from_all(&from);
}

static void *operand(int is_in_place, int n) {
  fill(is_in_place ? in : out, n, me);
  return is_in_place ? MPI_IN_PLACE : out;
}

static void reductions(void) {
  void *send = operand(in_place && me == root, 9);
  COLLECTIVE(9, me == root ? 9 : 0, MPI_Reduce, MPI_Ireduce, send, me == root ? in : NULL, 9, MPI_INT, MPI_SUM, root,
             comm);
  CHECK(me != root || holds_sum(in, 9, 0, size));

  send = operand(in_place, 11);
  COLLECTIVE(11, 11, MPI_Allreduce, MPI_Iallreduce, send, in, 11, MPI_INT, MPI_SUM, comm);
  CHECK(holds_sum(in, 11, 0, size));

  send = operand(in_place, 13);
  COLLECTIVE(13, 13, MPI_Scan, MPI_Iscan, send, in, 13, MPI_INT, MPI_SUM, comm);
  CHECK(holds_sum(in, 13, 0, me + 1));

  send = operand(in_place, 17);
  COLLECTIVE(17, me == 0 ? 0 : 17, MPI_Exscan, MPI_Iexscan, send, in, 17, MPI_INT, MPI_SUM, comm);
  CHECK(me == 0 || holds_sum(in, 17, 0, me));

  send = operand(in_place, 2 * size);
  COLLECTIVE(2 * size, 2, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, send, in, 2, MPI_INT, MPI_SUM, comm);
  CHECK(holds_sum(in, 2, 2 * me, size));

  Blocks all = growing_blocks(size, 1, 2);
  send = operand(in_place, all.total);
  COLLECTIVE(all.total, 1 + 2 * me, MPI_Reduce_scatter, MPI_Ireduce_scatter, send, in, all.counts, MPI_INT, MPI_SUM,
             comm);
  CHECK(holds_sum(in, 1 + 2 * me, me * me, size));
}

// Open MPI's nonblocking forms look at an ignored type unless it is null, as does MPICH's layer for the standard ABI.
static int tolerates_garbage(void) {
#if defined(MPI_ABI)
  return 0;
#elif defined(OPEN_MPI)
  return form == BLOCKING;
#else
  return 1;
#endif
}

static void all_collectives(MPI_Comm on, int with_garbage) {
  comm = on;
  MPI_Comm_rank(comm, &me);
  MPI_Comm_size(comm, &size);
  root = size - 1;
  for (form = 0; form < FORMS; form++) {
    int garbage = with_garbage && tolerates_garbage();
    ignored_type = garbage ? (MPI_Datatype)(intptr_t)0x5a5a5a58 : MPI_DATATYPE_NULL;
    ignored_array = garbage ? (void *)8 : NULL;
    for (in_place = 0; in_place < 2; in_place++) {
      broadcast();
      gathers();
      scatters();
      all_to_alls();
      reductions();
    }
  }
}

int main(void) {
  MPI_Comm part;
  start(4);
  all_collectives(MPI_COMM_WORLD, 0);
  // World ranks 3, 1 and 0 in that order, and rank 2 alone.
  COUNT(MPI_Comm_split(MPI_COMM_WORLD, rank == 2, -rank, &part));
  all_collectives(part, 1);
  COUNT(MPI_Comm_free(&part));
  return finish();
}
