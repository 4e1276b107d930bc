// One thread of rank 0 waits in a send of 400 bytes while another frees its communicator and datatype, as MPI allows.
#include <mpi.h>
#include <pthread.h>
#include <stddef.h>

static MPI_Comm comm;
static MPI_Datatype type;
static int data[100];

static void *send_hundred(void *unused) {
  MPI_Ssend(data, 1, type, 1, 0, comm);
  return unused;
}

int main(int argc, char **argv) {
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Type_contiguous(100, MPI_INT, &type);
  MPI_Type_commit(&type);
  pthread_t sender;
  if (rank == 0) pthread_create(&sender, NULL, send_hundred, NULL);
  if (rank == 1) MPI_Probe(0, 0, comm, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);  // the send has begun
  if (rank == 0) {
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) pthread_join(sender, NULL);
  if (rank == 1) {
    MPI_Recv(data, 1, type, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
  }
  MPI_Finalize();
  return 0;
}
