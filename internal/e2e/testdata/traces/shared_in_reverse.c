// Two sends that share a handle, and are waited for in the reverse order, on two ranks.
#include "expect.h"

int main(void) {
  MPI_Request requests[2];
  begin(2, MPI_THREAD_SINGLE);
  barrier(&world);
  for (int i = 0; i < 2; i++) {
    CALL(MPI_Isend(NULL, 0, MPI_BYTE, 1 - rank, i, WORLD, &requests[i]));
    expect("send object=world peer=%d tag=%d bytes=0 request=%d", 1 - rank, i, i);
  }
  for (int i = 1; i >= 0; i--) {
    CALL(MPI_Recv(NULL, 0, MPI_BYTE, 1 - rank, i, WORLD, IGNORE));
    expect("receive object=world peer=%d tag=%d bytes=0", 1 - rank, i);
    CALL(MPI_Wait(&requests[i], IGNORE));
    expect("complete request=%d", i);
  }
  return end();
}
