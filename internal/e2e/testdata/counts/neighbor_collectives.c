// Neighbourhood collectives in all forms, on four ranks and every kind of topology.
#include "collective.h"

enum { NONE = MPI_PROC_NULL };

typedef struct {
  int count, ranks[MAX_PEERS];
} Neighbors;

static int present(const Neighbors *neighbors) {
  int count = 0;
  for (int i = 0; i < neighbors->count; i++) count += neighbors->ranks[i] != NONE;
  return count;
}

// A block of base + step * r ints for each neighbour r. A missing neighbour has a block too, but not in the total.
static Blocks blocks_of(const Neighbors *neighbors, int base, int step) {
  Blocks blocks = {0};
  for (int i = 0; i < neighbors->count; i++) {
    add_block(&blocks, neighbors->ranks[i] == NONE ? 23 : base + step * neighbors->ranks[i]);
  }
  blocks.total -= 23 * (neighbors->count - present(neighbors));
  return blocks;
}

static void check_blocks(const Neighbors *sources, const Blocks *blocks) {
  for (int i = 0; i < sources->count; i++) {
    CHECK(sources->ranks[i] == NONE || holds(in + i * STRIDE, blocks->counts[i], sources->ranks[i]));
  }
}

static void check_even_blocks(const Neighbors *sources, int n) {
  for (int i = 0; i < sources->count; i++) CHECK(sources->ranks[i] == NONE || holds(in + i * n, n, sources->ranks[i]));
}

static void gathers(MPI_Comm comm, const Neighbors *sources, int has_destination) {
  fill(out, CAPACITY, rank);
  COLLECTIVE(has_destination ? 5 : 0, 5 * present(sources), MPI_Neighbor_allgather, MPI_Ineighbor_allgather, out, 1,
             type_of_ints(5), in, 5, MPI_INT, comm);
  check_even_blocks(sources, 5);

  Blocks from = blocks_of(sources, 2, 3);
  int n = 2 + 3 * rank;
  COLLECTIVE(has_destination ? n : 0, from.total, MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, out, n, MPI_INT,
             in, from.counts, from.offsets, MPI_INT, comm);
  check_blocks(sources, &from);
}

static void all_to_alls(MPI_Comm comm, const Neighbors *sources, const Neighbors *destinations) {
  for (int i = 0; i < destinations->count; i++) fill(out + 7 * i, 7, rank);
  COLLECTIVE(7 * present(destinations), 7 * present(sources), MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, out, 1,
             type_of_ints(7), in, 7, MPI_INT, comm);
  check_even_blocks(sources, 7);

  // Rank a has 1 + 4 a + b ints for rank b.
  Blocks to = blocks_of(destinations, 1 + 4 * rank, 1), from = blocks_of(sources, 1 + rank, 4);
  for (int i = 0; i < destinations->count; i++) fill(out + i * STRIDE, to.counts[i], rank);
  COLLECTIVE(to.total, from.total, MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, out, to.counts, to.offsets, MPI_INT,
             in, from.counts, from.offsets, MPI_INT, comm);
  check_blocks(sources, &from);
#ifdef MPICH_4_0  // It loses data when a rank has more sources than destinations.
  if (sources != destinations) return;
#endif
  COLLECTIVE(to.total, from.total, MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, out, to.typed_counts, to.addresses,
             to.types, in, from.typed_counts, from.addresses, from.types, comm);
  check_blocks(sources, &from);
}

static void exchange_and_free(MPI_Comm comm, const Neighbors *sources, const Neighbors *destinations) {
  for (form = 0; form < FORMS; form++) {
    gathers(comm, sources, present(destinations) > 0);
    all_to_alls(comm, sources, destinations);
  }
  COUNT(MPI_Comm_free(&comm));
}

static void cartesian(MPI_Comm parent, int dimensions, const int *sizes, const int *periodic, Neighbors neighbors) {
  MPI_Comm comm;
  COUNT(MPI_Cart_create(parent, dimensions, sizes, periodic, 0, &comm));
  exchange_and_free(comm, &neighbors, &neighbors);
}

static void grids(void) {
  const Neighbors square[] = {
      {4, {NONE, 2, NONE, 1}}, {4, {NONE, 3, 0, NONE}}, {4, {0, NONE, NONE, 3}}, {4, {1, NONE, 2, NONE}}};
  cartesian(MPI_COMM_WORLD, 2, (int[]){2, 2}, (int[]){0, 0}, square[rank]);
  const Neighbors ring = {4, {(rank + 3) % 4, (rank + 1) % 4, NONE, NONE}};
  cartesian(MPI_COMM_WORLD, 2, (int[]){4, 1}, (int[]){1, 0}, ring);
  cartesian(MPI_COMM_SELF, 1, (int[]){1}, (int[]){0}, (Neighbors){2, {NONE, NONE}});
}

// Rank 1 is joined to 0 and 3. Rank 2 has no neighbour.
static void graph(void) {
  const Neighbors neighbors[] = {{1, {1}}, {2, {3, 0}}, {0, {0}}, {1, {1}}};
  MPI_Comm comm;
  COUNT(MPI_Graph_create(MPI_COMM_WORLD, 4, (int[]){1, 3, 3, 4}, (int[]){1, 3, 0, 1}, 0, &comm));
  exchange_and_free(comm, &neighbors[rank], &neighbors[rank]);
}

// Rank 0 only sends and rank 3 only receives.
static void distributed_graph(void) {
  const Neighbors sources[] = {{0, {0}}, {1, {0}}, {2, {1, 0}}, {2, {0, 2}}};
  const Neighbors destinations[] = {{3, {3, 1, 2}}, {1, {2}}, {1, {3}}, {0, {0}}};
  const int weights[] = {1, 1, 1};
  MPI_Comm comm;
  COUNT(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, sources[rank].count, sources[rank].ranks, weights,
                                       destinations[rank].count, destinations[rank].ranks, weights, MPI_INFO_NULL, 0,
                                       &comm));
  exchange_and_free(comm, &sources[rank], &destinations[rank]);
}

int main(void) {
  start(4);
  grids();
  graph();
  distributed_graph();
  return finish();
}
