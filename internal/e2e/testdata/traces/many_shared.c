// Very many sends that are complete at once, and so share a handle, on one rank.
#include "expect.h"

enum { MESSAGES = 70000 };

int main(void) {
  static MPI_Request requests[MESSAGES];
  begin(1, MPI_THREAD_SINGLE);
  for (int i = 0; i < MESSAGES; i++) {
    CALL(MPI_Isend(NULL, 0, MPI_BYTE, 0, 0, WORLD, &requests[i]));
    expect("send object=world peer=0 tag=0 bytes=0 request=%d", i);
    CALL(MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, WORLD, IGNORE));
    expect("receive object=world peer=0 tag=0 bytes=0");
  }
  CALL(MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE));
  for (int i = 0; i < MESSAGES; i++) expect("complete request=%d", i);
  return end();
}
