// Partitioned transfers from rank 0 to rank 1, which divide the buffer differently. Each start is one message.
#include "ledger.h"

enum { LENGTH = 48, ROUNDS = 3 };

static int data[LENGTH];

static void send_rounds(void) {
  MPI_Request request;
  COUNT(MPI_Psend_init(data, 6, LENGTH / 6, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request));
  for (int round = 0; round < ROUNDS; round++) {
    int rest[] = {5, 4};
    fill(data, LENGTH, round);
    if (round == 0) {
      SEND(1, LENGTH * INT, MPI_Startall(1, &request));
    } else {
      SEND(1, LENGTH * INT, MPI_Start(&request));
    }
    COUNT(MPI_Pready(0, request));
    COUNT(MPI_Pready_range(1, 3, request));
    COUNT(MPI_Pready_list(2, rest, request));
    COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
  }
  COUNT(MPI_Request_free(&request));
}

static void receive_rounds(void) {
  MPI_Request request;
  int arrived;
  COUNT(MPI_Precv_init(data, 3, LENGTH / 3, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request));
  for (int round = 0; round < ROUNDS; round++) {
    RECEIVE(LENGTH * INT, MPI_Start(&request));
    POLL(arrived, MPI_Parrived(request, 0, &arrived));
    COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(holds(data, LENGTH, round));
  }
  COUNT(MPI_Request_free(&request));
}

int main(void) {
  start(2);
  if (rank == 0) {
    send_rounds();
  } else {
    receive_rounds();
  }
  return finish();
}
