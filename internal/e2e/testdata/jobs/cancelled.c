// Sends itself one int, and then ten, which it cancels. No library at hand ever grants that for a send, so with
// -DLIBRARY this is a layer that claims to have done so.
#include <mpi.h>

#ifdef LIBRARY
int MPI_Cancel(MPI_Request *request) { return request ? MPI_SUCCESS : MPI_ERR_REQUEST; }

int PMPI_Test_cancelled(const MPI_Status *status, int *cancelled) {
  *cancelled = status != MPI_STATUS_IGNORE;
  return MPI_SUCCESS;
}
#else
int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int out[10] = {0};
  int in[10];
  for (int count = 1; count <= 10; count *= 10) {
    MPI_Request request;
    MPI_Isend(out, count, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    MPI_Recv(in, count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (count == 10) MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  return 0;
}
#endif
