// The C++ bindings of MPI 2, on two ranks. Sites must lie here, not in the bindings' headers or library.
#include "ledger.h"

static int peer, out[CAPACITY], in[CAPACITY];

// Calls through a reference are virtual.
static __attribute__((noinline)) void exchange(const MPI::Comm &comm) {
  MPI::Request request = comm.Irecv(in, CAPACITY, MPI::INT, MPI::ANY_SOURCE, 0);  // site: MPI_Irecv 4
  book("MPI_Irecv", 1, 0, (3 + peer) * INT);
  comm.Send(out, 3 + rank, MPI::INT, peer, 0);  // site: MPI_Send 4
  book("MPI_Send", 1, (3 + rank) * INT, 0);
  book_messages(peer, 1, (3 + rank) * INT);
  request.Wait();  // site: MPI_Wait 4
  book("MPI_Wait", 1, 0, 0);
  CHECK(holds(in, 3 + peer, peer));
}

static void persistent() {
  MPI::Prequest requests[] = {MPI::COMM_WORLD.Recv_init(in, CAPACITY, MPI::INT, peer, 1),
                              MPI::COMM_WORLD.Send_init(out, 7, MPI::INT, peer, 1)};
  book("MPI_Recv_init", 1, 0, 0);
  book("MPI_Send_init", 1, 0, 0);
  MPI::Prequest::Startall(2, requests);  // site: MPI_Startall 2
  book("MPI_Startall", 1, 7 * INT, 7 * INT);
  book_messages(peer, 1, 7 * INT);
  MPI::Request active[] = {requests[0], requests[1]};
  MPI::Request::Waitall(2, active);  // site: MPI_Waitall 2
  book("MPI_Waitall", 1, 0, 0);
  CHECK(holds(in, 7, peer));
  for (MPI::Prequest &request : requests) request.Free();
  book("MPI_Request_free", 2, 0, 0);
}

int main() {
  MPI::Init();  // site: MPI_Init 2
  book("MPI_Init", 1, 0, 0);
  join_world(2);
  peer = 1 - rank;
  fill(out, CAPACITY, rank);

  MPI::Intracomm copy = MPI::COMM_WORLD.Dup();  // site: MPI_Comm_dup 2
  book("MPI_Comm_dup", 1, 0, 0);
  exchange(MPI::COMM_WORLD);
  exchange(copy);
  persistent();

  int sum = 1 + rank;
  copy.Allreduce(MPI::IN_PLACE, &sum, 1, MPI::INT, MPI::SUM);  // site: MPI_Allreduce 2
  book("MPI_Allreduce", 1, INT, INT);
  CHECK(sum == 3);
  MPI::COMM_WORLD.Barrier();  // site: MPI_Barrier 2
  book("MPI_Barrier", 1, 0, 0);
  copy.Free();
  book("MPI_Comm_free", 1, 0, 0);
  MPI::Finalize();  // site: MPI_Finalize 2
  book("MPI_Finalize", 1, 0, 0);
  return 0;
}
