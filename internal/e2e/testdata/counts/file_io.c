// Every MPI-IO call, on two ranks. The collectives that the library makes for them must not show.
#include "ledger.h"

enum { REGION = CAPACITY * INT };

static MPI_File file;
static MPI_Offset home;  // where this rank's region begins
static MPI_Request request;
static MPI_Status status;
static int n, out[CAPACITY], in[CAPACITY];

// Every write has a length and contents of its own, which the read that follows must find.
static void next_payload(void) {
  n++;
  fill(out, n, n);
}

#define WRITE(call) (next_payload(), BYTES(n * INT, 0, call))
#define READ(call) RECEIVE((n * INT), call)

static void check_read(void) { CHECK(holds(in, n, n)); }
static void complete(void) { COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE)); }
static void go_home(void) { COUNT(MPI_File_seek(file, home, MPI_SEEK_SET)); }

static void explicit_offsets(void) {
  WRITE(WIDE(MPI_File_write_at)(file, home, out, n, MPI_INT, MPI_STATUS_IGNORE));
  READ(WIDE(MPI_File_read_at)(file, home, in, n, MPI_INT, MPI_STATUS_IGNORE));
  check_read();

  WRITE(WIDE(MPI_File_write_at_all)(file, home, out, n, MPI_INT, &status));
  READ(WIDE(MPI_File_read_at_all)(file, home, in, n, MPI_INT, &status));
  check_read();

  WRITE(WIDE(MPI_File_iwrite_at)(file, home, out, n, MPI_INT, &request));
  complete();
  READ(WIDE(MPI_File_iread_at)(file, home, in, n, MPI_INT, &request));
  complete();
  check_read();

  WRITE(WIDE(MPI_File_write_at_all_begin)(file, home, out, n, MPI_INT));
  COUNT(MPI_File_write_at_all_end(file, out, &status));
  READ(WIDE(MPI_File_read_at_all_begin)(file, home, in, n, MPI_INT));
  COUNT(MPI_File_read_at_all_end(file, in, MPI_STATUS_IGNORE));
  check_read();
}

static void individual_pointers(void) {
  go_home();
  WRITE(WIDE(MPI_File_write)(file, out, n, MPI_INT, &status));
  go_home();
  READ(WIDE(MPI_File_read)(file, in, n, MPI_INT, &status));
  check_read();

  go_home();
  WRITE(WIDE(MPI_File_write_all)(file, out, n, MPI_INT, MPI_STATUS_IGNORE));
  go_home();
  READ(WIDE(MPI_File_read_all)(file, in, n, MPI_INT, MPI_STATUS_IGNORE));
  check_read();

  go_home();
  WRITE(WIDE(MPI_File_iwrite)(file, out, n, MPI_INT, &request));
  complete();
  go_home();
  READ(WIDE(MPI_File_iread)(file, in, n, MPI_INT, &request));
  complete();
  check_read();

  go_home();
  WRITE(WIDE(MPI_File_write_all_begin)(file, out, n, MPI_INT));
  COUNT(MPI_File_write_all_end(file, out, MPI_STATUS_IGNORE));
  go_home();
  READ(WIDE(MPI_File_read_all_begin)(file, in, n, MPI_INT));
  COUNT(MPI_File_read_all_end(file, in, &status));
  check_read();
}

// Open MPI's copy of ROMIO crashes in these.
static void nonblocking_collectives(void) {
#ifndef OPEN_MPI_ROMIO
  WRITE(WIDE(MPI_File_iwrite_at_all)(file, home, out, n, MPI_INT, &request));
  complete();
  READ(WIDE(MPI_File_iread_at_all)(file, home, in, n, MPI_INT, &request));
  complete();
  check_read();

  go_home();
  WRITE(WIDE(MPI_File_iwrite_all)(file, out, n, MPI_INT, &request));
  complete();
  go_home();
  READ(WIDE(MPI_File_iread_all)(file, in, n, MPI_INT, &request));
  complete();
  check_read();
#endif
}

static void synchronize(void) {
  COUNT(MPI_File_sync(file));
  COUNT(MPI_Barrier(MPI_COMM_WORLD));
  COUNT(MPI_File_sync(file));
}

