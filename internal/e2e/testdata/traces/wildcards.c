// The real source and tag of wildcards, on three ranks and on communicators that number them in other ways.
#include "expect.h"

static char out[CAPACITY], in[CAPACITY];

static const char *const BOTH = "flags=any_source,any_tag";

// One message of the test, whose tag is ten times its size.
typedef struct {
  const char *on;
  int from, bytes;
} Message;

static void expect_message(const char *kind, Message m, const char *request, const char *flags) {
  expect("%s object=%s peer=%d tag=%d bytes=%d %s %s", kind, m.on, m.from, 10 * m.bytes, m.bytes, request, flags);
}

static void post_wildcard(const Object *on, MPI_Request *request) {
  CALL(MPI_Irecv(in, CAPACITY, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, on->comm, request));
  expect("post object=%s peer=any tag=any request=r", on->label);
}

enum { WAYS = 8 };

// Takes a message from world rank `from`, which is `source` on the communicator, in each way.
static void receive_all(const Object *on, int from, int source) {
  MPI_Request request;
  MPI_Message claimed;
  MPI_Status status;
  int done, index;
  Message m = {on->label, from, 1};
  CALL(MPI_Recv(in, CAPACITY, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, on->comm, IGNORE));
  expect_message("receive", m, "", BOTH);

  m.bytes++;
  CALL(MPI_Recv(in, CAPACITY, MPI_BYTE, source, MPI_ANY_TAG, on->comm, &status));
  expect_message("receive", m, "", "flags=any_tag");

  m.bytes++;
  CALL(MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, on->comm, IGNORE));
  expect_message("probe", m, "", BOTH);
  UNTIL(done, MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, on->comm, &done, IGNORE));
  expect_message("probe", m, "", BOTH);
  CALL(MPI_Sendrecv(out, 1, MPI_BYTE, MPI_PROC_NULL, 0, in, CAPACITY, MPI_BYTE, MPI_ANY_SOURCE, 30, on->comm, IGNORE));
  expect_message("receive", m, "", "flags=any_source");

  m.bytes++;
  post_wildcard(on, &request);
  UNTIL(done, MPI_Testany(1, &request, &index, &done, IGNORE));
  expect_message("receive", m, "request=r", BOTH);

  m.bytes++;
  post_wildcard(on, &request);
  CALL(MPI_Waitsome(1, &request, &done, &index, MPI_STATUSES_IGNORE));
  expect_message("receive", m, "request=r", BOTH);

  m.bytes++;
  UNTIL(done, MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, on->comm, &done, &claimed, IGNORE));
  expect_message("probe", m, "request=m", BOTH);
  CALL(MPI_Mrecv(in, CAPACITY, MPI_BYTE, &claimed, IGNORE));
  expect_message("receive", m, "request=m", "");

  CALL(MPI_Recv_init(in, CAPACITY, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, on->comm, &request));
  while (m.bytes++ < WAYS) {
    CALL(MPI_Start(&request));
    expect("post object=%s peer=any tag=any request=r", on->label);
    CALL(MPI_Wait(&request, IGNORE));
    expect_message("receive", m, "request=r", BOTH);
  }
  CALL(MPI_Request_free(&request));
}

static void send_one(const Object *on, int to, int destination, int bytes) {
  CALL(MPI_Send(out, bytes, MPI_BYTE, destination, 10 * bytes, on->comm));
  expect_message("send", (Message){on->label, to, bytes}, "", "");
}

// World ranks `from` and `to` are `source` and `destination` on the communicator.
static void pass(const Object *on, int from, int source, int to, int destination) {
  for (int bytes = 1; rank == from && bytes <= WAYS; bytes++) send_one(on, to, destination, bytes);
  if (rank == to) receive_all(on, from, source);
}

// The next communicator may get the same handle, and numbers the sender differently.
static void freed_before_the_wait(void) {
  MPI_Request request;
  Object gone = split(&world, 0, -rank, "gone");
  if (rank == 1) post_wildcard(&gone, &request);
  if (rank == 2) send_one(&gone, 1, 1, 9);
  free_comm(&gone);
  Object next = split(&world, 0, rank, "next");
  if (rank == 1) {
    CALL(MPI_Wait(&request, IGNORE));
    expect_message("receive", (Message){gone.label, 2, 9}, "request=r", BOTH);
  }
  free_comm(&next);
}

int main(void) {
  begin(3, MPI_THREAD_SINGLE);
  pass(&world, 2, 2, 0, 0);

  Object reversed = split(&world, 0, -rank, "reversed");
  pass(&reversed, 0, 2, 2, 0);
  Object copy = {0};
  CALL(MPI_Comm_dup(reversed.comm, &copy.comm));
  expect_joint(&reversed);
  copy = expect_comm(copy.comm, &reversed, "@copy");
  pass(&copy, 2, 0, 1, 1);

  Object upper = split(&world, rank > 0, rank, "upper");
  pass(&upper, 1, 0, 2, 1);

  Object inter = make_intercomm("inter");
  pass(&inter, 2, 0, 0, 0);
  pass(&inter, 0, 0, 1, 1);

  freed_before_the_wait();
  return end();
}
