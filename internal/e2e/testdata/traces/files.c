// File I/O, on two ranks. A file's label is its name.
#include "expect.h"

static Object file;
static MPI_File handle;
static char data[CAPACITY];

static void open_file(Object *on, const char *path, const char *label) {
  int member;
  MPI_Comm_rank(on->comm, &member);
  CALL(MPI_File_open(on->comm, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &handle));
  expect_joint(on);
  file = (Object){.label = label, .size = on->size, .flags = ""};
  expect("create op=file object=%s parent=%s member=%d size=%d", label, on->label, member, on->size);
}

static void close_file(void) {
  CALL(MPI_File_close(&handle));
  expect_free(&file);
}

static void expect_io(const char *op, const char *more) { expect("io op=%s object=%s %s", op, file.label, more); }

// Leaves a file of 200 bytes.
static void write_file(void) {
  MPI_Request request;
  MPI_Offset mine = 100 * rank;
  CALL(MPI_File_write_at(handle, mine, data, 10, MPI_BYTE, IGNORE));
  expect_io("write", "bytes=10");
  CALL(MPI_File_iwrite_at(handle, mine + 10, data, 20, MPI_BYTE, &request));
  expect_io("write", "bytes=20 request=w");
  CALL(MPI_Wait(&request, IGNORE));
  expect("complete request=w");
  CALL(MPI_File_write_at_all(handle, mine + 30, data, 30, MPI_BYTE, IGNORE));
  expect_joint(&file);
  expect_io("write", "bytes=30");
  CALL(MPI_File_write_at_all_begin(handle, mine + 60, data, 40, MPI_BYTE));
  expect_collective(&file, 0, 0, "request=w");
  expect_io("write", "bytes=40 request=w");
  CALL(MPI_File_write_at_all_end(handle, data, IGNORE));
  expect("complete request=w");
  CALL(MPI_File_sync(handle));
  expect_joint(&file);
}

static void read_file(void) {
  MPI_Request request;
  CALL(MPI_File_read_at(handle, 185 + rank, data, 50, MPI_BYTE, IGNORE));
  expect_io("read", text("bytes=%d", 15 - rank));
  CALL(MPI_File_read_all(handle, data, 60, MPI_BYTE, IGNORE));
  expect_joint(&file);
  expect_io("read", "bytes=60");
  CALL(MPI_File_iread(handle, data, 70, MPI_BYTE, &request));
  expect_io("read", "request=r");
  CALL(MPI_Wait(&request, IGNORE));
  expect("complete op=read bytes=70 request=r");
  CALL(MPI_File_read_at_all_begin(handle, 80 * rank, data, 80, MPI_BYTE));
  expect_collective(&file, 0, 0, "request=r");
  expect_io("read", "request=r");
  CALL(MPI_File_read_at_all_end(handle, data, IGNORE));
  expect("complete op=read bytes=80 request=r");
}

int main(void) {
  begin(2, MPI_THREAD_SINGLE);
  open_file(&world, "both ranks.dat", "both\\x20ranks.dat");
  write_file();
  close_file();

  Object reversed = split(&world, 0, -rank, "reversed");
  open_file(&reversed, "both ranks.dat", "both\\x20ranks.dat");
  read_file();
  close_file();

  Object self = {text("@self_%d", rank), 1, "", 0, MPI_COMM_SELF};
  for (int i = 0; i < 2; i++) {
    open_file(&self, text("own.%d", rank), text("own.%d", rank));
    close_file();
  }
  return end();
}
