// Lets one line stand for a collective's blocking, nonblocking and persistent forms.
#ifndef COLLECTIVE_H
#define COLLECTIVE_H

#include "ledger.h"

#ifdef LARGE_COUNTS
#define MPI_Barrier_c MPI_Barrier
#define MPI_Ibarrier_c MPI_Ibarrier
#define MPI_Barrier_init_c MPI_Barrier_init
#endif

enum { BLOCKING, NONBLOCKING, PERSISTENT, MAX_PEERS = 4 };

#if HAS_MPI4_CALLS
enum { FORMS = 3 };
#define INITIALIZE(call) COUNT(call)
#else
enum { FORMS = 2 };
#define INITIALIZE(call) abort()
#endif

static int form, out[CAPACITY], in[CAPACITY];
static int in_place;  // such a call overwrites its input, so it cannot be started twice

static inline int can_restart(const char *collective) {
#ifdef MPICH_4  // Its scatter, which the second uses between two groups, fails when started again.
  if (!strcmp(collective, "MPI_Scatter") || !strcmp(collective, "MPI_Reduce_scatter_block")) return 0;
#endif
  (void)collective;
  return !in_place;
}

static inline void start_and_free(MPI_Request *request, int twice, long sent, long received) {
  BYTES(sent, received, MPI_Start(request));
  COUNT(MPI_Wait(request, MPI_STATUS_IGNORE));
  if (twice) {
    BYTES(sent, received, MPI_Startall(1, request));
    COUNT(MPI_Wait(request, MPI_STATUS_IGNORE));
  }
  COUNT(MPI_Request_free(request));
}

// Calls the collective in the current form. What it sends and receives is given in ints.
#define COLLECTIVE(sent, received, blocking, nonblocking, ...)                      \
  do {                                                                              \
    MPI_Request request;                                                            \
    long bytes_sent = INT * (sent), bytes_received = INT * (received);              \
    if (form == BLOCKING) {                                                         \
      BYTES(bytes_sent, bytes_received, WIDE(blocking)(__VA_ARGS__));               \
    } else if (form == NONBLOCKING) {                                               \
      BYTES(bytes_sent, bytes_received, WIDE(nonblocking)(__VA_ARGS__, &request));  \
      COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));                                 \
    } else {                                                                        \
      INITIALIZE(WIDE(blocking##_init)(__VA_ARGS__, MPI_INFO_NULL, &request));      \
      start_and_free(&request, can_restart(#blocking), bytes_sent, bytes_received); \
    }                                                                               \
  } while (0)

// The arguments of a v or w form, one block for each peer. There are gaps between the blocks.
typedef struct {
  int peers, total;
  Count counts[MAX_PEERS];
  Displacement offsets[MAX_PEERS];
  // The same blocks for a w form: some as ints, some as one element of a derived type.
  Count typed_counts[MAX_PEERS];
  Displacement byte_offsets[MAX_PEERS];
  MPI_Aint addresses[MAX_PEERS];
  MPI_Datatype types[MAX_PEERS];
} Blocks;

enum { STRIDE = CAPACITY / MAX_PEERS };

static inline MPI_Datatype type_of_ints(int n) {
  static MPI_Datatype types[STRIDE];
  if (!types[n]) types[n] = contiguous_ints(n);
  return types[n];
}

static inline void add_block(Blocks *blocks, int n) {
  int i = blocks->peers++;
  blocks->total += n;
  blocks->counts[i] = n;
  blocks->offsets[i] = i * STRIDE;
  blocks->typed_counts[i] = i % 2 ? 1 : n;
  blocks->types[i] = i % 2 ? type_of_ints(n) : MPI_INT;
  blocks->byte_offsets[i] = blocks->addresses[i] = i * STRIDE * INT;
}

// Blocks of first, first + step, ... ints.
static inline Blocks growing_blocks(int peers, int first, int step) {
  Blocks blocks = {0};
  for (int i = 0; i < peers; i++) add_block(&blocks, first + i * step);
  return blocks;
}

// The seed of the data that one rank has for another.
static inline int route(int from, int to) { return 10 * from + to; }

// Whether the data is the sum, from an offset on, of the sequences with seeds 0 to ranks - 1.
static inline int holds_sum(int *data, int n, int offset, int ranks) {
  for (int i = 0; i < n; i++) {
    if (data[i] != 1000 * ranks * (ranks + 1) / 2 + ranks * (offset + i)) return 0;
    data[i] = 0;
  }
  return 1;
}

#endif
