// One-sided calls, on three ranks. Each rank's number in the windows is the next one's in the world.
#include "expect.h"

static Object shifted, window;
static MPI_Win win;
static int out[CAPACITY], in[CAPACITY];
static int member, next, previous;  // the last two are world ranks
static int target;                  // `next` in the windows

static void expect_window(const char *label, int bytes) {
  expect_joint(&shifted);
  window = (Object){.label = label, .size = 3, .flags = ""};
  expect("create op=window object=%s parent=%s member=%d size=3 bytes=%d", label, shifted.label, member, bytes);
}

static void free_window(void) {
  CALL(MPI_Win_free(&win));
  expect_free(&window);
}

static void expect_access(const char *op, int sent, int received, const char *more) {
  expect("access op=%s object=%s peer=%d sent=%d received=%d %s", op, window.label, next, sent * INT, received * INT,
         more);
}

static void expect_sync(const char *op, int peer) {
  expect("synchronise op=%s object=%s peer=%s", op, window.label, peer < 0 ? "all" : text("%d", peer));
}

enum { ALL = -1 };

static void put(int n) {
  CALL(MPI_Put(out, n, MPI_INT, target, 0, n, MPI_INT, win));
  expect_access("put", n, 0, "");
}

static void fence(void) {
  CALL(MPI_Win_fence(0, win));
  expect_joint(&window);
}

static void under_fence(void) {
  fence();
  put(3);
  CALL(MPI_Get(in, 5, MPI_INT, target, 10, 5, MPI_INT, win));
  expect_access("get", 0, 5, "");
  CALL(MPI_Accumulate(out, 7, MPI_INT, target, 20, 7, MPI_INT, MPI_SUM, win));
  expect_access("accumulate", 7, 0, "");
  CALL(MPI_Put(out, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win));
  expect("access op=put object=%s peer=null sent=0 received=0", window.label);
  CALL(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
  expect_joint(&window);
}

static void among_groups(int polling) {
  MPI_Group all, others;
  int done;
  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, 2, (int[]){next, previous}, &others);
  CALL(MPI_Win_post(others, 0, win));
  expect_sync("post", next);
  expect_sync("post", previous);
  CALL(MPI_Win_start(others, 0, win));
  expect_sync("start", next);
  expect_sync("start", previous);
  put(2);
  CALL(MPI_Win_complete(win));
  expect_sync("complete", ALL);
  if (polling) {
    UNTIL(done, MPI_Win_test(win, &done));
  } else {
    CALL(MPI_Win_wait(win));
  }
  expect_sync("wait", ALL);
  barrier(&world);
}

static void under_lock(int kind, const char *op) {
  CALL(MPI_Win_lock(kind, target, 0, win));
  expect_sync(op, next);
  put(4);
  CALL(MPI_Win_flush_local(target, win));
  expect_sync("flush_local", next);
  CALL(MPI_Win_flush(target, win));
  expect_sync("flush", next);
  CALL(MPI_Win_unlock(target, win));
  expect_sync("unlock", next);
}

static void atomics(void) {
  CALL(MPI_Get_accumulate(out, 2, MPI_INT, in, 2, MPI_INT, target, 10, 2, MPI_INT, MPI_SUM, win));
  expect_access("atomic", 2, 2, "");
  CALL(MPI_Fetch_and_op(NULL, in + 10, MPI_INT, target, 15, MPI_NO_OP, win));
  expect_access("atomic", 0, 1, "");
  CALL(MPI_Compare_and_swap(out, out + 1, in + 11, MPI_INT, target, 16, win));
  expect_access("atomic", 2, 1, "");
}

static void with_requests(void) {
  MPI_Request requests[4];
  CALL(MPI_Rput(out, 6, MPI_INT, target, 20, 6, MPI_INT, win, &requests[0]));
  expect_access("put", 6, 0, "request=0");
  CALL(MPI_Rget(in + 20, 7, MPI_INT, target, 30, 7, MPI_INT, win, &requests[1]));
  expect_access("get", 0, 7, "request=1");
  CALL(MPI_Raccumulate(out, 8, MPI_INT, target, 40, 8, MPI_INT, MPI_SUM, win, &requests[2]));
  expect_access("accumulate", 8, 0, "request=2");
  CALL(MPI_Rget_accumulate(out, 9, MPI_INT, in + 30, 9, MPI_INT, target, 50, 9, MPI_INT, MPI_SUM, win, &requests[3]));
  expect_access("atomic", 9, 9, "request=3");
  CALL(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE));
  for (int i = 0; i < 4; i++) expect("complete request=%d", i);
}

static void under_lock_all(void) {
  CALL(MPI_Win_lock_all(0, win));
  expect_sync("lock_shared", ALL);
  atomics();
  with_requests();
  CALL(MPI_Win_flush_local_all(win));
  expect_sync("flush_local", ALL);
  CALL(MPI_Win_flush_all(win));
  expect_sync("flush", ALL);
  CALL(MPI_Win_sync(win));
  expect_sync("sync", ALL);
  CALL(MPI_Win_unlock_all(win));
  expect_sync("unlock", ALL);
}

static void other_constructors(void) {
  static _Alignas(64) int memory[CAPACITY];
  void *base;
  CALL(MPI_Win_create(memory, rank * 64, INT, MPI_INFO_NULL, shifted.comm, &win));
  expect_window("@created", rank * 64);
  free_window();
  CALL(MPI_Win_allocate_shared(128 + rank * 64, INT, MPI_INFO_NULL, shifted.comm, &base, &win));
  expect_window("@shared", 128 + rank * 64);
  free_window();
  CALL(MPI_Win_create_dynamic(MPI_INFO_NULL, shifted.comm, &win));
  expect_window("@dynamic", 0);
  CALL(MPI_Win_attach(win, memory, 320));
  expect("synchronise op=attach object=@dynamic peer=all bytes=320");
  CALL(MPI_Win_detach(win, memory));
  free_window();
}

int main(void) {
  void *base;
  begin(3, MPI_THREAD_SINGLE);
  member = next = (rank + 1) % 3;
  target = previous = (rank + 2) % 3;
  shifted = split(&world, 0, member, "shifted");
  other_constructors();
  CALL(MPI_Win_allocate(1024 + rank * 64, INT, MPI_INFO_NULL, shifted.comm, &base, &win));
  expect_window("@allocated", 1024 + rank * 64);
  free_comm(&shifted);  // The window outlives it.
  under_fence();
  among_groups(0);
  among_groups(1);
  under_lock(MPI_LOCK_EXCLUSIVE, "lock_exclusive");
  under_lock(MPI_LOCK_SHARED, "lock_shared");
  barrier(&world);
  under_lock_all();
  free_window();
  return end();
}
