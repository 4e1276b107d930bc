// Sizes of predefined and derived datatypes, on two ranks.
#include "ledger.h"

static int peer, out[CAPACITY], in[CAPACITY];

static void exchange(int count, MPI_Datatype type, long bytes) {
  MPI_Request request;
  RECEIVE(bytes, MPI_Irecv(in, count, type, peer, 0, MPI_COMM_WORLD, &request));
  SEND(peer, bytes, MPI_Send(out, count, type, peer, 0, MPI_COMM_WORLD));
  COUNT(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static void exchange_and_free(int count, MPI_Datatype type, long bytes) {
  MPI_Type_commit(&type);
  exchange(count, type, bytes);
  MPI_Type_free(&type);
}

static void predefined(void) {
  exchange(3, MPI_CHAR, 3);
  exchange(5, MPI_INT16_T, 10);
  exchange(7, MPI_FLOAT, 28);
  exchange(11, MPI_UINT64_T, 88);
  exchange(2, MPI_C_DOUBLE_COMPLEX, 32);
  exchange(13, MPI_2INT, 26 * INT);
  // These two have padding.
  exchange(17, MPI_DOUBLE_INT, 17 * (DOUBLE + INT));
  exchange(19, MPI_SHORT_INT, 19 * (2 + INT));
}

static void derived(void) {
  MPI_Datatype type;
  exchange_and_free(1, every_other_int(5), 5 * INT);
  CHECK(in[8] == 1000 * (peer + 1) + 8);
  MPI_Type_indexed(3, (int[]){1, 2, 4}, (int[]){0, 3, 9}, MPI_INT, &type);
  exchange_and_free(2, type, 14 * INT);
  MPI_Type_create_subarray(2, (int[]){8, 8}, (int[]){3, 2}, (int[]){1, 4}, MPI_ORDER_C, MPI_DOUBLE, &type);
  exchange_and_free(1, type, 6 * DOUBLE);
  MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE}, &type);
  exchange_and_free(3, type, 3 * (1 + 2 * DOUBLE));
  MPI_Type_create_resized(MPI_INT, 0, 40, &type);
  exchange_and_free(4, type, 4 * INT);
  MPI_Type_dup(MPI_DOUBLE, &type);
  exchange_and_free(5, type, 5 * DOUBLE);
  exchange_and_free(6, contiguous_ints(0), 0);
}

// Each new type takes the handle of the last.
static void reused_handles(void) {
  for (int n = 1; n <= 10; n++) {
    exchange_and_free(2, contiguous_ints(n), 2 * n * INT);
    CHECK(holds(in, 2 * n, peer));
  }
}

// More types at once than a small cache of sizes would hold.
static void many_live_types(void) {
  MPI_Datatype types[CAPACITY];
  for (int n = 0; n < CAPACITY; n++) types[n] = contiguous_ints(n);
  for (int i = 0; i < 2 * CAPACITY; i++) {
    int n = i % CAPACITY;
    EXCHANGE(rank, n * INT, n * INT,
             MPI_Sendrecv(out, 1, types[n], 0, 0, in, 1, types[n], 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    CHECK(holds(in, n, rank));
  }
  for (int n = 0; n < CAPACITY; n++) MPI_Type_free(&types[n]);
}

// Seven ints are no whole number of elements, so MPI_Get_count has no answer.
static void partial_element(void) {
  MPI_Datatype five = contiguous_ints(5);
  EXCHANGE(peer, 7 * INT, 7 * INT,
           MPI_Sendrecv(out, 7, MPI_INT, peer, 0, in, 3, five, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  CHECK(holds(in, 7, peer));
  MPI_Type_free(&five);
}

static void freed_while_in_use(void) {
  MPI_Request receiving, sending;
  MPI_Datatype type = contiguous_ints(6);
  RECEIVE(12 * INT, MPI_Irecv(in, 4, type, peer, 1, MPI_COMM_WORLD, &receiving));
  COUNT(MPI_Send_init(out, 2, type, peer, 1, MPI_COMM_WORLD, &sending));
  MPI_Type_free(&type);
  type = contiguous_ints(50);
  COUNT(MPI_Barrier(MPI_COMM_WORLD));
  SEND(peer, 12 * INT, MPI_Start(&sending));
  COUNT(MPI_Wait(&sending, MPI_STATUS_IGNORE));
  COUNT(MPI_Request_free(&sending));
  COUNT(MPI_Wait(&receiving, MPI_STATUS_IGNORE));
  CHECK(holds(in, 12, peer));
  exchange_and_free(1, type, 50 * INT);
}

static void absolute_addresses(void) {
  MPI_Aint address;
  MPI_Datatype type;
  MPI_Get_address(out, &address);
  MPI_Type_create_hindexed(1, (int[]){9}, &address, MPI_INT, &type);
  MPI_Type_commit(&type);
  EXCHANGE(peer, 9 * INT, 9 * INT,
           MPI_Sendrecv(MPI_BOTTOM, 1, type, peer, 0, in, 9, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  CHECK(holds(in, 9, peer));
  MPI_Type_free(&type);
}

int main(void) {
  start(2);
  peer = 1 - rank;
  fill(out, CAPACITY, rank);
  predefined();
  derived();
  reused_handles();
  many_live_types();
  partial_element();
  freed_while_in_use();
  absolute_addresses();
  return finish();
}
