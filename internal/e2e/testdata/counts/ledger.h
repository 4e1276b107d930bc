// Each program books beside every MPI call what docs/counting.md says of it. The entries go to a file for each
// process, in the working directory, because launchers cut and mix the lines that ranks print:
//
//   function NAME CALLS SENT RECEIVED
//   message FROM TO COUNT BYTES
#ifndef LEDGER_H
#define LEDGER_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 50000000
#define MPICH_4
#endif
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40100000
#define MPICH_4_0
// gcc takes its MPI_STATUSES_IGNORE for an array that is too short.
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

// Open MPI 5 calls itself MPI 3.1, yet has most of MPI 4 apart from large counts.
#define HAS_MPI4_CALLS (MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5)
#define HAS_MPI41_CALLS (MPI_VERSION * 10 + MPI_SUBVERSION >= 41)

#ifdef LARGE_COUNTS
#define WIDE(function) function##_c
typedef MPI_Count Count;
typedef MPI_Aint Displacement;
#else
#define WIDE(function) function
typedef int Count;
typedef int Displacement;
#endif

enum { INT = sizeof(int), DOUBLE = sizeof(double), CAPACITY = 256 };

static FILE *ledger;
static int rank;  // in the world

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)

static inline void check(int holds, const char *condition, const char *file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: rank %d: not true: %.200s\n", file, line, rank, condition);
  _Exit(1);
}

__attribute__((constructor)) static void open_ledger(void) {
  char name[] = "ledger.XXXXXX";
  ledger = fdopen(mkstemp(name), "w");
  CHECK(ledger != NULL);
}

// The call is a function's name, with or without arguments.
static inline void book(const char *call, long calls, long sent, long received) {
  fprintf(ledger, "function %.*s %ld %ld %ld\n", (int)strcspn(call, " ("), call, calls, sent, received);
}

static inline void book_messages(int to, long count, long bytes) {
  fprintf(ledger, "message %d %d %ld %ld\n", rank, to, count, bytes);
}

#define TEXT(call) #call
#define UNCOUNTED(call) CHECK((call) == MPI_SUCCESS)

// These make a call that must succeed, and book it.
#define BYTES(sent, received, call) (UNCOUNTED(call), book(TEXT(call), 1, sent, received))
#define COUNT(call) BYTES(0, 0, call)
#define RECEIVE(bytes, call) BYTES(0, bytes, call)
#define EXCHANGE(to, sent, received, call) (BYTES(sent, received, call), book_messages(to, 1, sent))
#define SEND(to, bytes, call) EXCHANGE(to, bytes, 0, call)

// Repeats a call until done is true, and books as many calls as that took.
#define POLL(done, call)           \
  do {                             \
    long polls = 0;                \
    do {                           \
      UNCOUNTED(call);             \
      polls++;                     \
    } while (!(done));             \
    book(TEXT(call), polls, 0, 0); \
  } while (0)

static inline void join_world(int ranks) {
  int size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  CHECK(size == ranks);
}

static inline void start(int ranks) {
  COUNT(MPI_Init(NULL, NULL));
  join_world(ranks);
}

static inline void start_with_threads(int ranks, int level) {
  int provided;
  COUNT(MPI_Init_thread(NULL, NULL, level, &provided));
  CHECK(provided >= level);
  join_world(ranks);
}

static inline int finish(void) {
  COUNT(MPI_Finalize());
  return 0;
}

// Every payload is a sequence that tells its seed, so that a receiver can check whose it is.
static inline int *fill(int *data, int n, int seed) {
  for (int i = 0; i < n; i++) data[i] = 1000 * (seed + 1) + i;
  return data;
}

// Also wipes the data, so that it cannot pass the next check too.
static inline int holds(int *data, int n, int seed) {
  for (int i = 0; i < n; i++) {
    if (data[i] != 1000 * (seed + 1) + i) return 0;
    data[i] = 0;
  }
  return 1;
}

static inline int ints_in(const MPI_Status *status) {
  int count;
  MPI_Get_count(status, MPI_INT, &count);
  return count;
}

static inline MPI_Datatype contiguous_ints(int n) {
  MPI_Datatype type;
  MPI_Type_contiguous(n, MPI_INT, &type);
  MPI_Type_commit(&type);
  return type;
}

// Its extent is nearly twice its size.
static inline MPI_Datatype every_other_int(int n) {
  MPI_Datatype type;
  MPI_Type_vector(n, 1, 2, MPI_INT, &type);
  MPI_Type_commit(&type);
  return type;
}

#endif
