// One message of more bytes than an int can count.
#include "ledger.h"

#if MPI_VERSION >= 4
#define SEND_HUGE(data) MPI_Send_c(data, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD)
#define POST_HUGE(data) MPI_Irecv_c(data, bytes + 64, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request)
#else
#define SEND_HUGE(data) MPI_Send(data, bytes / DOUBLE, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD)
#define POST_HUGE(data) MPI_Irecv(data, bytes / DOUBLE + 8, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request)
#endif

int main(void) {
  const long bytes = (1L << 31) + 4096;
  MPI_Request request;
  start(2);
  char *data = calloc(bytes + 64, 1);
  CHECK(data != NULL);
  if (rank == 0) {
    data[0] = data[bytes - 1] = 1;
    SEND(1, bytes, SEND_HUGE(data));
  } else {
    RECEIVE(bytes, POST_HUGE(data));
    COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(data[0] == 1 && data[bytes - 1] == 1);
  }
  free(data);
  return finish();
}
