// Runs of polls that find nothing, on one rank.
#include "expect.h"

static int found;

#define EMPTY(call) (CALL(call), CHECK(!found))
#define PROBE EMPTY(MPI_Iprobe(0, 0, WORLD, &found, IGNORE))

static void expect_polls(const char *call, long count) {
  latest_call = call;
  expect("polls count=%ld", count);
}

static void one_site(long count, int pause_ms) {
  for (long i = 0; i < count; i++) {
    PROBE;
    if (pause_ms) sleep_ms(pause_ms);
  }
  expect_polls("MPI_Iprobe", count);
  barrier(&world);
}

static void alternating(long rounds, int pause_ms) {
  MPI_Request request;
  int index;
  char in;
  CALL(MPI_Irecv(&in, 1, MPI_BYTE, 0, 1, WORLD, &request));
  expect("post object=world peer=0 tag=1 request=r");
  for (long i = 0; i < rounds; i++) {
    for (int k = 0; k < 30; k++) EMPTY(MPI_Test(&request, &found, IGNORE));
    PROBE;
    EMPTY(MPI_Testany(1, &request, &index, &found, IGNORE));
    EMPTY(MPI_Testall(1, &request, &found, MPI_STATUSES_IGNORE));
    EMPTY(MPI_Testsome(1, &request, &found, &index, MPI_STATUSES_IGNORE));
    if (pause_ms) sleep_ms(pause_ms);
  }
  expect_polls("MPI_Test", 30 * rounds);
  expect_polls("MPI_Iprobe", rounds);
  expect_polls("MPI_Testany", rounds);
  expect_polls("MPI_Testall", rounds);
  expect_polls("MPI_Testsome", rounds);
  CALL(MPI_Send("", 1, MPI_BYTE, 0, 1, WORLD));
  expect("send object=world peer=0 tag=1 bytes=1");
  CALL(MPI_Wait(&request, IGNORE));
  expect("receive object=world peer=0 tag=1 bytes=1 request=r");
}

// The poll that succeeds is from the site of the run, and is no part of it.
static void ending_in_success(long count) {
  MPI_Request request;
  char in;
  CALL(MPI_Isend("", 1, MPI_BYTE, 0, 2, WORLD, &request));
  expect("send object=world peer=0 tag=2 bytes=1 request=s");
  CALL(MPI_Probe(0, 2, WORLD, IGNORE));
  expect("probe object=world peer=0 tag=2 bytes=1");
  for (long i = 0; i <= count; i++) CALL(MPI_Iprobe(0, i == count ? 2 : 0, WORLD, &found, IGNORE));
  CHECK(found);
  expect_polls("MPI_Iprobe", count);
  expect("probe object=world peer=0 tag=2 bytes=1");
  CALL(MPI_Recv(&in, 1, MPI_BYTE, 0, 2, WORLD, IGNORE));
  expect("receive object=world peer=0 tag=2 bytes=1");
  CALL(MPI_Wait(&request, IGNORE));
  expect("complete request=s");
}

#define FOUR(statement) statement statement statement statement

// Twenty sites, each with a loop of its own.
static void sites_in_turn(void) {
  int count = 1000;
#define LOOP                             \
  for (int i = 0; i < count; i++) PROBE; \
  expect_polls("MPI_Iprobe", count++);
  FOUR(FOUR(LOOP) LOOP)
  barrier(&world);
}

// Sixteen sites in one loop.
static void sites_in_one_loop(int rounds) {
  for (int i = 0; i < rounds; i++) {
    FOUR(FOUR(PROBE;))
  }
  for (int site = 0; site < 16; site++) expect_polls("MPI_Iprobe", rounds);
  barrier(&world);
}

int main(void) {
  begin(1, MPI_THREAD_SINGLE);
  one_site(21, 2);
  one_site(1, 0);
  one_site(200003, 0);
  alternating(2000, 0);
  alternating(10, 1);
  for (long count = 1; count < 20000; count = 3 * count + 1) ending_in_success(count);
  sites_in_turn();
  sites_in_one_loop(500);
  return end();
}
