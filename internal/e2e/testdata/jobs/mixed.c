// A little of everything, for two ranks. The tests of the exports know its calls and bytes.
//
//   mixed FILE
#include <mpi.h>
#include <unistd.h>

enum { ROUNDS = 10, INTS = 100, LATE_MICROSECONDS = 50000 };

static void exchange(int other) {
  int out[INTS] = {0};
  int in[2 * INTS];
  MPI_Request requests[2];
  MPI_Status statuses[2];
  MPI_Irecv(in, 2 * INTS, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(out, INTS, MPI_INT, other, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, statuses);
}

// Rank 1 polls for a message that rank 0 sends only when asked, and then late.
static void late_message(int rank) {
  int values[2] = {0};
  if (rank == 0) {
    MPI_Recv(values, 0, MPI_INT, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    usleep(LATE_MICROSECONDS);
    MPI_Send(values, 2, MPI_INT, 1, 3, MPI_COMM_WORLD);
    return;
  }
  int found = 0;
  for (int i = 0; i < 5; i++) MPI_Iprobe(0, 3, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  MPI_Sendrecv(values, 0, MPI_INT, 0, 2, values, 2, MPI_INT, 0, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void put(int other) {
  double *memory = NULL;
  const double values[3] = {1, 2, 3};
  MPI_Win window;
  MPI_Win_allocate(sizeof values, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&memory, &window);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, other, 0, window);
  MPI_Put(values, 3, MPI_DOUBLE, other, 0, 3, MPI_DOUBLE, window);
  MPI_Win_unlock(other, window);
  MPI_Win_free(&window);
}

static void write_and_read(const char *path, int rank) {
  char text[64] = {0};
  MPI_File file;
  MPI_Request request;
  MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  MPI_File_write_at(file, (MPI_Offset)rank * 64, text, 64, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_iread_at(file, (MPI_Offset)rank * 64, text, 16, MPI_CHAR, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < ROUNDS; i++) exchange(1 - rank);
  late_message(rank);
  int value = 0;
  MPI_Bcast(&value, 1, MPI_INT, 1, MPI_COMM_WORLD);
  put(1 - rank);
  write_and_read(argv[1], rank);
  MPI_Finalize();
  return 0;
}
