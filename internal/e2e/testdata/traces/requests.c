// Requests from their beginning to their end, on two ranks that do the same.
#include <pthread.h>

#include "expect.h"

static int peer;
static char out[CAPACITY], in[4][CAPACITY];

static void expect_message(const char *kind, int tag, int bytes, const char *more) {
  expect("%s object=world peer=%d tag=%d bytes=%d %s", kind, peer, tag, bytes, more);
}

static void expect_post(int tag, const char *label) {
  expect("post object=world peer=%d tag=%d request=%s", peer, tag, label);
}

static void send_now(int tag, int bytes) {
  CALL(MPI_Send(out, bytes, MPI_BYTE, peer, tag, WORLD));
  expect_message("send", tag, bytes, "");
}

static void receive_now(int tag, int bytes) {
  CALL(MPI_Recv(in[0], CAPACITY, MPI_BYTE, peer, tag, WORLD, IGNORE));
  expect_message("receive", tag, bytes, "");
}

static MPI_Request post_send(int tag, int bytes, const char *label) {
  MPI_Request request;
  CALL(MPI_Isend(out, bytes, MPI_BYTE, peer, tag, WORLD, &request));
  expect_message("send", tag, bytes, text("request=%s", label));
  return request;
}

static MPI_Request post_receive(int tag, int room, const char *label) {
  MPI_Request request;
  CALL(MPI_Irecv(in[1], room, MPI_BYTE, peer, tag, WORLD, &request));
  expect_post(tag, label);
  return request;
}

// Libraries give one handle to all short sends, and perhaps the same to requests on MPI_PROC_NULL, which have no
// events.
static void shared_handles(void) {
  MPI_Request requests[8];
  requests[0] = post_send(1, 1, "a");
  CALL(MPI_Isend(out, 1, MPI_BYTE, MPI_PROC_NULL, 1, WORLD, &requests[1]));
  requests[2] = post_send(1, 2, "b");
  requests[3] = post_send(1, 3, "c");
  CALL(MPI_Irecv(in[1], 1, MPI_BYTE, MPI_PROC_NULL, 1, WORLD, &requests[4]));
  requests[5] = post_send(1, 4, "d");
  requests[6] = post_send(1, 5, "e");
  for (int bytes = 1; bytes <= 5; bytes++) receive_now(1, bytes);
  CALL(MPI_Wait(&requests[0], IGNORE));
  expect("complete request=a");
  CALL(MPI_Wait(&requests[1], IGNORE));
  CALL(MPI_Request_free(&requests[2]));
  expect("abandon request=b");
  requests[7] = post_send(1, 6, "f");
  receive_now(1, 6);
  CALL(MPI_Waitall(8, requests, MPI_STATUSES_IGNORE));
  for (char label = 'c'; label <= 'f'; label++) expect("complete request=%c", label);
}

static void persistent(void) {
  MPI_Request requests[2];
  CALL(MPI_Recv_init(in[1], CAPACITY, MPI_BYTE, peer, 2, WORLD, &requests[0]));
  CALL(MPI_Ssend_init(out, 7, MPI_BYTE, peer, 2, WORLD, &requests[1]));
  for (int round = 0; round < 3; round++) {
    CALL(MPI_Startall(2, requests));
    expect_post(2, "r");
    expect_message("send", 2, 7, "request=s flags=synchronous");
    CALL(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    expect_message("receive", 2, 7, "request=r");
    expect("complete request=s");
    CALL(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));  // They are inactive now.
  }
  for (int i = 0; i < 2; i++) CALL(MPI_Request_free(&requests[i]));
}

