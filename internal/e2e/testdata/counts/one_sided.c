// Every one-sided call and every kind of window and epoch, on two ranks. Bytes count at the origin and are no messages.
#include "ledger.h"

static int peer, n, out[CAPACITY], in[CAPACITY];

static void fence_epochs(void) {
  static int memory[CAPACITY];
  MPI_Win win;
  MPI_Datatype spread = every_other_int(4);
  COUNT(WIDE(MPI_Win_create)(memory, sizeof memory, INT, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  COUNT(MPI_Win_fence(0, win));
  BYTES(n * INT, 0, WIDE(MPI_Put)(out, n, MPI_INT, peer, 0, n, MPI_INT, win));
  BYTES(4 * INT, 0, WIDE(MPI_Put)(out, 4, MPI_INT, peer, 100, 1, spread, win));
  BYTES(9 * INT, 0, WIDE(MPI_Accumulate)(out, 9, MPI_INT, peer, 50, 9, MPI_INT, MPI_SUM, win));
  COUNT(WIDE(MPI_Put)(out, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, win));
  COUNT(WIDE(MPI_Get)(in, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, win));
  COUNT(WIDE(MPI_Accumulate)(out, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, MPI_SUM, win));
  COUNT(MPI_Win_fence(0, win));
  RECEIVE(n * INT, WIDE(MPI_Get)(in, n, MPI_INT, peer, 0, n, MPI_INT, win));
  RECEIVE(4 * INT, WIDE(MPI_Get)(in + 100, 1, spread, peer, 50, 4, MPI_INT, win));
  COUNT(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
  CHECK(holds(in, n, rank) && in[106] == out[3] && holds(memory + 50, 9, peer));
  COUNT(MPI_Win_free(&win));
  MPI_Type_free(&spread);
}

static void active_target_epochs(MPI_Win win, int *memory) {
  MPI_Group world, other;
  int done;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &peer, &other);
  for (int polling = 0; polling < 2; polling++) {
    COUNT(MPI_Win_post(other, 0, win));
    COUNT(MPI_Win_start(other, 0, win));
    BYTES(11 * INT, 0, WIDE(MPI_Put)(out, 11, MPI_INT, peer, 0, 11, MPI_INT, win));
    COUNT(MPI_Win_complete(win));
    if (polling) {
      POLL(done, MPI_Win_test(win, &done));
    } else {
      COUNT(MPI_Win_wait(win));
    }
    CHECK(holds(memory, 11, peer));
  }
  MPI_Group_free(&other);
  MPI_Group_free(&world);
}

static void atomics(MPI_Win win) {
  int old, expected = 2 * out[0];
  COUNT(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, win));
  BYTES(n * INT, n * INT,
        WIDE(MPI_Get_accumulate)(out, n, MPI_INT, in, n, MPI_INT, peer, 0, n, MPI_INT, MPI_REPLACE, win));
  COUNT(MPI_Win_flush(peer, win));
  RECEIVE(n * INT, WIDE(MPI_Get_accumulate)(out, n, MPI_INT, in, n, MPI_INT, peer, 0, n, MPI_INT, MPI_NO_OP, win));
  COUNT(MPI_Win_flush_local(peer, win));
  CHECK(holds(in, n, rank));
  RECEIVE(2 * INT,
          WIDE(MPI_Get_accumulate)(NULL, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, peer, 0, 2, MPI_INT, MPI_NO_OP, win));
  BYTES(INT, INT, MPI_Fetch_and_op(out, &old, MPI_INT, peer, 0, MPI_SUM, win));
  COUNT(MPI_Win_flush(peer, win));
  CHECK(old == out[0] && holds(in, 2, rank));
  BYTES(2 * INT, INT, MPI_Compare_and_swap(&n, &expected, &old, MPI_INT, peer, 0, win));
  COUNT(MPI_Win_flush(peer, win));
  CHECK(old == expected);
  RECEIVE(INT, MPI_Fetch_and_op(NULL, &old, MPI_INT, peer, 0, MPI_NO_OP, win));
  COUNT(MPI_Fetch_and_op(out, in, MPI_INT, MPI_PROC_NULL, 0, MPI_SUM, win));
  COUNT(MPI_Compare_and_swap(&n, &expected, in, MPI_INT, MPI_PROC_NULL, 0, win));
  COUNT(MPI_Win_unlock(peer, win));
  CHECK(old == n);
}

static void with_requests(MPI_Win win) {
  MPI_Request requests[3];
  COUNT(MPI_Win_lock_all(0, win));
  BYTES(13 * INT, 0, WIDE(MPI_Rput)(out, 13, MPI_INT, peer, 0, 13, MPI_INT, win, &requests[0]));
  BYTES(17 * INT, 0, WIDE(MPI_Raccumulate)(out, 17, MPI_INT, peer, 50, 17, MPI_INT, MPI_REPLACE, win, &requests[1]));
  COUNT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  COUNT(MPI_Win_flush_all(win));
  RECEIVE(12 * INT, WIDE(MPI_Rget)(in, 12, MPI_INT, peer, 0, 12, MPI_INT, win, &requests[0]));
  BYTES(3 * INT, 3 * INT,
        WIDE(MPI_Rget_accumulate)(out, 3, MPI_INT, in + 50, 3, MPI_INT, peer, 50, 3, MPI_INT, MPI_SUM, win,
                                  &requests[1]));
  COUNT(WIDE(MPI_Rget)(in + 100, 5, MPI_INT, MPI_PROC_NULL, 0, 5, MPI_INT, win, &requests[2]));
  COUNT(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
  COUNT(MPI_Win_flush_local_all(win));
  CHECK(holds(in, 12, rank) && holds(in + 50, 3, rank));
  COUNT(MPI_Win_unlock_all(win));
}

static void allocated_window(void) {
  int *memory;
  MPI_Win win;
  MPI_Info info;
  MPI_Info_create(&info);
  COUNT(WIDE(MPI_Win_allocate)(CAPACITY * INT, INT, info, MPI_COMM_WORLD, &memory, &win));
  COUNT(MPI_Win_set_info(win, info));
  MPI_Info_free(&info);
  active_target_epochs(win, memory);
  COUNT(MPI_Barrier(MPI_COMM_WORLD));
  atomics(win);
  with_requests(win);
  COUNT(MPI_Win_free(&win));
}

// Loads and stores are no calls, and so move no bytes.
static void shared_window(void) {
  int *ours, *theirs, unit;
  MPI_Aint size;
  MPI_Win win;
  COUNT(WIDE(MPI_Win_allocate_shared)(8 * INT, INT, MPI_INFO_NULL, MPI_COMM_WORLD, &ours, &win));
  MPI_Win_shared_query(win, peer, &size, &unit, &theirs);
  COUNT(MPI_Win_lock_all(MPI_MODE_NOCHECK, win));
  fill(ours, 8, rank);
  COUNT(MPI_Win_sync(win));
  COUNT(MPI_Barrier(MPI_COMM_WORLD));
  COUNT(MPI_Win_sync(win));
  CHECK(holds(theirs, 8, peer));
  COUNT(MPI_Win_unlock_all(win));
  COUNT(MPI_Win_free(&win));
}

static void dynamic_window(void) {
  static int memory[19];
  MPI_Aint ours, theirs;
  MPI_Win win;
  COUNT(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  COUNT(MPI_Win_attach(win, memory, sizeof memory));
  MPI_Get_address(memory, &ours);
  EXCHANGE(peer, sizeof ours, sizeof theirs,
           MPI_Sendrecv(&ours, 1, MPI_AINT, peer, 0, &theirs, 1, MPI_AINT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  COUNT(MPI_Win_fence(0, win));
  BYTES(19 * INT, 0, WIDE(MPI_Put)(out, 19, MPI_INT, peer, theirs, 19, MPI_INT, win));
  COUNT(MPI_Win_fence(0, win));
  CHECK(holds(memory, 19, peer));
  COUNT(MPI_Win_detach(win, memory));
  COUNT(MPI_Win_free(&win));
}

int main(void) {
  start(2);
  peer = 1 - rank;
  n = 5 + rank;
  fill(out, CAPACITY, rank);
  fence_epochs();
  allocated_window();
  shared_window();
  dynamic_window();
  return finish();
}