static void rewind_shared(void) {
  synchronize();
  COUNT(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
}

// Both ranks write the same payload, so their order does not matter.
static void shared_pointer(void) {
  MPI_Offset position;
  rewind_shared();
  WRITE(WIDE(MPI_File_write_shared)(file, out, n, MPI_INT, &status));
  rewind_shared();
  READ(WIDE(MPI_File_read_shared)(file, in, n, MPI_INT, MPI_STATUS_IGNORE));
  check_read();

  rewind_shared();
  WRITE(WIDE(MPI_File_iwrite_shared)(file, out, n, MPI_INT, &request));
  complete();
  rewind_shared();
  READ(WIDE(MPI_File_iread_shared)(file, in, n, MPI_INT, &request));
  complete();
  check_read();

  rewind_shared();
  WRITE(WIDE(MPI_File_write_ordered)(file, out, n, MPI_INT, MPI_STATUS_IGNORE));
  rewind_shared();
  READ(WIDE(MPI_File_read_ordered)(file, in, n, MPI_INT, &status));
  check_read();

  rewind_shared();
  WRITE(WIDE(MPI_File_write_ordered_begin)(file, out, n, MPI_INT));
  COUNT(MPI_File_write_ordered_end(file, out, &status));
  rewind_shared();
  READ(WIDE(MPI_File_read_ordered_begin)(file, in, n, MPI_INT));
  COUNT(MPI_File_read_ordered_end(file, in, &status));
  check_read();

  synchronize();
  COUNT(MPI_File_get_position_shared(file, &position));
  CHECK(position == 2 * n * INT);
}

// The file ends after ten ints.
static void short_reads(void) {
  MPI_Offset size;
  synchronize();
  COUNT(MPI_File_set_size(file, 10 * INT));
  synchronize();
  COUNT(MPI_File_get_size(file, &size));
  CHECK(size == 10 * INT);
  RECEIVE(10 * INT, WIDE(MPI_File_read_at)(file, 0, in, CAPACITY, MPI_INT, MPI_STATUS_IGNORE));
  CHECK(holds(in, 10, n));
  RECEIVE(0, WIDE(MPI_File_read_at)(file, size, in, CAPACITY, MPI_INT, &status));
  COUNT(MPI_File_seek(file, 7 * INT, MPI_SEEK_SET));
  RECEIVE(3 * INT, WIDE(MPI_File_read)(file, in, CAPACITY, MPI_INT, &status));
  CHECK(ints_in(&status) == 3);

  // Libraries differ in what the status of these says, and the rule is to believe it.
  UNCOUNTED(WIDE(MPI_File_read_at_all)(file, 6 * rank * INT, in, 6, MPI_INT, &status));
  book("MPI_File_read_at_all", 1, 0, ints_in(&status) * INT);
#if !defined(OPEN_MPI) || defined(OPEN_MPI_ROMIO)  // Open MPI's own I/O never completes these when they are short.
  UNCOUNTED(WIDE(MPI_File_read_at_all_begin)(file, 7 * rank * INT, in, 7, MPI_INT));
  COUNT(MPI_File_read_at_all_end(file, in, &status));
  book("MPI_File_read_at_all_begin", 1, 0, ints_in(&status) * INT);
  UNCOUNTED(WIDE(MPI_File_iread_at)(file, 0, in, CAPACITY, MPI_INT, &request));
  COUNT(MPI_Wait(&request, &status));
  book("MPI_File_iread_at", 1, 0, ints_in(&status) * INT);
  CHECK(holds(in, 10, n));
#endif
}

// The ranks take turns int by int, which makes the library exchange data between them.
static void interleaved_view(void) {
  MPI_Datatype alternating = every_other_int(20), block = contiguous_ints(10);
  COUNT(MPI_File_set_view(file, rank * INT, MPI_INT, alternating, "native", MPI_INFO_NULL));
  BYTES(20 * INT, 0, WIDE(MPI_File_write_all)(file, fill(out, 20, rank), 2, block, &status));
  synchronize();
  RECEIVE(20 * INT, WIDE(MPI_File_read_at_all)(file, 0, in, 2, block, MPI_STATUS_IGNORE));
  CHECK(holds(in, 20, rank));
  MPI_Type_free(&alternating);
  MPI_Type_free(&block);
}

int main(void) {
  MPI_Info info;
  start(2);
  home = rank * REGION;
  MPI_Info_create(&info);
  COUNT(MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file));
  COUNT(MPI_File_set_info(file, info));
  COUNT(MPI_File_set_atomicity(file, 0));
  COUNT(MPI_File_preallocate(file, 2 * REGION));
  synchronize();
  explicit_offsets();
  individual_pointers();
  nonblocking_collectives();
  shared_pointer();
  short_reads();
  interleaved_view();
  COUNT(MPI_File_close(&file));
  COUNT(MPI_Barrier(MPI_COMM_WORLD));
  if (rank == 0) COUNT(MPI_File_delete("data", info));
  MPI_Info_free(&info);
  return finish();
}
