// Each program writes down after every MPI call the events that docs/dump.md says it has, apart from `enter` and
// `leave`. They go to the file expected.RANK in the working directory:
//
//   THREAD CALL KIND KEY=VALUE...
//
// A program cannot know the numbers of objects and requests, so it labels them. An object's label begins with @ and
// means the same on all ranks. A request's label is free again once the request has ended.
#ifndef EXPECT_H
#define EXPECT_H

#include <stdarg.h>
#include <time.h>

#include "../counts/ledger.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static FILE *expected;
static __thread const char *latest_call;
static __thread int thread_number;

// These make a call, to which the events that are expected next belong.
#define CALL(call) (UNCOUNTED(call), latest_call = TEXT(call))
#define FAIL(call) (CHECK((call) != MPI_SUCCESS), latest_call = TEXT(call))
#define UNTIL(done, call) \
  do CALL(call);          \
  while (!(done))

__attribute__((format(printf, 1, 2))) static inline void expect(const char *format, ...) {
  if (!expected) {
    char name[32];
    snprintf(name, sizeof name, "expected.%d", rank);
    CHECK((expected = fopen(name, "w")) != NULL);
  }
  va_list values;
  va_start(values, format);
  fprintf(expected, "%d %.*s ", thread_number, (int)strcspn(latest_call, " ("), latest_call);
  vfprintf(expected, format, values);
  fputc('\n', expected);
  va_end(values);
}

// Formats a text that is never freed.
__attribute__((format(printf, 1, 2))) static inline const char *text(const char *format, ...) {
  enum { LONGEST = 200 };
  char *result = malloc(LONGEST);
  va_list values;
  va_start(values, format);
  vsnprintf(result, LONGEST, format, values);
  va_end(values);
  return result;
}

// A communicator, window or file.
typedef struct {
  const char *label;
  int size;
  const char *flags;
  int collectives;  // so far
  MPI_Comm comm;
} Object;

static Object world = {.label = "world", .flags = ""};

static inline void expect_collective(Object *on, int sent, int received, const char *more) {
  expect("collective object=%s number=%d size=%d sent=%d received=%d %s %s", on->label, on->collectives++, on->size,
         sent, received, on->flags, more);
}

static inline void expect_joint(Object *on) { expect_collective(on, 0, 0, ""); }

static inline void expect_free(Object *object) {
  expect_joint(object);
  expect("free object=%s", object->label);
}

// In these programs, world rank 0 is in the first group of every intercommunicator, and alone.
static inline Object expect_comm(MPI_Comm comm, const Object *parent, const char *label) {
  int member, size, inter, remote = 0;
  MPI_Comm_rank(comm, &member);
  MPI_Comm_size(comm, &size);
  MPI_Comm_test_inter(comm, &inter);
  if (inter) MPI_Comm_remote_size(comm, &remote);
  Object made = {label, size + remote, !inter ? "" : rank ? "flags=inter,second_group" : "flags=inter", 0, comm};
  expect("create op=comm object=%s member=%d size=%d %s %s", label, member, made.size, made.flags,
         parent ? text("parent=%s", parent->label) : "");
  return made;
}

static inline Object split(Object *parent, int colour, int key, const char *name) {
  MPI_Comm comm;
  CALL(MPI_Comm_split(parent->comm, colour, key, &comm));
  expect_joint(parent);
  return expect_comm(comm, parent, text("@%s_%d", name, colour));
}

static inline void free_comm(Object *object) {
  CALL(MPI_Comm_free(&object->comm));
  expect_free(object);
}

// World rank 0 faces the others, which are in falling order.
static inline Object make_intercomm(const char *name) {
  MPI_Comm comm;
  Object side = split(&world, rank > 0, -rank, text("%s_side", name));
  CALL(MPI_Intercomm_create(side.comm, 0, WORLD, rank ? 0 : world.size - 1, 77, &comm));
  expect_joint(&side);
  Object inter = expect_comm(comm, &side, text("@%s", name));
  free_comm(&side);
  return inter;
}

static inline void barrier(Object *on) {
  CALL(MPI_Barrier(on->comm));
  expect_joint(on);
}

static inline void sleep_ms(int ms) {
  struct timespec left = {ms / 1000, ms % 1000 * 1000000L};
  while (nanosleep(&left, &left) != 0) continue;
}

static inline void begin(int ranks, int thread_level) {
  if (thread_level == MPI_THREAD_SINGLE) {
    start(ranks);
  } else {
    start_with_threads(ranks, thread_level);
  }
  world.size = ranks;
  world.comm = WORLD;
}

static inline int end(void) {
  CALL(MPI_Finalize());
  expect_joint(&world);
  return 0;
}

#endif