// Five messages on one channel are taken in the order of their sizes, and received in another.
static void claimed_messages(void) {
  MPI_Message first, third;
  MPI_Request requests[2];
  for (int bytes = 11; bytes <= 15; bytes++) send_now(3, bytes);
  CALL(MPI_Mprobe(peer, 3, WORLD, &first, IGNORE));
  expect_message("probe", 3, 11, "request=first");
  requests[0] = post_receive(3, CAPACITY, "second");
  CALL(MPI_Mprobe(peer, 3, WORLD, &third, IGNORE));
  expect_message("probe", 3, 13, "request=third");
  receive_now(3, 14);
  CALL(MPI_Imrecv(in[2], CAPACITY, MPI_BYTE, &third, &requests[1]));
  expect_post(3, "third");
  receive_now(3, 15);
  CALL(MPI_Wait(&requests[1], IGNORE));
  expect_message("receive", 3, 13, "request=third");
  CALL(MPI_Wait(&requests[0], IGNORE));
  expect_message("receive", 3, 12, "request=second");
  CALL(MPI_Mrecv(in[0], CAPACITY, MPI_BYTE, &first, IGNORE));
  expect_message("receive", 3, 11, "request=first");

  CALL(MPI_Mprobe(MPI_PROC_NULL, 3, WORLD, &first, IGNORE));
  CALL(MPI_Mrecv(in[0], CAPACITY, MPI_BYTE, &first, IGNORE));
}

// Of the receives on one channel, the cancelled one takes no message. The freed and the truncated ones do.
static void unhappy_receives(void) {
  MPI_Request request = post_receive(4, CAPACITY, "cancelled");
  CALL(MPI_Cancel(&request));
  CALL(MPI_Wait(&request, IGNORE));
  expect("cancel request=cancelled");
  CALL(MPI_Irecv(in[3], CAPACITY, MPI_BYTE, peer, 4, WORLD, &request));
  expect_post(4, "freed");
  CALL(MPI_Request_free(&request));
  expect("abandon request=freed");
  barrier(&world);

  for (int bytes = 21; bytes <= 24; bytes++) send_now(4, bytes);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  FAIL(MPI_Recv(in[0], 2, MPI_BYTE, MPI_ANY_SOURCE, 4, WORLD, IGNORE));
  expect_message("receive", 4, 0, "flags=any_source,failed");
  request = post_receive(4, 2, "truncated");
  FAIL(MPI_Wait(&request, IGNORE));
  expect("abandon request=truncated");
  FAIL(MPI_Send(out, 1, MPI_BYTE, 99, 4, WORLD));
  receive_now(4, 24);
}

static void *wait_for_both(void *requests) {
  thread_number = 1;
  CALL(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  expect_message("receive", 5, 31, "request=r");
  expect("complete request=s");
  *(MPI_Request *)requests = post_receive(5, CAPACITY, "back");
  return NULL;
}

static void completed_by_another_thread(void) {
  pthread_t thread;
  MPI_Request requests[2];
  requests[0] = post_receive(5, CAPACITY, "r");
  requests[1] = post_send(5, 31, "s");
  CHECK(pthread_create(&thread, NULL, wait_for_both, requests) == 0);
  pthread_join(thread, NULL);
  send_now(5, 32);
  CALL(MPI_Wait(&requests[0], IGNORE));
  expect_message("receive", 5, 32, "request=back");
}

#if HAS_MPI4_CALLS
static void partitioned(void) {
  MPI_Request requests[2];
  CALL(MPI_Precv_init(in[1], 2, 20, MPI_BYTE, peer, 6, WORLD, MPI_INFO_NULL, &requests[0]));
  CALL(MPI_Psend_init(out, 2, 20, MPI_BYTE, peer, 6, WORLD, MPI_INFO_NULL, &requests[1]));
  CALL(MPI_Startall(2, requests));
  expect_message("post", 6, 40, "request=r flags=partitioned,assumed");
  expect_message("send", 6, 40, "request=s flags=partitioned");
  CALL(MPI_Pready_range(0, 1, requests[1]));
  CALL(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  expect("complete request=r");
  expect("complete request=s");
  for (int i = 0; i < 2; i++) CALL(MPI_Request_free(&requests[i]));
}
#endif

// The recorder keeps requests in another way if threads may call MPI at once, which an argument asks for.
int main(int argc, char **argv) {
  (void)argv;
  begin(2, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED);
  peer = 1 - rank;
  barrier(&world);
  shared_handles();
  persistent();
  claimed_messages();
  unhappy_receives();
  completed_by_another_thread();
#if HAS_MPI4_CALLS
  partitioned();
#endif
  return end();
}
