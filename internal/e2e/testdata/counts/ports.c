// Two ranks meet through a published port. They belong to one job, so their message has a place in the matrix.
#include "ledger.h"

int main(void) {
  const char *service = "counts";
  char port[MPI_MAX_PORT_NAME];
  int data[6];
  MPI_Comm inter;
  start(2);
  if (rank == 0) {
    COUNT(MPI_Open_port(MPI_INFO_NULL, port));
    COUNT(MPI_Publish_name(service, MPI_INFO_NULL, port));
    COUNT(MPI_Barrier(MPI_COMM_WORLD));
    COUNT(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter));
    SEND(1, 6 * INT, MPI_Send(fill(data, 6, 0), 6, MPI_INT, 0, 0, inter));
    COUNT(MPI_Unpublish_name(service, MPI_INFO_NULL, port));
    COUNT(MPI_Close_port(port));
  } else {
    COUNT(MPI_Barrier(MPI_COMM_WORLD));
    COUNT(MPI_Lookup_name(service, MPI_INFO_NULL, port));
    COUNT(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter));
    RECEIVE(6 * INT, MPI_Recv(data, 6, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE));
    CHECK(holds(data, 6, 0));
  }
  COUNT(MPI_Comm_disconnect(&inter));
  return finish();
}
