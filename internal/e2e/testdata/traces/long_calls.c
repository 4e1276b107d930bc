// Calls with so many events that these fill several blocks, on one rank.
#include "expect.h"

// Tags and sizes jump about, so that an event takes over four bytes, and a call's more than a block.
enum { MESSAGES = 36000 };

static int tag_of(int i) { return (int)(i * 7919L % 32749); }
static int size_of(int i) { return i * 101 % CAPACITY; }

int main(void) {
  static MPI_Request requests[MESSAGES];
  static char out[CAPACITY], in[MESSAGES][CAPACITY];
  begin(1, MPI_THREAD_SINGLE);
  for (int i = 0; i < MESSAGES; i++) {
    CALL(MPI_Recv_init(in[i], CAPACITY, MPI_BYTE, 0, tag_of(i), WORLD, &requests[i]));
  }
  CALL(MPI_Startall(MESSAGES, requests));
  for (int i = 0; i < MESSAGES; i++) expect("post object=world peer=0 tag=%d request=%d", tag_of(i), i);
  for (int i = 0; i < MESSAGES; i++) {
    CALL(MPI_Send(out, size_of(i), MPI_BYTE, 0, tag_of(i), WORLD));
    expect("send object=world peer=0 tag=%d bytes=%d", tag_of(i), size_of(i));
  }
  CALL(MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE));
  for (int i = 0; i < MESSAGES; i++) {
    expect("receive object=world peer=0 tag=%d bytes=%d request=%d", tag_of(i), size_of(i), i);
  }
  for (int i = 0; i < MESSAGES; i++) CALL(MPI_Request_free(&requests[i]));
  return end();
}
